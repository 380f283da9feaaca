"""A suite with code, data and a search of its own, from its author's folder to a reviewer's."""

import csv
import io
import json
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

import rlrepro
from own_project import ROOT, terminal

pytestmark = pytest.mark.long
AUTHOR = {"NAME": "Zelda Quorn", "EMAIL": "zq@quornlab.example"}
SECRETS = ("zelda", "quorn", "zq@", "hooks.example", "lab-cluster")
FILES = {
    "world/__init__.py": "",
    "world/costs.py": "import numpy as np\nx = np.ones(1)\nSTEP = float(x@np.eye(1)@x.real) / 2\n",
    "world/line.py": '''"""A walk, for https://github.com/Farama-Foundation/Gymnasium."""
from pathlib import Path

import gymnasium as gym
import numpy as np

from world.costs import STEP


class Line(gym.Env):
    observation_space = gym.spaces.Box(-99, 99, (1,), np.float32)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, goals, length=6):
        self.goal, self.length = float(Path(goals).read_text()), length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.steps = self.np_random.normal(), 0
        return np.float32([self.x]), {}

    def step(self, action):
        self.x, self.steps = self.x + STEP * (2 * int(action) - 1), self.steps + 1
        return np.float32([self.x]), -abs(self.x - self.goal), False, self.steps >= self.length, {}


gym.register("Line-v0", entry_point="world.line:Line")
''',
    "presets/agent/small.yaml": "{engine: sb3, n_steps: 16, batch_size: 16, n_epochs: 1}\n",
    "requirements.txt": "# Kept by Zelda\nnumpy\nwalks @ git+ssh://git@github.com/quornlab/walks\n",
    "unrelated.py": "",
    "experiments/walk.yaml": r"""# Author: Zelda Quorn, Quorn Lab
question: Does Zelda's 100% idea & $5 help?
hypotheses:
  - {claim: '[a] \input{x} #1 ~ ^_^ é λ 学 <b>', treatment: fast_rate, control: plain}
targets: {arm: plain, at_least: -9}
seeds: 2
inputs: [GOALS]
tracking: {wandb: disabled, tensorboard: false, entity: quornlab}
base:
  use: {agent: small}
  env: {id: "world.line:Line-v0", n_envs: 1, kwargs: {goals: GOALS}}
  steps: 64
  evaluation: {episodes: 3, validation_episodes: 1}
tasks:
  short: {reference: {low: -20, high: 0}}
  long: {env: {kwargs: {length: 9}}, reference: {low: -30, high: 0}}
arms:
  plain: {}
  fast_rate: {agent: {learning_rate: 0.01}}
search: {trials: 2, seeds: 1, space: {agent.gamma: {low: 0.5, high: 0.9}}}
""",
}


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    top = tmp_path_factory.mktemp("export")
    project = top / "zelda" / "walks"
    goals = top / "zelda" / "goals.txt"  # outside the project, and named by its absolute path
    for name, text in FILES.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text.replace("GOALS", goals.as_posix()), encoding="utf-8")
    goals.write_text("1.5")
    people = {f"GIT_{r}_{key}": v for r in ("AUTHOR", "COMMITTER") for key, v in AUTHOR.items()}
    shell = terminal(project).exporting(PYTHONPATH=str(ROOT / "src"), **people)

    def command(*arguments):
        return shell("python", "-m", "rlrepro", *arguments)

    shell("git", "init", "-q")
    shell("git", "remote", "add", "origin", "git@github.com:quornlab/walks.git")
    shell.exporting(GIT_COMMITTER_DATE="2020-02-03T04:05:00Z").commit()
    for verb in ("run", "tune"):
        command(verb, "experiments/walk.yaml", "--workers", "1")
    shell("git", "add", "results")
    shell("git", "commit", "-qm", "Results")
    private = 'cluster: "tcp://lab-cluster.invalid:8786"\ntracking: {webhook: LAB_HOOK, '
    shell.edit("experiments/walk.yaml", "tracking: {", private)
    command("export", "experiments/walk.yaml", "--to", top / "signed.zip")
    output = command("export", "experiments/walk.yaml", "--to", top / "blind.zip", "--anonymous")
    assert "may identify" not in output
    (top / "zelda").rename(top / "out-of-reach")
    for name in ("signed", "blind"):
        with zipfile.ZipFile(top / f"{name}.zip") as archive:
            archive.extractall(top / name)
    return top


