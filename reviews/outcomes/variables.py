"""A number for each dialogue: from measures, from metadata, or from people's ratings. NaN is none."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import orjson

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.db import sql
from annotation.labels import measures
from annotation.labels.measures import SELF_REPORTS, Series
from annotation.models import Study
from annotation.schema.cells import cell_of
from annotation.studies import metadata
from reviews.statistics.arrays import Floats, Ints
from reviews.votes.scope import Scope

AT_START, AT_END, ESTIMATED_START = (
    "distress at the start",
    "distress at the end",
    "estimated distress at the start",
)
# What metadata usually calls the seeker's own ratings, before and after.
OWN_FIELDS = (
    ["distress_before", "init_intensity", "survey_score.seeker.initial_emotion_intensity"],
    ["distress_after", "final_intensity", "survey_score.seeker.final_emotion_intensity"],
)
PARTICIPANT = {
    f"{who}{end}" for who in ("participant", "client", "patient", "seeker", "user") for end in ("", " id")
}
VISIT = {f"{what}{end}" for what in ("visit", "session") for end in ("", " number", " no")}
DIALOGUES = """SELECT id, key, "group", jsonb_array_length(turns), meta::text FROM annotation_dialogue
               WHERE study_id = %s ORDER BY id"""
MEASURED = 'SELECT dialogue_id, "values"::text FROM annotation_measurement WHERE measure_id = %s'


def number(raw: object) -> float | None:
    with suppress(TypeError, ValueError):
        if math.isfinite(value := float(raw.replace(",", ".") if isinstance(raw, str) else raw)):  # type: ignore[arg-type]
            return value
    return None


def outcome_names(study: Study) -> list[str]:
    """What may turn out to be an outcome, found without reading every dialogue."""
    fields = [
        name
        for name, values in metadata.fields(study).items()
        if _may_be_outcome(name)
        and (len(values) in (0, 2) or 2 * sum(number(each) is not None for each in values) > len(values) > 1)
    ]
    rated = [question.name for question in study.codebook.in_use if question.scale]
    return [*[AT_END] * (AT_END in measures.series_of(study)), *rated, *fields]


def _may_be_outcome(field: str) -> bool:
    return not (
        field in OWN_FIELDS[0]
        or folded(field) in PARTICIPANT | VISIT | {"group"}
        or folded(field).split()[-1:] == ["id"]
    )


@dataclass
class Variable:
    series: Series
    values: Floats
    # The kind of measure that gave it, if one did.
    kind: str = ""


class Variables:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.study = scope, scope.study
        rows = sql.rows(DIALOGUES, [self.study.pk])
        self.ids, self.group, self.turns = (
            np.array([row[n] for row in rows], dtype=np.int64) for n in (0, 2, 3)
        )
        self.keys, self.meta = [row[1] for row in rows], [orjson.loads(row[4]) for row in rows]
        self.fields = metadata.fields(self.study)

    def at(self, values: Floats | Ints, dialogue_ids: Sequence[int]) -> Floats:
        return values[np.searchsorted(self.ids, dialogue_ids)].astype(np.float64)

    def field_among(self, names: set[str]) -> str:
        return next((field for field in self.fields if folded(field) in names), "")

    def numbers(self, field: str) -> Floats:
        return np.array([number(meta.get(field)) for meta in self.meta], dtype=np.float64)

    @cached_property
    def cluster(self) -> Ints:
        """The same for dialogues of one participant or, where none is named, of one group."""
        field = self.field_among(PARTICIPANT)
        own = [
            f"p{meta[field]}" if meta.get(field) not in (None, "") else str(g)
            for meta, g in zip(self.meta, self.group, strict=True)
        ]
        return np.unique(own, return_inverse=True)[1]

    @cached_property
    def measured(self) -> dict[str, Variable]:
        found, row = dict[str, Variable](), {pk: place for place, pk in enumerate(self.ids.tolist())}
        for measure in self.study.measures.defer("settings"):
            own = {
                each["name"]: Variable(Series(**each), np.full(len(row), np.nan), measure.kind)
                for each in measure.series
            }
            for pk, text in sql.rows(MEASURED, [measure.pk]):
                for name, value in orjson.loads(text).items() if pk in row else ():
                    own[name].values[row[pk]] = value
            found |= {name: each for name, each in own.items() if not np.isnan(each.values).all()}
        return found

    @cached_property
    def self_reports(self) -> dict[str, Variable]:
        """By axis. They are read from the metadata as it is now, so they follow later imports."""
        saved = self.study.measures.filter(kind=SELF_REPORTS).first()
        reports = {}
        for axis, report in saved.settings.items() if saved else ():
            field = report["field"]
            if not np.isnan(values := self.numbers(field)).all():
                series = Series(field, report["sign"], axis, bar=report["bar"], sources=[field])
                reports[axis] = Variable(series, values)
        return reports

    @cached_property
    def outcomes(self) -> dict[str, Variable]:
        """The likeliest to be of interest come first: the seeker's own, people's ratings, then the metadata."""
        found = [self.measured[AT_END]] if AT_END in self.measured else []
        found += [*self.self_reports.values(), *self.ratings]
        spent = [source for variable in found for source in variable.series.sources]
        for field, values in self.fields.items():
            if field in spent or not _may_be_outcome(field):
                continue
            own = self.numbers(field)
            if 2 * (~np.isnan(own)).sum() > sum(field in meta for meta in self.meta):
                found.append(Variable(Series(field, -(field in OWN_FIELDS[1])), own))
            elif len(names := sorted({folded(value) for value in values} - {""})) == 2:
                said = [folded(str(meta.get(field, ""))) for meta in self.meta]
                own = np.array([float(each == names[0]) if each in names else np.nan for each in said])
                found.append(Variable(Series(f"{field} is {names[0]}", sources=[field]), own))
        return {
            each.series.name: each
            for each in found
            if len(np.unique(each.values[~np.isnan(each.values)])) > 1
        }

    def outcome(self, name: str) -> Variable:
        """By its own name, or that of the metadata which it is made from."""
        for each in self.outcomes.values():
            if name in (each.series.name, *each.series.sources):
                return each
        raise Refused(
            f"{quoted(name)} has no numbers here that differ. The outcomes are: {', '.join(self.outcomes) or 'none'}."
        )

    @cached_property
    def ratings(self) -> list[Variable]:
        """People's mean, over the turns too where a question is about each."""
        found, asked = [], [question for question in self.study.codebook.in_use if question.scale]
        for given in (self.scope.settled(self.scope.people[question.id])[0] for question in asked):
            given = given.where(
                np.array([cell_of(key).candidate is None for key in given.keys], dtype=bool)[given.cell]
            )
            place = np.searchsorted(self.ids, given.dialogue)
            totals, counts = (
                np.bincount(place, own, len(self.ids)) for own in (np.array(given.values)[given.label], None)
            )
            found.append(
                Variable(
                    Series(given.question.name, 1), np.where(counts, totals / np.maximum(counts, 1), np.nan)
                )
            )
        return found

    @cached_property
    def start(self) -> Variable | None:
        """Distress at the start: the seeker's own rating if there is one, and otherwise the estimate."""
        own = np.fmax.reduce([self.numbers(field) for field in OWN_FIELDS[0]])
        if AT_START not in self.measured and not np.isnan(own).all():
            return Variable(Series(AT_START), own)
        return self.measured.get(AT_START) or self.measured.get(ESTIMATED_START)
