"""How measures of whole dialogues enter a study, and are read back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from annotation.db import sql
from annotation.models import Measure, Study
from annotation.studies import setup

CONNECTION = "felt connection"
SAFETY = "safety"
DISTRESS = "change in distress"
# The kind of measure whose settings hold the self-report that was chosen for each axis. It stores no values.
SELF_REPORTS = "self-reports"


@dataclass
class Series:
    """One number that a measure gives for each dialogue. `Measure.series` stores these fields."""

    name: str
    # 1 if more is better, -1 if less is, and 0 if neither.
    sign: int = 0
    # Which of the three axes it can stand for.
    axis: str = ""
    # Of the series for one axis, the one with the highest rank is used.
    rank: int = 0
    # The worst value that still counts as good.
    bar: float | None = None
    # What it was worked out from. It is never correlated with that.
    sources: list[str] = field(default_factory=list)
    # Whether it is one of very many, and so is listed only in comparisons of groups.
    is_detail: bool = False

    @property
    def is_proxy(self) -> bool:
        """Whether a model gave it. One that is made from the seeker's or people's ratings names them as sources."""
        return not self.sources


class Line(TypedDict):
    """A number that changes from turn to turn, to draw beside the conversation."""

    name: str
    # As `Series.sign`. Pages point out the worst step of a line whose sign is not 0.
    sign: int
    # Pairs of a turn's index and the number there.
    points: Sequence[tuple[int, float]]


@dataclass
class DialogueResult:
    """What a measure gives for one dialogue."""

    values: dict[str, float] = field(default_factory=dict)
    lines: list[Line] = field(default_factory=list)
    # Why it has no values, or lacks some.
    reason: str = ""

    def draw(self, name: str, turns: Iterable[int], values: Iterable[float], sign: int = 0) -> None:
        """Adds a line. Lines of one name share a column. Give a sign if its worst step is worth a reader's look."""
        self.lines.append(
            {
                "name": name,
                "sign": sign,
                "points": [(turn, round(float(value), 4)) for turn, value in zip(turns, values, strict=True)],
            }
        )


def record(
    *,
    study: Study,
    kind: str,
    settings: Mapping[str, object],
    series: Sequence[Series],
    notes: Sequence[str],
    results_by_dialogue: Mapping[int, DialogueResult],
) -> None:
    """Replaces the last run of this kind of measure, in the caller's transaction. Results are keyed by dialogue id."""
    setup.begin_change(study)
    sql.rows(
        """DELETE FROM annotation_measurement x USING annotation_measure m
           WHERE x.measure_id = m.id AND m.study_id = %s AND m.kind = %s""",
        [study.pk, kind],
    )
    study.measures.filter(kind=kind).delete()
    measure = study.measures.create(
        kind=kind, settings=settings, series=list(map(vars, series)), notes=list(notes)
    )
    dialogue_ids = set(study.dialogues.values_list("pk", flat=True))
    rows = (
        (
            measure.pk,
            pk,
            sql.as_json({name: round(float(value), 6) for name, value in dialogue_result.values.items()}),
            sql.as_json(dialogue_result.lines),
            dialogue_result.reason,
        )
        for pk, dialogue_result in results_by_dialogue.items()
        if pk in dialogue_ids
    )
    sql.copy("annotation_measurement", 'measure_id, dialogue_id, "values", lines, reason', rows)


def series_of(study: Study) -> dict[str, tuple[Measure, Series]]:
    return {
        fields["name"]: (measure, Series(**fields))
        for measure in study.measures.defer("settings")
        for fields in measure.series
    }


def values_of(measure: Measure, name: str) -> dict[int, float]:
    query = """SELECT dialogue_id, ("values" ->> %(name)s::text)::float FROM annotation_measurement
               WHERE measure_id = %(measure)s AND "values" ? %(name)s"""
    return dict(sql.rows(query, {"name": name, "measure": measure.pk}))
