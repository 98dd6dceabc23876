import numpy as np
import pytest
from scipy import sparse, special
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score

from modelserve.active_learning import replay
from modelserve.learning import ridge, strategies
from modelserve.learning.calibration import Calibration
from modelserve.learning.inputs import Inputs
from reviews.statistics import f1

PROBABILITIES = np.array([[0.9, 0.09, 0.01], [0.5, 0.49, 0.01], [0.1, 0.1, 0.8], [0.45, 0.3, 0.25]])


def pool(counts=(4, 3, 3), probabilities=PROBABILITIES, *, many=False, vectors=None, batch_size=1):
    vectors = np.eye(len(probabilities)) if vectors is None else vectors
    return strategies.Pool(probabilities, many, np.array(counts), vectors.__getitem__, batch_size)


def test_each_strategy_puts_its_own_kind_first():
    assert strategies.margin(pool()) == [1, 3, 2, 0]
    assert strategies.entropy(pool()) == [3, 1, 2, 0]
    assert strategies.rare(pool((9, 5, 1)))[:2] == [2, 3]


def test_default_hunts_a_label_only_while_it_is_scarce():
    assert strategies.default(pool((12, 7, 6))) == [1, 3, 2, 0]
    assert strategies.default(pool((12, 7, 1))) == [3, 2, 1, 0]


def test_default_prefers_a_close_call_that_stands_for_others():
    probabilities = np.array([[0.5, 0.5], [0.55, 0.45], [0.56, 0.44], [0.57, 0.43]])
    alike = pool((5, 5), probabilities, vectors=np.eye(2)[[0, 1, 1, 1]], batch_size=2)
    assert strategies.default(alike) == [1, 0, 2, 3]


def test_diversity_takes_one_from_each_cluster():
    vectors = np.eye(2)[[0, 0, 0, 1]]
    assert sorted(vectors[strategies.diversity(pool(vectors=vectors, batch_size=2))[:2], 1]) == [0, 1]


@pytest.mark.parametrize("name", strategies.STRATEGIES)
@pytest.mark.parametrize("many", [False, True])
def test_every_strategy_gives_every_row_once(name, many):
    assert sorted(strategies.STRATEGIES[name](pool((5, 0, 1), many=many))) == [0, 1, 2, 3]


def problem(count):
    random = np.random.default_rng(0)
    x = random.normal(size=(count, 6)).astype(np.float32)
    y = np.eye(3)[(x[:, :3] + random.normal(size=(count, 3)) + [1, 0, 0]).argmax(axis=1)]
    return x, y, [Inputs(x[:, :4], sparse.csr_matrix(x[:, 4:]))]


@pytest.mark.parametrize("exact", [True, False])
def test_ridge_and_its_held_out_scores_match_refitting_in_scikit_learn(exact, monkeypatch):
    if not exact:
        monkeypatch.setattr(ridge, "MAX_EXACT_ROWS", 50)
        monkeypatch.setattr(ridge, "MAX_SELECTION_ROWS", 50)
    x, y, blocks = problem(120)
    groups = np.arange(120) % ridge.FOLDS
    fit = ridge.fit(blocks, [(1.0,)], y, groups, np.ones(120), 0 * y)
    centred = y - y.mean(axis=0)
    oracle = Ridge(ridge.PENALTY, fit_intercept=False)
    close = {"abs": 1e-3 if exact else 0.05}
    assert blocks[0].times(fit.weights) == pytest.approx(oracle.fit(x, centred).predict(x), **close)
    without = oracle.fit(x[groups > 0], centred[groups > 0]).predict(x[groups == 0])
    assert (fit.held_out - fit.bias)[groups == 0] == pytest.approx(without, **close)


@pytest.mark.parametrize("many", [False, True])
def test_overconfident_scores_are_calibrated_and_thresholds_help_the_rare_label(many):
    random = np.random.default_rng(0)
    logits = random.normal([1, 0, -3], size=(6_000, 3))
    true = special.expit(logits) if many else special.softmax(logits, axis=1)
    y = 1.0 * (random.random(true.shape) < true if many else random.multinomial(1, true))
    calibration = Calibration.fit(5 * logits + 2, y, many=many)
    probabilities = calibration.probabilities(5 * logits + 2)
    assert np.abs(probabilities - true).mean() < 0.015
    before = f1_score(y, calibration.chosen(probabilities), average="macro")
    calibration.tune(probabilities)
    after = f1_score(y, calibration.chosen(probabilities), average="macro")
    assert after > before + 0.02
    assert f1.expected_macro_f1(y, calibration.chosen(probabilities)) == pytest.approx(after)


@pytest.mark.parametrize("helps", [True, False])
def test_guesses_are_trusted_only_as_far_as_they_help(helps):
    _, y, blocks = problem(200)
    noise = np.random.default_rng(1).normal(size=y.shape)
    fit = ridge.fit(blocks, [(1.0,)], y, np.arange(200), np.ones(200), noise + (4 if helps else -1) * y)
    assert (fit.trust > 0.1) if helps else fit.trust == 0
    assert ((fit.held_out.argmax(axis=1) == y.argmax(axis=1)).mean() > 0.9) == helps


def curve(*scores):
    return {"labels": [100 * (index + 1) for index in range(len(scores))], "macro_f1": list(scores)}


def test_first_crossing_is_interpolated():
    assert replay.labels_to_reach(curve(0.5, 0.7, 0.6), 0.6) == pytest.approx(150)
    assert replay.labels_to_reach(curve(0.5, 0.55), 0.6) is None


def test_one_lucky_jump_is_no_saving_and_a_curve_saves_nothing_on_itself():
    assert replay.saving(curve(0.7, 0.4, 0.4, 0.6), curve(0.3, 0.4, 0.5, 0.6)) == 1
    assert replay.saving(curve(0.5, 0.6, 0.6, 0.6), curve(0.5, 0.6, 0.6, 0.6)) == 1
    assert replay.saving(curve(0.6, 0.6, 0.7, 0.7), curve(0.3, 0.4, 0.5, 0.6), extra=100) == 2.5
