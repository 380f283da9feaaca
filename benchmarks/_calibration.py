"""Seeded experiments whose truth is known, and how often each rule errs in them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtri
from scipy.stats import binom

from rlrepro.analysis import typical
from rlrepro.analysis.estimates import Sample
from rlrepro.analysis.items import Luck, with_one_unseen
from rlrepro.analysis.rules import Rule
from rlrepro.analysis.targets import ratio
from rlrepro.experiments.claims import CHANCE, TYPICAL

# Each turns uniform numbers into scores with a mean of 0 and a deviation of 1.
SHAPES = {
    "normal": ndtri,
    "skewed": lambda u: 1 + np.log(u),  # exponential, with its tail below
    "two-peaked": lambda u: (
        (np.where(u < 0.3, ndtri(u / 0.3 % 1) - 7, ndtri((u - 0.3) / 0.7 % 1) + 3)) / 22**0.5
    ),
}
SEED = 1  # the allowances in analysis/rules.py were chosen on other draws
RANGE = (-200.0, 300.0)
POPULATION = 4000  # evenly spaced scores that stand for a distribution
ERRORS = ("false support", "false refutation", "false equivalence")
Arms = tuple[Sample, Sample]


@dataclass(frozen=True)
class World:
    shape: str = "normal"
    tasks: int = 1
    spread: float = 1  # of the treatment
    effect: float = 0  # in the control's deviations

    def scores(self, uniform: np.ndarray, treated: bool) -> Sample:
        """From an array of (task, ..., seed). Tasks differ in level, and fourfold in spread."""
        levels = 1.5 * ndtri((np.arange(self.tasks) + 0.5) / self.tasks)
        sizes = 2.0 ** np.cos(np.arange(self.tasks) * 2.4 + np.pi / 2)
        draws = SHAPES[self.shape](uniform)
        draws = draws * self.spread + self.effect if treated else draws
        return Sample([a + b * task for a, b, task in zip(levels, sizes, draws, strict=True)])

    def draw(self, repeats: int, seeds: int, control_seeds: int) -> tuple[Sample, Sample]:
        rng = np.random.default_rng([SEED, self.tasks, seeds, control_seeds])
        return (
            self.scores(rng.random((self.tasks, repeats, seeds)), treated=True),
            self.scores(rng.random((self.tasks, repeats, control_seeds)), treated=False),
        )


def population(world: World, size: int = POPULATION) -> tuple[list, list]:
    """Each arm's scores on each task."""
    even = np.tile((np.arange(size) + 0.5) / size, (world.tasks, 1))
    return world.scores(even, treated=True).tasks, world.scores(even, treated=False).tasks


