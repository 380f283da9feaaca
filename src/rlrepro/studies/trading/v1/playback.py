"""A run's test, played again for its daily returns, decisions and trades, and runs joined."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rlrepro import FinishedRun, InputError
from rlrepro.studies.trading.v1.trader.env import FATES, GatesEnv
from rlrepro.studies.trading.v1.trader.ledger import UNIT, Order, net_return


class Playback(NamedTuple):
    name: str  # the instrument's
    total: float  # the episode's return
    # By date: `return`; the setups of each fate; those decided `correctly`; the trades that were
    # `wins`; and the sums of the trades' returns, `gross` and `net`. Then the `positions` opened,
    # the share of the session with one (`in_market`), and the mean share of equity in them
    # (`exposure`).
    days: pd.DataFrame
    year: int  # sessions
    overnight: list[float]  # the net return of each trade that outlasted its session


def play_back(run: FinishedRun) -> Playback:
    episode, played = run.replay(0)
    env = played.unwrapped
    assert isinstance(env, GatesEnv)
    setups = env.setups
    sessions = np.unique(setups.day[env.bars.start : env.bars.stop])
    decisions = pd.DataFrame(env.decisions, columns=["setup", "fate", "profitable"])
    decided, fate = decisions["setup"].to_numpy(int), decisions["fate"].to_numpy(str)
    taken, profitable = fate == "trades", decisions["profitable"].to_numpy(bool)
    orders = [env.advised.orders[setup] for setup in decided]
    gross = np.array([net_return(o.direction, o.entry, o.exit, (0, 0)) for o in orders])
    marks = {name: fate == name for name in FATES} | {
        "correctly": taken == profitable,
        "wins": taken & profitable,
        "gross": taken * gross,
        "net": taken * np.take(env.advised.results, decided),
    }
    day = np.searchsorted(sessions, setups.day[setups.bar[decided]])
    columns = {name: np.bincount(day, mark, len(sessions)) for name, mark in marks.items()}
    placed = [trade.order for trade in env.ledger.trades]
    opened = np.searchsorted(sessions, setups.day[[order.bar for order in placed]])
    columns["positions"] = np.bincount(opened, minlength=len(sessions))
    days = {"return": env.ledger.daily_returns(env.bars)} | columns | _exposure(env, placed)
    table = pd.DataFrame(days, pd.DatetimeIndex(setups.dates[sessions], name="date"))
    overnight = [
        float(net_return(order.direction, order.entry, order.exit, setups.costs))
        for order in placed
        if setups.day[order.exit_bar] > setups.day[order.bar]
    ]
    return Playback(env.instrument.name, episode["return"], table, setups.year, overnight)


def _exposure(env: GatesEnv, orders: list[Order]) -> dict[str, np.ndarray]:
    """For each session, as means over its bars."""
    units = np.zeros(len(env.setups.day))
    for order in orders:
        units[order.bar + 1 : order.exit_bar] += order.units
    within = slice(env.bars.start, env.bars.stop)
    day = env.setups.day[within] - env.setups.day[within.start]
    marks = {"in_market": units[within] > 0, "exposure": UNIT * units[within]}
    return {name: np.bincount(day, mark) / np.bincount(day) for name, mark in marks.items()}


def joined(played: Sequence[Playback]) -> pd.DataFrame:
    """One seed's days, with each instrument's folds end to end and an equal share in each.

    The shares are rebalanced daily, and an instrument's is idle on a day that it lacks.
    """
    days = pd.concat([playback.days.assign(instrument=playback.name) for playback in played])
    if days.set_index("instrument", append=True).index.has_duplicates:
        raise InputError(
            "a backtest joins each seed's test periods, so it needs just one task for each "
            "instrument and fold"
        )
    if len({playback.year for playback in played}) > 1:
        raise InputError(
            "the instruments trade on different days of the week, so a portfolio has no one "
            "length of year; set the market's `portfolio: false`, and remove `joined`"
        )
    instruments = days.pop("instrument").nunique()
    sums = days.groupby("date").sum()
    sums[["return", "in_market", "exposure"]] /= instruments
    return sums
