"""What is known of the market at each bar: gaps, half-hour structure and path signatures.

Every value depends on closed bars alone.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

LIFETIME = 30  # bars for which a gap waits for price to return
VOLUME_BARS = 20
TACTICAL_COLUMNS = ("bullish", "bearish", "distance", "age", "returned", "momentum", "volume_ratio")
STRUCTURE_COLUMNS = (
    *("vote", "vote_signal", "kernel_distance", "kernel_slope"),
    *("level_distance", "level_strength", "hour_sine", "hour_cosine"),
)
LEVELS = ("above", "above_strength", "below", "below_strength")
PROFILE_BARS = 390  # five-minute bars in the volume profile: a week of a stock exchange
PROFILE_BINS = 40
FAR = 5.0  # ATRs: the distance given to a level that is further away, or absent
WINDOW = 24  # five-minute bars in each signature's path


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
    """TACTICAL_COLUMNS and the gap's `width` for each bar. Prices are in ATRs.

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
    table = pd.DataFrame(
        rows, index=bars.index, columns=[*TACTICAL_COLUMNS[:5], "width"], dtype=float
    )
    table["momentum"] = bars["close"].diff(5) / atr
    table["volume_ratio"] = log_volume_ratio(bars["volume"], VOLUME_BARS)
    return table.fillna(0.0)


def log_volume_ratio(volume: pd.Series, bars: int) -> pd.Series:
    """The logarithm of volume over its recent mean, within ±3, and 0 where nothing traded."""
    ratio = volume / volume.rolling(bars, min_periods=1).mean()
    return np.log(ratio.fillna(1.0).clip(np.exp(-3), np.exp(3)))


def half_hours(bars: pd.DataFrame) -> pd.DataFrame:
    """Bars indexed by the time at which they close. `last` is the row of their last part."""
    start = bars.index - pd.to_timedelta(bars["minute"].to_numpy() % 30, unit="min")
    parts = bars.assign(last=np.arange(len(bars)), hour=bars["hour"] - bars["minute"] % 30 / 60)
    merge = {"high": "max", "low": "min", "close": "last", "hour": "first", "last": "last"}
    return parts.groupby(start + pd.Timedelta(minutes=30)).agg(merge)


def latest_closed(slow: pd.DataFrame, bars: pd.DataFrame) -> np.ndarray:
    """For each five-minute bar, the row of the last half hour that is over when it closes."""
    return slow.index.searchsorted(bars.index + pd.Timedelta(minutes=5), side="right") - 1


def average_true_range(bars: pd.DataFrame, length: int = 14) -> pd.Series:
    """Wilder's ATR. It is at least a millionth of the price, so that it can divide."""
    before = bars["close"].shift().fillna(bars["close"])
    true_range = np.maximum(bars["high"], before) - np.minimum(bars["low"], before)
    return np.maximum(true_range.ewm(alpha=1 / length, adjust=False).mean(), 1e-6 * bars["close"])


def rsi(close: pd.Series, length: int) -> pd.Series:
    """Wilder's relative strength index, from 0 to 100."""
    change = close.diff().fillna(0.0)
    rises = change.clip(lower=0).ewm(alpha=1 / length, adjust=False).mean()
    moves = change.abs().ewm(alpha=1 / length, adjust=False).mean()
    return (100 * rises / moves).fillna(50.0)


def trailing_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`weights[i]` applies to the value i bars ago. The first bars use the weights that fit."""
    return lfilter(weights, 1, values) / lfilter(weights, 1, np.ones(len(values)))


def weighted_mean(values: np.ndarray, length: int) -> np.ndarray:
    return trailing_mean(values, np.arange(length, 0, -1.0))


def kernel_average(close: np.ndarray, bandwidth: float = 8, alpha: float = 8) -> np.ndarray:
    """Nadaraya-Watson over past bars alone, with weights (1 + i² / (2 alpha h²)) ** -alpha."""
    ago = np.arange(50.0)
    return trailing_mean(close, (1 + ago**2 / (2 * alpha * bandwidth**2)) ** -alpha)


def momentum_vote(
    close: pd.Series, neighbours: int = 50, memory: int = 1000, horizon: int = 4
) -> np.ndarray:
    """MLMI, from -1 to 1: did price rise after the past bars with the most similar RSIs?

    A bar votes only once the `horizon` bars after it have closed.
    """
    fast, slow = (weighted_mean(rsi(close, length).to_numpy(), 20) for length in (5, 20))
    prices = close.to_numpy()
    rose = np.sign(prices[horizon:] - prices[:-horizon])
    votes = np.zeros(len(prices))
    for bar in range(neighbours + horizon, len(prices)):
        known = slice(max(0, bar - horizon + 1 - memory), bar - horizon + 1)
        distance = (fast[known] - fast[bar]) ** 2 + (slow[known] - slow[bar]) ** 2
        # Ties all vote, so that the result does not depend on the sorting routine.
        nearest = distance <= np.partition(distance, neighbours - 1)[neighbours - 1]
        votes[bar] = rose[known][nearest].mean()
    return votes


def low_volume_levels(price: np.ndarray, volume: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The troughs of a volume profile, in rising order, and their strengths.

    Strength is the share by which a trough lies under the lower of the peaks on its two sides.
    """
    low, step = price.min(), np.ptp(price) / PROFILE_BINS
    if step == 0:
        return np.empty(0), np.empty(0)
    bins = np.minimum((price - low) / step, PROFILE_BINS - 1).astype(int)
    profile = np.convolve(np.bincount(bins, volume, PROFILE_BINS), [1, 2, 1], "same")
    troughs = 1 + np.flatnonzero((profile[1:-1] < profile[:-2]) & (profile[1:-1] <= profile[2:]))
    peak = np.minimum(np.maximum.accumulate(profile), np.maximum.accumulate(profile[::-1])[::-1])
    troughs = troughs[peak[troughs] > profile[troughs]]
    return low + (troughs + 0.5) * step, 1 - profile[troughs] / peak[troughs]


