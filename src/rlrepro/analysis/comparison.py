"""Descriptive statistics of arms, and the classical tests of two."""

import math
import statistics
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from rlrepro.analysis.estimates import Sample, mean
from rlrepro.analysis.verdicts import mean_interval

TESTS = ("welch", "mann_whitney", "permutation")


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


def further_tests(first: np.ndarray, second: np.ndarray) -> dict[str, Any]:
    """Of two arms on one task, over seeds alone."""
    all_tied = np.ptp(np.concatenate([first, second])) == 0
    return {
        "effect_size": effect_size(first, second),
        "p_values": {
            "welch": mean(Sample([first])).minus(mean(Sample([second]))).p_value(),
            "mann_whitney": 1.0 if all_tied else stats.mannwhitneyu(first, second).pvalue,
            "permutation": permutation_p(first, second),
        },
    }


def effect_size(first: np.ndarray, second: np.ndarray) -> float | None:
    """Hedges' g: the difference in pooled standard deviations, corrected for few seeds."""
    freedom = len(first) + len(second) - 2
    squares = sum(statistics.pvariance(arm.tolist()) * len(arm) for arm in (first, second))
    if not squares:
        return None
    difference = statistics.mean(first.tolist()) - statistics.mean(second.tolist())
    return float(difference / math.sqrt(squares / freedom) * (1 - 3 / (4 * freedom - 1)))


def permutation_p(first: np.ndarray, second: np.ndarray) -> float:
    """The share of relabellings whose means lie at least as far apart as the real ones."""

    def distance(one: np.ndarray, other: np.ndarray, axis: int) -> np.ndarray:
        return np.asarray(abs(one.mean(axis) - other.mean(axis)))

    centre = np.concatenate([first, second]).mean()  # or rounding would split the ties
    arms = (first - centre, second - centre)
    return float(stats.permutation_test(arms, distance, alternative="greater", rng=0).pvalue)
