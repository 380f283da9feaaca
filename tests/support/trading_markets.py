"""Small markets for the trading study's tests."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rlrepro.studies.trading.settings import Costs

FREE = Costs(commission=0, slippage=0)


def public(name):
    if not (folder := os.environ.get("RLREPRO_PUBLIC_DATA")):
        pytest.skip("RLREPRO_PUBLIC_DATA is not set")
    return Path(folder) / "market" / name


def bars_of(*rows, left=390):
    """One session of (open, high, low, close) bars."""
    table = pd.DataFrame(rows, columns=["open", "high", "low", "close"], dtype=float)
    return table.assign(volume=1.0, day=0, left=left - 5 * np.arange(len(rows)))


def play(env, choose, options=None):
    """Each observation and action of one episode, its return and its last info."""
    observation, _ = env.reset(seed=0, options=options)
    observations, actions, total, done = [], [], 0.0, False
    while not done:
        observations.append(observation)
        actions.append(choose(observation))
        observation, reward, done, _, info = env.step(actions[-1])
        total += reward
    return np.array(observations), np.array(actions), total, info
