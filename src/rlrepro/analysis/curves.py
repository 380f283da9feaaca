"""A logged value over training: of one run, and over the seeds of an arm."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

POINTS = 100
WINDOW = 5  # spans in a moving average: a twentieth of a run


@dataclass(frozen=True)
class Curves:
    """An arm's runs on one grid of steps. A run that ended early keeps its last value."""

    steps: np.ndarray
    seeds: list[int]
    values: np.ndarray  # (seed, step)
    ends: np.ndarray  # each run's last step

    @property
    def mean(self) -> np.ndarray:
        return np.asarray(self.values.mean(axis=0))

    @property
    def spread(self) -> np.ndarray:
        """The standard deviation between seeds. It needs two."""
        return np.asarray((self.values - self.values[0]).std(axis=0, ddof=1))

    @property
    def half_width(self) -> np.ndarray:
        """Of Student's 95% interval for the mean."""
        seeds = len(self.seeds)
        return np.asarray(stdtrit(seeds - 1, 0.975) * self.spread / np.sqrt(seeds))


def series(run: pd.DataFrame, column: str) -> tuple[np.ndarray, np.ndarray]:
    """The steps at which one run has a finite value of `column`, and those values."""
    if column not in run:
        return np.empty(0), np.empty(0)
    values = run[column].to_numpy(dtype=float)
    finite = np.isfinite(values)
    return run["step"].to_numpy(dtype=float)[finite], values[finite]


def moving_average(values: np.ndarray, window: int = WINDOW) -> np.ndarray:
    """Centred, and narrower towards the ends so that it neither lags nor leads.

    >>> moving_average(np.array([0.0, 3, 0, 6, 6]), window=3).tolist()
    [0.0, 1.0, 3.0, 4.0, 6.0]
    """
    index = np.arange(len(values))
    reach = np.minimum(window // 2, np.minimum(index, index[::-1]))
    offsets = np.arange(-(window // 2), window // 2 + 1)
    neighbours = values[np.clip(index[:, None] + offsets, 0, len(values) - 1)]
    inside = np.abs(offsets) <= reach[:, None]
    return np.asarray(np.where(inside, neighbours, 0).sum(axis=1) / (2 * reach + 1))


def drawdown(values: np.ndarray) -> np.ndarray:
    """How far the moving average lies below its best so far."""
    smooth = moving_average(values)
    return np.asarray(np.maximum.accumulate(smooth) - smooth)


def curves_by_arm(
    table: pd.DataFrame, column: str, transform: Callable[[np.ndarray], np.ndarray] | None = None
) -> dict[str, Curves]:
    """The curves of each arm that logged `column`, after `transform` of each run's values."""
    if column not in table or table.empty:
        return {}
    steps, values = table["step"].to_numpy(dtype=float), table[column].to_numpy(dtype=float)
    logged = np.isfinite(values)
    arms, seeds = table["arm"].to_numpy(dtype=object), table["seed"].to_numpy()
    curves = {}
    for arm in dict.fromkeys(arms[logged]):
        of_arm = np.flatnonzero(logged & (arms == arm))
        runs = {int(seed): of_arm[seeds[of_arm] == seed] for seed in np.unique(seeds[of_arm])}
        ends = np.array([steps[rows[-1]] for rows in runs.values()])
        grid = np.unique(steps[of_arm])
        if len(grid) > POINTS:
            grid = np.linspace(grid[0], grid[-1], POINTS)
        on_grid = [
            np.interp(grid, steps[rows], transform(values[rows]) if transform else values[rows])
            for rows in runs.values()
        ]
        curves[arm] = Curves(grid, list(runs), np.array(on_grid), ends)
    return curves
