"""An experiment file with its pipeline's defaults beneath it and the command's overrides on top."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.agent_settings import (
    ALGORITHMS,
    RandomSettings,
    ScriptedSettings,
    algorithm_name,
)
from rlrepro.experiments.documents import parse, read_mapping
from rlrepro.experiments.fields import merged, safe_name
from rlrepro.experiments.messages import validated
from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.secrets import declare, refuse_secrets
from rlrepro.experiments.settings import Settings

_ROLES = ("treatment", "control", "arm", "unless")  # the keys in which a claim names an arm


def name_of(file: Path) -> str:
    try:
        return safe_name(file.stem)
    except ValueError as error:
        raise InputError(f"{file}: rename the file, which names the experiment: {error}") from None


def pipeline_folder(file: Path) -> Path:
    """Where `params.yaml` and `dvc.yaml` are: beside the file, or else in the working folder."""
    return file.parent if (file.parent / "params.yaml").is_file() else Path()


def _defaults(file: Path) -> dict[str, Any]:
    params = pipeline_folder(file) / "params.yaml"
    defaults = (read_mapping(params, []).get("defaults") if params.is_file() else None) or {}
    if not isinstance(defaults, dict):
        raise InputError(f"{params}: defaults: write keys with values, as in an experiment file")
    for key in sorted(defaults.keys() - Experiment.model_fields.keys()):
        raise InputError(
            f"{params}: defaults.{key}: unknown key; {suggestion(key, Experiment.model_fields)}"
        )
    return defaults


def assigned(within: Any, path: str, value: Any) -> Any:
    """A copy of `within` with `value` at a dotted path. Keys that hold dots are found too.

    >>> assigned({"arms": {"g0.9": None}}, "arms.g0.9.steps", 5)
    {'arms': {'g0.9': {'steps': 5}}}
    """
    if not path:
        return value
    key, _, rest = path.partition(".")
    if isinstance(within, list):
        if not key.isdecimal() or int(key) >= len(within):
            raise ValueError(f"{key!r} is not a place in a list of {len(within)}; count from 0")
        return [assigned(v, rest, value) if i == int(key) else v for i, v in enumerate(within)]
    mapping = within if isinstance(within, dict) else {}
    key = max((k for k in mapping if f"{path}.".startswith(f"{k}.")), key=len, default=key)
    return mapping | {key: assigned(mapping.get(key), path[len(key) + 1 :], value)}


def depth_in(within: Any, keys: Sequence[str]) -> int:
    """How many of `keys` lead into `within`."""
    found = isinstance(within, dict) and keys and keys[0] in within
    return 1 + depth_in(within[keys[0]], keys[1:]) if found else 0


def word_for(value: Any, place: int) -> str:
    """What the value at `place` in a grid's list adds to the name of its arm."""
    word = str(value).lower() if isinstance(value, bool) else str(value).replace("+", "")
    try:
        return safe_name(f"x{word}")[1:] if len(word) <= 20 else str(place)
    except ValueError:
        return str(place)


def key_of(override: str) -> str:
    """Without Hydra's and DVC's marks for adding a key and for removing one."""
    return override.partition("=")[0].strip().lstrip("+~")


def _without(within: Any, path: str) -> Any:
    """
    >>> _without({"a.b": {"c": [1, 2], "d": 3}}, "a.b.c.0")
    {'a.b': {'c': [2], 'd': 3}}
    """
    if isinstance(within, list):
        return list(
            _without({str(place): item for place, item in enumerate(within)}, path).values()
        )
    mapping = within if isinstance(within, dict) else {}
    if not (keys := [key for key in mapping if f"{path}.".startswith(f"{key}.")]):
        first = path.partition(".")[0]
        raise ValueError(f"the file has no {first!r} there to remove; {suggestion(first, mapping)}")
    if (key := max(keys, key=len)) == path:
        return {other: value for other, value in mapping.items() if other != key}
    return mapping | {key: _without(mapping[key], path[len(key) + 1 :])}


def _swept_values(key: str, text: str, file: Path) -> list[Any]:
    """Empty unless commas outside brackets and quotes part several values of an arm's setting."""
    if not key.startswith(("base.", "arms.", "tasks.")) or "," not in text:
        return []
    if not {"grid", "tune"}.isdisjoint(key.split(".")):
        return []
    try:
        values = parse(f"[{text}]", file)
    except InputError:  # then it is one value, or that reading will name the fault
        return []
    for value in values if len(values) > 1 else ():
        parse(json.dumps(value), f"{file}: {key}", key.split("."))  # with the checks of a setting
    return values if len(values) > 1 else []


