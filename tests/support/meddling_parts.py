"""Users' code that takes its settings out of what it is given, or steers the model."""

import os

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback


class Piecework(gym.Env):
    """Pays for each of five steps what its `terms` say, and the `bonus` in its options."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}
    action_space = spaces.Discrete(3)
    observation_space = spaces.Box(0, 1, (1,))

    def __init__(self, terms=None, pops=True, render_mode=None):
        terms = terms or {}
        self.wage = terms.pop("wage", 1) if pops else terms.get("wage", 1)
        self.render_mode = render_mode

    def observe(self):
        return np.float32([self.left / 5])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left, self.bonus = 5, (options or {}).get("extras", {}).pop("bonus", 0)
        return self.observe(), {}

    def step(self, action):
        self.left -= 1
        return self.observe(), self.wage + self.bonus, not self.left, False, {"action": action}

    def render(self):
        """As highway-env does, it stays dark under SDL's dummy driver."""
        return np.full((8, 8, 3), 200 * (os.getenv("SDL_VIDEODRIVER") != "dummy"), np.uint8)


class Sticky(Piecework):
    """As in MinAtar, the last action is now and then repeated, even after a reset."""

    last = 0

    def step(self, action):
        self.last = self.last if self.np_random.random() < 0.05 else action
        seen, _, *rest = super().step(action)
        return seen, float(self.last), *rest


class Words(spaces.Space):
    def contains(self, x):
        return isinstance(x, str)


class Board(Piecework):
    """As in MiniGrid, a small picture: alone, or with a direction and perhaps a mission."""

    def __init__(self, parts=(), missions=("go",)):
        super().__init__()
        every = {"image": spaces.Box(0, 255, (7, 7, 3), np.uint8), "direction": spaces.Discrete(4)}
        every["mission"] = Words()
        self.parts, self.missions = parts, missions
        self.observation_space = spaces.Dict({p: every[p] for p in parts}) or every["image"]

    def observe(self):
        image = self.np_random.integers(0, 9, (7, 7, 3), dtype=np.uint8)
        every = {
            "image": image,
            "direction": self.left % 4,
            "mission": self.missions[image.item(0) % len(self.missions)],
        }
        return {part: every[part] for part in self.parts} or image


class Taxed(gym.RewardWrapper):
    def __init__(self, env, rates):
        super().__init__(env)
        self.rate = rates.pop() if rates else 0

    def reward(self, reward):
        return reward * (1 - self.rate)


def ordered(env, observation, orders):
    return orders.pop("action", 0)


class Ordered:
    def __init__(self, orders):
        self.action = orders.pop("action", 0)

    def __call__(self, env, observation):
        return self.action


def weighted(batch, terms):
    weight = terms.pop("weight", 1)
    return -weight * (batch.ratios * batch.advantages).mean(), {"weight": weight}


def first_score(run):
    return {"first": run.settings.env.kwargs["terms"].pop("wage", 0)}


def second_score(run):
    return {"second": run.settings.env.kwargs["terms"].pop("wage", 0)}


class Steering(BaseCallback):
    """Sets the model's values once, at the start or at a step."""

    def __init__(self, values, at=0):
        super().__init__()
        self.values, self.at = {name: values.pop(name) for name in list(values)}, at

    def _on_training_start(self):
        self._on_step()

    def _on_step(self):
        for name, value in self.values.items() if self.num_timesteps == self.at else ():
            is_function = name in ("lr_schedule", "learning_rate", "clip_range")
            owner = self.model.rollout_buffer if name == "gae_lambda" else self.model
            setattr(owner, name, (lambda left, v=value: v * left) if is_function else value)
        return True


class CoolingPPO(PPO):
    def train(self):
        super().train()
        self.ent_coef /= 2
        self.logger.record("train/cooled", self.ent_coef)


for kind in (Piecework, Sticky, Board):
    gym.register(f"{kind.__name__}-v0", entry_point=kind)
