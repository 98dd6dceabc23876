from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from annotation.access.permissions import View, study_page
from annotation.core.text import hash64
from annotation.models import Member
from annotation.web.pages import page, posted, refusals
from modelserve.operations import base


def task_page(name: str) -> View:
    return study_page(base.operation_named(name).needs)(partial(_task, name=name))


def _task(request: HttpRequest, member: Member, name: str) -> HttpResponse:
    """Shows the size of the work first, and starts only what was shown."""
    form = base.operation_named(name)(
        posted(request), member.study, member.user, files=request.FILES or None, initial=request.GET.dict()
    )
    plan: dict[str, Any] = {}
    if form.is_valid():
        with refusals(form):
            shown = {"estimate": form.estimate(), "warning": form.warning()}
            plan = shown | {"seal": str(hash64(shown)), "preview": form.preview()}
            if not shown["estimate"] or request.POST.get("start") == plan["seal"]:
                job = form.launch(agree="agree" in request.POST)
                return (
                    redirect("job", member.study.slug, job.pk)
                    if job
                    else redirect(form.home, member.study.slug)
                )
    return page(
        request,
        member,
        "operations/operation.html",
        form=form,
        plan=plan,
        asks_first=type(form).estimate is not base.Operation.estimate,
    )
