"""Whether an environment can be used as a run will use it. Each check runs in a worker."""

import copy
import inspect
import time
from typing import Any

from gymnasium.wrappers import TimeLimit

from rlrepro.errors import EnvironmentFaultError, InputError
from rlrepro.experiments.settings import EnvSettings, Settings
from rlrepro.training.environments.building import Env, make_env, open_env, reset_options
from rlrepro.training.environments.supervision import environment_call
from rlrepro.training.environments.wrappers import layers_of

_NEW_RESET = (
    "write `def reset(self, *, seed=None, options=None)`, call `super().reset(seed=seed)` in it, "
    "and return `observation, info`"
)
_NEW_STEP = (
    "return `observation, reward, terminated, truncated, info`, where `truncated` is true at a "
    "time limit and `terminated` at any other end"
)


def _old_ways(env: Env, settings: EnvSettings) -> list[str]:
    """What its reset and step do as in Gym before 0.26. Raises what they raise."""
    parameters = inspect.signature(env.reset).parameters
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    lacking = [name for name in ("seed", "options") if name not in parameters and not takes_any]
    given: dict[str, Any] = {"seed": 0, "options": reset_options(settings, 0) or None}
    first: Any = env.reset(**{name: given[name] for name in given if name not in lacking})
    found = []
    if lacking:
        found.append(f"Its reset takes no {' and no '.join(lacking)}; {_NEW_RESET}.")
    elif not (isinstance(first, tuple | list) and len(first) == 2 and _is_info(first[1])):
        found.append(f"Its reset returns no info; {_NEW_RESET}.")
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    result: Any = env.step(actions.sample())
    if isinstance(result, tuple | list) and len(result) == 4:
        found.append(f"Its step returns four values; {_NEW_STEP}.")
    return found


def _is_info(value: Any) -> bool:
    return value is None or hasattr(value, "keys")


def _refuse_old_api(env: Env, settings: EnvSettings) -> None:
    """Only if the whole fails, since a wrapper may make up for the environment under it."""
    blamed = None
    for layer in layers_of(env):
        try:
            with environment_call:
                found = _old_ways(layer, settings)
        except EnvironmentFaultError:  # a layer further in may be why; if not, the runs will tell
            continue
        if not found:
            break
        blamed = f"{type(layer).__name__} follows the old Gym API. {' '.join(found)}"
    if blamed:
        raise InputError(f"env: {blamed}")


def _open_beside(settings: EnvSettings, why: str, fix: str) -> None:
    try:
        with environment_call:
            make_env(settings).close()
    except (EnvironmentFaultError, InputError) as error:
        raise InputError(
            f"env: {why}, and then {error}. {fix} If the limit is one copy per machine rather "
            "than per process, use one copy, no validation and `--workers 1`."
        ) from error


def require_validation_copy(settings: Settings) -> None:
    """Call it while the copies for training are open."""
    if settings.evaluation.validation_episodes and not settings.uses_compiled_simulator:
        processes = settings.env.n_envs
        _open_beside(
            settings.validation_env,
            "validation opens a second copy of the environment while training's is open",
            f"Write `env.processes: {processes}` to give each copy a process of its own, or "
            "`evaluation.validation_episodes: 0` to go without validation.",
        )


def check_environments(settings: Settings) -> None:
    """Raises `InputError` for what would fail every run. It needs no torch."""
    own = settings.env
    for env_settings in {env.model_dump_json(): env for env in (own, settings.test_env)}.values():
        with open_env(env_settings) as env:
            _refuse_old_api(env, env_settings)
            if env_settings == own:
                _require_copies(settings)


def _require_copies(settings: Settings) -> None:
    own = settings.env
    if not settings.learns or own.simulator == "compiled":
        return
    if own.n_envs > max(1, own.processes):
        _open_beside(
            own,
            f"n_envs is {own.n_envs}, so training opens a second copy of the environment",
            f"Write `env.processes: {own.n_envs}` to give each copy a process of its own.",
        )
    if not own.processes:
        require_validation_copy(settings)


def steps_without_an_end(settings: EnvSettings, most: int, seconds: float) -> int:
    """The steps of a random episode that had not ended within these limits, or else 0."""
    with open_env(settings) as env:
        if hasattr(env.unwrapped, "ale") or any(isinstance(e, TimeLimit) for e in layers_of(env)):
            return 0  # the emulator has a limit of its own
        actions, deadline = copy.deepcopy(env.action_space), time.monotonic() + seconds
        actions.seed(0)
        with environment_call:
            env.reset(seed=0, options=reset_options(settings, 0) or None)
        for steps in range(1, most + 1):
            with environment_call:
                _, _, terminated, truncated, _ = env.step(actions.sample())
            if terminated or truncated:
                return 0
            if time.monotonic() > deadline:
                return steps
    return most
