"""Tiny environments, policies and callbacks whose right values are known on paper."""

import os
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces

ACTIONS = {
    "discrete": lambda: spaces.Discrete(3),
    "box": lambda: spaces.Box(-1, 1, (1,), np.float32),
    "shifted": lambda: spaces.Discrete(3, start=-1),
    "binary": lambda: spaces.MultiBinary(2),
}


class Walk(gym.Env):
    """A noisy walk on a line, paid for staying near the middle. It ends off the edge.

    `fault` strikes at this instance's step `at`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(self, actions="discrete", seen="box", drift=0.0, render_mode=None, **trouble):
        self.render_mode, self.seen, self.drift, self.trouble = render_mode, seen, drift, trouble
        self.action_space, self.steps = ACTIONS[actions](), 0
        line, side = spaces.Box(-9, 9, (2,), np.float32), spaces.Discrete(2)
        self.observation_space = {
            "box": line,
            "dict": spaces.Dict({"line": line, "side": side}),
            "tuple": spaces.Tuple((line, side)),
            "image": spaces.Box(0, 255, (36, 36, 3), np.uint8),
        }[seen]

    def observe(self):
        line, side = np.array([self.x, self.t / 20], np.float32), int(self.x > 0)
        if self.seen == "image":
            return self.render()
        return {"box": line, "dict": {"line": line, "side": side}, "tuple": (line, side)}[self.seen]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.t = self.np_random.uniform(-1, 1), 0
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.steps, self.t = self.steps + 1, self.t + 1
        push = np.sum(action) - (self.action_space == spaces.Discrete(3))
        chance = np.random if self.trouble.get("global_noise") else self.np_random
        self.x += 0.3 * float(push) + 0.1 * chance.normal() + self.drift
        reward = 1 - abs(self.x)
        if self.steps == self.trouble.get("at"):
            reward = self.strike(self.trouble["fault"], reward)
        info = {"distance": abs(self.x), "reward_terms": {"calm": float(push == 0)}}
        return self.observe(), reward, bool(abs(self.x) > 2), False, info

    def strike(self, fault, reward):
        if fault == "raise":
            raise KeyError("a spring broke")
        if fault == "crash":
            os._exit(7)
        if fault == "stall":
            time.sleep(600)
        if fault == "observation":
            self.x = np.nan
        return np.nan if fault == "nan" else reward

    def action_masks(self):
        return np.array([True, True, False])

    def render(self):
        frame = np.zeros((36, 36, 3), np.uint8)
        frame[:, int(np.clip(18 + 8 * self.x, 0, 35))] = 255
        return frame


class SavingWalk(Walk):
    """Cannot be replayed, since it carries its place from one episode into the next."""

    def reset(self, *, seed=None, options=None):
        carried = getattr(self, "x", 0.0)
        super().reset(seed=seed)
        self.x += carried / 4
        return self.observe(), {}

    def save_state(self):
        return self.x, self.t, self.np_random.bit_generator.state

    def restore_state(self, state):
        self.x, self.t, self.np_random.bit_generator.state = state


class Counter(gym.Env):
    """Pays `pay` for each of `length` steps, and reports what its reset was given."""

    observation_space = spaces.Box(0, 100, (1,), np.float32)
    action_space = spaces.Discrete(2)

    def __init__(self, pay=1.0, length=4):
        self.pay, self.length = pay, length

    def reset(self, *, seed=None, options=None):
        self.t, self.given = 0, {"seed": seed, **(options or {})}
        if opponent := self.given.pop("opponent", None):
            assert Path(opponent, "model.zip").is_file()
            self.given["opponent"] = int(Path(opponent).name)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.t += 1
        info = {"reward_terms": {"bonus": 1.0}, "late": self.t > 2, **self.given}
        return np.array([self.t], np.float32), self.pay, self.t == self.length, False, info


def progress_made(observation, action, next_observation, info):
    return next_observation[0] - observation[0]


def toward_middle(env, observation, limit=0.15):
    return 0 if observation[0] > limit else 2 if observation[0] < -limit else 1


gym.register("Walk-v0", Walk, max_episode_steps=20, reward_threshold=12)
gym.register("SavingWalk-v0", SavingWalk, max_episode_steps=20)
gym.register("Counter-v0", Counter)
