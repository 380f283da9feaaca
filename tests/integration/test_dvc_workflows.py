"""Whole pipelines: experiments, remotes and fresh clones. Each takes a minute or so."""

import csv
import json
import shutil

import pytest

from dvc_project import FILE, make_tiny, new_project, read, stages_run
from own_project import ROOT, terminal

pytestmark = pytest.mark.long
STAGES = ["plan", "train", "evaluate", "render", "report", "publish"]
SUMMARY = "reports/speedometer/summary.json"


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """This repository's own pipeline and source, on a tiny experiment, pushed to a folder."""
    shell = new_project(tmp_path_factory.mktemp("dvc"))
    clutter = shutil.ignore_patterns("*.egg-info", "studies")
    shutil.copytree(ROOT / "src", shell.folder / "src", ignore=clutter)
    shutil.copytree(ROOT / "requirements", shell.folder / "requirements")
    shutil.copy(ROOT / "dvc.yaml", shell.folder)
    shell.edit("params.yaml", "\ndefaults:\n", "\ndefaults:\n  compress: true\n")
    make_tiny(shell, "{n_steps: 64, gamma: 0.95}")
    assert stages_run(shell("dvc", "repro")) == STAGES
    shell("dvc", "remote", "add", "--default", "folder", shell.folder.parent / "remote")
    shell("dvc", "push")
    shell.commit()
    return shell


@pytest.fixture
def clone(published, tmp_path):
    terminal(tmp_path)("git", "clone", "-q", published.folder, "another path")
    return published.cd(tmp_path / "another path")


def table(shell):
    rows = csv.DictReader(shell("dvc", "exp", "show", "--csv").strip().splitlines())
    return {row["Experiment"] or row["typ"]: row for row in rows}


def test_the_example_of_a_new_project_ends_in_a_verdict(tmp_path):
    shell = new_project(tmp_path)
    assert stages_run(shell("dvc", "repro")) == STAGES
    assert stages_run(shell("dvc", "repro")) == ["plan"]
    assert read(shell, SUMMARY)["hypotheses"][0]["verdict"] == "supported"
    assert read(shell, SUMMARY)["targets"][0]["met"]
    assert (shell.folder / "reports/speedometer/videos/speedometer.mp4").is_file()


def test_a_second_repro_does_nothing(published):
    assert stages_run(published("dvc", "repro")) == ["plan"]


def test_training_again_in_a_fresh_clone_leaves_git_clean(clone):
    assert "0 runs already stored, 4 to train" in clone("dvc", "repro")
    assert clone("git", "status", "--short") == ""


def test_a_fresh_clone_redraws_its_report_without_training(clone):
    assert stages_run(clone("dvc", "repro", "-P", "--dry", "--allow-missing")) == ["plan"]
    assert stages_run(clone("dvc", "repro", "-s", "report@speedometer")) == ["report"]
    assert (clone.folder / "reports/speedometer/index.html").is_file()
    assert not (clone.folder / "runs").exists()
    assert clone("git", "status", "--short") == ""


def test_pulled_runs_are_not_trained_again(clone):
    clone("dvc", "pull")
    clone.edit(FILE, "Seeing helps.", "Sight helps.")
    assert stages_run(clone("dvc", "repro", "report@speedometer")) == ["plan", "report"]
    assert read(clone, SUMMARY)["hypotheses"][0]["claim"] == "Sight helps."
    clone.edit(FILE, "seeds: 2", "seeds: 3")
    assert "4 runs already stored, 2 to train" in clone("dvc", "repro", "train@speedometer")


def test_experiments_change_a_setting_share_the_store_and_can_be_compared(clone):
    clone("dvc", "pull")
    run = ("dvc", "exp", "run", "evaluate@speedometer", "-S", f"{FILE}:base.agent.gamma=0.5")
    assert "4 to train" in clone(*run, "--temp", "--name", "temp")
    assert clone("git", "status", "--short") == ""
    assert "4 runs already stored, 0 to train" in clone(*run, "--name", "plain")

    rows = table(clone)
    assert rows["plain"]["on.auc"] == rows["temp"]["on.auc"]
    changes = json.loads(clone("dvc", "metrics", "diff", "--json"))
    auc = changes["results/speedometer/metrics.json"]["on.auc"]
    assert auc["new"] == float(rows["plain"]["on.auc"]) != auc["old"]
    assert changes["reports/speedometer/verdicts.json"]["hypothesis1.verdict"]["new"] == "outdated"
    curves = ("--targets", "results/speedometer/curves.csv")
    plot = json.loads(clone("dvc", "plots", "diff", "--show-vega", *curves))
    lines = {(point["arm"], point["rev"]) for point in plot["data"]["values"]}
    assert lines == {(arm, rev) for arm in ("on", "off") for rev in ("HEAD", "workspace")}
    assert plot["encoding"]["color"]["field"] == "arm"


def test_a_queued_experiment_runs_the_code_that_it_was_queued_with(clone):
    clone("dvc", "pull")
    change = ("-S", f"{FILE}:base.agent.gamma=0.5")
    clone("dvc", "exp", "run", "evaluate@speedometer", *change, "--queue", "--name", "queued")
    for module in ("docking.py", "src/rlrepro/training/loop.py"):
        (clone.folder / module).write_text("raise SystemExit('edited after queueing')\n")
    # As an editable install would, this points at the checkout and not at the queued copy.
    clone.exporting(PYTHONPATH=str(clone.folder / "src"))("dvc", "exp", "run", "--run-all")
    row = table(clone)["queued"]
    assert (row["State"], row["base.agent.gamma"]) == ("Success", "0.5")
    stored = [run.name for run in (clone.folder / ".rlrepro" / "store").iterdir()]
    assert sorted(name.endswith("-pulled") for name in stored) == [False] * 4 + [True] * 4
