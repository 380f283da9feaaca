"""Schedules, shaping, normalisation, curricula and seeds against answers known on paper."""

import math

import numpy as np
import pytest
from stable_baselines3.common.running_mean_std import RunningMeanStd

from rlrepro.experiments.schedule_settings import Adaptive, Cosine, Exponential, Linear
from rlrepro.experiments.seeds import Stream, derive
from rlrepro.experiments.settings import NormalizeSettings, Stage
from rlrepro.training.environments.curriculum import Curriculum
from rlrepro.training.environments.normalization import Moments, RewardScaler
from rlrepro.training.environments.training import TrainingEnvs
from rlrepro.training.schedules import Clock, smoothed_variance, value_at
from toy_runs import settings_of

LINEAR = Linear(schedule="linear", start=0.2, end=0.05)
DECAY = Exponential(schedule="exponential", start=0.02, decay=0.9995, floor=0.001)
COSINE = Cosine(schedule="cosine", start=3e-4, end=1e-5, warmup=200)
ADAPTIVE = Adaptive(schedule="adaptive", low=0.9, high=0.98)


def at(step):
    return Clock(step=step, progress=step / 1000)


@pytest.mark.parametrize(
    ("schedule", "clock", "value"),
    [
        (0.3, at(700), 0.3),
        (LINEAR, at(0), 0.2),
        (LINEAR, at(400), 0.14),
        (LINEAR, at(1000), 0.05),
        (DECAY, Clock(), 0.02),
        (DECAY, Clock(updates=1000), 0.02 * 0.9995**1000),
        (DECAY, Clock(updates=10**10), 0.001),
        (COSINE, at(0), 0),
        (COSINE, at(50), 7.5e-5),
        (COSINE, at(200), 3e-4),
        (COSINE, at(400), 1e-5 + 2.9e-4 * (1 + math.sqrt(0.5)) / 2),
        (COSINE, at(600), 1.55e-4),
        (COSINE, at(1000), 1e-5),
        (ADAPTIVE, Clock(), 0.98),
        (ADAPTIVE, Clock(explained_variance=0.25), 0.96),
        (ADAPTIVE, Clock(explained_variance=1), 0.9),
    ],
)
def test_schedules(schedule, clock, value):
    assert value_at(schedule, clock) == pytest.approx(value, rel=1e-12)


@pytest.mark.parametrize(("latest", "average"), [(1, 0.55), (-40, 0.45), (math.nan, 0.5)])
def test_adaptive_lambda_follows_a_bounded_average(latest, average):
    agent = settings_of({"agent": {"gae_lambda": {"schedule": "adaptive"}}}).agent
    assert smoothed_variance(agent, 0.5, latest) == pytest.approx(average)


def counter(*layers, n_envs=1, seed=0):
    return TrainingEnvs(
        settings_of({"env": {"id": "toy_envs:Counter-v0", "n_envs": n_envs}}, *layers), seed
    )


def rewards(envs, steps):
    return [envs.step(np.zeros(envs.n_envs, int)).rewards[0] for _ in range(steps)]


def test_terms_are_ramped_multiplied_and_logged_while_the_score_stays_unshaped():
    terms = {
        "bonus": {"weight": 2, "ramp": {"start": 1, "end": 3}, "multipliers": {"late": 10}},
        "progress": {"weight": -3, "function": "toy_envs:progress_made"},
    }
    envs = counter({"reward": {"scale": 0.5, "environment": 7, "terms": terms}})
    # After 0 to 3 steps the bonus pays 0, 0, 1 * 10 and 2 * 10, beside 7 - 3 a step.
    assert rewards(envs, 4) == [2, 2, 7, 12]
    row = envs.episode_rows[0]
    assert (row["return"], row["shaped_return"]) == (4, 23)
    assert (row["term.bonus"], row["term.progress"]) == (30, -12)


def test_a_stage_sets_arguments_options_and_weights_from_the_next_episode_on():
    stages = [
        {"name": "easy", "max_steps": 6, "options": {"level": 1}},
        {"name": "hard", "kwargs": {"pay": 5}, "options": {"level": 2}, "weights": {"bonus": 0}},
    ]
    envs = counter({"curriculum": stages, "reward": {"terms": {"bonus": {"weight": 2}}}})
    assert rewards(envs, 12) == [3] * 8 + [5] * 4
    assert [(row["stage"], row["info.level"]) for row in envs.episode_rows] == [
        ("easy", 1),
        ("easy", 1),
        ("hard", 2),
    ]
    [row] = envs.stage_rows
    assert (row["step"], row["reason"], row["episodes"], row["return"]) == (6, "max_steps", 1, 4)


