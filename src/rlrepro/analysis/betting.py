"""An interval for bounded scores that assumes nothing else, and holds at every look.

After Waudby-Smith and Ramdas (2024). If x >= 0 has the mean m, a gambler who stakes the share s of
their wealth on each x, and gets back x / m of it, cannot expect to gain. By Ville's inequality the
wealth, the product of 1 - s + s x / m, ever reaches 1 / a with a chance of at most a. The interval
holds each m at which it has not. Tasks may differ in their means: a product of factors whose mean
is 1 is at most 1.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from rlrepro.analysis.estimates import Array, Estimate, Sample, mean

# The wealth is split between gamblers. Bold ones win soonest on seeds that agree, as most do.
STAKES = np.array([0.999, 0.7, 0.45, 0.25, 0.12, 0.05])
PURSES = np.array([0.55, 0.17, 0.11, 0.08, 0.05, 0.04])
MEANS = np.linspace(0, 1, 201)[1:]  # at which the wealth is computed; the middle is one of them
BLOCK = 40  # so few factors neither overflow nor vanish


@dataclass(frozen=True)
class Bets(Estimate):
    """A value within `reach` of `middle`."""

    reach: float
    gains: tuple[Array, Array]  # log wealth by stake and mean, of bets on more and on less
    middle: float = 0.0

    def interval(self, alpha: float, seeds: int | None = None) -> tuple[Array, Array]:
        growth = seeds / self.counts.min() if seeds else 1
        low, high = (
            self.reach * (2 * _lowest(_wealth(gains * growth), np.log(2 / alpha)) - 1)
            for gains in self.gains
        )
        return np.minimum(self.middle + low, self.value), np.maximum(self.middle - high, self.value)

    def p_value(self) -> float:
        richest = max(_wealth(gains)[len(MEANS) // 2 - 1] for gains in self.gains)
        return float(min(1, 2 * np.exp(-richest)))


def on_means(treatment: Sample, control: Sample, width: float) -> Bets:
    """The difference of the means, of scores that lie within `width` of each other."""
    differences = [first - second for first, second in _paired(treatment, control)]
    value = mean(treatment).value - mean(control).value
    return _bets(value, Sample(differences, treatment.labels), width)


def on_mean(sample: Sample, low: float, high: float) -> Bets:
    """The mean of one arm, whose scores lie from `low` to `high`."""
    middle = (low + high) / 2
    centred = replace(sample, tasks=[scores - middle for scores in sample.tasks])
    return replace(_bets(mean(sample).value, centred, high - middle), middle=middle)


def on_wins(value: Array, treatment: Sample, control: Sample) -> Bets:
    """The probability of improvement less one half, which is `value`."""
    seeds = list(map(min, treatment.counts, control.counts))
    pairs = zip(treatment.tasks, control.tasks, seeds, strict=True)
    wins = [np.sign(first[..., :n] - second[..., :n]) / 2 for first, second, n in pairs]
    return _bets(value, Sample(wins, treatment.labels), 0.5)


def _paired(treatment: Sample, control: Sample) -> list[tuple[Array, Array]]:
    """Seed with seed, in order. An arm that has more seeds enters with means of neighbours."""

    def shortened(scores: Array, seeds: int) -> Array:
        starts = np.arange(seeds) * scores.shape[-1] // seeds
        sizes = np.diff(starts, append=scores.shape[-1])
        return np.asarray(np.add.reduceat(scores, starts, axis=-1) / sizes)

    seeds = map(min, treatment.counts, control.counts)
    pairs = zip(treatment.tasks, control.tasks, seeds, strict=True)
    return [(shortened(first, n), shortened(second, n)) for first, second, n in pairs]


def _bets(value: Array, differences: Sample, reach: float) -> Bets:
    draws, weights = [], []
    for family in differences.families:
        seeds = min(differences.counts[task] for task in family)
        draws.append(np.mean([differences.tasks[task][..., :seeds] for task in family], axis=0))
        weights += [len(family) / seeds] * seeds
    shares = np.clip(np.concatenate(draws, axis=-1) / (2 * reach) + 0.5, 0, 1)
    scale = np.array(weights) / np.mean(weights)
    plain = mean(differences)
    gains = _gains(shares * scale), _gains((1 - shares) * scale)
    return Bets(value, plain.errors, plain.freedoms, plain.counts, plain.leans, reach, gains)


def _gains(draws: Array) -> Array:
    """A product of 1 - s + s x / m is a polynomial in s / m, whose coefficients serve all bets."""
    total = np.zeros((*draws.shape[:-1], len(STAKES), len(MEANS)))
    for start in range(0, draws.shape[-1], BLOCK):
        block = draws[..., start : start + BLOCK]
        coefficients = np.zeros((*draws.shape[:-1], block.shape[-1] + 1))
        coefficients[..., 0] = 1
        for place in range(block.shape[-1]):
            coefficients[..., 1:] += block[..., place, None] * coefficients[..., :-1]
        total += np.log(np.tensordot(coefficients, _powers(block.shape[-1]), axes=1))
    return total


@cache
def _powers(factors: int) -> Array:
    won, stakes = np.arange(factors + 1)[:, None, None], STAKES[:, None]
    return np.asarray((1 - stakes) ** (factors - won) * (stakes / MEANS) ** won)


def _wealth(gains: Array) -> Array:
    best = gains.max(axis=-2)
    shares = PURSES[:, None] * np.exp(gains - best[..., None, :])
    return np.asarray(best + np.log(shares.sum(axis=-2)))


def _lowest(wealth: Array, enough: float) -> Array:
    """The mean at which the wealth, which falls as the mean rises, is no longer enough."""
    beaten = (wealth >= enough).sum(axis=-1, keepdims=True)
    last = np.clip(beaten - 1, 0, len(MEANS) - 2)
    above, below = (np.take_along_axis(wealth, last + step, axis=-1) for step in (0, 1))
    between = np.clip((above - enough) / np.maximum(above - below, 1e-300), 0, 1)
    return np.where(beaten > 0, MEANS[last] + between * MEANS[0], 0)[..., 0]
