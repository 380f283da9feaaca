"""The presets that `rlrepro tune` writes, and what is known of where an arm's values came from."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError
from rlrepro.experiments.arms import WrittenArm
from rlrepro.experiments.documents import read_mapping, yaml_text
from rlrepro.experiments.interpolation import escaped
from rlrepro.experiments.plan import Arm
from rlrepro.experiments.reading import assigned
from rlrepro.experiments.schema import Search
from rlrepro.experiments.tuning import Tunings, budget_in_words

_HEADER = "# @package _global_\n# Written by `rlrepro tune`, which replaces it.\n"
_BUDGET = "# Its search had "
# How an agent is trained. The task, the budget and the test stay with the experiment.
_RECIPE = ("env.n_envs", "env.pairs", "agent", "normalize", "reward", "curriculum")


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


def preset_text(settings: dict[str, Any], searched: Iterable[str], search: Search) -> str:
    """The recipe in `settings`, with any other key that was searched."""
    preset: dict[str, Any] = {}
    for key in (*_RECIPE, *searched):
        parts = key.split(".")
        # A list is taken whole, since a preset cannot change one of its items.
        places = (n for n, part in enumerate(parts) if part.isdecimal())
        key = ".".join(parts[: next(places, None)])
        if (value := value_at(settings, key)) is not None or key not in _RECIPE:
            preset = assigned(preset, key, value)
    return f"{_HEADER}{_BUDGET}{budget_in_words(search)}\n{yaml_text(escaped(preset))}"


def check_replaceable(file: Path) -> None:
    if file.suffix != ".yaml":
        raise InputError(f"{file}: a preset's name must end in .yaml")
    if file.exists() and not (file.is_file() and _budget_behind(file)):
        raise InputError(f"{file} was not written by `rlrepro tune`; name another with --preset")


def _budget_behind(preset: Path) -> str:
    """Empty unless `rlrepro tune` wrote it."""
    text = preset.read_text("utf-8", "replace")
    if not text.startswith(_HEADER):
        return ""
    stated = re.match(f"{_BUDGET}(.+)", text.removeprefix(_HEADER))
    return stated[1] if stated else "a search of unknown size"


def origin_of(
    arm: Arm, written: WrittenArm, tunings: Tunings, presets: Sequence[Path]
) -> dict[str, Any]:
    """The traits `grid`, `tuning` and `at_edge`, where the arm has them."""
    budgets = [
        budget
        for preset in dict.fromkeys(presets)
        if (budget := _budget_behind(preset)) and _is_for(preset, arm.settings.agent.algorithm)
    ]
    tuning = tunings.get(arm.name)
    traits = {
        "grid": written.point and {"family": written.family, "point": written.point},
        "tuning": " and then ".join(
            [*budgets, budget_in_words(tuning.search)] if tuning else budgets
        ),
        "at_edge": tuning and tuning.edges(arm.task),
    }
    return {trait: value for trait, value in traits.items() if value}


def _is_for(preset: Path, algorithm: str) -> bool:
    """An arm may take one from `base`, and then change the algorithm."""
    return bool((value_at(read_mapping(preset), "agent.algorithm") or "ppo") == algorithm)
