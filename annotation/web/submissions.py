"""Makes every form safe to send twice. A repeat waits for the first request, and gets the same response.

Django masks the CSRF token anew for each rendering of a page. Two requests with the same token, address and fields
are therefore one submission: a double click, or a reload.
"""

import hashlib
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypedDict

import orjson
from cryptography.fernet import Fernet
from django.conf import settings
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.db import InterfaceError, OperationalError, connection, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.crypto import salted_hmac

from annotation.db import sql
from annotation.models import Submission
from annotation.web.middleware import Handler, outage_response

# The first of an advisory lock's two keys.
LOCK_SPACE = 1
IDENTIFYING_COOKIES = (settings.CSRF_COOKIE_NAME, settings.SESSION_COOKIE_NAME)
ALREADY_SENT = {
    "title": "This form was sent already",
    "text": "You have signed in or out since then, so the result is not shown again. Nothing was done twice.",
}


class StoredResponse(TypedDict):
    status: int
    headers: dict[str, str]
    cookies: list[str]
    content: str
    # The identifying cookies before and after the request. They differ when it signed someone in or out.
    senders: list[list[str]]


def once(get_response: Handler) -> Handler:
    """This middleware must come before the session's, so that a repeated sign-in gets the same cookies."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not _is_form(request):
            return get_response(request)
        digest, cipher = _identify(request)
        response = None
        try:
            with _locked(digest):
                if earlier := Submission.objects.filter(digest=digest).first():
                    return _replay(request, orjson.loads(cipher.decrypt(bytes(earlier.response))))
                with connection.execute_wrapper(writes := _WriteDetector()):
                    response = get_response(request)
                if _took_effect(request, response, wrote=writes.committed):
                    _store(digest, cipher.encrypt(orjson.dumps(_record(request, response))))
                return response
        except (OperationalError, InterfaceError) as error:
            if unavailable := outage_response(request, error):
                # Once the view has answered, "try again" would have it act twice.
                return response or unavailable
            raise

    return middleware


def _is_form(request: HttpRequest) -> bool:
    return (
        request.method == "POST"
        and not request.path.startswith("/api/")
        and settings.CSRF_COOKIE_NAME in request.COOKIES
        and bool(request.POST.get("csrfmiddlewaretoken"))
    )


def _identify(request: HttpRequest) -> tuple[str, Fernet]:
    """The submission's name in the database, and its key, which is never stored."""
    uploads = [(field, file.name, _hash_of(file)) for field, files in request.FILES.lists() for file in files]
    content = repr((request.get_full_path(), list(request.POST.lists()), uploads))
    keyed = salted_hmac(__name__, content, algorithm="sha512").digest()
    return keyed[:32].hex(), Fernet(urlsafe_b64encode(keyed[32:]))


def _hash_of(file: UploadedFile[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    file.seek(0)
    return digest.hexdigest()


@contextmanager
def _locked(digest: str) -> Iterator[None]:
    """The lock is the connection's, so it spans the view's transactions and ends if the process dies."""
    key = [LOCK_SPACE, int(digest[:7], 16)]
    sql.rows("SELECT pg_advisory_lock(%s, %s)", key)
    try:
        yield
    finally:
        if connection.connection:
            sql.rows("SELECT pg_advisory_unlock(%s, %s)", key)


@dataclass
class _WriteDetector:
    """Notices a change that reaches the database. One that is rolled back, as in a preview, does not count."""

    committed: bool = False

    def __call__(self, execute: Callable[..., Any], query: str, params: Any, many: bool, context: Any) -> Any:
        result = execute(query, params, many, context)
        if (context["cursor"].statusmessage or "").startswith(("INSERT", "UPDATE", "DELETE")):
            transaction.on_commit(self._mark)
        return result

    def _mark(self) -> None:
        self.committed = True


def _took_effect(request: HttpRequest, response: HttpResponse, *, wrote: bool) -> bool:
    """A preview, a refusal or an outage changes nothing, so the same form can be tried again."""
    if response.streaming or response.status_code >= 400:
        return False
    # Inside a caller's transaction nothing commits, so there is no telling.
    if wrote or connection.in_atomic_block:
        return True
    # Some effects, such as mail, leave no trace in the database.
    refused = any(message.level == messages.ERROR for message in messages.get_messages(request))
    return response.has_header("Location") and not refused


def _sender(request: HttpRequest) -> list[str]:
    return [request.COOKIES.get(name, "") for name in IDENTIFYING_COOKIES]


def _record(request: HttpRequest, response: HttpResponse) -> StoredResponse:
    cookies_after = request.COOKIES | {name: cookie.value for name, cookie in response.cookies.items()}
    return {
        "status": response.status_code,
        "headers": dict(response.headers),
        "cookies": [cookie.OutputString() for cookie in response.cookies.values()],
        "content": response.content.decode("latin-1"),
        "senders": [_sender(request), [cookies_after.get(name, "") for name in IDENTIFYING_COOKIES]],
    }


def _store(digest: str, encrypted: bytes) -> None:
    """Kept for as long as the sign-in that sent it could last."""
    Submission.objects.create(digest=digest, response=encrypted)
    expired = timezone.now() - timedelta(seconds=settings.SESSION_COOKIE_AGE)
    Submission.objects.filter(created_at__lt=expired).delete()


def _replay(request: HttpRequest, stored: StoredResponse) -> HttpResponse:
    if _sender(request) not in stored["senders"]:
        return HttpResponse(render_to_string("notice.html", ALREADY_SENT), status=409)
    location = stored["headers"].get("Location")
    response = HttpResponseRedirect(location) if location else HttpResponse()
    response.status_code = stored["status"]
    response.content = stored["content"].encode("latin-1")
    for name, value in stored["headers"].items():
        response[name] = value
    for cookie in stored["cookies"]:
        response.cookies.load(cookie)
    return response
