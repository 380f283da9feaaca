import logging
import subprocess
import sys
from pathlib import Path

import pytest

from rlrepro.cli.run import run_stages
from rlrepro.experiments.schema import Experiment
from rlrepro.files import read_json
from rlrepro.planning import traits
from rlrepro.planning.planner import plan_of
from toy_runs import SEARCH_PATH, write_experiment


def planned(arms, base=None, **keys):
    base = {"env": {"id": "toy_envs:Walk-v0"}, "steps": 4096} | (base or {})
    return traits.with_traits(plan_of(Experiment(base=base, arms=arms, **keys), Path("toy.yaml")))


def trait(plan, name):
    return {arm.name: arm.traits.get(name) for arm in plan.every_arm()}


def test_a_run_takes_whole_rollouts_and_needs_no_probe_in_gymnasium(monkeypatch):
    monkeypatch.setattr(traits, "Child", None)  # so that starting one fails
    arms = {
        "one": {},
        "eight": {"env": {"n_envs": 8}},
        "dqn": {"agent": {"algorithm": "dqn", "train_freq": 5}},
        "episodes": {"episodes": 10},
        "random": {"agent": {"algorithm": "random"}},
    }
    plan = planned(
        arms, {"env": {"id": "CartPole-v1"}}, hypotheses=[{"treatment": "eight", "control": "one"}]
    )
    assert list(trait(plan, "steps").values()) == [4096, 16384, 4100, None, None]
    assert traits.foreseen_cautions(plan) == [
        "The arms will train for different numbers of steps: 16,384 (eight) and 4,096 (one)."
    ]


def test_environments_that_ignore_their_seed_or_keep_state_are_found():
    faults = ("none", "unseeded", "global", "memory", "raises")
    arms = {fault: {"env": {"kwargs": {"fault": fault}}} for fault in faults}
    arms["tested"] = {"evaluation": {"env": {"kwargs": {"fault": "memory"}}}}
    plan = planned(arms, {"env": {"id": "careless_envs:Careless-v0"}})
    assert [arm for arm, found in trait(plan, "unrepeatable").items() if found] == [
        *faults[1:4],
        "tested",
    ]


def test_only_wrappers_that_change_the_score_get_a_caution():
    wrappers = {
        "halved": "unfair_parts:Halved",
        "short": "unfair_parts:OneLife",
        "twice": "unfair_parts:Twice",
        "timed": "gymnasium.wrappers:RecordEpisodeStatistics",
        "rare": {"wrapper": "gymnasium.wrappers:ClipReward", "kwargs": {"max_reward": 1000}},
    }
    arms = {name: {"env": {"wrappers": wrapper}} for name, wrapper in wrappers.items()}
    arms["untested"] = arms["halved"] | {"evaluation": {"env": {"wrappers": []}}}
    plan = planned(arms, hypotheses=[{"treatment": "timed", "control": "untested"}])
    changes = [["rewards"], ["ends"], ["actions"], [], ["rewards"], None]
    assert list(trait(plan, "wrappers_change").values()) == changes
    rewards, ends = traits.foreseen_cautions(plan)
    assert rewards.startswith("The wrappers of halved and rare change the rewards, so")
    assert ends.startswith("The wrappers of short end episodes early, so")


@pytest.mark.long
def test_a_subclass_with_its_own_learn_is_found():
    arms = {
        name: {"agent": {"algorithm": f"unfair_algorithms:{name}"}}
        for name in ("Honoured", "Ignored")
    }
    plan = planned(
        arms | {"ppo": {}}, {"steps": 3000}, hypotheses=[{"treatment": "Ignored", "control": "ppo"}]
    )
    assert list(trait(plan, "own_learn").values()) == [None, "unfair_algorithms:_Pretraining", None]
    assert set(trait(plan, "steps").values()) == {4096}
    learn, engines = traits.foreseen_cautions(plan)
    assert "learn() of unfair_algorithms:_Pretraining is never called" in learn
    assert "different engines: sb3 (Ignored) and fused (ppo)" in engines


@pytest.mark.parametrize("fault", ["crash", "stall"])
def test_a_probe_that_crashes_or_hangs_does_not_stop_the_plan(fault, monkeypatch, caplog):
    monkeypatch.setattr(traits, "TIME_LIMIT", 2.0)
    plan = planned({"a": {"env": {"kwargs": {"fault": fault, "at": 3}}}, "b": {}})
    assert plan.arm("a").traits == {"steps": 4096}
    assert caplog.text.count("some cautions may be missing") == 1


def test_plan_prints_and_records_what_it_found(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    careless = {"env": {"id": "careless_envs:Careless-v0", "kwargs": {"fault": "unseeded"}}}
    run_stages(["plan"], write_experiment(tmp_path, {"a": {}}, base=careless), out=tmp_path)
    assert "Caution: The environment of a ignores its seed" in caplog.text
    assert read_json(tmp_path / "plans/toy/test.json")["arms"]["a"]["traits"]["unrepeatable"]


def test_planning_loads_no_heavy_library():
    code = (
        f"import sys; sys.path[:0] = {SEARCH_PATH!r}.split(__import__('os').pathsep)\n"
        "import rlrepro.cli.plan, rlrepro.planning.planner\n"
        "assert not {'torch', 'pandas', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
