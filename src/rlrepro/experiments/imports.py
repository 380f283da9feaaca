"""Objects that an experiment names by import path, and the files that they come from."""

import importlib.machinery
import importlib.util
import pkgutil
import sys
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


def source_of(path: str) -> tuple[str, Path]:
    """The module of an import path, and its file or its package's folder. Imports nothing."""
    search_working_folder()
    module, colon, _ = path.partition(":")
    first, *rest = module.split(".")
    spec = importlib.util.find_spec(first)
    for part in rest:
        if spec is None:
            break
        within = spec.submodule_search_locations or []
        inner = importlib.machinery.PathFinder.find_spec(f"{spec.name}.{part}", list(within))
        if inner is None and not colon:  # the rest of a dotted path names attributes
            break
        spec = inner
    if spec is None:
        raise InputError(
            f"there is no module {module!r}; put it in the working folder, or install it"
        )
    if spec.submodule_search_locations:
        return spec.name, Path(next(iter(spec.submodule_search_locations)))
    return spec.name, Path(spec.origin or "")
