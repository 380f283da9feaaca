"""The fused update against Stable-Baselines3's, from the same weights, rollout and order."""

import copy

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from torch import nn

from engine_pairs import BufferedPPO
from fused_envs import ACTIONS, Echo, build, echo, train
from rlrepro.training.engines.fused.rollout import collect_rollout

pytestmark = pytest.mark.filterwarnings("ignore:You have specified a mini-batch size")

CASES = {
    "defaults": {},
    "relu, deep and uneven": {
        "policy_kwargs": {
            "net_arch": {"pi": [33, 7, 130], "vf": [256, 5]},
            "activation_fn": nn.ReLU,
        }
    },
    "linear": {"policy_kwargs": {"net_arch": [], "ortho_init": False, "log_std_init": -1}},
    "value clipping": {"clip_range_vf": 0.05, "vf_coef": 0.9},
    "target_kl": {"target_kl": 0.001, "n_epochs": 30},
    "a last minibatch of one": {"batch_size": 19},
    "one short minibatch": {"batch_size": 500, "n_epochs": 6},
    "unnormalised and unclipped": {"normalize_advantage": False, "max_grad_norm": 1e3},
    "schedules": {"learning_rate": lambda left: 4e-3 * left, "clip_range": lambda left: left / 10},
}


def pair(actions, **changes):
    """A stock and a fused model, with the same weights and the same rollout in their buffers."""
    arguments = {"n_steps": 32, "batch_size": 32, "n_epochs": 3, "learning_rate": 2e-3}
    arguments |= {"ent_coef": 0.05, "clip_range": 0.05, "seed": 1, "device": "cpu", **changes}
    stock, fused = (
        algorithm("MlpPolicy", make_vec_env(lambda: Echo(actions), 3), **arguments)
        for algorithm in (PPO, BufferedPPO)
    )
    stock.policy.load_state_dict(fused.policy.state_dict())
    _, callback = stock._setup_learn(1)
    stock.collect_rollouts(stock.env, callback, stock.rollout_buffer, stock.n_steps)
    fused._setup_learn(1)
    fused.rollout_buffer = copy.deepcopy(stock.rollout_buffer)
    stock._current_progress_remaining = fused._current_progress_remaining = 0.5
    return stock, fused


def update_both(stock, fused, monkeypatch):
    monkeypatch.setattr(np.random, "permutation", copy.deepcopy(fused.generator).permutation)
    stock.train()
    fused.train()


def flat(arrays):
    return np.concatenate([np.ravel(array) for array in arrays])


def weights(model):
    return flat(parameter.detach().numpy() for parameter in model.policy.parameters())


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("actions", ["discrete", "multi", "box"])
def test_weights_gradients_and_diagnostics_match(actions, case, monkeypatch):
    stock, fused = pair(actions, **CASES[case])
    before = weights(stock)
    update_both(stock, fused, monkeypatch)

    assert abs(weights(stock) - before).max() > 1e-3
    np.testing.assert_allclose(weights(fused), weights(stock), rtol=0, atol=1e-5)
    logged = stock.logger.name_to_value
    assert fused.logger.name_to_value == pytest.approx(logged, rel=1e-4, abs=2e-6)
    if case == "target_kl":
        assert logged["train/n_updates"] < 30
        steps = {state["step"].item() for state in stock.policy.optimizer.state.values()}
        assert steps == {fused.adam_steps}
    else:  # the last minibatch's, after clipping
        gradients = fused.networks.views(fused.networks.gradient).values()
        for ours, theirs in zip(gradients, stock.policy.parameters(), strict=True):
            scale = theirs.grad.abs().max().item()
            np.testing.assert_allclose(ours, theirs.grad, rtol=0, atol=1e-4 * scale + 1e-7)


