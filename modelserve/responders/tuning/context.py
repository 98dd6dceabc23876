"""What a recipe works with: the responder to improve, its model under LoRA, and a record of what it learnt from."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from statistics import fmean
from typing import Any

import orjson

from annotation.core import storage
from annotation.core.errors import Refused
from annotation.core.text import hash64
from annotation.jobs.runner import Run
from annotation.models import Rater, Responder
from annotation.schema.scenes import Turn
from modelserve.classifiers import snapshots
from modelserve.engine import model_loading
from modelserve.engine.prefix_sharing import Ids
from modelserve.engine.tuning import LoraModel, TrainConfig
from modelserve.llm.requests import BYTES_IN_TOKEN, escape_markers
from modelserve.responders import rating, writing
from modelserve.responders.tuning import checkpoints


class TuningContext:
    def __init__(self, run: Run[Any], *, sequences: int, causal_only: bool = True) -> None:
        """`sequences` is how many replies the recipe puts through the model at once."""
        self.run, self.study, self.params = run, run.job.study, run.job.params
        self.base = Responder.objects.get(pk=self.params["responder"])
        how = self.base.settings
        self.tokens = min(how["context"] // BYTES_IN_TOKEN, 2_000) + sequences * how["max_tokens"]
        model_loading.check(how["model"], self.tokens)
        if causal_only and model_loading.config_of(how["model"]).is_encoder_decoder:
            raise Refused(
                f"{how['model']} is a sequence-to-sequence model, and of the recipes only muffin takes those."
            )
        self.dialogues: set[str] = set()
        self.texts: set[int] = set()
        self.against: list[list[Any]] = []
        self.scores: dict[str, Any] = {}

    @cached_property
    def pupil(self) -> LoraModel:
        self.run.report(f"Loading {self.base.settings['model']}", self.run.job.progress)
        with storage.copied(self.base.folder) as adapter:
            own = adapter if self.base.folder else None
            return LoraModel(self.base.settings["model"], own, tokens=self.tokens, seed=self.params["seed"])

    def prompt(self, turns: Sequence[Turn]) -> Ids:
        """The same tokens that the responder meets when it replies. Past the model's room, their end."""
        model = self.pupil.model
        ids = model.chat.prompt(writing.messages_of(self.base, turns))
        return ids[-max(model.room - self.base.settings["max_tokens"], 1) :]

    def reply(self, text: str, *, ended: bool = True) -> Ids:
        """No longer than the responder may write. One that is cut short does not teach it to stop there."""
        return self.pupil.model.chat.reply(escape_markers(text), ended=ended)[
            : self.base.settings["max_tokens"]
        ]

    def learns_from(self, key: str, turns: Sequence[Turn]) -> None:
        self.dialogues.add(key)
        self.texts |= snapshots.hashes(turn["text"] for turn in turns)

    def learns_against(self, raters: Sequence[Rater]) -> None:
        self.against += map(rating.identity, raters)

    def train(
        self, data: object, start: float, how: Callable[[TrainConfig], list[dict[str, float]]]
    ) -> list[dict[str, float]]:
        """Training takes the job from `start` to nine tenths. It goes on from a checkpoint that was made of
        this data."""
        with self._course(hash64(orjson.dumps(data, default=list)), start) as course:
            steps = how(course)
        if not self.pupil.has_changed():
            raise Refused(
                "Training changed no weight, so no responder was made. That happens when the replies or talks "
                "that it compares are all alike, or all score the same. Give it more varied ones to learn from."
            )
        tenth = max(len(steps) // 10, 1)
        losses = [step["loss"] for step in steps]
        self.scores |= {
            "steps": len(steps),
            "first_loss": fmean(losses[:tenth]),
            "last_loss": fmean(losses[-tenth:]),
        }
        return steps

    @contextmanager
    def _course(self, digest: int, start: float) -> Iterator[TrainConfig]:
        run, latest = self.run, checkpoints.latest(self.run.job, digest)
        if latest:
            run.log(f"Went on from step {latest.rpartition('-')[2]}.")
        with storage.copied(latest) as resumed, storage.copied("") as folder:
            yield TrainConfig(
                self.params["epochs"],
                self.params["rate"],
                self.params["seed"],
                folder,
                resumed if latest else None,
                self.params["checkpoint_seconds"],
                lambda local: checkpoints.keep(run, digest, local),
                run.stage("Training", start, 0.9),
            )
