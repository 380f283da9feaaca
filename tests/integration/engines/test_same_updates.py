"""Fused A2C, DQN, SAC and TD3 against Stable-Baselines3, from the same weights and batches.

The plain model is always the engine's own `model.zip`, saved in mid-run. So these tests also show
that it goes on training as it would have, optimisers and counters included.
"""

import numpy as np
import pytest
import torch

from engine_pairs import Fused, give_steps_and_draws, logged_by, record_steps, varied, weights_of
from fused_envs import echo
from rlrepro.training.engines.fused.actions import squash

# Stable-Baselines3 says so of any n-step model that it loads, and then does use `n_steps`.
pytestmark = pytest.mark.filterwarnings("ignore:`n_steps=.` is ignored")

NORMALISED = {"observations": True, "rewards": "window", "window": 40, "clip_observations": 1.5}
REPLAY = {"learning_starts": 10, "train_freq": 20, "gradient_steps": 4, "batch_size": 21}
REPLAY |= {"learning_rate": 2e-3, "gamma": 0.9, "tau": 0.3, "policy_kwargs": {"net_arch": [24, 24]}}
SHARED = {
    "defaults": {},
    "tanh, deep and uneven": {"policy_kwargs": {"net_arch": [33, 7, 130], "activation_fn": "tanh"}},
    # Small inputs: where tanh saturates, its last bit decides SAC's gradient, in torch too.
    "linear": {
        "policy_kwargs": {"net_arch": []},
        "normalize": NORMALISED | {"clip_observations": 0.5},
    },
    "n-step returns in a buffer that has wrapped": {"n_steps": 4, "buffer_size": 50},
    "normalised": {"normalize": NORMALISED | {"clip_rewards": 1.0}, "n_steps": 2},
    "discrete observations": {"seen": "discrete"},
    "dictionary": {"seen": "dict", "normalize": NORMALISED},
}
CONTINUOUS = SHARED | {
    "many actions": {"actions": "matrix"},
    "three critics": {"policy_kwargs": {"n_critics": 3, "net_arch": {"pi": [9], "qf": [256, 5]}}},
    "one critic, with noise": {"policy_kwargs": {"n_critics": 1}, "action_noise": {"sigma": 0.5}},
}
CASES = {
    "dqn": SHARED | {"clipped": {"max_grad_norm": 0.01}},
    "sac": CONTINUOUS
    | {
        "fixed temperature": {"ent_coef": 0.3, "target_update_interval": 2},
        "own start and target": {"ent_coef": "auto_0.2", "target_entropy": 1.5},
    },
    "td3": CONTINUOUS | {"own delay and noise": {"policy_delay": 3, "target_policy_noise": 0.9}},
}


def build(algorithm, actions, seen=None, **agent):
    return Fused(varied(actions, seen) if seen else echo(actions), algorithm=algorithm, **agent)


def assert_same_gradients(networks, model, plain):
    theirs = dict(zip(model.policy.parameters(), plain.policy.parameters(), strict=True))
    for parameter, ours in networks.views(networks.gradient).items():
        expected = theirs[parameter].grad
        np.testing.assert_allclose(ours, expected, atol=1e-4 * expected.abs().max() + 1e-7)


def assert_same_update(fused, plain, before, logged):
    assert abs(weights_of(plain) - before).max() > 1e-3
    np.testing.assert_allclose(fused.engine.weights(), weights_of(plain), rtol=0, atol=1e-5)
    assert logged == pytest.approx(logged_by(plain), rel=1e-4, abs=2e-6)


