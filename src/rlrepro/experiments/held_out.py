"""Numbered test episodes must not be the items that an agent was trained on, or chosen by."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError
from rlrepro.experiments.settings import EnvSettings, Settings


def require_held_out(arms: Iterable[tuple[str, Settings]], file: Path) -> None:
    for name, settings in arms:
        if not settings.evaluation.on_seen_items and (use := _use_of_test_items(settings)):
            raise InputError(
                f"{file}: arms.{name}: its numbered test episodes are the items that it {use}, so "
                "remembering them would score well. Name other items under evaluation.env, as in "
                "{kwargs: {split: test}}, or write evaluation.on_seen_items: true if that is meant"
            )


def _use_of_test_items(settings: Settings) -> str:
    if not (settings.learns and settings.test_env.numbered) or settings.has_own_score:
        return ""
    env, tested = settings.env, _data(settings.test_env)
    stages = [env.changed(s.model_dump(include={"kwargs", "options"})) for s in settings.curriculum]
    if tested in map(_data, stages or [env]):
        return "trains on"
    chooses = settings.stop or settings.evaluation.model == "best"
    return "picks its model by" if chooses and tested == _data(settings.validation_env) else ""


def _data(env: EnvSettings) -> dict[str, Any]:
    """All that can tell an environment which items to use."""
    return env.model_dump(include={"id", "kwargs", "options", "wrappers"})
