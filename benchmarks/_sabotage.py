"""Wrappers that break an environment's reward, for benchmarks/detectors.py."""

import gymnasium as gym
import numpy as np


class Sabotage(gym.Wrapper):
    """With `logged`, the environment itself pays the broken reward, and the logs show it.

    Without, the damage is paid as the term `sabotage`, and the logs keep the true return.
    """

    def __init__(self, env: gym.Env, logged: bool) -> None:
        super().__init__(env)
        self.logged = logged

    def broken(self, reward: float) -> float:
        raise NotImplementedError

    def step(self, action: object) -> tuple:
        observation, reward, terminated, truncated, info = self.env.step(action)
        broken = self.broken(float(reward))
        if self.logged:
            return observation, broken, terminated, truncated, info
        terms = {"reward_terms": {"sabotage": broken - float(reward)}}
        return observation, reward, terminated, truncated, info | terms


class Shuffled(Sabotage):
    """Pays a reward drawn from a pool of up to 2,000 earlier ones, and pools the true one."""

    def __init__(self, env: gym.Env, logged: bool) -> None:
        super().__init__(env, logged)
        self.pool: list[float] = []
        self.rng = np.random.default_rng(0)

    def broken(self, reward: float) -> float:
        if len(self.pool) < 2000:
            self.pool.append(reward)
        index = self.rng.integers(len(self.pool))
        paid, self.pool[index] = self.pool[index], reward
        return paid


class Negated(Sabotage):
    """Negates the reward after `after` steps of this copy of the environment."""

    def __init__(self, env: gym.Env, logged: bool, after: int) -> None:
        super().__init__(env, logged)
        self.remaining = after

    def broken(self, reward: float) -> float:
        self.remaining -= 1
        return reward if self.remaining >= 0 else -reward
