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
    name, spec = first, importlib.util.find_spec(first)
    within = _folders(spec)
    for part in rest:
        if spec is None:
            break
        # By its bare name, or a folder with no __init__.py would need its parent imported.
        inner = importlib.machinery.PathFinder.find_spec(part, within)
        if inner is None and not colon:  # the rest of a dotted path names attributes
            break
        name, spec, within = f"{name}.{part}", inner, _folders(inner)
    if spec is None:
        raise InputError(
            f"there is no module {module!r}; put it in the working folder, or install it"
        )
    return name, Path(within[0] if within else spec.origin or "")


def _folders(spec: importlib.machinery.ModuleSpec | None) -> list[str]:
    return list((spec and spec.submodule_search_locations) or [])
