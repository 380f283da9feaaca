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
from rlrepro.training.kernels.product import aligned_empty, rows_of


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
def _columns(x: Floats, first: int, count: int) -> Floats:
    columns = aligned_empty(len(x), count)
    for j in range(count):
        for i in range(len(x)):
            columns[i, j] = x[i, first + j]
    return columns


@subkernel
def _column(x: Floats, place: int) -> Floats:
    column = np.empty(len(x), np.float32)
    for i in range(len(x)):
        column[i] = x[i, place]
    return column


@kernel
def train_epoch(
    steps: Floats,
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

    A row of `steps` holds the parts of a `Rollout`. `arrays` are the parameters, their gradient and
    Adam's moments. It stops before the step of a minibatch whose KL divergence is too high.
    """
    inputs, dimensions = policy.layers[0, 1] - 1, max(len(head.edges) - 1, len(head.log_std))
    numbers = inputs + dimensions
    parameters, gradient, mean, square = arrays
    for number in range(len(history)):
        x = rows_of(steps, order[number * knobs.batch_size : (number + 1) * knobs.batch_size])
        taken, old_log_probs = _columns(x, inputs, dimensions), _column(x, numbers)
        old_values, advantages = _column(x, numbers + 1), _column(x, numbers + 2)
        returns = _column(x, numbers + 3)
        if knobs.normalize_advantage and len(x) > 1:
            advantages = standardize(advantages)

        outputs, hidden = forward(parameters, policy, x)
        if len(head.edges):
            log_probs, entropy, d_log_prob, d_entropy = categorical_terms(
                outputs, head.edges, taken
            )
        else:
            log_probs, entropy, z = gaussian_terms(outputs, head.log_std, taken)
        policy_loss, slopes, clip_fraction, approx_kl = clipped_surrogate(
            log_probs, old_log_probs, advantages, knobs.clip_range
        )
        width = outputs.shape[1]
        if len(head.edges):
            delta = categorical_delta(d_log_prob, d_entropy, slopes, knobs.ent_coef, width)
        else:
            delta = gaussian_delta(z, head.log_std, slopes, knobs.ent_coef, width, head.d_log_std)
        backward(parameters, gradient, policy, x, hidden, delta)

        outputs, hidden = forward(parameters, value, x)
        value_loss, delta = squared_error(
            outputs, old_values, returns, knobs.clip_range_vf, knobs.vf_coef
        )
        backward(parameters, gradient, value, x, hidden, delta)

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
