"""TD3: algorithm 1 of Fujimoto et al. 2018, "Addressing Function Approximation Error in
Actor-Critic Methods" (arXiv:1802.09477).
"""

from typing import NamedTuple

import numpy as np

from rlrepro.training.engines.fused.actions import squash
from rlrepro.training.engines.fused.critics import Measured, fit_critics, judge, put_actions
from rlrepro.training.engines.fused.optimizers import Trained, descend, layout_of, polyak_average
from rlrepro.training.engines.fused.perceptrons import backward, forward
from rlrepro.training.engines.fused.replay import Buffer, draw
from rlrepro.training.kernels.compilation import kernel, subkernel
from rlrepro.training.kernels.elementary import Floats, standard_normal
from rlrepro.training.kernels.product import zeros
from rlrepro.training.simulators.generators import Words, generator_at


class TD3(NamedTuple):
    policy: Trained
    critics: Trained
    dimensions: int  # of an action
    tau: float
    policy_delay: int
    target_policy_noise: float
    target_noise_clip: float


@subkernel
def _smoothed(outputs: Floats, td3: TD3, generator: np.random.Generator) -> Floats:
    """a' = pi_target(s') + clip(N(0, sigma), -c, c) (equation 14), kept within [-1, 1]."""
    actions, limit = squash(outputs, td3.dimensions), td3.target_noise_clip
    normal = standard_normal(generator, actions.size).reshape(actions.shape)
    for d in range(td3.dimensions):
        for i in range(len(actions)):
            noise = min(max(td3.target_policy_noise * normal[i, d], -limit), limit)
            actions[i, d] = min(max(actions[i, d] + noise, -1.0), 1.0)
    return actions


@subkernel
def _squashed_delta(outputs: Floats, actions: Floats, d_actions: Floats) -> Floats:
    """dL/d outputs, where a = tanh(output)."""
    delta = zeros(*outputs.shape)
    for d in range(actions.shape[1]):
        for i in range(len(actions)):
            delta[i, d] = d_actions[i, d] * (1 - np.float64(actions[i, d]) * actions[i, d])
    return delta


@kernel
def train_td3(
    td3: TD3, draws: Words, buffer: Buffer, steps: int, rate: float, done: int
) -> Measured:
    """`TD3.train`, step for step, after the gradient steps that are `done`."""
    policy, critics = td3.policy, td3.critics
    adam, layout, generator = policy.adam, layout_of(policy, 0), generator_at(draws, 0)
    no_bonus = np.zeros(buffer.batch_size, np.float32)
    critic_loss, actor_loss, count = 0.0, 0.0, 0
    for number in range(done + 1, done + steps + 1):
        batch = draw(buffer, generator)
        later = forward(policy.target, layout, batch.later)[0]
        put_actions(batch.later, _smoothed(later, td3, generator))
        critic_loss += fit_critics(critics, batch, no_bonus, 1.0, rate)
        if number % td3.policy_delay:
            continue

        # The deterministic policy gradient, of L = -mean Q_1(s, pi(s)) (equation 1).
        outputs, hidden = forward(adam.parameters, layout, batch.now)
        actions = squash(outputs, td3.dimensions)
        put_actions(batch.now, actions)
        value, d_actions = judge(critics, 1, batch.now, buffer.inputs)
        delta = _squashed_delta(outputs, actions, d_actions)
        backward(adam.parameters, adam.gradient, layout, batch.now, hidden, delta)
        descend(adam, rate)
        actor_loss, count = actor_loss - value, count + 1

        polyak_average(critics.target, critics.adam.parameters, td3.tau)
        polyak_average(policy.target, adam.parameters, td3.tau)
    return Measured(critic_loss / steps, actor_loss / max(count, 1), 0.0, 0.0)
