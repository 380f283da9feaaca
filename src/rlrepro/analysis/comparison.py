"""Descriptive statistics of arms, and exploratory tests between them."""

import math
import statistics
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.multitest import multipletests

from rlrepro.analysis.claims import why_unmeasured
from rlrepro.analysis.results import Results
from rlrepro.analysis.verdicts import judge, mean_interval

TESTS = ("welch", "mann_whitney", "permutation")
ALL_PAIRS_UP_TO = 20  # arms; beyond that, each is compared with the first
MAX_SPLITS = 20_000


def describe(per_seed: pd.Series) -> dict[str, Any]:
    """`iqm` is the mean of the middle half (Agarwal et al., 2021)."""
    scores = per_seed[np.isfinite(per_seed)].tolist()
    low, median, high = np.percentile(scores, [25, 50, 75])
    return {
        "mean": statistics.mean(scores),
        "interval": mean_interval(scores),
        "sd": statistics.stdev(scores) if len(scores) > 1 else None,
        "iqm": stats.trim_mean(scores, 0.25),
        "min": min(scores),
        "q1": low,
        "median": median,
        "q3": high,
        "max": max(scores),
        "seeds": len(scores),
        "per_seed": per_seed.to_dict(),
    }


def compare_pairs(results: Results, metrics: list[str]) -> list[dict[str, Any]]:
    """Every pair of arms. Holm's correction spans all pairs and metrics, for each test."""
    pairs: list[dict[str, Any]] = []
    for metric in metrics:
        scores = {
            arm: results.per_seed(arm, metric).to_numpy()
            for arm in results.arms
            if not why_unmeasured(results, arm, metric)
        }
        for first, second in combinations(scores, 2):
            if len(scores) <= ALL_PAIRS_UP_TO or first == next(iter(scores)):
                names = {"metric": metric, "first": first, "second": second, "exploratory": True}
                pairs.append(names | _compare(scores[first], scores[second]))
    if tested := [pair for pair in pairs if pair["interval"] is not None]:
        for test in TESTS:
            raw = [pair["p_values"][test] for pair in tested]
            for pair, value in zip(tested, multipletests(raw, method="holm")[1], strict=True):
                pair["p_values_holm"][test] = value
    return pairs


def effect_size(first: np.ndarray, second: np.ndarray) -> float | None:
    """Hedges' g: the difference in pooled standard deviations, corrected for few seeds."""
    freedom = len(first) + len(second) - 2
    squares = sum(statistics.pvariance(arm.tolist()) * len(arm) for arm in (first, second))
    if not squares:
        return None
    difference = statistics.mean(first.tolist()) - statistics.mean(second.tolist())
    return float(difference / math.sqrt(squares / freedom) * (1 - 3 / (4 * freedom - 1)))


def probability_higher(first: np.ndarray, second: np.ndarray) -> float:
    """The chance that a run of the first arm scores above one of the second. Ties count half.

    >>> probability_higher(np.array([1, 3]), np.array([1, 2]))
    0.625
    """
    return float((np.sign(first[:, None] - second).mean() + 1) / 2)


def permutation_p(first: np.ndarray, second: np.ndarray) -> float:
    """The share of relabellings whose means lie at least as far apart as the real ones."""
    pooled = np.concatenate([first, second])
    centred = pooled - pooled.mean()
    distances = np.abs(centred[_splits(len(pooled), len(first))].sum(axis=1))
    return float(np.mean(distances >= distances[0] - 1e-9 * np.abs(centred).max()))


@cache
def _splits(total: int, chosen: int) -> np.ndarray:
    """The real split, then all others or a seeded sample. Pairs of equal sizes share them."""
    if math.comb(total, chosen) <= MAX_SPLITS:
        return np.array(list(combinations(range(total), chosen)))
    orders = np.tile(np.arange(total, dtype=np.int32), (MAX_SPLITS, 1))
    orders[1:] = np.random.default_rng(0).permuted(orders[1:], axis=1)
    return orders[:, :chosen].copy()


def _compare(first: np.ndarray, second: np.ndarray) -> dict[str, Any]:
    welch = judge(first, second)
    pair: dict[str, Any] = {
        "difference": welch.difference,
        "interval": welch.interval,
        "effect_size": None,
        "probability_of_improvement": None,
        "p_values": dict.fromkeys(TESTS),
        "p_values_holm": dict.fromkeys(TESTS),
    }
    if welch.interval is not None:
        all_tied = np.ptp(np.concatenate([first, second])) == 0
        pair["effect_size"] = effect_size(first, second)
        pair["probability_of_improvement"] = probability_higher(first, second)
        pair["p_values"] = {
            "welch": welch.p_value,
            "mann_whitney": 1.0 if all_tied else stats.mannwhitneyu(first, second).pvalue,
            "permutation": permutation_p(first, second),
        }
    return pair
