"""The luck of the test items that all runs share, and how far it may have moved an estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.fft import dct
from scipy.special import betaincinv

from rlrepro.analysis import typical
from rlrepro.analysis.estimates import Array, Estimate, Sample, iqm_weights, mean_weights
from rlrepro.analysis.scopes import Scope
from rlrepro.experiments.claims import Items, fewest_seeds
from rlrepro.results.loading import Results

FEWEST_ITEMS = 10
LONGEST_TAIL = 10
Limits = tuple[Array | float, Array | float]


@dataclass(frozen=True)
class Luck:
    """How far each item moved each run's score: for each task, an array of (..., seed, item)."""

    tasks: Sequence[Array]

    def of(self, sample: Sample, statistic: str) -> Array:
        """How far each item moved the statistic of `sample`, which holds the first seeds."""
        weights = iqm_weights(sample) if statistic == "iqm" else mean_weights(sample)
        runs = [moves[..., :n, :] for moves, n in zip(self.tasks, sample.counts, strict=True)]
        return np.asarray((weights[..., None] * np.concatenate(runs, axis=-2)).sum(axis=-2))


def widened(estimate: Estimate, moves: Array, order: str) -> Estimate:
    """`estimate`, with the error of the sum of `moves`, one for each item.

    The cosine terms of independent items all have the variance of one item. In time order only the
    slowest do, so only those are used (Lazarus, Lewis, Stock and Watson, 2018).
    """
    items = moves.shape[-1]
    used = _slow_terms(items) if order == "time" else items - 1
    terms = dct(moves, norm="ortho", axis=-1)[..., 1 : used + 1]
    error = np.sqrt(items * (terms**2).mean(axis=-1, keepdims=True))
    part = np.array([used]), np.array([0]), np.array([items**-0.5])
    luck = Estimate(np.zeros(()), error, *part, allowance=estimate.allowance)
    less = widened(estimate, moves, "independent") if order == "time" else estimate
    return replace(estimate.plus(luck), floors=(less, replace(luck, value=estimate.value)))


def long_tail(moves: Array, score: Array) -> Array:
    """How much further an unseen item may take an arm whose scores have a long tail, as counts do.

    It is long if it leads away from zero, further than the other tail and than half the median.

    >>> [round(float(long_tail(np.array([-10, -5, 15]) / 3, np.array(s)))) for s in (100, 10)]
    [0, 75]
    """
    values = np.copysign(1, score)[..., None] * (score[..., None] + moves.shape[-1] * moves)
    lowest, middle, highest = np.quantile(values, [0, 0.5, 1], axis=-1)
    away = highest - middle
    towards = np.max([middle - lowest, middle / 2, away / LONGEST_TAIL], axis=0)
    times = np.divide(away, towards, out=np.ones_like(away), where=away > towards)
    return np.asarray((highest - lowest) * (times - 1))


def reach(
    moves: Array,
    order: str,
    alpha: float,
    value: Array,
    size: Array,
    tails: Sequence[Array],
    limits: Limits | None,
) -> tuple[Array, Array]:
    """How far below and above its value a score may lie on all the items that there are.

    A few items rarely show the rare one on which an arm fails, so each end allows for one unseen.
    `limits` say how far from the score it can lie, if that is known. Else the range of the others
    tells, with the arms' long `tails`. Items that tie, as at a ceiling, show no range. For their
    share the unseen one may undo the whole `value`, and for the share on which the arms score
    alike, the `size` of their scores. That has half an item more, for those that nearly tie.
    In time order, a sign test over blocks of neighbours must agree.
    """
    items = moves.shape[-1]
    alone = items * moves  # how far the score would move, were that item the only one
    lowest, highest = alone.min(axis=-1), alone.max(axis=-1)
    tied = (np.diff(np.sort(alone)) <= 1e-9 * size[..., None]).mean(axis=-1)
    # Fewer items show less of the tail. benchmarks/verdicts.py shows that real logos need this.
    by_range, by_size = 1 + 20 / items, np.clip(300 / items, 1, 6)
    alike = (abs(alone + value[..., None]) <= 1e-9 * size[..., None]).mean(axis=-1)
    room = np.max([by_range * (highest - lowest), tied * abs(value), by_size * alike * size], 0)
    room += by_range * np.max(tails, axis=0) + by_size * size / (2 * items)
    least, most = limits or (lowest - room, highest + room)
    limits = np.minimum(least, lowest), np.maximum(most, highest)
    low, high = with_one_unseen(alone, limits, alpha / 2)
    if order == "time":
        blocks = typical.of_one_arm(Sample([in_blocks(alone, fewest_seeds(alpha))]))
        first, last = blocks.ends(blocks.line(alpha))
        low, high = np.minimum(low, first), np.maximum(high, last)
    return np.maximum(-low, 0), np.maximum(high, 0)


