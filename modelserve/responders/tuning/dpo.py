"""Learns to prefer the chosen reply of each pair to the rejected one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from annotation.core.formatting import counted
from annotation.core.text import hash64
from annotation.jobs.runner import Run
from modelserve.engine import tuning
from modelserve.engine.prefix_sharing import Ids
from modelserve.responders.tuning import datasets
from modelserve.responders.tuning.context import TuningContext
from modelserve.responders.tuning.datasets import Example
from reviews.statistics import rates
from reviews.statistics.arrays import Floats

Triple = tuple[Ids, Ids, Ids]


def teach(run: Run[Any]) -> TuningContext:
    lesson = TuningContext(run, sequences=8)
    study, params = lesson.study, lesson.params
    examples, held_out = (datasets.pairs(study, params, reference=each) for each in (False, True))
    for each in examples:
        lesson.learns_from(each.key, each.turns)
    lesson.learns_against(list(study.raters.exclude(name="").filter(name=params["rater"])))
    triples, tests = (_triples(lesson, each) for each in (examples, held_out))
    before = _margins(lesson, tests, 0, 0.1)
    lesson.train(triples, 0.1, lambda course: tuning.train_dpo(lesson.pupil, triples, course))
    gain = _margins(lesson, tests, 0.9, 1) - before
    # Two replies that are alike as far as the responder reads them are a toss-up.
    right = (np.sign(gain.round(4)) + 1) / 2
    lesson.scores |= {
        "learnt_from": counted(len(triples), "pair"),
        "pair_accuracy": vars(rates.rate(right, np.array([hash64(each.key) for each in held_out]))),
    }
    return lesson


def _triples(lesson: TuningContext, examples: Sequence[Example]) -> list[Triple]:
    return [
        (lesson.prompt(each.turns), lesson.reply(each.reply), lesson.reply(each.rejected))
        for each in examples
    ]


def _margins(lesson: TuningContext, triples: Sequence[Triple], start: float, end: float) -> Floats:
    """How much likelier the model finds each chosen reply than its rejected one, on the log scale."""
    pairs = [(prompt, reply) for prompt, *replies in triples for reply in replies]
    found = lesson.pupil.model.log_likelihoods(
        pairs, lesson.run.stage("Scoring the reference pairs", start, end)
    )
    return found[::2] - found[1::2]
