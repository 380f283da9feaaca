"""Atari on the real emulator: lives and clipped rewards to learn from, whole games to score."""

import json
import shutil

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.atari_wrappers import AtariWrapper
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecTransposeImage

from rlrepro.errors import InputError
from rlrepro.experiments.settings import Settings
from rlrepro.experiments.sources import ATARI_WRAPPER
from rlrepro.planning.planner import make_plan
from rlrepro.planning.traits import foreseen_cautions, with_traits
from rlrepro.results.testing import play_test
from rlrepro.store.keys import dependencies
from rlrepro.training import checkpoints
from rlrepro.training.environments.training import TrainingEnvs
from rlrepro.training.loop import train
from toy_runs import contents, log_of, settings_of

pytest.importorskip("ale_py")
GAME = "QbertNoFrameskip-v4"  # four short lives, and 25 points at a time
STACK = {"wrapper": "gymnasium.wrappers:FrameStackObservation", "kwargs": {"stack_size": 4}}
PADDED = STACK | {"kwargs": {"stack_size": 4, "padding_type": "zero"}}


def planned(folder, env, agent=None):
    file = folder / "game.yaml"
    base = {"env": env, "agent": agent, "steps": 99, "evaluation": {"episodes": 1}}
    file.write_text(json.dumps({"base": base, "arms": {"a": {}}}))
    return make_plan(file)


@pytest.mark.parametrize("way", [{"atari": True}, {"wrappers": [ATARI_WRAPPER, PADDED]}])
def test_training_sees_what_stable_baselines3_does_and_logs_what_its_monitor_does(way):
    envs = TrainingEnvs(Settings.model_validate({"env": {"id": GAME, **way}, "steps": 1}), 0)
    monitor = Monitor(gym.make(GAME))
    theirs = VecTransposeImage(VecFrameStack(DummyVecEnv([lambda: AtariWrapper(monitor)]), 4))
    theirs.seed(envs.state.running[0].seed)
    np.testing.assert_array_equal(envs.observations, theirs.reset())
    chance, lives, taught = np.random.default_rng(0), 0, 0.0
    while not envs.episode_rows:
        step = envs.step(actions := chance.integers(6, size=1))
        seen, rewards, dones, [info] = theirs.step(actions)
        assert (step.rewards, step.dones) == (rewards, dones)
        for ending in step.endings:
            np.testing.assert_array_equal(ending.observation, info["terminal_observation"])
            assert not ending.truncated
        if not envs.episode_rows:  # the next game has a seed of its own
            np.testing.assert_array_equal(step.observations, seen)
        lives, taught = lives + dones.sum(), taught + rewards.sum()
    [row] = envs.episode_rows
    assert lives == 4
    assert row["return"] == monitor.get_episode_rewards()[0] >= 25 * taught > 0


def test_the_wrapper_scores_whole_games_without_a_caution(tmp_path):
    plan = planned(tmp_path, {"id": GAME, "wrappers": [ATARI_WRAPPER]}, {"algorithm": "random"})
    [game] = play_test(plan.arm("a").settings, 0, tmp_path)
    assert game["info.lives"] == 0
    assert game["return"] > 0 == game["return"] % 25
    assert dependencies(plan.arm("a"))["behaviour"]["atari"] == 2


@pytest.mark.long
def test_neither_way_gets_a_caution(tmp_path):
    for way in ({"atari": True}, {"wrappers": [ATARI_WRAPPER]}):
        plan = with_traits(planned(tmp_path, {"id": GAME, **way}))
        assert foreseen_cautions(plan) == []


@pytest.mark.parametrize("way", [{"atari": True}, {"wrappers": [ATARI_WRAPPER, STACK]}])
def test_stacked_frames_get_a_cnn_and_the_libraries_are_in_the_key(tmp_path, way):
    arm = planned(tmp_path, {"id": GAME, **way}).arm("a")
    assert "image observations" in arm.engine_reason
    assert {"ale-py", "opencv-python-headless"} <= arm.libraries.keys()


def test_frames_are_skipped_once_and_the_time_limit_counts_actions(tmp_path):
    env = {"id": "ALE/Qbert-v5", "atari": {"noop_max": 0}, "max_episode_steps": 10}
    settings = planned(tmp_path, env, {"algorithm": "random"}).arm("a").settings
    [game] = play_test(settings, 0, tmp_path)
    assert game["length"] == 10
    assert game["info.episode_frame_number"] == 4 * (10 + 2)  # two actions start a game
    doubled = planned(tmp_path, {"id": "ALE/Qbert-v5", "wrappers": [ATARI_WRAPPER]}).arm("a")
    assert "an action lasts 16 frames" in doubled.advice[0]


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"id": "CartPole-v1"}, "atari: CartPole-v1 is not an Atari game"),
        ({"wrappers": [ATARI_WRAPPER]}, "env.(atari: it brings its own|wrappers.0)"),
        ({"kwargs": {"frameskip": 2}}, "write atari.frame_skip"),
        ({"kwargs": {"obs_type": "ram"}}, "remove kwargs.obs_type"),
        ({"id": "ALE/Pnog-v5"}, "did you mean 'ALE/Pong-v5'"),
    ],
)
def test_what_does_not_go_with_the_setting_is_refused(tmp_path, env, message):
    with pytest.raises(InputError, match=message):
        planned(tmp_path, {"id": GAME, "atari": True} | env)


@pytest.mark.long
def test_a_run_resumes_in_a_later_life_to_the_same_bytes(tmp_path):
    env = {"id": "ALE/Breakout-v5", "atari": {"screen_size": 36}, "n_envs": 1}  # sticky actions
    agent = {"algorithm": "dqn", "train_freq": 20, "batch_size": 4, "device": "cpu"}
    schedule = {"steps": 400, "checkpoint_every": 100, "evaluation": {"validation_episodes": 0}}
    settings = settings_of({"env": env, "agent": agent | {"exploration_final_eps": 1}}, schedule)
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    whole.mkdir()
    summary = train(settings, 0, whole)
    shutil.copytree(whole, broken)
    (broken / "checkpoints" / "300.ckpt").unlink()
    state, _ = checkpoints.latest(broken, print).envs
    assert state["running"][0]["number"] > 5 * state["episodes"]
    assert train(settings, 0, broken) == summary
    assert summary["exact"]
    assert contents(broken) == contents(whole)
    assert {row["info.lives"] for row in log_of(whole, "episodes")} == {0}


def test_other_stacks_of_images_are_told_of_the_wrapper_that_merges_them(tmp_path):
    env = {"id": "toy_envs:Walk-v0", "kwargs": {"seen": "image"}, "wrappers": [STACK]}
    assert "add the wrapper rlrepro:MergeFrames" in planned(tmp_path, env).arm("a").advice[0]
    with pytest.raises(InputError, match="add the wrapper rlrepro:MergeFrames"):
        planned(tmp_path, env, {"policy": "CnnPolicy"})
    merged = planned(tmp_path, env | {"wrappers": [STACK, "rlrepro:MergeFrames"]}).arm("a")
    assert TrainingEnvs(merged.settings, 0).observations.shape == (1, 12, 36, 36)
