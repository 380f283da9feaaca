"""The list of one run's reads, from the log that its processes write."""

import fnmatch
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

import gymnasium as gym

from rlrepro.errors import RunError, SpentError
from rlrepro.experiments import secrets
from rlrepro.experiments.command_settings import CommandSettings, filled
from rlrepro.experiments.settings import Settings
from rlrepro.experiments.sources import Source
from rlrepro.files import write_atomically, write_json
from rlrepro.training.engines.command.arguments import OWN_PYTHON, values_of
from rlrepro.training.reads import unseen
from rlrepro.training.reads.lists import Reads, listed, stamp, state
from rlrepro.training.reads.watcher import PROJECT, VARIABLE, WRITES, Watcher

LOG, DIGESTS = "reads.log", "reads.json"  # in the folder of an unfinished run
_STARTUP = str(Path(__file__).with_name("startup"))
_MACHINES_OWN = re.compile(
    r"HOME|PATH|PWD|OLDPWD|USER|USERNAME|USERPROFILE|LOGNAME|HOST|HOSTNAME|SHELL|SHLVL|TERM|TZ"
    r"|TMP|TMPDIR|TEMP|LANG|LANGUAGE|DISPLAY|COLUMNS|LINES|CI|VIRTUAL_ENV|(LOCAL)?APPDATA"
    r"|(LC|XDG|SSH|LD|DYLD|CONDA|SLURM|PBS|DASK|DVC|WANDB|RLREPRO|PYTEST|BASH|SDL|PYGAME|OMP|MKL"
    r"|OPENBLAS|NUMBA|ATEN|ONEDNN|CUDA|CUBLAS|NVIDIA)_.*|PYTHON.*|(?i:(https?|no|all)_proxy)"
)
Entry = tuple[str, str]  # a kind and a name


@dataclass(frozen=True)
class Known:
    """What is known of a run before it starts, and so is not listed."""

    sources: tuple[Source, ...]  # that its key covers
    libraries: frozenset[str]


class Recorder:
    """Watches a worker, and keeps what one run has loaded from hiding the reads of the next."""

    def __init__(self) -> None:
        self.watcher = Watcher(str(Path.cwd()))
        self.environ = dict(os.environ)  # before any of the project's code could change it
        self.secrets = self.environ.get(secrets.VARIABLE, "").split(",")
        self._has_forgotten = False
        self._registered = set(gym.registry)
        self.watcher.install()

    @contextmanager
    def watching(self, recording: "Recording") -> Iterator[None]:
        named = recording.named()
        if hidden := {e for e in self.watcher.held if not recording.needs_no_look(e, named)}:
            if any(entry in hidden or entry[0] == "modules" for entry in self.watcher.lasting):
                raise SpentError
            self._forget()
        ignored = tuple(str(folder.resolve()) for folder in recording.ignored)
        log = str(recording.log.resolve())
        before = {name: os.environ.get(name) for name in (VARIABLE, "PYTHONPATH")}
        os.environ[VARIABLE] = json.dumps([self.watcher.root, log, *ignored])
        os.environ["PYTHONPATH"] = _with_startup(os.environ)
        self.watcher.log_to(log, ignored)
        for kind, name in named:
            self.watcher.write(kind, name, None if kind == "variables" else stamp(kind, name))
        try:
            yield
        finally:
            self.watcher.log_to(None, ignored)
            for name, value in before.items():
                os.environ.pop(name, None)
                os.environ.update({} if value is None else {name: value})

    def may_have_caused(self, error: BaseException | None) -> bool:
        """Some code cannot be loaded twice, as when it registers itself with a library."""
        if error is None or not self._has_forgotten:
            return False
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
        return PROJECT in map(self.watcher.owner, files) or self.may_have_caused(error.__context__)

    def _forget(self) -> None:
        """Drop the project's modules, with their caches, so that they read everything anew."""
        watcher = self.watcher
        files = {name for kind, name in watcher.held if kind == "modules"}
        gone = {
            name
            for name, module in list(sys.modules.items())
            if name.startswith("rlrepro.studies")
            or (
                isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
                and watcher.owner(file) == PROJECT
                and watcher.name_of(file, anywhere=True) in files
            )
        }
        for name in gone:
            parent, _, last = name.rpartition(".")
            if parent not in gone and parent in sys.modules:  # a package without `__init__.py`
                vars(sys.modules[parent]).pop(last, None)
            del sys.modules[name]
        for name in gym.registry.keys() - self._registered:
            entry = gym.registry[name].entry_point
            home = entry.partition(":")[0] if isinstance(entry, str) else entry.__module__
            if home in gone or home.startswith(("gymnasium.", "rlrepro.")):
                del gym.registry[name]
        warnings.filterwarnings("ignore", ".*Overriding environment")
        for name in watcher.own_variables | {n for kind, n in watcher.held if kind == "variables"}:
            os.environ.pop(name, None)
            os.environ.update({name: self.environ[name]} if name in self.environ else {})
        watcher.held.clear()
        watcher.own_variables.clear()
        self._has_forgotten = True


