"""A hand must move to a target in the plane, and stay there."""

from typing import Any

import gymnasium as gym
import numpy as np
import torch


class Reaching(gym.Env):
    def __init__(self) -> None:
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (4,), np.float32)
        self.action_space = gym.spaces.Box(-1, 1, (2,), np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, ...]:
        super().reset(seed=seed)
        self.hand, self.target = 0j, complex(*self.np_random.uniform(-1, 1, 2))
        return self._observation(), {}

    def step(self, action: np.ndarray) -> tuple[Any, ...]:
        self.hand += 0.2 * complex(*action)
        return self._observation(), -abs(self.hand - self.target), False, False, {}

    def _observation(self) -> np.ndarray:
        hand, target = self.hand, self.target
        return np.array([hand.real, hand.imag, target.real, target.imag], np.float32)


def surrogate(batch: Any) -> torch.Tensor:
    clipped = batch.ratios.clamp(1 - batch.clip_range, 1 + batch.clip_range)
    return -torch.minimum(batch.ratios * batch.advantages, clipped * batch.advantages).mean()


gym.register("Reaching-v0", f"{__name__}:Reaching", max_episode_steps=20)
