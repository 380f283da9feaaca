"""The code and data that an arm names, and digests of their content."""

import ast
import os
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlrepro.errors import RunError
from rlrepro.experiments.agent_settings import (
    ALGORITHMS,
    InitFrom,
    LearnerSettings,
    ScriptedSettings,
)
from rlrepro.experiments.fields import is_import_path
from rlrepro.experiments.schedule_settings import Function
from rlrepro.experiments.settings import EnvSettings, Settings
from rlrepro.files import file_digest, value_digest

_SPELLING = ("kind", "type_comment", "type_ignores")
ATARI_WRAPPER = "stable_baselines3.common.atari_wrappers:AtariWrapper"
CLUTTER = {"__pycache__", ".git", ".DS_Store", ".ipynb_checkpoints"}
_parsing = threading.Lock()  # Python 3.11 raises SystemError if two threads build trees at once


def syntax_tree(file: Path) -> ast.Module | None:
    """None for a compiled module, and for source that could not be imported anyway."""
    if file.suffix != ".py":
        return None
    try:
        with _parsing, warnings.catch_warnings(action="ignore"):  # importing it warns alike
            return ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return None


def _does_nothing(node: Any) -> bool:
    is_bare_value = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_bare_value or isinstance(node, ast.Pass)


def _pieces(text: ast.JoinedStr) -> list[Any]:
    """Python 3.12 cuts an f-string's text in other places than 3.11 does."""
    pieces: list[Any] = [""]
    for part in text.values:
        if isinstance(part, ast.Constant):
            pieces[-1] += part.value
        else:
            pieces += [_canonical(part), ""]
    return pieces


def _canonical(node: Any) -> Any:
    """JSON data without empty fields, which is where one Python's tree differs from the next's."""
    if isinstance(node, list):
        return [_canonical(part) for part in node if not _does_nothing(part)]
    if isinstance(node, ast.JoinedStr):
        return {"f-string": _pieces(node)}
    if isinstance(node, ast.Constant):
        return {"value": hex(node.value) if type(node.value) is int else ascii(node.value)}
    if not isinstance(node, ast.AST):
        return node
    fields = {name: _canonical(v) for name, v in ast.iter_fields(node) if name not in _SPELLING}
    return [type(node).__name__, {name: v for name, v in fields.items() if v not in (None, [])}]


def docstrings(file: Path) -> list[str | None]:
    """What `code_digest` leaves out, and a program can still read."""
    tree = syntax_tree(file)
    kinds = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
    nodes = ast.walk(tree) if tree else ()
    return [ast.get_docstring(node, clean=False) for node in nodes if isinstance(node, kinds)]


def code_digest(file: Path) -> str:
    tree = syntax_tree(file)
    try:
        return value_digest(_canonical(tree)) if tree else file_digest(file)
    except RecursionError:  # a generated expression of hundreds of terms
        return file_digest(file)


def files_under(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """In order of name, through symbolic links, but never round a loop of them."""
    if path.is_file():
        yield path
    elif path.is_dir() and (real := path.resolve()) not in above:
        for name in sorted(set(os.listdir(path)) - CLUTTER):  # noqa: PTH208
            yield from files_under(path / name, (*above, real))


@dataclass(frozen=True)
class Source:
    """A module of the project's, or an entry of `inputs`, as it was when it was planned."""

    path: Path
    code: frozenset[Path]  # the files in it that are imported, in which comments do not count
    digest: str
    stamp: str  # of sizes and times, which are quick to look at again

    @classmethod
    def read(cls, path: Path, modules: frozenset[Path] = frozenset()) -> "Source":
        stamp, files = stamp_of(path), list(files_under(path))
        code = frozenset(file.resolve() for file in files if file.suffix == ".py") & modules
        digests = {
            file.relative_to(path).as_posix(): (
                code_digest if code and file.resolve() in code else file_digest
            )(file)
            for file in files
        }
        return cls(path.absolute(), code, (digests.get(".") or value_digest(digests))[:16], stamp)

    def confirmed(self) -> "Source":
        """As it is now. Raises `RunError` if its content is no longer the one that was planned."""
        if stamp_of(self.path) == self.stamp:
            return self
        now = Source.read(self.path, self.code)
        if now.digest != self.digest:
            raise self._edited()
        return now

    def require_untouched(self) -> None:
        """Data may be read at any moment, so an edit counts even if it has been undone."""
        if self.path.resolve() in self.code:
            self.confirmed()
        elif stamp_of(self.path) != self.stamp:
            raise self._edited()

    def _edited(self) -> RunError:
        return RunError(
            f"{os.path.relpath(self.path)} was changed while the command was at work; "
            "repeat the command once it has the content that you want"
        )


def stamp_of(path: Path) -> str:
    states = ((file.relative_to(path), file.stat()) for file in files_under(path))
    return value_digest([(str(name), state.st_size, state.st_mtime_ns) for name, state in states])


def env_paths(env: EnvSettings) -> Iterator[str]:
    if ":" in env.id:
        yield env.id
    if env.atari is not None:
        yield ATARI_WRAPPER
    yield from (wrapper.wrapper for wrapper in env.wrappers)


def schedule_functions(agent: LearnerSettings) -> list[str]:
    values = (*agent.hyperparameters().values(), *getattr(agent, "objective_kwargs", {}).values())
    return [value.function for value in values if isinstance(value, Function)]


def training_paths(settings: Settings) -> Iterator[str]:
    """Every import path that training follows."""
    yield from env_paths(settings.env)
    yield from env_paths(settings.validation_env)
    yield from (term.function for term in settings.reward.terms.values() if term.function)
    if isinstance(agent := settings.agent, LearnerSettings):
        yield from (entry.callback for entry in agent.callbacks)
        if agent.algorithm == "ppo" and (objective := getattr(agent, "objective", None)):
            yield objective
        yield from schedule_functions(agent)
    yield from policy_paths(settings)


def policy_paths(settings: Settings) -> Iterator[str]:
    """Those of them that the finished policy needs in order to act."""
    agent = settings.agent
    if isinstance(agent, ScriptedSettings):
        yield agent.policy
    elif isinstance(agent, LearnerSettings):
        if agent.algorithm not in ALGORITHMS:
            yield agent.algorithm
        named = {"policy_class": agent.policy, **agent.policy_kwargs, **agent.hyperparameters()}
        for key, value in named.items():
            if key.endswith(("_class", "_fn")) and isinstance(value, str) and is_import_path(value):
                yield value


def statistics_file(asked: InitFrom) -> Path | None:
    """The saved `VecNormalize`. RL Baselines3 Zoo keeps that of `ENV.zip` in the folder `ENV`."""
    if asked.normalization or not asked.model:
        return Path(asked.normalization) if asked.normalization else None
    model = Path(asked.model)
    places = (model.parent / model.stem, model.parent, *sorted(model.parent.glob("*-v[0-9]*/")))
    names = ("vecnormalize.pkl", "vec_normalize.pkl")
    return next((f for place in places for name in names if (f := place / name).is_file()), None)


def files_of_model(asked: InitFrom) -> list[Path]:
    """All that a run reads of it."""
    model = Path(asked.model or "")
    beside = (model.with_name("policy.json"), model.with_name("run.json"), statistics_file(asked))
    return [model, *(file for file in beside if file and file.is_file())]
