"""Deep Q-learning: Mnih et al. 2015, "Human-level control through deep reinforcement learning"."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlrepro.experiments.settings import Settings
from rlrepro.training.engines.fused.adam import clip_norm
from rlrepro.training.engines.fused.features import Features
from rlrepro.training.engines.fused.networks import ensemble_of
from rlrepro.training.engines.fused.off_policy import OffPolicyEngine
from rlrepro.training.engines.fused.optimizers import (
    Trained,
    descend,
    in_training,
    layout_of,
    polyak_average,
)
from rlrepro.training.engines.fused.perceptrons import backward, forward
from rlrepro.training.engines.fused.replay import Batch, Buffer, draw
from rlrepro.training.engines.stock.engine import EpsilonGreedy
from rlrepro.training.environments.training import TrainingEnvs
from rlrepro.training.kernels.compilation import bound, kernel, subkernel
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.kernels.product import zeros
from rlrepro.training.simulators.generators import Words, generator_at


@subkernel
def temporal_difference(
    values: Floats, later: Floats, choices: int, batch: Batch
) -> tuple[float, Floats]:
    """L = mean huber(Q(s, a) - y), where y = r + gamma max Q_target(s', .) (algorithm 1).

    The paper clips the error to [-1, 1], which is the slope of Huber's loss. Returns L
    and dL/d values.
    """
    now, _, rewards, discounts = batch
    delta = zeros(*values.shape)
    loss = 0.0
    for i in range(len(values)):
        best, action = later[i, 0], int(now[i, -1])
        for choice in range(1, choices):
            best = max(best, later[i, choice])
        error = np.float64(values[i, action]) - (rewards[i] + discounts[i] * best)
        slope = math.copysign(1.0, error) if abs(error) > 1 else error
        loss += slope * (error - slope / 2)
        delta[i, action] = slope / len(values)
    return loss / len(values), delta


@kernel
def train(
    network: Trained,
    choices: int,
    max_grad_norm: float,
    draws: Words,
    buffer: Buffer,
    steps: int,
    rate: float,
) -> float:
    """`DQN.train`, step for step. Returns the mean loss."""
    adam, layout, total = network.adam, layout_of(network, 0), 0.0
    for _ in range(steps):
        batch = draw(buffer, generator_at(draws, 0))
        later = forward(network.target, layout, batch.later)[0]
        values, hidden = forward(adam.parameters, layout, batch.now)
        loss, delta = temporal_difference(values, later, choices, batch)
        backward(adam.parameters, adam.gradient, layout, batch.now, hidden, delta)
        clip_norm(adam.gradient, max_grad_norm)
        descend(adam, rate)
        total += loss
    return total / steps


class GreedyActor:
    """Takes the action of the highest value. When it samples, it explores as training last did."""

    def __init__(self, model: Any) -> None:
        self.network = ensemble_of(model.q_net)
        self._features, self._choices = Features(model.observation_space), int(model.action_space.n)
        self._explored = EpsilonGreedy(model)

    def start(self, seed: int) -> None:
        self._explored.start(seed)

    def act_together(self, observations: Any) -> NDArray[np.int64]:
        values = self.network.members[0](self._features(observations))
        return values[:, : self._choices].argmax(1)

    def act(self, observation: Any, deterministic: bool) -> Any:
        greedy = self.act_together(observation)[0]
        return greedy if deterministic else self._explored(greedy)


class DQNEngine(OffPolicyEngine):
    def __init__(self, settings: Settings, envs: TrainingEnvs, seed: int) -> None:
        super().__init__(settings, envs, seed)
        model = self._model
        self._actor, self._choices = GreedyActor(model), int(model.action_space.n)
        self.network, self.target = self._actor.network, ensemble_of(model.q_net_target)
        self.network.initialize(self.generator)
        optimizer = self._optimize(self.network, model.policy.optimizer)
        learner = in_training(self.network, optimizer, self.target), self._choices
        self._learn = bound(train, *learner, float(model.max_grad_norm), self.draws)
        self._hold(self.target)

    def actor(self) -> GreedyActor:
        return self._actor

    def _explore(self, warming_up: bool) -> tuple[NDArray[Any], Floats]:
        # One draw decides for all the environments, as in Stable-Baselines3.
        if warming_up or self.generator.random() < self._model.exploration_rate:
            actions = self.generator.integers(self._choices, size=self._envs.n_envs)
        else:
            actions = self._actor.act_together(self._envs.observations)
        return actions, actions[:, None].astype(np.float32)

    def _stepped(self, ended: list[int]) -> None:
        model = self._model
        model._n_calls += 1
        if model._n_calls % max(model.target_update_interval // model.n_envs, 1) == 0:
            polyak_average(self.target.parameters, self.network.parameters, float(model.tau))
        left = 1.0 - model.num_timesteps / model._total_timesteps
        model.exploration_rate = model.exploration_schedule(left)

    def _train(self, buffer: Buffer, steps: int) -> tuple[float]:
        return (self._learn(buffer, steps, float(self._model.learning_rate)),)

    def _logged(self, measured: Sequence[float]) -> dict[str, float]:
        return {"loss": measured[0], "exploration_rate": self._model.exploration_rate}
