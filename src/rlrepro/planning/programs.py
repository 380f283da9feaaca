"""What an arm's `command` depends on, and what can be known to be wrong with it."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rlrepro.errors import InputError
from rlrepro.experiments.command_settings import CommandSettings, filled, placeholders_in
from rlrepro.experiments.settings import Settings
from rlrepro.planning.checks import at
from rlrepro.planning.dependencies import Dependencies, Tracer
from rlrepro.training.engines.command.arguments import OWN_PYTHON, file_named, values_of

_PYTHON = re.compile(r"(python|pypy)[\d.]*(\.exe)?", re.IGNORECASE)
_LIST_LIBRARIES = (
    "import importlib.metadata as m, json; "
    "print(json.dumps({str(d.metadata['Name']): d.version for d in m.distributions()}))"
)


@dataclass(frozen=True)
class Program:
    code: Dependencies  # its scripts, the project's modules that they import, and their libraries
    files: list[str]  # the other files that its arguments name
    elsewhere: dict[str, str]  # the versions of all that is installed for a Python of its own


def program_of(settings: Settings) -> Program:
    """Raises `InputError`, with a message that starts at the key under `agent`."""
    agent, values = settings.agent, values_of(settings, "", "")
    assert isinstance(agent, CommandSettings)
    for budget in (b for b in ("steps", "episodes") if b in agent.placeholders and not values[b]):
        raise InputError(f"command: it has {{{budget}}}, and there is none; add `{budget}` to base")
    fixed = [part for part in agent.command[1:] if not placeholders_in(part) & {"seed", "folder"}]
    program, *arguments = (filled(part, values) for part in (agent.command[0], *fixed))
    _check(program, arguments)
    is_python = bool(_PYTHON.fullmatch(Path(program).name))
    # A program outside the project is a tool of the machine's, as one on the PATH is.
    named = arguments if is_python or Path(program).is_absolute() else [program, *arguments]
    files = [file for file in map(file_named, named) if file]
    scripts = [Path(file) for file in files if file.endswith(".py")]
    modules = arguments[1:2] if is_python and arguments[:1] == ["-m"] else []
    is_foreign = is_python and program not in OWN_PYTHON and Path(program) != Path(sys.executable)
    # Whether another Python has a module cannot be seen from this one.
    modules = [m for m in modules if not is_foreign or any(Path().glob(f"{m.split('.')[0]}*"))]
    with at("command: "):
        code = _traced(scripts, modules)
    return Program(
        Dependencies(code.modules, set() if is_foreign else code.libraries),
        [file for file in files if not file.endswith(".py")],
        _libraries_of(program) if is_foreign else {},
    )


def _check(program: str, arguments: list[str]) -> None:
    if program not in OWN_PYTHON and not shutil.which(str(Path(program).absolute())):
        if Path(program).is_file():
            fix = "put `python` before it" if program.endswith(".py") else "run `chmod +x` on it"
            raise InputError(f"command: {program} is not executable; {fix}")
        if not shutil.which(program):
            fix = "give each argument a place in the list" if " " in program else "install it"
            raise InputError(f"command: there is no program {program!r}; {fix}")
    script = arguments[0] if arguments else ""
    if script.endswith(".py") and not script.startswith("-") and not Path(script).is_file():
        raise InputError(f"command: {script} does not exist; name it from the working folder")
    for word in (word for word in arguments if word in ("|", "&&", ">", ">>", "2>&1")):
        raise InputError(f"command: no shell reads it, so {word} does nothing; use a script")


def folder_advice(agent: CommandSettings) -> Iterator[str]:
    """Said before training, since the run would fail only at its end."""
    if agent.working_folder == "project" and "folder" not in agent.placeholders:
        yield (
            'Its program is not told where to log, so its runs will fail. Add "{folder}" to the '
            "command, or set agent.working_folder: run."
        )


@contextmanager
def _searching(folders: list[Path]) -> Iterator[None]:
    """Python looks beside a script first."""
    entries = [str(folder.absolute()) for folder in folders]
    sys.path[:0] = entries
    try:
        yield
    finally:
        for entry in entries:
            sys.path.remove(entry)


def _traced(scripts: list[Path], modules: list[str]) -> Dependencies:
    """With a tracer of its own, since a name may mean another module beside another script."""
    with _searching([Path(), *(script.parent for script in scripts)][::-1]):
        found = Tracer().trace([*modules, *(f"{module}.__main__" for module in modules)], scripts)
    here = Path.cwd().resolve()
    files = {*found.modules.values(), *(script.resolve() for script in scripts)}
    outside = {file: name for name, file in found.modules.items()}
    named = {
        file.relative_to(here).as_posix()
        if here in file.parents
        else outside.get(file, file.name): file
        for file in sorted(files)
    }
    return Dependencies(named, found.libraries)


@cache
def _libraries_of(python: str) -> dict[str, str]:
    done = subprocess.run([python, "-I", "-c", _LIST_LIBRARIES], capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"command: {python} cannot list its libraries: {said}")
    versions = json.loads(done.stdout.splitlines()[-1])
    return {name: version.partition("+")[0] for name, version in sorted(versions.items())}


def check_told_the_task(name: str, by_task: Mapping[str, Settings]) -> None:
    """A program that is given the same on two tasks would train on one of them twice."""
    seen: dict[str, str] = {}
    for task, settings in by_task.items():
        if isinstance(agent := settings.agent, CommandSettings):
            values = values_of(settings, "", "") | {"steps": "", "episodes": "", "n_envs": ""}
            given = [filled(part, values) for part in (*agent.command, *agent.variables.values())]
            first = seen.setdefault(json.dumps(given), task)
            for key, placeholder in (("id", "{env}"), ("kwargs", "{env_kwargs}")):
                if getattr(by_task[first].env, key) != getattr(settings.env, key):
                    raise InputError(
                        f"arms.{name}.agent.command: tasks {first} and {task} differ in env.{key}, "
                        f'and the program is not told; add "{placeholder}" to the command'
                    )