@cache
def truth(world: World, statistic: str, bounds: tuple[float, float] | None = None) -> float:
    first, second = map(np.array, population(world))
    if bounds:
        first, second = np.clip(first, *bounds), np.clip(second, *bounds)
    if statistic == CHANCE:
        sides = [
            np.searchsorted(np.sort(b), a, side)
            for a, b in zip(first, second, strict=True)
            for side in ("left", "right")
        ]
        return float(np.mean(sides) / POPULATION - 0.5)
    if statistic == "iqm":
        middle = slice(first.size // 4, -first.size // 4)
        first, second = np.sort(first, axis=None)[middle], np.sort(second, axis=None)[middle]
    return float(first.mean() - second.mean())


def looked(rule: Rule, arms: Arms, read: Callable) -> tuple[np.ndarray, np.ndarray]:
    """The first reading of each repeat that is not 0, and its seeds. `read` gives several rows."""
    side = used = 0
    for seeds in rule.looks or [max(arms[0].counts + arms[1].counts)]:
        now = [arm.first(seeds) for arm in arms]
        reading = np.asarray(read(*now))
        going = side == 0
        side, used = np.where(going, reading, side), np.where(going, seeds, used)
    return side, used


def play(rule: Rule, arms: Arms, level: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """For each repeat, the verdict on "higher than `level`" as 1, -1 or 0, and its seeds."""

    def read(treatment: Sample, control: Sample) -> np.ndarray:
        found = rule.compare(treatment, control)[0]
        if not rule.has_enough(found, treatment, control):
            return np.zeros(len(found.value))
        if level:
            return rule.side(*(end - level for end in rule.interval(found)))
        return rule.decide(found)

    return looked(rule, arms, read)


def resampled(
    scores: list[np.ndarray], rng: np.random.Generator, repeats: int, seeds: int
) -> Sample:
    return Sample([rng.choice(task, (repeats, seeds)) for task in scores])


def errors_of(rule: Rule, found: typical.Typical, true: typical.Typical) -> list[np.ndarray]:
    """The verdicts on claims that are only just false, and on claims that are only just true.

    `true` is of all the scores that there are. Each claim's edge lies on its typical difference,
    or a hair beyond where ties would make the claim true. The rows are false support and false
    refutation of `higher`, the same of `lower`, and false equivalence at either edge, each as 1.
    """
    value = float(true.value)
    hair, rows = 1e-9 * (np.ptp(true.differences) + abs(value) or 1), []

    def verdicts(expect: str, edge: float, margin: float = 0) -> np.ndarray:
        means = replace(found.means, value=found.means.value - edge)
        moved = replace(found, differences=found.differences - edge, means=means)
        return replace(rule, expect=expect, margin=margin).decide(moved)

    wide = 1e3 * (np.ptp(true.differences) + hair)  # so that the other edge is never in the way
    for sign, expect in ((1, "higher"), (-1, "lower")):
        ahead = sign * (true.share(value) - 0.5) > 1e-9
        rows.append(verdicts(expect, value + sign * hair * ahead))
        rows.append(-verdicts(expect, value - sign * hair))
        rows.append(verdicts("equivalent", value - sign * (wide + hair), wide))
    return rows


def worst(side: np.ndarray) -> np.ndarray:
    """The rate of each of ERRORS, on its worse side."""
    return (side > 0).mean(axis=-1).reshape(2, len(ERRORS)).max(axis=0)


def errors(pair: tuple[list, list], design: tuple, repeats: int, alpha: float = 0.05) -> np.ndarray:
    """Of the default rule, on scores drawn from `pair`. `design` is each arm's seeds, or looks."""
    looks = design if len(design) > 2 else ()
    rule, rng = Rule(alpha=alpha, looks=looks), np.random.default_rng([SEED, repeats, *design])
    true = typical.difference(*map(Sample, pair))
    sizes = design[-1:] * 2 if looks else design
    arms = tuple(resampled(arm, rng, repeats, n) for arm, n in zip(pair, sizes, strict=True))

    def read(treatment: Sample, control: Sample) -> np.ndarray:
        found = typical.difference(treatment, control)
        enough = rule.has_enough(found, treatment, control)
        return errors_of(rule, found, true) if enough else np.zeros((2 * len(ERRORS), repeats))

    return worst(looked(rule, arms, read)[0])


def beside_the_level(low: np.ndarray, high: np.ndarray, level: float) -> np.ndarray:
    """Where an interval lies above the true `level` and where below, so that a target errs."""
    hair = 1e-9 * abs(level)
    return np.array([low > level + hair, high < level - hair])


def target_errors(scores: list[np.ndarray], looks: tuple[int, ...], repeats: int) -> float:
    """The rate of a wrong `met` or `missed`, if training stops at whichever look gives one."""
    rule, rng = Rule(looks=looks), np.random.default_rng([SEED, repeats, *looks])
    level = float(rule.measure(Sample(scores)).value)

    def read(sample: Sample, _: Sample) -> np.ndarray:
        if not rule.has_enough(found := rule.measure(sample), sample, sample):
            return np.zeros((2, repeats))
        return beside_the_level(*rule.interval(found), level)

    sample = resampled(scores, rng, repeats, looks[-1])
    return float(looked(rule, (sample, sample), read)[0].mean(axis=-1).max())


def rate_errors(rate: float, episodes: int, _: int) -> float:
    """The same for one policy's share of successes, exactly."""
    hits = np.arange(episodes + 1)
    ends = with_one_unseen(1.0 * (hits[1:] <= hits[:, None]), (0, 1), 0.05)
    return float((beside_the_level(*ends, rate) @ binom.pmf(hits, episodes, rate)).max())


def on_items(values: np.ndarray, statistic: str = TYPICAL) -> tuple[Sample, np.ndarray]:
    """From an array of (repeat, seed, item), the runs' scores and how far each item moved them."""
    scores = values.mean(axis=-1, keepdims=True)
    sample = Sample([scores[..., 0]])
    return sample, Luck([(values - scores) / values.shape[-1]]).of(sample, statistic)


def drawn_items(arms: list[np.ndarray], seeds: int, items: int, repeats: int) -> list[np.ndarray]:
    """From arrays of (seed, item): new seeds for each, and new items that all of them share."""
    rng = np.random.default_rng([SEED, repeats, seeds, items])
    shared = rng.integers(arms[0].shape[-1], size=(repeats, 1, items))
    return [arm[rng.integers(len(arm), size=(repeats, seeds, 1)), shared] for arm in arms]


def real_item_errors(arms: list[np.ndarray], seeds: int, items: int, repeats: int) -> np.ndarray:
    true = typical.difference(*(Sample([arm.mean(axis=-1)]) for arm in arms))
    return item_errors(drawn_items(arms, seeds, items, repeats), true, "independent")


def item_errors(drawn: list[np.ndarray], true: typical.Typical, order: str) -> np.ndarray:
    """Of the default rule, where `true` is the difference on all the items that there are."""
    rule, ((first, moves), (second, others)) = Rule(), map(on_items, drawn)
    limits = (-1, 1) if np.isin(drawn, (0, 1)).all() else None
    found = rule.with_items(typical.difference(first, second), (moves, others), order, limits)
    return worst(np.array(errors_of(rule, found, true)))


def item_target_errors(values: np.ndarray, seeds: int, items: int, repeats: int) -> float:
    rule, (sample, moves) = Rule(), on_items(*drawn_items([values], seeds, items, repeats))
    limits = (0, 1) if np.isin(values, (0, 1)).all() else None
    ends = rule.interval(rule.with_items(rule.measure(sample), [moves], "independent", limits))
    return float(beside_the_level(*ends, np.median(values.mean(axis=-1))).mean(axis=-1).max())


def ratio_errors(
    hits: np.ndarray, cases: np.ndarray, seeds: int, items: int, repeats: int
) -> float:
    """Of a target with `per`, from two arrays of (seed, item)."""
    rule = Rule(statistic="mean")
    (won, moves), (played, others) = (
        on_items(*drawn_items([values], seeds, items, repeats)) for values in (hits, cases)
    )
    found, size = ratio(won, played, rule), played.tasks[0].mean(axis=-1, keepdims=True)
    found = rule.with_items(found, [(moves - found.value[:, None] * others) / size], "independent")
    level = hits.sum() / cases.sum()
    return float(beside_the_level(*rule.interval(found), level).mean(axis=-1).max())


def false_support(rule: Rule, world: World, repeats: int, seeds: int, more: int = 1) -> float:
    """Of `higher` or of `lower`, whichever is worse, when the truth lies just on the margin."""
    arms = world.draw(repeats, seeds, more * seeds)
    return worse_side(play(rule, arms, truth(world, rule.statistic, rule.bounds))[0])


def worse_side(side: np.ndarray) -> float:
    return float(max((side > 0).mean(), (side < 0).mean()))


def collapses(rate: float) -> tuple[list, list]:
    """Two steady arms, of which the first collapses on a share of its seeds."""
    steady = 250 + 15 * ndtri((np.arange(400) + 0.5) / 400)
    fallen = np.random.default_rng(SEED).permutation(len(steady)) < rate * len(steady)
    return [steady - 400 * fallen], [steady]


def collapsing(rate: float, repeats: int, seeds: int) -> tuple[Sample, Sample]:
    """Two arms with one mean, within RANGE. The treatment is better, unless it collapses."""
    rng, good, bad = np.random.default_rng([SEED, seeds]), 250, -150
    noise = rng.normal(0, 15, (2, repeats, seeds)).clip(-45, 45)
    treatment = np.where(rng.random((repeats, seeds)) < rate, bad, good)
    return Sample([treatment + noise[0]]), Sample([good + rate * (bad - good) + noise[1]])


def shared_runs(repeats: int, seeds: int, tasks: int, declared: bool) -> tuple[Sample, Sample]:
    """Equal arms in a robustness sweep: most of a score's variance is its run's, on every task."""
    rng, labels = np.random.default_rng([SEED, seeds]), ["one"] * tasks * declared
    scores = rng.normal(size=(2, 1, repeats, seeds)) + rng.normal(
        0, 0.5, (2, tasks, repeats, seeds)
    )
    return Sample(list(scores[0]), labels), Sample(list(scores[1]), labels)


def made_items(shape: str, memory: float, repeats: int, seeds: int, items: int) -> np.ndarray:
    """By arm, repeat, seed and item. The arms are equal over all possible items.

    Each arm finds each item easy or hard in its own way, and in time order that has `memory`.
    """
    rng = np.random.default_rng([SEED, seeds, items])
    ease = SHAPES[shape](rng.random((2, repeats, 1, items + 50)))
    ease = lfilter([(1 - memory**2) ** 0.5], [1, -memory], ease)[..., 50:]
    ease[1] /= 3
    values = ease + rng.normal(0, 0.05, (2, repeats, seeds, 1))
    return values + rng.normal(0, 0.5, values.shape)


def false_support_on_items(statistic: str, values: np.ndarray, order: str) -> tuple[float, float]:
    """With the items declared, and over seeds alone."""
    rule = Rule(statistic=statistic)
    (first, moves), (second, others) = (on_items(arm, statistic) for arm in values)
    plain = rule.compare(first, second)[0]
    covering = rule.with_items(plain, (moves, others), order)
    return worse_side(rule.decide(covering)), worse_side(rule.decide(plain))