def structure_rows(bars: pd.DataFrame, slow: pd.DataFrame) -> pd.DataFrame:
    """STRUCTURE_COLUMNS, LEVELS and `atr` for each half hour. Prices are in half-hour ATRs."""
    atr, close = average_true_range(slow).to_numpy(), slow["close"].to_numpy()
    typical = bars[["high", "low", "close"]].mean(axis=1).to_numpy()
    volume = bars["volume"].to_numpy()
    levels = np.tile([FAR, 0.0, FAR, 0.0], (len(slow), 1))
    for row, last in enumerate(slow["last"]):
        window = slice(max(0, last + 1 - PROFILE_BARS), last + 1)
        prices, strengths = low_volume_levels(typical[window], volume[window])
        above = np.searchsorted(prices, close[row])
        if above < len(prices):
            levels[row, :2] = min(FAR, (prices[above] - close[row]) / atr[row]), strengths[above]
        if above > 0:
            distance = (close[row] - prices[above - 1]) / atr[row]
            levels[row, 2:] = min(FAR, distance), strengths[above - 1]

    table = pd.DataFrame(levels, index=slow.index, columns=LEVELS)
    vote, average = momentum_vote(slow["close"]), kernel_average(close)
    nearer_above = table["above"] < table["below"]
    angle = 2 * np.pi * slow["hour"] / 24
    return table.assign(
        vote=vote,
        vote_signal=weighted_mean(vote, 20),
        kernel_distance=(close - average) / atr,
        kernel_slope=np.diff(average, prepend=average[0]) / atr,
        level_distance=table["above"].where(nearer_above, -table["below"]),
        level_strength=table["above_strength"].where(nearer_above, table["below_strength"]),
        hour_sine=np.sin(angle),
        hour_cosine=np.cos(angle),
        atr=atr,
    )


def signature(steps: np.ndarray) -> np.ndarray:
    """The iterated integrals of piecewise linear paths: (paths, steps, d) to (paths, d + d² + d³).

    By Chen's identity, each step x multiplies the signature by exp(x) = 1 + x + x²/2 + x³/6.

    >>> signature(np.array([[[2.0]]])).round(3)
    array([[2.   , 2.   , 1.333]])
    """
    paths, _, channels = steps.shape
    first, second, third = (np.zeros((paths, channels**depth)) for depth in (1, 2, 3))

    def outer(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return (left[:, :, None] * right[:, None, :]).reshape(paths, -1)

    for step in steps.swapaxes(0, 1):
        third += outer(second + outer(first / 2 + step / 6, step), step)
        second += outer(first + step / 2, step)
        first += step
    return np.concatenate([first, second, third], axis=1)


def regime_rows(bars: pd.DataFrame, slow: pd.DataFrame) -> np.ndarray:
    """155 terms for each half hour, from time, return, absolute return, range and volume."""
    same_day = bars["day"] == bars["day"].shift()
    change = 100 * np.log(bars["close"] / bars["close"].shift().where(same_day, bars["open"]))
    channels = [
        np.ones(len(bars)),
        change,
        change.abs(),
        100 * np.log(bars["high"] / bars["low"]),
        log_volume_ratio(bars["volume"], 390),
    ]
    steps = np.pad(np.column_stack(channels) / WINDOW, ((WINDOW - 1, 0), (0, 0)))
    return signature(steps[slow["last"].to_numpy()[:, None] + np.arange(WINDOW)]).astype(np.float32)
