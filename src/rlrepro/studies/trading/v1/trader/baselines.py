"""Scripted arms."""

from typing import Any

import numpy as np


def take_all(env: Any, observation: np.ndarray) -> int:
    return 1


def skip_all(env: Any, observation: np.ndarray) -> int:
    return 0


def take_at_random(env: Any, observation: np.ndarray) -> int:
    return int(env.unwrapped.np_random.integers(2))


def classify(env: Any, observation: np.ndarray, classifier: str) -> int:
    """The vote of `logistic` or `trees`, which the `advice` stage fitted for this seed and fold."""
    return int(env.unwrapped.advised.advice[classifier][env.unwrapped.setup])
