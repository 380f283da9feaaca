"""What can be learned about an environment before any training."""

import copy
from contextlib import closing
from dataclasses import dataclass, replace

import gymnasium as gym

from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.settings import EnvSettings
from rlrepro.training.environments import atari
from rlrepro.training.environments.building import (
    Env,
    alters_its_arguments,
    functions_given,
    make_env,
    reset_options,
)
from rlrepro.training.environments.episode_rows import episode_row, means
from rlrepro.training.environments.randomness import globals_preserved
from rlrepro.training.environments.spaces import Translation
from rlrepro.training.simulators.catalogue import simulator_of

PROBE_STEPS = 5000
PROBE_RESETS = 20


@dataclass(frozen=True)
class Facts:
    spaces: Translation
    threshold: float | None
    entry_point: str | None  # the import path of its class
    simulated: bool  # whether it has a compiled simulator
    functions: tuple[str, ...]  # the import paths that its wrappers are given
    computes_rewards: bool  # for other goals, as HER asks
    whole_games: bool  # an Atari game, whose wrappers change only what training sees
    skips: tuple[int, int]  # such a game's frames per step, and steps per action
    alters_arguments: bool = False
    varying: tuple[str, ...] = ()  # the parts in `spaces.left_out` that differ between episodes


def _varying(env: Env, settings: EnvSettings, names: list[str]) -> tuple[str, ...]:
    with globals_preserved():
        first = [
            env.reset(seed=episode, options=reset_options(settings, episode) or None)[0]
            for episode in range(PROBE_RESETS if names else 0)
        ]
    return tuple(name for name in names if len({repr(seen[name]) for seen in first}) > 1)


def facts_of(settings: EnvSettings) -> Facts:
    """Raises `InputError`, with a message that starts at the key under `env`."""
    if atari.lacks_games(settings):
        raise InputError(f"id: the Atari emulator is not installed; {atari.INSTALL}")
    try:
        env = make_env(settings)
    except gym.error.UnregisteredEnv as error:
        advice = suggestion(settings.id.rpartition(":")[2], gym.registry)
        if not advice.startswith("did"):
            advice = "name a registered id, or your own as my_module:MyEnv-v0"
        raise InputError(f"id: unknown environment {settings.id!r}; {advice}") from error
    except InputError as error:
        if str(error).startswith(("wrappers.", "atari:")):
            raise
        raise InputError(f"id: {error}") from error
    except Exception as error:
        if settings.atari is not None and "argument 'frameskip'" in str(error):
            raise InputError(atari.not_a_game(settings)) from error
        key = "kwargs" if isinstance(error, TypeError) and settings.kwargs else "id"
        raise InputError(
            f"{key}: {settings.id} cannot be made: {type(error).__name__}: {error}"
        ) from error
    with closing(env):
        spec = env.unwrapped.spec
        assert spec is not None
        entry = spec.entry_point
        if entry is not None and not isinstance(entry, str):
            entry = f"{entry.__module__}:{getattr(entry, '__name__', '')}"
        spaces = Translation(env.observation_space, env.action_space)
        facts = Facts(
            spaces,
            spec.reward_threshold,
            entry,
            simulated=simulator_of(env) is not None,
            functions=tuple(f for w in settings.wrappers for f in functions_given(w).values()),
            computes_rewards=env.has_wrapper_attr("compute_reward"),
            whole_games=env.has_wrapper_attr("whole_games"),
            skips=atari.frames_per_action(env),
            varying=_varying(env, settings, spaces.left_out),
        )
    classes = (entry or "", *(wrapper.wrapper for wrapper in settings.wrappers))
    if all(path.startswith(("gymnasium.", "ale_py", "rlrepro.")) for path in classes):
        return facts
    return replace(facts, alters_arguments=alters_its_arguments(settings))


def reported_measures(settings: EnvSettings) -> set[str] | None:
    """What one random episode measures, or None if it does not end soon or cannot be played."""
    with closing(make_env(settings)) as env:
        actions = copy.deepcopy(env.action_space)
        actions.seed(0)
        try:
            env.reset(seed=0, options=reset_options(settings, 0) or None)
            for _ in range(PROBE_STEPS):
                _, _, terminated, truncated, info = env.step(actions.sample())
                if terminated or truncated:
                    return set(means([episode_row(0.0, 0, info, None)]))
        except Exception:  # noqa: BLE001 - a fault that persists fails its runs, with the step
            return None
    return None
