from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access.permissions import Action, require_admin
from annotation.web.api import StudyView, View, described, initial_of, serializer_for
from modelserve.llm import endpoints
from modelserve.llm.views import SHOWN, EndpointForm, LimitsForm
from modelserve.models import Endpoint

NewEndpoint, Limits = serializer_for(EndpointForm, "NewEndpoint"), serializer_for(LimitsForm)


class EndpointShape(serializers.ModelSerializer[Endpoint]):
    class Meta:
        model = Endpoint
        fields = SHOWN


class Agreement(serializers.Serializer[Any]):
    endpoint = serializers.CharField()
    agreed = serializers.BooleanField()


class AdminView(View):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        require_admin(request.user)


class EndpointsView(AdminView):
    @described("The site's endpoints, without their keys", gives=EndpointShape, many=True)
    def get(self, request: Request) -> Response:
        return self.paged(Endpoint.objects.order_by("name"), EndpointShape)

    @described("Add an endpoint", body=NewEndpoint, gives=EndpointShape)
    def post(self, request: Request) -> Response:
        self.cleaned(form := EndpointForm(initial_of(EndpointForm) | self.read(NewEndpoint)))
        return Response(EndpointShape(form.save(Endpoint())).data)


class EndpointView(AdminView):
    @described("Change an endpoint's key or limits", body=Limits, gives=EndpointShape)
    def patch(self, request: Request, pk: int) -> Response:
        endpoint = get_object_or_404(Endpoint, pk=pk)
        self.cleaned(form := LimitsForm({**EndpointShape(endpoint).data, **self.read(Limits, partial=True)}))
        return Response(EndpointShape(form.save(endpoint)).data)

    @described("Delete an endpoint", gives=None)
    def delete(self, request: Request, pk: int) -> Response:
        get_object_or_404(Endpoint, pk=pk).delete()
        return Response(status=204)


class AgreementsView(StudyView):
    needs = Action.MANAGE

    @described("Agree to send this study's text to an endpoint, or withdraw", body=Agreement, gives=Agreement)
    def put(self, request: Request, slug: str) -> Response:
        given = self.read(Agreement)
        endpoint = get_object_or_404(Endpoint, name=given["endpoint"])
        endpoints.agree(endpoint=endpoint, study=self.study, actor=self.member.name, agreed=given["agreed"])
        return Response(given)
