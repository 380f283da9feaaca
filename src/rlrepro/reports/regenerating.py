"""The command that makes an output again, as that output prints it.

It holds no absolute path, so the output has the same bytes wherever the project lies.
"""

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rlrepro.errors import InputError
from rlrepro.experiments.documents import read_mapping
from rlrepro.experiments.reading import key_of, pipeline_folder

_USUAL_STAGES = {"plan", "train", "evaluate", "render", "report", "publish"}


def regenerating_command(verb: str, file: Path, overrides: Sequence[str], out: Path) -> str:
    """From the working folder. An absolute `out` is a place on one machine, and is left out."""
    shared = [o for o in overrides if not key_of(o).startswith(("tracking", "cluster"))]
    elsewhere = [] if out.is_absolute() or out == Path() else ["--out", out.as_posix()]
    if verb == "run" and not shared and not elsewhere and (stage := _stage_of_a_study(file)):
        return shlex.join(["dvc", "repro", stage])
    return shlex.join(["rlrepro", verb, _relative(file), *shared, *elsewhere])


def _relative(path: Path) -> str:
    """Through a symbolic link as it was typed, since a file's name and folder both matter."""
    with suppress(ValueError):  # on Windows, another drive
        shown = Path(os.path.relpath(path))
        if shown.resolve() != path.resolve():
            shown = Path(os.path.relpath(path.parent.resolve())) / path.name
        return "./" * shown.as_posix().startswith("-") + shown.as_posix()
    return path.as_posix()


def _stage_of_a_study(file: Path) -> str:
    """A pipeline with further stages prepares or measures things that `rlrepro run` does not."""
    folder = pipeline_folder(file)
    with suppress(InputError, OSError, KeyError, TypeError):
        stages = read_mapping(folder / "dvc.yaml")["stages"]
        listed = read_mapping(folder / "params.yaml")["experiments"]
        command = stages["report"]["do"]["cmd"].replace("${item}", file.stem)
        if set(stages) - _USUAL_STAGES and file.stem in listed and _relative(file) in command:
            return f"{_relative(folder / 'dvc.yaml')}:report@{file.stem}"
    return ""
