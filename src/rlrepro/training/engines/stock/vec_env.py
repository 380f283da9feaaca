"""A run's environments behind the interface that Stable-Baselines3's collectors use."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlrepro.training.engines.models import SpacesOnly
from rlrepro.training.environments.supervision import environment_call
from rlrepro.training.environments.training import TrainingEnvs


class RunVecEnv(SpacesOnly):
    """Also stands in for `VecNormalize`, so that a replay buffer stores raw steps and
    normalises them with the statistics of the moment at which they are sampled."""

    def __init__(self, envs: TrainingEnvs) -> None:
        self._envs = envs
        # A model puts images' channels first, in a wrapper that the raw observations would miss.
        self.as_the_model_sees: Callable[[Any], Any] = lambda observations: observations
        super().__init__(envs.observation_space, envs.action_space, envs.n_envs)

    def reset(self) -> Any:
        return self._envs.observations  # episodes begin by themselves

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        first_row = len(self._envs.episode_rows)
        step = self._envs.step(self._actions)
        infos = [dict(info) for info in self._envs.infos]
        rows = iter(self._envs.episode_rows[first_row:])
        for ending in step.endings:
            info = infos[ending.env]
            info["terminal_observation"] = ending.observation
            info["TimeLimit.truncated"] = ending.truncated
            if ending.env not in self._envs.lost_lives:
                row = next(rows)
                info["episode"] = {"r": row["return"], "l": row["length"]}
        return step.observations, step.rewards, step.dones, infos

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [self._envs.batch.get(index, attr_name) for index in self._get_indices(indices)]

    def has_attr(self, attr_name: str) -> bool:
        return self._envs.batch.has(0, attr_name)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        with environment_call:
            return [
                self._envs.batch.invoke(index, method_name, args, kwargs)
                for index in self._get_indices(indices)
            ]

    def get_original_obs(self) -> Any:
        return self.as_the_model_sees(self._envs.state.raw)

    def get_original_reward(self) -> Any:
        return self._envs.raw_rewards.astype(np.float32)

    def normalize_obs(self, observations: Any) -> Any:
        return self._envs.state.observation_scaler(observations)

    def unnormalize_obs(self, observations: Any) -> Any:
        return self._envs.state.observation_scaler.undo(observations)

    def normalize_reward(self, rewards: Any) -> Any:
        return self._envs.state.reward_scaler(rewards)