def with_one_unseen(values: Array, limits: Limits, alpha: float) -> tuple[Array, Array]:
    """An interval for the mean of values within `limits`, each end of which errs with `alpha`.

    An end is a quantile of their mean under random weights, with one more value at its limit
    (Gaffke, 2005). The beta distribution with the same mean and variance stands for that, which
    for values of 0 and 1 gives Clopper and Pearson's interval exactly.

    >>> [round(float(end), 3) for end in with_one_unseen(np.ones(10), (0.0, 1.0), 0.05)]
    [0.741, 1.0]
    """

    def lowest(values: Array, least: Array) -> Array:
        width = values.max(axis=-1) - least
        shares = (values - least[..., None]) / np.where(width > 0, width, 1)[..., None]
        draws = values.shape[-1] + 1
        first, second = shares.sum(axis=-1) / draws, (shares**2).sum(axis=-1) / draws
        variance = np.where(width > 0, second - first**2, 1) / (draws + 1)
        size = first * (1 - first) / variance - 1
        share = betaincinv(first * size, (1 - first) * size, alpha)
        return np.asarray(least + np.where(width > 0, width * share, 0))

    least, most = map(np.asarray, limits)
    return lowest(values, least), -lowest(-values, -most)


def in_blocks(values: Array, fewest: int) -> Array:
    """The means of blocks of neighbouring items, few enough to be nearly independent."""
    items = values.shape[-1]
    blocks = np.arange(items) * max(fewest, _slow_terms(items)) // items
    members = blocks[:, None] == np.unique(blocks)
    return np.asarray(values @ (members / members.sum(axis=0)))


def _slow_terms(items: int) -> int:
    return max(1, int(0.4 * items ** (2 / 3)))


def values_of(results: Results, arm: str, metric: str, items: Items) -> pd.Series | None:
    """On one task, by seed and item. None without such values."""
    if (found := results.behind(metric)) is None:
        return None
    table, column = found
    by = f"info.{items.by.removeprefix('info.')}" if items.by else "episode"
    if (label := "item" if table is results.items else by) not in table:
        return None
    rows = table[table["arm"] == arm]
    return rows[column].astype(float).set_axis(pd.MultiIndex.from_frame(rows[["seed", label]]))


def moves_of(
    results: Results, arm: str, metric: str, items: Items, seeds: Sequence[int]
) -> pd.DataFrame | None:
    """A row for each seed and a column for each item, on one task. None without such values."""
    if (values := values_of(results, arm, metric, items)) is None:
        return None
    values = values[values.index.isin(seeds, level=0)].dropna()
    valued = values.index.to_frame(index=False, name=["seed", "item"])
    sizes = valued.groupby("seed")["item"].nunique().reindex(seeds, fill_value=0)
    if sizes.min() < 2 or valued["item"].isna().any():
        return None
    runs = values.groupby(level=0)
    moves = (values - runs.transform("mean")) / runs.transform("count")
    return moves.groupby(level=[0, 1]).sum().unstack(fill_value=0.0).loc[list(seeds)]


def aligned(arms: Sequence[Sequence[pd.DataFrame]]) -> list[Luck]:
    """Each arm's moves on each task, over all the items that any of them has, in order."""
    labels = sorted({label for tasks in arms for moves in tasks for label in moves.columns})
    return [
        Luck([moves.reindex(columns=labels, fill_value=0.0).to_numpy() for moves in tasks])
        for tasks in arms
    ]


def luck_of(
    scope: Scope, arms: Sequence[str], items: Items, metrics: Sequence[str] = ()
) -> list[Luck] | None:
    """Each arm's luck in each of `metrics`, which by default are the scope's one."""
    tables: list[list[pd.DataFrame]] = []
    for arm, metric in product(arms, metrics or [scope.metric]):
        tables.append([])
        for task, results in scope.tasks.items():
            seeds = list(scope.scores(arm, task).index)
            if (moves := moves_of(results, arm, metric, items, seeds)) is None:
                return None
            tables[-1].append(moves / scope.unit(task))
    return aligned(tables)


def is_rate(scope: Scope, arms: Sequence[str]) -> bool:
    """Whether every item says yes or no, so that none can lie beyond 0 and 1."""
    found = (results.behind(scope.metric) for results in scope.tasks.values())
    values = (table.loc[table["arm"].isin(arms), column] for table, column in filter(None, found))
    return not scope.references and all(own.dropna().isin([0, 1]).all() for own in values)


def why_too_few_items(items: int, alpha: float) -> str:
    if items >= (fewest := max(FEWEST_ITEMS, fewest_seeds(alpha))):
        return ""
    return f"{items} test items are too few, since it takes at least {fewest}"


def why_no_items(metric: str, items: Items) -> str:
    named = f" named by {items.by}" if items.by else ""
    return f"{metric} has no values for two or more items{named}, so no interval covers their luck"
