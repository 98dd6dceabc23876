"""How measures of whole dialogues enter a study, and are read back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from annotation.db import sql
from annotation.models import Measure, Study
from annotation.studies import setup

CONNECTION, SAFETY, DISTRESS = "felt connection", "safety", "change in distress"
# The kind of measure whose settings hold the self-report that was chosen for each axis. It stores no values.
SELF_REPORTS = "self-reports"


@dataclass
class Series:
    name: str
    # 1 if more is better, -1 if less is, and 0 if neither.
    sign: int = 0
    # Which of the three axes it can stand for, how well (the highest is used), and the worst value that is still good.
    axis: str = ""
    rank: int = 0
    bar: float | None = None
    # What it was worked out from. It is never correlated with that.
    sources: list[str] = field(default_factory=list)
    # One of very many, which only comparisons of groups list.
    is_detail: bool = False

    @property
    def is_proxy(self) -> bool:
        """Whether a model gave it. One that is made from the seeker's or people's ratings names them as sources."""
        return not self.sources


@dataclass
class DialogueResult:
    """What a measure gives for one dialogue."""

    values: dict[str, float] = field(default_factory=dict)
    lines: list[dict[str, Any]] = field(default_factory=list)
    reason: str = ""

    def draw(self, name: str, turns: Iterable[int], values: Iterable[float], sign: int = 0) -> None:
        """Lines of one name share a column. The sign is given for one whose worst step is worth a reader's look."""
        self.lines.append(
            {
                "name": name,
                "sign": sign,
                "points": [[t, round(float(v), 4)] for t, v in zip(turns, values, strict=True)],
            }
        )


def record(
    *,
    study: Study,
    kind: str,
    settings: Mapping[str, Any],
    series: Sequence[Series],
    notes: Sequence[str],
    found: Mapping[int, DialogueResult],
) -> None:
    """In place of the last run of this kind, in the caller's transaction. `found` is by dialogue id."""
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
    present = set(study.dialogues.values_list("pk", flat=True))
    rows = (
        (
            measure.pk,
            pk,
            sql.as_json({name: round(float(v), 6) for name, v in own.values.items()}),
            sql.as_json(own.lines),
            own.reason,
        )
        for pk, own in found.items()
        if pk in present
    )
    sql.copy("annotation_measurement", 'measure_id, dialogue_id, "values", lines, reason', rows)


def series_of(study: Study) -> dict[str, tuple[Measure, Series]]:
    return {each["name"]: (m, Series(**each)) for m in study.measures.defer("settings") for each in m.series}


def values_of(measure: Measure, name: str) -> dict[int, float]:
    query = """SELECT dialogue_id, ("values" ->> %(name)s::text)::float FROM annotation_measurement
               WHERE measure_id = %(measure)s AND "values" ? %(name)s"""
    return dict(sql.rows(query, {"name": name, "measure": measure.pk}))
