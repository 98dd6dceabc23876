"""What every measure shares: its form, its job, and the dialogues as speakers' turns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, ClassVar, NamedTuple

import orjson
from django.db import transaction
from django.urls import reverse

from annotation import measures, sql
from annotation.errors import Refused
from annotation.filters import counted
from annotation.jobs import runner
from annotation.jobs.runner import Run
from annotation.measures import Found, Series
from annotation.models import Job, Study
from annotation.scenes import Turn, side
from modelserve import engines, tasks
from modelserve.fields import whole
from modelserve.responders import posts
from modelserve.tasks import Task

SEEKER, SUPPORTER = "seeker", "supporter"
SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DIALOGUES = """SELECT id, "group", reference, meta::text, turns::text FROM annotation_dialogue
               WHERE id = ANY(%s::bigint[]) ORDER BY id"""
CHUNK = 64


class Said(NamedTuple):
    """All that one speaker says before the other speaks, at the last of those turns."""

    turn: int
    side: str
    text: str


@dataclass
class Talk:
    dialogue: int
    group: int
    reference: bool
    meta: dict[str, Any]
    turns: list[Turn]

    @property
    def said(self) -> list[Said]:
        """Whoever is not the supporter counts as the seeker."""
        spoken = [
            (t, side(turn["role"]) == SUPPORTER, turn["text"])
            for t, turn in enumerate(self.turns)
            if turn["text"].strip()
        ]
        return [
            Said(own[-1][0], SUPPORTER if supports else SEEKER, " ".join(text for *_, text in own))
            for supports, run in groupby(spoken, lambda each: each[1])
            for own in [list(run)]
        ]

    def of(self, speaker: str) -> list[Said]:
        return [each for each in self.said if each.side == speaker]


@dataclass
class Work:
    """A measure reads the dialogues from this, and fills in the last two fields."""

    study: Study
    settings: dict[str, Any]
    ids: list[int]
    report: Callable[[float], None]
    series: list[Series] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def chunks(self) -> Iterator[tuple[list[Talk], Callable[[float], None]]]:
        """Each with what to tell how far it has come."""
        for start in range(0, len(self.ids), CHUNK):
            some = self.ids[start : start + CHUNK]

            def report(share: float, start: int = start, size: int = len(some)) -> None:
                self.report((start + share * size) / len(self.ids))

            report(0)
            rows = sql.rows(DIALOGUES, [sql.as_array(some)])
            yield (
                [
                    Talk(pk, group, own, orjson.loads(meta), orjson.loads(turns))
                    for pk, group, own, meta, turns in rows
                ],
                report,
            )


class Measure(Task):
    # As `tasks.TASKS` has it.
    kind: ClassVar[str]
    home = "measures"

    size = whole(
        "Dialogues", None, 1, 10**9, "A random sample. Empty for all. A run takes the place of the last one."
    )

    @staticmethod
    def measure(work: Work) -> dict[int, Found]:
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


def run(run: Run) -> dict[str, Any]:
    study, kind, settings = run.job.study, run.job.params["measure"], run.job.params["settings"]
    measure = tasks.named(kind)
    assert issubclass(measure, Measure)
    work = Work(
        study, settings, posts.choose(study, {"size": settings["size"]})[0], run.stage(measure.title, 0, 1)
    )
    with engines.in_use():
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
