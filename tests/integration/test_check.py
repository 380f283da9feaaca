"""`rlrepro check`, `revision:` and `compare` on real repositories. Scripted arms need no torch."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from dvc_project import new_project
from own_project import ROOT
from rlrepro.errors import InputError
from rlrepro.experiments import revisions

WORLD = """
from pathlib import Path
import gymnasium as gym
import numpy as np

class Aim(gym.Env):
    observation_space = gym.spaces.Box(-9, 9, (1,), np.float32)
    action_space = gym.spaces.Box(-1, 1, (1,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.target = self.np_random.uniform(-1, 1)
        return np.float32([self.target]), {}

    def step(self, action):
        reward = float(Path("bonus.txt").read_text()) - abs(float(action[0]) - self.target)
        return np.float32([self.target]), reward, True, False, {}

gym.register("Aim-v0", Aim)
"""
FILE = """
seeds: 6
base:
  env: {id: "world:Aim-v0"}
  use: {agent: aiming}
  evaluation: {episodes: 20}
tracking: {wandb: disabled, tensorboard: false}
arms:
  aim: {}
"""
FILES = {
    "world.py": WORLD,
    "bonus.txt": "0",
    "player.py": "def act(env, seen, gain):\n    return gain * seen\n",
    "presets/agent/aiming.yaml": "{algorithm: scripted, policy: 'player:act', policy_kwargs: {gain: 0.9}}",  # noqa: E501
    "aim.yaml": FILE,
    ".gitignore": ".rlrepro/\n__pycache__/\nruns/\nplans/\n",
}
PRESET = "presets/agent/aiming.yaml"


class Project:
    def __init__(self, folder, forked):
        self.folder, self._forked = folder, forked

    def git(self, *arguments):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
        return subprocess.check_output(command, cwd=self.folder, text=True).strip()

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", "Save")
        return self.git("rev-parse", "HEAD")

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def __call__(self, *arguments, status=0):
        return self._forked(self.folder, *arguments, status=status, RLREPRO_WORKERS="1").output

    def check(self, *options, against="HEAD", status=0):
        return self("check", "aim.yaml", "--against", against, *options, status=status)

    def files(self):
        found = (file for file in self.folder.rglob("*") if file.is_file())
        return {f: f.read_bytes() for f in found if {".rlrepro", "__pycache__"}.isdisjoint(f.parts)}


@pytest.fixture
def project(tmp_path, forked):
    for name, text in FILES.items():
        (file := tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    made = Project(tmp_path / "project", forked)
    made.git("init", "--quiet", "--initial-branch", "main")
    made.commit()
    return made


def test_a_richer_reward_hides_no_worse_agent_and_nothing_is_touched(project, tmp_path):
    project.edit(PRESET, "0.9", "0.5")
    project.edit("bonus.txt", "0", "5")
    project.edit(
        "aim.yaml",
        "  aim: {}",
        "  aim: {}\n  luck: {agent: {algorithm: random}, use: {agent: null}}",
    )
    os.utime(project.folder / "world.py", (1, 1))  # which would make `git diff` write the index
    before = project.files()
    said = project.check("--markdown", tmp_path / "summary.md", status=1)
    assert project.files() == before
    assert "aim: worse" in said and "all tested in the old environment" in said
    assert "gain was 0.9, and is 0.5; the file bonus.txt differs" in said
    assert "the test has changed" in said and "Only the working folder has luck" in said
    assert "| aim | **worse** |" in (tmp_path / "summary.md").read_text()


def test_committed_results_settle_an_unread_edit_and_stand_in_for_the_old_side(project):
    project("train", "aim.yaml")
    project("evaluate", "aim.yaml")
    project.commit()
    shutil.rmtree(project.folder / ".rlrepro")
    (project.folder / "notes.txt").write_text("unread")
    said = project.check()
    assert "aim is identical" in said and "to train" not in said
    project.edit("player.py", "gain * seen", "seen * gain")
    said = project.check()
    assert "2 seeds gave the same returns in all 40 test episodes" in said
    assert said.count("to train") == 1


def test_a_tuned_arm_is_checked_with_its_winner_and_not_searched_again(project):
    arm = "{use: {agent: null}, agent: {algorithm: a2c}, steps: 10, tune: {agent.gamma: {choices: [0.5]}}}"  # noqa: E501
    project.edit("aim.yaml", "aim: {}", f"aim: {arm}")
    project.edit("aim.yaml", "seeds: 6", "seeds: 2\nsearch: {seeds: 1}")
    project.commit()  # without results, so that side takes the working folder's
    assert "run the experiment first" in project.check(status=125)
    project("train", "aim.yaml")
    project("evaluate", "aim.yaml")
    project.edit("world.py", "-1, 1)\n", "-1.0, 1.0)\n")
    said = project.check()
    assert "aim is identical" in said and "trial" not in said
    records = project.folder.glob(".rlrepro/store/*/run.json")
    assert all('"gamma": 0.5' in record.read_text() for record in records)


def test_only_strict_fails_on_an_undecided_arm(project):
    project.edit(PRESET, "0.9", "0.899")
    assert "aim is undecided" in project.check("--margin", "0", "--seeds", "5")
    project.check("--margin", "0", "--seeds", "5", "--strict", status=1)


def test_rescaled_observations_are_not_blamed_on_the_agent(project):
    project.edit("world.py", "[self.target]", "[4 * self.target]")
    project.edit(PRESET, "0.9", "0.23")
    said = project.check()
    assert "is tested in its own environment, since the observations differ" in said


def test_a_side_that_cannot_run_is_skipped_and_bad_input_is_not(project, tmp_path):
    project.edit("world.py", "import numpy", "import nowhere")
    assert "the working folder cannot run" in project.check(status=125)
    project.commit()
    project.edit("world.py", "import nowhere", "import numpy")
    assert "HEAD cannot run" in project.check(status=125)
    assert "unknown revision 'mian'" in project.check(against="mian", status=2)
    project.git("clone", "--quiet", "--depth=1", project.folder.as_uri(), tmp_path / "shallow")
    project.folder = tmp_path / "shallow"
    assert "git fetch --unshallow" in project.check(against="HEAD~1", status=2)


@pytest.mark.long
def test_git_bisect_finds_the_commit_past_one_that_cannot_run(project):
    good = project.git("rev-parse", "HEAD")
    edits = [("player.py", "gain * seen", "seen * gain"), ("player.py", "def", "dfe")]
    edits += [("player.py", "dfe", "def"), (PRESET, "0.9", "0.5"), ("bonus.txt", "0", "5")]
    commits = [project.edit(*edit) or project.commit() for edit in edits]
    project.git("bisect", "start", "HEAD", good)
    command = [sys.executable, "-m", "rlrepro", "check", "aim.yaml", "--against", good]
    said = project.git("bisect", "run", *command, "--workers", "1")
    assert f"{commits[3]} is the first bad commit" in said


@pytest.mark.long
def test_a_revision_arm_is_reported_verified_and_exported(project, tmp_path, forked):
    first = project.git("rev-parse", "HEAD")
    project.edit("bonus.txt", "0", "5")  # so that both arms have one key
    claim = "hypotheses: {treatment: aim, control: before}"
    project.edit("aim.yaml", "  aim: {}", f"  aim: {{}}\n  before: {{revision: main}}\n{claim}")
    project("run", "aim.yaml")
    results = project.folder / "results" / "aim"
    scores = json.loads((results / "metrics.json").read_text())
    assert scores["aim"]["return"] - scores["before"]["return"] == pytest.approx(5)
    arms = json.loads((results / "experiment.json").read_text())["arms"]
    assert arms["before"]["settings"]["revision"] == first
    assert (
        "environment of its own revision" in (project.folder / "reports/aim/README.md").read_text()
    )
    project.commit()  # main moves on
    project("export", "aim.yaml", "--to", tmp_path / "all.zip")
    zipfile.ZipFile(tmp_path / "all.zip").extractall(tmp_path / "unpacked")
    root = next((tmp_path / "unpacked").rglob("aim.yaml")).parent
    assert "Verified: 2 of 12" in forked(root, "verify", "aim.yaml", "--seed", "0").output

    project("evaluate", "aim.yaml", "base.evaluation.episodes=5", "arms.before.revision=HEAD~1")
    verdicts = json.loads((project.folder / "reports/aim/verdicts.json").read_text())
    assert verdicts == {"hypothesis1": {"verdict": "outdated"}}


@pytest.mark.long
def test_compare_takes_revisions_and_names_the_code_that_differs(project):
    assert "holds no committed results" in project("compare", "HEAD", "main", status=2)
    for edit in (("world.py", "- abs", "- 2 * abs"), ("world.py", "- 2 * abs", "- abs")):
        project.edit(*edit)
        project("train", "aim.yaml")
        project("evaluate", "aim.yaml")
        project.commit()
    said = project("compare", "HEAD~1", "HEAD:aim.yaml")
    assert "HEAD~1/aim" in said and "different versions of world.py" in said
    assert "code.world.py" in (project.folder / "comparison" / "README.md").read_text()


def test_a_checkout_has_the_old_files_and_the_present_ignored_data(project, monkeypatch):
    project.edit(".gitignore", "runs/", "runs/\ndata/")
    commit = project.commit()
    (project.folder / "data").mkdir()
    (project.folder / "data" / "prices.csv").write_text("1")
    project.edit("bonus.txt", "0", "5")
    monkeypatch.chdir(project.folder)
    then = revisions.checkout(commit)
    assert (then.folder / "bonus.txt").read_text() == "0"
    assert (then.folder / "data" / "prices.csv").read_text() == "1"
    assert then.moved(str(project.folder / "src")) == str(then.folder / "src")
    assert revisions.files_changed_since(commit) == ["bonus.txt"]

    revisions.remove_unused(project.folder / ".rlrepro")
    assert then.folder.is_dir()
    os.utime(then.folder.with_suffix(".json"), (1, 1))
    revisions.remove_unused(project.folder / ".rlrepro")
    assert not then.folder.exists() and (project.folder / "data" / "prices.csv").is_file()


def test_a_checkout_that_a_kill_left_in_part_is_removed(tmp_path):
    partial = tmp_path / revisions.FOLDER / f"{'a' * 40}.partial"
    partial.mkdir(parents=True)
    (partial / "bonus.txt").write_text("0")
    revisions.remove_unused(tmp_path)
    assert not partial.exists()


def test_a_checkout_has_the_data_that_dvc_held_then(project, monkeypatch, tmp_path):
    from dvc.repo import Repo

    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    monkeypatch.setenv("DVC_NO_ANALYTICS", "1")
    (project.folder / "data").mkdir()
    commits = []
    with Repo.init() as repo:
        for price in "12":
            (project.folder / "data" / "prices.csv").write_text(price)
            repo.add("data")
            commits.append(project.commit())
    assert [(revisions.folder_at(c) / "data/prices.csv").read_text() for c in commits] == ["1", "2"]


def test_a_dvc_experiment_is_found_by_its_name_unless_two_share_it(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    first = project.git("rev-parse", "HEAD")
    project.git("update-ref", "refs/exps/ab/cdef/bold-move", first)
    assert revisions.commit_of("bold-move") == first
    project.edit("bonus.txt", "0", "5")
    project.git("update-ref", "refs/exps/12/3456/bold-move", project.commit())
    with pytest.raises(InputError, match="several DVC experiments"):
        revisions.commit_of("bold-move")


@pytest.mark.slow
def test_a_dvc_experiment_is_checked_shown_and_told_apart_in_the_trackers(tmp_path):
    shell = new_project(tmp_path).exporting(RLREPRO_WORKERS="1")
    for name in ("world.py", "bonus.txt", "player.py"):
        (shell.folder / name).write_text(FILES[name])
    (shell.folder / "experiments" / "aim.yaml").write_text(
        "seeds: 2\nhypotheses: {treatment: aim, control: luck}\n"
        "base: {env: {id: 'world:Aim-v0'}, evaluation: {episodes: 20}}\narms:\n"
        "  aim: {agent: {algorithm: scripted, policy: 'player:act', policy_kwargs: {gain: 0.9}}}\n"
        "  luck: {agent: {algorithm: random}}\n"
    )
    shell("python", "-m", "rlrepro", "add", "experiments/aim.yaml")
    shell("git", "add", "--all")
    shell("git", "commit", "--message", "Start")
    weaker = "experiments/aim.yaml:arms.aim.agent.policy_kwargs.gain=0.5"
    shell("dvc", "exp", "run", "--temp", "--name", "weak", "-S", weaker)

    home = shell.folder / ".rlrepro"
    assert [folder.name for folder in (home / "tensorboard").iterdir()] == ["aim@weak"]
    logged = b"".join(file.read_bytes() for file in home.glob("wandb/offline-run-*/*.wandb"))
    commit = shell("git", "rev-parse", "HEAD").strip()
    assert all(text.encode() in logged for text in ("aim@weak", "aim/0@weak", commit))
    kept = re.search(r"--keep '(.+?)'", (ROOT / "docs" / "dvc.md").read_text())[1]
    table = shell("dvc", "exp", "show", "--drop", ".*", "--keep", kept, "--md")
    assert "hypothesis1.verdict" in table and max(map(len, table.splitlines())) <= 100
    shell("nox", "-s", "check", "--", "weak")
    summary = (home / "checks" / "aim.md").read_text()
    assert "| aim | better |" in summary and "| luck | identical |" in summary
