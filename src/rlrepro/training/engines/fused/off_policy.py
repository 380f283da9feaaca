"""Collection and the timing of updates, as Stable-Baselines3's `OffPolicyAlgorithm` has them."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlrepro.experiments.settings import Settings
from rlrepro.training.engines.fused.model_engine import ModelEngine
from rlrepro.training.engines.fused.replay import Buffer, Replay
from rlrepro.training.environments.training import TrainingEnvs
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.simulators.generators import WORDS, Words, seed_generator

_WORK_PER_CALL = 2**28  # weights times the steps in their batches: some tens of milliseconds


def new_draws(seed: int) -> Words:
    """A generator for kernels, to which one of NumPy's own is slow to pass."""
    draws = np.zeros((1, WORDS), np.int64)
    seed_generator(draws, 0, seed)
    return draws


class OffPolicyEngine(ModelEngine, ABC):
    def __init__(self, settings: Settings, envs: TrainingEnvs, seed: int) -> None:
        super().__init__(settings, envs, seed)
        model = self._model
        model.replay_buffer, model._total_timesteps = None, settings.steps or sys.maxsize
        self._counts_episodes = bool(settings.episodes)
        self.replay = Replay(model, envs, settings.normalize)
        self.draws = new_draws(int(self.generator.integers(2**63)))
        self._arrays += [self.draws, self.replay.added]
        self._stride = model.train_freq.frequency * model.n_envs
        self._gradient_steps = self._stride if model.gradient_steps < 0 else model.gradient_steps
        size = sum(parameter.numel() for parameter in model.policy.parameters())
        self._longest = _WORK_PER_CALL // max(1, size * model.batch_size * self._gradient_steps)

    @abstractmethod
    def _explore(self, warming_up: bool) -> tuple[NDArray[Any], Floats]:
        """Actions for the environments, and the same as the replay buffer holds them."""

    @abstractmethod
    def _stepped(self, ended: list[int]) -> None:
        """Follows each step. `ended` lists the environments whose episodes ended in it."""

    @abstractmethod
    def _train(self, buffer: Buffer, steps: int) -> Sequence[float]:
        """Take the `steps` that the model has just counted, and give the means of their losses."""

    @abstractmethod
    def _logged(self, measured: Sequence[float]) -> dict[str, float]:
        """What is logged of those means."""

    def collect(self, values: Mapping[str, float], progress: float) -> None:
        model = self._model
        self._set(values, progress)
        if self._counts_episodes and progress:  # DQN's exploration goes by this
            model._total_timesteps = model.num_timesteps / progress
        for _ in range(model.train_freq.frequency):
            actions, stored = self._explore(model.num_timesteps < model.learning_starts)
            ended = self.replay.step(actions, stored)
            model.num_timesteps += model.n_envs
            model._episode_num += len(ended)
            self._stepped(ended)

    def update(self) -> dict[str, float]:
        model = self._model
        if model.num_timesteps <= model.learning_starts or not self._gradient_steps:
            return {}
        return self._diagnostics(self._update())

    def _update(self) -> Sequence[float]:
        self._model._n_updates += self._gradient_steps
        return self._train(self.replay.buffer(), self._gradient_steps)

    def _diagnostics(self, measured: Sequence[float]) -> dict[str, float]:
        counters = {"learning_rate": self._model.learning_rate, "n_updates": self._model._n_updates}
        return self._logged(measured) | counters

    def pace(self) -> tuple[int, int]:
        learning = self._gradient_steps and self._model.num_timesteps >= self._model.learning_starts
        return self._stride, max(1, self._longest) if learning else 1

    def take_rounds(
        self, values: Sequence[Mapping[str, float]], progress: float
    ) -> dict[str, float]:
        for row in values:
            self.collect(row, progress)
            measured = self._update()
            if not math.isfinite(sum(measured)):
                break
        return self._diagnostics(measured)

    def save(self) -> dict[str, Any]:
        return super().save() | {"replay": self.replay.steps}

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self.replay.hold(saved["replay"])  # not copied, since it may fill most of the memory
