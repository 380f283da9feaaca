"""One environment from its settings."""

from typing import Any

import gymnasium as gym

from rlrepro.experiments.imports import imported, search_working_folder
from rlrepro.experiments.settings import EnvSettings

Env = gym.Env[Any, Any]


def make_env(settings: EnvSettings, *, render: bool = False) -> Env:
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
    return env


def reset_options(settings: EnvSettings, episode: int) -> dict[str, Any]:
    return settings.options | ({"episode": episode} if settings.numbered else {})
