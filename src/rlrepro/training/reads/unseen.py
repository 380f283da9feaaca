"""Reads that no hook reports: paths given to C or to a shell, docstrings, and loaded libraries."""

import ast
import importlib.metadata
import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from rlrepro.experiments.command_settings import CommandSettings, filled
from rlrepro.experiments.settings import Settings
from rlrepro.experiments.sources import syntax_tree
from rlrepro.training.engines.command.arguments import values_of
from rlrepro.training.reads.lists import UNCHECKED, stamp, state
from rlrepro.training.reads.watcher import OUTPUTS, installed_in, may_be_data

_SHELL_WORD = re.compile(r"(>\s*)?([\w./+@-]+)")  # with the sign that makes it an output
_SHELL_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)")


def _texts(value: Any, free: bool = False) -> Iterator[str]:
    """Under keys of rlrepro's own, a plain word such as `ppo` is not meant as a path."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _texts(part, free or str(key).endswith(("kwargs", "options")))
    elif isinstance(value, list):
        for part in value:
            yield from _texts(part, free)
    elif isinstance(value, str) and (free or set(value) & set("./")):
        yield value


def named(settings: Settings, seed: int, testing: bool) -> list[tuple[str, str]]:
    """The kind and the name of what the settings, a command and its shell scripts name."""
    agent = settings.agent
    shown = settings.model_dump(mode="json", exclude={"evaluation": True, "agent": {"init_from"}})
    if testing:
        texts = [*_texts(settings.test_env.model_dump(mode="json"))]
        texts += _texts(shown["agent"].get("policy_kwargs"), free=True)
    elif isinstance(agent, CommandSettings):
        given = [value for name, value in agent.variables.items() if name != "PYTHONPATH"]
        words = [filled(w, values_of(settings, seed, "\0")) for w in (*agent.command, *given)]
        texts = [*words, *(word.partition("=")[2] for word in words), *_texts(shown["env"])]
        if Path(agent.command[0]).stem in ("bash", "sh", "zsh"):  # as in `bash -c "..."`
            texts += (word for line in words[1:] for word in _files_in_script(line))
    else:
        texts = [*_texts(shown), *_texts(settings.validation_env.model_dump(mode="json"))]
    found = []
    for text in texts:  # grows as scripts name further files
        path = Path(text)
        if not (text and stamp("paths", text)) or _is_no_input(path):
            continue
        kind = "folders" if path.is_dir() else "modules" if path.suffix == ".py" else "files"
        if (entry := (kind, text)) not in found:
            found.append(entry)
            if kind == "files" and _is_shell_script(path):
                script = path.read_text(encoding="utf-8", errors="replace")
                texts += _files_in_script(script, path.parent)
                found += (("variables", name) for name in _SHELL_VARIABLE.findall(script))
    return found


def _is_no_input(path: Path) -> bool:
    """A folder that holds the outputs or lies elsewhere, or a file of the machine's."""
    whole, here = Path(os.path.normpath(path.absolute())), Path.cwd()
    if whole in (here, *here.parents, *(here / name for name in OUTPUTS)):
        return True
    in_environment = (whole.parent.parent / "pyvenv.cfg").is_file()
    is_far = path.is_absolute() and here not in whole.parents
    return in_environment or (is_far and not (whole.is_file() and may_be_data(str(whole))))


def _is_shell_script(file: Path) -> bool:
    with file.open("rb") as content:
        return file.suffix == ".sh" or bool(re.match(rb"#!.*sh\b", content.readline(80)))


def _files_in_script(script: str, folder: Path = Path()) -> list[str]:
    words = _SHELL_WORD.findall(re.sub(r"(?m)^\s*#.*", "", script))
    read = {word for _, word in words} - {word for written, word in words if written}
    paths = (path for word in sorted(read) for path in (word, str(folder / word.lstrip("/"))))
    return [path for path in paths if stamp("paths", path) == "file"]