@contextmanager
def in_project() -> Iterator[None]:
    """Names in a list are from the project's folder, which a simulator may have left."""
    with chdir(recorder().watcher.root):
        yield


class Recording:
    """The reads of training or testing one run. They are logged in `folder`, to outlast a kill."""

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        seed: int,
        known: Known,
        ignored: tuple[Path, ...],
        testing: bool = False,
    ) -> None:
        self.log, self._digests, self.ignored = folder / LOG, folder / DIGESTS, ignored
        self._settings, self._seed, self._known, self._testing = settings, seed, known, testing
        self._is_command = isinstance(settings.agent, CommandSettings) and not testing
        self._code = {_name(file) for source in known.sources for file in source.code}
        self._covered = {_name(source.path) for source in known.sources}
        self._edited: list[str] = []

    @in_project()
    def named(self) -> list[Entry]:
        if not (self._testing or self._is_command or self._settings.learns):
            return []  # nothing is trained
        found = unseen.named(self._settings, self._seed, self._testing)
        code = (("docstrings", name) for name in unseen.with_docstrings_read(self._own_code()))
        return [*((k, n if k == "variables" else _name(Path(n))) for k, n in found), *code]

    def _own_code(self) -> list[str]:
        """rlrepro's studies lie in another place on each machine."""
        harness = f"{_name(Path(__file__).parents[2])}/"
        return [name for name in self._code if not name.startswith(harness)]

    def _is_known(self, kind: str, name: str) -> bool:
        if kind == "variables":
            return name in recorder().secrets or bool(_MACHINES_OWN.fullmatch(name))
        if name in self._code:
            return kind in ("modules", "paths")
        return _is_within(name, self._covered)

    def needs_no_look(self, entry: Entry, named: list[Entry]) -> bool:
        """Whether the list is the same if a module remembers this read, and does not repeat it."""
        data = {name for kind, name in named if kind in ("files", "folders")}
        return self._is_known(*entry) or (entry[0] != "modules" and _is_within(entry[1], data))

    def _logged(self) -> dict[Entry, str | None]:
        """How each entry was when it was first seen."""
        logged: dict[Entry, str | None] = {}
        for line in self.log.read_bytes().split(b"\n") if self.log.exists() else ():
            with suppress(json.JSONDecodeError):  # a kill has cut it short
                kind, name, seen = json.loads(line)
                logged.setdefault((kind, name), seen)
        return logged

    def _paths_read(self, logged: Mapping[Entry, str | None]) -> dict[Entry, str | None]:
        """Without what the key covers, and what the run wrote."""
        written = {
            name
            for (kind, name), seen in logged.items()
            if kind == "written"
            or (kind == "writable" and stamp("files", name) != seen)
            # Only Python is seen to write, and a command may be any program.
            or (kind == "folders" and self._is_command and stamp(kind, name) != seen)
        }
        made = {name for kind, name in logged if kind == "made"}
        new = written | {name for name in made if logged["made", name] is None}
        above = {str(folder) for name in written | made for folder in PurePosixPath(name).parents}
        # Where a run writes, the others may too, so what it finds there depends on their order.
        shared = {
            "folders": above,
            "listings": {str(PurePosixPath(name).parent) for name in new},
            "paths": above | made,
        }
        read = {
            (kind, name): seen
            for (kind, name), seen in logged.items()
            if kind not in (*WRITES, "variables", "packages")
            and not (self._is_known(kind, name) and kind != "docstrings")
            and not _is_within(name, new)
            and name not in shared.get(kind, ())
        }
        return {
            (kind, name): seen
            for (kind, name), seen in read.items()
            if kind != "paths" or not (("files", name) in read or ("modules", name) in read)
        }

    @in_project()
    def settle(self) -> dict[Entry, str | None]:
        """Keep the digests of what was read so far, by which an attempt that resumes checks it."""
        logged = self._logged()
        read = self._paths_read(logged)
        modules = [*self._own_code(), *(name for kind, name in read if kind == "modules")]
        for name in unseen.with_docstrings_read(modules):
            seen = read.get(("modules", name)) or stamp("docstrings", name)
            read.setdefault(("docstrings", name), seen)
        before = self._kept()
        states = {entry: state(*entry) for entry, seen in read.items() if stamp(*entry) == seen}
        for entry in read.keys() & before.keys() - states.keys():
            # Code is read once, so an edit to its comments does no harm.
            if entry[0] in ("modules", "docstrings") and state(*entry) == before[entry]:
                states[entry] = before[entry]
        self._edited = sorted(name for _, name in read.keys() - states.keys())
        for name in (name for kind, name in logged if kind == "variables"):
            # One digest for a prefix notices a new variable too, but must not take in a secret.
            if name.endswith("*") and fnmatch.filter(recorder().secrets, name):
                names = fnmatch.filter(recorder().environ, name)
            else:
                names = [name]
            for one in (one for one in names if not self._is_known("variables", one)):
                states["variables", one] = state("variables", one, recorder().environ)
        if states != before and not self._testing:
            write_json(self._digests, [[*entry, digest] for entry, digest in states.items()])
        return states

    def _kept(self) -> dict[Entry, str | None]:
        rows = json.loads(self._digests.read_bytes()) if self._digests.exists() else ()
        return {(kind, name): digest for kind, name, digest in rows}

    @in_project()
    def resume(self) -> list[str]:
        """The names that have changed since an earlier attempt read them."""
        logged, kept = self._logged(), self._kept()
        edited = [n for (k, n), then in kept.items() if state(k, n, recorder().environ) != then]
        read = self._paths_read(logged)
        edited += (e[1] for e, seen in read.items() if e not in kept and stamp(*e) != seen)
        if logged and not edited:  # a file may have a new time, and the same content
            lines = ([*e, stamp(*e) if e in read else seen] for e, seen in logged.items())
            write_atomically(self.log, "\n".join(map(json.dumps, lines)))
        return sorted(set(edited))

    def discard(self) -> None:
        self.log.unlink(missing_ok=True)
        self._digests.unlink(missing_ok=True)

    @in_project()
    def finish(self) -> Reads:
        """Raises `RunError` if something was changed after the run had read it."""
        states = self.settle()
        for name in self._edited:
            raise RunError(
                f"{name} was changed while the command was at work; "
                "repeat the command once it has the content that you want"
            )
        modules = [name for kind, name in states if kind == "modules"]
        imported = unseen.packages_imported(modules + self._own_code() * self._is_command)
        loaded = [Path(name) for kind, name in self._logged() if kind == "packages"]
        libraries = unseen.libraries(
            loaded if self._is_command else unseen.where_installed(imported),
            imported,
            set(self._known.libraries),
            self._searched(),
        )
        return listed([*((*entry, digest) for entry, digest in states.items()), *libraries])

    def _searched(self) -> list[str]:
        if not (self._is_command and isinstance(agent := self._settings.agent, CommandSettings)):
            return []
        path = filled(
            agent.variables.get("PYTHONPATH", ""), values_of(self._settings, self._seed, "\0")
        )
        return [entry for entry in path.split(os.pathsep) if entry and "\0" not in entry]


