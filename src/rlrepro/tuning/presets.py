"""The winner of a search, as a preset."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from rlrepro.errors import InputError
from rlrepro.experiments.interpolation import escaped
from rlrepro.experiments.reading import assigned

_HEADER = "# @package _global_\n# Written by `rlrepro tune`, which replaces it.\n"
# How an agent is trained. The task, the budget and the test stay with the experiment.
_RECIPE = ("env.n_envs", "agent", "normalize", "reward", "curriculum")


def value_at(settings: Any, key: str) -> Any:
    """The value at a dotted key, or None.

    >>> value_at({"curriculum": [{"window": 5}]}, "curriculum.0.window"), value_at({}, "a.b")
    (5, None)
    """
    for part in key.split("."):
        if isinstance(settings, list):
            settings = {str(place): item for place, item in enumerate(settings)}
        settings = settings.get(part) if isinstance(settings, dict) else None
    return settings


def preset_text(settings: dict[str, Any], searched: Iterable[str]) -> str:
    """The recipe in `settings`, with any other key that was searched."""
    preset: dict[str, Any] = {}
    for key in (*_RECIPE, *searched):
        parts = key.split(".")
        # A list is taken whole, since a preset cannot change one of its items.
        places = (n for n, part in enumerate(parts) if part.isdecimal())
        key = ".".join(parts[: next(places, None)])
        if (value := value_at(settings, key)) is not None or key not in _RECIPE:
            preset = assigned(preset, key, value)
    yaml, text = YAML(), io.StringIO()
    yaml.dump(escaped(preset), text)
    return _HEADER + text.getvalue()


def check_replaceable(file: Path) -> None:
    if file.suffix != ".yaml":
        raise InputError(f"{file}: a preset's name must end in .yaml")
    ours = file.is_file() and file.read_bytes().replace(b"\r", b"").startswith(_HEADER.encode())
    if file.exists() and not ours:
        raise InputError(f"{file} was not written by `rlrepro tune`; name another with --preset")
