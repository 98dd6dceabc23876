from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotation.access.permissions import Action, may_create_studies, require_creator, studies_of, study_page
from annotation.imports import codebook_inference, uploads
from annotation.imports.mapping import Mapping
from annotation.imports.sources import Source
from annotation.models import Item, Lease, Member
from annotation.onboarding import sample
from annotation.schema import codebook_files
from annotation.schema.codebook import Codebook
from annotation.studies import changes, progress, setup, workload
from annotation.studies.forms import NewStudyForm, SettingsForm
from annotation.web.pages import page, posted, refusals


@login_required
def home(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    studies = list(studies_of(request.user).order_by("-pk"))
    context = {
        "studies": studies,
        "may_create": may_create_studies(request.user),
        "has_sample": any(study.is_sample for study in studies),
    }
    return render(request, "studies/home.html", context)


@login_required
def new(request: HttpRequest) -> HttpResponse:
    owner, form = require_creator(request.user), NewStudyForm(posted(request), request.FILES or None)
    if form.is_valid():
        given, file = form.cleaned_data, form.cleaned_data["file"]
        with refusals(form):
            codebook, has_labels = _codebook(given["codebook"], file)
            settings = {name: given[name] for name in ("name", "overlap", "mode")}
            study = setup.create(
                slug=setup.free_slug(given["name"]), codebook=codebook, owner=owner, **settings
            )
            if has_labels:
                return redirect("preview", study.slug, uploads.stage(study=study, files=[file]).pk)
            return redirect("upload", study.slug)
    return render(request, "onboarding/new.html", {"form": form})


def _codebook(builtin: str, file: Any) -> tuple[Codebook, bool]:
    """Also says whether it was drawn from a file of labels, which is then there to be imported."""
    if not file:
        return codebook_files.builtins()[builtin], False
    if file.name.lower().endswith((".yaml", ".yml")):
        return codebook_files.from_yaml(file.read(codebook_files.LARGEST_BYTES + 1)), False
    with NamedTemporaryFile() as copy:
        copy.writelines(file.chunks())
        copy.flush()
        return codebook_inference.infer_codebook([Source(file.name, Path(copy.name))], Mapping()), True


@login_required
def new_sample(request: HttpRequest) -> HttpResponse:
    owner = require_creator(request.user)
    return (
        redirect("study", sample.create(owner=owner).slug) if request.method == "POST" else redirect("home")
    )


@study_page(Action.LABEL)
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    if not member.reviews:
        return redirect("label", member.study.slug)
    study = member.study
    rounds = [(round, progress.of_round(round)) for round in study.rounds.all()]
    live = [state for round, state in rounds if round.is_open]
    stuck = Item.objects.filter(pk__in=[pk for state in live for pk in state.stuck_ids][: progress.SHOWN])
    skips = Lease.objects.filter(state=Lease.State.SKIPPED)
    left = sum(state.left for state in live)
    pace, finish = progress.pace_and_finish(study, left)
    return page(
        request,
        member,
        "studies/overview.html",
        rounds=rounds,
        done=sum(state.done for state in live),
        left=left,
        pace=round(pace),
        finish=finish,
        stuck_count=sum(state.stuck for state in live),
        stuck=stuck.select_related("dialogue").prefetch_related(Prefetch("leases", skips)),
        work=[
            each
            for each in workload.by_member(study)
            if each.member.answered or each.member.served or each.last
        ],
        flags=study.notes.filter(kind="flag", closed_at=None).count(),
    )


@study_page(Action.MANAGE)
def settings(request: HttpRequest, member: Member) -> HttpResponse:
    study = member.study
    initial = vars(study) | {"overlap": study.rounds.get(number=1).overlap}
    form = SettingsForm(posted(request), initial=initial)
    if form.is_valid():
        slow = bool({"overlap", "reference_target", "tiebreak"} & {*form.changed_data})
        return changes.make(request, study, changes.configure, form.cleaned_data, back="settings", slow=slow)
    items = Item.objects.filter(round__study=study, round__number=1)
    counts = {"items": items.count(), "reference": items.filter(dialogue__reference=True).count()}
    return page(request, member, "studies/settings.html", form=form, **counts)
