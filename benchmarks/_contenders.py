"""What the speed benchmark times. Each contender lives in a process of its own."""

import math
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from rlrepro.experiments.seeds import Stream, derive
from rlrepro.experiments.settings import Settings
from rlrepro.training.environments.episode_rows import means
from rlrepro.training.environments.training import TrainingEnvs

GOAL, WINDOW = 200, 100


@dataclass
class Timing:
    wall: float = 0.0  # seconds
    cpu: float = 0.0  # seconds
    steps: int = 0
    reached: bool = False  # whether the last WINDOW training episodes averaged GOAL


@contextmanager
def timed() -> Iterator[Timing]:
    timing, wall, cpu = Timing(), time.perf_counter(), time.process_time()
    yield timing
    timing.wall, timing.cpu = time.perf_counter() - wall, time.process_time() - cpu


class Goal:
    def __init__(self) -> None:
        self._latest: deque[float] = deque(maxlen=WINDOW)
        self.reached = False

    def add(self, episode_return: float) -> None:
        self._latest.append(episode_return)
        self.reached |= len(self._latest) == WINDOW and sum(self._latest) >= GOAL * WINDOW


class Harness:
    """rlrepro's whole loop, with its logs, guards and checkpoints, timed with its set-up."""

    def run(self, settings: Settings, seed: int, watch: Any = None) -> Timing:
        from rlrepro.training import loop

        with tempfile.TemporaryDirectory() as scratch, timed() as timing:
            folder = Path(scratch)
            envs, engine = loop.build(settings, seed, folder)
            if watch:
                watch(envs, engine)
            with closing(envs), closing(loop.Logs(folder, {})) as logs:
                run = loop.Run(settings, seed, folder, envs, engine, logs, loop.Progress(folder))
                run.finish(run.learn(lambda: None))
            timing.steps = envs.state.steps
        return timing

    def record(self, settings: Settings, seed: int) -> tuple[list[Any], list[float]]:
        """The run's actions at each step, and its last observations."""
        actions, last = [], []

        def watch(envs: Any, engine: Any) -> None:
            step = envs.step

            def recorded(chosen: Any) -> Any:
                actions.append(chosen.tolist() if chosen.ndim == 1 else chosen.copy())
                taken = step(chosen)
                last[:] = envs.state.raw.tolist()
                return taken

            envs.step = recorded

        self.run(settings, seed, watch)
        return actions, last

    def race(self, settings: Settings, seed: int) -> Timing:
        from rlrepro.training.engines.protocol import CallbackStoppedError

        goal = Goal()

        def watch(envs: Any, engine: Any) -> None:
            collect = engine.collect

            def collect_and_judge(*args: Any) -> None:
                collect(*args)
                for row in envs.episode_rows:
                    goal.add(row["return"])
                if goal.reached:
                    raise CallbackStoppedError

            engine.collect = collect_and_judge

        timing = self.run(settings, seed, watch)
        timing.reached = goal.reached
        return timing


class Library:
    """Plain `PPO.learn` of Stable-Baselines3, timed without its set-up."""

    def run(self, settings: Settings, seed: int, callback: Any = None) -> Timing:
        from stable_baselines3 import PPO
        from stable_baselines3.common.env_util import make_vec_env

        # From a function, since an id alone would turn on rendering and its particles.
        envs = make_vec_env(lambda: make(settings), settings.env.n_envs)
        model = PPO(
            "MlpPolicy",
            envs,
            seed=derive(seed, Stream.AGENT),
            device="cpu",
            **settings.agent.hyperparameters(),
        )
        with timed() as timing:
            timing.steps = model.learn(settings.steps, callback).num_timesteps
        return timing

    def race(self, settings: Settings, seed: int, cpu_limit: float) -> Timing:
        from stable_baselines3.common.callbacks import ConvertCallback

        goal, deadline = Goal(), math.inf

        def go_on(variables: dict[str, Any], _: Any) -> bool:
            nonlocal deadline
            deadline = min(deadline, time.process_time() + cpu_limit)  # from the first step
            for info in variables["infos"]:
                if "episode" in info:
                    goal.add(info["episode"]["r"])
            return not goal.reached and time.process_time() < deadline

        timing = self.run(settings, seed, ConvertCallback(go_on))
        timing.reached = goal.reached
        return timing


