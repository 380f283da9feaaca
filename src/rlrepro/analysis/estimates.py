"""Statistics of runs on one task or several, with their uncertainty over seeds.

Scores may have leading axes, such as the steps of a curve or the repeats of a simulation.
"""

import statistics
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, owens_t, stdtr, stdtrit

from rlrepro.experiments.claims import independent_draws

Array = np.ndarray
ROUNDING = 1e-12


@dataclass(frozen=True)
class Sample:
    """One arm's scores: for each task, an array whose last axis is the seeds."""

    tasks: Sequence[Array]
    # A label for each task. Where tasks share one, a seed's runs on them count as one draw.
    labels: Sequence[Hashable] = ()

    @property
    def counts(self) -> list[int]:
        return [scores.shape[-1] for scores in self.tasks]

    @property
    def families(self) -> list[list[int]]:
        found: dict[Hashable, list[int]] = {}
        for task, label in enumerate(self.labels or range(len(self.tasks))):
            found.setdefault(label, []).append(task)
        return list(found.values())

    @property
    def family_sizes(self) -> list[int]:
        return list(map(len, self.families))

    def draws(self, other: "Sample") -> int:
        """How many independent pairs of runs the two samples are worth."""
        fewer = list(map(min, self.counts, other.counts))
        seeds = [min(fewer[task] for task in family) for family in self.families]
        return independent_draws(self.family_sizes, seeds)

    def first(self, seeds: int) -> "Sample":
        return replace(self, tasks=[scores[..., :seeds] for scores in self.tasks])

    def clipped(self, low: float, high: float) -> "Sample":
        return replace(self, tasks=[np.clip(scores, low, high) for scores in self.tasks])


@dataclass(frozen=True)
class Estimate:
    """A value whose error is a sum of independent parts, with Student's interval.

    Methods that take `seeds` say what a fresh experiment of that size would give.
    """

    value: Array
    errors: Array  # the standard error of each part, along the last axis
    freedoms: Array  # its degrees of freedom
    counts: Array  # the seeds behind it; 0 for a part that more seeds would not shrink
    leans: Array  # the part's skewness if its draws had a skewness of 1
    allowance: float = field(default=0, kw_only=True)  # for lopsided scores; see `spread`
    # The same value with less luck allowed for. A further part adds degrees of freedom, which can
    # outweigh its error, so the interval is made to hold theirs.
    floors: tuple["Estimate", ...] = field(default=(), kw_only=True)

    def plus(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.value + other.value,
            np.concatenate([self.errors, other.errors], axis=-1),
            np.append(self.freedoms, other.freedoms),
            np.append(self.counts, other.counts),
            np.append(self.leans, other.leans),
            allowance=self.allowance,
        )

    def minus(self, other: "Estimate") -> "Estimate":
        return self.plus(replace(other, value=-other.value, leans=-other.leans))

    def spread(self, seeds: int | None = None) -> tuple[Array, Array]:
        """The standard error, and Welch and Satterthwaite's degrees of freedom.

        Student's interval errs where an estimate is skewed, which a few scores cannot show. So
        the error grows by `allowance` times the skewness that the estimate would have if every
        score had a skewness of 1. Between arms of one spread and size that is zero.
        """
        errors, freedoms, leans, of_seeds = self.errors, self.freedoms, self.leans, self.counts > 0
        if seeds is not None:
            shrinking = np.where(of_seeds, np.sqrt(self.counts / seeds), 1)
            errors, leans = errors * shrinking, leans * shrinking
            freedoms = freedoms * np.where(of_seeds, (seeds - 1) / (self.counts - 1), 1)
        error = np.hypot.reduce(errors, axis=-1, keepdims=True)
        shares = np.divide(errors, error, out=np.ones_like(errors), where=error > 0)
        skews = leans * shares**3
        skewness = abs((skews * of_seeds).sum(axis=-1)) + (skews * ~of_seeds).sum(axis=-1)
        freedom = 1 / (shares**4 / freedoms).sum(axis=-1)
        return error[..., 0] * (1 + self.allowance * skewness), freedom

    def interval(self, alpha: float, seeds: int | None = None) -> tuple[Array, Array]:
        error, freedom = self.spread(seeds)
        half_width = -stdtrit(freedom, alpha / 2) * error
        own = self.value - half_width, self.value + half_width
        lows, highs = zip(own, *(f.interval(alpha, seeds) for f in self.floors), strict=True)
        return np.min(lows, axis=0), np.max(highs, axis=0)

    def p_value(self) -> float:
        """Two-sided, against a value of zero."""
        error, freedom = self.spread()
        own = 2 * stdtr(freedom, -abs(self.value) / error) if error else self.value == 0
        return max([float(own), *(floor.p_value() for floor in self.floors)])

    def chance_of_missing(self, edge: float, side: int, alpha: float, seeds: int) -> float:
        """That a fresh experiment's interval does not lie wholly on this `side` of `edge`."""
        (low, high), (error, freedom) = self.interval(alpha, seeds), self.spread(seeds)
        overlap = edge - low if side > 0 else high - edge
        return float(stdtr(freedom, overlap / error) if error else overlap >= 0)


class Chance(Estimate):
    """A probability less one half, with Wilson's interval. Its errors are those at one half."""

    def interval(self, alpha: float, seeds: int | None = None) -> tuple[Array, Array]:
        reach = -2 * ndtri(alpha / 2) * self.spread(seeds)[0]

        def lowest(value: Array) -> Array:
            value = np.maximum(value - self._step(seeds), -0.5)
            root = reach * np.sqrt(0.25 * (1 + reach**2) - value**2)
            return np.asarray((value - root) / (1 + reach**2))

        return lowest(self.value), -lowest(-self.value)

    def p_value(self) -> float:
        return float(2 * ndtr(-max(abs(self.value) - self._step(), 0) / self.spread()[0]))

    def _step(self, seeds: int | None = None) -> Array:
        """The correction for continuity: half of what one pair of runs can move the value."""
        return np.asarray(2 * self.spread(seeds)[0] ** 2 / (seeds or self.counts.max()))


