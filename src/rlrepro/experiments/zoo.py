"""An entry of RL Baselines3 Zoo's hyperparameter files as an arm's settings. None of it is run."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

import gymnasium as gym
from pydantic import ValidationError

from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.agent_settings import ALGORITHMS, LEARNERS, LearnerSettings
from rlrepro.experiments.ambiguity import SWITCH_WORDS
from rlrepro.experiments.fields import is_import_path, merged
from rlrepro.experiments.imports import search_working_folder
from rlrepro.experiments.messages import complaint
from rlrepro.experiments.settings import Settings
from rlrepro.experiments.sources import ATARI_WRAPPER
from rlrepro.files import Json

# The names that Zoo's `eval` can see, as import paths.
_NAMES = {
    r"(?:th\.|torch\.)?nn\.(\w+)": r"torch.nn:\1",
    r"(?:th|torch)\.optim\.(\w+)": r"torch.optim:\1",
    "RMSpropTFLike": "stable_baselines3.common.sb2_compat.rmsprop_tf_like:RMSpropTFLike",
    "HerReplayBuffer": "stable_baselines3:HerReplayBuffer",
}
# By the name of Zoo's file.
ZOO_ALGORITHMS = {name: name for name in LEARNERS} | {
    "ddpg": "stable_baselines3:DDPG",
    "crossq": "sb3_contrib:CrossQ",
    "ppo_lstm": "sb3_contrib:RecurrentPPO",
    "qrdqn": "sb3_contrib:QRDQN",
    "tqc": "sb3_contrib:TQC",
    "trpo": "sb3_contrib:TRPO",
}
_ATARI_ID = re.compile(r"ale/|\w+(noframeskip|deterministic)-v\d", re.IGNORECASE)
_NORMALIZE = {"norm_obs": "observations", "norm_reward": "rewards"}
_NORMALIZE |= {"clip_obs": "clip_observations", "clip_reward": "clip_rewards"}
_ONLY_LOGS = ("monitor_kwargs", "stats_window_size")


def value_of(text: str) -> Any:
    """Raises `ValueError` for anything but plain values and the classes that Zoo knows.

    >>> value_of("dict(log_std_init=-2, activation_fn=nn.ReLU, net_arch={'pi': (64,)})")
    {'log_std_init': -2, 'activation_fn': 'torch.nn:ReLU', 'net_arch': {'pi': [64]}}
    """
    try:
        return _value(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(f"{text!r:.60} is not a Python expression") from None


def _value(node: ast.expr | None, key: str = "") -> Any:
    match node:
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            names = [str(_value(name)) for name in keys]
            return {name: _value(part, name) for name, part in zip(names, values, strict=True)}
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=given) if all(
            keyword.arg for keyword in given
        ):
            return {keyword.arg: _value(keyword.value, keyword.arg or "") for keyword in given}
    written = ast.unparse(node) if node else "**"
    # Only under such keys is an import path turned back into its class.
    for pattern, path in _NAMES.items() if key.endswith(("_class", "activation_fn")) else ():
        if name := re.fullmatch(pattern, written):
            return name.expand(path)
    raise ValueError(f"{written:.60} is code, which is never run; write a plain value")


@dataclass
class Recipe:
    settings: Json = field(default_factory=dict)
    steps: int | None = None  # the budget that it was tuned for
    notes: list[str] = field(default_factory=list)  # where it differs from Zoo, and what it needs


def entry_name(entries: Json, env_id: str) -> str:
    """Zoo falls back on `default` for any other id. That would hide a misspelt one."""
    by_case = {name.lower(): name for name in entries}
    is_atari = _ATARI_ID.match(env_id)
    if name := by_case.get(env_id.strip().lower()) or (is_atari and by_case.get("atari")):
        return name
    fallback = " (name `default` for the file's fallback)" * ("default" in entries)
    raise InputError(f"there is no entry {env_id!r}; {suggestion(env_id, entries)}{fallback}")


def converted(entry: Any, algorithm: str, name: str) -> Recipe:
    """Raises `InputError`, with a message that starts at Zoo's key."""
    if not isinstance(entry, dict):
        raise InputError(f"write hyperparameters under it, not {entry!r:.60}")
    recipe = Recipe({"env": {}, "agent": {"algorithm": ZOO_ALGORITHMS[algorithm]}})
    # Frames are stacked outside the wrappers, wherever the key stands.
    for key in sorted(entry, key=lambda key: key == "frame_stack"):
        if entry[key] is None:
            continue
        try:
            part = _CONVERSIONS.get(key, _hyperparameter)(key, entry, recipe)
            recipe.settings = merged(recipe.settings, part)
            Settings.model_validate(merged(recipe.settings, {"env": {"id": "any"}, "steps": 1}))
        except ValidationError as error:
            keys, text = complaint(error.errors()[0], Settings)
            raise InputError(f"{key}: as {'.'.join(keys) or 'a setting'}: {text}") from None
        except ValueError as error:
            raise InputError(f"{key}: {error}") from None
    is_atari = name == "atari" or _ATARI_ID.match(name) or "atari" in recipe.settings["env"]
    if is_atari or name.startswith("MiniGrid-"):  # Zoo samples their actions in validation and test
        recipe.settings["evaluation"] = {"deterministic": False}
    recipe.settings = {part: content for part, content in recipe.settings.items() if content}
    recipe.notes += _missing_packages(recipe.settings)
    return recipe


