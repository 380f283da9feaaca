"""One real experiment, killed and resumed while online, and then published in every way."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import pytest

import rlrepro
from rlrepro.cli.publish import publish
from rlrepro.errors import InputError
from rlrepro.files import read_json, read_rows
from rlrepro.planning.planner import make_plan
from rlrepro.tracking.curves import span_end
from toy_runs import kill_all, wait_for
from tracker_servers import WandbServer, scalars, serving

pytestmark = pytest.mark.long
ENVIRONMENT = """
import time
from pathlib import Path

import gymnasium


class Stalling(gymnasium.Wrapper):
    '''Crawls once, between two checkpoints, so that the trackers get ahead of the checkpoint.'''

    steps = 0

    def step(self, action):
        self.steps += 1
        if self.steps > 1800 and Path(CRAWL).exists():
            time.sleep(0.05 if self.steps < 1900 else 600)
        return super().step(action)
"""
EXPERIMENT = """
question: Does learning beat chance?
hypotheses: {claim: It <b>does</b>., treatment: learner, control: chance}
targets: {arm: learner, at_least: 1}
seeds: 1
base:
  env: {id: CartPole-v1, wrappers: ["stalling_cart:Stalling"], max_episode_steps: 30}
  agent: {algorithm: a2c, n_steps: 20}
  steps: 2400
  checkpoint_every: 1000
  evaluation: {episodes: 2, validation_episodes: 1}
