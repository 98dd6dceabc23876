"""What every measure shares: its form, its job, and the dialogues as speakers' turns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, ClassVar, NamedTuple

import orjson
from django.db import transaction
from django.urls import reverse

from annotation.core.errors import Refused
from annotation.core.formatting import counted
from annotation.db import sql
from annotation.jobs import runner
from annotation.jobs.runner import Run
from annotation.labels import measures
from annotation.labels.measures import DialogueResult, Series
from annotation.models import Job, Study
from annotation.schema.scenes import Turn, side
from modelserve.operations import base
from modelserve.operations.base import Operation
from modelserve.operations.fields import whole
from modelserve.text import posts
from modelserve.workers import engine_errors

SEEKER, SUPPORTER = "seeker", "supporter"
SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DIALOGUES = """SELECT id, "group", reference, meta::text, turns::text FROM annotation_dialogue
               WHERE id = ANY(%s::bigint[]) ORDER BY id"""
CHUNK = 64


class Utterance(NamedTuple):
    """All that one speaker says before the other speaks, at the last of those turns."""

    turn: int
    side: str
    text: str


@dataclass
class Conversation:
    dialogue: int
    group: int
    reference: bool
    meta: dict[str, Any]
    turns: list[Turn]

    @property
    def said(self) -> list[Utterance]:
        """Whoever is not the supporter counts as the seeker."""
        spoken = [
            (t, side(turn["role"]) == SUPPORTER, turn["text"])
            for t, turn in enumerate(self.turns)
            if turn["text"].strip()
        ]
        return [
            Utterance(own[-1][0], SUPPORTER if supports else SEEKER, " ".join(text for *_, text in own))
            for supports, run in groupby(spoken, lambda each: each[1])
            for own in [list(run)]
        ]

    def of(self, speaker: str) -> list[Utterance]:
        return [each for each in self.said if each.side == speaker]


@dataclass
class MeasureRun:
    """A measure reads the dialogues from this, and fills in the last two fields."""

    study: Study
    settings: dict[str, Any]
    ids: list[int]
    report: Callable[[float], None]
    series: list[Series] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def chunks(self) -> Iterator[tuple[list[Conversation], Callable[[float], None]]]:
        """Each with what to tell how far it has come."""
        for start in range(0, len(self.ids), CHUNK):
            some = self.ids[start : start + CHUNK]

            def report(share: float, start: int = start, size: int = len(some)) -> None:
                self.report((start + share * size) / len(self.ids))

            report(0)
            rows = sql.rows(DIALOGUES, [sql.as_array(some)])
            yield (
                [
                    Conversation(pk, group, own, orjson.loads(meta), orjson.loads(turns))
                    for pk, group, own, meta, turns in rows
                ],
                report,
            )


class MeasureOperation(Operation):
    # As `tasks.TASKS` has it.
    kind: ClassVar[str]
    home = "measures"

    size = whole(
        "Dialogues", None, 1, 10**9, "A random sample. Empty for all. A run takes the place of the last one."
    )

    @staticmethod
    def measure(work: MeasureRun) -> dict[int, DialogueResult]:
        """By dialogue id."""
        raise NotImplementedError

    def prepare(self) -> None:
        super().prepare()
        self.order_fields([name for name in self.fields if name != "size"])

    def clean_encoder(self) -> str:
        self.check_model("encoder", name := self.cleaned_data["encoder"])
        return str(name)

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if name not in ("file", "kept")}

    def start(self) -> Job:
        if not self.study.dialogue_count:
            raise Refused("The study has no dialogues yet.")
        return runner.start(
            study=self.study, kind="measure", params={"measure": self.kind, "settings": self.settings()}
        )


@runner.job("measure", queue="long", title="Measuring", resumable=True)
def measure_dialogues(run: Run[Any]) -> Any:
    study, kind, settings = run.job.study, run.job.params["measure"], run.job.params["settings"]
    measure = base.operation_named(kind)
    assert issubclass(measure, MeasureOperation)
    work = MeasureRun(
        study, settings, posts.choose(study, {"size": settings["size"]})[0], run.stage(measure.title, 0, 1)
    )
    with engine_errors.as_refusals():
        found = measure.measure(work)
    with transaction.atomic():
        measures.record(
            study=study, kind=kind, settings=settings, series=work.series, notes=work.notes, found=found
        )
        run.confirm()
    lacking = sum(bool(each.reason) for each in found.values())
    return {
        "message": " ".join(
            [
                f"Measured {counted(len(found), 'dialogue')}"
                + f", with no value for {lacking:,}" * bool(lacking)
                + ".",
                *work.notes,
            ]
        ),
        "links": [["See the measures", reverse("measures", args=[study.slug])]],
    }
