"""Ends the processes that a worker has started, such as a simulator's server.

They are known by a variable that they inherit, since one may leave its parent and its session. Run
as a script, this module is the reaper, which ends them even if the command is killed outright.
"""

import ctypes
import os
import subprocess
import sys
import threading
import uuid
from contextlib import suppress

import psutil

VARIABLE = "RLREPRO_WORKER"
_starting = threading.Lock()
_reapers: dict[str, "subprocess.Popen[bytes]"] = {}  # by mark; each waits for its input to close


def new_mark() -> str:
    """A value of VARIABLE for one child. It starts with that of each worker above it."""
    with _starting:
        if not (os.environ.get(VARIABLE) or _reapers):
            mark = uuid.uuid4().hex
            _reapers[mark] = reaper = subprocess.Popen(
                [sys.executable, "-P", __file__, mark],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=os.path.abspath(os.sep),  # noqa: PTH100
                start_new_session=True,  # out of the reach of Ctrl-C
            )
            if hasattr(os, "fork"):
                reaper.wait()
    return f"{os.environ.get(VARIABLE) or next(iter(_reapers))}/{uuid.uuid4().hex}"


def place_of_mark() -> int:
    """The address from which others read this process's mark, on Linux.

    Ask before any library is imported: once the variable is set again, `getenv` finds a copy.
    """
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    return int(getenv(VARIABLE.encode()))


def take_mark(place: int, mark: str) -> None:
    """For a fork, which starts with the mark of its parent."""
    assert len(mark) == len(ctypes.string_at(place))
    ctypes.memmove(place, mark.encode(), len(mark))


def end_marked(mark: str) -> None:
    ended: set[psutil.Process] = set()
    while left := _marked(mark) - ended:  # again, since one may have started another meanwhile
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        ended |= left


def _marked(mark: str) -> set[psutil.Process]:
    """With their children, which may have been given an environment of their own."""
    marked = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.environ().get(VARIABLE, "").startswith(mark):
                marked |= {process, *process.children(recursive=True)}
    return marked


if __name__ == "__main__":
    if hasattr(os, "fork") and os.fork():  # so that it is not taken for one of the workers
        os._exit(0)
    sys.stdin.read()
    end_marked(sys.argv[1])
