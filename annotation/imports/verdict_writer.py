"""Stores what a file holds besides people's answers: machines' suggestions, and decisions."""

from collections import Counter

from annotation.core.errors import Refused, quoted
from annotation.core.text import storable
from annotation.imports.cell_lookup import LocatedEntry
from annotation.imports.records import MAX_NAME_LENGTH
from annotation.labels import raters
from annotation.models import Decision, Job, Rater, Suggestion
from annotation.schema.kinds import kind_of
from annotation.schema.suggestions import SuggestedCell


class VerdictWriter:
    """For each batch, call `prepare`, then `suggest` or `decide` for each entry, and `write`."""

    def __init__(self, job: Job, counts: Counter[str]) -> None:
        self.job = job
        self.study = job.study
        self.counts = counts
        # By question and name.
        self.raters = {(rater.question, rater.label.lower()): rater for rater in self.study.raters.all()}
        # By rater and item.
        self.suggestions: dict[tuple[int, int], Suggestion] = {}
        # By item and cell.
        self.decisions: dict[tuple[int, str], Decision] = {}

    def prepare(self, item_ids: list[int]) -> None:
        self.suggestions = {
            (suggestion.rater_id, suggestion.item_id): suggestion
            for suggestion in Suggestion.objects.filter(item__in=item_ids)
        }
        self.decisions = {
            (decision.item_id, decision.key): decision
            for decision in Decision.objects.filter(item__in=item_ids, current=True)
        }

    def suggest(self, located: LocatedEntry) -> None:
        question = located.question
        extra = located.entry.extra or {}
        rater = self._rater(located)
        suggestion = self.suggestions.setdefault(
            (rater.pk, located.item),
            Suggestion(rater=rater, item_id=located.item, values={}, batch=self.job.pk),
        )
        if located.key in suggestion.values or suggestion.batch != self.job.pk:
            if suggestion.values.get(located.key, {}).get("value") != located.value:
                raise Refused(
                    f"{question.name}: {rater.label} has already said otherwise here; give this run a name of its own"
                )
            return
        cell: SuggestedCell = {"value": located.value, "confidence": _probability(extra.get("confidence"))}
        if isinstance(probabilities := extra.get("probabilities"), dict) and kind_of(question).labels(
            question
        ):
            cell["probabilities"] = {
                str(kind_of(question).label_named(question, name)): _probability(raw) or 0
                for name, raw in probabilities.items()
            }
        if isinstance(reason := extra.get("reason"), str):
            cell["reason"] = storable(reason)
        suggestion.values[located.key] = cell
        self.counts["suggestions"] += 1

    def decide(self, located: LocatedEntry, member_id: int | None) -> None:
        extra = located.entry.extra or {}
        if earlier := self.decisions.get((located.item, located.key)):
            if earlier.value != located.value:
                raise Refused(f"{located.question.name}: it has already been decided otherwise")
            return
        states_votes = extra.get("votes") in range(Decision.UNKNOWN_VOTES)
        self.decisions[located.item, located.key] = Decision(
            study=self.study,
            item_id=located.item,
            question=located.question.id,
            key=located.key,
            value=located.value,
            ambiguous=extra.get("ambiguous") is True,
            rule=extra["rule"] if extra.get("rule") in Decision.Rule.values else Decision.Rule.IMPORTED,
            member_id=member_id,
            votes=extra["votes"] if states_votes else Decision.UNKNOWN_VOTES,
            batch=self.job.pk,
        )
        self.counts["decisions"] += 1

    def write(self) -> None:
        imported = [
            suggestion
            for suggestion in self.suggestions.values()
            if suggestion.batch == self.job.pk and suggestion.values
        ]
        stored = [suggestion for suggestion in imported if suggestion.pk]
        Suggestion.objects.bulk_update(stored, ["values"], batch_size=200)
        Suggestion.objects.bulk_create(suggestion for suggestion in imported if not suggestion.pk)
        Decision.objects.bulk_create(decision for decision in self.decisions.values() if not decision.pk)

    def _rater(self, located: LocatedEntry) -> Rater:
        name = storable(located.entry.annotator.strip())
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            raise Refused(
                f"a suggestion needs a `rater` of up to {MAX_NAME_LENGTH} characters, not {quoted(name)}"
            )
        if (key := (located.question.id, name.lower())) not in self.raters:
            self.raters[key] = raters.register(
                study=self.study, question=located.question, recipe=Rater.IMPORTED, name=name, job=self.job
            )
        return self.raters[key]


def _probability(raw: object) -> float | None:
    return raw if isinstance(raw, int | float) and 0 <= raw <= 1 else None
