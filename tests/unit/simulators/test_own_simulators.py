"""The public interface, and what a compiled simulator refuses."""

import subprocess
import sys
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from rlrepro.errors import DivergedError, EnvironmentFaultError, InputError
from rlrepro.experiments.settings import Settings
from rlrepro.training.environments.compiled import check_simulator, simulator_advice
from rlrepro.training.environments.probing import facts_of
from rlrepro.training.environments.training import TrainingEnvs
from simulated import BOAT


def settings_of(env, **others):
    return Settings(env={"id": "CartPole-v1", "simulator": "compiled"} | env, steps=1, **others)


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_the_manuals_example_is_a_sound_gymnasium_environment():
    check_env(gym.make("Boat-v0", current=0.1).unwrapped)


CASES = {
    "example": ({"id": "simulated:Boat-v0", "kwargs": {"current": 0.05}}, {}),
    "numbered": (
        {"id": "simulated:Probe-v0", "numbered": True},
        {"reward": {"terms": {"steps": {"weight": 0.5, "ramp": {"end": 300}}}}},
    ),
    "normalised": (
        {"max_episode_steps": 20},
        {"normalize": {"observations": True, "rewards": "returns", "clip_observations": 1.5}},
    ),
    "window": (
        {"id": "Pendulum-v1", "max_episode_steps": 15},
        {"normalize": {"rewards": "window", "window": 50}, "reward": {"scale": 0.1}},
    ),
    "curriculum": (
        {"id": "simulated:Boat-v0", "max_episode_steps": 12},
        {
            "curriculum": [
                {"name": "near", "options": {"reach": 0.1}, "until": {"fuel": {"at_least": 0}}}
                | {"window": 4},
                {"name": "stream", "kwargs": {"current": 0.2}, "max_steps": 90},
                {"name": "last"},
            ]
        },
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_an_engine_sees_the_same_steps_in_either_simulator(case):
    env, others = CASES[case]
    compiled, plain = (
        TrainingEnvs(settings_of(env | {"n_envs": 3, "simulator": simulator}, **others), 7)
        for simulator in ("compiled", "gymnasium")
    )
    assert type(compiled) is not type(plain)
    close = {"rtol": 1e-4, "atol": 1e-5}
    np.testing.assert_allclose(compiled.observations, plain.observations, **close)
    plain.action_space.seed(0)
    for _ in range(120):
        actions = np.array([plain.action_space.sample() for _ in range(3)])
        ours, theirs = compiled.step(actions), plain.step(actions)
        for one, other in zip(ours[:3], theirs[:3], strict=True):
            np.testing.assert_allclose(one, other, **close)
        for one, other in zip(ours.endings, theirs.endings, strict=True):
            assert (one.env, one.truncated) == (other.env, other.truncated)
            np.testing.assert_allclose(one.observation, other.observation, **close)
        np.testing.assert_allclose(compiled.state.raw, plain.state.raw, **close)
        np.testing.assert_allclose(compiled.raw_rewards, plain.raw_rewards, **close)
    assert len(plain.episode_rows) >= 3
    assert compiled.episode_rows == [pytest.approx(row, abs=1e-3) for row in plain.episode_rows]
    assert compiled.stage_rows == [pytest.approx(row) for row in plain.stage_rows]
    assert len(plain.stage_rows) == (2 if case == "curriculum" else 0)
    # A replay buffer and a saved policy normalise with these.
    for scaler, sample in ("observation_scaler", plain.state.raw), ("reward_scaler", np.ones(3)):
        one, other = (getattr(envs.state, scaler)(sample) for envs in (compiled, plain))
        np.testing.assert_allclose(one, other, **close)


@pytest.mark.parametrize(
    ("fault", "message"),
    [(1, "non-finite reward"), (2, "non-finite observation"), (3, "raised IndexError")],
)
def test_a_fault_in_compiled_code_is_the_environments(fault, message):
    envs = TrainingEnvs(settings_of({"id": "simulated:Probe-v0", "kwargs": {"fault": fault}}), 0)
    for _ in range(2):
        envs.step([[0, 0]])
    with pytest.raises(EnvironmentFaultError, match=message):
        envs.step([[0, 0]])


def test_a_non_finite_action_is_a_divergence():
    with pytest.raises(DivergedError):
        TrainingEnvs(settings_of({"id": "Pendulum-v1"}), 0).step([[np.nan]])


@pytest.mark.parametrize(
    ("name", "message"), [("CarelessBoat", "global generator"), ("PythonBoat", "cannot compile")]
)
def test_functions_that_cannot_be_compiled_soundly_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        TrainingEnvs(settings_of({"id": f"simulated:{name}-v0"}), 0)


WRAPPED = {"wrappers": ["gymnasium.wrappers:TimeAwareObservation"]}
REFUSALS = {
    "env.wrappers: .*TimeAwareObservation": (WRAPPED, {}),
    "env.processes": ({"processes": 2}, {}),
    "env.numbered": ({"numbered": True}, {}),
    "env.pass_seed": ({"pass_seed": True}, {}),
    "env.simulator: FrozenLake-v1 has no": ({"id": "FrozenLake-v1"}, {}),
    "env.simulator: simulated:LongPole-v0 has no": ({"id": "simulated:LongPole-v0"}, {}),
    "env.options.lwo: .*low": ({"options": {"lwo": 1}}, {}),
    "env.kwargs.g: .*'ten'": ({"id": "Pendulum-v1", "kwargs": {"g": "ten"}}, {}),
    "curriculum.0.self_play": ({}, {"curriculum": [{"name": "a", "self_play": True}]}),
    "curriculum.0.options.level": ({}, {"curriculum": [{"name": "a", "options": {"level": 1}}]}),
    "evaluation.validation_env.wrappers": ({}, {"evaluation": {"validation_env": WRAPPED}}),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_what_a_compiled_simulator_cannot_do_is_refused_by_name(message):
    env, others = REFUSALS[message]
    with pytest.raises(InputError, match=f"^{message}"):
        check_simulator(settings_of(env, **others))


def test_test_episodes_always_use_gymnasium():
    settings = settings_of({}, evaluation={"env": WRAPPED})
    check_simulator(settings)
    assert settings.validation_env.simulator == "compiled"
    assert settings.test_env.simulator == "gymnasium"
    with pytest.raises(ValueError, match="always use Gymnasium"):
        settings_of({}, evaluation={"env": {"simulator": "Compiled"}})


def test_only_an_arm_that_could_use_a_simulator_is_told_of_it():
    def advice(env, **others):
        settings = settings_of({"simulator": "gymnasium"} | env, **others)
        return simulator_advice(settings, facts_of(settings.env))

    assert "env.simulator: compiled" in advice({})[0]
    assert advice({"id": "simulated:Boat-v0"})
    assert not advice({"simulator": "compiled"})
    assert not advice(WRAPPED)
    assert not advice({"id": "FrozenLake-v1"})
    assert not advice({}, agent={"algorithm": "random"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observation_space": gym.spaces.Discrete(3)}, "observation_space"),
        ({"action_space": gym.spaces.Discrete(3, start=1)}, "action_space"),
        ({"state_size": 1}, "state_size 1"),
        ({"options": {"current": 1}}, "current is both"),
        ({"parameters": {"mode": "fast"}}, "mode: .*numbers"),
    ],
)
def test_a_wrong_declaration_is_named(change, message):
    with pytest.raises(InputError, match=message):
        replace(BOAT, **change)


def test_planning_a_compiled_arm_needs_neither_numba_nor_torch():
    code = """
import sys
from rlrepro.training.environments.compiled import Settings, check_simulator
check_simulator(Settings(env={"id": "LunarLander-v3", "simulator": "compiled"}, steps=1))
assert not {"numba", "torch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
