"""What release 0.1.0 really writes, opened by this code. It needs the repository's history."""

import os
import runpy
import shutil
import subprocess
import sys

import pytest

from dvc_project import make_tiny, stages_run
from own_project import terminal
from rlrepro.files import read_json, write_json
from toy_runs import ALGORITHMS, ROOT, STATEFUL, contents, layered, write_experiment

RELEASE = "61c6435"
SUPPORT = [str(ROOT / "tests" / name) for name in ("support", "golden")]
ONE = ("--workers", 1)
AUTO_DQN = layered(ALGORITHMS["dqn"], {"agent": {"engine": "auto"}})
needs_history = pytest.mark.skipif(
    subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=ROOT, capture_output=True).returncode,
    reason=f"needs commit {RELEASE}",
)


def failing_once(arm, mark):
    wrapper = {"wrapper": "golden_parts:FailsOnce", "kwargs": {"mark": mark, "at": 80}}
    return layered(arm, STATEFUL, {"env": {"wrappers": [wrapper]}})


ARMS = {
    "fused": ALGORITHMS["fused"],
    "random": {"agent": {"algorithm": "random"}},
    "killed-fused": failing_once(ALGORITHMS["fused"], "fused"),
    "killed-dqn": failing_once(AUTO_DQN, "dqn"),
}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    extract = runpy.run_path(str(ROOT / "tools" / "goldens.py"))["extract_source"]
    return str(extract(RELEASE, tmp_path_factory.mktemp("released")))


@pytest.fixture(scope="module")
def old(released, tmp_path_factory):
    """Its project when two runs had been cut short, and the same when it had finished."""
    folder = tmp_path_factory.mktemp("old")
    write_experiment(
        folder, ARMS, seeds=1, hypotheses=[{"treatment": "fused", "control": "random"}]
    )
    environ = os.environ | {"PYTHONPATH": os.pathsep.join([released, *SUPPORT])}
    command = [sys.executable, "-m", "rlrepro", "run", "toy.yaml", "--workers", "1"]
    assert subprocess.run(command, cwd=folder, env=environ, capture_output=True).returncode == 1
    cut_short = shutil.copytree(folder, tmp_path_factory.mktemp("cut"), dirs_exist_ok=True)
    subprocess.run(command, cwd=folder, env=environ, capture_output=True, check=True)
    return cut_short, folder


def opened(original, folder):
    """A copy, whose note names the file where it now is, as if the project had been made there."""
    shutil.copytree(original, folder, dirs_exist_ok=True)
    note = folder / ".rlrepro/experiments/toy.json"
    write_json(note, read_json(note) | {"file": str(folder / "toy.yaml")})
    return folder


def trained(folder):
    return {
        name: data for name, data in contents(folder / "runs").items() if "run.json" not in name
    }


@pytest.fixture
def now(forked):
    return lambda *arguments, **how: forked(*arguments, path=SUPPORT, **how).output


@needs_history
@pytest.mark.long
def test_finished_runs_are_reused_and_killed_ones_resume_to_the_same_bytes(old, tmp_path, now):
    project = opened(old[0], tmp_path)
    assert "Removed 0 of 4" in now(project, "gc")
    output = now(project, "run", "toy.yaml", *ONE)
    assert "2 runs already stored, 2 to train" in output
    assert output.count("resumed from the checkpoint") == 2
    assert "killed-dqn: dqn, sb3 engine (rlrepro 0.1.0 trained" in output
    assert "write agent.engine: fused" in output
    assert trained(project) == trained(old[1])
    for table in ("runs", "test", "training", "checkpoints"):
        tables = (
            (folder / f"results/toy/{table}.csv").read_bytes() for folder in (project, old[1])
        )
        assert next(tables) == next(tables)
    shutil.rmtree(project / "runs")
    shutil.rmtree(project / ".rlrepro")
    assert "killed-dqn: dqn, sb3 engine" in now(project, "plan", "toy.yaml")


@needs_history
@pytest.mark.long
def test_old_outputs_are_verified_reported_tested_and_taken_back_without_a_store(
    old, tmp_path, now
):
    project = opened(old[1], tmp_path)
    shutil.rmtree(project / ".rlrepro")
    assert "Verified: 4 of 4" in now(project, "verify", "toy.yaml", "base.steps=64", *ONE)
    now(project, "report", "toy.yaml")
    then, later = (read_json(f / "reports/toy/summary.json") for f in (old[1], project))
    assert later["arms"] == then["arms"]
    assert then["hypotheses"][0].items() <= later["hypotheses"][0].items()
    now(project, "evaluate", "toy.yaml", *ONE)
    assert "4 runs already stored, 0 to train" in now(project, "train", "toy.yaml")
    assert trained(project) == trained(old[1])


@needs_history
@pytest.mark.long
def test_a_project_from_its_init_goes_on_under_dvc_without_training(released, tmp_path):
    shell = terminal(tmp_path).exporting(PYTHONPATH=released)
    shell("python", "-m", "rlrepro", "init", "project")
    shell = make_tiny(shell.cd("project"), "{n_steps: 64}")
    shell("dvc", "repro", "evaluate@speedometer")
    scores = (shell.folder / "results/speedometer/test.csv").read_bytes()
    output = shell.exporting(PYTHONPATH=str(ROOT / "src"))("dvc", "repro", "--force")
    assert stages_run(output) == ["plan", "train", "evaluate", "render", "report", "publish"]
    assert "4 runs already stored, 0 to train" in output
    assert (shell.folder / "results/speedometer/test.csv").read_bytes() == scores