def make(settings: Settings) -> gym.Env:
    return gym.make(settings.env.id, disable_env_checker=True, **settings.env.kwargs)


class Bare:
    """The environments alone, replaying the episodes of a fused run."""

    def load(self, actions: list[Any], last: list[float]) -> None:
        self._actions, self._last = [list(batch) for batch in actions], last

    def run(self, settings: Settings, seed: int) -> Timing:
        count = settings.env.n_envs
        seeds = [self._seeds(seed, index) for index in range(count)]
        with timed() as timing:
            envs = [make(settings) for _ in range(count)]
            seen = [env.reset(seed=next(own))[0] for env, own in zip(envs, seeds, strict=True)]
            for batch in self._actions:
                for index, action in enumerate(batch):
                    seen[index], _, terminated, truncated, _ = envs[index].step(action)
                    if terminated or truncated:
                        seen[index], _ = envs[index].reset(seed=next(seeds[index]))
        timing.steps = count * len(self._actions)
        if [observation.tolist() for observation in seen] != self._last:
            raise RuntimeError("the replay did not end where the fused run did")
        return timing

    def _seeds(self, seed: int, index: int) -> Iterator[int]:
        # Derived ahead of the clock, for episodes as short as five steps.
        episodes = range(len(self._actions) // 5 + 1)
        return iter([derive(seed, Stream.TRAINING, index, episode) for episode in episodes])


class Pilot:
    """A lander that has been trained, and the actions that it takes in either simulator."""

    def __init__(self, settings: Settings) -> None:
        from rlrepro.training.loop import train
        from rlrepro.training.policy import load

        with tempfile.TemporaryDirectory() as scratch:
            train(settings, 0, Path(scratch))
            self._policy = load(scratch)

    def fly(
        self, settings: Settings, seed: int, steps: int
    ) -> tuple[list[Any], list[float], float]:
        """The actions at each step, the last observations, and the mean return."""
        envs, actions = TrainingEnvs(settings, seed), []
        while envs.state.steps < steps:
            actions.append(self._policy.together(envs.observations).tolist())
            envs.step(actions[-1])
        return actions, envs.state.raw.tolist(), means(envs.episode_rows)["return"]

    def replay(self, settings: Settings, seed: int, actions: list[Any]) -> Timing:
        """Called from Python at each step, with the harness's own accounts of the episodes."""
        batches = list(np.array(actions))
        with timed() as timing:
            envs = TrainingEnvs(settings, seed)
            for batch in batches:
                envs.step(batch)
        timing.steps = envs.state.steps
        return timing


class Products:
    """A dense layer's kernel and torch's bare product, which is MKL's, both called from Python."""

    def gigaflops(self, rows: int, width: int) -> tuple[float, float]:
        """Of each, in the best of many short turns."""
        import torch

        from rlrepro.training.engines.fused.layers import IDENTITY
        from rlrepro.training.engines.fused.networks import Perceptron, aligned_zeros
        from rlrepro.training.kernels.lanes import padded

        x, weights, out = (
            torch.randn(rows, width),
            torch.randn(width, width),
            torch.empty(rows, width),
        )
        own_x, layer = (aligned_zeros(n * padded(width)).reshape(n, -1) for n in (rows, width + 1))
        own_x[:, :width], layer[:-1, :width] = x, weights
        dense = Perceptron((layer.ravel(), layer.ravel()), [layer], [width], IDENTITY)
        calls = lambda: dense(own_x), lambda: torch.mm(x, weights, out=out)
        np.testing.assert_allclose(calls[0]()[:, :width], calls[1](), atol=1e-3)
        operations = 2 * rows * width * width
        repeats, best = max(4, 500_000_000 // operations), [math.inf, math.inf]
        for _ in range(30):
            for place, call in enumerate(calls):
                with timed() as timing:
                    for _ in range(repeats):
                        call()
                best[place] = min(best[place], timing.cpu / repeats)
        return operations / best[0] / 1e9, operations / best[1] / 1e9


if __name__ == "__main__":  # an independent training process: SETTINGS.json SEED ...
    for number in sys.argv[2:]:
        Harness().run(Settings.model_validate_json(Path(sys.argv[1]).read_bytes()), int(number))
