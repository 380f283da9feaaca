"""Projects as releases 0.1.0 and 0.2.0 really write them, opened by this code."""

import shutil
from functools import cache

import pytest

import rlrepro
from releases import COMMITS, SUPPORT, needs_history, python_of, source_of_release
from rlrepro.files import read_json, write_json
from toy_runs import ALGORITHMS, STATEFUL, contents, layered, write_experiment

pytestmark = [pytest.mark.long, needs_history]
ONE = ("--workers", 1)
RUN = ("-m", "rlrepro", "run", "toy.yaml", "--workers", "1")
AUTO_DQN = layered(ALGORITHMS["dqn"], {"agent": {"engine": "auto"}})


def failing_once(arm, mark):
    wrapper = {"wrapper": "planned_failure:FailsOnceInTraining", "kwargs": {"mark": mark, "at": 80}}
    return layered(arm, STATEFUL, {"env": {"wrappers": [wrapper]}})


FIRST = {
    "fused": ALGORITHMS["fused"],
    "random": {"agent": {"algorithm": "random"}},
    "killed-ppo": failing_once(ALGORITHMS["fused"], "ppo"),
    "killed-dqn": failing_once(AUTO_DQN, "dqn"),
}
COMPILED = {"env": {"id": "CartPole-v1", "simulator": "compiled"}}
ARMS = {
    "0.1.0": FIRST,
    "0.2.0": FIRST
    | {
        "fused": layered(ALGORITHMS["fused"], COMPILED),
        "killed-ppo": failing_once(ALGORITHMS["ppo"], "ppo"),
    },
}


def write(folder, arms):
    write_experiment(
        folder, arms, seeds=1, hypotheses=[{"treatment": "fused", "control": "random"}]
    )


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    """By release: its project when two runs had been cut short, and when it had finished."""

    @cache
    def of(release):
        source, folder = source_of_release(release, tmp_path_factory), tmp_path_factory.mktemp("p")
        write(folder, ARMS[release])
        python_of(source, folder, *RUN, status=1)
        cut_short = shutil.copytree(folder, tmp_path_factory.mktemp("cut"), dirs_exist_ok=True)
        python_of(source, folder, *RUN)
        return cut_short, folder

    return of


def opened(original, folder):
    """A copy, as if the project had been made there. Only 0.1.0 noted a whole path."""
    shutil.copytree(original, folder, dirs_exist_ok=True)
    if (note := folder / ".rlrepro/experiments/toy.json").exists():
        write_json(note, read_json(note) | {"file": str(folder / "toy.yaml")})
    return folder


def upgrade(project, release):
    """The changelog's step for arms that `auto` gave to the stock engine."""
    if release == "0.1.0":
        write(project, FIRST | {"killed-dqn": failing_once(ALGORITHMS["dqn"], "dqn")})


def trained(folder):
    return {
        name: data for name, data in contents(folder / "runs").items() if "run.json" not in name
    }


@pytest.fixture
def now(forked):
    return lambda *arguments, **how: forked(*arguments, path=SUPPORT, **how).output


@pytest.mark.parametrize("release", COMMITS)
def test_finished_runs_are_reused_and_killed_ones_resume_to_the_same_bytes(
    projects, release, tmp_path, now
):
    cut_short, whole = projects(release)
    upgrade(project := opened(cut_short, tmp_path), release)
    assert "Removed 0 of 4" in now(project, "gc")
    output = now(project, "train", "toy.yaml", *ONE)
    assert "2 runs already stored, 2 to train" in output
    assert output.count("resumed from the checkpoint") == 2
    assert trained(project) == trained(whole)
    assert len(list(project.glob(".rlrepro/experiments/*.json"))) == 1
    now(project, "evaluate", "toy.yaml", *ONE)
    for table in ("runs", "test", "training", "checkpoints"):
        tables = ((folder / f"results/toy/{table}.csv").read_bytes() for folder in (project, whole))
        assert next(tables) == next(tables)


@pytest.mark.parametrize("release", COMMITS)
def test_old_outputs_are_verified_reported_tested_and_taken_back_without_a_store(
    projects, release, tmp_path, now
):
    project = opened(whole := projects(release)[1], tmp_path)
    shutil.rmtree(project / ".rlrepro")
    before = contents(project)
    assert "Verified: 4 of 4" in now(project, "verify", "toy.yaml", *ONE)
    assert rlrepro.load_results(project / "results/toy").arms == list(FIRST)
    assert contents(project) == before
    now(project, "report", "toy.yaml")
    then, later = (read_json(f / "reports/toy/summary.json") for f in (whole, project))
    assert later["arms"].keys() == then["arms"].keys()
    assert later["hypotheses"][0]["verdict"] == then["hypotheses"][0]["verdict"]
    upgrade(project, release)
    now(project, "evaluate", "toy.yaml", *ONE)
    assert "4 runs already stored, 0 to train" in now(project, "train", "toy.yaml")
    assert trained(project) == trained(whole)
    assert len(list(project.glob(".rlrepro/store/*"))) == 4


def test_auto_ignores_the_engine_that_old_results_kept_and_they_still_verify(
    projects, tmp_path, tmp_path_factory, now
):
    project = opened(projects("0.1.0")[1], tmp_path)
    assert "killed-dqn: dqn, fused engine" in now(project, "plan", "toy.yaml")
    shutil.rmtree(project / "plans")
    python_of(source_of_release("0.2.0", tmp_path_factory), project, *RUN)
    assert read_json(project / "results/toy/experiment.json")["arms"]["killed-dqn"]["kept_engine"]
    assert "Verified: 1 of 4" in now(project, "verify", "toy.yaml", "--arm=killed-dqn", *ONE)
