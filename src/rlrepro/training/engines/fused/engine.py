"""The fused PPO as the training loop and the evaluation see it."""

import pickle
from collections.abc import Mapping
from typing import Any

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.utils import ConstantSchedule

from rlrepro.experiments.agent_settings import PPOSettings
from rlrepro.experiments.settings import Settings
from rlrepro.training.engines.fused.networks import ActorCritic
from rlrepro.training.engines.fused.ppo import FusedPPO
from rlrepro.training.engines.fused.rollout import Rollout, collect_rollout
from rlrepro.training.engines.models import SpacesOnly, build_model
from rlrepro.training.engines.objective import Objective
from rlrepro.training.engines.protocol import Actor
from rlrepro.training.environments.training import TrainingEnvs
from rlrepro.training.kernels.elementary import Floats

# The counters, and the latest scheduled values: a model saved straight after a resume holds them.
_RESUMED = (
    "adam_steps",
    "num_timesteps",
    "_n_updates",
    "_current_progress_remaining",
    "learning_rate",
    "lr_schedule",
    "clip_range",
    "clip_range_vf",
    "ent_coef",
    "gae_lambda",
    "gamma",
)


class FusedActor:
    """Acts through the kernels, with a generator of its own."""

    def __init__(self, networks: ActorCritic) -> None:
        self._networks = networks
        self._action = np.empty((1, networks.distribution.dimensions), np.float32)
        self.start(0)

    def start(self, seed: int) -> None:
        self._generator = np.random.default_rng(seed)

    def act(self, observation: Any, deterministic: bool) -> Any:
        distribution = self._networks.distribution
        outputs = self._networks.policy(self._networks.rows(observation))
        if deterministic:
            distribution.mode(outputs, self._action)
        else:
            distribution.sample(outputs, distribution.noise(self._generator, 1), self._action)
        return distribution.in_space(self._action)[0]

    def act_together(self, observations: Any) -> Any:
        distribution = self._networks.distribution
        actions = np.empty((len(observations), distribution.dimensions), np.float32)
        distribution.mode(self._networks.policy(self._networks.rows(observations)), actions)
        return distribution.in_space(actions)


def fused_actor(model: PPO) -> Actor:
    """The actor of a saved model, with the bits that it had in training."""
    return FusedActor(ActorCritic(model.policy))


class FusedEngine:
    """The `Engine` for PPO with an MLP policy."""

    def __init__(self, settings: Settings, envs: TrainingEnvs, seed: int) -> None:
        assert isinstance(settings.agent, PPOSettings)
        fused = {"algorithm": f"{FusedPPO.__module__}:{FusedPPO.__name__}", "device": "cpu"}
        spaces = SpacesOnly(envs.observation_space, envs.action_space, envs.n_envs)
        model = build_model(settings.agent.model_copy(update=fused), spaces, seed, settings.steps)
        assert isinstance(model, FusedPPO)
        if settings.agent.objective:
            model.objective = Objective(settings.agent)
        model.has_second_core = settings.env.processes > 1
        self.model: FusedPPO = model
        self._envs = envs
        self._weights = list(self.model.networks.views(self.model.networks.parameters).values())
        self._rollout: Rollout

    def collect(self, values: Mapping[str, float], progress: float) -> None:
        model = self.model
        if model.objective:
            values = model.objective.set(values)
        for name, value in values.items():
            is_function = name.startswith("clip_range")
            setattr(model, name, ConstantSchedule(value) if is_function else value)
        model.lr_schedule = ConstantSchedule(values["learning_rate"])
        model._current_progress_remaining = 1 - progress
        self._rollout = collect_rollout(
            model.networks,
            self._envs,
            model.generator,
            model.n_steps,
            float(model.gamma),
            float(model.gae_lambda),
        )
        model.num_timesteps += model.n_steps * model.n_envs

    def update(self) -> dict[str, float]:
        return self.model.update(self._rollout)

    def finish(self) -> None:
        """There are no callbacks to tell."""

    def weights(self) -> Floats:
        return np.concatenate([view.ravel() for view in self._weights])

    def set_weights(self, weights: Floats) -> None:
        start = 0
        for view in self._weights:
            view[:] = weights[start : start + view.size].reshape(view.shape)
            start += view.size

    def actor(self) -> Actor:
        return FusedActor(self.model.networks)

    def save(self) -> bytes:
        model = self.model
        return pickle.dumps(
            {
                "arrays": (model.networks.parameters, *model.moments),
                "generator": model.generator.bit_generator.state,
                "attributes": {name: getattr(model, name) for name in _RESUMED},
            }
        )

    def restore(self, saved: bytes) -> None:
        model, state = self.model, pickle.loads(saved)
        arrays = model.networks.parameters, *model.moments
        for array, content in zip(arrays, state["arrays"], strict=True):
            array[:] = content
        model.generator.bit_generator.state = state["generator"]
        vars(model).update(state["attributes"])
