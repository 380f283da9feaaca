"""The project's modules and the installed distributions that some import paths lead to."""

import ast
import importlib.metadata
import importlib.util
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import gymnasium as gym
from packaging.utils import canonicalize_name

from rlrepro.errors import InputError
from rlrepro.experiments.imports import search_working_folder, source_of, specs_along
from rlrepro.experiments.sources import syntax_tree

_IMPORTERS = {"import_module", "__import__", "resolve_name", "iter_modules", "walk_packages"}
_ONLY_DRAWS = {"render", "close"}
# These need nothing else to compute, and would take long to read.
_SELF_CONTAINED = ("numpy", "torch")


@dataclass(frozen=True)
class Imports:
    paths: frozenset[str] = frozenset()  # dotted; their last parts may be attributes
    texts: frozenset[str] = frozenset()  # short strings, which may name an environment
    computed: bool = False  # whether it imports by a name that only running it would show


def _reached(node: ast.AST, inside: frozenset[str] | None) -> Iterator[ast.AST]:
    """Every node; or those that run on import, and those in the definitions named in `inside`."""
    yield node
    if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        children: list[ast.AST] = list(node.orelse)
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):  # a docstring
        children = []
    elif inside is None or not isinstance(node, ast.ClassDef | ast.FunctionDef):
        children = list(ast.iter_child_nodes(node))
    else:
        body = node.body if node.name in inside else []
        children = [part for part in body if getattr(part, "name", "") not in _ONLY_DRAWS]
        inside = None
    for child in children:
        if inside is None or not isinstance(child, ast.expr):
            yield from _reached(child, inside)


def imports_of(file: Path, module: str, inside: frozenset[str] | None = None) -> Imports:
    tree = syntax_tree(file)
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    paths, texts, computed = set(), set(), False
    for node in _reached(tree, inside) if tree else ():
        match node:
            case ast.Import(names=names):
                paths |= {alias.name for alias in names}
            case ast.ImportFrom(module=name, names=names, level=level):
                with suppress(ImportError):  # a relative import outside a package
                    parent = importlib.util.resolve_name("." * level + (name or ""), package)
                    paths |= {f"{parent}.{alias.name}" for alias in names}
            case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called), args=arguments):
                if called in _IMPORTERS:
                    name = getattr(arguments[0], "value", None) if arguments else None
                    if isinstance(name, str) and not name.startswith("."):
                        paths.add(name.replace(":", "."))
                    else:
                        computed = True
            case ast.Constant(value=str(text)) if re.fullmatch(r"[\w./:-]{1,200}", text):
                texts.add(text)
    return Imports(frozenset(paths), frozenset(texts), computed)


@dataclass(frozen=True)
class Dependencies:
    modules: dict[str, Path] = field(default_factory=dict)  # by a name such as envs/walk.py
    libraries: set[str] = field(default_factory=set)


def _modules_along(path: str) -> list[tuple[str, Path]]:
    """The files that importing a dotted path runs."""
    files = ((name, Path(spec.origin or "")) for name, spec in specs_along(path))
    return [(name, file) for name, file in files if file.is_file()]


@cache
def _distributions_by_package() -> dict[str, list[str]]:
    return dict(importlib.metadata.packages_distributions())


def _libraries_of(module: str, file: Path) -> list[str]:
    """None for the project's own code, even if it was installed from a folder or from git."""
    package = module.partition(".")[0]
    if package == "rlrepro" or {"site-packages", "dist-packages"}.isdisjoint(file.parts):
        return []
    try:
        found = [importlib.metadata.distribution(package)]
    except importlib.metadata.PackageNotFoundError:
        names = _distributions_by_package().get(package, [])
        found = [importlib.metadata.distribution(name) for name in names]
    return [
        canonicalize_name(distribution.name)
        for distribution in found
        if {"dir_info", "vcs_info"}.isdisjoint(
            json.loads(distribution.read_text("direct_url.json") or "{}")
        )
    ]


