"""Rounds that are taken several at a time give the bytes of rounds taken one by one."""

import pytest

from rlrepro.training import loop
from rlrepro.training.engines.fused.continuous import ContinuousEngine
from rlrepro.training.engines.fused.off_policy import OffPolicyEngine
from toy_runs import ALGORITHMS, STATEFUL, contents, settings_of

PENDULUM = {"id": "Pendulum-v1", "simulator": "compiled", "max_episode_steps": 15}
LANDER = {"id": "LunarLander-v3", "simulator": "compiled", "kwargs": {"continuous": True}}
FALLING = {"schedule": "exponential", "start": 0.01, "decay": 0.97}
RING = {"n_steps": 3, "buffer_size": 90, "learning_rate": FALLING}
NORMALISED = {"normalize": {"observations": True, "rewards": True, "clip_observations": 1.2}}


def on(env, name, **agent):
    return {"agent": ALGORITHMS[name]["agent"] | agent, "env": env}


@pytest.fixture(autouse=True)
def few_rows(monkeypatch):
    monkeypatch.setattr(loop, "UPDATE_ROWS", 7)


def trained(folder, settings):
    folder.mkdir()
    return loop.train(settings, 0, folder), contents(folder)


@pytest.mark.parametrize(
    "layers",
    [
        pytest.param([ALGORITHMS["fused-dqn"], STATEFUL], id="dqn"),
        pytest.param([ALGORITHMS["fused-sac"], STATEFUL], id="sac"),
        pytest.param([on(PENDULUM, "fused-sac", train_freq=1)], id="compiled-sac"),
        pytest.param(
            [on(PENDULUM, "fused-sac", ent_coef=FALLING, action_noise={}, **RING), NORMALISED],
            id="compiled-sac-normalised",
        ),
        pytest.param(
            [on(PENDULUM, "fused-td3", policy_delay=3, gradient_steps=2, **RING), NORMALISED],
            id="compiled-td3",
        ),
        pytest.param([on(LANDER, "fused-td3"), {"reward": {"scale": 0.1}}], id="terminal-states"),
    ],
)
def test_several_rounds_in_one_call_change_no_byte(tmp_path, monkeypatch, layers):
    settings, lengths = settings_of(*layers), []
    kind = OffPolicyEngine if settings.agent.algorithm == "dqn" else ContinuousEngine
    take_rounds = kind.take_rounds
    monkeypatch.setattr(
        kind, "take_rounds", lambda *a: lengths.append(len(a[1])) or take_rounds(*a)
    )
    together = trained(tmp_path / "together", settings)
    monkeypatch.setattr(OffPolicyEngine, "pace", lambda engine: (1, 1))
    assert max(lengths) > 3
    assert together[0]["episodes"] > 0
    assert trained(tmp_path / "singly", settings) == together


@pytest.mark.parametrize("env", [PENDULUM, PENDULUM | {"simulator": "gymnasium"}])
def test_a_run_that_diverges_among_several_rounds_keeps_finite_weights(tmp_path, env):
    rising = {"schedule": "cosine", "start": 1e30, "warmup": 300}
    settings = settings_of(on(env, "fused-sac", learning_rate=rising, learning_starts=0))
    summary, _ = trained(tmp_path / "run", settings)
    untrained = loop.build(settings, 0, tmp_path)[1].weights()
    assert summary["status"] == "diverged"
    assert summary["weights"] == loop.weights_digest(untrained)
