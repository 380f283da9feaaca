"""Whether and when one run's training return settled, and where it is heading."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from rlrepro.analysis.curves import WINDOW, moving_average, series

MIN_SPANS = 15
Status = Literal["converged", "rising", "falling", "unsettled", "flat", "too short"]


@dataclass(frozen=True)
class Returns:
    """The mean training return in each span of one run."""

    steps: np.ndarray
    values: np.ndarray
    signs: np.ndarray  # 1 or -1 where all of a span's episodes are known to have that sign

    @classmethod
    def of(cls, training: pd.DataFrame, column: str = "return") -> "Returns":
        steps, values = series(training, column)
        signs = np.zeros(len(steps))
        if {f"{column}_min", f"{column}_max"} <= set(training):
            rows = training[np.isfinite(training[column])]
            lowest, highest = (
                np.sign(rows[f"{column}_{end}"]).to_numpy() for end in ("min", "max")
            )
            signs = np.sign(lowest + highest)
        return cls(steps, values, signs)

    def split(self, starts: Sequence[float]) -> list["Returns"]:
        """A part for each curriculum stage."""
        cuts = np.searchsorted(self.steps, [start for start in starts if start > 0], "right")
        if not len(cuts):
            return [self]  # with all that it has worked out
        return list(
            map(Returns, *(np.split(part, cuts) for part in (self.steps, self.values, self.signs)))
        )

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def smooth(self) -> np.ndarray:
        """The moving average, with full windows at the ends too."""
        inner = moving_average(self.values)[WINDOW // 2 : -(WINDOW // 2)]
        return np.pad(inner, WINDOW // 2, mode="edge")

    @cached_property
    def noise(self) -> float:
        """The deviation of a span around the curve, from second differences of neighbours."""
        return float(np.abs(np.diff(self.values, 2)).mean() * np.sqrt(np.pi / 12))

    @property
    def start(self) -> float:
        return float(self.values[:3].mean())

    @property
    def final(self) -> float:
        return float(self.values[-max(3, len(self) // 10) :].mean())

    @cached_property
    def improved(self) -> bool:
        """Whether some stretch lies clearly above an earlier one: 4.5 standard errors."""
        return any(gains.max() > 4.5 for gains in self._gains)

    @property
    def ends_higher(self) -> bool:
        """Whether the last fifth lies 3 standard errors above the start."""
        return any(gains[-1] > 3 for gains in self._gains)

    @cached_property
    def _gains(self) -> list[np.ndarray]:
        """By how many standard errors each later fifth exceeds the first 3 spans, and fifth."""
        fifth = max(WINDOW, len(self) // 5)
        means = np.lib.stride_tricks.sliding_window_view(self.values, fifth).mean(axis=1)
        noise = self.noise
        if len(self) >= 10 * WINDOW:  # a curve that wanders is noisier than its neighbours show
            bends = (
                self.smooth[2 * WINDOW :]
                - 2 * self.smooth[WINDOW:-WINDOW]
                + self.smooth[: -2 * WINDOW]
            )
            noise = max(noise, np.median(np.abs(bends)) / 0.6745 * np.sqrt(WINDOW / 6))
        return [
            (means[first:] - self.values[:first].mean() - self.rounding)
            / max(noise * np.sqrt(1 / first + 1 / fifth), 1e-100)
            for first in (3, fifth)
        ]

    @property
    def rounding(self) -> float:
        return float(1e-9 * np.abs(self.values).max())


@dataclass(frozen=True)
class Convergence:
    status: Status
    converged: bool = False
    step: int | None = None  # from which the moving average stays near its final level
    final_return: float | None = None
    trend: Literal["rising", "falling", "flat"] | None = None  # over the last third
    slope: float | None = None  # Theil and Sen's, in return per 1,000 steps


def convergence(returns: Returns) -> Convergence:
    if len(returns) < MIN_SPANS:
        return Convergence("too short")
    band = max(0.1 * np.ptp(returns.smooth), 3 * returns.noise / np.sqrt(WINDOW), returns.rounding)
    third = len(returns) // 3
    steps, values = returns.steps[-third:], returns.values[-third:]
    slope = float(stats.theilslopes(values, steps).slope)
    trend: Literal["rising", "falling", "flat"] = "flat"
    # A trend must be both large enough to matter and unlikely to be chance.
    if abs(slope) * np.ptp(steps) > band / 2 and stats.kendalltau(steps, values).pvalue < 0.01:
        trend = "rising" if slope > 0 else "falling"

    outside = np.flatnonzero(np.abs(returns.smooth - returns.final) > band)
    settled = int(outside[-1]) + 1 if len(outside) else 0
    still_moving = trend != "flat" and abs(slope) * np.ptp(steps) > 0.1 * np.ptp(returns.smooth)
    status: Status = "converged"
    if settled > 0.8 * len(returns) or still_moving:
        status = "unsettled" if trend == "flat" else trend
    elif not returns.improved:
        status = "flat"
    step = int(returns.steps[settled]) if status == "converged" else None
    return Convergence(status, step is not None, step, returns.final, trend, 1000 * slope)
