"""Environments as people write them: each trains, or is told what to change."""

import json
from contextlib import closing

import imageio.v2 as imageio
import numpy as np
import pytest

from everyday_envs import Licensed
from rlrepro.cli import doctor
from rlrepro.errors import EnvironmentFaultError, InputError
from rlrepro.experiments.settings import EnvSettings
from rlrepro.planning.planner import make_plan
from rlrepro.planning.traits import foreseen_cautions, with_traits
from rlrepro.results.testing import play_test
from rlrepro.results.videos import FrameConverter, film
from rlrepro.training.environments.conformance import check_environments, steps_without_an_end
from rlrepro.training.environments.spaces import stack
from rlrepro.training.environments.supervision import environment_call
from rlrepro.training.loop import train
from rlrepro.workers.pool import LocalPool
from toy_runs import ALGORITHMS, command, contents, settings_of, write_experiment

MASKER = "sb3_contrib.common.wrappers:ActionMasker"


def on(name, **env):
    return {"env": {"id": f"everyday_envs:{name}-v0", **env}}


def baseline_file(folder, **arms):
    file = folder / "own.yaml"
    base = {"env": {"id": "CartPole-v1"}, "agent": {"algorithm": "random"}}
    file.write_text(json.dumps({"base": base, "arms": arms}))
    return file


@pytest.mark.parametrize("limit", [None, 5])  # a time limit's wrapper is the first to stumble
@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("BareReset", "reset returns no info; .* return `observation, info`"),
        ("SeedlessReset", "reset takes no seed and no options; write `def reset"),
        ("FourValues", "step returns four values; return `observation, reward, terminated, "),
    ],
)
def test_the_old_gym_api_is_named_with_its_fix(name, fault, limit):
    with pytest.raises(InputError, match=f"{name} follows the old Gym API. Its {fault}"):
        check_environments(settings_of(on(name, max_episode_steps=limit)))


def test_a_wrapper_may_make_up_for_the_old_api():
    settings = settings_of(on("FourValues", wrappers=["everyday_envs:FiveValues"]))
    assert check_environments(settings) is None


def test_plan_refuses_the_old_api(tmp_path):
    output = command(tmp_path, "plan", baseline_file(tmp_path, a=on("FourValues")), status=2)
    assert "arms.a: env: FourValues follows the old Gym API" in " ".join(output.split())


def test_rewards_in_any_form_train_as_plain_ones_do(tmp_path):
    tested = []
    for name in ("Thermostat", "RaggedRewards"):
        (tmp_path / name).mkdir()
        train(settings := settings_of(ALGORITHMS["fused"], on(name)), 0, tmp_path / name)
        tested.append(play_test(settings, 0, tmp_path / name))
    assert contents(tmp_path / "RaggedRewards") == contents(tmp_path / "Thermostat")
    assert tested[0] == tested[1]


def test_two_rewards_are_named(tmp_path):
    with pytest.raises(EnvironmentFaultError, match=r"reward \(.*, 1.0\), which is not one number"):
        train(settings_of(ALGORITHMS["fused"], on("TwoRewards")), 0, tmp_path)


def test_observations_of_two_shapes_are_named():
    space = Licensed.observation_space
    with pytest.raises(EnvironmentFaultError, match=r"of shape \(2,\), but .* shape \(1,\)"):
        stack(space, [np.zeros(1), np.zeros(2)])


def test_an_error_of_the_harness_is_not_blamed_on_the_environment():
    harness = {
        "__name__": "rlrepro.training.environments.training",
        "environment_call": environment_call,
    }
    faulty = "with environment_call:\n    [][0]"
    with pytest.raises(IndexError):
        exec(faulty, harness)
    with pytest.raises(EnvironmentFaultError, match="the environment raised IndexError"):
        exec(faulty, harness | {"__name__": "my_env"})


@pytest.mark.parametrize(
    ("n_envs", "message"),
    [
        (1, "validation opens a second copy .* no free seat. .*validation_episodes: 0"),
        (2, "n_envs is 2, so training opens a second copy .* `env.processes: 2`"),
    ],
)
def test_a_simulator_that_opens_once_is_told_the_way_out(n_envs, message):
    with pytest.raises(InputError, match=message):
        check_environments(settings_of(on("Licensed", n_envs=n_envs)))
    assert not Licensed.seats


