"""What the dashboard and the terminal say of looks, a search, a resume and an earlier report."""

import logging
from pathlib import Path

import pytest

from rlrepro.cli.run import run_stages
from rlrepro.cli.tune import tune
from rlrepro.cli.watch import open_dashboard

FILE = Path("demo.yaml")
EXPERIMENT = """
hypotheses: {treatment: a, control: b, expect: equivalent, margin: 0.01}
seeds: {first: 6, batch: 1, at_most: 7}
base:
  env: {id: CartPole-v1}
  agent: {algorithm: random}
  evaluation: {episodes: 1, validation_episodes: 1}
arms: {a: {}, b: {env: {max_episode_steps: 60}}}
"""


@pytest.fixture
def shown(tmp_path, monkeypatch, messages):
    """What the dashboard showed as each line was logged, and a function that gives it now."""
    monkeypatch.chdir(tmp_path)
    FILE.write_text(EXPERIMENT)
    seen, handler = [], logging.Handler()
    with open_dashboard(tmp_path, str(FILE), port=0) as dashboard:
        handler.emit = lambda _: seen.extend(dashboard.snapshot()["experiments"])
        monkeypatch.setattr(logging.getLogger("rlrepro.cli"), "handlers", [handler])
        yield seen, lambda: dashboard.snapshot()["experiments"][0]


def test_looks_are_named_a_resume_keeps_its_place_and_a_report_knows_its_age(shown, messages):
    seen, now = shown
    run_stages(["train", "evaluate"], FILE, workers=1)
    rounds = {one["round"]["title"]: one["round"] for one in reversed(seen) if one["round"]}
    assert rounds["look 1 of 2"]["outlook"].endswith("more seeds follow: at most 2 runs.")
    assert rounds["look 2 of 2"]["standings"][0]["name"] == "1. a vs b, in return"
    assert any("look 2 of 2 is over; 14 of 14 runs finished" in line for line in messages())
    assert now()["round"]["standings"][0]["text"].startswith("inconclusive on 7 seeds")

    run_stages(["report"], FILE)
    assert [stage["name"] for stage in now()["stages"]] == ["train", "evaluate", "report"]
    assert not now()["report_is_earlier"]
    seen.clear()
    run_stages(["train"], FILE, ["base.evaluation.episodes=2"], workers=1)
    assert {(one["round"]["title"], len(one["runs"])) for one in seen} == {("look 2 of 2", 14)}
    assert now()["report_is_earlier"]


@pytest.mark.long
def test_a_search_is_shown_in_batches_with_its_best_trials(shown, messages):
    seen, now = shown
    FILE.write_text(
        "base: {env: {id: CartPole-v1}, agent: {algorithm: a2c}, steps: 20}\n"
        "arms: {a: {evaluation: {validation_episodes: 1}}}\n"
        "search: {space: {agent.gamma: {low: 0.9, high: 0.99}}, trials: 2, batch: 1, seeds: 1}\n"
    )
    tune(FILE, workers=1)
    rounds = {one["round"]["title"]: one["round"] for one in reversed(seen) if one["round"]}
    assert rounds["batch 1 of 2"]["outlook"] == "1 more trial will follow."
    assert len(rounds["batch 2 of 2"]["standings"]) == 2
    assert any("batch 2 of 2 is over; 3 of 3 runs finished" in line for line in messages())
    assert {one["state"] for one in seen[:-2]} == {"working"}
    assert (now()["state"], len(now()["round"]["standings"])) == ("finished", 3)
