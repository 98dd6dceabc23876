"""Orders the queue before there are any labels, from the codebook's own words and from variety."""

from collections.abc import Sequence
from itertools import islice
from typing import TypedDict

import numpy as np
from django.conf import settings

from annotation.jobs import runner
from annotation.jobs.runner import JobResult, Run
from annotation.labels import raters
from annotation.models import Study
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from modelserve.active_learning import ranking
from modelserve.classifiers import questions, snapshots
from modelserve.learning import strategies
from modelserve.learning.strategies import Array, Pool
from modelserve.text import passages
from modelserve.text.features import Features

# How many varied units are picked for each question, and how many units in all it may put at the head of the queue.
VARIED_PICKS = 25
MAX_PICKS = 4 * VARIED_PICKS


class ColdStartParams(TypedDict):
    # `Study.changes` when it was queued, so that the queue is ordered once for each state of the study.
    changes: int


def zero_shot(question: Question, vectors: Array, features: Features, encoder: str) -> Array:
    """Returns how similar each vector is to each label's definition and examples.

    This is good enough for picking items, and too poor to show as a pre-label.
    """
    texts_by_label = [
        _label_texts(question, label, name) for label, name in kind_of(question).labels(question).items()
    ]
    text_vectors = features.of(encoder, [text for texts in texts_by_label for text in texts])
    boundaries = np.cumsum(list(map(len, texts_by_label)))[:-1]
    means = np.array([label_vectors.mean(axis=0) for label_vectors in np.split(text_vectors, boundaries)])
    # Only what sets a label's words apart from the others' is used, since none of them reads like a real reply.
    directions = (means - means.mean(axis=0)) / (vectors.std(axis=0) + 1e-3)
    return np.asarray(strategies.unit_vectors(vectors) @ directions.T)


def _label_texts(question: Question, label: int, name: str) -> Sequence[str]:
    if not question.options:
        return [question.anchors.get(label, name)]
    option = question.option(label)
    return [f"{name}. {option.definition}".strip(), *option.examples]


@runner.job("open", queue="models", title="Ordering the queue by the codebook")
def order_by_codebook(run: Run[ColdStartParams]) -> JobResult:
    study = run.job.study
    features = Features(study, lambda share: run.report("Reading a sample", share))
    item_ids = snapshots.sample(study)
    orders = []
    for question in questions.trainable(study):
        if units := list(passages.units(question, item_ids))[: snapshots.SAMPLE_SIZE]:
            vectors = features.of(settings.ENCODER, [unit.passage.text for unit in units])
            similarity = zero_shot(question, vectors, features, settings.ENCODER)
            pool = Pool(
                probabilities=similarity,
                many=kind_of(question).many,
                counts=np.zeros(similarity.shape[1]),
                vectors=strategies.unit_vectors(vectors).__getitem__,
                batch_size=VARIED_PICKS,
            )
            orders.append([units[row].item for row in strategies.cold_start_order(pool)[:MAX_PICKS]])
    if not study.raters.filter(live=True).exists():
        head = list(islice(strategies.alternate(orders), ranking.HEAD))
        raters.assist(study=study, heads={study.rounds.get(number=1): head})
    return {
        "message": "The first items were picked from the codebook's definitions and examples, and for variety."
    }


def start_if_changed(study: Study) -> None:
    params: ColdStartParams = {"changes": study.changes}
    if not study.jobs.filter(kind=order_by_codebook.name, params=params).exists():
        order_by_codebook.start(study=study, params=params)
