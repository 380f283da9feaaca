"""The stages together: what is reused, what is the same to the byte, and what `verify` catches."""

import logging
import os
import shutil
import sys
from contextlib import closing
from pathlib import Path

import imageio.v3 as imageio
import psutil
import pytest

import rlrepro
from rlrepro.cli.evaluate import evaluate
from rlrepro.cli.gc import collect
from rlrepro.cli.render import render
from rlrepro.cli.train import train
from rlrepro.cli.verify import Choice, verify
from rlrepro.files import read_json
from rlrepro.planning.planner import make_plan
from rlrepro.planning.traits import with_traits
from rlrepro.results.tables import read_table
from rlrepro.store import requests, stored_runs
from rlrepro.store.keys import jobs_of
from rlrepro.workers.pool import LocalPool
from toy_runs import ALGORITHMS, STATEFUL, command, contents, layered, write_experiment

SCRIPTED = {"agent": {"algorithm": "scripted", "policy": "toy_envs:toward_middle"}}
RANDOM = {"agent": {"algorithm": "random"}}
ARMS = {
    "fused": layered(ALGORITHMS["fused"], STATEFUL),
    "dqn": ALGORITHMS["dqn"],
    "scripted": SCRIPTED,
    "random": RANDOM,
}
CLAIM = {"treatment": "scripted", "control": "random", "metric": "distance", "expect": "lower"}


