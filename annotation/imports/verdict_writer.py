"""Stores what a file holds besides people's answers: machines' suggestions, and decisions."""

from collections import Counter
from typing import Any

from annotation.core.errors import Refused, quoted
from annotation.core.text import storable
from annotation.imports.cell_lookup import LocatedEntry
from annotation.imports.records import LONGEST_NAME
from annotation.labels import raters
from annotation.models import Decision, Job, Rater, Suggestion
from annotation.schema.kinds import kind_of


class VerdictWriter:
    def __init__(self, job: Job, counts: Counter[str]) -> None:
        self.job, self.study, self.counts = job, job.study, counts
        self.raters = {(rater.question, rater.label.lower()): rater for rater in self.study.raters.all()}
        self.suggestions: dict[tuple[int, int], Suggestion] = {}
        self.decisions: dict[tuple[int, str], Decision] = {}

    def prepare(self, item_ids: list[int]) -> None:
        self.suggestions = (
            {(s.rater_id, s.item_id): s for s in Suggestion.objects.filter(item__in=item_ids)}
            if item_ids
            else {}
        )
        self.decisions = {
            (d.item_id, d.key): d for d in Decision.objects.filter(item__in=item_ids, current=True)
        }

    def suggest(self, placed: LocatedEntry) -> None:
        question, more, rater = placed.question, placed.entry.more or {}, self._rater(placed)
        own = self.suggestions.setdefault(
            (rater.pk, placed.item),
            Suggestion(rater=rater, item_id=placed.item, values={}, batch=self.job.pk),
        )
        if placed.key in own.values or own.batch != self.job.pk:
            if own.values.get(placed.key, {}).get("value") != placed.value:
                raise Refused(
                    f"{question.name}: {rater.label} has already said otherwise here; give this run a name of its own"
                )
            return
        said: dict[str, Any] = {"value": placed.value, "confidence": _share(more.get("confidence"))}
        if isinstance(given := more.get("probabilities"), dict) and kind_of(question).labels(question):
            said["probabilities"] = {
                str(kind_of(question).label_named(question, name)): _share(p) or 0
                for name, p in given.items()
            }
        if isinstance(reason := more.get("reason"), str):
            said["reason"] = storable(reason)
        own.values[placed.key] = said
        self.counts["suggestions"] += 1

    def decide(self, placed: LocatedEntry, member: int | None) -> None:
        more = placed.entry.more or {}
        if earlier := self.decisions.get((placed.item, placed.key)):
            if earlier.value != placed.value:
                raise Refused(f"{placed.question.name}: it has already been decided otherwise")
            return
        self.decisions[placed.item, placed.key] = Decision(
            study=self.study,
            item_id=placed.item,
            question=placed.question.id,
            key=placed.key,
            value=placed.value,
            ambiguous=more.get("ambiguous") is True,
            rule=more["rule"] if more.get("rule") in Decision.Rule.values else Decision.Rule.IMPORTED,
            member_id=member,
            votes=more["votes"]
            if more.get("votes") in range(Decision.UNKNOWN_VOTES)
            else Decision.UNKNOWN_VOTES,
            batch=self.job.pk,
        )
        self.counts["decisions"] += 1

    def write(self) -> None:
        own = [each for each in self.suggestions.values() if each.batch == self.job.pk and each.values]
        Suggestion.objects.bulk_update([each for each in own if each.pk], ["values"], batch_size=200)
        Suggestion.objects.bulk_create(each for each in own if not each.pk)
        Decision.objects.bulk_create(each for each in self.decisions.values() if not each.pk)

    def _rater(self, placed: LocatedEntry) -> Rater:
        name = storable(placed.entry.annotator.strip())
        if not 0 < len(name) <= LONGEST_NAME:
            raise Refused(
                f"a suggestion needs a `rater` of up to {LONGEST_NAME} characters, not {quoted(name)}"
            )
        if (key := (placed.question.id, name.lower())) not in self.raters:
            self.raters[key] = raters.register(
                study=self.study, question=placed.question, recipe=Rater.IMPORTED, name=name, job=self.job
            )
        return self.raters[key]


def _share(raw: object) -> float | None:
    return raw if isinstance(raw, int | float) and 0 <= raw <= 1 else None
