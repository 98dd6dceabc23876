from django.contrib.auth.models import User
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.models import Token
from annotation.web.api import View, described


class TokenSerializer(serializers.ModelSerializer[Token]):
    class Meta:
        model = Token
        fields = ["id", "name", "created_at"]


class TokensView(View):
    @described("Your tokens. New ones are made on your account page", gives=TokenSerializer, many=True)
    def get(self, request: Request) -> Response:
        assert isinstance(request.user, User)
        return self.paged(request.user.tokens.order_by("pk"), TokenSerializer)


class TokenView(View):
    @described("Revoke a token", gives=None)
    def delete(self, request: Request, pk: int) -> Response:
        get_object_or_404(Token, user=request.user, pk=pk).delete()
        return Response(status=204)
