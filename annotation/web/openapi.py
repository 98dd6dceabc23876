"""The OpenAPI schema, and a page that browses it with nothing from outside."""

import re

from django.http import HttpRequest, HttpResponse
from drf_spectacular.openapi import AutoSchema

from annotation.web.middleware import POLICY


class Schema(AutoSchema):
    def get_tags(self) -> list[str]:
        """Groups operations by the package or module that their view is in."""
        *_, package, module = type(self.view).__module__.split(".")
        return [(package if module in ("api", "views") else module).removesuffix("_api")]

    def get_operation_id(self) -> str:
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", type(self.view).__name__.removesuffix("View")).lower()
        return f"{self.method.lower()}_{name}"


def browser(request: HttpRequest) -> HttpResponse:
    from drf_spectacular.views import SpectacularSwaggerSplitView

    response: HttpResponse = SpectacularSwaggerSplitView.as_view(url_name="api-schema")(request)
    # Swagger UI sets styles inline and draws its icons from data URLs. Scripts stay this site's own.
    response["Content-Security-Policy"] = f"{POLICY}; style-src 'self' 'unsafe-inline'; img-src 'self' data:"
    return response


def document(request: HttpRequest) -> HttpResponse:
    from drf_spectacular.views import SpectacularJSONAPIView

    response: HttpResponse = SpectacularJSONAPIView.as_view()(request)
    return response
