"""Direct preference optimisation: the responder learns to prefer the chosen reply of each pair to the rejected one."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from annotation.core.formatting import counted
from annotation.core.text import hash64
from annotation.jobs.runner import Run
from modelserve.engine import tuning
from modelserve.engine.prefix_sharing import Ids
from modelserve.responders.tuning import datasets
from modelserve.responders.tuning.context import TRAINED, TuningContext
from modelserve.responders.tuning.datasets import Example
from modelserve.responders.tuning.params import DpoParams, TuneParams
from reviews.statistics import rates
from reviews.statistics.arrays import Floats

# The tokens of a prompt, its chosen reply and its rejected reply.
Triple = tuple[Ids, Ids, Ids]


def train(run: Run[TuneParams]) -> TuningContext:
    params = cast(DpoParams, run.params)
    context = TuningContext(run, sequences=2)
    examples = datasets.pairs(context.study, params)
    held_out = datasets.pairs(context.study, params, reference=True)
    for example in examples:
        context.record_dialogue(example.key, example.turns)
    if params["rater"]:
        context.record_raters(context.study.raters.filter(name=params["rater"]))
    training_triples = _tokenize(context, examples)
    test_triples = _tokenize(context, held_out)
    margins_before = _margins(context, test_triples, 0, 0.1)
    context.train(
        training_triples, 0.1, lambda config: tuning.train_dpo(context.lora, training_triples, config)
    )
    gain = _margins(context, test_triples, TRAINED, 1) - margins_before
    # A pair whose replies are the same for as far as the responder reads them counts as half right.
    correct = (np.sign(gain.round(4)) + 1) / 2
    clusters = np.array([hash64(example.key) for example in held_out])
    context.scores["learnt_from"] = counted(len(training_triples), "pair")
    context.scores["pair_accuracy"] = rates.rate(correct, clusters).stored()
    return context


def _tokenize(context: TuningContext, examples: Sequence[Example]) -> list[Triple]:
    return [
        (
            context.prompt_ids(example.turns),
            context.reply_ids(example.reply),
            context.reply_ids(example.rejected),
        )
        for example in examples
    ]


def _margins(context: TuningContext, triples: Sequence[Triple], start: float, end: float) -> Floats:
    """How much likelier the model finds each chosen reply than its rejected one, on the log scale."""
    pairs = [(prompt, reply) for prompt, *replies in triples for reply in replies]
    log_likelihoods = context.lora.model.log_likelihoods(
        pairs, context.run.stage("Scoring the reference pairs", start, end)
    )
    return log_likelihoods[::2] - log_likelihoods[1::2]