def _name(path: Path) -> str:
    return Path(os.path.relpath(path, recorder().watcher.root)).as_posix()


def _is_within(name: str, places: set[str]) -> bool:
    return name in places or any(str(folder) in places for folder in PurePosixPath(name).parents)


@cache
def recorder() -> Recorder:
    """This process's, which watches from the first call on."""
    return Recorder()


def _with_startup(environ: Mapping[str, str]) -> str:
    others = (entry for entry in environ.get("PYTHONPATH", "").split(os.pathsep) if entry)
    return os.pathsep.join(dict.fromkeys([_STARTUP, *others]))


@contextmanager
def watched(environ: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """A command's variables, with which every Python that it starts is watched.

    A shell script may set a `PYTHONPATH` of its own, so `python` on its `PATH` mends that first.
    """
    path = environ.get("PATH", os.defpath)
    with tempfile.TemporaryDirectory() as folder:
        for name in (n for n in OWN_PYTHON if os.name == "posix" and shutil.which(n, path=path)):
            here = shlex.quote(f"{folder}:")
            Path(folder, name).write_text(
                f"#!/bin/sh\nPATH=${{PATH%%{here}*}}${{PATH#*{here}}}\n"
                f"export PYTHONPATH={shlex.quote(_STARTUP)}${{PYTHONPATH:+:$PYTHONPATH}}\n"
                f'exec {name} "$@"\n'
            )
            Path(folder, name).chmod(0o700)
        yield {**environ, "PYTHONPATH": _with_startup(environ), "PATH": folder + os.pathsep + path}
