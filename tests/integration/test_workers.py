"""Worker processes: their memory, and the processes that they start."""

import itertools
import os
import signal
import sys
import time
import weakref
from contextlib import closing, suppress

import psutil
import pytest

from rlrepro.training.environments.randomness import global_state, set_global_state
from rlrepro.workers.pool import LocalPool
from rlrepro.workers.supervisor import Call
from toy_runs import has_ended, heed_ctrl_c, start, wait_for, write_experiment

SERVED = """
import subprocess, sys, time
import gymnasium
from toy_envs import Walk

class Served(Walk):
    def step(self, action):
        server = "import os, time; os.write(1, b'server %d\\\\n' % os.getpid()); time.sleep(600)"
        subprocess.Popen([sys.executable, "-c", server], start_new_session=True)
        time.sleep(600)

gymnasium.register("Served-v0", Served)
"""
LEAKY = """
import os, time
kept = []
def leak(megabytes):
    kept.append(b"x" * megabytes * 2**20)
    return os.getpid()
def slow_step():
    from rlrepro.training.environments.supervision import environment_call
    with environment_call:
        time.sleep(3)
    return "done"
def about():
    import numpy
    return os.getppid(), os.getcwd(), os.environ.get("DVC_STAGE"), numpy.random.random()
def colorsys():
    import colorsys
    return getattr(colorsys, "OWN", False)
def fork_and_leave():
    reading, writing = os.pipe()
    if os.fork() == 0:
        if os.fork() == 0:
            os.write(writing, str(os.getpid()).encode())
            time.sleep(600)
        os._exit(0)
    os.wait()
    return int(os.read(reading, 20))
"""


@pytest.fixture
def pool(tmp_path, monkeypatch):
    (tmp_path / "leaky.py").write_text(LEAKY)
    monkeypatch.chdir(tmp_path)
    with closing(LocalPool(4)) as pool:
        yield pool


def test_a_checkpoint_of_more_gpus_than_there_are_queues_no_state_for_the_others():
    import torch

    present = torch.cuda.get_rng_state_all() if torch.cuda.is_available() else []
    queued = len(torch.cuda._queued_calls)
    set_global_state(global_state() | {"cuda": [*present, torch.zeros(16, dtype=torch.uint8)]})
    assert len(torch.cuda._queued_calls) == queued


@pytest.mark.parametrize(("megabytes", "processes"), [(0, 1), (40, 2)])
def test_a_worker_is_replaced_once_it_has_grown_and_only_then(pool, megabytes, processes):
    with closing(LocalPool(1)) as single:
        pids = {pid for _, pid in single.run([Call("leaky:leak", (megabytes,), 60)] * 6)}
    assert len(pids) == processes


def test_the_time_for_which_a_command_is_suspended_is_no_stall(pool, monkeypatch):
    monkeypatch.setattr(time, "monotonic", itertools.count(step=3600).__next__)  # as after Ctrl-Z
    assert list(pool.run([Call("leaky:slow_step", (), 60)])) == [(0, "done")]


def test_a_pool_keeps_no_result_that_it_has_handed_over():
    with closing(LocalPool(1)) as single:
        results = single.run([Call("builtins:set", (), 60)] * 4)
        handed = [weakref.ref(next(results)[1]) for _ in range(3)]
        assert handed[0]() is None


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("sent", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_simulators_own_processes_end_with_the_command(tmp_path, sent):
    (tmp_path / "served.py").write_text(SERVED)
    arm = {"agent": {"algorithm": "random"}, "env": {"id": "served:Served-v0"}}
    script = "if 'RLREPRO_WORKER' not in __import__('os').environ: Served.step = Walk.step\n"
    with (tmp_path / "served.py").open("a") as file:
        file.write(script)  # planning's own look at the environment is not what is tested
    command = start(
        tmp_path, "run", write_experiment(tmp_path, {"a": arm}, seeds=1), preexec_fn=heed_ctrl_c
    )
    line = next(line for line in command.stdout if line.startswith("server"))
    server = psutil.Process(int(line.split()[1]))
    command.send_signal(getattr(signal, sent))
    assert command.wait() != 0
    wait_for(lambda: has_ended(server))


forks = pytest.mark.skipif(sys.platform != "linux", reason="only there are workers forked")


def forked_call(function, *args, preload=()):
    with closing(LocalPool(1)) as pool:
        call = Call(function, args, 60, preload=("rlrepro.workers.calls", *preload))
        return next(pool.run([call]))[1]


@forks
def test_forks_of_one_template_have_their_own_folder_variables_and_chance(tmp_path, monkeypatch):
    monkeypatch.setenv("OWN_TEMPLATE", "1")  # one that no earlier test has left unfit
    seen = []
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "leaky.py").write_text(LEAKY)
        monkeypatch.chdir(tmp_path / name)
        monkeypatch.setenv("DVC_STAGE", name)
        seen.append(forked_call("leaky:about"))
        assert seen[-1][1:3] == (str(tmp_path / name), name)
    assert seen[0][0] == seen[1][0] != os.getpid()
    assert seen[0][3] != seen[1][3]


@forks
def test_a_module_of_the_project_hides_one_that_the_template_has(pool, tmp_path):
    assert not forked_call("leaky:colorsys", preload=["colorsys"])
    (tmp_path / "colorsys.py").write_text("OWN = True")
    assert forked_call("leaky:colorsys", preload=["colorsys"])


@forks
def test_a_library_that_was_upgraded_or_broken_is_imported_anew(tmp_path, monkeypatch):
    (tmp_path / "library-1.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    for code, expected in (("def version(): return 1", 1), ("def version(): return 22", 22)):
        (tmp_path / "library.py").write_text(code)
        assert forked_call("library:version", preload=["library"]) == expected
    (tmp_path / "library.py").write_text("raise ImportError('no driver')")
    assert "no driver" in forked_call("library:version", preload=["library"]).message


@forks
def test_a_forks_crash_is_named(pool):
    assert "its process died (status 3)" in forked_call("os:_exit", 3).message


@forks
@pytest.mark.parametrize("library", ["", "import os; os.environ.update(dict(os.environ))"])
def test_a_forks_own_forks_end_with_it_whatever_a_library_did_to_the_variables(
    pool, library, tmp_path, monkeypatch
):
    (tmp_path / "site" / "library-1.dist-info").mkdir(parents=True)
    (tmp_path / "site" / "library.py").write_text(library)
    monkeypatch.syspath_prepend(tmp_path / "site")
    with suppress(psutil.NoSuchProcess):
        left = psutil.Process(forked_call("leaky:fork_and_leave", preload=["library"]))
        wait_for(lambda: has_ended(left))
