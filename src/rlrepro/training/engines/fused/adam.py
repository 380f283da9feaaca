"""Gradient clipping and Adam, over flat arrays of all parameters."""

import math

import numpy as np

from rlrepro.training.kernels.compilation import kernel
from rlrepro.training.kernels.elementary import Floats, exp, log
from rlrepro.training.kernels.lanes import LANES, add_to, fma, load, repeat

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-5  # Stable-Baselines3's for PPO

# The moments of a dead unit decay into subnormal numbers, which many CPUs are very slow with.
NEGLIGIBLE = np.float32(1e-30)


@kernel
def clip_norm(gradient: Floats, max_norm: float) -> None:
    """g *= min(1, max_norm / (|g| + 1e-6)). The length of g is a whole number of vectors."""
    rows = gradient.reshape((len(gradient) // LANES, LANES))
    squares = repeat(0.0)
    for i in range(len(rows)):
        squares = fma(load(rows, i, 0), load(rows, i, 0), squares)
    lanes = np.zeros((1, LANES), np.float32)
    add_to(lanes, 0, 0, squares)
    total = 0.0
    for j in range(LANES):
        total += lanes[0, j]
    scale = np.float32(max_norm / (math.sqrt(total) + 1e-6))
    if not scale >= 1:
        for i in range(len(gradient)):
            gradient[i] *= scale


@kernel
def adam_step(
    parameters: Floats,
    gradient: Floats,
    mean: Floats,
    square: Floats,
    step: int,
    rate: float,
    epsilon: float,
) -> None:
    """Algorithm 1 of Kingma and Ba 2015 (arXiv:1412.6980). Steps count from 1."""
    step_size = np.float32(rate / (1 - exp(step * log(BETA_1))))
    correction = np.float32(1 / math.sqrt(1 - exp(step * log(BETA_2))))
    for i in range(len(parameters)):
        g = gradient[i]
        m = fma(g - mean[i], 1 - BETA_1, mean[i])
        v = fma(g * np.float32(1 - BETA_2), g, square[i] * np.float32(BETA_2))
        parameters[i] -= step_size * m / fma(np.sqrt(v), correction, epsilon)
        mean[i] = np.float32(0) if abs(m) < NEGLIGIBLE else m
        square[i] = np.float32(0) if v < NEGLIGIBLE else v
