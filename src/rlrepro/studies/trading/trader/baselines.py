"""Scripted arms."""

from typing import Any

import numpy as np

from rlrepro.studies.trading.trader.book import PARTS


def take_all(env: Any, observation: np.ndarray) -> np.ndarray:
    return np.array([1, 1])


def take_at_random(env: Any, observation: np.ndarray, share: float = 0.5) -> np.ndarray:
    return np.array([int(observation[PARTS["draw"]][0] < share), 1])
