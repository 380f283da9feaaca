"""Environments with the faults that `rlrepro doctor` looks for."""

import gymnasium as gym
import numpy as np


class Careless(gym.Env):
    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,), np.float64)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, fault=None):
        self.fault, self.episodes = fault, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.episodes = 0, self.episodes + 1
        return np.array([self.episodes if self.fault == "memory" else 0.0]), {}

    def step(self, action):
        self.steps += 1
        draws = {"unseeded": np.random.default_rng(), "global": np.random}
        generator = draws.get(self.fault, self.np_random) if self.steps == 3 else self.np_random
        if self.fault == "raises":
            raise KeyError("no such valve")
        return np.array([generator.random()]), 1.0, self.steps == 5, False, {}


gym.register("Careless-v0", Careless)