def _hyperparameter(key: str, entry: Json, recipe: Recipe) -> Json:
    value, kind = entry[key], ALGORITHMS.get(recipe.settings["agent"]["algorithm"])
    is_ours = key in LearnerSettings.HARNESS_KEYS - {"policy", "device"}
    if key == "vec_env_wrapper" or is_ours or (kind and key not in kind.model_fields):
        raise ValueError(
            "rlrepro has no equivalent of this key; remove it, or write its like by hand"
        )
    if key in ("learning_rate", "clip_range", "clip_range_vf") and isinstance(value, str):
        if not (linear := re.fullmatch(r"lin_([\d.e+-]+)", value.strip(), re.IGNORECASE)):
            raise ValueError(f"write a number, or a schedule such as lin_3e-4, not {value!r}")
        value = {"schedule": "linear", "start": float(linear[1]), "end": 0}
    elif key == "clip_range_vf" and isinstance(value, int | float) and value < 0:
        return {}  # Zoo's way to turn it off
    elif key.endswith("_class") and isinstance(value, str) and not is_import_path(value):
        value = value_of(f"dict({key}={value})")[key]
    elif key.endswith("_kwargs"):
        value = _mapping(value)
    return {"agent": {key: value}}


def _mapping(value: Any) -> Json:
    mapping = value_of(value) if isinstance(value, str) else value
    if not isinstance(mapping, dict):
        raise ValueError(f"write keys with values, as in dict(a=1), not {value!r:.60}")
    return dict(mapping)


def _policy_kwargs(key: str, entry: Json, recipe: Recipe) -> Json:
    kwargs = _mapping(entry[key])
    if "activation_fn" in kwargs:
        kwargs["activation_fn"] = str(kwargs["activation_fn"]).removeprefix("torch.nn:")
    match kwargs.get("net_arch"):
        case [dict() as branches]:  # as Stable-Baselines3 had it before 1.8
            kwargs["net_arch"] = branches
        case [*_, dict()]:
            raise ValueError(
                "Stable-Baselines3 no longer shares layers in net_arch; write pi and vf"
            )
    return {"agent": {key: kwargs}}


def _budget(key: str, entry: Json, recipe: Recipe) -> Json:
    recipe.steps = int(float(str(entry[key])))
    return {}


def _only_logs(key: str, entry: Json, recipe: Recipe) -> Json:
    recipe.notes.append(f"{key} is left out, since it changes only what Zoo logs.")
    return {}


def _normalize(key: str, entry: Json, recipe: Recipe) -> Json:
    switch = SWITCH_WORDS.get(str(entry[key]).lower())  # Zoo reads YAML 1.1, where `no` is false
    if switch == "false":
        return {}
    given = {"norm_obs": True, "norm_reward": True} | ({} if switch else _mapping(entry[key]))
    # Zoo discounts the returns as the algorithm does, if the entry says how.
    fixed = {
        "epsilon": 1e-8,
        "training": True,
        "gamma": given.get("gamma") if "gamma" in entry else 0.99,
    }
    for name in (name for name in given if name not in _NORMALIZE):
        if name not in fixed or given[name] != fixed[name]:
            raise ValueError(f"rlrepro has no equivalent of {name}={given[name]!r}; remove it")
    given["norm_reward"] = "returns" if given["norm_reward"] else "none"
    return {key: {_NORMALIZE[name]: value for name, value in given.items() if name in _NORMALIZE}}


