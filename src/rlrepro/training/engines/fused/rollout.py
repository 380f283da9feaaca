"""Collecting one rollout, with its advantages."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rlrepro.training.engines.fused.compiled_rollout import Sampler, Steps, take_steps
from rlrepro.training.engines.fused.networks import ActorCritic
from rlrepro.training.engines.fused.objective import generalized_advantages
from rlrepro.training.kernels.elementary import Floats

if TYPE_CHECKING:
    from rlrepro.training.environments.training import TrainingEnvs

_CHUNK = 256  # observations valued at a time, so that their activations stay in the cache


class Rollout(NamedTuple):
    """A row per step. The names are those of Stable-Baselines3's `RolloutBuffer`."""

    observations: Floats
    actions: Floats
    log_probs: Floats
    values: Floats
    advantages: Floats
    returns: Floats


def _values(networks: ActorCritic, observations: Floats) -> Floats:
    values = np.empty(len(observations), np.float32)
    for start in range(0, len(observations), _CHUNK):
        values[start : start + _CHUNK] = networks.value(observations[start : start + _CHUNK])[:, 0]
    return values


def _take_steps(networks: ActorCritic, envs: "TrainingEnvs", steps: Steps, gamma: float) -> None:
    policy = networks.parameters, networks.layouts[0], networks.distribution.head
    sampler = Sampler(steps, policy, networks.rows, envs.observation_space, envs.action_space)
    with envs.playing_ahead(len(steps.actions), sampler.of_copies):
        for t in range(len(steps.actions)):
            step = envs.step(sampler.sample(t))
            steps.observations[t + 1] = networks.rows(step.observations)
            steps.rewards[t], steps.dones[t] = step.rewards, step.dones
            # A time limit is no terminal state: the last observation's value stands for the rest.
            for ending in step.endings:
                if ending.truncated:
                    future = networks.value(networks.rows(ending.observation))[0, 0]
                    steps.rewards[t, ending.env] += gamma * float(future)


def _take_steps_compiled(networks: ActorCritic, envs: Any, steps: Steps, gamma: float) -> None:
    policy = networks.parameters, *networks.layouts, networks.distribution.head
    envs.run_in_kernel(take_steps, len(steps.actions), steps, *policy, gamma)
    taken = steps.actions.reshape(steps.rewards.size, -1)
    envs.state.recent_actions.append(networks.distribution.in_space(taken))


def collect_rollout(
    networks: ActorCritic,
    envs: "TrainingEnvs",
    generator: np.random.Generator,
    n_steps: int,
    gamma: float,
    gae_lambda: float,
) -> Rollout:
    """Only the policy runs between steps. Values and log-probabilities follow in batches."""
    distribution, shape = networks.distribution, (n_steps, envs.n_envs)
    steps = Steps(
        noise=distribution.noise(generator, *shape),
        observations=np.empty((n_steps + 1, envs.n_envs, networks.inputs), np.float32),
        outputs=np.empty((*shape, networks.layouts[0].layers[-1, 2]), np.float32),
        actions=np.empty((*shape, distribution.dimensions), np.float32),
        rewards=np.empty(shape, np.float32),
        dones=np.empty(shape, np.bool_),
    )
    steps.observations[0] = networks.rows(envs.observations)
    (_take_steps_compiled if envs.steps_in_kernel else _take_steps)(networks, envs, steps, gamma)

    size, rows = steps.rewards.size, steps.observations.reshape(-1, networks.inputs)
    values = _values(networks, rows).reshape(n_steps + 1, envs.n_envs)
    advantages = generalized_advantages(steps.rewards, values, steps.dones, gamma, gae_lambda)
    taken = steps.actions.reshape(size, -1)
    return Rollout(
        observations=rows[:size],
        actions=taken,
        log_probs=distribution.evaluate(steps.outputs.reshape(size, -1), taken)[0],
        values=values[:-1].ravel(),
        advantages=advantages.ravel(),
        returns=(advantages + values[:-1]).ravel(),
    )