@pytest.mark.parametrize(
    "way_out", [{"evaluation": {"validation_episodes": 0}}, {"env": {"n_envs": 2, "processes": 2}}]
)
def test_the_ways_out_work(tmp_path, way_out):
    settings = settings_of(ALGORITHMS["fused"], on("Licensed", n_envs=1), way_out)
    check_environments(settings)
    assert train(settings, 0, tmp_path)["status"] == "finished"


def test_doctor_finds_what_only_a_run_would(tmp_path, monkeypatch):
    monkeypatch.setattr(doctor, "ENDLESS", 500)
    learner = {"agent": {"algorithm": "ppo"}, "steps": 9}
    arms = {"once": on("Licensed") | learner, "endless": on("Forever"), "grey": on("Grey")}
    with closing(LocalPool(1)) as pool:
        checks = list(doctor.examine_plan(make_plan(baseline_file(tmp_path, **arms)), pool))
    once, endless = (check.finding for check in checks if check.status != "ok")
    assert once.startswith("once: env: validation opens a second copy")
    assert "(arm endless): episodes do not end within 500 random steps" in endless
    assert checks[-1].finding.endswith("(arm grey) draws frames of 64 x 48 pixels")


def test_a_time_limit_ends_an_endless_episode():
    limited = EnvSettings(id="everyday_envs:Forever-v0", max_episode_steps=10**6)
    assert steps_without_an_end(limited, 50, 9) == 0


def test_an_ignored_seed_gets_a_caution(tmp_path):
    plan = with_traits(make_plan(baseline_file(tmp_path, own=on("Unseeded"))))
    [caution] = foreseen_cautions(plan)
    assert "The environment of own ignores its seed" in caution


def test_frames_from_zero_to_one_give_a_light_video(tmp_path):
    settings = make_plan(baseline_file(tmp_path, a=on("Grey"))).arm("a").settings
    film(settings, 0, tmp_path, {"episode": 0, "length": 8}, "grey", tmp_path / "a.mp4")
    assert imageio.mimread(tmp_path / "a.mp4")[-1][100:].mean() == pytest.approx(204, abs=3)


@pytest.mark.parametrize(
    "frame",
    [
        np.full((6, 8, 3), 0.8, np.float32),
        np.full((6, 8, 3), 204.0),
        np.full((6, 8, 4), 204),
        np.full((3, 6, 8), 204, np.uint8),
        np.full((6, 8, 1), 0.8),
        np.full((6, 8), 204).tolist(),
    ],
)
def test_every_form_of_a_frame_gives_the_same_picture(frame):
    np.testing.assert_array_equal(FrameConverter()(frame), np.full((6, 8, 3), 204))


def test_a_dark_frame_of_a_bright_film_stays_dark_and_none_is_no_frame():
    develop = FrameConverter()
    develop(np.full((6, 8, 3), 204.0))
    assert np.max(develop(np.ones((6, 8, 3)))) == 1
    with pytest.raises(EnvironmentFaultError, match="render returned None"):
        develop(None)


def test_a_wrapper_gets_the_function_that_a_path_names(tmp_path):
    pytest.importorskip("sb3_contrib")
    masker = {"wrapper": MASKER, "kwargs": {"action_mask_fn": "everyday_envs:only_heating"}}
    agent = {"algorithm": "sb3_contrib:MaskablePPO", "n_steps": 16, "batch_size": 16, "n_epochs": 1}
    base = {"env": {"id": "toy_envs:Walk-v0", "wrappers": [masker]}, "agent": agent, "steps": 64}
    arm = make_plan(write_experiment(tmp_path, {"a": {}}, base=base)).arm("a")
    assert "everyday_envs.py" in arm.sources
    train(arm.settings, 0, tmp_path)
    assert all(row["length"] < 13 for row in play_test(arm.settings, 0, tmp_path))  # off the edge


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [
        ({"wrapper": "gymnasium.wrappers:TimeLimit"}, "TimeLimit raised TypeError"),
        ({"wrapper": "everyday_envs:only_heating"}, "must return an environment"),
        (
            {"wrapper": "gymnasium.wrappers:TransformReward", "kwargs": {"func": "math:sine"}},
            "cannot import math:sine",
        ),
    ],
)
def test_a_wrapper_is_blamed_for_its_own_fault(wrapper, message):
    with pytest.raises(InputError, match=rf"base\.env\.wrappers\.0: .*{message}"):
        settings_of({"env": {"wrappers": [wrapper]}})
