"""Whole runs in compiled simulators."""

import shutil

import pytest

import rlrepro
from rlrepro.errors import EnvironmentFaultError, InputError
from rlrepro.experiments.seeds import Stream
from rlrepro.planning.planner import make_plan
from rlrepro.store.keys import training_inputs
from rlrepro.training.environments.compiled_training import CompiledEnvs
from rlrepro.training.episodes import play
from rlrepro.training.loop import train
from rlrepro.training.policy import Policy
from rlrepro.training.simulators.catalogue import BEHAVIOUR
from toy_runs import ALGORITHMS, contents, log_of, settings_of, write_experiment

FUSED = ALGORITHMS["fused"]
NORMALISED = {"normalize": {"observations": True, "rewards": "returns"}}
STAGES = {
    "curriculum": [
        {"name": "moon", "kwargs": {"gravity": -3}, "max_steps": 100},
        {"name": "earth"},
    ]
}
SHAPED = {
    "reward": {"terms": {"rise": {"function": "simulated:height", "ramp": {"end": 250}}}},
    "normalize": {"rewards": "window", "window": 50},
}


def compiled(name, limit=30, **env):
    return {"env": {"id": name, "simulator": "compiled", "max_episode_steps": limit, **env}}


def agent(name):
    return {"agent": ALGORITHMS[name]["agent"]}


LANDER, PENDULUM = compiled("LunarLander-v3", 70), compiled("Pendulum-v1")


def trained(folder, settings, seed=0):
    folder.mkdir(exist_ok=True)
    return train(settings, seed, folder)


@pytest.mark.parametrize(
    "layers",
    [
        pytest.param([FUSED, LANDER, NORMALISED, STAGES], id="lander"),
        pytest.param([FUSED, PENDULUM, {"reward": {"scale": 0.1}}], id="pendulum"),
        pytest.param([agent("fused-a2c"), compiled("simulated:Boat-v0", 12)], id="own"),
        pytest.param(
            [FUSED, compiled("CartPole-v1", n_envs=700), {"agent": {"batch_size": 4000}}], id="wide"
        ),
    ],
)
def test_a_rollout_in_one_kernel_has_the_bits_of_one_stepped_from_python(
    tmp_path, monkeypatch, layers
):
    settings, step, calls = settings_of(*layers), CompiledEnvs.step, []
    monkeypatch.setattr(CompiledEnvs, "step", lambda *given: calls.append(1) or step(*given))
    summary = trained(tmp_path / "kernel", settings)
    assert len(calls) == (64 if settings.curriculum else 0)  # until the last stage
    monkeypatch.setattr(CompiledEnvs, "steps_in_kernel", False)
    assert trained(tmp_path / "python", settings) == summary
    assert contents(tmp_path / "python") == contents(tmp_path / "kernel")
    assert summary["episodes"] > 1


@pytest.mark.parametrize(
    "layers",
    [
        pytest.param([FUSED, LANDER, NORMALISED, STAGES], id="fused"),
        pytest.param([FUSED, LANDER, SHAPED], id="shaped"),
        pytest.param([agent("ppo"), LANDER, SHAPED, STAGES], id="stock"),
        pytest.param([agent("dqn"), compiled("CartPole-v1"), NORMALISED], id="stock-dqn"),
        pytest.param([agent("fused-sac"), PENDULUM, NORMALISED], id="fused-sac"),
    ],
)
def test_a_resumed_run_ends_in_the_same_bytes(tmp_path, layers):
    settings = settings_of(*layers)
    whole = trained(tmp_path / "whole", settings)
    broken = shutil.copytree(tmp_path / "whole", tmp_path / "broken")
    max(broken.glob("checkpoints/*.ckpt"), key=lambda file: int(file.stem)).unlink()
    assert trained(broken, settings) == whole
    assert b'"resumed_from": null' not in (broken / "progress.json").read_bytes()
    assert contents(broken) == contents(tmp_path / "whole")
    assert (whole["status"], whole["exact"]) == ("finished", True)


def test_a_fault_inside_a_rollout_is_the_environments(tmp_path):
    probe = compiled("simulated:Probe-v0", kwargs={"fault": 1})
    with pytest.raises(EnvironmentFaultError, match="non-finite reward"):
        trained(tmp_path, settings_of(FUSED, probe))


def test_a_run_that_diverges_is_reported_and_can_still_be_scored(tmp_path):
    settings = settings_of(FUSED, PENDULUM, {"agent": {"learning_rate": 1e30}})
    assert trained(tmp_path, settings)["status"] == "diverged"
    assert len(play(rlrepro.load(tmp_path), settings, 0, Stream.TEST, range(3))) == 3


@pytest.mark.parametrize(
    "layers",
    [
        pytest.param([FUSED, LANDER, NORMALISED], id="lander"),
        pytest.param([FUSED, compiled("CartPole-v1", 500)], id="cartpole"),
        pytest.param([agent("fused-td3"), PENDULUM, NORMALISED], id="td3"),
    ],
)
def test_episodes_side_by_side_have_the_bits_of_episodes_in_turn(tmp_path, monkeypatch, layers):
    settings = settings_of(*layers)
    trained(tmp_path, settings)
    policy, together, sizes = rlrepro.load(tmp_path), Policy.together, []
    monkeypatch.setattr(Policy, "together", lambda p, x: sizes.append(len(x)) or together(p, x))
    for stream in Stream.TEST, Stream.VALIDATION:
        sizes.clear()
        rows = play(policy, settings, 0, stream, range(21))
        assert max(sizes) == 16
        assert rows == [play(policy, settings, 0, stream, [n])[0] for n in range(21)]
    logged = log_of(tmp_path, "validation")[-1]["return"]
    assert logged == (rows[0]["return"] + rows[1]["return"]) / 2


def test_an_unknown_environment_plays_its_episodes_in_turn(tmp_path, monkeypatch):
    settings = settings_of(FUSED)
    monkeypatch.delattr(Policy, "together")
    trained(tmp_path, settings)
    assert len(play(rlrepro.load(tmp_path), settings, 0, Stream.TEST, range(3))) == 3


def test_the_plan_advises_refuses_and_keys_the_simulator(tmp_path):
    base = {"env": {"id": "simulated:Boat-v0"}, "agent": {"engine": "sb3"}}
    arms = {"plain": {}, "fast": {"env": {"simulator": "compiled"}}}
    plan = make_plan(write_experiment(tmp_path, arms, base=base))
    plain, fast = plan.arm("plain"), plan.arm("fast")
    assert "env.simulator: compiled" in plain.advice[0]
    assert not fast.advice
    assert training_inputs(fast)["behaviour"]["simulators"] == BEHAVIOUR
    assert "simulators" not in training_inputs(plain)["behaviour"]
    assert "numba" in fast.libraries.keys() - plain.libraries.keys()
    assert list(fast.sources) == ["simulated.py"]
    arms["fast"]["env"]["processes"] = 2
    with pytest.raises(InputError, match=r"arms\.fast: env\.processes"):
        make_plan(write_experiment(tmp_path, arms, base=base))
