"""Where a trade ends. This alone looks ahead: its results pay rewards, and are never observed."""

import numpy as np
import pandas as pd

MAX_HOLD = 78  # bars, which matters in markets that do not close


def exits(
    bars: pd.DataFrame,
    signal: np.ndarray,
    direction: np.ndarray,
    risk: np.ndarray,
    gain: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bar, quoted price and reason (an index of `book.REASONS`) of each trade's exit.

    A trade enters at the open after its `signal` bar, with a stop `risk` and a target `gain` away
    from that open. A bar that opens beyond either fills at its open, and one that reaches both
    fills at the stop. What remains is sold at the open of the session's last five minutes or,
    if that bar is missing, at the next open there is.
    """
    rows = signal[:, None] + 1 + np.arange(MAX_HOLD + 1)
    past_end = rows >= len(bars)
    rows = np.minimum(rows, len(bars) - 1)
    opens, high, low, day, left = (
        bars[name].to_numpy()[rows] for name in ("open", "high", "low", "day", "left")
    )
    opens = np.where(past_end, bars["close"].iloc[-1], opens)
    timed_out = past_end | (left <= 5) | (day != bars["day"].to_numpy()[signal, None])
    timed_out[:, -1] = True

    # Prices are signed by direction, so that a short reads like a long.
    side = direction[:, None]
    opens, worst, best = (
        side * opens,
        np.where(side > 0, low, -high),
        np.where(side > 0, high, -low),
    )
    stop, target = opens[:, 0] - risk, opens[:, 0] + gain
    ends = timed_out | (worst <= stop[:, None]) | (best >= target[:, None])
    at = np.arange(len(signal)), ends.argmax(axis=1)
    cases = [opens[at] <= stop, opens[at] >= target, timed_out[at], worst[at] <= stop]
    price = np.select(cases, [opens[at], opens[at], opens[at], stop], target)
    return rows[at], direction * price, np.select(cases, [0, 1, 2, 0], 1)