def mean(sample: Sample) -> Estimate:
    """The mean of the tasks' means. The difference of two, on one task, has Welch's interval."""
    means = np.stack([_mean(scores) for scores in sample.tasks], axis=-1)
    return _estimate(_mean(means), sample)


def iqm(sample: Sample) -> Estimate:
    """The mean of the middle half of all runs (Agarwal et al., 2021).

    Its error is that of the winsorised scores within each task. On one task that is Yuen's (1974).
    """
    scores, weights = np.concatenate(sample.tasks, axis=-1), iqm_weights(sample)
    low = np.where(weights > 0, scores, np.inf).min(axis=-1, keepdims=True)
    high = np.where(weights > 0, scores, -np.inf).max(axis=-1, keepdims=True)
    value = low[..., 0] + (weights * (scores - low)).sum(axis=-1)
    winsorised = replace(sample, tasks=[np.clip(task, low, high) for task in sample.tasks])
    plain, runs = _estimate(value, winsorised), scores.shape[-1]
    kept = runs - 2 * (runs // 4)
    loss = (kept - 1) / (runs - 1) if runs > 1 else 1
    errors = plain.errors * np.sqrt(runs / kept / loss)
    return replace(
        plain,
        errors=errors,
        freedoms=plain.freedoms * loss,
        leans=plain.leans * np.sqrt(runs / kept),
    )


def mean_weights(sample: Sample) -> Array:
    """What each run counts for in the mean, task after task. Every task counts alike."""
    counts = np.array(sample.counts)
    return np.repeat(1 / (len(counts) * counts), counts)


def iqm_weights(sample: Sample) -> Array:
    """The same for the IQM, which like SciPy's `trim_mean` cuts whole runs from each end."""
    order = np.argsort(np.concatenate(sample.tasks, axis=-1), axis=-1, kind="stable")
    cut = (order.shape[-1] // 4) / order.shape[-1]
    reached = np.clip(mean_weights(sample)[order].cumsum(axis=-1), cut, 1 - cut)
    inside = np.diff(reached, axis=-1, prepend=cut) / (1 - 2 * cut)
    return np.take_along_axis(np.where(inside > 1e-12, inside, 0), order.argsort(axis=-1), axis=-1)


def probability_higher(first: Array, second: Array) -> Array:
    """The chance that a run of the first arm scores above one of the second. Ties count half.

    >>> float(probability_higher(np.array([1, 3]), np.array([1, 2])))
    0.625
    """
    first, second = first[..., :, None], second[..., None, :]
    return np.asarray(((first > second).mean((-2, -1)) + (first >= second).mean((-2, -1))) / 2)


def improvement(treatment: Sample, control: Sample) -> Chance:
    """The tasks' mean probability of improvement, less one half.

    Whatever the two distributions, a task's estimate of p has a variance of at most
    p (1 - p) / min(seeds). An estimate of that variance would be zero where arms do not overlap.
    """
    chances = list(map(probability_higher, treatment.tasks, control.tasks))
    fewer = np.minimum(treatment.counts, control.counts)
    families = treatment.families
    counts = np.array([fewer[family].min() for family in families])
    shares = np.array([len(family) / len(chances) for family in families])
    value = np.mean(chances, axis=0) - 0.5
    return Chance(value, shares / (2 * np.sqrt(counts)), counts - 1.0, counts, 0 * shares)


@cache
def level_per_look(alpha: float, looks: tuple[int, ...]) -> float:
    """The one level at which all the looks together err with a chance of at most `alpha`.

    An error is either at the first look, or at a look that follows one without. The statistics of
    looks at m and n seeds have the correlation sqrt(m / n), so Owen's T gives each such chance.

    >>> round(level_per_look(0.05, (5, 10, 20, 40)), 4)
    0.0155
    """
    if len(looks) < 2:
        return alpha
    correlations = np.sqrt(np.divide(looks[:-1], looks[1:]))
    slopes = np.sqrt((1 - correlations) / (1 + correlations))

    def excess(z: float) -> float:
        return float(ndtr(-z) + 2 * owens_t(z, slopes).sum() - alpha / 2)

    z = brentq(excess, -ndtri(alpha / 2), -ndtri(alpha / 2 / len(looks)), xtol=1e-14)
    return float(2 * ndtr(-z))


def _mean(values: Array) -> Array:
    """Equal scores have exactly their own mean, and so no spread and no difference at all."""
    if values.ndim == 1:
        return np.asarray(statistics.mean(values.tolist()), dtype=float)
    return np.asarray(values[..., 0] + (values - values[..., :1]).mean(axis=-1))


def _estimate(value: Array, sample: Sample) -> Estimate:
    """`value`, with the error of the sample's mean: a part for each family of tasks."""
    errors, counts, sizes = [], [], sample.counts
    for family in sample.families:
        seeds = max(sizes[task] for task in family)
        by_seed = np.zeros((*np.shape(value), seeds))
        for task in family:
            shifted = sample.tasks[task] - sample.tasks[task][..., :1]
            deviations = shifted - shifted.mean(axis=-1, keepdims=True)
            by_seed[..., : sizes[task]] += deviations / (sizes[task] * len(sizes))
        errors.append(np.hypot.reduce(by_seed, axis=-1) * np.sqrt(seeds / max(seeds - 1, 1)))
        counts.append(seeds)
    draws = np.array(counts)
    return Estimate(value, np.stack(errors, axis=-1), draws - 1.0, draws, draws**-0.5)
