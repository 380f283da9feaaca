"""Games in which the agent takes both sides. To the rest of training, each side is a copy."""

from typing import Any

import gymnasium as gym

from rlrepro.errors import EnvironmentFaultError, InputError
from rlrepro.experiments.settings import EnvSettings
from rlrepro.training.environments.spaces import Translation


def first_players(settings: EnvSettings) -> list[int]:
    """The copies that share a game with the next one. They are even, and spread among processes.

    >>> first_players(EnvSettings(id="Game-v0", n_envs=13, pairs=3))
    [0, 4, 8]
    """
    return [2 * (settings.n_envs // 2 * pair // settings.pairs) for pair in range(settings.pairs)]


def _both(given: Any, what: str) -> tuple[Any, Any]:
    if not isinstance(given, tuple) or len(given) != 2:
        raise EnvironmentFaultError(
            f'env.pairs: after a reset with options["pair"], the environment must return a tuple '
            f"of two {what}, one for each player, and not {given!r:.60}"
        )
    return given


class FirstPlayer(gym.Wrapper[Any, Any, Any, Any]):
    """Takes the actions of both players, and keeps what the game gives the second."""

    def __init__(self, env: gym.Env[Any, Any], own: Translation) -> None:
        super().__init__(env)
        if own.flattens or own.left_out or own.shifts or env.has_wrapper_attr("action_masks"):
            raise InputError(
                "env.pairs: it takes no action masks, nested observations or spaces that do not "
                "count from 0; remove it, or change the environment"
            )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        seen, info = self.env.reset(seed=seed, options=(options or {}) | {"pair": True})
        first, self.second_observation = _both(seen, "observations")
        return first, info

    def step(self, action: tuple[Any, Any]) -> Any:
        observations, rewards, terminated, truncated, infos = self.env.step(action)
        seen, paid = _both(observations, "observations"), _both(rewards, "rewards")
        told = _both(infos, "infos")
        self.second_transition = seen[1], paid[1], terminated, truncated, told[1]
        return seen[0], paid[0], terminated, truncated, told[0]


class SecondPlayer(gym.Env[Any, Any]):
    """Is reset and stepped straight after the first player, who has done both for it."""

    def __init__(self, first: FirstPlayer) -> None:
        self._first = first

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self._first.second_observation, {}

    def step(self, action: Any) -> Any:
        return self._first.second_transition
