"""Has agreement fallen, for the team or for one annotator? `time` has a row for each vote."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from reviews.statistics.arrays import Floats, Ints
from reviews.statistics.clusters import Z
from reviews.statistics.estimate import Estimate
from reviews.statistics.multi_rater import krippendorff_alpha
from reviews.statistics.one_against_rest import against_others, both_ways
from reviews.statistics.votes import Votes

FALSE_ALARMS = 0.02
# The latest shares of the work that are set against what came before: a slow slide shows in the first,
# and a sudden fall in the last.
WINDOWS = (0.5, 0.25, 0.1)
FEWEST_UNITS = 20


@dataclass(frozen=True)
class Drop:
    before: Estimate
    after: Estimate
    since: int


@dataclass(frozen=True)
class Drift:
    annotator: int
    before: Estimate
    after: Estimate
    since: int


def kappa_against_rest(votes: Votes, distance: Floats) -> dict[int, Estimate]:
    """Each annotator's kappa against the others' votes on the same units. Every unit counts equally."""
    found = against_others(votes, distance, votes.design.annotator, *both_ways(votes))
    alone = Estimate.undefined(n=0, reason="nobody else answered the same items")
    return {annotator: found.get(index, alone) for index, annotator in enumerate(_ids(votes))}


def find_drop(votes: Votes, distance: Floats, time: Ints) -> Drop | None:
    """The clearest fall in Krippendorff's alpha, if any is beyond noise. A unit dates from its last vote."""
    design = votes.design
    latest = np.full(len(design.size), np.iinfo(np.int64).min)
    np.maximum.at(latest, design.unit, time)
    shared, when = design.paired[design.unit], latest[design.unit]
    looks = [
        Drop(
            krippendorff_alpha(votes.where(shared & (when < since)), distance),
            krippendorff_alpha(votes.where(shared & (when >= since)), distance),
            since,
        )
        for since in _cuts(latest[design.paired])
    ]
    return max((look for look in looks if _fall(look) > _limit(len(looks))), key=_fall, default=None)


def find_drifts(votes: Votes, distance: Floats, time: Ints) -> list[Drift]:
    """Annotators whose agreement with the rest has fallen beyond noise, the clearest first."""
    ids, annotator = _ids(votes), votes.design.annotator
    own, other = both_ways(votes)
    shared = np.flatnonzero(votes.design.paired[votes.design.unit])
    shared = shared[np.argsort(annotator[shared], kind="stable")]
    ends = np.cumsum(np.bincount(annotator[shared], minlength=len(ids)))
    cuts = [_cuts(times) for times in np.split(time[shared], ends)[:-1]]

    def look(since: dict[int, int], own: Ints, other: Ints) -> dict[int, Drift]:
        start, watched = np.zeros(len(ids), np.int64), np.zeros(len(ids), bool)
        start[list(since)], watched[list(since)] = list(since.values()), True
        kept = watched[annotator[own]]
        series = 2 * annotator + (time >= start[annotator])
        found = against_others(votes, distance, series, own[kept], other[kept])
        return {
            who: Drift(ids[who], found[2 * who], found[2 * who + 1], when)
            for who, when in since.items()
            if 2 * who in found and 2 * who + 1 in found
        }

    looks = [
        each
        for turn in range(len(WINDOWS))
        for each in look({who: at[turn] for who, at in enumerate(cuts) if turn < len(at)}, own, other).items()
    ]
    fallen: dict[int, Drift] = {}
    for who, drift in sorted(looks, key=lambda each: -_fall(each[1])):
        if _fall(drift) > _limit(len(looks)):
            fallen.setdefault(who, drift)

    # One person's drift drags down their partners, so the others are judged again without the clearest case.
    drifted, trusted = [], np.ones(len(ids), bool)
    while fallen:
        worst = next(iter(fallen))
        drifted.append(fallen.pop(worst))
        trusted[worst] = False
        kept = trusted[annotator[other]] & np.isin(annotator[own], list(fallen))
        own, other = own[kept], other[kept]
        again = look({who: drift.since for who, drift in fallen.items()}, own, other)
        fallen = {who: drift for who, drift in fallen.items() if who not in again or _fall(again[who]) > Z}
    return drifted


def _ids(votes: Votes) -> list[int]:
    ids = np.zeros(votes.design.annotator.max(initial=-1) + 1, np.int64)
    ids[votes.design.annotator] = votes.annotator
    return list(ids.tolist())


def _cuts(times: Ints) -> list[int]:
    """When each window starts. Units with one time stay together, as their order means nothing."""
    times = np.sort(times)
    steps = np.flatnonzero(np.diff(times)) + 1
    steps = steps[np.minimum(steps, len(times) - steps) >= FEWEST_UNITS]
    if not len(steps):
        return []
    return sorted({int(times[steps[np.abs(steps - (1 - part) * len(times)).argmin()]]) for part in WINDOWS})


def _fall(look: Drop | Drift) -> float:
    """In standard errors, read from the sides of the two intervals that face each other."""
    before, after = look.before, look.after
    if before.value is None or before.low is None or after.value is None or after.high is None:
        return 0.0
    noise = math.hypot(before.value - before.low, after.high - after.value) / Z
    return (before.value - after.value) / noise if noise else 0.0


def _limit(looks: int) -> float:
    return -float(ndtri(FALSE_ALARMS / looks))
