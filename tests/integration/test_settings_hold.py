"""What the file says is what trains and is tested, whatever users' code does with it."""

import copy
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import imageio.v2 as imageio
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

import rlrepro
from meddling_parts import Steering
from rlrepro.experiments.plan import RunId
from rlrepro.experiments.schema import Experiment
from rlrepro.planning.planner import plan_of
from rlrepro.results.testing import FinishedRun, play_and_score, play_test
from rlrepro.training.engines.stock.engine import _repeatable
from rlrepro.training.environments.determinism import why_it_does_not_repeat
from rlrepro.training.loop import build, train
from toy_runs import ALGORITHMS, BASE, command, layered, log_of, settings_of, write_experiment

PARTS = "meddling_parts"
SHORT = {"steps": 128}
POPPING = {"kwargs": {"terms": {"wage": 4}}}
SAMPLED = {"evaluation": {"deterministic": False}}


def on(name="Piecework", **env):
    return {"env": {"id": f"{PARTS}:{name}-v0", **env}}


def steering(at=0, **values):
    kwargs = {"values": values, "at": at}
    return {"agent": {"callbacks": [{"callback": f"{PARTS}:Steering", "kwargs": kwargs}]}}


def scripted(policy):
    agent = {"algorithm": "scripted", "policy": f"{PARTS}:{policy}"}
    return {"agent": agent | {"policy_kwargs": {"orders": {"action": 2}}}}


def column(folder, log, name):
    return [row[name] for row in log_of(folder, log)]


@pytest.mark.parametrize(
    ("env", "paid"),
    [
        (POPPING, 20),
        ({"options": {"extras": {"bonus": 2}}}, 15),
        ({"wrappers": [{"wrapper": f"{PARTS}:Taxed", "kwargs": {"rates": [0.5]}}]}, 2.5),
    ],
)
def test_every_copy_of_an_environment_gets_its_own_arguments(tmp_path, env, paid):
    settings = settings_of(ALGORITHMS["ppo"], SHORT, on(**env))
    before = copy.deepcopy(settings)
    train(settings, 0, tmp_path)
    returns = column(tmp_path, "episodes", "return") + column(tmp_path, "validation", "return")
    returns += [row["return"] for row in play_test(settings, 0, tmp_path)]
    assert set(returns) == {paid}
    assert settings == before


@pytest.mark.parametrize("policy", ["ordered", "Ordered"])
def test_a_scripted_policy_gets_its_arguments_every_time(policy):
    rows = play_test(settings_of(on(), arm=scripted(policy)), 0, Path())
    assert [row["info.action"] for row in rows] == [2] * 4


def test_an_objective_and_a_callback_get_their_arguments_every_time(tmp_path):
    agent = {"objective": f"{PARTS}:weighted", "objective_kwargs": {"terms": {"weight": 3}}}
    settings = settings_of(ALGORITHMS["ppo"], SHORT, {"agent": agent}, steering(vf_coef=0.1))
    before = copy.deepcopy(settings)
    train(settings, 0, tmp_path)
    assert set(column(tmp_path, "updates", "objective.weight")) == {3}
    assert settings == before


def test_each_score_function_gets_its_own_run():
    settings = settings_of(on(**POPPING), arm={"agent": {"algorithm": "random"}})
    run = FinishedRun(RunId("a", "", 0), settings, Path())
    _, scores, _ = play_and_score(run, [f"{PARTS}:first_score", f"{PARTS}:second_score"])
    assert scores == {"info.first": 4, "info.second": 4}


def test_a_callbacks_schedules_work_as_in_stable_baselines3(tmp_path):
    values = {"lr_schedule": 0.01, "learning_rate": 0.01, "clip_range": 0.3}
    train(settings_of(ALGORITHMS["ppo"], SHORT, on(), steering(64, **values)), 0, tmp_path)

    logged = []

    class Keeping(Logger):
        def record(self, key, value, exclude=None):
            logged.append((key.removeprefix("train/"), value))

    plain = PPO("MlpPolicy", gym.make(f"{PARTS}:Piecework-v0"), n_steps=32, batch_size=16)
    plain.set_logger(Keeping(None, []))
    plain.learn(128, Steering(values, 64))
    for name in ("learning_rate", "clip_range"):
        assert column(tmp_path, "updates", name) == [v for key, v in logged if key == name]
    assert column(tmp_path, "updates", "learning_rate") == [3e-4, 0.005, 0.0025, 0]
    assert rlrepro.load(tmp_path)(np.zeros(1, np.float32)) in range(3)


