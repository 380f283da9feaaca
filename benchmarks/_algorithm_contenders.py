"""What the benchmark of the algorithms times, beside rlrepro's own loop."""

import gc
import resource
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from _contenders import Timing, make, timed
from _off_policy_peers import ANSWER

from rlrepro.experiments.settings import Settings


def clip_higher(batch: Any, low: float = 0.2, high: float = 0.28) -> Any:
    """The objective of docs/extending.md."""
    clipped = batch.ratios.clamp(1 - low, 1 + high)
    gains = (batch.ratios * batch.advantages).minimum(clipped * batch.advantages)
    return -gains.mean(), {"above": batch.ratios > 1 + high}


class Plain:
    """Plain `learn` of Stable-Baselines3, timed without its set-up. Schedules hold their start."""

    def run(self, settings: Settings, seed: int) -> Timing:
        from stable_baselines3.common.env_util import make_vec_env

        from rlrepro.training.engines.models import build_model

        envs = make_vec_env(lambda: make(settings), settings.env.n_envs)
        model = build_model(settings.agent, envs, seed, settings.steps)
        with timed() as timing:
            timing.steps = model.learn(settings.steps).num_timesteps
        return timing


class Peer:
    """A peer in its own environment, timed without its compilation."""

    def __init__(self, python: Path, name: str) -> None:
        self._start, self._process = (
            [python, Path(__file__).with_name("_off_policy_peers.py"), name],
            None,
        )

    def run(self, settings: Settings, seed: int) -> Timing:
        agent = settings.agent
        if not self._process:
            sizes = settings.steps, agent.policy_kwargs["net_arch"][0], agent.batch_size
            command = [*self._start, agent.algorithm, *map(str, sizes)]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._process = subprocess.Popen(command, text=True, **pipes)
        print(seed, file=self._process.stdin, flush=True)
        said = []
        for line in self._process.stdout:
            if line.startswith(ANSWER):
                return Timing(cpu=float(line.removeprefix(ANSWER)), steps=settings.steps)
            said.append(line)
        raise RuntimeError("".join(["the peer ended:\n", *said]))


class Frames(gym.Env):
    """Shows a new frame of noise at every step."""

    observation_space = gym.spaces.Box(0, 255, (4, 84, 84), np.uint8)
    action_space = gym.spaces.Discrete(4)

    def _frame(self) -> np.ndarray:
        words = self.np_random.bit_generator.random_raw(4 * 84 * 84 // 8)
        return words.view(np.uint8).reshape(4, 84, 84)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        return self._frame(), {}

    def step(self, action: int) -> Any:
        return self._frame(), 0.0, False, False, {}


gym.register("Frames-v0", Frames, max_episode_steps=200)


class Checkpointing:
    def run(self, settings: Settings, folder: Path | None = None) -> tuple[float, float]:
        """CPU seconds, and the most bytes that this process has ever had in memory."""
        from rlrepro.training.loop import train

        gc.collect()  # as a worker does after a run that took much memory
        with tempfile.TemporaryDirectory() as scratch, timed() as timing:
            train(settings, 0, folder or Path(scratch))
        return timing.cpu, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