def compare_off_policy(fused, monkeypatch, prepare=lambda engine: None):
    steps = record_steps(fused, monkeypatch)
    fused.train(1)
    fused.collect()
    prepare(engine := fused.engine)
    plain, before = fused.plain(), engine.weights()
    give_steps_and_draws(plain, fused, steps, monkeypatch)
    critic_gradients = {}
    if hasattr(plain, "critic"):  # the actor's loss adds to them afterwards
        plain.critic.optimizer.register_step_pre_hook(
            lambda *_: critic_gradients.update(
                {p: p.grad.clone() for p in plain.critic.parameters()}
            )
        )
    plain.train(plain.gradient_steps, plain.batch_size)
    for parameter, gradient in critic_gradients.items():
        parameter.grad = gradient

    logged = engine.update()
    logged.pop("exploration_rate", None)
    assert_same_update(fused, plain, before, logged)
    for networks in [engine.policy, engine.critics] if critic_gradients else [engine.network]:
        assert_same_gradients(networks, engine.model, plain)
    if getattr(plain, "log_ent_coef", None) is not None:
        torch.testing.assert_close(engine.model.log_ent_coef, plain.log_ent_coef)
    ends = [info.get("TimeLimit.truncated") for *_, infos in steps for info in infos]
    assert set(ends) == {None, True, False}


@pytest.mark.parametrize(("algorithm", "case"), [(a, case) for a in CASES for case in CASES[a]])
def test_off_policy_weights_gradients_and_diagnostics_match(algorithm, case, monkeypatch):
    actions = {"actions": "discrete" if algorithm == "dqn" else "box"}
    compare_off_policy(build(algorithm, **actions | REPLAY | CASES[algorithm][case]), monkeypatch)


def test_dqn_matches_where_errors_are_beyond_one(monkeypatch):
    def raise_values(engine):
        engine.model.q_net.q_net[-1].bias.data += torch.tensor([3.0, 0.0, -3.0])

    compare_off_policy(build("dqn", "discrete", **REPLAY), monkeypatch, raise_values)


class KernelTanh(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.y = torch.from_numpy(squash(x.detach().numpy(), x.shape[1]))
        return context.y.clone()

    @staticmethod
    def backward(context, slope):
        return slope * (1 - context.y.double() ** 2).float()


def test_sac_matches_at_the_limit_of_a_deviation_given_the_same_last_bit_of_tanh(monkeypatch):
    """Here tanh saturates, so that 1 - a^2 is a few times its rounding error."""
    monkeypatch.setattr(torch, "tanh", KernelTanh.apply)

    def widen(engine):
        engine.model.actor.log_std.bias.data[0] = 2.05

    fused = build("sac", "box", **REPLAY | {"gradient_steps": 1})
    compare_off_policy(fused, monkeypatch, widen)


@pytest.mark.parametrize(
    "case",
    [
        {"actions": "discrete"},
        {"actions": "multi", "normalize_advantage": True, "gae_lambda": 0.8},
        {"actions": "box", "rms_prop_eps": 1e-3, "max_grad_norm": 100, "vf_coef": 0.2},
        {"actions": "matrix", "use_rms_prop": False, "policy_kwargs": {"activation_fn": "relu"}},
        {"actions": "discrete", "seen": "discrete"},
        {"actions": "box", "seen": "dict", "normalize": NORMALISED},
    ],
    ids=str,
)
def test_a2c_weights_gradients_and_diagnostics_match(case, monkeypatch):
    fused = build("a2c", ent_coef=0.05, learning_rate=2e-3, n_steps=7, **case)
    fused.train(2)
    seen, step = [], fused.envs.step
    monkeypatch.setattr(
        fused.envs, "step", lambda a: seen.append(fused.envs.observations) or step(a)
    )
    fused.collect()
    plain, engine = fused.plain(), fused.engine
    buffer, rollout, before = plain.rollout_buffer, engine.rollout, engine.weights()
    for t, observations in enumerate(seen):
        zeros = torch.zeros(3)
        actions = rollout.actions.reshape(7, 3, -1)[t]
        buffer.add(observations, actions, np.zeros(3), np.zeros(3), zeros, zeros)
    for name in ("values", "advantages", "returns"):
        getattr(buffer, name)[:] = getattr(rollout, name).reshape(7, 3)
    plain.train()
    assert_same_update(fused, plain, before, engine.update())
    assert_same_gradients(engine.networks, engine.model, plain)
