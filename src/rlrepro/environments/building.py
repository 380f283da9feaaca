"""One environment from its settings."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import FlattenObservation, TransformAction

from rlrepro.experiments.imports import imported, search_working_folder
from rlrepro.experiments.settings import EnvSettings

Env = gym.Env[Any, Any]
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


def _agents_can_read(space: Space) -> bool:
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return not np.any(space.start) and len(space.shape or ()) < 2
    return isinstance(space, spaces.MultiBinary) or (
        isinstance(space, spaces.Box) and space.shape != ()
    )


def make_env(settings: EnvSettings, *, for_agent: bool = True, render: bool = False) -> Env:
    """With `for_agent`, spaces that Stable-Baselines3 lacks are mapped onto ones that it has."""
    search_working_folder()
    kwargs = settings.kwargs | ({"render_mode": "rgb_array"} if render else {})
    env = gym.make(
        settings.id,
        max_episode_steps=settings.max_episode_steps,
        disable_env_checker=True,
        **kwargs,
    )
    for wrapper in settings.wrappers:
        env = imported(wrapper.wrapper)(env, **wrapper.kwargs)
    if not for_agent:
        return env
    if not all(map(_agents_can_read, parts_of(env.observation_space).values())):
        env = FlattenObservation(env)
    actions = env.action_space
    if isinstance(actions, spaces.Discrete) and actions.start:
        first = int(actions.start)
        env = TransformAction(env, lambda action: action + first, spaces.Discrete(actions.n))
    elif isinstance(actions, spaces.MultiDiscrete) and not _agents_can_read(actions):
        shape, start = actions.shape, actions.start
        flat = spaces.MultiDiscrete(actions.nvec.ravel())
        env = TransformAction(env, lambda action: action.reshape(shape) + start, flat)
    return env


def reset_options(settings: EnvSettings, episode: int) -> dict[str, Any]:
    return settings.options | ({"episode": episode} if settings.numbered else {})
