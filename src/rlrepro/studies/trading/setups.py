"""Detect setups, and gather what is known at each, its period, and how its trades would end."""

import numpy as np
import pandas as pd

from rlrepro import InputError
from rlrepro.studies.trading import indicators
from rlrepro.studies.trading.own_rules import checked_setups
from rlrepro.studies.trading.settings import Costs, PeriodSettings
from rlrepro.studies.trading.v1.trader.stored import (
    PERIODS,
    RECENT,
    SEQUENCE,
    STOPS,
    TARGETS,
    Setups,
)

MIN_TRAINING = 30  # sessions, of which the first eight only fill the longest look-back
MAX_HOLD = 78  # bars, which matters in markets that do not close
CLOSING = 15  # minutes before the close from which trades are closed, so two bars may be missing
LAST_ENTRY = 15  # minutes before that
REMEMBERED = 40  # sessions that show how early the bars may end
MIN_SETUPS = 10  # in each period
LIMIT = 5.0
# Columns that change sign with the direction, and the fixed factors that bring them near 1.
SIGNED_STRUCTURE = {
    "vote": 4.0,
    "vote_signal": 4.0,
    "kernel_distance": 1.0,
    "kernel_slope": 5.0,
    "level_distance": 0.5,
}
SIGNED_TACTICAL = {"distance": 1.0, "momentum": 0.5}


def detect(tactical: pd.DataFrame, visible: pd.DataFrame) -> np.ndarray:
    """For each bar 1, -1 or 0: a return into a gap, with the vote and the slope on its side."""
    direction = ((tactical["bullish"] - tactical["bearish"]) * tactical["returned"]).to_numpy()
    agree = (np.sign(visible[["vote", "kernel_slope"]].to_numpy()) == direction[:, None]).all(
        axis=1
    )
    return np.where(agree, direction, 0).astype(np.int64)


def find_setups(
    bars: pd.DataFrame, periods: PeriodSettings, costs: Costs, rule: str | None = None
) -> Setups:
    day, dates = pd.factorize(bars["day"])
    folds = split(len(dates), periods)
    atr = indicators.average_true_range(bars)
    slow = indicators.half_hours(bars)
    closed = indicators.latest_closed(slow, bars)
    slow_rows, fast_rows = (
        indicators.structure_rows(bars, slow),
        indicators.tactical_rows(bars, atr),
    )

    directions = checked_setups(rule, bars) if rule else detect(fast_rows, slow_rows.iloc[closed])
    spare = minutes_to_trade(bars)
    # An order that no bar fills before the closing time expires, and is no trade.
    fills = np.append((day[1:] == day[:-1]) & (spare[1:] > 0), False)
    tradable = (closed >= SEQUENCE[0]) & (spare - 5 >= LAST_ENTRY) & fills
    bar = np.flatnonzero((directions != 0) & tradable)
    direction, row = directions[bar], closed[bar]
    _require_enough(day[bar], folds)

    levels = slow_rows[list(indicators.LEVELS)].to_numpy()[row] / [2, 1, 2, 1]
    distance = atr.to_numpy()[bar]
    risk = np.multiply.outer(distance, STOPS)[:, :, None]
    exit_bar, exit_price, reason = exits(bars, bar, direction, risk, risk * TARGETS)
    return Setups(
        time=bars.index.tz_localize(None).to_numpy("datetime64[s]"),
        open=bars["open"].to_numpy(),
        close=bars["close"].to_numpy(),
        day=day,
        dates=dates.to_numpy().astype("datetime64[D]"),
        folds=folds,
        costs=np.array([costs.commission, costs.slippage]) / 1e4,
        signatures=indicators.regime_rows(bars, slow),
        signature_day=day[slow["last"]],
        bar=bar,
        row=row,
        direction=direction,
        structure=_matrices(
            slow_rows[list(indicators.STRUCTURE_COLUMNS)],
            row,
            direction,
            SIGNED_STRUCTURE,
        ),
        tactical=_matrices(
            fast_rows[list(indicators.TACTICAL_COLUMNS)],
            bar,
            direction,
            SIGNED_TACTICAL,
        ),
        levels=np.where(direction[:, None] > 0, levels, levels[:, [2, 3, 0, 1]]).astype(np.float32),
        context=_context(bars, atr, fast_rows, slow_rows["atr"].to_numpy()[closed], directions)[
            bar
        ],
        planted=bars["regime"].to_numpy()[bar] if "regime" in bars else np.full(len(bar), -1),
        exit_bar=exit_bar,
        exit_price=exit_price,
        reason=reason,
    )


def _require_enough(day: np.ndarray, folds: np.ndarray) -> None:
    for fold, periods in enumerate(folds):
        for name, (start, stop) in zip(PERIODS, periods, strict=True):
            if (count := ((day >= start) & (day < stop)).sum()) < MIN_SETUPS:
                raise InputError(
                    f"the {name} period of fold {fold} holds {count} setups, and needs "
                    f"{MIN_SETUPS}; bring more bars, or change `periods`"
                )


