"""The rule that turns two arms' scores into an interval, and the interval into a verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rlrepro.analysis import betting, estimates, typical
from rlrepro.analysis.estimates import ROUNDING, Array, Estimate, Sample, level_per_look
from rlrepro.analysis.items import long_tail, reach, widened
from rlrepro.analysis.typical import SLACK, Typical
from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.claims import (
    CHANCE,
    EXPECTATIONS,
    STATISTICS,
    TYPICAL,
    fewest_seeds,
    why_unsupportable,
)
from rlrepro.formatting import exact

Found = Estimate | Typical
ESTIMATORS = {"mean": estimates.mean, "iqm": estimates.iqm}
# For lopsided scores, with one look and with several: what benchmarks/verdicts.py shows is needed.
ALLOWANCES = {"mean": (3.0, 4.0), "iqm": (2.5, 3.0)}


@dataclass(frozen=True)
class Rule:
    expect: str = "higher"
    margin: float = 0.0
    alpha: float = 0.05  # the chance of a false verdict, at any of the looks
    statistic: str = TYPICAL
    bounds: tuple[float, float] | None = None
    looks: tuple[int, ...] = ()  # none: all the seeds, once
    # Bounds that shared items keep from being used. The interval still holds the one they give.
    floor: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        for key, known in (("expect", EXPECTATIONS), ("statistic", STATISTICS)):
            if (value := getattr(self, key)) not in known:
                raise InputError(f"{key} is {value!r}; {suggestion(value, known)}")
        if not 0 <= self.margin < math.inf:
            raise InputError(f"margin is {self.margin}; give the size of the difference, 0 or more")
        if not 0 < self.alpha < 1:
            raise InputError(f"alpha is {self.alpha}; give a chance between 0 and 1, such as 0.05")
        if reason := why_unsupportable(self.expect, self.margin, self.statistic, self.bounds):
            raise InputError(reason)

    @property
    def level(self) -> float:
        """The alpha of each look's interval. A bet holds at every look as it is."""
        return self.alpha if self.bounds else level_per_look(self.alpha, self.looks)

    @property
    def confidence(self) -> float:
        """Of the interval. Each end of a typical run's may err with the chance alpha."""
        return max(1 - self.alpha * (2 if self.statistic == TYPICAL else 1), 0)

    @property
    def allowance(self) -> float:
        return ALLOWANCES["iqm" if self.statistic == "iqm" else "mean"][len(self.looks) > 1]

    def compare(self, treatment: Sample, control: Sample) -> tuple[Found, tuple[Array, Array]]:
        """The difference, and the statistic of each arm."""
        if self.statistic == TYPICAL:
            medians = typical.of_one_arm(treatment).value, typical.of_one_arm(control).value
            return typical.difference(treatment, control, self.margin), medians
        if self.bounds:
            treatment, control = treatment.clipped(*self.bounds), control.clipped(*self.bounds)
        if self.statistic == CHANCE:
            chance = estimates.improvement(treatment, control)
            bets = betting.on_wins(chance.value, treatment, control) if self.bounds else None
            return bets or chance, (chance.value + 0.5, np.asarray(0.5))
        first, second = map(ESTIMATORS[self.statistic], (treatment, control))
        if self.bounds:
            width = self.bounds[1] - self.bounds[0]
            return betting.on_means(treatment, control, width), (first.value, second.value)
        found = first.minus(second)
        # Without spread, the last digit of a weighted sum would decide.
        value = np.where(abs(found.value) > ROUNDING * abs(first.value), found.value, 0)
        floors = (betting.on_means(treatment, control, np.ptp(self.floor)),) if self.floor else ()
        found = replace(found, value=value, allowance=self.allowance, floors=floors)
        return found, (first.value, second.value)

    def measure(self, sample: Sample) -> Found:
        """The statistic of one arm."""
        if self.statistic == TYPICAL:
            return typical.of_one_arm(sample)
        if self.bounds:
            return betting.on_mean(sample.clipped(*self.bounds), *self.bounds)
        floors = (betting.on_mean(sample, *self.floor),) if self.floor else ()
        return replace(ESTIMATORS[self.statistic](sample), allowance=self.allowance, floors=floors)

    def with_items(
        self,
        found: Found,
        by_arm: Sequence[Array],
        order: str,
        limits: tuple[float, float] | None = None,
    ) -> Found:
        """`found`, covering also the items, which moved its one or two arms so far each.

        No item passes `limits`.
        """
        moves = by_arm[0] - sum(by_arm[1:])
        if isinstance(found, Typical):
            means = widened(replace(found.means, allowance=self.allowance), moves, order)
            within = limits and (limits[0] - means.value, limits[1] - means.value)
            scores = [estimates.mean(arm).value for arm in found.arms]
            size, tails = np.abs(scores).max(axis=0), list(map(long_tail, by_arm, scores))
            luck = reach(moves, order, self.alpha, means.value, size, tails, within)
            return replace(found, means=means, luck=luck)
        return widened(found, moves, order)

    def has_enough(self, found: Found, treatment: Sample, control: Sample) -> bool:
        """Whether any scores of so many seeds could give a verdict."""
        if min(treatment.counts + control.counts) < 2:
            return False
        if isinstance(found, Typical):
            return found.line(self.alpha, self.looks) <= 1
        return treatment.draws(control) >= fewest_seeds(self.alpha)

    def interval(self, found: Found) -> tuple[Array, Array]:
        if isinstance(found, Typical):
            return found.ends(found.line(self.alpha, self.looks))
        return found.interval(self.level)

    def decide(self, found: Found) -> Array:
        """1 where the claim is supported, -1 where it is refuted, and otherwise 0."""
        side = self.side(*self.interval(found))
        if not isinstance(found, Typical):
            return side
        if self.expect != "equivalent":  # where an end lies on the margin, its ties count half
            sign = 1 if self.expect == "higher" else -1
            end = self.interval(found)[sign < 0]
            won = 0.5 + sign * (found.share(sign * self.margin) - 0.5)
            passes = won >= found.line(self.alpha, self.looks) - SLACK
            beyond = sign * found.value > self.margin
            side = np.where((sign * end == self.margin) & passes & beyond, 1, side)
        means = found.means.interval(min(2 * self.alpha, 1))
        return np.where(side == self.side(*means), side, 0)

    def side(self, low: Array, high: Array) -> Array:
        """1 where all of an interval agrees with the claim, and -1 where none of it does."""
        margin = self.margin
        agrees, disagrees = {
            "higher": (low > margin, high <= margin),
            "lower": (high < -margin, low >= -margin),
            "equivalent": ((-margin <= low) & (high <= margin), (low > margin) | (high < -margin)),
        }[self.expect]
        return np.asarray(1 * agrees - disagrees)

    def worded(self, tasks: int = 1, items: int | None = None) -> str:
        if self.bounds:
            low, high = map(exact, self.bounds)
            name = f"A betting interval on scores clipped to the range from {low} to {high}"
        else:
            name = {
                TYPICAL: "A sign test's interval for the median difference between two runs",
                "mean": "Welch's interval for the difference of the means",
                "iqm": "Yuen's interval for the difference of the interquartile means",
                CHANCE: "Wilson's interval for the probability of improvement",
            }[self.statistic]
        parts = [name + (f" over {tasks} tasks" if tasks > 1 else "")]
        parts += ["widened for lopsided scores"] * (
            self.statistic in ESTIMATORS and not self.bounds
        )
        parts += [f"covering the seeds and {items:,} test items"] if items else []
        parts += [f"with its error held over {len(self.looks)} looks"] * (len(self.looks) > 1)
        veto = " A one-sided Welch test of the means must agree." * (self.statistic == TYPICAL)
        return f"{', '.join(parts)}.{veto}"
