"""SAC: algorithm 1 of Haarnoja et al. 2018, "Soft Actor-Critic Algorithms and Applications"
(arXiv:1812.05905), whose equation numbers these are.

The policy's outputs are the means and then the ln std, of a Gaussian that tanh squashes.
"""

from typing import NamedTuple

import numpy as np

from rlrepro.training.engines.fused.critics import Measured, fit_critics, judge, put_actions
from rlrepro.training.engines.fused.distributions import LOG_SQRT_2_PI, Doubles
from rlrepro.training.engines.fused.optimizers import (
    Adam,
    Trained,
    descend,
    layout_of,
    polyak_average,
)
from rlrepro.training.engines.fused.perceptrons import backward, forward
from rlrepro.training.engines.fused.replay import Buffer, draw
from rlrepro.training.kernels.compilation import kernel, subkernel
from rlrepro.training.kernels.elementary import (
    Floats,
    exp,
    exp_each,
    log_each,
    standard_normal,
    tanh,
)
from rlrepro.training.kernels.product import zeros
from rlrepro.training.simulators.generators import Words, generator_at

# Stable-Baselines3's limits of ln std, and what it adds to 1 - a^2 before the logarithm.
LOG_STD_MIN, LOG_STD_MAX, EPSILON = -20.0, 2.0, 1e-6


class SAC(NamedTuple):
    policy: Trained
    critics: Trained
    temperature: Adam  # of ln alpha, its first parameter; or of none, if alpha is given
    dimensions: int  # of an action
    tau: float
    target_update_interval: int
    target_entropy: float


@subkernel
def squashed_sample(
    outputs: Floats, dimensions: int, draws: Words
) -> tuple[Floats, Floats, Doubles]:
    """a = tanh u for u = mean + std noise (equation 8), each ln pi(a), and u - mean.

    ln pi(a) = ln N(u) - sum ln(1 - a^2) (equation 26).
    """
    batch, size = len(outputs), len(outputs) * dimensions
    noise = standard_normal(generator_at(draws, 0), size)
    offsets, densities, stretches = np.empty(size), np.empty(size), np.empty(size)
    means, squashed = np.empty(size, np.float32), np.empty(size, np.float32)
    for d in range(dimensions):
        for i in range(batch):
            means[i * dimensions + d] = outputs[i, d]
            offsets[i * dimensions + d] = outputs[i, dimensions + d]
    for k in range(size):
        offsets[k] = log_std = min(max(offsets[k], LOG_STD_MIN), LOG_STD_MAX)
        densities[k] = noise[k] * noise[k] / 2 + log_std + LOG_SQRT_2_PI
    exp_each(offsets)
    for k in range(size):
        offsets[k] *= noise[k]
        squashed[k] = a = tanh(np.float32(means[k] + offsets[k]))
        stretches[k] = 1 - np.float64(a) * a + EPSILON
    log_each(stretches)
    log_probs = np.empty(batch, np.float32)
    for i in range(batch):
        log_prob = 0.0
        for k in range(i * dimensions, (i + 1) * dimensions):
            log_prob = log_prob - densities[k] - stretches[k]
        log_probs[i] = log_prob
    return squashed.reshape(batch, dimensions), log_probs, offsets.reshape(batch, dimensions)


@subkernel
def squashed_delta(
    outputs: Floats, actions: Floats, offsets: Doubles, d_actions: Floats, alpha: float
) -> Floats:
    """dL/d outputs for L = mean(alpha ln pi(a) - Q(s, a)) (equations 9 and 10).

    `d_actions` is the critic's part of dL/da. da/du = 1 - a^2, and du / d ln std = u - mean.
    """
    batch, dimensions = actions.shape
    delta, weight = zeros(batch, outputs.shape[1]), alpha / batch
    for d in range(dimensions):
        for i in range(batch):
            a = np.float64(actions[i, d])
            d_u = (d_actions[i, d] + weight * 2 * a / (1 - a * a + EPSILON)) * (1 - a * a)
            delta[i, d] = d_u
            if LOG_STD_MIN <= outputs[i, dimensions + d] <= LOG_STD_MAX:
                delta[i, dimensions + d] = d_u * offsets[i, d] - weight
    return delta


@kernel
def train_sac(
    sac: SAC, draws: Words, buffer: Buffer, steps: int, rate: float, alpha: float, done: int
) -> Measured:
    """`SAC.train`, step for step, after `done` earlier steps.

    The `alpha` that is given holds unless one is learned.
    """
    policy, critics, temperature, dimensions, tau, target_update_interval, target_entropy = sac
    adam, layout, size = policy.adam, layout_of(policy, 0), buffer.batch_size
    alphas = alpha_loss = critic_loss = actor_loss = 0.0
    for step in range(steps):
        batch = draw(buffer, generator_at(draws, 0))
        outputs, hidden = forward(adam.parameters, layout, batch.now)
        actions, log_probs, offsets = squashed_sample(outputs, dimensions, draws)
        entropy = 0.0
        for log_prob in log_probs:
            entropy -= log_prob / size

        # L = ln alpha (entropy - target): equation 18, with ln alpha in the place of alpha.
        if len(temperature.parameters):
            log_alpha = np.float64(temperature.parameters[0])
            alpha, excess = exp(log_alpha), entropy - target_entropy
            temperature.gradient[0] = excess
            descend(temperature, rate)
            alpha_loss += log_alpha * excess
        alphas += alpha

        # V(s') = Q(s', a') - alpha ln pi(a') (equation 3), in the loss of equation 5.
        later = forward(adam.parameters, layout, batch.later)[0]
        later_actions, bonus, _ = squashed_sample(later, dimensions, draws)
        for i in range(size):
            bonus[i] *= -alpha
        put_actions(batch.later, later_actions)
        critic_loss += fit_critics(critics, batch, bonus, 0.5, rate)

        put_actions(batch.now, actions)
        value, d_actions = judge(critics, len(critics.layers), batch.now, buffer.inputs)
        delta = squashed_delta(outputs, actions, offsets, d_actions, alpha)
        backward(adam.parameters, adam.gradient, layout, batch.now, hidden, delta)
        descend(adam, rate)
        actor_loss -= alpha * entropy + value

        if (done + step) % target_update_interval == 0:
            polyak_average(critics.target, critics.adam.parameters, tau)
    return Measured(critic_loss / steps, actor_loss / steps, alphas / steps, alpha_loss / steps)


@kernel
def sampled_actions(outputs: Floats, dimensions: int, draws: Words) -> Floats:
    return squashed_sample(outputs, dimensions, draws)[0]
