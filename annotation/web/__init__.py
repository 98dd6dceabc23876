"""What all pages and API views share: base views, middleware, the OpenAPI schema and safe repeats of forms."""
