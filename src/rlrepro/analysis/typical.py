"""The typical run: the median difference between runs, and the test of the pairs that are won.

The share of pairs that one arm wins varies at most as the share of heads among as many coins as
the smaller arm has seeds, whatever the scores are. So the test is a
fair coin's. Against a constant it is the sign test.
"""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.special import bdtrc, gammaln, ndtr, ndtri

from rlrepro.analysis.estimates import ROUNDING, Array, Estimate, Sample, level_per_look, mean
from rlrepro.experiments.claims import fewest_seeds, independent_draws

MAX_SCORES = 1000  # of an arm on a task; evenly spaced ones stand for more, to bound the pairs
SLACK = 1e-10  # for the rounding in a sum of weights


@dataclass(frozen=True)
class Typical:
    """The median of all differences between two arms' runs on a task (Hodges and Lehmann, 1963)."""

    arms: tuple[Sample, Sample]
    differences: Array  # rising along the last axis
    reached: Array  # the weight of each difference and those before it; every task counts alike
    means: Estimate  # the difference of the means, which must not contradict it
    luck: tuple[Array | float, Array | float] = (0.0, 0.0)  # of shared items, below and above

    @cached_property
    def value(self) -> Array:
        low, high = self._inside(0.5)
        return np.asarray((low + high) / 2)

    def line(self, alpha: float, looks: tuple[int, ...] = ()) -> float:
        """The share of pairs that must be won. Above 1, the seeds are too few."""
        now = self.arms[0].draws(self.arms[1])
        planned = {now, *(independent_draws(self.arms[0].family_sizes, look) for look in looks)}
        return 0.5 + critical_z(alpha, tuple(sorted(planned))) / (2 * math.sqrt(now))

    def ends(self, line: float) -> tuple[Array, Array]:
        """The differences that the test does not reject. Items add their luck in quadrature."""
        low, high = self._inside(line)
        below, above = self.value - low, high - self.value
        return (
            low - (np.hypot(below, self.luck[0]) - below),
            high + (np.hypot(above, self.luck[1]) - above),
        )

    def share(self, edge: float) -> Array:
        """Of the pairs whose difference is above `edge`, with ties as half."""
        weights = np.diff(self.reached, axis=-1, prepend=0)
        return np.asarray((weights * (np.sign(self.differences - edge) + 1)).sum(axis=-1) / 2)

    def p_value(self) -> float:
        """Two-sided, against a difference of zero: the larger of the pairs' and the means'."""
        lead, draws = float(self.share(0)) - 0.5, self.arms[0].draws(self.arms[1])
        if lead * self.means.value <= 0:
            return 1.0
        heads = math.ceil((0.5 + abs(lead) - SLACK) * draws)
        one_sided = max(bdtrc(heads - 1, draws, 0.5), ndtr(-2 * abs(lead) * math.sqrt(draws)))
        return float(min(1, max(2 * one_sided, self.means.p_value())))

    def chance_of_missing(self, edge: float, side: int, alpha: float, seeds: int) -> float:
        """That a fresh experiment does not place the value on this `side` of `edge`."""
        gap, luck = abs(float(self.value) - edge), float(self.luck[side < 0])
        if luck and luck >= gap:
            return 1.0
        moved = edge + side * (gap - math.sqrt(gap**2 - luck**2))
        wins = [(np.sign(side * (pairs - moved)) + 1) / 2 for pairs in _pairs(*self.arms)]
        first, second = (
            mean(Sample([of_task.mean(axis=axis) for of_task in wins], self.arms[0].labels))
            for axis in (-1, -2)
        )
        draws = independent_draws(self.arms[0].family_sizes, seeds)
        short = 0.5 + critical_z(alpha, (draws,)) / (2 * math.sqrt(draws)) - first.value
        error = first.plus(second).spread(seeds)[0]
        pairs = ndtr(short / error) if error else short > 0
        return max(float(pairs), self.means.chance_of_missing(edge, side, 2 * alpha, seeds))

    def _inside(self, share: float) -> tuple[Array, Array]:
        """The difference that `share` of the pairs reach, and the one that they do not exceed."""
        places = ((self.reached <= 1 - share + SLACK), (self.reached < share - SLACK))
        low, high = (
            np.take_along_axis(self.differences, before.sum(axis=-1, keepdims=True), axis=-1)
            for before in places
        )
        return low[..., 0], high[..., 0]