def _matrices(
    table: pd.DataFrame,
    last: np.ndarray,
    direction: np.ndarray,
    signed: dict[str, float],
) -> np.ndarray:
    """The rows up to each setup, oldest first, with positive meaning in the setup's favour."""
    matrices = table.to_numpy(np.float32)[last[:, None] + np.arange(1 - RECENT, 1)]
    for name, factor in signed.items():
        matrices[:, :, table.columns.get_loc(name)] *= factor * direction[:, None]
    return matrices.clip(-LIMIT, LIMIT)


def _context(
    bars: pd.DataFrame, atr: pd.Series, fast: pd.DataFrame, slow_atr: np.ndarray, side: np.ndarray
) -> np.ndarray:
    """The 13 inputs that the risk ensemble and the classifiers have, and the gates do not."""
    close = bars["close"]
    change = np.log(close).diff()
    columns = [
        side,
        np.log(atr / close),
        np.log(atr / slow_atr),
        bars["left"] / 390,
        *(change.rolling(length).std() * close / atr for length in (12, 78)),
        *(side * close.diff(length) / atr for length in (12, 78)),
        side * (close - bars.groupby("day")["open"].transform("first")) / atr,
        side * (close - bars["open"]) / atr,
        (bars["high"] - bars["low"]) / atr,
        fast["width"],
        fast["volume_ratio"].rolling(12).mean(),
    ]
    return np.nan_to_num(np.column_stack(columns)).astype(np.float32)


def split(days: int, settings: PeriodSettings) -> np.ndarray:
    """Sessions [start, stop) with the shape (fold, period, 2). The last test ends with the data.

    >>> split(100, PeriodSettings(validation=10, test=20, purge=5, folds=2)).tolist()
    [[[0, 40], [45, 55], [60, 80]], [[0, 60], [65, 75], [80, 100]]]
    """
    held_out = settings.folds * settings.test + settings.validation + 2 * settings.purge
    if days < held_out + MIN_TRAINING:
        raise InputError(
            f"the bars cover {days} sessions, and these periods need {held_out + MIN_TRAINING}; "
            "bring more bars, or shorten `periods`"
        )
    folds = []
    for test in range(days - settings.folds * settings.test, days, settings.test):
        validation = test - settings.purge - settings.validation
        folds.append(
            [
                (0, validation - settings.purge),
                (validation, validation + settings.validation),
                (test, test + settings.test),
            ]
        )
    return np.array(folds)


def minutes_to_trade(bars: pd.DataFrame) -> np.ndarray:
    """From each bar's start to the time from which its session's trades are closed.

    No trader knows that a bar is the session's last. So where bars end early, as in a thin market
    or before a weekend, closing starts as early as the second earliest end of the sessions before.
    """
    ends = bars.groupby("day")["left"].last()
    recent = ends.shift().rolling(REMEMBERED, min_periods=2)
    closing = recent.apply(lambda left: np.sort(left[left > 0])[-2], raw=True).fillna(0)
    return np.asarray(bars["left"] - bars["day"].map(closing.clip(lower=CLOSING)))


def exits(
    bars: pd.DataFrame,
    signal: np.ndarray,
    direction: np.ndarray,
    risk: np.ndarray,
    gain: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bar, quoted price and reason (an index of `REASONS`) of each trade's exit.

    This alone looks ahead: its results pay rewards, and are never observed. `risk` and `gain` may
    have further axes of choices, and then so has the result.

    A trade enters at the open after its `signal` bar, with a stop `risk` and a target `gain` away
    from that open. A bar that opens beyond either fills at its open, and one that reaches either
    later fills at the next open. What remains is sold at the first open from the session's closing
    time on. If the session has no such bar, it is held to the next one's first open.
    """
    rows = signal[:, None] + 1 + np.arange(MAX_HOLD + 1)
    past_end = rows >= len(bars)
    rows = np.minimum(rows, len(bars) - 1)
    opens, high, low, day = (bars[name].to_numpy()[rows] for name in ("open", "high", "low", "day"))
    opens = np.where(past_end, bars["close"].iloc[-1], opens)
    closing = minutes_to_trade(bars)[rows] <= 0
    timed_out = past_end | closing | (day != bars["day"].to_numpy()[signal, None])
    timed_out[:, -1] = True

    # Prices are signed by direction, so that a short reads like a long.
    side = direction[:, None]
    opens, worst, best = (
        side * opens,
        np.where(side > 0, low, -high),
        np.where(side > 0, high, -low),
    )
    risk, gain = np.broadcast_arrays(risk, gain)
    bar, reason = np.empty(risk.shape, np.int64), np.empty(risk.shape, np.int8)
    for choice in np.ndindex(risk.shape[1:]):
        stop, target = opens[:, 0] - risk[:, *choice], opens[:, 0] + gain[:, *choice]
        ends = timed_out | (worst <= stop[:, None]) | (best >= target[:, None])
        at = np.arange(len(signal)), ends.argmax(axis=1)
        cases = [opens[at] <= stop, opens[at] >= target, timed_out[at], worst[at] <= stop]
        # Prices jump past a level. Filling at the level itself would pay the jump to every stop,
        # and so a tight stop with a far target would have an edge in a random walk.
        bar[:, *choice] = rows[at] + (past_end[at] | ~np.any(cases[:3], axis=0))
        reason[:, *choice] = np.select(cases, [0, 1, 2, 0], 1)
    price = np.append(bars["open"], bars["close"].iloc[-1])[bar]
    return np.minimum(bar, len(bars) - 1), price, reason