@pytest.mark.parametrize("clip_range", [0.0, 0.1])
@pytest.mark.parametrize("actions", ACTIONS)
def test_one_gradient_matches_autograd_away_from_the_old_policy(actions, clip_range, monkeypatch):
    stock, fused = pair(
        actions, n_epochs=1, batch_size=96, clip_range=clip_range, clip_range_vf=0.1
    )
    rng = np.random.default_rng(0)
    moved = fused.networks.views(fused.networks.parameters).values()
    for view in moved:
        view += rng.normal(0, 0.04, view.shape)
    stock.policy.load_state_dict(fused.policy.state_dict())
    update_both(stock, fused, monkeypatch)

    assert stock.logger.name_to_value["train/clip_fraction"] > 0.1
    ours = flat(fused.networks.views(fused.networks.gradient).values())
    theirs = flat(parameter.grad.numpy() for parameter in stock.policy.parameters())
    assert np.linalg.norm(ours - theirs) < 1e-5 * np.linalg.norm(theirs)


def test_a_saved_model_continues_in_plain_stable_baselines3(tmp_path, monkeypatch):
    stock, fused = pair("box")
    fused.train()
    fused.save(tmp_path / "model.zip")
    loaded = PPO.load(tmp_path / "model.zip", stock.env, device="cpu")
    loaded.rollout_buffer = stock.rollout_buffer
    loaded.set_logger(stock.logger)
    update_both(loaded, fused, monkeypatch)
    np.testing.assert_allclose(weights(loaded), weights(fused), rtol=0, atol=1e-5)


@pytest.mark.parametrize("actions", ACTIONS)
def test_a_rollout_matches_the_torch_policy_and_the_stock_buffer(actions, monkeypatch):
    engine, envs = build(echo(actions), gamma=0.9, gae_lambda=0.9)
    train(engine, 2)
    model, steps, step = engine.model, [], envs.step
    monkeypatch.setattr(envs, "step", lambda chosen: steps.append(step(chosen)) or steps[-1])
    rollout = collect_rollout(model.networks, envs, model.generator, 32, 0.9, 0.9)

    def value(observations):
        return model.policy.predict_values(model.policy.obs_to_tensor(observations)[0])

    buffer, chosen = model.rollout_buffer, torch.tensor(rollout.actions)
    with torch.no_grad():
        values, log_probs, _ = model.policy.evaluate_actions(
            torch.tensor(rollout.observations), chosen[:, 0] if actions == "discrete" else chosen
        )
        buffer.values[:] = values.reshape(32, 3).numpy()
        buffer.rewards[:] = [taken.rewards for taken in steps]
        buffer.episode_starts[1:] = [taken.dones for taken in steps[:-1]]
        endings = [(t, ending) for t, taken in enumerate(steps) for ending in taken.endings]
        for t, ending in endings:
            buffer.rewards[t, ending.env] += (
                ending.truncated * 0.9 * value(ending.observation).item()
            )
        buffer.compute_returns_and_advantage(value(envs.observations), steps[-1].dones)

    assert {ending.truncated for _, ending in endings} == {True, False}
    np.testing.assert_allclose(rollout.log_probs, log_probs, atol=1e-5)
    np.testing.assert_allclose(rollout.advantages, buffer.advantages.ravel(), atol=1e-5)
    np.testing.assert_allclose(rollout.returns, buffer.returns.ravel(), atol=1e-5)


@pytest.mark.parametrize("ortho_init", [True, False])
def test_initial_weights_have_the_stock_scale(ortho_init):
    policy_kwargs = {"ortho_init": ortho_init, "net_arch": [200, 200], "log_std_init": -0.5}
    stock, fused = (
        algorithm("MlpPolicy", Echo("matrix"), policy_kwargs=policy_kwargs, seed=0, device="cpu")
        for algorithm in (PPO, BufferedPPO)
    )
    assert torch.equal(fused.policy.log_std, stock.policy.log_std)
    for ours, theirs in zip(fused.policy.parameters(), stock.policy.parameters(), strict=True):
        if ours.numel() >= 200:
            assert ours.norm().item() == pytest.approx(
                theirs.norm().item(), rel=1e-5 if ortho_init else 0.15
            )