@pytest.mark.parametrize(("name", "value"), [("ent_coef", 0.5), ("gae_lambda", 0.25)])
def test_a_value_that_a_callback_sets_trains_like_the_setting(tmp_path, name, value):
    changes = {"plain": {}, "steered": steering(**{name: value}), "set": {"agent": {name: value}}}
    weights = {}
    for way, change in changes.items():
        (tmp_path / way).mkdir()
        settings = settings_of(ALGORITHMS["ppo"], SHORT, change)
        weights[way] = train(settings, 0, tmp_path / way)["weights"]
    assert weights["steered"] == weights["set"] != weights["plain"]


def test_a_subclass_keeps_the_values_that_it_sets(tmp_path):
    agent = {"algorithm": f"{PARTS}:CoolingPPO", "ent_coef": 1}
    train(settings_of(ALGORITHMS["ppo"], SHORT, {"agent": agent}), 0, tmp_path)
    assert column(tmp_path, "updates", "cooled") == [1 / 2, 1 / 4, 1 / 8, 1 / 16]


@pytest.mark.parametrize("at", [0, 40, 128])
def test_a_callback_that_fights_a_schedule_is_refused(tmp_path, at):
    linear = {"agent": {"learning_rate": {"schedule": "linear", "start": 1e-3}}}
    settings = settings_of(ALGORITHMS["ppo"], SHORT, linear, steering(at, lr_schedule=0.1))
    with pytest.raises(rlrepro.InputError, match=r"learning_rate: it has a schedule.* lr_schedule"):
        train(settings, 0, tmp_path)


@pytest.mark.parametrize(
    ("algorithm", "agent", "copies"),
    [
        ("sac", {}, [0, 3, 6]),
        ("sac", {"gradient_steps": 2}, [0, 1, 3, 4, 6]),
        ("sac", {"algorithm": "sb3_contrib:TQC"}, [0, 3, 6]),
        ("fused-sac", {}, [0, 3, 6]),
        ("fused-sac", {"gradient_steps": 2}, [0, 1, 3, 4, 6]),
    ],
)
def test_sac_copies_into_its_targets_every_so_many_minibatches(algorithm, agent, copies):
    agent = {"target_update_interval": 3, "learning_starts": 0} | agent
    envs, engine = build(settings_of(ALGORITHMS[algorithm], {"agent": agent}), 0, Path())

    def targets():
        return [weights.tolist() for weights in engine.model.critic_target.parameters()]

    moved = []
    with closing(envs):
        for update in range(7):
            before = targets()
            engine.collect({"learning_rate": 0.01}, 0)
            engine.update()
            moved += [update] * (targets() != before)
    assert moved == copies
    assert type(engine.model.target_update_interval) is int


@pytest.mark.parametrize("algorithm", ["dqn", "fused-dqn"])
def test_dqn_samples_with_its_last_epsilon(tmp_path, algorithm):
    agent = {"agent": {"exploration_final_eps": 0.6}}
    train(settings_of(ALGORITHMS[algorithm], SHORT, on(), agent), 0, tmp_path)

    def actions(deterministic):
        (policy := rlrepro.load(tmp_path, deterministic)).reset(seed=1)
        return [policy(np.ones(1, np.float32)) for _ in range(600)]

    [greedy] = set(actions(True))
    assert actions(False) == actions(False)
    assert actions(False).count(greedy) / 600 == pytest.approx(0.4 + 0.6 / 3, abs=0.06)


@pytest.mark.parametrize("callers", [False, True])
def test_torchs_mode_is_the_devices_while_it_works_and_then_the_callers(tmp_path, callers):
    class OnAGpu:
        device = torch.device("cuda")

    torch.use_deterministic_algorithms(callers, warn_only=callers)
    try:
        with _repeatable(OnAGpu):
            assert torch.get_deterministic_debug_mode() == 2
        train(settings_of(ALGORITHMS["ppo"], SHORT), 0, tmp_path)
        assert torch.get_deterministic_debug_mode() == callers
    finally:
        torch.use_deterministic_algorithms(False)