@cache
def _uses(file: Path, _stamp: str | None) -> tuple[frozenset[str], bool, bool]:
    """The packages that a module imports, and whether it reads its own docstring, and others."""
    tree = syntax_tree(file)
    nodes = list(ast.walk(tree)) if tree else []
    only_shown = {
        id(node.value)
        for node in nodes
        if isinstance(node, ast.keyword) and node.arg in ("description", "epilog", "help")
    }
    packages, own, others = set(), False, False
    for node in (node for node in nodes if id(node) not in only_shown):
        match node:
            case ast.Import(names=names):
                packages |= {alias.name.partition(".")[0] for alias in names}
            case ast.ImportFrom(module=str(module), level=0):
                packages.add(module.partition(".")[0])
            case ast.Name(id="__doc__", ctx=ast.Load()):
                own = True
            case (
                ast.Attribute(attr="__doc__" | "getdoc", ctx=ast.Load())
                | ast.alias(name="__doc__" | "getdoc")
                | ast.Constant(value="__doc__")
            ):
                others = True
    return frozenset(packages), own or "docopt" in packages, others


def _uses_of(modules: Iterable[str]) -> dict[str, tuple[frozenset[str], bool, bool]]:
    return {name: _uses(Path(name).absolute(), stamp("modules", name)) for name in modules}


def with_docstrings_read(modules: Iterable[str]) -> list[str]:
    """Where a module reads the docstring of some object, that may be from any of them."""
    uses = _uses_of(modules)
    anywhere = any(others for *_, others in uses.values())
    return [name for name, (_, own, _) in uses.items() if own or anywhere]


def packages_imported(modules: Iterable[str]) -> set[str]:
    return {package for packages, *_ in _uses_of(modules).values() for package in packages}


def where_installed(packages: Iterable[str]) -> Iterator[Path]:
    """Each package that this Python has from a distribution, as FOLDER/PACKAGE."""
    for package in set(packages) - sys.stdlib_module_names - {"__main__", "rlrepro"}:
        origin = getattr(importlib.util.find_spec(package), "origin", None)
        if origin and (home := installed_in(str(Path(origin).parent), str(Path.cwd()))):
            yield Path(home, package)


@cache
def _distributions(folder: Path, _stamp: int) -> dict[str, list[tuple[str, str]]]:
    """By package, the name and version of each distribution in `folder` that has a part of it."""
    by_package: dict[str, list[tuple[str, str]]] = {}
    for info in sorted(folder.glob("*.dist-info")):
        name, _, version = info.stem.partition("-")
        files = importlib.metadata.Distribution.at(info).read_text("RECORD") or name
        for package in set(re.findall(r"(?m)^\w+", files)):
            by_package.setdefault(package, []).append((canonicalize_name(name), version))
    return by_package


def libraries(
    loaded: Iterable[Path], imported: set[str], keyed: set[str], searched: list[str]
) -> Iterator[tuple[str, str, str | None]]:
    """The entries for the `loaded` packages, where they say more than the `keyed` libraries do.

    Only those count that the project imports or holds: the rest differ from machine to machine.
    `searched` has the folders that the settings put first on the path.
    """
    here = Path.cwd()
    places = {Path(folder).resolve(): Path(folder).as_posix() for folder in searched}
    for name in (f"{place}/{library}" for place in places.values() for library in keyed):
        yield "libraries", name, state("libraries", name)
    for package in (package for package in loaded if package.parent.is_dir()):
        home = package.parent
        is_own = any(home == Path(entry).absolute() for entry in sys.path)
        place = places.get(home.resolve())
        if place is None and here in home.parents and not is_own:
            place = home.relative_to(here).as_posix()
        for name, version in _distributions(home, home.stat().st_mtime_ns).get(package.name, ()):
            if place:
                yield "libraries", f"{place}/{name}", state("libraries", f"{place}/{name}")
            elif is_own and package.name in imported and name not in keyed:
                yield "libraries", name, state("libraries", name)
            elif not is_own and (package.name in imported or name in keyed):
                yield UNCHECKED, name, version.partition("+")[0]
