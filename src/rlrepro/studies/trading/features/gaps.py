"""Three-bar gaps, and the tactical matrix's seven columns."""

from typing import NamedTuple

import numpy as np
import pandas as pd

LIFETIME = 30  # bars for which a gap waits for price to return
VOLUME_BARS = 20
COLUMNS = ("bullish", "bearish", "distance", "age", "returned", "momentum", "volume_ratio")


class Gap(NamedTuple):
    direction: int  # 1 if price jumped up
    near: float  # the edge that a returning price meets first
    far: float
    bar: int


class OpenGaps:
    """The session's gaps that price has not yet returned into, oldest first."""

    def __init__(self) -> None:
        self.gaps: list[Gap] = []
        self._bar = -1
        self._recent: list[tuple[float, float]] = []

    def step(self, high: float, low: float, new_session: bool) -> Gap | None:
        """Take in a closed bar, and give the newest gap that it returned into."""
        self._bar += 1
        if new_session:
            self.gaps, self._recent = [], []
        returned, waiting = None, []
        for gap in self.gaps:
            if low <= gap.near if gap.direction > 0 else high >= gap.near:
                returned = gap
            elif self._bar - gap.bar < LIFETIME:
                waiting.append(gap)
        if len(self._recent) == 2:
            first_high, first_low = self._recent[0]
            if low > first_high:
                waiting.append(Gap(1, low, first_high, self._bar))
            elif high < first_low:
                waiting.append(Gap(-1, high, first_low, self._bar))
        self.gaps, self._recent = waiting, [*self._recent[-1:], (high, low)]
        return returned


def tactical_rows(bars: pd.DataFrame, atr: pd.Series) -> pd.DataFrame:
    """COLUMNS and the gap's `width` for each bar. Prices are in ATRs.

    A row describes the gap that its bar returned into, or else the newest open one.
    """
    gaps, rows = OpenGaps(), []
    starts = bars["day"] != bars["day"].shift()
    columns = (bars["high"], bars["low"], bars["close"], atr, starts)
    for bar, (high, low, close, scale, start) in enumerate(zip(*columns, strict=True)):
        returned = gaps.step(high, low, start)
        if gap := returned or (gaps.gaps[-1] if gaps.gaps else None):
            distance = (close - (gap.near + gap.far) / 2) / scale
            age, width = (bar - gap.bar) / LIFETIME, abs(gap.near - gap.far) / scale
            rows.append(
                (gap.direction > 0, gap.direction < 0, distance, age, bool(returned), width)
            )
        else:
            rows.append((False, False, 0.0, 0.0, False, 0.0))
    table = pd.DataFrame(rows, index=bars.index, columns=[*COLUMNS[:5], "width"], dtype=float)
    table["momentum"] = bars["close"].diff(5) / atr
    table["volume_ratio"] = log_volume_ratio(bars["volume"], VOLUME_BARS)
    return table.fillna(0.0)


def log_volume_ratio(volume: pd.Series, bars: int) -> pd.Series:
    """The logarithm of volume over its recent mean, within ±3, and 0 where nothing traded."""
    ratio = volume / volume.rolling(bars, min_periods=1).mean()
    return np.log(ratio.fillna(1.0).clip(np.exp(-3), np.exp(3)))
