"""The Rocket League study at a tiny budget, through its commands, with a kill on the way."""

import os
import subprocess
import sys

import pandas as pd
import pytest

from rlrepro.cli.run import run_stages
from rlrepro.files import read_json, read_rows
from rlrepro.planning.planner import make_plan
from rlrepro.studies.rocket import trials
from rlrepro.training.loop import train
from toy_runs import ROOT, SEARCH_PATH, kill_at_snapshot

pytestmark = pytest.mark.long
FILE = ROOT / "experiments" / "rocket" / "rocket.yaml"
SHORT = "{start: anywhere, seconds: 3}"
GAMES = ", ".join(f"{{rival: {bot}, seconds: 2}}" for bot in ("aimer", "chaser"))
STAGES = (
    f"{{name: solo, max_steps: 500, options: {{fixtures: [{SHORT}]}}}}, "
    "{name: duel, self_play: true, options: {fixtures: "
    "[{rival: mechanic, seconds: 4}, {rival: snapshot, seconds: 4, share: 3}]}}"
)
TINY = [
    "seeds=1",
    "base.steps=6144",
    "base.checkpoint_every=512",
    "base.env.n_envs=8",
    "base.agent.n_steps=32",
    "base.evaluation.validation_episodes=0",
    "base.evaluation.episodes=3",
    f"base.evaluation.env.options.fixtures=[{GAMES}, {SHORT}]",
    f"arms.full.curriculum=[{STAGES}]",
    "tracking={wandb: disabled, tensorboard: false}",
]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    out = tmp_path_factory.mktemp("rocket")
    kill_at_snapshot(out, 1536, FILE, *TINY)
    run_stages(["train", "evaluate", "render"], FILE, TINY, out, workers=1)
    return out


def study_command(out, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "rlrepro.studies.rocket", *map(str, arguments)],
        cwd=out,
        env=os.environ | {"PYTHONPATH": SEARCH_PATH},
        capture_output=True,
        text=True,
    )


def test_a_run_killed_in_self_play_ends_as_an_unbroken_one(out, tmp_path):
    unbroken = train(make_plan(FILE, TINY).arm("full").settings, 0, tmp_path)
    run = out / "runs" / "rocket" / "full" / "0"
    resumed = [read_json(file)["resumed_from"] for file in out.glob(".rlrepro/*/*/progress.json")]
    assert max(filter(None, resumed)) >= 1024
    record = read_json(run / "run.json")
    assert (record["weights"], record["exact"]) == (unbroken["weights"], True)
    episodes = read_rows(run / "episodes.jsonl")
    assert episodes == read_rows(tmp_path / "episodes.jsonl")
    assert any("info.margin_snapshot" in row for row in episodes)


def test_the_video_is_of_a_game_against_the_aimer(out):
    videos = read_json(out / "reports" / "rocket" / "preview" / "videos.json")["videos"]
    assert [(video["arm"], video["episode"]) for video in videos] == [("full", 0), ("plain", 0)]


def test_the_tournament_and_the_scenarios_reach_the_report(out):
    rules = ["--checkpoints=2", "--kickoffs=1", "--final-kickoffs=1", "--seconds=2", "--overtime=0"]
    played = study_command(out, "tournament", FILE, *TINY, *rules, "--workers=1")
    assert played.returncode == 0, played.stderr
    games = pd.read_csv(out / "results" / "rocket-tournament" / "games.csv")
    last = games[games["player"] == "full/0/6144"]
    assert last.groupby("rival")["side"].agg(list).to_dict() == {
        rival: ["blue", "orange"] for rival in ("chaser", "aimer", "mechanic", "full/0/3072")
    }
    trials.measure(out, 1)
    run_stages(["report"], FILE, TINY, out)
    report = (out / "reports" / "rocket" / "README.md").read_text(encoding="utf-8")
    for expected in ("full/0/6144", "step limit", "Target missed by"):
        assert expected in report
    summary = read_json(out / "reports" / "rocket" / "summary.json")
    targets = {target["metric"]: target for target in summary["targets"]}
    assert 500 < targets["info.elo"]["measured"] < 1400
    assert not targets["info.elo"]["met"]
    assert targets["info.critic_by_500k"]["measured"] is None  # the run ends before then
    assert len(list(out.glob("reports/rocket/figures/section-*.png"))) == 7


def test_a_tournament_without_runs_is_a_plain_error(tmp_path):
    played = study_command(tmp_path, "tournament", FILE)
    assert played.returncode == 1
    assert played.stderr.startswith("error:")
    assert "rlrepro train" in played.stderr
