"""The luck of the test items that all runs share, as one more part of an estimate's error."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.fft import dct

from rlrepro.analysis.estimates import Array, Estimate, Sample, iqm_weights, mean_weights
from rlrepro.analysis.results import Results
from rlrepro.analysis.scopes import Scope
from rlrepro.experiments.claims import Items, fewest_seeds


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
    return estimate.plus(Estimate(np.zeros(()), error, *part))


def block_members(items: int, order: str, fewest: int) -> Array:
    """By item and block, the weights that give each block's mean.

    A sign test over single items would see only ties in a success rate. Neighbours in time share
    a block, so that blocks are nearly independent. Other items are dealt out in turn.
    """
    places = np.arange(items)
    if order == "time":
        blocks = places * max(fewest, _slow_terms(items)) // items
    else:
        blocks = places % max(2 * fewest, _slow_terms(items))
    members = blocks[:, None] == np.unique(blocks)
    return np.asarray(members / members.sum(axis=0))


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
    values = values[values.index.isin(seeds, level=0)]
    valued = values.dropna().index.to_frame(index=False, name=["seed", "item"])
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


def why_too_few_items(items: int, alpha: float) -> str:
    if items >= (fewest := fewest_seeds(alpha)):
        return ""
    return f"{items} test items are too few, since it takes at least {fewest}"


def why_no_items(metric: str, items: Items) -> str:
    named = f" named by {items.by}" if items.by else ""
    return f"{metric} has no values for two or more items{named}, so no interval covers their luck"
