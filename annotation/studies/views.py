from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotation.access.permissions import Action, may_create_studies, studies_of, study_page
from annotation.models import Item, Lease, Member
from annotation.studies import changes, progress, workload
from annotation.studies.forms import SettingsForm
from annotation.web.pages import page, posted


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


@study_page(Action.LABEL)
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    if not member.reviews:
        return redirect("label", member.study.slug)
    study = member.study
    rounds = [(round, progress.of_round(round)) for round in study.rounds.all()]
    open_progress = [round_progress for round, round_progress in rounds if round.is_open]
    stuck = Item.objects.filter(
        pk__in=[pk for round_progress in open_progress for pk in round_progress.stuck_ids][
            : progress.MAX_STUCK_LISTED
        ]
    )
    skips = Lease.objects.filter(state=Lease.State.SKIPPED)
    left = sum(round_progress.left for round_progress in open_progress)
    pace, finish = progress.pace_and_finish(study, left)
    return page(
        request,
        member,
        "studies/overview.html",
        rounds=rounds,
        done=sum(round_progress.done for round_progress in open_progress),
        left=left,
        pace=round(pace),
        finish=finish,
        stuck_count=sum(round_progress.stuck for round_progress in open_progress),
        stuck=stuck.select_related("dialogue").prefetch_related(Prefetch("leases", skips)),
        work=[
            member_workload
            for member_workload in workload.by_member(study)
            if member_workload.member.answered or member_workload.member.served or member_workload.last
        ],
        flags=study.notes.filter(kind="flag", closed_at=None).count(),
    )


@study_page(Action.MANAGE)
def settings(request: HttpRequest, member: Member) -> HttpResponse:
    study = member.study
    initial = vars(study) | {"overlap": study.rounds.get(number=1).overlap}
    form = SettingsForm(posted(request), initial=initial)
    if form.is_valid():
        is_slow = bool({"overlap", "reference_target", "tiebreak"} & {*form.changed_data})
        return changes.make(
            request, study, changes.configure, form.cleaned_data, back="settings", slow=is_slow
        )
    items = Item.objects.filter(round__study=study, round__number=1)
    counts = {"items": items.count(), "reference": items.filter(dialogue__reference=True).count()}
    return page(request, member, "studies/settings.html", form=form, **counts)