def test_a_stage_ends_when_every_threshold_holds_over_a_full_window_of_its_own_episodes():
    until = {"return": {"at_least": 5}, "win": {"at_least": 0.5}, "length": {"at_most": 10}}
    curriculum = Curriculum([Stage(name=name, until=until, window=2) for name in "abc"])
    episodes = [(0, 9, 0, 5), (0, 9, 0, 5), (0, 9, 1, 30), (0, 1, 1, 5), (0, 9, 0, 5)]
    episodes += [(0, 9, 1, 5), (1, 9, 1, 5), (1, 9, 1, 5), (2, 9, 1, 5), (2, 9, 1, 5)]
    moves = []
    for step, (stage, total, win, length) in enumerate(episodes, 1):
        curriculum.record(stage, {"return": total, "info.win": win, "length": length})
        moves += filter(None, [curriculum.advance(step)])
    assert [(m["stage"], m["start"], m["step"], m["reason"], m["return"]) for m in moves] == [
        ("a", 0, 5, "thresholds", 5),
        ("b", 5, 8, "thresholds", 9),
    ]


def test_window_normalisation_forgets_old_rewards_and_clips():
    scaler = RewardScaler(NormalizeSettings(rewards="window", window=7, clip_rewards=2), 2, 0.99)
    seen = np.random.default_rng(0).normal(50, 4, (33, 2))
    for batch in seen:
        scaler.add(batch, np.zeros(2, bool))
    window = seen.ravel()[-7:]
    probes = window.mean() + window.std() * np.array([-9, 0, 1.5])
    assert scaler(probes) == pytest.approx([-2, 0, 1.5], abs=1e-5)


def test_return_normalisation_divides_by_the_deviation_of_discounted_returns():
    scaler = RewardScaler(NormalizeSettings(rewards=True), 1, 0.5)
    for done in (False, False, True, False):
        scaler.add(np.ones(1), np.array([done]))
    assert scaler(np.ones(1)) == pytest.approx(1 / np.std([1, 1.5, 1.75, 1]), rel=1e-3)


def test_moments_match_stable_baselines3s():
    ours, theirs = Moments(np.zeros(3), np.ones(3)), RunningMeanStd(shape=(3,))
    for batch in np.random.default_rng(0).normal(5, 2, (20, 4, 3)):
        ours.add(batch)
        theirs.update(batch)
    np.testing.assert_allclose([ours.mean, ours.variance], [theirs.mean, theirs.var], rtol=1e-12)


def test_only_a_time_limit_that_is_not_terminal_asks_for_a_bootstrap():
    for limit, truncated in ((3, True), (4, False)):
        envs = counter({"env": {"max_episode_steps": limit}})
        rewards(envs, limit - 1)
        step = envs.step(np.zeros(1, int))
        [ending] = step.endings
        assert (ending.truncated, ending.observation, step.observations) == (truncated, limit, 0)


def test_episodes_are_numbered_and_seeded_apart_across_runs_and_copies():
    seeds = []
    for seed in (0, 1):
        envs = counter({"env": {"numbered": True}}, n_envs=3, seed=seed)
        rewards(envs, 8)
        assert [row["info.episode"] for row in envs.episode_rows] == list(range(6))
        assert envs.episode_rows[5]["info.seed"] == derive(seed, Stream.TRAINING, 2, 1)
        seeds += [row["info.seed"] for row in envs.episode_rows]
    assert len(set(seeds)) == 12


def test_an_environment_is_told_the_runs_seed_only_if_it_asks():
    asking, other = (counter({"env": {"pass_seed": on}}, n_envs=2, seed=7) for on in (True, False))
    for envs in (asking, other):
        rewards(envs, 8)
    assert [row["info.run_seed"] for row in asking.episode_rows] == [7] * 4
    assert "info.run_seed" not in other.episode_rows[0]


def test_seed_streams_cannot_overlap():
    for stream in Stream:
        assert {derive(7, stream, 0, episode) >> 29 for episode in range(200)} == {stream}
