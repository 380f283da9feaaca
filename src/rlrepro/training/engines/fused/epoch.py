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


Arrays = tuple[Floats, Floats, Floats, Floats]  # the parameters, their gradient and Adam's moments


@kernel
def minibatch(steps: Floats, chosen: Integers) -> Floats:
    """A row of `steps` holds the parts of a `Rollout`."""
    return rows_of(steps, chosen)


@kernel
def policy_gradient(
    x: Floats, numbers: int, knobs: Knobs, arrays: Arrays, policy: Layout, head: Head
) -> tuple[float, float, float, float]:
    """Fill in the policy's part of the gradient. Gives the entropy, loss, KL and clipped share.

    `numbers` is the column at which a row's observation and action end.
    """
    inputs = policy.layers[0, 1] - 1
    taken, advantages = _columns(x, inputs, numbers - inputs), _column(x, numbers + 2)
    if knobs.normalize_advantage and len(x) > 1:
        advantages = standardize(advantages)
    outputs, hidden = forward(arrays[0], policy, x)
    if len(head.edges):
        log_probs, entropy, d_log_prob, d_entropy = categorical_terms(outputs, head.edges, taken)
    else:
        log_probs, entropy, z = gaussian_terms(outputs, head.log_std, taken)
    loss, slopes, clip_fraction, approx_kl = clipped_surrogate(
        log_probs, _column(x, numbers), advantages, knobs.clip_range
    )
    width = outputs.shape[1]
    if len(head.edges):
        delta = categorical_delta(d_log_prob, d_entropy, slopes, knobs.ent_coef, width)
    else:
        delta = gaussian_delta(z, head.log_std, slopes, knobs.ent_coef, width, head.d_log_std)
    backward(arrays[0], arrays[1], policy, x, hidden, delta)
    return entropy, loss, approx_kl, clip_fraction


@kernel
def value_gradient(x: Floats, numbers: int, knobs: Knobs, arrays: Arrays, value: Layout) -> float:
    """Fill in the value network's part, which shares nothing with the policy's. Gives its loss."""
    outputs, hidden = forward(arrays[0], value, x)
    old_values, returns = _column(x, numbers + 1), _column(x, numbers + 3)
    loss, delta = squared_error(outputs, old_values, returns, knobs.clip_range_vf, knobs.vf_coef)
    backward(arrays[0], arrays[1], value, x, hidden, delta)
    return np.float64(loss)


@kernel
def train_epoch(
    steps: Floats,
    numbers: int,
    order: Integers,
    knobs: Knobs,
    arrays: Arrays,
    policy: Layout,
    value: Layout,
    head: Head,
    adam_steps: int,
    history: Doubles,
) -> int:
    """Fill in a row of `history` with each minibatch's `Losses`, and count Adam's steps.

    It stops before the step of a minibatch whose KL divergence is too high.
    """
    parameters, gradient, mean, square = arrays
    for number in range(len(history)):
        x = rows_of(steps, order[number * knobs.batch_size : (number + 1) * knobs.batch_size])
        entropy, policy_loss, approx_kl, clip_fraction = policy_gradient(
            x, numbers, knobs, arrays, policy, head
        )
        value_loss = value_gradient(x, numbers, knobs, arrays, value)
        loss = policy_loss - knobs.ent_coef * entropy + knobs.vf_coef * value_loss
        losses = -entropy, policy_loss, value_loss, approx_kl, clip_fraction, loss
        for i in range(len(losses)):
            history[number, i] = losses[i]
        if approx_kl > knobs.max_kl:
            return number
        clip_norm(gradient, knobs.max_grad_norm)
        step = adam_steps + number + 1
        adam_step(parameters, gradient, mean, square, step, knobs.learning_rate, EPSILON)
    return len(history)
