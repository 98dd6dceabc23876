"""Items with an expected answer: practice with feedback, a qualifying test, and hidden gold checks."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Avg, Count, Exists, OuterRef, QuerySet

from annotation.codebooks.spec import Codebook
from annotation.kinds import kind_of
from annotation.models import Item, Lease, Member, Study
from annotation.scenes import cell_of
from annotation.text import hash64

BEFORE_LABELLING = (Item.Use.PRACTICE, Item.Use.QUALIFYING)


def of(study: Study) -> QuerySet[Item]:
    return Item.objects.filter(round__study=study).exclude(use="")


def _unseen(member: Member, use: str) -> QuerySet[Item]:
    met = [Exists(given.filter(item=OuterRef("pk"))) for given in (member.leases, member.answers)]
    return of(member.study).filter(~met[0], ~met[1], use=use).order_by("draw")


def due_first(member: Member) -> int | None:
    """The practice or qualifying item that must come before any other. Reviewers wrote the answers."""
    for use in BEFORE_LABELLING if member.qualified is None else [Item.Use.PRACTICE]:
        if use in member.study.checks and not member.reviews and (item := _unseen(member, use).first()):
            return item.pk
    return None


def due_gold(member: Member) -> int | None:
    """One place in each run of items is for a gold check. Which one is drawn, so it cannot be told."""
    study = member.study
    if member.reviews or Item.Use.GOLD not in study.checks or not study.gold_one_in:
        return None
    run, place = divmod(member.served, study.gold_one_in)
    if place != hash64(study.seed, "gold", member.pk, run) % study.gold_one_in:
        return None
    return _unseen(member, Item.Use.GOLD).values_list("pk", flat=True).first()


def judge(member: Member) -> None:
    """Passes or fails a member who has no qualifying item left. A skip scores 0; one they avoided is left out."""
    if member.qualified is not None or member.reviews or Item.Use.QUALIFYING not in member.study.checks:
        return
    answers = member.answers.filter(item__use=Item.Use.QUALIFYING, score__isnull=False)
    scored = answers.aggregate(count=Count("pk"), mean=Avg("score", default=0))
    skipped = member.leases.filter(item__use=Item.Use.QUALIFYING, state=Lease.State.SKIPPED).count()
    if taken := scored["count"] + skipped:
        member.qualified = round(100 * scored["mean"] * scored["count"] / taken, 6) >= member.study.pass_mark
        member.save(update_fields=["qualified"])


def matches(codebook: Codebook, expected: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, bool]:
    """For each cell of the expected answer that can be compared."""
    return {
        key: key in values and kind.agree(question, values[key], value)
        for key, value in expected.items()
        for question in [codebook.by_id[cell_of(key).question]]
        if (kind := kind_of(question)).level and not question.retired
    }


def score(codebook: Codebook, item: Item, values: Mapping[str, Any]) -> float | None:
    found = matches(codebook, item.expected or {}, values) if item.use else {}
    return sum(found.values()) / len(found) if found else None