def _swept(document: dict[str, Any], key: str, values: list[Any]) -> dict[str, Any]:
    """With a grid on each arm that the key reaches, and each claim on those once for each value."""
    arms = {name: arm or {} for name, arm in document["arms"].items()}
    section, _, inner = key.partition(".")
    if section == "tasks":
        raise ValueError("a list of values makes arms, so write it for a key under base or arms")
    if section == "base":
        reached = [name for name, arm in arms.items() if _inherits(arm, inner)]
    else:
        reached = sorted((name for name in arms if inner.startswith(f"{name}.")), key=len)[-1:]
        inner = inner.removeprefix(f"{''.join(reached)}.")
    if not reached:
        raise ValueError(f"no arm takes it from there; name one of {', '.join(arms)} under arms")
    grids = {name: arms[name].get("grid") or {} for name in reached}
    for name in (name for name in reached if inner in grids[name]):
        raise ValueError(f"arms.{name}.grid has it already; write arms.{name}.grid.{inner}=[...]")
    words = [word_for(value, place) for place, value in enumerate(values)]

    def renamed(claim: Any, word: str) -> Any:
        named = (role for role in _ROLES if isinstance(claim, dict) and role in claim)
        own = {role: f"{claim[role]}-{word}" for role in named if is_reached(str(claim[role]))}
        if "claim" in claim and own:
            own["claim"] = f"{claim['claim']} ({inner}: {word})"
        return claim | own if own else claim

    def is_reached(arm: str) -> bool:
        in_a_grid = any(grid and arm.startswith(f"{name}-") for name, grid in grids.items())
        return arm in reached or (in_a_grid and arm not in arms)

    changed = {name: arms[name] | {"grid": grids[name] | {inner: values}} for name in reached}
    document = document | {"arms": arms | changed}
    for kind in (kind for kind in ("hypotheses", "targets") if document.get(kind)):
        claims = document[kind] if isinstance(document[kind], list) else [document[kind]]
        copies = [renamed(claim, word) for claim in claims for word in words]
        document[kind] = [claim for n, claim in enumerate(copies) if claim not in copies[:n]]
    return document


def _inherits(arm: dict[str, Any], key: str) -> bool:
    """Whether a change to `key` under base would change the arm."""
    parts = key.split(".")
    if depth_in(arm, parts) == len(parts) or key in (arm.get("tune") or ()):
        return False
    kind = ALGORITHMS.get(algorithm_name((arm.get("agent") or {}).get("algorithm")))
    if kind is None or parts[0] == "env":
        return True
    if parts[0] == "agent" and parts[1:]:
        return parts[1] in kind.model_fields
    return kind not in (RandomSettings, ScriptedSettings)


def _overridden(document: dict[str, Any], override: str, file: Path) -> dict[str, Any]:
    key, (_, equals, text) = key_of(override), override.partition("=")
    removes = override.lstrip().startswith("~")
    if not key or bool(equals) == removes:
        raise InputError(
            f"{file}: {override!r}: write KEY=VALUE, as in base.steps=1e5, or ~KEY to remove a key"
        )
    values = _swept_values(key, text, file) if isinstance(document.get("arms"), dict) else []
    try:
        if removes or values:
            return dict(_without(document, key) if removes else _swept(document, key, values))
    except (ValueError, AttributeError, TypeError) as error:  # the file is not checked yet
        raise InputError(f"{file}: {key}: {error}") from None
    is_prose = key.rpartition(".")[2] in ("question", "notes", "claim")
    value = text if is_prose else parse(text, f"{file}: {key}", key.split("."))
    try:
        changed: dict[str, Any] = assigned(document, key, value)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: {key}: {error}") from None
    arms = document.get("arms")
    if not isinstance(arms, dict) or not arms:
        return changed
    if key.startswith("arms.") and changed["arms"].keys() - arms.keys() and override[0] != "+":
        raise InputError(
            f"{file}: {key}: unknown arm; {suggestion(key.split('.')[1], arms)} "
            "(start with + to add an arm)"
        )
    inner = key.removeprefix("base.").split(".")
    hidden = all(depth_in(arm, inner) == len(inner) for arm in arms.values())
    if key.startswith("base.") and hidden and not isinstance(value, dict):
        raise InputError(
            f"{file}: {key}: every arm sets this itself, so nothing would change; "
            f"write arms.{next(iter(arms))}.{'.'.join(inner)}"
        )
    return changed


def read_experiment(file: Path, overrides: Sequence[str] = ()) -> Experiment:
    return checked_experiment(read_mapping(file, []), file, overrides)


def checked_experiment(content: dict[str, Any], file: Path, overrides: Sequence[str]) -> Experiment:
    document = merged(_defaults(file), content)
    name_of(file)
    for override in overrides:
        document = _overridden(document, override, file)
    for key in sorted(document.keys() & {"use", *Settings.model_fields}):
        raise InputError(f"{file}: {key}: this is a setting of the arms; write base.{key}")
    experiment = validated(Experiment, document, file)
    declare(experiment.secret_variables)
    refuse_secrets(document, file)  # again, now that the values of its secrets are known
    return experiment
