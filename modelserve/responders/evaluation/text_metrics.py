"""Measures of a responder's wording. Each gives its value, and its value without each reply in turn."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import LCSseq
from sacrebleu.metrics.bleu import BLEU

from reviews.statistics.arrays import Floats
from reviews.statistics.jackknife import Jackknife

ORDERS = 4


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _mean(values: Sequence[float]) -> Jackknife:
    return _ratio(np.array(values, dtype=np.float64), np.ones(len(values)))


def _ratio(top: Floats, bottom: Floats) -> Jackknife:
    return Jackknife(
        top.sum() / max(bottom.sum(), 1), (top.sum() - top) / np.maximum(bottom.sum() - bottom, 1)
    )


def length(replies: Sequence[str]) -> Jackknife:
    return _mean([len(words(reply)) for reply in replies])


def distinct(replies: Sequence[str], n: int) -> Jackknife:
    """The share of all the replies' n-grams that differ from one another (Li et al. 2016)."""
    grams = [list(zip(*(words(reply)[start:] for start in range(n)), strict=False)) for reply in replies]
    users = Counter(gram for own in grams for gram in set(own))
    alone, sizes = (
        np.array([sum(users[gram] == 1 for gram in set(own)) for own in grams]),
        np.array(list(map(len, grams))),
    )
    return Jackknife(
        len(users) / max(sizes.sum(), 1), (len(users) - alone) / np.maximum(sizes.sum() - sizes, 1)
    )


def rouge_l(replies: Sequence[str], references: Sequence[str]) -> Jackknife:
    """The mean F-score of the longest common subsequence of words."""
    pairs = zip(map(words, replies), map(words, references), strict=True)
    return _mean([2 * LCSseq.similarity(a, b) / max(len(a) + len(b), 1) for a, b in pairs])


def bleu(replies: Sequence[str], references: Sequence[str]) -> Jackknife:
    """SacreBLEU's corpus BLEU-4, from 0 to 100."""
    scorer = BLEU(force=True)
    scores = (
        scorer.corpus_score([reply], [[reference]])
        for reply, reference in zip(replies, references, strict=True)
    )
    counts = np.array(
        [[each.sys_len, each.ref_len, *each.counts, *each.totals] for each in scores], dtype=np.int64
    )

    def of(row: list[int]) -> float:
        return BLEU.compute_bleu(
            row[2 : 2 + ORDERS], row[2 + ORDERS :], row[0], row[1], smooth_method="exp"
        ).score

    total = counts.sum(axis=0)
    return Jackknife(of(total.tolist()), np.array(list(map(of, (total - counts).tolist()))))


def perplexity(log_likelihoods: Floats, tokens: Floats) -> Jackknife:
    mean = _ratio(-log_likelihoods, tokens)
    return Jackknife(float(np.exp(mean.value)), np.exp(mean.without))
