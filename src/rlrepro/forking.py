"""Templates: processes that import the libraries once, and fork a child whenever one is needed.

A template runs none of the project's code and sees none of its files, so a fork is what a new
process would be after the same imports. One serves all the commands of the process that started it.
"""

import atexit
import gc
import os
import pickle
import pkgutil
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from rlrepro import descendants

MAX_TEMPLATES = 3  # beyond them, those without children end
# No library reads these while it is imported, so they may differ from fork to fork.
_PER_FORK = re.compile(r"(RLREPRO|DVC|WANDB|PYTEST)_.*|(OLD)?PWD|_")
_UNFIT = 0  # in place of a child's id: an import failed, or a library has changed since
_HARNESS = str(Path(__file__).parents[1])
_turn = threading.RLock()
_templates: dict[Any, "_Template"] = {}  # the latest used comes last


def python_running(function: str, path: Sequence[str], argument: int) -> list[str]:
    """The command line of a process that imports from `path`."""
    module, name = function.split(":")
    start = f"import sys; sys.path[:] = sys.argv[2:]; from {module} import {name}"
    return [sys.executable, "-P", "-c", f"{start}; {name}(int(sys.argv[1]))", str(argument), *path]


class _Template:
    """The parent's side."""

    def __init__(self, environ: Mapping[str, str], libraries: Sequence[str]) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.children: set[int] = set()
        with theirs:
            self._process = subprocess.Popen(
                python_running(f"{__name__}:serve", libraries, theirs.fileno()),
                stdin=subprocess.DEVNULL,
                stdout=2,
                env={**environ, descendants.VARIABLE: descendants.new_mark()},
                cwd=os.sep,
                pass_fds=[theirs.fileno()],
            )

    def tell(self, *request: Any, files: Sequence[int] = ()) -> None:
        with suppress(OSError):  # `ask` finds out
            socket.send_fds(self._socket, [pickle.dumps(request)], files)

    def ask(self, *request: Any, files: Sequence[int] = ()) -> Any:
        """Raises `EOFError` if it has ended."""
        with _turn:
            try:
                self.tell(*request, files=files)
                return pickle.loads(self._socket.recv(1024))
            except OSError as error:
                raise EOFError from error
            except BaseException:  # after Ctrl-C, the answer would be taken for the next one
                self.close()
                raise

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._socket.close()


class Fork:
    """What `subprocess.Popen` offers, of a template's child."""

    def __init__(self, template: _Template, pid: int, requests: int, answers: int) -> None:
        self._template, self.pid = template, pid
        self.stdin, self.stdout = os.fdopen(requests, "wb"), os.fdopen(answers, "rb")
        self._status: int | None = None
        template.children.add(pid)

    def poll(self) -> int | None:
        with _turn:
            if self._status is None:
                try:
                    self._status = self._template.ask("status", self.pid)
                except EOFError:  # the system has killed its children
                    self._status = -signal.SIGKILL
            if self._status is not None:
                self._template.children.discard(self.pid)
            return self._status

    def wait(self) -> int:
        while (status := self.poll()) is None:
            time.sleep(0.002)
        return status

    def kill(self) -> None:
        with _turn, suppress(ProcessLookupError):
            if self.poll() is None:  # so that the number is still its own
                os.kill(self.pid, signal.SIGKILL)


def _holds_libraries(entry: str) -> bool:
    standard = Path(entry).is_relative_to(Path(os.__file__).parent)
    return standard or entry == _HARNESS or any(Path(entry).glob("*.dist-info"))


def _template_for(environ: Mapping[str, str], path: Sequence[str]) -> _Template:
    shared = {name: value for name, value in environ.items() if not _PER_FORK.fullmatch(name)}
    libraries = tuple(dict.fromkeys(filter(_holds_libraries, path)))
    key = (os.getpid(), frozenset(shared.items()), libraries, frozenset(os.sched_getaffinity(0)))
    _templates[key] = template = _templates.pop(key, None) or _Template(shared, libraries)
    for old in list(_templates)[:-MAX_TEMPLATES]:
        if not _templates[old].children:
            _templates.pop(old).close()
    return template


def warm_up(preload: Sequence[str], environ: Mapping[str, str], path: Sequence[str]) -> None:
    """Have a template import now, while this process does something else."""
    if sys.platform == "linux":
        with _turn:
            _template_for(environ, path).tell("preload", preload)


