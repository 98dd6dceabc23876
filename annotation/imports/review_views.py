from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from annotation.access.permissions import Action, study_page
from annotation.imports import findings, review, uploads
from annotation.imports.findings import Finding
from annotation.imports.identifiers.kinds import HIDDEN, KINDS
from annotation.jobs.views import lacks_worker
from annotation.models import Member
from annotation.web.pages import page, refusals

# Of each kind.
MAX_SHOWN = 1_000


class FindingGroup(NamedTuple):
    label: str
    can_keep: bool
    shown: list[Finding]
    total: int


@study_page(Action.MANAGE)
def review_masks(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    study = member.study
    upload = get_object_or_404(uploads.imports_of(study), pk=pk)
    if not uploads.waiting(study).filter(pk=pk).exists():
        messages.info(request, review.NOT_WAITING)
        return redirect("upload", study.slug)
    if (search := review.latest(upload)) is None:
        return redirect("preview", study.slug, pk)
    mapping = uploads.mapping_of(uploads.params_of(upload))
    if request.method == "POST":
        with refusals(request):
            typed_keep = _lines(request.POST.get("keep_more", ""))
            corrected = replace(
                mapping,
                hide=_lines(request.POST.get("hide", "")),
                keep=[*request.POST.getlist("keep"), *typed_keep],
            )
            if "start" in request.POST:
                # A page that was left open may show the list for masks that have since been changed.
                if request.POST.get("search") == str(search.pk) and review.findings_of(upload) is not None:
                    return redirect("job", study.slug, uploads.start(job=upload, mapping=corrected).pk)
                messages.info(request, "The list of masks has changed. Review it again before you import.")
            review.start(upload=upload, mapping=corrected)
        return redirect("review-masks", study.slug, pk)
    summary = review.findings_of(upload)
    groups = _groups(summary["findings"] if summary else [])
    ticked = {finding["text"].casefold() for group in groups if group.can_keep for finding in group.shown}
    return page(
        request,
        member,
        "imports/review.html",
        upload=upload,
        job=search,
        no_worker=lacks_worker(search),
        summary=summary,
        groups=groups,
        warning=findings.WARNING,
        hide="\n".join(mapping.hide),
        keep_more="\n".join(text for text in mapping.keep if text.casefold() not in ticked),
    )


def _groups(all_findings: list[Finding]) -> list[FindingGroup]:
    groups = []
    for kind, grouped in groupby(all_findings, itemgetter("kind")):
        of_kind = list(grouped)
        groups.append(FindingGroup(KINDS[kind].label, kind != HIDDEN, of_kind[:MAX_SHOWN], len(of_kind)))
    return groups


def _lines(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.splitlines())))