@pytest.fixture(scope="module")
def pool():
    with closing(LocalPool(1)) as pool:
        yield pool


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A whole experiment, run by two workers through the public function."""
    out = tmp_path_factory.mktemp("made")
    file = write_experiment(out, ARMS, hypotheses=[CLAIM], compress=False)  # unlike params.yaml
    return file, out, rlrepro.run(file, out=out, workers=2)


@pytest.fixture
def project(made, tmp_path, monkeypatch, caplog):
    shutil.copytree(made[1], tmp_path, dirs_exist_ok=True)
    shutil.rmtree(tmp_path / ".rlrepro" / "experiments")
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO)
    return Path("toy.yaml")


def test_the_summary_holds_each_seeds_mean_of_its_test_episodes(made):
    _, out, summary = made
    test = read_table(out / "results/toy/test.csv")
    own = [float(row["return"]) for row in test if (row["arm"], row["seed"]) == ("dqn", "1")]
    assert summary["arms"]["dqn"]["return"]["per_seed"]["1"] == pytest.approx(sum(own) / 4)
    assert summary["hypotheses"][0]["difference"] < 0


def test_each_video_shows_an_evaluated_episode(made):
    _, out, _ = made
    test = read_table(out / "results/toy/test.csv")
    videos = read_json(out / "reports/toy/preview/videos.json")["videos"]
    assert [video["arm"] for video in videos] == list(ARMS)
    for video in videos:
        [row] = (r for r in test if all(r[k] == str(video[k]) for k in ("arm", "seed", "episode")))
        assert float(row["return"]) == video["return"]
    last = videos[-1]
    assert len(imageio.imread(out / "reports/toy" / last["file"])) == last["length"] + 1


def test_one_worker_at_another_path_gives_the_same_bytes_as_two(made, tmp_path, pool):
    file, out, _ = made
    plan = with_traits(make_plan(file))
    for stage in (train, evaluate, render):
        stage(plan, tmp_path, pool)
    for folder in ("runs", "results", "reports/toy/videos", "reports/toy/preview"):
        assert contents(tmp_path / folder) == contents(out / folder)
    for content in contents(out / "runs").values():
        assert str(out).encode() not in content


@pytest.mark.parametrize(
    ("overrides", "fresh", "said"),
    [
        (["hypotheses.0.claim=Reworded"], False, "8 runs already stored, 0 to train"),
        (["seeds=3"], False, "8 runs already stored, 4 to train"),
        (["arms.dqn.agent.gamma=0.5"], False, "6 runs already stored, 2 to train"),
        (["seeds=1"], True, "0 runs already stored, 4 to train"),
    ],
)
def test_only_what_is_new_is_trained(project, pool, caplog, overrides, fresh, said):
    def attempts():
        files = Path(".rlrepro").glob("store/*/provenance.json")
        return {file: file.read_bytes() for file in files if stored_runs.REPLACED not in str(file)}

    before = attempts()
    train(make_plan(project, overrides), Path(), pool, fresh)
    assert said in caplog.text
    assert f"{len(attempts().items() - before.items())} to train" in said


def test_pulled_runs_go_back_into_the_store_unless_they_are_damaged(project, pool, caplog):
    expected = contents(Path("runs"))
    shutil.rmtree(".rlrepro")
    Path("runs/toy/dqn/0/model.zip").write_bytes(b"damaged")
    train(make_plan(project), Path(), pool)
    assert "7 runs already stored, 1 to train" in caplog.text
    assert contents(Path("runs")) == expected


def test_runs_of_other_settings_are_not_evaluated(project, pool):
    with pytest.raises(rlrepro.RunError, match="run `rlrepro train` first"):
        evaluate(make_plan(project, ["base.steps=99"]), Path(), pool)


def test_the_best_model_is_tested_on_request(project, pool):
    evaluate(make_plan(project, ["base.evaluation.model=best"]), Path(), pool)
    for row in read_table(Path("results/toy/runs.csv"))[:4]:
        best = read_json(Path("runs/toy", row["arm"], row["seed"], "best/policy.json"))
        assert int(row["tested_step"]) == best["step"]


def test_settings_that_only_torch_can_refuse_train_nothing(tmp_path, pool):
    bad = {"agent": {"algorithm": "toy_callbacks:CountingA2C", "gama": 0.9}}
    plan = make_plan(write_experiment(tmp_path, {"good": ALGORITHMS["fused"], "bad": bad}))
    with pytest.raises(rlrepro.InputError, match=r"arms\.bad: agent\.gama: .* 'gamma'"):
        train(plan, tmp_path, pool)
    assert not (tmp_path / ".rlrepro" / "store").exists()


def test_a_run_records_its_provenance(made):
    for file in made[1].glob(".rlrepro/store/*/provenance.json"):
        [attempt] = read_json(file)["attempts"]
        assert attempt["started"] <= attempt["ended"]
        assert attempt["libraries"]["torch"] == attempt["build"]["torch"]
        assert {"commit", "diff", "code", "cpu", "gpu", "image", "settings"} <= attempt.keys()


def test_verify_names_the_first_checkpoint_that_differs_and_why(project):
    shutil.rmtree(".rlrepro")
    shutil.rmtree("runs")
    file, scores = Path("results/toy/checkpoints.csv"), Path("results/toy/scores.csv")
    file.write_text(file.read_text().replace("fused,1,128,", "fused,1,128,0"))
    scores.write_text(scores.read_text().replace("\nscripted,1,", "\nscripted,1,9"))
    choice = Choice(seeds=[1])
    with pytest.raises(rlrepro.RunError) as raised:
        verify(make_plan(project, ["arms.dqn.agent.tau=0.5"]), Path(), choice, workers=1)
    assert "3 of 4 runs differ" in str(raised.value)
    assert "fused, seed 1: the weights first differ at the checkpoint at step 128" in str(
        raised.value
    )
    assert "scripted, seed 1: its return is" in str(raised.value)
    assert "arms.dqn.agent.tau was 1.0, and is 0.5" in str(raised.value)


def test_the_commands_exit_status(project):
    output = command(".", "verify", project, "--arm", "scripted", "--sample", 1)
    assert "Verified: 1 of 8" in output
    output = command(".", "run", project, "base.stepz=1", status=2)
    assert "toy.yaml: base.stepz: unknown key; did you mean 'steps'?" in output
    command(".", "evaluate", project, "seeds=9", status=1)


def test_gc_removes_only_unused_idle_runs_and_a_dry_run_removes_nothing(project, caplog):
    home = Path(".rlrepro").resolve()
    folders = {
        str(job.id): stored_runs.run_folder(home, job.key) for job in jobs_of(make_plan(project))
    }
    write_experiment(Path(), {name: ARMS[name] for name in ("fused", "scripted", "random")})
    requests.remember(plan := make_plan(project, ["seeds=1"]), Path(), jobs_of(plan), {})
    collect(Path(), dry_run=True)
    assert "Would remove 2 of 8 runs" in caplog.text
    assert all(folder.exists() for folder in folders.values())
    with stored_runs.run_lock(folders["arm dqn, seed 0"]):
        collect(Path(), dry_run=False)
    assert [label for label, folder in folders.items() if not folder.exists()] == [
        "arm dqn, seed 1"
    ]


def test_every_worker_has_started_before_the_first_run_of_a_single_arm(tmp_path):
    started = []

    def is_worker(process):
        return sys.platform != "linux" or process.ppid() != os.getpid()  # else it is a template

    class Counting(LocalPool):
        def run(self, tasks):
            started.append({p for p in psutil.Process().children(recursive=True) if is_worker(p)})
            return super().run(tasks)

    plan = make_plan(write_experiment(tmp_path, {"random": RANDOM}))
    with closing(Counting(2)) as pool:
        train(plan, tmp_path, pool)
    before_checks, before_runs = started
    assert len(before_runs - before_checks) == 2
