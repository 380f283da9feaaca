"""A run's test, played again for its daily returns, decisions and trades."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rlrepro import FinishedRun
from rlrepro.studies.trading.v1.trader.env import FATES, GatesEnv
from rlrepro.studies.trading.v1.trader.ledger import net_return


class Playback(NamedTuple):
    name: str  # the instrument's
    total: float  # the episode's return
    # By date: `return`; the setups of each fate; those decided `correctly`; the trades that were
    # `wins`; and the sums of the trades' returns, `gross` and `net`.
    days: pd.DataFrame
    year: int  # sessions


def play_back(run: FinishedRun) -> Playback:
    episode, played = run.replay(0)
    env = played.unwrapped
    assert isinstance(env, GatesEnv)
    setups = env.setups
    sessions = np.unique(setups.day[env.bars])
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
    days = {"return": env.ledger.daily_returns(env.bars)} | columns
    table = pd.DataFrame(days, pd.DatetimeIndex(setups.dates[sessions], name="date"))
    return Playback(env.instrument.name, episode["return"], table, setups.year)
