"""A real Dask scheduler with two worker processes, all on loopback."""

import logging
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from rlrepro import InputError, RunError
from rlrepro.cli.train import train
from rlrepro.files import read_json
from rlrepro.planning.planner import make_plan
from rlrepro.workers import cluster as clusters
from rlrepro.workers.pool import LocalPool, open_pool
from rlrepro.workers.supervisor import Call
from toy_runs import (
    ALGORITHMS,
    ROOT,
    SEARCH_PATH,
    STATEFUL,
    command,
    contents,
    has_ended,
    layered,
    start,
    wait_for,
    write_experiment,
)

distributed = pytest.importorskip("distributed")
RANDOM = {"random": {"agent": {"algorithm": "random"}}}


def loopback_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster(2) as cluster:
        yield cluster


def on_cluster(file, out, address):
    plan = make_plan(file)
    with open_pool(plan, out / ".rlrepro", cluster=address) as pool:
        train(plan, out, pool)


@pytest.mark.long
def test_a_killed_worker_loses_no_run_and_the_bytes_equal_the_local_ones(tmp_path, cluster):
    arm = layered(ALGORITHMS["dqn"], STATEFUL, {"steps": 1500, "checkpoint_every": 200})
    file = write_experiment(tmp_path, {"dqn": arm})
    with closing(LocalPool(1)) as pool:
        train(make_plan(file), tmp_path / "local", pool)
    with ThreadPoolExecutor(1) as thread:
        training = thread.submit(on_cluster, file, tmp_path, cluster.scheduler_address)
        while not training.done() and not list(tmp_path.glob(".rlrepro/store/*/checkpoints")):
            time.sleep(0.01)
        for nanny in cluster.workers.values():
            psutil.Process(nanny.pid).kill()
        training.result()
    cluster.wait_for_workers(2)  # later tests need both
    assert contents(tmp_path / "runs") == contents(tmp_path / "local" / "runs")
    records = map(read_json, tmp_path.glob(".rlrepro/store/*/provenance.json"))
    assert max(len(record["attempts"]) for record in records) > 1


@pytest.mark.long
def test_the_runs_of_a_killed_command_end_and_leave_the_workers_to_the_next(tmp_path, cluster):
    def at_work():
        for nanny in cluster.workers.values():
            for child in psutil.Process(nanny.pid).children(recursive=True):
                with suppress(psutil.Error):
                    if any(".rlrepro/store" in file.path for file in child.open_files()):
                        yield child

    (killed := tmp_path / "killed").mkdir()
    file = write_experiment(killed, {"dqn": layered(ALGORITHMS["dqn"], {"steps": 10**7})})
    with start(killed, "train", file, "--cluster", cluster.scheduler_address) as running:
        wait_for(lambda: list(killed.glob(".rlrepro/store/*/episodes.jsonl")))
        training = list(at_work())
        running.kill()
    assert training
    wait_for(lambda: all(map(has_ended, training)))
    on_cluster(write_experiment(tmp_path, RANDOM), tmp_path, cluster.scheduler_address)


def test_a_worker_with_other_code_is_refused(tmp_path, cluster):
    shutil.copytree(ROOT / "src", tmp_path / "src", ignore=shutil.ignore_patterns("__pycache__"))
    with (tmp_path / "src/rlrepro/training/divergence.py").open("a") as file:
        file.write("EDITED = True\n")
    file = write_experiment(tmp_path, RANDOM)
    arguments = ("train", file, "--cluster", cluster.scheduler_address)
    assert "rlrepro's code is" in command(tmp_path / "src", *arguments, status=2)


def test_a_worker_with_other_libraries_is_refused(tmp_path, cluster, monkeypatch):
    installed = tmp_path / "site" / "only_here-1.0.dist-info"
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Name: only_here\nVersion: 1.0\n")
    monkeypatch.syspath_prepend(installed.parent)
    file = write_experiment(tmp_path, RANDOM, libraries=["only_here"])
    with pytest.raises(InputError, match=r"only-here is absent there and 1\.0 here"):
        on_cluster(file, tmp_path, cluster.scheduler_address)


def test_a_secret_comes_from_the_workers_own_environment_and_is_masked(
    tmp_path, cluster, monkeypatch
):
    script = "import os, sys; sys.exit(os.environ['LAB_WORD'][::-1] + os.environ['LAB_WORD'])"
    arm = {"agent": {"algorithm": "command", "command": ["python", "-c", script, "{folder}"]}}
    file = write_experiment(tmp_path, {"own": arm}, secrets=["LAB_WORD"])
    monkeypatch.setenv("LAB_WORD", "only here")
    with pytest.raises(InputError, match="it lacks the secret LAB_WORD"):
        on_cluster(file, tmp_path, cluster.scheduler_address)
    with distributed.Client(cluster) as client:
        client.run(exec, "import os; os.environ['LAB_WORD'] = 'drawer'")
    with pytest.raises(RunError, match="reward<secret>"):
        on_cluster(file, tmp_path, cluster.scheduler_address)


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="needs a path private to a process")
def test_a_worker_that_cannot_see_the_store_is_refused(tmp_path, cluster, monkeypatch):
    monkeypatch.chdir(tmp_path)
    private = Path("/proc/self/cwd")
    with pytest.raises(InputError, match="cannot see the store"):
        on_cluster(write_experiment(tmp_path, RANDOM), private, cluster.scheduler_address)


