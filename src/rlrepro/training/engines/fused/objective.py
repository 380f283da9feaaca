"""PPO's advantages and losses. Equation numbers are those of Schulman et al. 2017, "Proximal
Policy Optimization Algorithms" (arXiv:1707.06347). Sums run in float64.
"""

import math

import numpy as np
from numpy.typing import NDArray

from rlrepro.training.kernels.compilation import kernel
from rlrepro.training.kernels.elementary import Floats, exp_each
from rlrepro.training.kernels.lanes import where
from rlrepro.training.kernels.product import zeros


@kernel
def generalized_advantages(
    rewards: Floats, values: Floats, dones: NDArray[np.bool_], gamma: float, gae_lambda: float
) -> Floats:
    """A_t = d_t + gamma lambda A_t+1, with d_t = r_t + gamma V_t+1 - V_t (equations 11 and 12).

    All are (steps, environments), and `values` has one more step. Nothing crosses an episode's end.
    """
    advantages = np.empty(rewards.shape, np.float32)
    for env in range(rewards.shape[1]):
        advantage = 0.0
        for t in range(len(rewards) - 1, -1, -1):
            future = 0.0 if dones[t, env] else values[t + 1, env] + gae_lambda * advantage
            advantage = rewards[t, env] + gamma * future - values[t, env]
            advantages[t, env] = advantage
    return advantages


@kernel
def standardize(x: Floats) -> Floats:
    """(x - mean) / (sample deviation + 1e-8)"""
    total = squares = 0.0
    for value in x:
        total += value
    mean = total / len(x)
    for value in x:
        squares += (value - mean) * (value - mean)
    scale = 1 / (math.sqrt(squares / (len(x) - 1)) + 1e-8)
    result = np.empty(len(x), np.float32)
    for i in range(len(x)):
        result[i] = (x[i] - mean) * scale
    return result


@kernel
def clipped_surrogate(
    log_probs: Floats, old_log_probs: Floats, advantages: Floats, clip_range: float
) -> tuple[float, Floats, float, float]:
    """L = -mean min(r A, clip(r, 1 - e, 1 + e) A), where r = p / p_old (equation 7).

    Returns L, each dL/d ln p, the share of ratios outside the range, and the estimate
    mean(r - 1 - ln r) of the KL divergence.
    """
    batch = len(log_probs)
    slopes, ratios, gains = np.empty(batch, np.float32), np.empty(batch), np.empty(batch)
    for i in range(batch):
        ratios[i] = np.float64(log_probs[i]) - old_log_probs[i]
    exp_each(ratios)
    for i in range(batch):  # apart from the sums, so that it is vectorised
        plain = ratios[i] * advantages[i]
        clipped = min(max(ratios[i], 1 - clip_range), 1 + clip_range) * advantages[i]
        gains[i] = where(clipped < plain, clipped, plain)
        slopes[i] = where(clipped < plain, 0.0, -plain / batch)
    loss = outside = divergence = 0.0
    for i in range(batch):
        loss -= gains[i]
        outside += abs(ratios[i] - 1) > clip_range
        divergence += ratios[i] - 1 - (np.float64(log_probs[i]) - old_log_probs[i])
    return loss / batch, slopes, outside / batch, divergence / batch


@kernel
def squared_error(
    outputs: Floats, old_values: Floats, returns: Floats, clip_range: float, vf_coef: float
) -> tuple[float, Floats]:
    """L = mean (V - R)^2 (in equation 9), with V held within `clip_range` of its old value.

    V is the first column of `outputs`. Returns L and d(vf_coef L)/d outputs.
    """
    batch = len(outputs)
    delta = zeros(batch, outputs.shape[1])
    loss = 0.0
    for i in range(batch):
        value = np.float64(outputs[i, 0])
        change = value - old_values[i]
        if abs(change) > clip_range:
            value = old_values[i] + math.copysign(clip_range, change)
        else:
            delta[i, 0] = vf_coef * 2 * (value - returns[i]) / batch
        loss += (value - returns[i]) * (value - returns[i])
    # Rounded so that it overflows where torch's does, and both engines report that divergence.
    return float(np.float32(loss / batch)), delta
