"""What an arm's `command` stands for on this machine."""

import sys
from pathlib import Path
from typing import Any

from rlrepro.experiments.command_settings import CommandSettings, filled, placeholders_in
from rlrepro.experiments.settings import Settings

OWN_PYTHON = ("python", "python3")


def values_of(settings: Settings, seed: object, folder: object) -> dict[str, Any]:
    """By placeholder."""
    assert isinstance(settings.agent, CommandSettings)
    env = {"env": settings.env.id, "env_kwargs": settings.env.kwargs, "n_envs": settings.env.n_envs}
    budget = {"steps": settings.steps, "episodes": settings.episodes}
    return settings.agent.parameters | env | budget | {"seed": seed, "folder": str(folder)}


def file_named(argument: str) -> str | None:
    """The file that an argument such as `ppo.py` or `--config=ppo.toml` names, if there is one."""
    for text in (argument, argument.partition("=")[2]):
        try:
            if Path(text).is_file():
                return text
        except OSError:  # too long for a name
            continue
    return None


def command_line(settings: Settings, seed: int, folder: Path) -> list[str]:
    """Paths in it are the project's, wherever the program starts."""
    agent, values = settings.agent, values_of(settings, seed, folder)
    line: list[str] = []
    assert isinstance(agent, CommandSettings)
    for written in agent.command:
        argument = filled(written, values)
        is_moved = agent.working_folder == "run" and "folder" not in placeholders_in(written)
        if not line and argument in OWN_PYTHON:
            argument = sys.executable
        elif (is_moved or not line) and (file := file_named(argument)):
            argument = argument.removesuffix(file) + str(Path(file).absolute())
        line.append(argument)
    return line
