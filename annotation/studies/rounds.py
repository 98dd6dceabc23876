"""Further rounds: a pilot, a stratified sample, or the same dialogues again."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from django.db import transaction
from django.db.models import Max

from annotation.core.errors import Refused, quoted
from annotation.core.text import draw, folded, storable, unused
from annotation.models import Item, Round, Study
from annotation.queue import items, slots, ties
from annotation.studies import metadata, setup


@transaction.atomic
def create(
    *,
    study: Study,
    name: str,
    overlap: int,
    size: int | None = None,
    field: str = "",
    strata: Mapping[str, int] | None = None,
    again: Round | None = None,
    questions: Sequence[int] = (),
    alone: bool = True,
) -> Round:
    """Makes a round from the dialogues answered in the round `again`, or from all. `alone` pauses the others."""
    setup.begin_change(study)
    setup.check_overlap(overlap)
    if study.rounds.filter(name__iexact=storable(name)).exists():
        raise Refused(f"There is already a round called {quoted(name)}.")
    asked = study.codebook.asked(list(questions))
    for question in asked:
        if question.when and study.codebook.named(question.when.question) not in asked:
            raise Refused(
                f"{question.name} depends on {question.when.question}, so the round must ask that too."
            )
    number = study.rounds.aggregate(last=Max("number"))["last"] + 1
    chosen, sampling = _sample(study, number, size, field, strata or {}, again)
    if alone:
        study.rounds.update(is_open=False)
    round = study.rounds.create(
        number=number, name=name, overlap=overlap, questions=list(questions), sampling=sampling
    )
    items.add_stored(round, chosen)
    if not round.items.exists():
        raise Refused("The round would have no items.")
    slots.reconcile(round)
    return round


def create_empty(study: Study, name: str, sampling: str, questions: Sequence[int]) -> Round:
    """Makes an empty round, which is served before the others. A name that is taken gets a number. The caller locks
    the study."""
    earlier = list(study.rounds.all())
    return study.rounds.create(
        number=earlier[-1].number + 1,
        name=unused(name[:90], lambda name: name.lower() in {other.name.lower() for other in earlier}),
        overlap=earlier[0].overlap,
        sampling=sampling,
        questions=list(questions),
    )


def _sample(
    study: Study, number: int, size: int | None, field: str, strata: Mapping[str, int], again: Round | None
) -> tuple[list[int], str]:
    """The chosen dialogues' ids, and a phrase on how they were chosen. The study's seed and the round's number
    fix the sample."""
    if strata and (size or not field):
        raise Refused("Counts for strata need a field to stratify by, and take the place of a size.")
    pool = study.dialogues.exclude(items__use__in=[Item.Use.PRACTICE, Item.Use.QUALIFYING, Item.Use.EXAMPLE])
    if again:
        pool = pool.filter(pk__in=again.items.filter(answers__isnull=False).values("dialogue"))
    rows = list(pool.values_list("pk", "key", metadata.value(field)))
    rows.sort(key=lambda row: draw(study.seed, "round", number, row[1]))
    ids_by_stratum = defaultdict(list)
    for pk, _, value in rows:
        ids_by_stratum[folded(value or "")].append(pk)
    source = f"the {len(rows):,} dialogues" + (f" answered in {again.name}" if again else "")
    if size and size > len(rows):
        raise Refused(f"A sample of {size:,} cannot be drawn from {source}.")
    if not size and not strata:
        return [row[0] for row in rows], f"all of {source}"
    for value, count in strata.items():
        if count > len(ids_by_stratum[folded(value)]):
            raise Refused(
                f"Only {len(ids_by_stratum[folded(value)]):,} of {source} have {quoted(value)} as their {field}."
            )
    if strata:
        counts = ", ".join(f"{count:,} {value}" for value, count in strata.items())
        chosen = [pk for value, count in strata.items() for pk in ids_by_stratum[folded(value)][:count]]
        return chosen, f"a seeded random sample of {source}, stratified by {field} ({counts})"
    # Spacing each stratum evenly along one line makes any first part of it proportional.
    spaced = sorted(
        ((place + 0.5) / len(stratum_ids), pk)
        for stratum_ids in ids_by_stratum.values()
        for place, pk in enumerate(stratum_ids)
    )
    stratification = f", stratified by {field} in proportion" if field else ""
    return [pk for _, pk in spaced[:size]], f"a seeded random sample of {size:,} of {source}{stratification}"


@transaction.atomic
def change(*, round: Round, overlap: int, is_open: bool) -> None:
    setup.check_overlap(overlap)
    setup.begin_change(round.study)
    resized = overlap != Round.objects.get(pk=round.pk).overlap
    round.overlap = overlap
    round.is_open = is_open
    round.save(update_fields=["overlap", "is_open"])
    if resized:
        slots.reconcile(round)
        ties.review_all(round.study)
