"""One environment from its settings."""

import copy
import inspect
import re
from contextlib import ExitStack, closing, suppress
from importlib.metadata import entry_points
from typing import Any

import gymnasium as gym

from rlrepro.errors import InputError
from rlrepro.experiments.fields import IMPORT_PATH
from rlrepro.experiments.imports import imported, search_working_folder
from rlrepro.experiments.settings import EnvSettings, Wrapper
from rlrepro.training.environments import atari
from rlrepro.training.environments.randomness import globals_preserved, seed_globals
from rlrepro.training.environments.supervision import environment_call
from rlrepro.training.environments.wrappers import Env, prepare_to_draw

_TRIAL_STEPS = 100


def functions_given(wrapper: Wrapper) -> dict[str, str]:
    """The arguments that are import paths, where the wrapper says that it takes a `Callable`."""
    kind, found = imported(wrapper.wrapper), {}
    for name, value in wrapper.kwargs.items():
        if isinstance(value, str) and re.fullmatch(IMPORT_PATH, value):
            for owner in getattr(kind, "__mro__", [kind]):  # a subclass may pass it up
                with suppress(KeyError, TypeError, ValueError):
                    if "Callable" in str(inspect.signature(owner).parameters[name].annotation):
                        found[name] = value
                    break
    return found


def _wrapped(env: Env, wrapper: Wrapper, place: int) -> Env:
    try:
        kind = imported(wrapper.wrapper)
        functions = {name: imported(path) for name, path in functions_given(wrapper).items()}
    except InputError as error:
        raise InputError(f"wrappers.{place}: {error}") from error
    try:
        wrapped = kind(env, **wrapper.kwargs | functions)
    except Exception as error:
        raise InputError(
            f"wrappers.{place}: {wrapper.wrapper} raised {type(error).__name__}: {error}"
        ) from error
    if not hasattr(wrapped, "unwrapped"):
        raise InputError(
            f"wrappers.{place}: {wrapper.wrapper} must return an environment, not {wrapped!r:.60}"
        )
    return wrapped


def make_env(settings: EnvSettings, *, render: bool = False) -> Env:
    """An `InputError` from it starts at the key under `env`, if one is at fault."""
    return _made_from(settings.model_copy(deep=True), render)  # it may keep and change its kwargs


def open_env(settings: EnvSettings, *, render: bool = False) -> closing[Env]:
    """`make_env` under a supervisor's eye, for a `with` that closes it."""
    with environment_call:
        return closing(make_env(settings, render=render))


def _register_plugin(name: str) -> None:
    """MinAtar and others register a namespace by an entry point, which Gymnasium 1 ignores."""
    name = name.rpartition(":")[2]
    if "/" in name and name not in gym.registry:
        for plugin in entry_points(group="gymnasium.envs", name=name.partition("/")[0]):
            if callable(register := plugin.load()):
                register()


def _made_from(settings: EnvSettings, render: bool = False) -> Env:
    search_working_folder()
    atari.register_games(settings.id)
    _register_plugin(settings.id)
    kwargs = settings.kwargs | ({"render_mode": "rgb_array"} if render else {})
    limit = settings.max_episode_steps
    if settings.atari is not None:  # its wrappers skip the frames, and count the agent's steps
        kwargs, limit = kwargs | {"frameskip": 1}, None
    env = gym.make(settings.id, max_episode_steps=limit, disable_env_checker=True, **kwargs)
    with ExitStack() as on_failure:
        on_failure.callback(env.close)
        if kwargs.get("render_mode"):
            prepare_to_draw(env)
        env = atari.inner_wrappers(env, settings)
        for place, wrapper in enumerate(settings.wrappers):
            env = _wrapped(env, wrapper, place)
        env = atari.outer_wrappers(env, settings)
        on_failure.pop_all()
    return env


def reset_options(
    settings: EnvSettings, episode: int, run_seed: int | None = None
) -> dict[str, Any]:
    numbered = {"episode": episode} if settings.numbered else {}
    seeded = {"run_seed": run_seed} if settings.pass_seed else {}
    return copy.deepcopy(settings.options) | numbered | seeded


def nested(*arguments: dict[str, Any]) -> bool:
    """Whether one of them is a list or a mapping, which its receiver could change."""
    return any(isinstance(value, dict | list) for named in arguments for value in named.values())


def alters_its_arguments(settings: EnvSettings) -> bool:
    """Whether it changes a list or a mapping that it is given, up to early in an episode."""
    if not nested(settings.kwargs, settings.options, *(w.kwargs for w in settings.wrappers)):
        return False
    given = settings.model_copy(deep=True)
    # A fault that persists fails its runs, which say where.
    with globals_preserved(), suppress(Exception):
        seed_globals(0)
        with closing(_made_from(given)) as env:
            env.reset(seed=0, options=reset_options(settings, 0) | given.options or None)
            env.action_space.seed(0)
            for _ in range(_TRIAL_STEPS):
                if any(env.step(env.action_space.sample())[2:4]):
                    break
    return repr(given) != repr(settings)  # it may have put arrays there, which == cannot compare
