from rest_framework import authentication
from rest_framework.request import Request


class SessionAuthentication(authentication.SessionAuthentication):
    def authenticate_header(self, request: Request) -> str:
        # Makes a lapsed sign-in a 401, which pages must tell from a 403.
        return "Session"
