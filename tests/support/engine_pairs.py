"""A fused engine beside plain Stable-Baselines3, with the same weights, steps and random draws."""

import copy
import io

import gymnasium as gym
import numpy as np
import stable_baselines3
import torch
from gymnasium import spaces
from stable_baselines3.common.logger import Logger

from fused_envs import Echo
from rlrepro.experiments.settings import Settings
from rlrepro.training.engines.fused.ppo import FusedPPO
from rlrepro.training.engines.fused.rollout import Rollout
from rlrepro.training.engines.models import model_zip
from rlrepro.training.engines.stock.vec_env import RunVecEnv
from rlrepro.training.engines.table import fused_engine
from rlrepro.training.environments.training import TrainingEnvs
from rlrepro.training.kernels.elementary import standard_normal
from rlrepro.training.schedules import Clock, schedules_of, value_at

OBSERVATIONS = {
    "discrete": spaces.Discrete(7),
    "dict": spaces.Dict(
        {
            "far": spaces.Box(90, 110, (2, 2), np.float64),
            "bits": spaces.MultiBinary(3),
            "kind": spaces.Discrete(4),
            "choices": spaces.MultiDiscrete([2, 5]),
            "near": spaces.Box(-1, 1, (3,)),
        }
    ),
}


class Varied(Echo):
    """Shows samples of any space, and pays at random."""

    def __init__(self, actions, seen):
        super().__init__(actions)
        self.observation_space = copy.deepcopy(OBSERVATIONS[seen])

    def _observe(self):
        self._seen = self.np_random.uniform(-1, 1, 1)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        return self.observation_space.sample()


gym.register("FusedVaried-v0", Varied, max_episode_steps=12)


def varied(actions, seen):
    return {"id": "FusedVaried-v0", "n_envs": 3, "kwargs": {"actions": actions, "seen": seen}}


class Fused:
    """An engine with its environments, driven as the loop drives it."""

    def __init__(self, env, normalize=None, seed=0, steps=10_000, **agent):
        settings = Settings(env=env, agent=agent, normalize=normalize or {}, steps=steps)
        self.envs = TrainingEnvs(settings, seed)
        self.engine = fused_engine(settings, self.envs, seed)
        self.values = {k: value_at(s, Clock()) for k, s in schedules_of(settings.agent).items()}
        self.algorithm = getattr(stable_baselines3, settings.agent.algorithm.upper())

    def collect(self):
        self.engine.collect(self.values, 0.0)

    def train(self, updates):
        for _ in range(updates):
            self.collect()
            logged = self.engine.update()
        return logged

    def plain(self):
        """Its model.zip, loaded by plain Stable-Baselines3."""
        model = self.algorithm.load(io.BytesIO(model_zip(self.engine.model, {})), device="cpu")
        model.set_logger(Logger(None, []))
        return model


class BufferedPPO(FusedPPO):
    def train(self):
        """Update from Stable-Baselines3's own buffer, as plain PPO does."""
        steps = self.n_steps * self.n_envs
        observations, actions, *numbers = (
            np.array(getattr(self.rollout_buffer, name).swapaxes(0, 1), np.float32, order="C")
            for name in Rollout._fields
        )
        rollout = Rollout(
            observations.reshape(steps, -1), actions.reshape(steps, -1), *map(np.ravel, numbers)
        )
        for name, value in self.update(rollout).items():
            self.logger.record(f"train/{name}", value)


def record_steps(fused, monkeypatch):
    """A list that fills with (raw observations, actions, what a stock engine's step gives)."""
    steps, envs, step = [], fused.envs, fused.envs.step

    def recorded(actions):
        before, taken = copy.deepcopy(envs.state.raw), step(actions)
        after, infos = copy.deepcopy(envs.state.raw), [{} for _ in actions]
        for env, last, truncated in taken.endings:
            infos[env]["TimeLimit.truncated"] = truncated
            last = envs.state.observation_scaler.undo(last)
            for name in after if isinstance(after, dict) else ():
                after[name][env] = last[name]
            if not isinstance(after, dict):
                after[env] = last
        steps.append((before, after, actions, envs.raw_rewards.copy(), taken.dones, infos))
        return taken

    monkeypatch.setattr(envs, "step", recorded)
    return steps


def numpy_generator(draws):
    state, increment = (int.from_bytes(draws[0, at : at + 2].tobytes(), "little") for at in (0, 2))
    bits = np.random.PCG64()
    bits.state = bits.state | {"state": {"state": state, "inc": increment}}
    return np.random.Generator(bits)


def give_steps_and_draws(plain, fused, steps, monkeypatch):
    """Fill the plain model's own buffer, and let it draw what the engine is about to draw."""
    for before, after, actions, *rest in steps:
        continuous = isinstance(plain.action_space, spaces.Box)
        stored = plain.policy.scale_action(actions) if continuous else actions
        plain.replay_buffer.add(before, after, stored, *rest)
    plain._vec_normalize_env = RunVecEnv(fused.envs)
    generator, places, noises = numpy_generator(fused.engine.draws), [], []
    dimensions, size = int(np.prod(plain.action_space.shape)), plain.batch_size
    noisy = {"SAC": 2, "TD3": 1, "DQN": 0}[type(plain).__name__]

    def randint(*args, **kwargs):
        if not places:
            held = plain.replay_buffer.size() * plain.n_envs
            places.extend(divmod((generator.random(size) * held).astype(int), plain.n_envs))
            drawn = standard_normal(generator, noisy * size * dimensions).astype(np.float32)
            noises[:] = torch.tensor(drawn).reshape(noisy, size, dimensions)
        return places.pop(0)

    monkeypatch.setattr(np.random, "randint", randint)
    monkeypatch.setattr(
        torch.distributions.normal, "_standard_normal", lambda *_, **k: noises.pop(0)
    )
    monkeypatch.setattr(torch.Tensor, "normal_", lambda _, mean, std: std * noises.pop(0))


def weights_of(model):
    return torch.cat([tensor.detach().flatten() for tensor in model.policy.parameters()]).numpy()


def logged_by(model):
    return {key.removeprefix("train/"): v for key, v in model.logger.name_to_value.items()}
