"""Ridge regression on frozen encoders' cached vectors and on word n-grams, starting from the codebook's words."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from modelserve.classifiers import priors
from modelserve.classifiers.recipes import Fitted, Report, Scores, blocks, linear
from modelserve.classifiers.recipes.blocks import Blocks, View
from modelserve.classifiers.recipes.linear import Linear, load
from modelserve.classifiers.snapshots import Rationale, Snapshot
from modelserve.classifiers.stored import Requested
from modelserve.learning import ridge
from modelserve.learning.inputs import Array
from modelserve.text import encoders
from modelserve.text.encoders import Encoders
from modelserve.text.features import Features
from modelserve.text.passages import Passage

__all__ = ["fit", "load"]
# Trying several views lets a model learn what its question is about. Each has the topic, which the prior needs.
OF_TEXT = {"text": 1.0, "peaks": 0.9, "topic": 0.45, "length": 0.2}
WITH_CONTEXT = OF_TEXT | {"near": 0.5}
OF_CONTEXT = {"text": 0.3, "near": 1.0, "topic": 0.15}
OF_DIALOGUE = {"topic": 1.0, "seeker": 1.0, "supporter": 0.7, "opening": 1.0, "words": 1.4}
OF_SEEKER = {"topic": 0.3, "seeker": 1.4, "opening": 1.0, "words": 0.7}
OF_SUPPORTER = {"topic": 0.3, "supporter": 1.0, "words": 2.0, "length": 0.2}
RATIONALE_WEIGHT = 0.5


def views_for(passages: Sequence[Passage]) -> list[View]:
    """The likeliest comes first."""
    if not passages[0].turns:
        return [OF_TEXT, WITH_CONTEXT, OF_CONTEXT] if any(passage.near for passage in passages) else [OF_TEXT]
    if blocks.is_short(passages):
        return [OF_TEXT, OF_SEEKER, OF_DIALOGUE]
    return [OF_DIALOGUE, OF_SEEKER, OF_SUPPORTER, OF_TEXT]


def rationales_of(snapshot: Snapshot) -> list[Rationale]:
    """They help most while labels are few, so they get only the room that the closed form has left."""
    return snapshot.rationales[: max(ridge.MAX_EXACT_ROWS - len(snapshot.units), 0)]


def passages_of(snapshot: Snapshot) -> list[Passage]:
    """What training reads: the labelled units, the rationales, and then the unlabelled sample."""
    units = [*snapshot.units, *(rationale.unit for rationale in rationales_of(snapshot))]
    return [*(unit.passage for unit in units), *snapshot.unlabelled]


def fit(snapshot: Snapshot, features: Features, requested: Requested, report: Report) -> Fitted:
    names = encoders.of(features.study)
    views = views_for([unit.passage for unit in snapshot.units])
    unscaled = blocks.read(passages_of(snapshot), blocks.parts_of(views), names, features)
    directions = priors.directions(snapshot.descriptions, names.sentence, features)
    model, held_out = solve(snapshot, unscaled, views, directions, names)
    return Fitted(model, held_out, model.learnt)


def solve(
    snapshot: Snapshot, unscaled: Blocks, views: Sequence[View], directions: Array | None, names: Encoders
) -> tuple[Linear, Scores]:
    """Returns the model and its held-out scores. `unscaled` has a row for each of `passages_of(snapshot)`."""
    rationales = rationales_of(snapshot)
    shares = np.vstack([snapshot.shares, *(rationale.shares for rationale in rationales)])
    groups = np.array([*snapshot.groups, *(rationale.unit.group for rationale in rationales)])
    weights = np.concatenate([snapshot.weights, np.full(len(rationales), RATIONALE_WEIGHT)])
    parts = blocks.parts_of(views)
    # The matrix products are too small to gain from threads, which spin and starve the web server.
    with threadpool_limits(1):
        scales = linear.scales_of(unscaled)
        labelled = blocks.rows(unscaled, slice(len(shares)))
        inputs_by_part = {part: linear.scaled(labelled, part, scales) for part in parts}
        prior = priors.standardised(
            directions, linear.scaled(unscaled, "topic", scales).dense, shares.shape[1]
        )
        solution = ridge.fit(
            list(inputs_by_part.values()),
            [[view.get(part, 0.0) for part in parts] for view in views],
            shares,
            groups,
            weights,
            inputs_by_part["topic"].dense @ prior,
        )
    view = {part: weight for part, weight in zip(parts, solution.view, strict=True) if weight}
    arrays = {name: array for name, array in scales.items() if name.partition(".")[0] in view}
    arrays |= {
        "weights": solution.weights,
        "bias": solution.bias,
        "prior": np.float32(solution.trust) * prior,
    }
    return Linear(names, view, arrays), solution.held_out[: len(snapshot.units)]
