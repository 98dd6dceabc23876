"""The training job: a new version for each question, then the head of the queue, then the rest of the pool."""

from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from django.db import transaction

from annotation.core import storage
from annotation.core.errors import Refused
from annotation.core.formatting import interval, point
from annotation.jobs import runner
from annotation.jobs.runner import Run
from annotation.labels import raters
from annotation.models import Rater
from annotation.schema.codebook import Question
from annotation.schema.suggestions import unleaked
from modelserve.active_learning import prelabels
from modelserve.classifiers import recipes, scoring, snapshots, versions
from modelserve.classifiers.scoring import VotesWithPredictions
from modelserve.classifiers.snapshots import Snapshot
from modelserve.classifiers.versions import Suggestions, Version
from modelserve.learning.calibration import Calibration
from modelserve.text import passages
from modelserve.text.features import Features
from modelserve.training import rescoring, scheduling
from reviews.statistics import f1
from reviews.votes import ballots
from reviews.votes.scope import Scope

# Of the unlabelled sample, for recipes that are slow to score.
TUNING_ON = 400


@runner.job("train", queue="models", title="Training", adds_suggestions=True)
def train_versions(run: Run[Any]) -> Any:
    study, params = run.job.study, run.job.params
    questions = [q for q in scheduling.trainable(study) if params.get("question") in (None, q.id)]
    run.report("Reading answers", 0)
    trainer = Trainer(run)
    made, cleared, notes, untrained = [], [], [], []
    for question in questions:
        try:
            snapshot = trainer.snapshot(question)
        except Refused as refusal:
            untrained.append(str(refusal))
            continue
        made.append(rater := trainer.earlier(question, snapshot) or trainer.train(question, snapshot))
        if not (obstacle := _obstacle(rater)):
            cleared.append(rater)
        elif rater.job_id == run.job.pk:
            notes.append(f"Version {rater.version} of {question.name} did not go live: {obstacle}")
    if not made and not params.get("automatic"):
        raise Refused(" ".join(untrained) or "The codebook has no choice, multi or rating question.")

    run.report("Ordering the queue", 1)
    study.refresh_from_db()
    prelabels.refresh(study, cleared, Features(study, lambda _: run.report(run.job.step, 1)))
    for question in questions:
        versions.prune(study, question.id)
    rescoring.start(study, rescoring.lagging(trainer.clean))
    return {
        "message": " ".join(untrained + notes) or "The models are up to date.",
        "raters": [rater.pk for rater in made],
    }


def _obstacle(rater: Rater) -> str:
    """What keeps a new version from going live. A pin can be lifted, so it is not stored with the version."""
    if pinned := rater.study.raters.filter(question=rater.question, pinned=True).exclude(pk=rater.pk).first():
        return f"{pinned.label} was pinned at the time."
    return str(rater.scores.get("held_back", ""))


