"""Seeded episodes of a fixed policy: the one way in which anything is scored."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from rlrepro.errors import EnvironmentFaultError
from rlrepro.experiments.agent_settings import ScriptedSettings
from rlrepro.experiments.imports import imported
from rlrepro.experiments.seeds import Stream, derive
from rlrepro.experiments.settings import EnvSettings, Settings
from rlrepro.training.environments.building import Env, open_env, reset_options
from rlrepro.training.environments.episode_rows import Row, episode_row, require_finite
from rlrepro.training.environments.gymnasium_batch import Transition
from rlrepro.training.environments.randomness import globals_preserved, seed_globals
from rlrepro.training.environments.spaces import as_reward
from rlrepro.training.environments.supervision import environment_call
from rlrepro.training.simulators.catalogue import built_in

# Steps after which a scored episode is taken to be endless, unless `max_episode_steps` allows more.
ENDLESS = 1_000_000
SIDE_BY_SIDE = 16  # episodes at a time, where that changes none of them


class Player(Protocol):
    """One whose `batches` is true also has `together`, as `rlrepro.training.policy.Policy` does."""

    def reset(self, env: Any, seed: int) -> None: ...

    def __call__(self, observation: Any) -> Any: ...


@dataclass
class _Copies:
    """Gymnasium environments, with the methods of `CompiledBatch` that episodes need."""

    envs: list[Env]

    def reset(self, index: int, seed: int, kwargs: dict[str, Any], options: dict[str, Any]) -> Any:
        return self.envs[index].reset(seed=seed, options=options or None)[0]

    def step_some(self, indices: list[int], actions: Sequence[Any]) -> list[Transition]:
        return [self.envs[i].step(action) for i, action in zip(indices, actions, strict=True)]


def _open(
    settings: EnvSettings, wanted: int, render: bool, stack: ExitStack
) -> tuple[Any, list[Any]]:
    """Copies to play in, and for each the environment that a player may look into, if any."""
    if settings.simulator == "compiled":  # by name, so that other runs need no numba
        kind = imported("rlrepro.training.environments.compiled_batch:CompiledBatch")
        return kind(settings, wanted), [None] * wanted
    envs: list[Env] = []
    # Any other environment might draw on a global generator, or remember its earlier episodes.
    while not envs or (len(envs) < wanted and built_in(envs[0]) and not settings.wrappers):
        envs.append(stack.enter_context(open_env(settings, render=render)))
    return _Copies(envs), envs


@dataclass
class _Playing:
    place: int  # among the episodes asked for
    observation: Any
    total: float = 0.0
    length: int = 0


def play(
    player: Player,
    settings: Settings,
    run_seed: int,
    stream: Stream,
    episodes: Iterable[int],
    watch: Callable[[Env], None] | None = None,
) -> list[Row]:
    """A row for each episode. `watch` sees the environment before and after every step."""
    env_settings = settings.test_env if stream is Stream.TEST else settings.validation_env
    limit = max(ENDLESS, env_settings.max_episode_steps or 0)
    rows: list[Row] = [{"episode": episode} for episode in episodes]
    waiting, playing = iter(range(len(rows))), dict[int, _Playing]()
    batches = getattr(player, "batches", False) and not watch
    wanted = max(1, min(len(rows), SIDE_BY_SIDE)) if batches else 1

    def start_next(index: int) -> None:
        if (place := next(waiting, None)) is None:
            playing.pop(index, None)
            return
        episode = rows[place]["episode"]
        own_seed = derive(run_seed, stream, env=1, episode=episode)
        seed_globals(own_seed)
        seed = derive(run_seed, stream, episode=episode)
        options = reset_options(env_settings, episode, run_seed)
        with environment_call:
            playing[index] = _Playing(place, copies.reset(index, seed, {}, options))
        player.reset(envs[index], own_seed)
        if watch:
            watch(envs[index])

    with globals_preserved(), ExitStack() as stack:
        seed_globals(derive(run_seed, stream, env=2))
        copies, envs = _open(env_settings, wanted, watch is not None, stack)
        for index in range(len(envs)):
            start_next(index)
        while indices := list(playing):
            actions = _actions(player, [game.observation for game in playing.values()])
            with environment_call:
                transitions = copies.step_some(indices, actions)
            for index, (seen, reward, terminated, truncated, info) in zip(
                indices, transitions, strict=True
            ):
                game = playing[index]
                game.observation, game.length = seen, game.length + 1
                game.total += as_reward(reward)
                if not math.isfinite(game.total):
                    require_finite(game.total, "reward")
                if watch:
                    watch(envs[index])
                if terminated or truncated:
                    threshold = settings.evaluation.threshold
                    rows[game.place] |= episode_row(game.total, game.length, info, threshold)
                    start_next(index)
                elif game.length == limit:
                    raise EnvironmentFaultError(
                        f"an episode had not ended after {limit:,} steps; set env.max_episode_steps"
                    )
    return rows


def _actions(player: Any, observations: list[Any]) -> Sequence[Any]:
    if len(observations) == 1:
        require_finite(observations[0], "observation")
        return [player(observations[0])]
    stacked = np.array(observations)
    require_finite(stacked, "observation")
    return player.together(stacked)


class RandomPolicy:
    def reset(self, env: Env, seed: int) -> None:
        self._actions = copy.deepcopy(env.action_space)
        self._actions.seed(seed)

    def __call__(self, observation: Any) -> Any:
        return self._actions.sample()


class ScriptedPolicy:
    _act: Callable[[Any], Any]

    def __init__(self, settings: ScriptedSettings) -> None:
        self._script, self._kwargs = imported(settings.policy), settings.policy_kwargs

    def reset(self, env: Env, seed: int) -> None:
        if isinstance(self._script, type):
            self._act = partial(self._script(**copy.deepcopy(self._kwargs)), env)
        else:
            self._act = lambda seen: self._script(env, seen, **copy.deepcopy(self._kwargs))

    def __call__(self, observation: Any) -> Any:
        return self._act(observation)
