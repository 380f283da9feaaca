"""What the engines of A2C, DQN, SAC and TD3 share: a plain model whose tensors are their arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from rlrepro.experiments.agent_settings import LearnerSettings
from rlrepro.experiments.settings import Settings
from rlrepro.training.engines.fused.optimizers import Flat, Optimizer, share
from rlrepro.training.engines.models import SpacesOnly, build_model
from rlrepro.training.environments.training import TrainingEnvs
from rlrepro.training.kernels.elementary import Floats

# The counters, and the latest scheduled values: a model saved straight after a resume holds them.
_RESUMED = {
    *("num_timesteps", "_n_updates", "_n_calls", "_episode_num", "_total_timesteps"),
    *("_current_progress_remaining", "learning_rate", "ent_coef", "gae_lambda", "exploration_rate"),
    "gamma",
}


class ModelEngine:
    """A subclass makes its networks, hands them to `_hold`, and collects and updates."""

    def __init__(self, settings: Settings, envs: TrainingEnvs, seed: int) -> None:
        assert isinstance(settings.agent, LearnerSettings)
        spaces = SpacesOnly(envs.observation_space, envs.action_space, envs.n_envs)
        agent = settings.agent.model_copy(update={"device": "cpu"})
        self._model: Any = build_model(agent, spaces, seed, settings.steps)
        self._envs = envs
        self.generator = np.random.default_rng(seed)
        self.optimizers: list[Optimizer] = []
        self._arrays: list[Any] = []  # all that an update changes
        self._views: dict[torch.Tensor, Floats] = {}

    def _hold(self, weights: Flat) -> None:
        share(weights)
        self._arrays.append(weights.parameters)
        self._views |= weights.views(weights.parameters)
        self._weights = [
            self._views[p] for p in self._model.policy.parameters() if p in self._views
        ]

    def _optimize(self, weights: Flat, source: torch.optim.Optimizer) -> Optimizer:
        self._hold(weights)
        self.optimizers.append(optimizer := Optimizer(weights, source))
        self._arrays += [*optimizer.moments, optimizer.steps]
        return optimizer

    def _set(self, values: Mapping[str, float], progress: float) -> None:
        vars(self._model).update(values, _current_progress_remaining=1 - progress)

    @property
    def model(self) -> Any:
        for optimizer in self.optimizers:
            optimizer.publish(self._model.learning_rate)
        return self._model

    def finish(self) -> None:
        """There are no callbacks to tell."""

    def weights(self) -> Floats:
        return np.concatenate(self._weights, axis=None)

    def set_weights(self, weights: Floats) -> None:
        ends = np.cumsum([view.size for view in self._weights])
        for view, part in zip(self._weights, np.split(weights, ends[:-1]), strict=True):
            view[:] = part.reshape(view.shape)

    def save(self) -> dict[str, Any]:
        return {
            "arrays": self._arrays,
            "generator": self.generator.bit_generator.state,
            "attributes": {k: v for k, v in vars(self._model).items() if k in _RESUMED},
        }

    def restore(self, saved: dict[str, Any]) -> None:
        for array, content in zip(self._arrays, saved["arrays"], strict=True):
            array[:] = content
        self.generator.bit_generator.state = saved["generator"]
        vars(self._model).update(saved["attributes"])
