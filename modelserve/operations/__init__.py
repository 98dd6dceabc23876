"""An operation is work that someone starts from a form, such as making a judge or tuning a responder. This package
turns each such form into a page and an API route. The forms themselves live with their features."""
