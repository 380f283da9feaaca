"""An object in a child process that cannot outlive its parent.

`multiprocessing` would not do, since it re-imports the user's script, cannot start inside a
Dask worker, and cannot set the environment that torch reads while it is imported.
"""

import ctypes
import multiprocessing
import os
import pickle
import pkgutil
import select
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import GeneratorType
from typing import IO, Any

import psutil

from rlrepro import descendants, forking
from rlrepro.errors import InputError, RunError

_PR_SET_PDEATHSIG = 1
_WATCHING = "exit_with"  # the name of its thread
_KEEP_AWAKE, _PATIENCE = "keep awake", 0.002  # a request, and its seconds


class CrashError(RunError):
    """The child process ended without answering."""


def _surroundings(
    environ: Mapping[str, str | None], path: Sequence[str] = ()
) -> tuple[dict[str, str], list[str]]:
    variables = {name: v for name, v in {**os.environ, **environ}.items() if v is not None}
    return variables, [os.path.abspath(entry) for entry in path or sys.path]  # noqa: PTH100


def expect_children(environ: Mapping[str, str | None], preload: Sequence[str]) -> None:
    """Begin their imports, and return at once."""
    forking.warm_up(preload, *_surroundings(environ))


def _watch(pipe: IO[bytes], seconds: float) -> None:
    """Wait without sleeping: a core that sleeps wakes late, and with cold caches."""
    if seconds and sys.platform == "linux":
        until, poll = time.monotonic() + seconds, select.poll()
        poll.register(pipe, select.POLLIN)
        while not poll.poll(0) and time.monotonic() < until:
            os.sched_yield()


class Child:
    """Holds `factory(*args)`, and calls its methods. The first `receive` answers the start."""

    def __init__(
        self,
        factory: str,
        *args: Any,
        environ: Mapping[str, str | None] | None = None,  # None unsets a variable
        cwd: Path | None = None,
        path: Sequence[str] = (),  # to import from; by default as this process does
        preload: Sequence[str] = (),  # if any, it is forked from a template that has them
    ) -> None:
        self._mark, serving = descendants.new_mark(), f"{__name__}:serve"
        variables, path = _surroundings({**(environ or {}), descendants.VARIABLE: self._mark}, path)
        fork = preload and forking.fork(serving, preload, variables, path, cwd or Path())
        self._process = fork or subprocess.Popen(
            forking.python_running(serving, path, os.getpid()),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=variables,
            cwd=cwd,
        )
        self.is_fork, self._patience = bool(fork), 0.0
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout
        self.send(factory, *args)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    @property
    def memory(self) -> int:
        """Resident bytes, or 0 once it has ended."""
        with suppress(psutil.Error):
            return int(psutil.Process(self._process.pid).memory_info().rss)
        return 0

    def keep_awake(self) -> None:
        """For calls that follow closely: each side watches for the other before it sleeps."""
        self._patience = _PATIENCE
        self.call(_KEEP_AWAKE)

    def send(self, method: str, *args: Any) -> None:
        with suppress(OSError):  # a dead child is reported by `receive`
            self._requests.write(pickle.dumps((method, args)))
            self._requests.flush()

    def receive(self, streamed: bool = False) -> Any:
        """A method that yields has an answer for each item, which may have been read already."""
        _watch(self._answers, 0 if streamed else self._patience)
        try:
            error, value = pickle.load(self._answers)
        except (EOFError, pickle.UnpicklingError):
            raise CrashError(f"its process died ({ending(self._process.wait())})") from None
        if error:
            raise error
        return value

    def call(self, method: str, *args: Any) -> Any:
        self.send(method, *args)
        return self.receive()

    def kill(self) -> None:
        """Also ends every process that the child has started."""
        descendants.end_marked(self._mark)
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        self._answers.close()
        with suppress(OSError):  # unsent bytes
            self._requests.close()


def ending(status: int) -> str:
    return f"signal {-status}, {signal.strsignal(-status)}" if status < 0 else f"status {status}"


def exit_with(pids: Sequence[int]) -> None:
    """End this process once any of `pids` has ended."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            watched = [psutil.Process(pid) for pid in pids]
            while all(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in watched):
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, name=_WATCHING, daemon=True).start()


def _portable(error: BaseException) -> Exception:
    """An error that the parent can unpickle, with the traceback as a note."""
    kind = type(error) if isinstance(error, InputError | RunError) else RunError
    known = isinstance(error, InputError | RunError | OSError)
    portable = kind(str(error) if known else f"{type(error).__name__}: {error}")
    portable.add_note("".join(traceback.format_exception(error)))
    return portable


def _depend_on(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform == "linux":  # also ends a simulator that hangs while it holds the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    exit_with([parent])


def cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


def side_by_side(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """`map` in forks of this process, unless another thread might hold a lock that they need."""
    width = min(cores(), len(items) // 2)
    is_alone = sum(thread.name != _WATCHING for thread in threading.enumerate()) == 1
    if sys.platform != "linux" or width < 2 or not is_alone or multiprocessing.parent_process():
        return list(map(function, items))
    context = multiprocessing.get_context("fork")
    forks = ProcessPoolExecutor(width, context, _depend_on, (os.getpid(),))
    try:
        return list(forks.map(function, items))
    except BrokenExecutor:
        raise CrashError("a process died, perhaps for want of memory") from None
    finally:
        forks.shutdown(cancel_futures=True)


def serve(parent: int) -> None:
    """The child's side."""
    _depend_on(parent)
    # Users' code may print, or read its input: keep both away from the pipes.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def answer(error: Exception | None, value: Any) -> None:
        sys.stdout.flush()
        answers.write(pickle.dumps((error, value)))
        answers.flush()

    held, patience = None, 0.0
    while requests.peek(1):
        try:
            name, args = pickle.load(requests)
            if held is None:
                held, value = pkgutil.resolve_name(name)(*args), None
            elif name == _KEEP_AWAKE:
                patience, value = _PATIENCE, None
            else:
                value = getattr(held, name)(*args)
            items: Iterable[Any] = value if isinstance(value, GeneratorType) else [value]
            for item in items:
                answer(None, item)
        except BaseException as error:  # noqa: BLE001 - raised again in the parent
            answer(_portable(error), None)
        _watch(requests, patience)
