"""Depth-3 path signatures, the rows of a regime sequence."""

import numpy as np
import pandas as pd

from rlrepro.studies.trading.features.gaps import log_volume_ratio

WINDOW = 24  # five-minute bars in each path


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
