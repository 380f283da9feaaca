"""Tiny environments for the fused engine, and a way to build and train it on them."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

ACTIONS = {
    "discrete": spaces.Discrete(3),
    "multi": spaces.MultiDiscrete([2, 17, 3]),
    "box": spaces.Box(-1, 1, (2,)),
    "matrix": spaces.Box(-0.5, 2, (3, 6), dtype=np.float64),
}


class Echo(gym.Env):
    """Pays for a first action dimension that follows the sign of the first observation."""

    def __init__(self, actions="discrete", shape=(5,), dtype="float32"):
        self.observation_space = spaces.Box(-3, 3, tuple(shape), dtype=np.dtype(dtype))
        self.action_space = ACTIONS[actions]

    def _observe(self):
        space = self.observation_space
        self._seen = self.np_random.uniform(-3, 3, space.shape).astype(space.dtype)
        return self._seen

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._observe(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        reward = float((np.ravel(action)[0] > 0) == (self._seen.flat[0] > 0))
        return self._observe(), reward, self.np_random.random() < 0.1, False, {}


class Constant(gym.Env):
    """Pays 1 per step, and shows how many steps have passed if `counting`."""

    observation_space = spaces.Box(0, 100, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, terminal_step=None, counting=False):
        self._terminal_step, self._counting = terminal_step, counting

    def _observe(self):
        return np.array([self._steps if self._counting else 1], np.float32)

    def reset(self, *, seed=None, options=None):
        self._steps = 0
        return self._observe(), {}

    def step(self, action):
        self._steps += 1
        return self._observe(), 1.0, self._steps == self._terminal_step, False, {}


gym.register("FusedEcho-v0", Echo, max_episode_steps=12)
gym.register("FusedConstant-v0", Constant, max_episode_steps=4)


def echo(actions="discrete", **kwargs):
    return {"id": "FusedEcho-v0", "n_envs": 3, "kwargs": {"actions": actions, **kwargs}}


def build(env, seed=0, normalize=None, **agent):
    # Here, since earlier commits make these environments when they replay the golden runs.
    from rlrepro.experiments.settings import Settings
    from rlrepro.training.engines.fused.engine import FusedEngine
    from rlrepro.training.environments.training import TrainingEnvs

    agent = {"n_steps": 32, "batch_size": 32, "n_epochs": 2, **agent}
    settings = Settings(env=env, agent=agent, normalize=normalize or {}, steps=1)
    envs = TrainingEnvs(settings, seed)
    return FusedEngine(settings, envs, seed), envs


def train(engine, updates, **values):
    values = {"learning_rate": 3e-3, "clip_range": 0.2, "ent_coef": 0.0, "gae_lambda": 0.9} | values
    for _ in range(updates):
        engine.collect(values, 0.0)
        logged = engine.update()
    return logged
