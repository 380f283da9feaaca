"""Schedules through points and by functions, and a discount that has one, on both engines."""

import shutil

import pytest

from rlrepro.errors import InputError
from rlrepro.experiments.schedule_settings import Piecewise
from rlrepro.experiments.sources import training_paths
from rlrepro.store.defaults import changed_settings
from rlrepro.training.loop import train
from rlrepro.training.schedules import Clock, value_at
from toy_runs import ALGORITHMS, contents, log_of, settings_of

QUIET = {"evaluation": {"validation_episodes": 0}}
NORMALISED = {"normalize": {"rewards": "returns"}}


def through(*points):
    return {"schedule": "piecewise", "points": points}


def weights(folder, *layers, **agent):
    folder.mkdir()
    return train(settings_of(QUIET, *layers, {"agent": agent}), 0, folder)["weights"]


def test_points_are_joined_by_lines_and_two_at_one_progress_make_a_jump():
    schedule = Piecewise(**through([0.25, 4], [0.5, 2], [0.5, 10], [0.75, 0]))
    at = [0, 0.25, 0.375, 0.5, 0.625, 0.75, 1]
    assert [value_at(schedule, Clock(progress=p)) for p in at] == [4, 4, 3, 10, 5, 0, 0]


@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_scheduled_discount_reaches_every_place_and_resumes(tmp_path, name):
    """The first round learns nothing, so a discount that jumps after it is a constant one."""
    layers = [ALGORITHMS[name], {"agent": {"learning_rate": through([0, 0], [0.01, 0.01])}}]
    if name.endswith(("dqn", "sac", "td3")):
        layers.append({"agent": {"n_steps": 3}})
        jumping = weights(tmp_path / "jumping", *layers, gamma=through([0, 0.99], [0.01, 0.5]))
        assert jumping == weights(tmp_path / "low", *layers, gamma=0.5)
    layers.append(NORMALISED)
    level = weights(tmp_path / "level", *layers, gamma=through([0, 0.5]))
    assert level == weights(tmp_path / "constant", *layers, gamma=0.5)
    rising = through([0.3, 0.5], [1, 1])
    whole = tmp_path / "whole"
    assert level != weights(whole, *layers, gamma=rising)
    assert log_of(whole, "updates")[-1]["schedule.gamma"] > 0.9

    resumed = shutil.copytree(whole, tmp_path / "resumed")
    max((resumed / "checkpoints").glob("*.ckpt"), key=lambda file: int(file.stem)).unlink()
    train(settings_of(QUIET, *layers, {"agent": {"gamma": rising}}), 0, resumed)
    assert contents(resumed) == contents(whole)


@pytest.mark.parametrize("name", ["fused", "fused-a2c", "ppo", "a2c"])
def test_a_later_discount_enters_the_advantages(tmp_path, name):
    discounts = {"level": 0.5, "rising": through([0.3, 0.5], [1, 1])}
    assert (
        len({weights(tmp_path / k, ALGORITHMS[name], gamma=g) for k, g in discounts.items()}) == 2
    )


@pytest.mark.parametrize("name", ["fused", "ppo"])
def test_a_function_is_given_the_progress_and_its_code_is_part_of_the_key(tmp_path, name):
    function = {"schedule": "toy_objectives:falling", "kwargs": {"start": 0.01}}
    line = {"schedule": "linear", "start": 0.01}
    own = weights(tmp_path / "own", ALGORITHMS[name], learning_rate=function)
    assert own == weights(tmp_path / "line", ALGORITHMS[name], learning_rate=line)
    bare = settings_of({"agent": {"ent_coef": "toy_objectives:falling"}})
    assert "toy_objectives:falling" in training_paths(bare)


def test_a_plain_discount_keeps_its_key():
    for agent in ({}, {"algorithm": "stable_baselines3:PPO"}):
        assert "gamma" not in changed_settings(settings_of({"agent": agent}))["agent"]
    for algorithm, kept in (("ppo", "1.0"), ("stable_baselines3:PPO", "1")):
        settings = settings_of({"agent": {"algorithm": algorithm, "gamma": 1}})
        assert repr(changed_settings(settings)["agent"]["gamma"]) == kept


@pytest.mark.parametrize(
    ("gamma", "told"),
    [
        (1.5, "at most 1, not 1.5"),
        (through([0, 0.9], [1, 2]), "at most 1, not 2"),
        (through([0.5, 0.9], [0.1, 0.9]), "by rising progress"),
        (through([0, 0.9], [1000, 0.9]), "points.1.0"),
        ({"schedule": "toy_objectives:falling", "kwargs": {"start": 3}}, "at most 1, not 3"),
        ({"schedule": "toy_objectives:falling", "kwargs": {"start": -1}}, "give 0 or more"),
        ({"schedule": "toy_objectives:falling", "kwargs": {"begin": 1}}, "gives no number"),
    ],
)
def test_a_bad_schedule_is_refused(tmp_path, gamma, told):
    with pytest.raises(InputError, match=told):
        weights(tmp_path / "run", gamma=gamma)
