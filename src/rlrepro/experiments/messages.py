"""Pydantic's complaints as messages that name the file, the key and the fix."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pydantic import ValidationError

from rlrepro.errors import InputError
from rlrepro.experiments.agent_settings import ALGORITHMS
from rlrepro.experiments.fields import Record, UnknownKeyError
from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.settings import Settings

R = TypeVar("R", bound=Record)
MAX_SHOWN = 5
_SHAPES = {
    "dict_type": "keys with values",
    "model_type": "keys with values",
    "tuple_type": "a list",
    "string_type": "text",
    "int_parsing": "a whole number, such as 400000, 400_000 or 4e5",
    "int_from_float": "a whole number",
    "float_parsing": "a number, such as 0.99 or 3e-4",
}
_SECTIONS = ("env", "normalize", "reward", "evaluation")
# The names of RL Baselines3 Zoo, Stable-Baselines3 and CleanRL.
FOREIGN = {
    **dict.fromkeys(("n_timesteps", "total_timesteps"), "steps"),
    **dict.fromkeys(("noise_type", "noise_std"), "agent.action_noise"),
    **{key: f"agent.policy_kwargs.{key}" for key in ("net_arch", "activation_fn", "log_std_init")},
    "num_envs": "env.n_envs",
    "env_id": "env.id",
    "env_kwargs": "env.kwargs",
    "env_wrapper": "env.wrappers",
    "frame_stack": "env.atari.frame_stack, or a FrameStackObservation in env.wrappers",
    "callback": "agent.callbacks",
    "norm_obs": "normalize.observations",
    "norm_reward": "normalize.rewards",
    "eval_freq": "evaluation.every",
    "n_eval_episodes": "evaluation.episodes",
}


def complaint(error: Any, kind: type[Record]) -> tuple[list[str], str]:
    """The keys at which one of pydantic's errors stands, and its words."""
    # Members of unions appear in the location too, as <tag> or type[...].
    keys = [str(key) for key in error["loc"] if not set(str(key)) & set("<[")]
    cause, given = error.get("ctx", {}).get("error"), repr(error["input"])[:60]
    if isinstance(cause, UnknownKeyError):
        place = where_it_belongs(cause.key, kind, keys)
        return [*keys, cause.key], f"unknown key here; {place}" if place else str(cause)
    if cause:
        return keys, str(cause)
    if error["type"] == "float_parsing" and str(error["input"]).startswith("lin_"):  # as in Zoo
        return keys, f"write {{schedule: linear, start: {error['input'][4:24]}}}, not {given}"
    if error["type"] == "missing":
        return keys, "this key is required; add it"
    if error["type"] == "too_short":
        return keys, "it is empty; add at least one entry"
    if error["type"] in _SHAPES:
        return keys, f"write {_SHAPES[error['type']]}, not {given}"
    return keys, f"{error['msg'].replace('Input should', 'it must')}, not {given}"


def validated(
    kind: type[R], data: Any, file: object, place: Callable[[Sequence[str]], str] = ".".join
) -> R:
    """`place` says where in the file the value under some keys was written."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        complaints = (complaint(one, kind) for one in error.errors()[:MAX_SHOWN])
        lines = [": ".join(filter(None, (str(file), place(k), text))) for k, text in complaints]
        raise InputError("\n".join(lines)) from None


def _places(key: str) -> list[str]:
    """Within an arm's settings."""
    places = [key] if key in Settings.model_fields else []
    for section in _SECTIONS:
        fields = getattr(Settings.model_fields[section].annotation, "model_fields", ())
        places += [f"{section}.{key}"] if key in fields else []
    return places + ([f"agent.{key}"] if _algorithms_with(key) else [])


def _algorithms_with(key: str) -> list[str]:
    return [name for name, kind in ALGORITHMS.items() if key in kind.model_fields]


def where_it_belongs(key: str, kind: type[Record], under: Sequence[str]) -> str | None:
    """For a `key` that is unknown `under` some keys of a record of that `kind`."""
    if kind not in (Settings, Experiment) or len(under) > (kind is Settings):
        return None
    if key == "seed" or key in Experiment.model_fields:
        name = "seeds" if key == "seed" else key
        return f"it belongs at the top of the file, as `{name}`"
    if list(under) == ["agent"] and (algorithms := _algorithms_with(key)):
        return f"this algorithm has no such setting; it is one of {', '.join(algorithms)}"
    places = [FOREIGN[key]] if key in FOREIGN else _places(key)
    prefix = "base." if kind is Experiment else ""
    return f"it belongs in {' or '.join(prefix + place for place in places)}" if places else None
