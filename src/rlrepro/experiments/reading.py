"""An experiment file with its pipeline's defaults beneath it and the command's overrides on top."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.documents import parse, read_mapping
from rlrepro.experiments.fields import merged, safe_name
from rlrepro.experiments.messages import validated
from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.secrets import declare, refuse_secrets
from rlrepro.experiments.settings import Settings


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


def _overridden(document: dict[str, Any], override: str, file: Path) -> dict[str, Any]:
    key, equals, text = override.partition("=")
    key = key.strip().lstrip("+")  # Hydra's and DVC's way to add a key
    if not equals or not key:
        raise InputError(f"{file}: {override!r}: write KEY=VALUE, as in base.steps=1e5")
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