class Trainer:
    def __init__(self, run: Run[Any]) -> None:
        self.run, self.study, self.params = run, run.job.study, run.job.params
        self.answers, self.clean = ballots.load(self.study, clean=False), Scope(self.study)
        self.features = Features(self.study, lambda share: run.report(run.job.step, share))

    @cached_property
    def sample(self) -> list[int]:
        return snapshots.sample(self.study)

    def snapshot(self, question: Question) -> Snapshot:
        snapshot = snapshots.take(self.study, self.answers[question.id])
        if teacher := self.params.get("teacher"):
            snapshots.add_weak(snapshot, self.study.raters.get(pk=teacher), self.params["confidence"])
        return snapshot

    def earlier(self, question: Question, snapshot: Snapshot) -> Rater | None:
        """A version that makes this one needless: an earlier attempt's, or an automatic one on the same labels."""
        same = self.study.raters.filter(question=question.id, recipe=self.params["recipe"], pruned=False)
        latest = same.exclude(folder="").order_by("version").last()
        unchanged = (
            latest and self.params.get("automatic") and latest.settings["snapshot"] == snapshot.digest()
        )
        return latest if latest and (unchanged or latest.job_id == self.run.job.pk) else None

    def train(self, question: Question, snapshot: Snapshot) -> Rater:
        run, name, features = self.run, self.params["recipe"], self.features
        run.report(f"Training {question.name} on {len(snapshot.units):,} labels", 0)
        settings = scheduling.settings_of(self.params)
        sample = list(passages.units(question, self.sample))[: snapshots.UNLABELLED]
        snapshot.unlabelled = [unit.passage for unit in sample]
        fitted = recipes.named(name).fit(snapshot, features, settings, run.report)

        run.report(f"Scoring {question.name}", 0)
        unseen = snapshot.by_people & ~np.isnan(fitted.held_out[:, 0])
        if not unseen.any():
            raise Refused(f"{question.name} needs answers on at least two dialogues.")
        calibration = Calibration.fit(fitted.held_out[unseen], snapshot.shares[unseen], many=snapshot.many)
        version = Version(question, fitted.model, calibration, list(snapshot.labels))
        probed = snapshot.unlabelled[: None if recipes.checked(name).queue == "models" else TUNING_ON]
        on_sample = calibration.probabilities(
            fitted.model.scores(probed, features) if probed else fitted.held_out[unseen]
        )
        calibration.tune(on_sample)

        # An item that it trained on gets a prediction that did not see it. The fitted one would hand one
        # annotator's answer to the next as a pre-label.
        held_out = version.say(
            [unit for unit, known in zip(snapshot.units, unseen, strict=True) if known],
            fitted.held_out[unseen],
        )
        on_reference, found = scoring.scored(self.clean, version, features)
        found |= {
            "n_train": int(snapshot.by_people.sum()),
            "n_weak": snapshot.weak,
            **self._on_working(question, held_out),
        }
        settings |= fitted.learnt | {
            "labels": snapshot.labels,
            "counts": snapshot.shares[snapshot.by_people].sum(axis=0).tolist(),
            "calibration": asdict(calibration),
            "snapshot": snapshot.digest(),
            "partly_seen": not unseen[snapshot.by_people].all(),
            # What it says of the same few hundred items each time, to tell when predictions have settled.
            "probe": (
                calibration.chosen(on_sample[:TUNING_ON]) @ (np.arange(len(snapshot.labels)) + 1) ** 2
            ).tolist(),
        }
        with transaction.atomic(), TemporaryDirectory() as folder:
            fitted.model.save(Path(folder))
            (Path(folder) / storage.SNAPSHOT).write_bytes(snapshot.frozen())
            rater = versions.store_version(
                run, question, Path(folder), recipe=name, settings=settings, scores=found
            )
            raters.suggest(
                rater=rater, suggestions=(on_reference | self._whole_items(version, held_out)).items()
            )
            run.confirm()
        run.log(f"Trained version {rater.version} of {question.name} on {len(snapshot.units):,} labels.")
        return rater

    def _whole_items(self, version: Version, held_out: Suggestions) -> Suggestions:
        """A suggestion covers every cell of its item, and people may have answered only some."""
        partial = {
            u.item for u in passages.units(version.question, list(held_out)) if u.key not in held_out[u.item]
        }
        rest = version.suggest(sorted(partial), self.features)
        return {item: rest.get(item, {}) | said for item, said in held_out.items()}

    def _on_working(self, question: Question, held_out: Suggestions) -> dict[str, Any]:
        """Its held-out score, and whether that keeps it from going live. The reference sample has no say in this."""
        votes = ballots.with_decisions(self.study, self.answers[question.id])[0]
        found: dict[str, Any] = {
            "held_out": asdict(f1.macro_f1(*VotesWithPredictions.of(votes, held_out).arguments()))
        }
        incumbent = raters.incumbent(self.study, question.id)
        if incumbent is None:
            return found
        theirs = {
            i: unleaked(said) for i, said in scoring.stored(incumbent, np.array(list(held_out))).items()
        }
        gain = scoring.compare(VotesWithPredictions.of(votes, theirs, held_out))[0]
        # A quick version that came by itself must be better to displace one that someone chose to make.
        is_routine = self.params.get("automatic") and self.params["recipe"] == recipes.DEFAULT
        must_win = is_routine and (incumbent.recipe != recipes.DEFAULT or incumbent.name)
        if (gain.high is not None and gain.high < 0) or (must_win and (gain.low or 0) <= 0):
            found["held_back"] = (
                f"against version {incumbent.version} on held-out working items, "
                f"its macro-F1 differed by {point(gain)} ({interval(gain)})."
            )
        return found
