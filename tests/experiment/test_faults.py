"""Real processes that are killed, starved of disk, or let down by their environment."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

from rlrepro.cli.train import train
from rlrepro.files import read_json
from rlrepro.planning.planner import make_plan
from rlrepro.workers.pool import LocalPool
from toy_runs import (
    ALGORITHMS,
    SEARCH_PATH,
    STATEFUL,
    command,
    contents,
    has_ended,
    heed_ctrl_c,
    layered,
    start,
    wait_for,
    write_experiment,
)

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
ARMS = {name: layered(layer, STATEFUL) for name, layer in ALGORITHMS.items()}
WAYS = ("kill the command", "kill a worker", "terminate", "ctrl-c")


@pytest.fixture(scope="module")
def pool():
    with closing(LocalPool(1)) as pool:
        yield pool


def unbroken(file, out, pool):
    train(make_plan(file), out, pool)
    return contents(out / "runs")


def checkpoints_in(folder):
    with suppress(FileNotFoundError):  # a run finished while we looked
        return set(folder.glob(".rlrepro/store/*/checkpoints/*.ckpt"))
    return set()


def until_a_new_checkpoint(folder, file):
    known = checkpoints_in(folder)
    process = start(folder, "train", file, "--workers", 1, preexec_fn=heed_ctrl_c)
    while process.poll() is None and checkpoints_in(folder) <= known:
        time.sleep(0.005)
    return process


def interrupt(folder, file, way, delay):
    process = until_a_new_checkpoint(folder, file)
    time.sleep(delay)
    workers = psutil.Process(process.pid).children(recursive=True)
    if way == "kill a worker":
        workers[-1].kill()
    else:
        sent = {"ctrl-c": signal.SIGINT, "terminate": signal.SIGTERM}.get(way, signal.SIGKILL)
        process.send_signal(sent)
    output = process.communicate()[0]  # returns once every worker has let go of the pipe
    assert process.returncode != 0, output
    assert "Traceback" not in output, output
    assert ("its process died (signal 9" in output) == (way == "kill a worker")
    assert checkpoints_in(folder), "a worker outlived the command and finished its run"


def longer(name, steps):
    return {name: ARMS[name] | {"steps": steps, "evaluation": {"every": 500}}}


def survive(folder, pool, arms, kills, seed):
    file, chance = write_experiment(folder, arms, seeds=1), random.Random(seed)
    expected = unbroken(file, folder / "unbroken", pool)
    for kill in range(kills):
        interrupt(folder, file, WAYS[(seed + kill) % len(WAYS)], chance.uniform(0, 0.1))
    assert "resumed from the checkpoint" in command(folder, "train", file, "--workers", 1)
    assert contents(folder / "runs") == expected


@posix_only
@pytest.mark.long
def test_a_few_kills_change_no_byte(tmp_path, pool):
    survive(tmp_path, pool, longer("fused", 8000), kills=3, seed=3)


@posix_only
@pytest.mark.slow
@pytest.mark.parametrize(("seed", "name"), list(enumerate(ARMS)))
def test_six_kills_of_each_algorithm_change_no_byte(tmp_path, pool, seed, name):
    survive(tmp_path, pool, longer(name, 12_000 if name == "fused" else 4000), kills=6, seed=seed)


@posix_only
@pytest.mark.parametrize(("victim", "stage_ends"), [("dvc", True), ("its shell", False)])
def test_a_stage_ends_with_dvc_and_not_with_what_started_dvc(tmp_path, victim, stage_ends):
    stalls = {"env": {"kwargs": {"fault": "stall", "at": 5}}}
    file = write_experiment(tmp_path, {"a": stalls}, seeds=1)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    (tmp_path / ".dvc").mkdir()
    (tmp_path / ".dvc" / "config").write_text("[core]\nanalytics = false\ncheck_update = false\n")
    stage = {"cmd": f"{sys.executable} -m rlrepro train {file.name}"}
    (tmp_path / "dvc.yaml").write_text(json.dumps({"stages": {"all": stage}}))
    environ = os.environ | {"PYTHONPATH": SEARCH_PATH}
    shell = psutil.Popen(f"{sys.executable} -m dvc repro; :", shell=True, cwd=tmp_path, env=environ)
    while shell.poll() is None and not any(tmp_path.glob(".rlrepro/store/*/")):
        time.sleep(0.05)
    dvc, *stage_processes = shell.children(recursive=True)
    try:
        (dvc if victim == "dvc" else shell).kill()
        if stage_ends:
            wait_for(lambda: all(map(has_ended, stage_processes)))
        else:
            time.sleep(2)
            assert not all(map(has_ended, stage_processes))
    finally:
        for process in (dvc, *stage_processes):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        shell.wait()


def test_each_fault_fails_only_its_own_run_and_no_verdict_is_drawn(tmp_path):
    told = {
        "nan": "non-finite reward",
        "raise": "the environment raised KeyError: 'a spring broke'",
        "crash": "its process died (status 7)",
        "stall": "the environment stalled for over 3 s",
    }
    arms = {fault: {"env": {"kwargs": {"fault": fault, "at": 50}}} for fault in told}
    arms["stall"]["stall_timeout"] = 3
    file = write_experiment(tmp_path, arms | {"sound": {}}, base=ALGORITHMS["fused"], seeds=1)
    output = command(tmp_path, "run", file, status=1)
    assert "4 of 5 runs failed" in output
    for fault, message in told.items():
        [line] = (line for line in output.splitlines() if line.startswith(f"  arm {fault}, seed 0"))
        assert "at step 100" in line
        assert message in line
    assert len(list(tmp_path.glob(".rlrepro/store/*/run.json"))) == 1
    assert [file.name for file in tmp_path.glob("results/*/*")] == ["registration.json"]
    assert not (tmp_path / "reports").exists()


def test_two_commands_on_one_store_train_each_run_once(tmp_path, pool, monkeypatch):
    file = write_experiment(tmp_path, {"dqn": ARMS["dqn"]}, seeds=3)
    expected = unbroken(file, tmp_path / "unbroken", pool)
    monkeypatch.setenv("RLREPRO_HOME", str(tmp_path / "home"))
    both = [start(tmp_path, "train", file, "--workers", 1, "--out", out) for out in "ab"]
    for process, out in zip(both, "ab", strict=True):
        output = process.communicate()[0]
        assert process.returncode == 0, output
        assert contents(tmp_path / out / "runs") == expected
    records = map(read_json, tmp_path.glob("home/store/*/provenance.json"))
    assert [len(record["attempts"]) for record in records] == [1, 1, 1]


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
@pytest.mark.long
def test_a_disk_that_takes_no_more_loses_nothing(tmp_path, pool):
    file = write_experiment(tmp_path, longer("dqn", 1500), seeds=1)
    expected = unbroken(file, tmp_path / "unbroken", pool)
    process = until_a_new_checkpoint(tmp_path, file)
    for writer in (parent := psutil.Process(process.pid), *parent.children(recursive=True)):
        writer.rlimit(psutil.RLIMIT_FSIZE, (100, 100))  # writes now stop part-way, and fail
    output = process.communicate()[0]
    assert process.returncode == 1
    assert "File too large" in output
    assert "Traceback" not in output
    assert checkpoints_in(tmp_path)
    assert unbroken(file, tmp_path, pool) == expected
