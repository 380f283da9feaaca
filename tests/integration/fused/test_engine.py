import io
import pickle
import zipfile

import numpy as np
import pytest
from stable_baselines3 import PPO

from fused_envs import ACTIONS, Echo, build, echo, train
from rlrepro.errors import DivergedError
from rlrepro.training.engines.fused.engine import fused_actor

pytestmark = pytest.mark.filterwarnings("ignore:You have specified a mini-batch size")


def value_at(engine, observation):
    return engine.model.networks.value(np.array([[observation]], np.float32))[0, 0]


def saved(engine):
    file = io.BytesIO()
    engine.model.save(file)
    file.seek(0)
    return file


@pytest.mark.parametrize("counting", [False, True])
def test_a_time_limit_is_not_the_end_of_the_value(counting):
    engine, _ = build({"id": "FusedConstant-v0", "kwargs": {"counting": counting}}, gamma=0.8)
    train(engine, 400)
    assert value_at(engine, 1) == pytest.approx(1 / (1 - 0.8), abs=0.1)


def test_a_terminal_state_at_the_time_limit_is_the_end_of_the_value():
    kwargs = {"terminal_step": 4, "counting": True}
    engine, _ = build({"id": "FusedConstant-v0", "kwargs": kwargs}, gamma=0.8)
    train(engine, 400)
    values = [value_at(engine, steps) for steps in range(4)]
    assert values == pytest.approx([2.952, 2.44, 1.8, 1], abs=0.1)


@pytest.mark.parametrize("actions", ACTIONS)
def test_it_learns_in_every_action_space(actions):
    engine, _ = build(echo(actions), gamma=0.0, n_steps=64)
    train(engine, 25)
    actor, observations = engine.actor(), np.random.default_rng(0).uniform(-3, 3, (200, 5))
    right = [(np.ravel(actor.act(seen, True))[0] > 0) == (seen[0] > 0) for seen in observations]
    assert np.mean(right) > 0.85


@pytest.mark.parametrize(("shape", "dtype"), [((2, 3), "float64"), ((3, 1, 2), "int8")])
@pytest.mark.parametrize("actions", ACTIONS)
def test_a_loaded_model_acts_as_the_engine_and_as_torch(actions, shape, dtype):
    engine, _ = build(echo(actions, shape=shape, dtype=dtype))
    train(engine, 2)
    model, space = PPO.load(saved(engine), device="cpu"), ACTIONS[actions]
    live, loaded = engine.actor(), fused_actor(model)
    live.start(7)
    loaded.start(7)
    for seed in range(10):
        observation, _ = Echo(actions, shape, dtype).reset(seed=seed)
        for deterministic in (False, True):
            action = loaded.act(observation, deterministic)
            assert space.contains(action)
            assert np.array_equal(action, live.act(observation, deterministic))
        np.testing.assert_allclose(
            action, model.predict(observation, deterministic=True)[0], atol=1e-5
        )


def test_a_saved_model_holds_nothing_of_the_engine():
    engine, _ = build(echo(), policy_kwargs={"activation_fn": "relu"})
    train(engine, 1)
    plain = PPO("MlpPolicy", Echo(), device="cpu")
    assert vars(PPO.load(saved(engine), device="cpu")).keys() == vars(plain).keys()
    assert b"rlrepro" not in zipfile.ZipFile(saved(engine)).read("data")


@pytest.mark.parametrize("actions", ["discrete", "box"])
def test_a_restored_engine_continues_with_the_same_bits(actions):
    normalize = {"observations": True, "rewards": True}
    (first, first_envs), (second, second_envs) = (
        build(echo(actions), normalize=normalize) for _ in range(2)
    )
    train(first, 3)
    second.restore(first.save())
    assert second_envs.restore(pickle.loads(pickle.dumps(first_envs.save())))
    first.actor().act(first_envs.observations[0], deterministic=False)
    assert train(second, 2) == train(first, 2)
    assert np.array_equal(second.weights(), first.weights())
    assert second.model.num_timesteps == 5 * 32 * 3


def test_weights_are_a_copy_in_the_order_of_torch():
    (first, _), (second, _) = build(echo("box"), seed=0), build(echo("box"), seed=1)
    weights = first.weights()
    assert not np.array_equal(weights, second.weights())
    train(first, 1)
    second.set_weights(weights)
    parameters = [tensor.detach().flatten() for tensor in second.model.policy.parameters()]
    assert np.array_equal(np.concatenate(parameters), weights)
    assert not np.array_equal(first.weights(), weights)


@pytest.mark.parametrize(
    "change",
    [
        {"n_steps": 33},
        {"batch_size": 1, "normalize_advantage": False},
        {"batch_size": 48},
        {"n_epochs": 3},
        {"gamma": 0.5},
        {"vf_coef": 5},
        {"max_grad_norm": 100},
        {"normalize_advantage": False},
        {"target_kl": 1e-6},
        {"policy_kwargs": {"net_arch": [64]}},
        {"policy_kwargs": {"activation_fn": "relu"}},
        {"policy_kwargs": {"ortho_init": False}},
        {"policy_kwargs": {"log_std_init": -1}},
    ],
    ids=str,
)
def test_no_setting_is_ignored(change):
    (plain, _), (changed, _) = build(echo("box")), build(echo("box"), **change)
    train(plain, 1)
    train(changed, 1)
    assert np.isfinite(changed.weights()).all()
    assert not np.array_equal(changed.weights(), plain.weights())


@pytest.mark.parametrize(
    "name", ["learning_rate", "clip_range", "clip_range_vf", "ent_coef", "gae_lambda"]
)
def test_a_scheduled_value_applies_to_its_own_update(name):
    (plain, _), (changed, _) = (build(echo(), clip_range_vf=1) for _ in range(2))
    start = {"clip_range_vf": 1.0, "ent_coef": 0.1}
    assert train(plain, 1, **start) == train(changed, 1, **start)
    train(plain, 1, **start)
    logged = train(changed, 1, **start | {name: 0.0})
    assert logged.get(name, 0) == 0
    assert not np.array_equal(changed.weights(), plain.weights())


@pytest.mark.parametrize("actions", ["discrete", "box"])
def test_divergence_is_returned_by_an_update_and_raised_by_sampling(actions):
    engine, _ = build(echo(actions), policy_kwargs={"activation_fn": "relu"})
    assert not np.isfinite(train(engine, 1, learning_rate=1e30)["loss"])
    with pytest.raises(DivergedError, match="action"):
        train(engine, 1)
