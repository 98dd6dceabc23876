"""Security headers for every response, and the response to an outage."""

from collections.abc import Callable

from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from annotation.core import outages

POLICY = "default-src 'self'; object-src 'none'; base-uri 'none'; frame-ancestors 'none'; form-action 'self'"

Handler = Callable[[HttpRequest], HttpResponse]


def guarded(get_response: Handler) -> Handler:
    """Pages run only this site's scripts, and browsers keep no copy of a dialogue on disk."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return HttpResponseBadRequest("The address holds a NUL character.")
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return middleware


def outage_response(request: HttpRequest, error: Exception) -> HttpResponse | None:
    """The response to an outage, or None for any other error. Its status, 503, tells the labelling screen to keep
    its answers and send them again."""
    if (explanation := outages.explain(error)) is None:
        return None
    connection.close()
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": explanation}, status=503)
    # Without the request, since the page's header would look the user up.
    return HttpResponse(
        render_to_string("notice.html", {"title": "Not just now", "text": explanation}), status=503
    )


class Outages(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return outage_response(request, error)