def _noise(key: str, entry: Json, recipe: Recipe) -> Json:
    kind = ALGORITHMS.get(recipe.settings["agent"]["algorithm"])
    if entry.get("noise_type") is None or entry.get("noise_std") is None:
        raise ValueError("noise_type and noise_std go together; add the other")
    if kind and "action_noise" not in kind.model_fields:
        raise ValueError("only an off-policy algorithm for continuous actions takes noise")
    noise = {"kind": str(entry["noise_type"]).strip(), "sigma": entry["noise_std"]}
    return {"agent": {"action_noise": noise}}


def _classes(written: Any) -> list[tuple[str, Json]]:
    """Zoo's list of dotted names, each alone or above its arguments."""
    classes = []
    for item in written if isinstance(written, list) else [written]:
        named = item if isinstance(item, dict) else {item: {}} if isinstance(item, str) else {}
        if len(named) != 1:
            raise ValueError(f"write one class, with its arguments indented, not {item!r:.60}")
        [(path, kwargs)] = named.items()
        module, _, name = path.rpartition(".")
        if module.partition(".")[0] in ("gym", "gymnasium"):  # their modules have moved since
            if not hasattr(gym.wrappers, name):
                raise ValueError(
                    f"Gymnasium has no {name}; {suggestion(name, gym.wrappers.__all__)}"
                )
            module = "gymnasium.wrappers"
        classes.append((f"{module}:{name}", _mapping(kwargs or {})))
    return classes


def _listed(classes: list[tuple[str, Json]], key: str) -> list[Any]:
    return [{key: path, "kwargs": kwargs} if kwargs else path for path, kwargs in classes]


def _wrappers(key: str, entry: Json, recipe: Recipe) -> Json:
    wrappers, env = _classes(entry[key]), dict[str, Any]()
    if wrappers and wrappers[0][0] == ATARI_WRAPPER:
        changes, frames = wrappers.pop(0)[1], entry.get("frame_stack") or 1
        env["atari"] = changes | ({} if frames == 4 else {"frame_stack": frames}) or True
    return {"env": env | ({"wrappers": _listed(wrappers, "wrapper")} if wrappers else {})}


def _frame_stack(key: str, entry: Json, recipe: Recipe) -> Json:
    env, frames = recipe.settings["env"], entry[key]
    if type(frames) is not int or frames < 1:
        raise ValueError(f"write a number of frames, not {frames!r}")
    if "atari" in env:
        return {}
    if recipe.settings.get("normalize", {}).get("observations"):
        recipe.notes.append("Zoo normalises frames and then stacks them. Here it is the reverse.")
    arguments = {"stack_size": frames, "padding_type": "zero"}
    stack = [("gymnasium.wrappers:FrameStackObservation", arguments)]
    stack += [("rlrepro:MergeFrames", {})] if str(entry.get("policy")).startswith("Cnn") else []
    return {"env": {"wrappers": [*env.get("wrappers", ()), *_listed(stack, "wrapper")]}}


def _missing_packages(settings: Json) -> list[str]:
    search_working_folder()
    agent = settings["agent"]
    named = [agent["algorithm"], *settings.get("env", {}).get("wrappers", ())]
    named += agent.get("callbacks", ())
    paths = (next(iter(item.values())) if isinstance(item, dict) else item for item in named)
    packages = sorted({re.split("[.:]", path)[0] for path in paths if ":" in path})
    return [f"It needs {name}, which is not installed." for name in packages if not find_spec(name)]


_CONVERSIONS: dict[str, Callable[[str, Json, Recipe], Json]] = {
    "n_timesteps": _budget,
    "n_envs": lambda key, entry, _: {"env": {key: entry[key]}},
    "env_kwargs": lambda key, entry, _: {"env": {"kwargs": _mapping(entry[key])}},
    "env_wrapper": _wrappers,
    "frame_stack": _frame_stack,
    "normalize": _normalize,
    "noise_type": _noise,
    "noise_std": _noise,
    "policy_kwargs": _policy_kwargs,
    "callback": lambda key, entry, _: {"agent": {"callbacks": _listed(_classes(entry[key]), key)}},
    **dict.fromkeys(_ONLY_LOGS, _only_logs),
}