@pytest.mark.parametrize("name", ["signed", "blind"])
def test_the_readmes_command_verifies_with_nothing_but_the_archive(archives, name):
    folder = archives / name
    [arguments] = re.findall(
        r"(?m)^    rlrepro (verify .*)", (folder / "README.md").read_text("utf-8")
    )
    shell = terminal(folder).exporting(PYTHONPATH=str(folder / "rlrepro-source"))
    output = shell(sys.executable, "-m", "rlrepro", *arguments.split(), "--workers", "1")
    assert "Verified: 8 of 8 runs" in output
    assert "Hypothesis 1 was recorded before its results" in output
    assert not (folder / "unrelated.py").exists()


def test_the_anonymous_archive_names_no_one(archives):
    commits = terminal(archives / "out-of-reach/walks")("git", "log", "--format=%h").split()
    with zipfile.ZipFile(archives / "blind.zip") as archive:
        for name in archive.namelist():
            text = f"{name} {archive.read(name).decode(errors='replace')}".lower()
            found = [t for t in (*SECRETS, *commits, str(archives).lower()) if t in text]
            assert not found, name
    signed = (archives / "signed/experiments/walk.yaml").read_text("utf-8")
    assert [secret for secret in SECRETS if secret in signed.lower()] == ["zelda"]


def test_anonymity_alters_no_code(archives):
    for name in (name for name in FILES if name.startswith("world/")):
        assert (archives / "blind" / name).read_text("utf-8") == FILES[name]
    assert "run the author's code" in (archives / "blind/README.md").read_text("utf-8")


def test_the_statement_counts_the_search_and_dates_the_hypothesis(archives):
    text = (archives / "blind/paper/statement.md").read_text("utf-8")
    attempts = [
        attempt
        for file in (archives / "out-of-reach/walks/.rlrepro/store").glob("*/provenance.json")
        for attempt in json.loads(file.read_bytes())["attempts"]
    ]
    hours = float(re.search(r"Training took ([\d.]+) CPU hours", text)[1])
    assert hours == pytest.approx(sum(a["cpu_seconds"] for a in attempts) / 3600, rel=0.05)
    assert "for the reported runs (8 runs)" in text
    assert f"for tuning ({len(attempts) - 8} runs)" in text
    assert "Every arm ran with 2 seeds (0 and 1) on each of 2 tasks." in text
    assert "Hypothesis 1 was recorded before its results" in text
    assert "first committed on 2020-02-03 at 04:05 UTC" in text
    assert attempts[0]["cpu"] in text


def test_a_figure_is_one_column_wide_and_its_data_is_the_results(archives):
    figures = archives / "signed/paper/figures"
    assert {f.stem for f in figures.glob("*.pdf")} == {f.stem for f in figures.glob("*.csv")}
    assert re.search(rb"/MediaBox \[ 0 0 234 ", (figures / "scores-2-long.pdf").read_bytes())
    rows = csv.DictReader(io.StringIO((figures / "scores-2-long.csv").read_text("utf-8")))
    drawn = [float(r["x"]) for r in rows if (r["mark"], r["arm"]) == ("seed", "plain")]
    results = rlrepro.load_results(archives / "signed/results/walk")
    assert drawn == pytest.approx(results.per_seed("plain", task="long").tolist())


def test_the_hyperparameters_include_those_that_do_not_differ(archives):
    text = (archives / "signed/paper/tables/hyperparameters.tex").read_text("utf-8")
    for row in (
        r"agent.gae\_lambda & 0.95 & all \\",
        r"agent.learning\_rate & 0.01 & fast\_rate \\",
        r"env.kwargs.length & 9 & all on long \\",
    ):
        assert row in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no TeX on the PATH")
def test_tex_compiles_the_paper_within_its_margins(archives):
    paper = archives / "signed/paper"
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "preview.tex"]
    done = subprocess.run(command, cwd=paper, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert not re.findall(r"Overfull \\hbox.*|Float too large.*", done.stdout)
