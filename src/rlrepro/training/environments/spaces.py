"""An environment's spaces as Stable-Baselines3 takes them, and batches of their values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlrepro.errors import EnvironmentFaultError

Space = gym.Space[Any]
_NUMBERS = (float, int, np.floating)


def is_image(space: Space) -> bool:
    """Stable-Baselines3's rule for what a CNN takes."""
    return (
        isinstance(space, spaces.Box)
        and len(space.shape) == 3
        and space.dtype == np.uint8
        and bool(np.all(space.low == 0) and np.all(space.high == 255))
    )


def parts_of(space: Space) -> dict[str, Space]:
    """A dictionary space's parts, or the space itself under the empty name."""
    return dict(space.spaces) if isinstance(space, spaces.Dict) else {"": space}


def _supported(space: Space) -> bool:
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return not np.any(space.start) and len(space.shape or ()) < 2
    return isinstance(space, spaces.MultiBinary | spaces.Box) and space.shape != ()


def _is_numeric(space: Space) -> bool:
    """A space of an environment's own kind, such as MiniGrid's for missions, may not be."""
    try:
        spaces.flatten_space(space)
    except NotImplementedError:
        return False
    return True


@dataclass(frozen=True)
class Translation:
    """Flattens tuples and nested observations, and counts an agent's choices from zero."""

    observations: Space
    actions: Space

    @cached_property
    def left_out(self) -> list[str]:
        """The parts of a dictionary that no network can take, if another remains."""
        parts = parts_of(self.observations)
        names = [name for name, p in parts.items() if not (_supported(p) or _is_numeric(p))]
        return names if len(names) < len(parts) else []

    @cached_property
    def kept(self) -> Space:
        parts = [(n, p) for n, p in parts_of(self.observations).items() if n not in self.left_out]
        return spaces.Dict(parts) if self.left_out else self.observations

    @cached_property
    def flattens(self) -> bool:
        return not all(map(_supported, parts_of(self.kept).values()))

    @cached_property
    def shifts(self) -> bool:
        counted = isinstance(self.actions, spaces.Discrete | spaces.MultiDiscrete)
        return counted and not _supported(self.actions)

    @property
    def agent_observations(self) -> Space:
        return spaces.flatten_space(self.kept) if self.flattens else self.kept

    @property
    def agent_actions(self) -> Space:
        if isinstance(self.actions, spaces.Discrete) and self.shifts:
            return spaces.Discrete(self.actions.n)
        if isinstance(self.actions, spaces.MultiDiscrete) and self.shifts:
            return spaces.MultiDiscrete(self.actions.nvec.ravel())
        return self.actions

    def observation(self, own: Any) -> Any:
        if self.flattens:
            return spaces.flatten(self.kept, own)
        return (
            {name: own[name] for name in self.kept} if isinstance(self.kept, spaces.Dict) else own
        )

    def action(self, chosen: Any) -> Any:
        if not self.shifts:
            return chosen
        assert isinstance(self.actions, spaces.Discrete | spaces.MultiDiscrete)
        return np.reshape(chosen, self.actions.shape or ()) + self.actions.start


def stack(space: Space, observations: Sequence[Any]) -> Any:
    shape = space.shape
    if shape is None and isinstance(space, spaces.Dict):  # the second test is slow
        return {name: stack(part, _parts(observations, name)) for name, part in space.items()}
    try:
        batch = np.array(observations, space.dtype)
        if batch.shape[1:] == shape:
            return batch
    except (TypeError, ValueError):
        pass
    return np.array([_fitted(space, observation) for observation in observations])


def _parts(observations: Sequence[Any], name: str) -> list[Any]:
    try:
        return [observation[name] for observation in observations]
    except (TypeError, LookupError):
        raise EnvironmentFaultError(
            f"the environment returned an observation without {name!r}, which is in its "
            "observation space"
        ) from None


def _fitted(space: Space, observation: Any) -> Any:
    try:
        array = np.array(observation, dtype=space.dtype)
    except (TypeError, ValueError):
        raise EnvironmentFaultError(
            f"the environment returned the observation {observation!r:.80}, which is not an array "
            f"of shape {space.shape}"
        ) from None
    if array.shape != space.shape:
        raise EnvironmentFaultError(
            f"the environment returned an observation of shape {array.shape}, "
            f"but its observation space has shape {space.shape}"
        )
    return array


def as_reward(reward: Any) -> float:
    """A number, also in an array or a list of one."""
    try:
        return float(reward if isinstance(reward, _NUMBERS) else np.asarray(reward).item())
    except (TypeError, ValueError):
        raise EnvironmentFaultError(
            f"the environment returned the reward {reward!r:.80}, which is not one number"
        ) from None


def take(batch: Any, index: int) -> Any:
    if isinstance(batch, dict):
        return {name: part[index].copy() for name, part in batch.items()}
    return batch[index].copy()


def put(batch: Any, index: int, observation: Any) -> None:
    if isinstance(batch, dict):
        for name, part in batch.items():
            part[index] = observation[name]
    else:
        batch[index] = observation
