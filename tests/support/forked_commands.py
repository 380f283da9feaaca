"""Real rlrepro commands without the cost of their imports, which can be killed at a chosen moment.

A server imports the stages and the workers' libraries once, and forks for each command and for its
template of workers. A moment is a number of changes to the file system, so a seeded test kills at
the same ones every time.
"""

import atexit
import gc
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import psutil
import pytest

from rlrepro import forking
from rlrepro.processes import expect_children
from rlrepro.store import certificate
from rlrepro.training.engines.table import START_NUMBA
from rlrepro.training.pins import pins
from toy_runs import SEARCH_PATH

_CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir")
_AT_START = dict(os.environ)  # before any test has changed it
_COUNTED = "file changes:"


@dataclass(frozen=True)
class Done:
    status: int
    output: str
    changes: int  # to the file system, if it was not killed


@pytest.fixture(scope="session")
def forked():
    """`forked(folder, *args, status=0, kill_at=None, sent="SIGKILL", path=(), **variables)`."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    environ = _AT_START | {"PYTHONPATH": SEARCH_PATH} | pins()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, __file__], env=environ, **pipes) as server:

        def command(
            folder, *arguments, status=0, kill_at=None, sent="SIGKILL", path=(), **variables
        ):
            request = [str(folder), list(map(str, arguments)), kill_at, sent, path, variables]
            print(json.dumps(request), file=server.stdin, flush=True)
            code, output = json.loads(server.stdout.readline())
            said, _, count = output.partition(_COUNTED)
            assert kill_at is not None or status in (None, code), output
            assert "Traceback" not in output, output
            return Done(code, said, int(count.split()[0]) if count else 0)

        yield command


def _template(_, env, pass_fds, **__):
    """In place of a new process, which would import what this one has."""
    [channel] = pass_fds
    if pid := os.fork():
        return psutil.Process(pid)
    os.closerange(3, channel)
    os.closerange(channel + 1, 1024)
    os.environ.clear()
    os.environ.update(env)
    return forking.serve(channel)


def _be_the_command(folder, arguments, kill_at, sent, path, variables):
    from rlrepro.cli import main

    count, command = 0, threading.get_native_id()

    def count_changes(event, details):
        nonlocal count
        writes = event == "open" and isinstance(details[1], str) and "w" in details[1]
        if writes or (
            event in _CHANGES and not (event == "os.mkdir" and Path(details[0]).is_dir())
        ):
            if threading.get_native_id() != command:  # what others write depends on the clock
                return
            count += 1
            if count == kill_at:
                os.kill(os.getpid(), getattr(signal, sent))

    os.chdir(folder)
    os.environ.update(variables)
    tempfile.tempdir = None  # the variables may name another
    sys.path += path
    with patch.object(forking, "subprocess", SimpleNamespace(Popen=_template, DEVNULL=None)):
        expect_children(pins(), ())
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv, sys.dont_write_bytecode = ["rlrepro", *arguments], True
    sys.addaudithook(count_changes)
    try:
        main()
    except SystemExit as end:
        print(_COUNTED, count, flush=True)
        atexit._run_exitfuncs()
        os._exit(end.code or 0)  # freeing all the modules would take a second


def _serve():
    gc.disable()
    for stage in ("plan", "train", "evaluate", "render", "report", "publish"):
        import_module(f"rlrepro.cli.{stage}")
    for module in ("cli", "cli.gc", "cli.run", "cli.verify"):
        import_module(f"rlrepro.{module}")
    for module in ("workers.calls", "training.engines.fused.engine", "training.loop"):
        import_module(f"rlrepro.{module}")
    for function in (START_NUMBA, "rlrepro.training.engines.models:import_dynamo"):
        pkgutil.resolve_name(function)()
    for job in certificate.JOBS:
        certificate.mark(job)
    certificate.uncertified_digest()
    gc.freeze()
    gc.enable()
    for line in sys.stdin:
        with tempfile.TemporaryFile("w+") as output:
            if (pid := os.fork()) == 0:
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                os.dup2(output.fileno(), 1)
                os.dup2(output.fileno(), 2)
                _be_the_command(*json.loads(line))
                sys.exit()
            code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            output.seek(0)
            print(json.dumps([code, output.read()]), flush=True)


if __name__ == "__main__":
    _serve()
