"""Real rlrepro commands without the cost of their imports, which can be killed at a chosen moment.

A server imports the stages once, and forks for each command. A moment is a number of changes to
the file system, so a seeded test kills at the same ones every time.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import pytest

from toy_runs import SEARCH_PATH

_CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir")
_COUNTED = "file changes:"


@dataclass(frozen=True)
class Done:
    status: int
    output: str
    changes: int  # to the file system, if it was not killed


@pytest.fixture(scope="module")
def forked():
    """`forked(folder, *args, status=0, kill_at=None, sent="SIGKILL", path=(), **variables)`."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    environ = os.environ | {"PYTHONPATH": SEARCH_PATH, "OMP_NUM_THREADS": "1"}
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


def _be_the_command(folder, arguments, kill_at, sent, path, variables):
    from rlrepro.cli import main

    count = 0

    def count_changes(event, details):
        nonlocal count
        writes = event == "open" and isinstance(details[1], str) and "w" in details[1]
        if writes or (
            event in _CHANGES and not (event == "os.mkdir" and Path(details[0]).is_dir())
        ):
            count += 1
            if count == kill_at:
                os.kill(os.getpid(), getattr(signal, sent))

    os.chdir(folder)
    os.environ.update(variables)
    sys.path += path
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv, sys.dont_write_bytecode = ["rlrepro", *arguments], True
    sys.addaudithook(count_changes)
    try:
        main()
    finally:
        print(_COUNTED, count, flush=True)


def _serve():
    for stage in ("plan", "train", "evaluate", "render", "report", "publish"):
        import_module(f"rlrepro.cli.{stage}")
    for module in ("cli", "cli.gc", "cli.run", "cli.verify"):
        import_module(f"rlrepro.{module}")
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