arms: {learner: {}, chance: {agent: {algorithm: random}}}
"""
SOURCE = str(Path(rlrepro.__file__).parents[1])


def command(*arguments):
    return [sys.executable, SOURCE, *arguments]


def kill(process):
    kill_all(process)
    process.wait()


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    out = tmp_path_factory.mktemp("resumed")
    crawl = tmp_path_factory.mktemp("elsewhere") / "crawl"  # in the project it would be a read
    (out / "stalling_cart.py").write_text(f"{ENVIRONMENT}\nCRAWL = {str(crawl)!r}\n")
    (out / "demo.yaml").write_text(EXPERIMENT)
    crawl.touch()
    run = command("rlrepro", "run", "demo.yaml", "tracking.wandb=online", "--workers", "1")
    with serving(WandbServer()) as server:
        env = os.environ | server.environment()

        def streamed():
            return [row["_step"] for rows in list(server.history.values()) for row in rows]

        first = subprocess.Popen(run, cwd=out, env=env)
        try:
            wait_for(lambda: max(streamed(), default=0) > 1500 or first.poll() is not None, 600)
            live = scalars(out / ".rlrepro/tensorboard/demo/learner/0")
        finally:
            kill(first)
        before = streamed()
        crawl.unlink()
        second = subprocess.run(run, cwd=out, env=env, capture_output=True, text=True, check=True)
    return SimpleNamespace(out=out, server=server, before=before, live=live, second=second)


@pytest.fixture
def again(resumed, tmp_path, monkeypatch):
    """Publishes a copy of the outputs with no store, as after `dvc pull`."""
    out = shutil.copytree(resumed.out, tmp_path / "out", ignore=shutil.ignore_patterns(".rlrepro"))
    (out / "receipts/demo.json").unlink()

    def publish_again(*overrides):
        with chdir(resumed.out):
            plan = make_plan(Path("demo.yaml"), overrides)
        publish(plan, out)
        receipt = "receipts/demo.json"
        assert (out / receipt).read_bytes() == (resumed.out / receipt).read_bytes()

    monkeypatch.setattr(sys, "path", list(sys.path))
    with serving(WandbServer()) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield SimpleNamespace(out=out, home=out / ".rlrepro", server=server, publish=publish_again)


def expected_curve(out):
    spans = {}
    for row in read_rows(out / "runs/demo/learner/0/episodes.jsonl"):
        spans.setdefault(min(span_end(row["step"]), 2400), []).append(row["return"])
    return [(step, pytest.approx(fmean(returns))) for step, returns in spans.items()]


def curve(server, name):
    rows = server.history[server.ids()["learner/0"]]
    return [(row["_step"], row[name]) for row in rows if name in row]


def config(server, name):
    sent = json.loads(server.runs[server.ids()[name]]["config"])
    return {key: entry["value"] for key, entry in sent.items()}


def test_the_trackers_had_got_past_the_checkpoint_that_the_run_resumed_from(resumed):
    assert resumed.second.stdout.count("resumed from the checkpoint at step 1,000") == 1
    assert max(resumed.before) > 1000
    assert resumed.live["train/return"][-1][0] > 1000
    warnings = resumed.second.stderr.splitlines()
    assert [line for line in warnings if "needs at least 5 seeds" not in line] == []


def test_wandb_shows_every_step_once_after_the_resume(resumed):
    assert curve(resumed.server, "train/return") == expected_curve(resumed.out)
    logged = read_rows(resumed.out / "runs/demo/learner/0/validation.jsonl")
    assert curve(resumed.server, "validation/return") == [(r["step"], r["return"]) for r in logged]


def test_tensorboard_shows_every_step_once_after_the_resume(resumed):
    logs = scalars(resumed.out / ".rlrepro/tensorboard/demo/learner/0")
    assert logs["train/return"] == expected_curve(resumed.out)
    tested = read_json(resumed.out / "reports/demo/summary.json")["arms"]["learner"]["return"]
    assert logs["test/return"] == [(2400, pytest.approx(tested["mean"]))]
    assert "update/value_loss" in logs


def test_a_wandb_run_has_configuration_hypothesis_scores_video_and_provenance(resumed):
    server, summary = resumed.server, read_json(resumed.out / "reports/demo/summary.json")
    assert sorted(server.ids()) == ["chance/0", "learner/0", "summary"]
    assert {run["groupName"] for run in server.runs.values()} == {"demo"}
    assert set(server.exit_codes.values()) == {0}
    key, settings = server.ids()["learner/0"], config(server, "learner/0")
    assert settings["agent"]["n_steps"] == 20
    assert settings["hypotheses"][0]["claim"] == "It <b>does</b>."
    assert settings["provenance"]["cpu"]
    assert server.summaries[key]["test/return"] == summary["arms"]["learner"]["return"]["mean"]
    assert server.summaries[key]["attempts"] == 2
    assert f"{key}/provenance.json" in server.uploads
    ((_, video),) = curve(server, "video/median_seed")
    assert f"{key}/{video['path']}" in server.uploads


def test_the_summary_run_has_the_verdict_the_seeds_and_the_figures(resumed):
    summary = read_json(resumed.out / "reports/demo/summary.json")
    sent = resumed.server.summaries[resumed.server.ids()["summary"]]
    assert sent["verdict"] == summary["hypotheses"][0]["verdict"]
    assert sent["answer"] == summary["answer"]
    assert sent["table/seeds"]["nrows"] == 2
    assert sum(name.startswith("figure/") for name in sent) == len(summary["figures"]) > 0


def test_notifications_become_wandb_alerts(resumed):
    assert "2 of 2 runs finished" in resumed.server.alerts[-1]["text"]
    assert resumed.server.alerts[-1]["title"] == "completed: demo"


def test_wandb_never_looks_for_a_metadata_service(resumed):
    assert not any(path.startswith("/metadata") for path in resumed.server.paths)


def test_offline_runs_are_written_once_and_sync_later(again, resumed):
    def written():
        return sorted([*again.home.rglob("*.wandb"), *again.home.rglob("events.out.*")])

    environment = dict(os.environ)
    again.publish()
    assert dict(os.environ) == environment
    first = written()
    again.publish()
    assert written() == first
    again.publish("hypotheses.claim=An edited claim")
    folders = sorted(again.home.glob("wandb/offline-run-*"))
    assert len(folders) == 3
    assert again.server.paths == []

    # As when they were made in a container, and are sent from its host.
    host = again.out.rename(again.out.with_name("host"))
    moved = [str(folder.relative_to(again.out)) for folder in folders]
    subprocess.run(command("wandb", "sync", *moved), cwd=host, check=True)
    key = again.server.ids()["summary"]
    table = again.server.summaries[key]["table/seeds"]
    for file in (table, again.server.summaries[key]["video/learner"]):
        assert f"{key}/{file['path']}" in again.server.uploads
    assert "artifact_path" not in table
    assert curve(again.server, "train/return") == expected_curve(resumed.out)
    assert config(again.server, "learner/0")["hypotheses"][0]["claim"] == "An edited claim"
    assert len(curve(again.server, "video/median_seed")) == 1


def test_a_refusing_server_is_a_warning_that_the_next_publish_makes_good(
    again, resumed, messages, monkeypatch
):
    monkeypatch.setenv("WANDB_MODE", "Online")
    again.server.refusing = True
    again.publish()
    assert sum(message.startswith("W&B failed") for message in messages()) == 1
    again.server.refusing = False
    again.publish()
    assert curve(again.server, "train/return") == expected_curve(resumed.out)
    again.server.exit_codes.clear()
    again.publish()
    assert again.server.exit_codes == {}  # no run was opened


def test_a_deleted_run_is_published_again_under_a_new_id(again, resumed, messages, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "online")
    again.publish()
    first = again.server.ids()
    again.server.delete("learner/0")
    again.publish()
    assert again.server.ids() == first | {"learner/0": first["learner/0"] + "-2"}
    assert curve(again.server, "train/return") == expected_curve(resumed.out)
    assert again.server.conflicts == 0

    # Another machine has no note of the deletion, and learns of it from the server.
    shutil.rmtree(again.home)
    again.publish()
    assert again.server.conflicts
    assert len(again.server.runs) == 3
    assert curve(again.server, "train/return") == expected_curve(resumed.out)
    assert not any("failed" in message for message in messages())


def test_one_runs_failure_does_not_hold_up_the_others(again, messages, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "online")
    again.server.refused_names = {"learner/0"}
    again.publish()
    assert sorted(again.server.ids()) == ["chance/0", "summary"]
    assert "1 of 3 runs were not written: learner/0" in messages()[-1]
    again.server.refused_names = set()
    again.publish()
    assert len(again.server.runs) == 3
    assert messages()[-1].endswith("uploaded.")


def test_tensorboard_removes_only_the_files_that_it_wrote(again):
    again.publish("tracking.wandb=disabled")
    root = again.home / "tensorboard/demo"
    for gone in ("old/0", "older/0"):
        shutil.copytree(root / "learner/0", root / gone)
    names = (
        "old/0/notes.txt",
        "learner/0/events.out.tfevents.1700000000.host",
        "mine/1/events.out.tfevents.1.a",
    )
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("mine")
    again.publish("tracking.wandb=disabled")
    assert [(root / name).read_text() for name in names] == ["mine"] * 3
    assert [file.name for file in (root / "old/0").iterdir()] == ["notes.txt"]
    assert not (root / "older").exists()


def test_with_the_trackers_off_only_the_receipt_is_written(again):
    again.publish("tracking.wandb=disabled", "tracking.tensorboard=false")
    assert not again.home.exists()


def test_missing_or_stale_outputs_name_the_stage_to_run(again):
    with pytest.raises(InputError, match="rlrepro train"):
        again.publish("seeds=2")
    record = again.out / "runs/demo/learner/0/run.json"
    record.write_text(json.dumps(read_json(record) | {"weights": "retrained"}))
    with pytest.raises(InputError, match="rlrepro evaluate"):
        again.publish()
