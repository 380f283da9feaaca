"""Notes what this process reads and writes of the project, in a log that a run's processes share.

A command's own Python runs this file too, so it needs only the standard library of Python 3.8.
It works on plain strings, since it is called inside every `open`.
"""

# ruff: noqa: PTH100, PTH113, PTH114, PTH118, PTH119, PTH120, PTH117, PTH123, PTH206, PTH208
from __future__ import annotations

import functools
import hashlib
import json
import linecache
import os
import re
import sys
import threading
from contextlib import suppress
from stat import S_ISDIR
from types import CodeType, FrameType
from typing import Any, Callable, Iterator, Mapping  # noqa: UP035

VARIABLE = "RLREPRO_READS"  # tells the processes below a run where its project and its log are
OUTPUTS = ("plans", "runs", "results", "reports", "receipts", "dvc.lock", "dvc_plots")
CLUTTER = frozenset(("__pycache__", ".git", ".DS_Store", ".ipynb_checkpoints"))
WRITES = ("written", "writable", "made")  # the kinds in a log that are no reads
PROJECT, LIBRARY, PYTHON = "project", "library", "python"

_HARNESS = os.path.abspath(os.path.join(__file__, *[os.pardir] * 3)) + os.sep
_STANDARD = os.path.dirname(os.__file__) + os.sep
# Modules and functions that look at files for Python's own purposes.
_MACHINERY = re.compile(
    r"(_frozen_importlib|importlib\._bootstrap|importlib.metadata|zipimport|linecache|inspect"
    r"|pkg_resources|numba|rlrepro\.(training\.reads|experiments\.sources))(_external)?(\.|$)"
)
# Where the system and the libraries keep their own files, with hidden folders in any place.
_MACHINES_FILES = re.compile(
    r"^/(proc|sys|dev|etc|usr|lib\w*|s?bin|var|run|nix|snap|System|Applications|private)/"
    r"|/(\.\w|(Library|AppData|Windows|homebrew)/)"
)
_RESOLVING = ("realpath", "resolve", "_get_code_from_file")
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_SPELLED = re.compile(r"""["']([A-Z][A-Z0-9_]+)["']""")
_stat = os.stat


def quick_state(kind: str, root: str, name: str) -> str | None:
    """What is quick to see of a path. For `paths` and `listings` it is all that counts."""
    try:
        status = _stat(path := os.path.join(root, name))
        if kind == "listings":
            names = sorted(set(os.listdir(path)) - CLUTTER)
            names = [entry for entry in names if name != "." or not is_output(entry)]
            return hashlib.sha256(json.dumps(names).encode()).hexdigest()[:16]
    except (OSError, ValueError):
        return None
    if S_ISDIR(status.st_mode):
        return "folder"
    return "file" if kind == "paths" else f"{status.st_size} {status.st_mtime_ns}"


def variable(name: str, environ: Mapping[str, str] = os.environ) -> str | None:
    """Its value, or for `PREFIX_*` the names and values of all that start so."""
    if not name.endswith("*"):
        return environ.get(name)
    found = sorted(pair for pair in environ.items() if pair[0].startswith(name[:-1]))
    return json.dumps(found) if found else None


def is_output(name: str) -> bool:
    """Whether a path from the project lies in what rlrepro, DVC and other tools keep at its top."""
    top = name.partition("/")[0]
    return top in OUTPUTS or (top.startswith(".") and top not in (".", ".."))


def may_be_data(path: str) -> bool:
    """Whether a file outside the project may be the user's, and not the machine's or a passing one.

    >>> may_be_data("/scratch/prices.csv"), may_be_data("/etc/localtime")
    (True, False)
    """
    whole = os.path.abspath(path)
    others = (os.environ.get("TMPDIR") or "/tmp", sys.prefix, sys.base_prefix)
    if whole.startswith(tuple(os.path.join(folder, "") for folder in others)):
        return False
    return not _MACHINES_FILES.search(whole.replace(os.sep, "/"))


@functools.lru_cache(maxsize=None)  # noqa: UP033
def installed_in(folder: str, root: str) -> str | None:
    """The folder of distributions that holds `folder`: a site-packages, or one of pip's targets."""
    above = os.path.dirname(folder)
    if folder == above or (root + os.sep).startswith(folder + os.sep):
        return None
    if outer := installed_in(above, root):
        return outer
    if os.path.basename(folder) in ("site-packages", "dist-packages"):
        return folder
    with suppress(OSError, ValueError):
        if any(name.endswith(".dist-info") for name in os.listdir(folder)):
            return folder
    return None


