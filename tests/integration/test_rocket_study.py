"""The Rocket League study at a tiny budget, and its commands for the policy that ships."""

import os
import subprocess
import sys

import imageio.v2 as imageio
import numpy as np
import pandas as pd
import pytest

import rlrepro
from rlrepro.cli.run import run_stages
from rlrepro.files import read_json, read_rows
from rlrepro.planning.planner import make_plan
from rlrepro.studies.rocket.league.bots import BOTS
from rlrepro.studies.rocket.league.compiled.rivals import likeliest
from rlrepro.studies.rocket.league.network import read_file, read_run
from rlrepro.studies.rocket.playing import play_game, read_policy
from rlrepro.training.loop import train
from toy_runs import ROOT, SEARCH_PATH, kill_at_snapshot

pytestmark = pytest.mark.long
FILE = ROOT / "experiments" / "rocket-keeper" / "rocket-keeper.yaml"
SHORT = "{start: anywhere, seconds: 2}"
PAIR = "{rival: self, start: lofted, seconds: 3}"
DRILL = "{rival: aimer, start: flick, seconds: 2}"
STAGES = (
    f"{{name: solo, max_steps: 500, options: {{fixtures: [{SHORT}, {PAIR}]}}}}, "
    "{name: duel, self_play: true, options: {fixtures: "
    f"[{DRILL}, {PAIR}, {{rival: mechanic, seconds: 4}}, "
    f"{{rival: snapshot, seconds: 4, share: 3}}]}}}}"
)
TINY = [
    "seeds=[900, 901]",
    "base.steps=6144",
    "base.checkpoint_every=512",
    "base.env.n_envs=8",
    "base.env.pairs=2",
    "base.agent.n_steps=32",
    "base.agent.batch_size=256",
    "base.evaluation.validation_episodes=0",
    "base.evaluation.episodes=3",
    "base.evaluation.env.numbered=true",
    f"base.evaluation.env.options.fixtures=[{{rival: keeper, seconds: 2}}, {SHORT}, {DRILL}]",
    f"base.curriculum=[{STAGES}]",
    "tracking={wandb: disabled, tensorboard: false}",
]
ENVIRON = os.environ | {"PYTHONPATH": SEARCH_PATH}


def command(folder, *arguments):
    line = [sys.executable, "-m", "rlrepro.studies.rocket", *map(str, arguments)]
    return subprocess.run(line, cwd=folder, env=ENVIRON, capture_output=True, text=True)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    out = tmp_path_factory.mktemp("keeper")
    kill_at_snapshot(out, 1536, FILE, *TINY)
    run_stages(["train", "evaluate", "render"], FILE, TINY, out, workers=1)
    return out


def test_a_run_killed_in_self_play_ends_as_an_unbroken_one(out, tmp_path):
    in_one_process = make_plan(FILE, [*TINY, "base.env.processes=0"]).arm("long").settings
    unbroken = train(in_one_process, 900, tmp_path)
    run = out / "runs" / "rocket-keeper" / "long" / "900"
    assert any(read_json(file)["resumed_from"] for file in out.glob(".rlrepro/*/*/progress.json"))
    record, episodes = read_json(run / "run.json"), read_rows(run / "episodes.jsonl")
    assert (record["weights"], record["exact"]) == (unbroken["weights"], True)
    assert episodes == read_rows(tmp_path / "episodes.jsonl")
    assert any("info.margin_snapshot" in row for row in episodes)


def test_the_video_is_of_a_game_against_the_keeper(out):
    videos = read_json(out / "reports" / "rocket-keeper" / "preview" / "videos.json")["videos"]
    assert [(video["arm"], video["episode"]) for video in videos] == [("long", 0)]


def test_the_export_is_the_best_run_on_validation_and_acts_as_it_does(out):
    done = command(out, "export", "runs/rocket-keeper", "best.json", "--kickoffs=1", "--workers=1")
    assert done.returncode == 0, done.stderr
    stored, network = read_json(out / "best.json"), read_file(out / "best.json")
    assert set(stored["validation"]) == {"long/900", "long/901"}
    assert stored["validation"][stored["chosen"]] == max(stored["validation"].values())
    run = out / "runs" / "rocket-keeper" / stored["chosen"]
    np.testing.assert_array_equal(network.parameters, read_run(run).parameters)
    seen, taken = np.random.default_rng(0).normal(size=(200, 72)).astype("f"), set()
    for folder in sorted(run.parent.iterdir()):  # so short a run may know only one action
        own, trained = network if folder == run else read_run(folder), rlrepro.load(folder)
        actions = [likeliest(own.parameters, own.widths, own.relu, row) for row in seen]
        assert actions == [trained(row) for row in seen]
        taken |= set(actions)
    assert len(taken) > 1


