"""Objects that an experiment names by import path, and the files that they come from."""

import importlib.util
import pkgutil
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError


def search_working_folder() -> None:
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
        importlib.invalidate_caches()


def imported(path: str) -> Any:
    search_working_folder()
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise InputError(f"cannot import {path}: {error}") from error


def specs_along(path: str) -> Iterator[tuple[str, ModuleSpec]]:
    """Each package or module on a dotted path, outermost first. Imports nothing."""
    name, *rest = path.split(".")
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:  # no name, `__main__`, or a module made in memory
        return
    while spec is not None:
        yield name, spec
        if not (rest and spec.submodule_search_locations):
            return
        # By its bare name, or a folder with no __init__.py would need its parent imported.
        within, part = list(spec.submodule_search_locations), rest.pop(0)
        name, spec = f"{name}.{part}", PathFinder.find_spec(part, within)


def source_of(path: str) -> tuple[str, Path]:
    """The module of an import path, and its file or its package's folder. Imports nothing."""
    search_working_folder()
    module, colon, _ = path.partition(":")
    found = dict(specs_along(module))
    if not found or (colon and module not in found):  # with no colon, attributes may follow
        raise InputError(
            f"there is no module {module!r}; put it in the working folder, or install it"
        )
    name, spec = found.popitem()
    return name, Path(next(iter(spec.submodule_search_locations or ()), spec.origin or ""))
