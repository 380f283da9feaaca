"""An environment's own spaces, and how they map onto those that Stable-Baselines3 has."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

Space = gym.Space[Any]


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


@dataclass(frozen=True)
class Translation:
    """Flattens tuples and nested observations, and counts an agent's choices from zero."""

    observations: Space
    actions: Space

    @cached_property
    def flattens(self) -> bool:
        return not all(map(_supported, parts_of(self.observations).values()))

    @cached_property
    def shifts(self) -> bool:
        counted = isinstance(self.actions, spaces.Discrete | spaces.MultiDiscrete)
        return counted and not _supported(self.actions)

    @property
    def agent_observations(self) -> Space:
        return spaces.flatten_space(self.observations) if self.flattens else self.observations

    @property
    def agent_actions(self) -> Space:
        if isinstance(self.actions, spaces.Discrete) and self.shifts:
            return spaces.Discrete(self.actions.n)
        if isinstance(self.actions, spaces.MultiDiscrete) and self.shifts:
            return spaces.MultiDiscrete(self.actions.nvec.ravel())
        return self.actions

    def observation(self, own: Any) -> Any:
        return spaces.flatten(self.observations, own) if self.flattens else own

    def action(self, chosen: Any) -> Any:
        if not self.shifts:
            return chosen
        assert isinstance(self.actions, spaces.Discrete | spaces.MultiDiscrete)
        return np.reshape(chosen, self.actions.shape or ()) + self.actions.start
