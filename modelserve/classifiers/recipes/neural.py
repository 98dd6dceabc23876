"""BiLSTM, fine-tuning, ensembles and LoRA: one network or several, trained by the same loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from annotation.core.errors import Refused
from modelserve.classifiers.recipes import Fitted, Report, Scores
from modelserve.classifiers.snapshots import Snapshot
from modelserve.engine import fitting, runtime
from modelserve.engine.bilstm import BiLSTM
from modelserve.engine.classifier import Classifier
from modelserve.text.features import Features
from modelserve.text.passages import Passage
from modelserve.workers import engine_errors

HELD_OUT_ONE_IN = 7


def _pairs(passages: Sequence[Passage], characters: int) -> list[tuple[str, str]]:
    return [
        (passage.context[max(len(passage.context) - characters, 0) :], passage.text) for passage in passages
    ]


def _mean(scores: Sequence[Scores], *, many: bool) -> Scores:
    """The members' probabilities are averaged, and given back on the scale of logits."""
    if len(scores) == 1:
        return scores[0]
    mean = np.mean(
        [special.expit(each) if many else special.softmax(each, axis=1) for each in scores], axis=0
    ).clip(1e-6, 1 - 1e-6)
    return np.asarray(special.logit(mean) if many else np.log(mean))


@dataclass
class Networks:
    members: list[Classifier | BiLSTM]
    settings: dict[str, Any]

    def scores(self, passages: Sequence[Passage], features: Features) -> Scores:
        pairs = _pairs(passages, self.settings["context"])
        # The same words get the same scores, and short turns repeat often.
        place = {pair: number for number, pair in enumerate(dict.fromkeys(pairs))}
        with engine_errors.as_refusals():
            found = [
                fitting.scores(member, member.tokens(list(place)), list(place.values()))
                for member in self.members
            ]
        return _mean(found, many=self.settings["many"])[[place[pair] for pair in pairs]]

    def save(self, folder: Path) -> None:
        for member, own in zip(self.members, _folders(folder, len(self.members)), strict=True):
            own.mkdir(exist_ok=True)
            member.save(own)


def _folders(folder: Path, count: int) -> list[Path]:
    return [folder] if count == 1 else [folder / f"member-{number + 1}" for number in range(count)]


def fit(snapshot: Snapshot, features: Features, settings: dict[str, Any], report: Report) -> Fitted:
    groups = np.unique(snapshot.groups[snapshot.by_people])
    if len(groups) < 2:
        raise Refused("This recipe holds some dialogues out, so it needs answers on at least two.")
    out = np.isin(snapshot.groups, groups[::HELD_OUT_ONE_IN])
    # A machine's labels on held-out dialogues are neither learnt nor scored against.
    used, seed, many = ~out | snapshot.by_people, settings["seed"], snapshot.many
    pairs = _pairs(
        [unit.passage for unit, kept in zip(snapshot.units, used, strict=True) if kept], settings["context"]
    )
    names, found = settings.get("models", ["BiLSTM"]), []
    members: list[Classifier | BiLSTM] = []
    with engine_errors.as_refusals():
        # All are loaded first, so that one which is missing costs no hours of training.
        for number, name in enumerate(names):
            report(f"Loading {name}", 0)
            if settings["recipe"] == "bilstm":
                members.append(BiLSTM(len(snapshot.labels), seed))
            else:
                members.append(
                    Classifier.new(
                        name, snapshot.names, many=many, seed=seed + number, lora=settings["recipe"] == "lora"
                    )
                )
        for number, member in enumerate(members):
            lesson = fitting.TrainingData(
                member.tokens(pairs), snapshot.shares[used], snapshot.weights[used], out[used], many
            )

            def progress(step: str, share: float, number: int = number) -> None:
                report(f"{names[number]}: {step.lower()}", (number + share) / len(names))

            found.append(
                fitting.fit(
                    member,
                    lesson,
                    epochs=settings["epochs"],
                    rate=settings["rate"],
                    seed=seed + number,
                    report=progress,
                )
            )
            runtime.release()
    held_out = np.full(snapshot.shares.shape, np.nan)
    held_out[out & used] = _mean(found, many=many)
    return Fitted(Networks(members, settings | {"many": many}), held_out, {"many": many})


def load(folder: Path, settings: dict[str, Any]) -> Networks:
    kind = BiLSTM if settings["recipe"] == "bilstm" else Classifier
    with engine_errors.as_refusals():
        return Networks(
            [kind.open(own) for own in _folders(folder, len(settings.get("models", [""])))], settings
        )