def test_a_scheduler_that_has_gone_is_a_clear_error(tmp_path, monkeypatch):
    with loopback_cluster(0) as gone:
        address = gone.scheduler_address
    monkeypatch.setattr(clusters, "CONNECT_TIMEOUT", 0.5)
    with pytest.raises(InputError, match="no Dask scheduler answers"):
        on_cluster(write_experiment(tmp_path, RANDOM), tmp_path, address)


def test_a_worker_whose_file_locks_do_not_hold_is_refused(tmp_path, cluster, monkeypatch):
    # A file system that ignores locks leaves the command's own as free as this does.
    monkeypatch.setattr(clusters.FileLock, "acquire", lambda lock: Path(lock.lock_file).touch())
    with (
        closing(pool_on(tmp_path, cluster.scheduler_address)) as pool,
        pytest.raises(InputError, match="file locks do not work"),
    ):
        pool.width()


@pytest.mark.long
def test_a_scheduler_that_is_lost_during_the_work_is_a_clear_error(tmp_path):
    gate = tmp_path / "gate"
    lines = ("true", f"until [ -e {gate} ]; do sleep 0.1; done")
    with (
        loopback_cluster(1) as cluster,
        pytest.raises(RunError, match="lost the scheduler"),
        closing(pool_on(tmp_path, cluster.scheduler_address)) as pool,
    ):
        results = pool.run([Call("os:system", (line,), 60) for line in lines])
        next(results)
        cluster.sync(cluster.scheduler.close)
        gate.touch()
        next(results)


def pool_on(folder, address):
    plan = make_plan(write_experiment(folder, RANDOM))
    return clusters.ClusterPool(address, plan, folder / ".rlrepro")


@pytest.mark.long
def test_finished_calls_do_not_run_again_and_a_cluster_without_workers_is_pointed_out(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(clusters, "LOOK_EVERY", 0.1)
    tally, gate = tmp_path / "tally", tmp_path / "gate"
    waits = f"until [ -e {gate} ]; do sleep 0.1; done"
    calls = [Call("os:system", (line,), 60) for line in (f"echo ran >> {tally}", waits)]
    with (
        loopback_cluster(1) as cluster,
        closing(pool_on(tmp_path, cluster.scheduler_address)) as pool,
        ThreadPoolExecutor(1) as thread,
    ):
        results = pool.run(calls)
        assert next(results) == (0, 0)
        rest = thread.submit(list, results)
        [nanny] = cluster.workers.values()
        cluster.sync(nanny.kill)
        try:
            wait_for(lambda: "has no workers, and 1 runs are waiting" in caplog.text)
        finally:
            gate.touch()
            cluster.sync(nanny.instantiate)
        assert rest.result() == [(1, 0)]
    assert tally.read_text() == "ran\n"


@pytest.mark.long
def test_the_scheduler_needs_no_rlrepro(tmp_path):
    script = (
        "import asyncio, sys; sys.modules['rlrepro'] = None; from distributed import Scheduler\n"
        "async def serve():\n"
        "    local = {'host': '127.0.0.1', 'port': 0, 'dashboard_address': '127.0.0.1:0'}\n"
        "    async with Scheduler(**local) as s:\n"
        "        print(s.address, flush=True); await s.finished()\n"
        "asyncio.run(serve())"
    )
    scheduler = psutil.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True)
    address = scheduler.stdout.readline().strip()
    options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = psutil.Popen(
        [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny", *options],
        env=os.environ | {"PYTHONPATH": SEARCH_PATH},
    )
    try:
        on_cluster(write_experiment(tmp_path, RANDOM), tmp_path, address)
    finally:
        for process in (worker, scheduler):
            process.kill()
            process.wait()
    assert len(list(tmp_path.glob("runs/toy/random/*/run.json"))) == 2


@pytest.mark.long
def test_a_tuned_arm_has_the_local_trials_and_winner(tmp_path, cluster):
    arm = ALGORITHMS["fused"] | {"steps": 64, "tune": {"agent.gamma": {"choices": [0.5, 0.9]}}}
    file = write_experiment(tmp_path, {"a": arm}, search={"seeds": 1}, seeds=1)
    with closing(LocalPool(1)) as pool:
        train(make_plan(file), tmp_path / "local", pool)
    on_cluster(file, tmp_path, cluster.scheduler_address)
    assert "toy/tuning.json" in contents(tmp_path / "runs")
    assert contents(tmp_path / "runs") == contents(tmp_path / "local" / "runs")