def test_the_report_rates_a_parked_car_and_the_keeper_on_the_studys_own_scale(out):
    rules = ["--checkpoints=2", "--kickoffs=1", "--final-kickoffs=1", "--seconds=2", "--overtime=0"]
    for stray in (".DS_Store", "notes.txt"):
        (out / "runs" / "rocket-keeper" / "long" / "900" / "snapshots" / stray).touch()
    played = command(out, "tournament", FILE, *TINY, *rules, "--workers=1")
    assert played.returncode == 0, played.stderr
    games = pd.read_csv(out / "results" / "rocket-keeper-tournament" / "games.csv")
    sides = games[games["player"] == "long/900/6144"].groupby("rival")["side"].agg(list)
    assert sides.to_dict() == {rival: ["blue", "orange"] for rival in (*BOTS, "long/900/3072")}
    run_stages(["report"], FILE, TINY, out)
    report = (out / "reports" / "rocket-keeper" / "README.md").read_text(encoding="utf-8")
    rated = "| parked |", "| keeper |", "| veteran |", "| long/900/6144 | long/900/3072 |"
    for expected in (*rated, "study's own", "Share of time without boost", "Share that worked"):
        assert expected in report
    targets = read_json(out / "reports" / "rocket-keeper" / "summary.json")["targets"]
    assert [target["episodes"] for target in targets[2:]] == [3, 3]
    assert "study's own" in (out / "reports" / "README.md").read_text(encoding="utf-8")


def test_a_tournament_without_runs_is_a_plain_error(tmp_path):
    played = command(tmp_path, "tournament", FILE)
    assert played.returncode == 1
    assert played.stderr.startswith("error:")
    assert "rlrepro train" in played.stderr


def tiny_report(out, name, *overrides):
    file = ROOT / "experiments" / name / f"{name}.yaml"
    small = ["seeds=1", "base.steps=2048", "base.env.n_envs=4", "base.evaluation.episodes=5"]
    small += ["base.evaluation.env.numbered=true", TINY[-1], *overrides]
    run_stages(["train", "evaluate", "report"], file, small, out, workers=1)
    return (out / "reports" / name / "README.md").read_text(encoding="utf-8")


def test_the_scenarios_reach_the_report_of_the_drills(tmp_path):
    measured = command(tmp_path, "mechanics", "--trials=1")
    assert measured.returncode == 0, measured.stderr
    report = tiny_report(tmp_path, "rocket-drills")
    for expected in ("| turtle_flick |", "Target missed by", "Mechanic called"):
        assert expected in report


def test_only_the_full_arm_is_shaped_and_has_a_curriculum(tmp_path):
    report = tiny_report(tmp_path, "rocket-stagnation")
    assert "What each term paid" in report
    assert "budget spent" in report
    results = rlrepro.load_results(tmp_path / "results" / "rocket-stagnation")
    training, stages = results.training, results.stages
    assert set(training.dropna(subset="term.time")["arm"]) == set(stages["arm"]) == {"full"}


def test_the_short_runs_that_choose_the_recipe_measure_each_hypothesis(tmp_path):
    games = "base.evaluation.env.options.fixtures=[{rival: veteran, seconds: 2}]"
    tiny_report(tmp_path, "rocket-recipe", "base.env.pairs=1", games)
    results = rlrepro.load_results(tmp_path / "results" / "rocket-recipe")
    metrics = ["info.no_boost", "info.aerial_touches", "info.margin_veteran"]
    assert results.scores[metrics].notna().all(axis=None)


def test_play_takes_a_bot_from_the_working_folder_and_keeps_an_earlier_video(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import RocketSim\n\ndef bot(seat):\n    return RocketSim.CarControls(throttle=-1)\n"
    )
    done = command(tmp_path, "play", "mine:bot", "--seconds=12", "--overtime=0", "--games=3")
    assert done.returncode == 0, done.stderr
    goals = [play_game((read_policy(None), "rocket_players:reverse"), n, 12, 0) for n in range(3)]
    won, lost = sum(a > b for a, b in goals), sum(a < b for a, b in goals)
    assert f"Seed 2: agent {goals[2][0]}, mine:bot {goals[2][1]}" in done.stdout
    assert f"Won {won}, drew {3 - won - lost} and lost {lost}." in done.stdout
    with imageio.get_reader(tmp_path / "game.mp4") as video:
        assert video.count_frames() == 12 * 15
    before, again = (tmp_path / "game.mp4").read_bytes(), command(tmp_path, "play", "chaser")
    assert (again.returncode, (tmp_path / "game.mp4").read_bytes()) == (2, before)
    assert "--overwrite" in again.stderr
