"""The admin's pages for endpoints."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from annotation.access.permissions import admin_page
from annotation.core.encryption import Ciphertext
from annotation.web.pages import posted, refusals
from modelserve.llm import capabilities
from modelserve.llm.forms import PUBLIC_FIELDS, EndpointForm, LimitsForm
from modelserve.models import Endpoint


@admin_page
@sensitive_post_parameters("key")
def index(request: HttpRequest) -> HttpResponse:
    form = EndpointForm(posted(request))
    if form.is_valid():
        endpoint = form.save(Endpoint())
        messages.success(request, f"Added {endpoint.name}. A study's owner agrees to it before it is used.")
        return redirect("endpoints")
    endpoints = Endpoint.objects.order_by("name").values(*PUBLIC_FIELDS)
    return render(request, "llm/endpoints.html", {"form": form, "endpoints": endpoints})


@admin_page
@sensitive_post_parameters("key")
def change(request: HttpRequest, pk: int) -> HttpResponse:
    endpoint = get_object_or_404(Endpoint, pk=pk)
    public_values = {name: getattr(endpoint, name) for name in PUBLIC_FIELDS}
    form = LimitsForm(posted(request), initial=public_values)
    if "delete" in request.POST:
        endpoint.delete()
        return redirect("endpoints")
    tested = []
    if form.is_valid():
        form.save(endpoint)
        if "test" not in request.POST:
            return redirect("endpoints")
        with refusals(form):
            tested = capabilities.find_out(endpoint=endpoint)
    context = {
        "form": form,
        "endpoint": public_values,
        "capabilities": tested,
        "has_unreadable_key": isinstance(endpoint.key, Ciphertext),
    }
    return render(request, "llm/endpoint.html", context)
