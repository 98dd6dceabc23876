"""How a request proves who sent it: by a session, or by a token for the API."""

import secrets
from typing import Any

from django.contrib.auth import login
from django.contrib.auth.models import User
from django.http import HttpRequest
from drf_spectacular.authentication import SessionScheme
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import authentication, exceptions
from rest_framework.request import Request

from annotation.accounts.invitations import digest
from annotation.models import Token


class SessionAuthentication(authentication.SessionAuthentication):
    def authenticate_header(self, request: Request) -> str:
        # Makes a lapsed sign-in a 401, which pages must tell from a 403.
        return "Bearer"


class TokenAuthentication(authentication.TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        token = Token.objects.select_related("user").filter(digest=digest(key), user__is_active=True).first()
        if token is None:
            raise exceptions.AuthenticationFailed("This token is unknown, or has been revoked.")
        return token.user, token


def throttled_name(request: HttpRequest, credentials: dict[str, str] | None) -> str:
    """The name under which failed sign-ins are counted, so that all spellings of one account share a count."""
    name = (credentials or {}).get("username") or request.POST.get("username", "")
    return User.normalize_username(name.strip().replace("\0", ""))[:150]


def sign_in(request: HttpRequest, user: User) -> None:
    """Signs in someone who has been identified by other means than a password."""
    login(request, user, "annotation.accounts.sessions.Backend")


def issue_token(*, user: User, name: str) -> str:
    """Makes a token and returns its secret, which cannot be recovered later."""
    secret = f"congruence_{secrets.token_urlsafe(32)}"
    user.tokens.create(name=name, digest=digest(secret))
    return secret


class _SessionScheme(SessionScheme):  # type: ignore[no-untyped-call]
    target_class = f"{__name__}.SessionAuthentication"


class _TokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = TokenAuthentication
    name = "token"
    priority = 1

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