def _is_the_projects(module: str, file: Path) -> bool:
    """Not the standard library's, nor the harness's, whose behaviour versions stand for it."""
    package = module.partition(".")[0]
    if package == "rlrepro":
        return module.startswith("rlrepro.studies.")
    pythons = (Path(sys.base_prefix).resolve(), Path(sys.base_exec_prefix).resolve())
    is_standard = package in sys.stdlib_module_names and not set(pythons).isdisjoint(
        file.resolve().parents
    )
    return not is_standard


def _file_name(module: str, file: Path) -> str:
    is_package = file.name.startswith("__init__.")
    return module.replace(".", "/") + ("/__init__" if is_package else "") + file.suffix


def _package_modules(module: str, file: Path) -> Iterator[str]:
    """Every module in the package that holds `module`, or nothing outside a package."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    for other in file.parent.rglob("*.py") if package else ():
        yield ".".join([package, *other.relative_to(file.parent).with_suffix("").parts])


def _named_in(texts: Iterable[str]) -> Iterator[str]:
    """Entry points, and the classes of Gymnasium's environments, that code names in strings."""
    for text in texts:
        module, colon, _ = text.partition(":")
        entry = getattr(gym.registry.get(text), "entry_point", None)
        if isinstance(entry, str) and entry.startswith("gymnasium."):
            yield entry.replace(":", ".")
        elif colon and re.fullmatch(r"[\w.]+", module):
            yield module


class Tracer:
    """Reads each file once, however many arms lead to it."""

    def __init__(self) -> None:
        self._imports = cache(imports_of)
        self._libraries = cache(_libraries_of)
        self._along = cache(_modules_along)

    def trace(self, named: Iterable[str], scripts: Iterable[Path] = ()) -> Dependencies:
        """Raises `InputError` if a path in `named` has no module. `scripts` are not listed."""
        search_working_folder()
        found, seen, waiting = Dependencies(), set(), []
        for imports in (self._imports(script, "__main__") for script in scripts):
            waiting += [(other, False) for other in (*imports.paths, *_named_in(imports.texts))]
        for path in named:
            source_of(path)
            waiting.append((path.replace(":", "."), True))
        while waiting:
            entry = path, is_named = waiting.pop()
            if entry in seen or not (modules := self._along(path)):
                continue
            seen.add(entry)
            if libraries := self._libraries(*modules[-1]):
                found.libraries.update(libraries)
                if is_named or path.startswith(("gymnasium.envs.", "gymnasium.wrappers.")):
                    found.libraries.update(self._used_by_library(path))
                continue
            for module, file in modules:
                if _is_the_projects(module, file):
                    found.modules[_file_name(module, file)] = file.resolve()
                    imports = self._imports(file, module)
                    further = [*imports.paths, *_named_in(imports.texts)]
                    if imports.computed or _star_imported(path, module, file):
                        further += _package_modules(module, file)
                    waiting += [(other, False) for other in further]
        return found

    def _used_by_library(self, path: str) -> set[str]:
        """What an installed class or function imports, as a Gymnasium robot does MuJoCo.

        Its module is followed into its neighbours, and no further: the rest of a library imports
        much that this class does not use.
        """
        module, file = self._along(path)[-1]
        home = module if file.stem == "__init__" else module.rpartition(".")[0] or module
        inside, libraries = frozenset(path.split(".")), set()
        visits = [] if path.partition(".")[0] in _SELF_CONTAINED else [(module, file)]
        for module, file in visits:  # grows as the modules name their neighbours
            for other in sorted(self._imports(file, module, inside).paths):
                for reached in self._along(other)[-1:]:
                    libraries.update(self._libraries(*reached))
                    if f"{reached[0]}.".startswith(f"{home}.") and reached not in visits:
                        visits.append(reached)
        return libraries


def _star_imported(path: str, module: str, file: Path) -> bool:
    """`from package import *` may import any module that the package's `__all__` lists."""
    return path == f"{module}.*" and file.stem == "__init__"


def versions(libraries: Iterable[str]) -> dict[str, str]:
    """Without local labels such as `+cpu`, which would make outputs differ between machines."""
    found = {}
    for name in libraries:
        try:
            found[str(canonicalize_name(name))] = importlib.metadata.version(name).partition("+")[0]
        except (importlib.metadata.PackageNotFoundError, ValueError):
            raise InputError(f"libraries: {name!r} is not installed; install it") from None
    return dict(sorted(found.items()))