def difference(treatment: Sample, control: Sample, margin: float = 0.0) -> Typical:
    """A difference that only rounding keeps from the `margin`, as 0.8 - 0.7 from 0.1, is a tie."""
    tasks = [pairs.reshape(*pairs.shape[:-2], -1) for pairs in _pairs(treatment, control)]
    sizes = np.array([pairs.shape[-1] for pairs in tasks])
    found, weights = np.concatenate(tasks, axis=-1), np.repeat(1 / (len(sizes) * sizes), sizes)
    if margin:
        tied = abs(abs(found) - margin) <= 1000 * ROUNDING * margin
        found = np.where(tied, np.sign(found) * margin, found)
    order = np.argsort(found, axis=-1)
    reached = weights[order].cumsum(axis=-1)
    return Typical(
        (treatment, control),
        np.take_along_axis(found, order, axis=-1),
        reached / reached[..., -1:],
        mean(treatment).minus(mean(control)),
    )


def of_one_arm(sample: Sample) -> Typical:
    """The median run: its difference from one run that scores zero, as often as it has seeds."""
    zero = replace(sample, tasks=[0 * scores[..., :1] for scores in sample.tasks])
    return replace(difference(sample, zero), arms=(sample, sample), means=mean(sample))


def _pairs(treatment: Sample, control: Sample) -> list[Array]:
    """For each task, the differences by the treatment's run and the control's."""

    def thinned(scores: Array) -> Array:
        if (seeds := scores.shape[-1]) <= MAX_SCORES:
            return scores
        places = (2 * np.arange(MAX_SCORES) + 1) * seeds // (2 * MAX_SCORES)
        return np.sort(scores, axis=-1)[..., places]

    return [
        thinned(first)[..., :, None] - thinned(second)[..., None, :]
        for first, second in zip(treatment.tasks, control.tasks, strict=True)
    ]


@cache
def critical_z(alpha: float, looks: tuple[int, ...]) -> float:
    """The smallest z, not below the normal one for these looks, at which a fair coin's share of
    heads reaches 1/2 + z / (2 sqrt n) at any of them with a chance of at most `alpha`.

    >>> round(critical_z(0.05, (5,)), 3), round(critical_z(0.05, (6, 12, 18, 24)), 3)
    (1.645, 2.091)
    """
    batches = [_heads(int(tosses)) for tosses in np.diff(looks, prepend=0)]

    def holds(z: float) -> bool:
        going = np.ones(1)
        for tosses, batch in zip(looks, batches, strict=True):
            going = np.convolve(going, batch)[: math.ceil((tosses + z * math.sqrt(tosses)) / 2)]
        return bool(1 - going.sum() <= alpha + ROUNDING)

    # The share of pairs moves in finer steps than a coin's, so it must hold as a normal one too.
    telling = tuple(look for look in looks if look >= fewest_seeds(alpha))
    normal = -float(ndtri(level_per_look(min(2 * alpha, 0.99), telling) / 2))
    normal = min(normal, math.sqrt(looks[-1])) if telling else normal
    low, high = normal, max(normal, math.sqrt(looks[-1])) + 1
    if holds(low):
        return low
    while high - low > 1e-7:
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high + 1e-6  # clear of the share that it is just above


def _heads(tosses: int) -> Array:
    """The chance of each number of heads."""
    logs = gammaln(np.arange(tosses + 1) + 1)
    chances = np.exp(logs[-1] - logs - logs[::-1] - tosses * math.log(2))
    return np.asarray(chances / chances.sum())
