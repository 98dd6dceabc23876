"""Orders the queue before there are any labels, from the codebook's own words and from variety."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from django.conf import settings

from annotation.jobs import runner
from annotation.jobs.runner import Run
from annotation.labels import raters
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from modelserve.active_learning import ranking
from modelserve.classifiers import snapshots
from modelserve.learning import strategies
from modelserve.learning.strategies import Array, Pool
from modelserve.text import passages
from modelserve.text.features import Features
from modelserve.training import scheduling

WANTED = 25


def zero_shot(question: Question, vectors: Array, features: Features, encoder: str) -> Array:
    """How like each label's definition and examples these texts are. It is good for picking items, and too
    poor to show as a pre-label."""
    described = [_words(question, label, name) for label, name in kind_of(question).labels(question).items()]
    own = features.of(encoder, [text for texts in described for text in texts])
    means = np.array([part.mean(axis=0) for part in np.split(own, np.cumsum(list(map(len, described)))[:-1])])
    # What sets a label's words apart from the others', since none of them reads like a real reply.
    directions = (means - means.mean(axis=0)) / (vectors.std(axis=0) + 1e-3)
    return np.asarray(strategies.unit_vectors(vectors) @ directions.T)


def _words(question: Question, label: int, name: str) -> Sequence[str]:
    if not question.options:
        return [question.anchors.get(label, name)]
    option = question.option(label)
    return [f"{name}. {option.definition}".strip(), *option.examples]


@runner.job("open", queue="models", title="Ordering the queue by the codebook")
def order_by_codebook(run: Run[Any]) -> Any:
    study = run.job.study
    features, item_ids, orders = (
        Features(study, lambda share: run.report("Reading a sample", share)),
        snapshots.sample(study),
        [],
    )
    for question in scheduling.trainable(study):
        if units := list(passages.units(question, item_ids))[: snapshots.UNLABELLED]:
            vectors = features.of(settings.ENCODER, [unit.passage.text for unit in units])
            likeness = zero_shot(question, vectors, features, settings.ENCODER)
            pool = Pool(
                likeness,
                kind_of(question).many,
                np.zeros(likeness.shape[1]),
                strategies.unit_vectors(vectors).__getitem__,
                WANTED,
            )
            orders.append([units[row].item for row in strategies.cold_start_order(pool)[: 4 * WANTED]])
    if not study.raters.filter(live=True).exists():
        raters.assist(
            study=study,
            heads={study.rounds.get(number=1): list(islice(strategies.alternate(orders), ranking.HEAD))},
        )
    return {
        "message": "The first items were picked from the codebook's definitions and examples, and for variety."
    }
