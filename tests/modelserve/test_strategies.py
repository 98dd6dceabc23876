import numpy as np

from modelserve import strategies

PROBABILITIES = np.array([[0.9, 0.09, 0.01], [0.5, 0.49, 0.01], [0.1, 0.1, 0.8], [0.6, 0.35, 0.05]])


def test_balanced_labels_are_ranked_by_margin():
    assert strategies.default(PROBABILITIES, np.array([0.4, 0.3, 0.3]), many=False) == [1, 3, 2, 0]


def test_rare_label_is_hunted_with_every_other_pick():
    assert strategies.default(PROBABILITIES, np.array([0.6, 0.35, 0.05]), many=False) == [1, 2, 3, 0]