def fork(
    function: str,
    preload: Sequence[str],
    environ: Mapping[str, str],
    path: Sequence[str],
    cwd: Path,
) -> Fork | None:
    """A process that calls `function` with this one's id, or None if it must be a new one.

    `preload` names modules to import, and functions to call, in the template.
    """
    if sys.platform != "linux":  # macOS's own libraries do not survive a fork
        return None
    own = {name: value for name, value in environ.items() if _PER_FORK.fullmatch(name)}
    with _turn:
        warm_up(preload, environ, path)
        template = _template_for(environ, path)
        (stdin, requests), (answers, stdout), pid = os.pipe(), os.pipe(), None
        try:
            request = ("fork", function, own, path, str(cwd.absolute()))
            pid = template.ask(*request, files=(stdin, stdout, 2))
        except EOFError:
            pid = _UNFIT
        finally:
            for end in (stdin, stdout) if pid else (stdin, stdout, requests, answers):
                os.close(end)
        if pid == _UNFIT:  # it stays for the children that it has
            _templates[os.getpid(), template] = _templates.popitem()[1]
        return Fork(template, pid, requests, answers) if pid else None


@atexit.register
def _close_all() -> None:
    for (owner, *_), template in list(_templates.items()):
        if owner == os.getpid():
            template.close()


def _loaded_files() -> dict[str, str]:
    specs = {name: vars(m).get("__spec__") for name, m in list(sys.modules.items()) if m}
    return {n: s.origin for n, s in specs.items() if s and s.has_location and s.name == n}


def _changed_at(file: str) -> int | None:
    with suppress(OSError):
        return os.stat(file).st_mtime_ns  # noqa: PTH116 - there are thousands
    return None


def _is_hidden(loaded: Mapping[str, str], path: list[str]) -> bool:
    """Whether a new process would find one of the modules elsewhere, as in the project."""
    PathFinder.invalidate_caches()
    found = ((PathFinder.find_spec(name, path), f) for name, f in loaded.items() if "." not in name)
    return any(spec and spec.has_location and spec.origin != file for spec, file in found)


def serve(channel: int) -> None:
    """The template's side. It ends when its parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    gc.disable()  # imports make no garbage, and looking for it takes a third of their time
    parent, environ = socket.socket(fileno=channel), dict(os.environ)
    command, done, times = os.getppid(), set[str](), dict[str, int | None]()
    failed, place_of_mark = False, descendants.place_of_mark()
    while (received := socket.recv_fds(parent, 2**20, 3))[0]:
        match pickle.loads(received[0]):
            case ("preload", names) if not done.issuperset(names):
                try:
                    for found in map(pkgutil.resolve_name, names):
                        found() if callable(found) else None
                except Exception:  # noqa: BLE001 - a new process raises it again, for the command
                    failed = True
                done.update(names)
                times = {file: _changed_at(file) for file in _loaded_files().values()} | times
            case ("status", pid):
                ended, status = os.waitpid(pid, os.WNOHANG)
                parent.send(pickle.dumps(os.waitstatus_to_exitcode(status) if ended else None))
            case ("fork", function, own, path, cwd):
                pid, run = None, pkgutil.resolve_name(function)
                if failed or any(_changed_at(file) != then for file, then in times.items()):
                    pid = _UNFIT
                elif not _is_hidden(_loaded_files(), [cwd, *path]):
                    gc.freeze()
                    if (pid := os.fork()) == 0:
                        parent.close()
                        _become(run, command, received[1], environ | own, place_of_mark, path, cwd)
                for file in received[1]:
                    os.close(file)
                parent.send(pickle.dumps(pid))
    os._exit(0)


def _become(
    run: Callable[[int], None],
    command: int,
    files: Sequence[int],
    environ: Mapping[str, str],
    place_of_mark: int,
    path: Sequence[str],
    cwd: str,
) -> None:
    try:
        for standard, file in enumerate(files):
            os.dup2(file, standard)
            os.close(file)
        descendants.take_mark(place_of_mark, environ[descendants.VARIABLE])
        os.environ.clear()
        os.environ.update(environ)
        os.chdir(cwd)
        sys.path[:] = path
        gc.enable()
        run(command)
    finally:
        os._exit(1)