def _stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_globals is not globals():
            yield frame
        frame = frame.f_back


class Watcher:
    """Audit hooks cannot be removed, so a process has one of these for life."""

    def __init__(self, root: str, *, below_run: bool = False) -> None:
        self.root, self._below_run = root, below_run
        self.held: set[tuple[str, str]] = set()  # all the reads that loaded modules may remember
        self.own_variables: set[str] = set()  # which those modules have set
        self.lasting: set[tuple[str, str]] = set()  # those of them that only a new process forgets
        self._thread, self._copying = threading.local(), (0, 0)
        self._links: dict[str, str] = {}  # from where a link of the project's leads, to the link
        self.owner = functools.lru_cache(maxsize=None)(self._owner)
        self._events: dict[str, Callable[..., None]] = {
            "open": self._opened,
            "exec": self._executed,
            "import": self._importing,
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "os.chdir": lambda _: self._settled.clear(),
            # With a descriptor, a path is from some other folder than the working one.
            "os.mkdir": lambda path, _, within: self._note("made", path if within < 0 else None),
            "os.remove": lambda path, within: self._note("written", path if within < 0 else None),
            "os.rename": self._renamed,
            "os.symlink": lambda _, link, __: self._note("written", link),
            "os.putenv": self._set_variable,
            "sqlite3.connect": lambda path: self._opened(path, None, os.O_RDWR),
            "ctypes.dlopen": lambda path: self._opened(path or "", None, os.O_RDONLY),
            "subprocess.Popen": self._started,
        }
        self._numba_is_guarded = False
        self.log_to(None)

    def log_to(self, log: str | None, ignored: tuple[str, ...] = ()) -> None:
        """Begin another run's log. Nothing in the `ignored` folders is the project's."""
        self._log, self._ignored = log, tuple(os.path.join(folder, "") for folder in ignored)
        self._noted: set[tuple[str, str]] = set()
        self._settled: set[tuple[str, Any]] = set()  # as they were asked for, to return at once

    def install(self) -> None:
        events, guarded = self._events, self._guarded

        def hear(event: str, details: tuple[Any, ...]) -> None:
            if event in events:
                guarded(events[event], *details)

        # Python has no audit events for a look at a path, for a variable, or for a missing module.
        def look(original: Any, *given: Any, **options: Any) -> Any:
            if given and options.get("dir_fd") is None:
                guarded(self._looked_for, given[0])
            return original(*given, **options)

        for original in (os.stat, os.lstat, os.access):
            wrapped = functools.update_wrapper(functools.partial(look, original), original)
            setattr(os, original.__name__, wrapped)
            for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
                able.update([wrapped] if original in able else [])
        kind: Any = type(os.environ)
        get, every = kind.__getitem__, kind.__iter__

        def get_variable(variables: Any, name: Any) -> Any:
            if ("variables", name) not in self._noted:
                guarded(self._read_variable, name)
            return get(variables, name)

        def every_variable(variables: Any) -> Iterator[Any]:
            for name in every(variables):
                guarded(self._went_over_variables)
                yield name

        kind.__getitem__, kind.__iter__ = get_variable, every_variable
        sys.meta_path.append(self)
        sys.addaudithook(hear)

    def _guarded(self, handler: Callable[..., None], *details: Any) -> None:
        """What a handler itself opens is not the run's doing."""
        if not getattr(self._thread, "busy", False):
            self._thread.busy = True
            try:
                handler(*details)
            finally:
                self._thread.busy = False

    def _owner(self, file: str) -> str:
        if file.startswith("<"):  # frozen, or generated
            return PYTHON
        whole = os.path.abspath(file)
        folder = os.path.dirname(whole)
        if whole.startswith(_HARNESS) or installed_in(folder, self.root):
            return LIBRARY
        if folder == os.path.dirname(sys.executable) != self.root:  # a library's console script
            return LIBRARY
        return PYTHON if whole.startswith(_STANDARD) else PROJECT

    def _caller(self) -> FrameType | None:
        """The nearest frame outside Python's own library."""
        return next((f for f in _stack() if self.owner(f.f_code.co_filename) != PYTHON), None)

    def _projects_call(self) -> FrameType | None:
        frame = self._caller()
        is_own = frame and self.owner(frame.f_code.co_filename) == PROJECT
        return frame if is_own and not self._importing_library() else None

    def _importing_library(self) -> bool:
        """That happens once in a process, so what it reads would be listed for one run alone."""
        return any(
            frame.f_code.co_name == "<module>"
            and frame.f_globals.get("__name__") != "__main__"
            and self.owner(frame.f_code.co_filename) == LIBRARY
            for frame in _stack()
        )

    def name_of(self, path: str, anywhere: bool = False) -> str | None:
        """The path from the project, if it lies in it or was named from it."""
        whole = os.path.abspath(path)
        for target, link in self._links.items():
            if (whole + os.sep).startswith(target + os.sep):
                whole = link + whole[len(target) :]
        inside = (whole + os.sep).startswith(os.path.join(self.root, ""))
        if not (inside or anywhere or not os.path.isabs(path)):
            return None
        if (whole + os.sep).startswith(self._ignored) or self.owner(whole) != PROJECT:
            return None
        with suppress(ValueError):  # on Windows, another drive
            parts = os.path.relpath(whole, self.root).split(os.sep)
            return "/".join(parts) if CLUTTER.isdisjoint(parts) else None
        return None

    def add(self, kind: str, name: str, seen: str | None = None) -> None:
        if (kind, name) not in self._noted:
            self._noted.add((kind, name))
            self.write(kind, name, seen)
        if kind not in WRITES:
            self.held.add((kind, name))

    def write(self, kind: str, name: str, seen: str | None) -> None:
        if self._log:
            # A process may outlive the run that started it, and so the folder of the log.
            with suppress(FileNotFoundError), open(self._log, "ab", buffering=0) as log:
                log.write(b"\n" + json.dumps([kind, name, seen]).encode())

    def _note(self, kind: str, path: Any) -> None:
        if not isinstance(path, (str, bytes, os.PathLike)):
            return
        asked = (kind, path := os.fsdecode(path))
        if asked in self._settled:
            return
        is_code = kind == "modules" or (kind == "written" and path.endswith(".py"))
        name = self.name_of(path, anywhere=is_code)
        if is_far := name is None and kind in ("files", *WRITES) and may_be_data(path):
            name = self.name_of(path, anywhere=True)
        if name is None or (kind in ("paths", "listings") and is_output(name) and "/" in name):
            self._settled.add(asked)
            return
        seen = quick_state(kind, self.root, name)
        if kind in WRITES or self._counts(kind, name, seen, is_far):
            self._settled.add(asked)
            self.add(kind, name, seen)

    def _counts(self, kind: str, name: str, seen: str | None, is_far: bool) -> bool:
        """Whether a read is the run's, by who makes it. Outside the project, only its code's do."""
        if kind == "modules":
            return bool(seen) and not self._importing_library()
        frames, for_project = list(_stack()), False
        remembered = self._importing_library()
        for frame in frames:
            code, owner = frame.f_code, self.owner(frame.f_code.co_filename)
            if for_project := owner == PROJECT:
                break
            if _MACHINERY.match(frame.f_globals.get("__name__", "")) or code.co_name in _RESOLVING:
                return False
            cached = hasattr(frame.f_globals.get(code.co_name), "cache_clear")
            remembered = remembered or (cached and owner == LIBRARY)
        if is_far and not (for_project and seen):
            return False
        # Libraries look for many things that are not there, such as files of settings.
        # In a home folder they also keep hidden caches.
        is_data = bool(frames and seen) and kind != "paths" and not re.match(r"\.(\w|$)", name)
        if remembered and is_data:
            self.lasting.add((kind, name))
        return is_data or (for_project and not remembered)

    def _opened(self, path: Any, mode: str | None, flags: int) -> None:
        if flags & _WRITING:
            self._note("written", path)
        elif mode or os.path.isfile(path):  # without a mode it may be named from another folder
            self._note("files", path)
            if flags & os.O_RDWR:
                self._note("writable", path)

    def _renamed(self, old: Any, new: Any, *_: Any) -> None:
        self._note("written", old)
        self._note("written", new)

    def _listed(self, path: Any) -> None:
        self._note("listings", "." if path is None else path)

    def _looked_for(self, path: Any) -> None:
        asker = sys._getframe(3)  # above `_guarded` and `look`
        function, above = asker.f_code.co_name, asker.f_back
        if function in ("realpath", "_joinrealpath"):
            if os.path.islink(path) and self.name_of(path := os.fsdecode(path)):
                target = os.path.realpath(path)
                if not self.name_of(target):
                    self._links[target] = os.path.abspath(path)
            return
        # Whoever asks for more than whether it exists, such as its size, depends on its content.
        asker = above if function in ("stat", "getsize") and above else asker
        in_full = self.owner(asker.f_code.co_filename) == PROJECT
        self._note("files" if in_full else "paths", path)

    def _executed(self, code: CodeType) -> None:
        file = getattr(code, "co_filename", "<")
        if self.owner(file) == PROJECT:
            self._note("modules", file)
        elif self._below_run and (home := installed_in(os.path.dirname(file), self.root)):
            package = file[len(home) + 1 :].partition(os.sep)[0].partition(".")[0]
            self.add("packages", os.path.join(home, package))

    def _importing(self, module: str, file: str | None, *_: Any) -> None:
        if file and self.owner(file) == PROJECT:  # compiled, so it can be loaded only once
            self._note("modules", file)
            if (name := self.name_of(file, anywhere=True)) and not self._importing_library():
                self.lasting.add(("modules", name))
        caching = sys.modules.get("numba.core.caching")
        if not self._numba_is_guarded and hasattr(caching, "FunctionCache"):
            self._numba_is_guarded = True
            self._guard_numba(caching)

    def find_spec(self, module: str, folders: Any = None, target: Any = None) -> None:
        """As the last of Python's finders, it hears only of modules that are nowhere."""
        self._guarded(self._missed, module.rpartition(".")[2], folders or sys.path)

    def invalidate_caches(self) -> None:
        """Python asks that of every finder."""

    def _missed(self, module: str, folders: list[str]) -> None:
        for folder in folders if self._projects_call() else ():
            for path in (os.path.join(folder, module + end) for end in ("", ".py")):
                if name := self.name_of(os.path.abspath(path)):
                    self.add("paths", name, quick_state("paths", self.root, name))

    def _started(self, program: Any, arguments: Any, folder: Any, _: Any) -> None:
        """A program that is not Python reads unseen, so the files that it is given count."""
        if self._projects_call():
            self.held.add(("processes", ""))  # it may serve a later run, and log for this one
            for word in [arguments] if isinstance(arguments, (str, bytes)) else arguments:
                path = os.path.join(os.fsdecode(folder or ""), os.fsdecode(word))
                if os.path.isfile(path):
                    self._note("modules" if path.endswith(".py") else "files", path)
                    self._note("writable", path)

    def _read_variable(self, name: Any) -> None:
        if isinstance(name, str) and name not in self.own_variables:
            frame = self._projects_call()
            if frame and self._copying != (hash(frame.f_code), frame.f_lasti):
                self.add("variables", name)

    def _went_over_variables(self) -> None:
        """Of a copy of them all, those count that the code spells out, or their prefix."""
        if not (frame := self._projects_call()):
            return
        self._copying = (hash(frame.f_code), frame.f_lasti)
        if ("all variables", self._copying) not in self._settled:
            self._settled.add(("all variables", self._copying))
            for spelled in _SPELLED.findall("".join(linecache.getlines(frame.f_code.co_filename))):
                self.add("variables", spelled + "*" * spelled.endswith("_"))

    def _set_variable(self, name: Any, _: Any) -> None:
        if self._projects_call() and ("variables", os.fsdecode(name)) not in self.held:
            self.own_variables.add(os.fsdecode(name))

    def _guard_numba(self, caching: Any) -> None:
        """numba compiles callees and globals into a function, yet watches only its own file.

        So the project's functions get other cache files for each state of all that was read.
        """
        load = caching.Cache.load_overload

        def load_overload(cache: Any, *arguments: Any) -> Any:
            if self.owner(cache._py_func.__code__.co_filename) == PROJECT:
                cache._cache_file = caching.IndexDataCacheFile(
                    cache.cache_path,
                    f"{cache._impl.filename_base}-{self._state_of_reads()}",
                    cache._impl.locator.get_source_stamp(),
                )
            return load(cache, *arguments)

        caching.Cache.load_overload = load_overload

    def _state_of_reads(self) -> str:
        self._thread.busy = True
        try:
            states = [
                variable(name) if kind == "variables" else quick_state(kind, self.root, name)
                for kind, name in sorted(self.held)
                if kind != "packages"
            ]
            return hashlib.sha256(json.dumps(states).encode()).hexdigest()[:12]
        finally:
            self._thread.busy = False


def watch_for_parent() -> None:
    if VARIABLE in os.environ:
        root, log, *ignored = json.loads(os.environ[VARIABLE])
        watcher = Watcher(root, below_run=True)
        watcher.log_to(log, tuple(ignored))
        watcher.install()
