"""What the fused algorithms do between updates, and what a diverged policy does on any engine."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise

import rlrepro
from engine_pairs import Fused, record_steps, varied
from fused_envs import ACTIONS, echo
from rlrepro.errors import DivergedError, EnvironmentFaultError
from rlrepro.experiments.settings import Settings
from rlrepro.planning.engines import settled
from rlrepro.training.engines.fused.features import Features
from rlrepro.training.engines.models import loaded_model, model_zip
from rlrepro.training.engines.stock.engine import check_logits
from rlrepro.training.engines.table import fused_actor
from rlrepro.training.environments.spaces import Translation, take
from rlrepro.training.loop import build, train
from toy_runs import ALGORITHMS, log_of, settings_of

SMALL = {"policy_kwargs": {"net_arch": [32]}, "learning_rate": 3e-3}
REPLAY = SMALL | {"batch_size": 32, "learning_starts": 30, "train_freq": 2}
AGENTS = {
    "ppo": SMALL | {"n_steps": 8, "batch_size": 24, "n_epochs": 1},
    "a2c": SMALL,
    "dqn": REPLAY | {"target_update_interval": 30},
    "sac": REPLAY,
    "td3": REPLAY | {"action_noise": {"sigma": 0.3}},
}


def actions_for(algorithm, continuous="box"):
    return continuous if algorithm in ("sac", "td3") else "discrete"


@pytest.mark.parametrize("algorithm", ["a2c", "dqn", "sac", "td3"])
def test_it_learns(algorithm):
    fused = Fused(echo(actions_for(algorithm)), algorithm=algorithm, gamma=0, **AGENTS[algorithm])
    fused.train(600)
    observations = np.random.default_rng(0).uniform(-3, 3, (200, 5))
    actions = [np.ravel(fused.engine.actor().act(seen, True))[0] for seen in observations]
    assert np.mean((np.array(actions) > 0) == (observations[:, 0] > 0)) > 0.85


@pytest.mark.parametrize(
    ("terminal_step", "expected"), [(None, [5, 5, 5, 5]), (4, [2.952, 2.44, 1.8, 1])]
)
def test_a_time_limit_is_not_the_end_of_the_value_and_a_terminal_state_is(terminal_step, expected):
    kwargs = {"terminal_step": terminal_step, "counting": bool(terminal_step)}
    env = {"id": "FusedConstant-v0", "kwargs": kwargs}
    fused = Fused(env, algorithm="dqn", gamma=0.8, n_steps=2, **AGENTS["dqn"])
    fused.train(2000)
    seen = torch.arange(4.0) if terminal_step else torch.ones(4)
    values = fused.engine.model.q_net(seen[:, None]).max(1).values
    assert values.tolist() == pytest.approx(expected, abs=0.1)


@pytest.mark.filterwarnings("error:.*is ignored")
def test_a_model_with_n_step_returns_loads_with_them_and_without_a_warning(tmp_path):
    fused = Fused(echo("discrete"), algorithm="dqn", n_steps=3, **AGENTS["dqn"])
    (file := tmp_path / "model.zip").write_bytes(model_zip(fused.engine.model, {}))
    assert loaded_model("dqn", file).replay_buffer.n_steps == 3


@pytest.mark.parametrize("seen", ["discrete", "dict"])
@pytest.mark.parametrize("algorithm", AGENTS)
def test_a_loaded_model_acts_as_the_engine_and_as_torch(algorithm, seen):
    actions = actions_for(algorithm, "matrix")
    fused = Fused(varied(actions, seen), algorithm=algorithm, **AGENTS[algorithm])
    fused.train(12)
    plain = fused.plain()
    live, loaded = fused.engine.actor(), fused_actor(plain)
    live.start(7)
    loaded.start(7)
    for observation in (take(fused.envs.observations, env) for env in range(3)):
        for deterministic in (False, True):
            action = loaded.act(observation, deterministic)
            assert ACTIONS[actions].contains(action)
            assert np.array_equal(action, live.act(observation, deterministic))
        np.testing.assert_allclose(
            action, plain.predict(observation, deterministic=True)[0], atol=1e-5
        )


@pytest.mark.parametrize(
    ("algorithm", "change"),
    [
        ("a2c", {}),
        ("dqn", {"exploration_fraction": 0.7}),
        ("sac", {"gradient_steps": -1}),
        ("td3", {"policy_delay": 3, "learning_starts": 24}),
    ],
)
def test_both_engines_update_at_the_same_steps_and_log_the_same_names(tmp_path, algorithm, change):
    timed = ("step", "update", "n_updates", "learning_rate", "exploration_rate")
    falling = {"learning_rate": {"schedule": "linear", "start": 1e-3}}
    logs = []
    for name in (algorithm, f"fused-{algorithm}"):
        (folder := tmp_path / name).mkdir()
        train(settings_of(ALGORITHMS[name], {"agent": change | falling, "steps": 64}), 0, folder)
        rows = log_of(folder, "updates")
        logs.append([{key: row[key] if key in timed else None for key in row} for row in rows])
    assert logs[0] == logs[1]


def test_dqn_explores_at_its_rate_and_copies_into_its_target_on_time(monkeypatch):
    rates = {"exploration_initial_eps": 0.3, "exploration_final_eps": 0.3}
    agent = AGENTS["dqn"] | rates | {"learning_starts": 0, "train_freq": 1, "tau": 0.25}
    fused = Fused(echo(), algorithm="dqn", **agent)
    engine, steps, copied = fused.engine, record_steps(fused, monkeypatch), []
    for step in range(1, 32):
        target, network = engine.target.parameters.copy(), engine.network.parameters.copy()
        fused.train(1)
        if not np.array_equal(engine.target.parameters, target):
            np.testing.assert_allclose(
                engine.target.parameters, 0.75 * target + network / 4, atol=1e-6
            )
            copied.append(step)
    assert copied == [10, 20, 30]  # 30 steps of three environments
    steps.clear()
    for _ in range(1500):
        fused.collect()
    greedy = [engine.actor().act_together(seen) == actions for seen, _, actions, *_ in steps]
    assert np.mean(greedy) == pytest.approx(0.7 + 0.3 / 3, abs=0.03)


@pytest.mark.parametrize("kind", ["normal", "ornstein-uhlenbeck"])
def test_action_noise_has_the_stock_spread_at_each_step_of_an_episode(kind, monkeypatch):
    noise = {"action_noise": {"kind": kind, "sigma": 0.1}, "learning_starts": 0, "train_freq": 1000}
    fused = Fused(echo("box"), algorithm="td3", **AGENTS["td3"] | noise)
    steps, ages, by_age = record_steps(fused, monkeypatch), np.zeros(3, int), {}
    fused.collect()
    for seen, _, actions, _, dones, _ in steps:
        for age, added in zip(ages, actions - fused.engine.actor().act_together(seen), strict=True):
            by_age.setdefault(age, []).append(added)
        ages = (ages + 1) * ~dones
    np.random.seed(0)
    stock = OrnsteinUhlenbeckActionNoise(np.zeros(5000), np.full(5000, 0.1))
    for age in range(6):
        expected = 0.1 if kind == "normal" else stock().std()
        assert np.std(by_age[age]) == pytest.approx(expected, rel=0.1)


def test_a_choice_outside_its_space_is_the_environments_fault():
    with pytest.raises(EnvironmentFaultError, match="outside its observation space"):
        Features(spaces.Discrete(3))(3)


@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize(
    ("name", "actions"),
    [("a2c", "box"), ("a2c", "discrete"), ("a2c", "binary"), ("sac", "box")]
    + [(name, "box") for name in ("fused", "fused-sac", "fused-td3")],
)
def test_a_loaded_policy_that_overflows_still_acts(tmp_path, name, actions, deterministic):
    huge = {"policy_kwargs": {"activation_fn": "relu", "net_arch": [8, 8]}}
    layers = {"env": {"kwargs": {"actions": actions}}, "agent": huge, "steps": 1}
    settings = settings_of(ALGORITHMS[name], layers)
    train(settings, 0, tmp_path)
    envs, engine = build(settings, 0, tmp_path)
    engine.set_weights(np.float32(1e30) * np.sign(engine.weights()))
    (tmp_path / "model.zip").write_bytes(model_zip(engine.model, {}))
    torch.distributions.Distribution.set_default_validate_args(True)  # as in a new process
    action = rlrepro.load(tmp_path, deterministic)(np.array([1, -1], np.float32))
    assert envs.action_space.contains(action)
    assert torch.distributions.Distribution._validate_args


@pytest.mark.parametrize(
    ("space", "logits", "sound"),
    [
        (spaces.Discrete(3), [0, -np.inf, 1e30], True),
        (spaces.Discrete(3), [0, np.inf, 1], False),
        (spaces.MultiDiscrete([2, 1]), [0, 1, -np.inf], False),
        (spaces.MultiBinary(2), [np.inf, -np.inf], True),
        (spaces.MultiBinary(2), [0, np.nan], False),
    ],
)
def test_logits_that_would_trip_a_gpu_are_caught_before_sampling(space, logits, sound):
    try:
        check_logits(space, torch.tensor([logits]))
    except DivergedError:
        assert not sound
    else:
        assert sound


LINE = spaces.Box(-1, 1, (2,))


@pytest.mark.parametrize(
    ("agent", "observations", "engine"),
    [
        ({}, LINE, "fused"),
        ({}, spaces.Tuple([LINE, LINE]), "fused"),
        ({}, spaces.Discrete(4), "fused"),
        ({"objective": "losses:mine"}, spaces.Discrete(4), "fused"),
        ({"algorithm": "sac"}, spaces.Dict(line=LINE), "fused"),
        ({"algorithm": "sac", "engine": "fused"}, LINE, "fused"),
        ({"algorithm": "sac", "use_sde": True}, LINE, "sb3"),
        ({"algorithm": "td3", "policy_kwargs": {"ortho_init": True}}, LINE, "sb3"),
        ({}, spaces.Dict(frame=spaces.Box(0, 255, (36, 36, 3), np.uint8)), "sb3"),
    ],
)
def test_auto_takes_the_fused_engine_where_it_covers_the_agent(agent, observations, engine):
    agent = Settings(env={"id": "any"}, agent=agent, steps=1).agent
    assert settled(agent, Translation(observations, LINE))[0].engine == engine