def test_state_that_survives_a_reset_only_by_chance_is_found():
    told = why_it_does_not_repeat(settings_of(on("Sticky")).env)
    assert "of 100 seeds: it keeps state from earlier episodes" in told


def test_a_part_that_varies_and_that_no_network_takes_is_named_with_a_fix_that_works():
    board = on("Board", kwargs={"parts": ["image", "mission"], "missions": ["go", "stay"]})
    with pytest.raises(rlrepro.InputError, match=r"\['mission'\] has the space Words.*FilterObs"):
        settings_of(board)
    only = {"wrapper": "gymnasium.wrappers:FilterObservation", "kwargs": {"filter_keys": ["image"]}}
    assert settings_of(board, {"env": {"wrappers": [only]}}).agent.engine == "fused"


@pytest.mark.parametrize("algorithm", ["fused", "ppo", "dqn"])
@pytest.mark.parametrize("parts", [[], ["image", "direction", "mission"]])
def test_small_pictures_train_as_numbers(tmp_path, algorithm, parts):
    normalised = {"normalize": {"observations": True}}
    board = on("Board", kwargs={"parts": parts})
    train(settings := settings_of(ALGORITHMS[algorithm], SHORT, board, normalised), 0, tmp_path)
    assert [row["return"] for row in play_test(settings, 0, tmp_path)] == [5] * 4
    assert '"mean"' in (tmp_path / "policy.json").read_text()


def test_a_namespace_that_a_package_registers_by_an_entry_point_is_found(tmp_path, monkeypatch):
    (about := tmp_path / "grids-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: grids\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[gymnasium.envs]\nGrids = grids:register\n")
    code = "def register():\n    gymnasium.register('Grids/Walk-v0', 'toy_envs:Walk')\n"
    (tmp_path / "grids.py").write_text(f"import gymnasium\n{code}")
    monkeypatch.syspath_prepend(tmp_path)
    assert settings_of({"env": {"id": "Grids/Walk-v0"}}).agent.engine == "fused"


def test_an_environment_that_shuns_the_dummy_driver_is_filmed(tmp_path):
    arms = {"a": {"agent": {"algorithm": "random"}}}
    file = write_experiment(tmp_path, arms, base=on(), seeds=1)
    for stage in ("train", "evaluate", "render"):
        command(tmp_path, stage, file)
    video = next(tmp_path.rglob("*.mp4"))
    assert imageio.mimread(video)[0][-20, 20] == pytest.approx([200] * 3, abs=4)


SAC = ALGORITHMS["sac"]


@pytest.mark.parametrize(
    ("layers", "trained", "tested"),
    [
        ([on(**POPPING)], {"arguments"}, {"arguments"}),
        ([on(**POPPING), {"env": {"kwargs": {"pops": False}}}], set(), set()),
        ([on(), {"evaluation": {"env": POPPING}}], set(), {"arguments"}),
        ([on(), scripted("ordered")], set(), {"arguments"}),
        ([steering()], {"steering"}, set()),
        ([{"agent": {"callbacks": ["toy_callbacks:Tally"]}}], set(), set()),
        ([{"agent": {"algorithm": "toy_callbacks:CountingA2C"}}], set(), set()),
        ([{"agent": {"algorithm": "sb3_contrib:TRPO"}}], set(), set()),
        ([SAC, {"agent": {"target_update_interval": 2}}], {"targets"}, set()),
        ([SAC, {"agent": {"target_update_interval": 2, "gradient_steps": -1}}], set(), set()),
        ([ALGORITHMS["dqn"], SAMPLED], {"epsilon"}, {"epsilon"}),
        ([ALGORITHMS["dqn"]], set(), set()),
        ([SAMPLED], set(), set()),
    ],
)
def test_only_the_arms_whose_bits_changed_have_new_versions(layers, trained, tested):
    experiment = Experiment(base=layered(BASE | {"agent": {}}, *layers), arms={"only": None})
    arm = plan_of(experiment, Path("toy.yaml")).arm("only")
    assert (set(arm.behaviour), set(arm.test_behaviour)) == (trained, tested)
