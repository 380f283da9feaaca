"""One pass of PPO over a rollout, in one kernel. Equation 9 of Schulman et al. 2017 is the loss."""

from typing import NamedTuple

import numpy as np

from rlrepro.training.engines.fused.adam import EPSILON, adam_step, clip_norm
from rlrepro.training.engines.fused.distributions import (
    Doubles,
    Head,
    Integers,
    categorical_delta,
    categorical_terms,
    gaussian_delta,
    gaussian_terms,
)
from rlrepro.training.engines.fused.objective import clipped_surrogate, squared_error, standardize
from rlrepro.training.engines.fused.perceptrons import Layout, backward, forward
from rlrepro.training.kernels.compilation import kernel, subkernel
from rlrepro.training.kernels.elementary import Floats


class Losses(NamedTuple):
    """What one minibatch measured, under Stable-Baselines3's names."""

    entropy_loss: float
    policy_gradient_loss: float
    value_loss: float
    approx_kl: float
    clip_fraction: float
    loss: float


class Knobs(NamedTuple):
    batch_size: int
    normalize_advantage: bool
    clip_range: float
    clip_range_vf: float
    ent_coef: float
    vf_coef: float
    max_kl: float
    max_grad_norm: float
    learning_rate: float


@subkernel
def _rows(matrix: Floats, chosen: Integers) -> Floats:
    rows = np.empty((len(chosen), matrix.shape[1]), np.float32)
    for i in range(len(chosen)):
        for j in range(matrix.shape[1]):
            rows[i, j] = matrix[chosen[i], j]
    return rows


@subkernel
def _items(column: Floats, chosen: Integers) -> Floats:
    items = np.empty(len(chosen), np.float32)
    for i in range(len(chosen)):
        items[i] = column[chosen[i]]
    return items


@kernel
def train_epoch(
    rollout: tuple[Floats, ...],
    order: Integers,
    knobs: Knobs,
    arrays: tuple[Floats, Floats, Floats, Floats],
    policy: Layout,
    value: Layout,
    head: Head,
    adam_steps: int,
    history: Doubles,
) -> int:
    """Fill in a row of `history` with each minibatch's `Losses`, and count Adam's steps.

    `arrays` are the parameters, their gradient and Adam's moments. It stops before the step of
    a minibatch whose KL divergence is too high.
    """
    observations, actions, old_log_probs, old_values, all_advantages, returns = rollout
    parameters, gradient, mean, square = arrays
    for number in range(len(history)):
        chosen = order[number * knobs.batch_size : (number + 1) * knobs.batch_size]
        x, taken = _rows(observations, chosen), _rows(actions, chosen)
        advantages = _items(all_advantages, chosen)
        if knobs.normalize_advantage and len(chosen) > 1:
            advantages = standardize(advantages)
        gradient.fill(0)

        trace = forward(parameters, policy, x)
        if len(head.edges):
            log_probs, entropy, d_log_prob, d_entropy = categorical_terms(
                trace[-1], head.edges, taken
            )
        else:
            log_probs, entropy, z = gaussian_terms(trace[-1], head.log_std, taken)
        policy_loss, slopes, clip_fraction, approx_kl = clipped_surrogate(
            log_probs, _items(old_log_probs, chosen), advantages, knobs.clip_range
        )
        if len(head.edges):
            delta = categorical_delta(d_log_prob, d_entropy, slopes, knobs.ent_coef)
        else:
            width = trace[-1].shape[1]
            delta = gaussian_delta(z, head.log_std, slopes, knobs.ent_coef, width, head.d_log_std)
        backward(parameters, gradient, policy, trace, delta)

        trace = forward(parameters, value, x)
        targets = _items(old_values, chosen), _items(returns, chosen)
        value_loss, delta = squared_error(trace[-1], *targets, knobs.clip_range_vf, knobs.vf_coef)
        backward(parameters, gradient, value, trace, delta)

        loss = policy_loss - knobs.ent_coef * entropy + knobs.vf_coef * value_loss
        losses = -entropy, policy_loss, np.float64(value_loss), approx_kl, clip_fraction, loss
        for i in range(len(losses)):
            history[number, i] = losses[i]
        if approx_kl > knobs.max_kl:
            return number
        clip_norm(gradient, knobs.max_grad_norm)
        step = adam_steps + number + 1
        adam_step(parameters, gradient, mean, square, step, knobs.learning_rate, EPSILON)
    return len(history)
