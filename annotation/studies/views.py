from itertools import count

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import slugify

from annotation.codebooks import reading
from annotation.models import Item, Member, Note, Role, Study
from annotation.pages import page, posted, refusals
from annotation.studies import progress, sample, setup, workload
from annotation.studies.access import Action, may_create_studies, studies_of, study_page
from annotation.studies.forms import NewStudyForm, SettingsForm


@login_required
def home(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    studies = list(studies_of(request.user).order_by("-pk"))
    risks = Note.objects.filter(kind=Note.Kind.RISK, closed_at=None)
    context = {
        "studies": studies,
        "at_risk": set(
            risks.filter(study__in=studies_of(request.user, Role.OWNER)).values_list("study", flat=True)
        ),
        "may_create": may_create_studies(request.user),
        "has_sample": any(study.is_sample for study in studies),
    }
    return render(request, "studies/home.html", context)


def _creator(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    if not may_create_studies(request.user):
        raise PermissionDenied("Only admins, and those who own a study, can create one.")
    return request.user


@login_required
def new(request: HttpRequest) -> HttpResponse:
    owner, form = _creator(request), NewStudyForm(posted(request), request.FILES or None)
    if form.is_valid():
        given = form.cleaned_data
        stem = slugify(given["name"])[:40].strip("-_") or "study"
        slugs = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
        with refusals(form):
            study = setup.create(
                slug=next(slug for slug in slugs if not Study.objects.filter(slug=slug).exists()),
                name=given["name"],
                codebook=reading.from_yaml(given["file"].read(reading.LARGEST_BYTES + 1))
                if given["file"]
                else reading.builtins()[given["codebook"]],
                owner=owner,
                overlap=given["overlap"],
                mode=given["mode"],
            )
            return redirect("upload", study.slug)
    return render(request, "studies/new.html", {"form": form})


@login_required
def new_sample(request: HttpRequest) -> HttpResponse:
    owner = _creator(request)
    return (
        redirect("study", sample.create(owner=owner).slug) if request.method == "POST" else redirect("home")
    )


@study_page(Action.LABEL)
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    if not member.reviews:
        return redirect("label", member.study.slug)
    study = member.study
    rounds = [(round, progress.of(round)) for round in study.rounds.all()]
    live = [state for round, state in rounds if round.is_open]
    stuck = Item.objects.filter(pk__in=[pk for state in live for pk in state.stuck_ids][: progress.SHOWN])
    left = sum(state.left for state in live)
    pace, finish = progress.finish(study, left)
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
        stuck=stuck.select_related("dialogue").prefetch_related("leases"),
        work=[each for each in workload.of(study) if each.member.answered or each.member.served or each.last],
        flags=study.notes.filter(kind="flag", closed_at=None).count(),
    )


@study_page(Action.MANAGE)
def settings(request: HttpRequest, member: Member) -> HttpResponse:
    study = member.study
    initial = vars(study) | {"overlap": study.rounds.get(number=1).overlap}
    form = SettingsForm(posted(request), initial=initial)
    if form.is_valid():
        setup.configure(study=study, **form.cleaned_data)
        messages.success(request, "Saved.")
        return redirect("settings", study.slug)
    items = Item.objects.filter(round__study=study, round__number=1)
    counts = {"items": items.count(), "reference": items.filter(dialogue__reference=True).count()}
    return page(request, member, "studies/settings.html", form=form, **counts)
