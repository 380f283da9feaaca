"""Continuous actions, which SAC and TD3 choose and store within [-1, 1]."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlrepro.training.kernels.compilation import kernel
from rlrepro.training.kernels.elementary import Floats, standard_normal, tanh
from rlrepro.training.simulators.generators import Words, generator_at

Doubles = NDArray[np.float64]


class Noise(NamedTuple):
    """The process x' = memory x + sigma normal. Without a sigma there is no noise."""

    state: Floats  # by environment and dimension
    memory: float
    sigma: float


@kernel
def squash(outputs: Floats, dimensions: int) -> Floats:
    """tanh of the first outputs."""
    actions = np.empty(len(outputs) * dimensions, np.float32)
    for d in range(dimensions):
        for i in range(len(outputs)):
            actions[i * dimensions + d] = outputs[i, d]
    for k in range(len(actions)):  # apart, so that it is vectorised
        actions[k] = tanh(actions[k])
    return actions.reshape(len(outputs), dimensions)


@kernel
def add_noise(actions: Floats, noise: Noise, draws: Words) -> None:
    state, memory, sigma = noise
    normal = standard_normal(generator_at(draws, 0), state.size).reshape(state.shape)
    for i in range(len(state)):
        for d in range(state.shape[1]):
            state[i, d] = memory * state[i, d] + sigma * normal[i, d]
            action = actions[i, d] + state[i, d]
            actions[i, d] = math.copysign(1.0, action) if abs(action) > 1 else action


@kernel
def stretch(actions: Floats, low: Doubles, high: Doubles, stretched: NDArray[Any]) -> bool:
    """From [-1, 1] to [low, high]. False if an action is not a number."""
    sound = True
    for i in range(len(actions)):
        for d in range(len(low)):
            action = low[d] + (actions[i, d] + 1.0) / 2 * (high[d] - low[d])
            stretched[i, d] = high[d] if action > high[d] else action
            sound &= math.isfinite(action)
    return sound
