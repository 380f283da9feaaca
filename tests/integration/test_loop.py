"""One run in this process: every algorithm, resumed, guarded and loaded again."""

import importlib.util
import shutil
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3
import torch

import rlrepro
from rlrepro.errors import EnvironmentFaultError, RunError
from rlrepro.experiments.seeds import Stream, derive
from rlrepro.files import read_json
from rlrepro.processes import Child
from rlrepro.results.testing import play_test
from rlrepro.training import checkpoints
from rlrepro.training.engines.fused.ppo import FusedPPO
from rlrepro.training.environments.episode_rows import means
from rlrepro.training.episodes import play
from rlrepro.training.loop import train
from toy_runs import ALGORITHMS, STATEFUL, contents, log_of, settings_of

FUSED, STOCK = ALGORITHMS["fused"], ALGORITHMS["ppo"]
OBJECTIVE = {
    "agent": {
        "objective": "toy_objectives:clip_higher",
        "objective_kwargs": {"high": {"schedule": "linear", "start": 0.01}},
    }
}
needs_contrib = pytest.mark.skipif(not importlib.util.find_spec("sb3_contrib"), reason="no extra")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


def contrib(name, *layers, **agent):
    agent = {"algorithm": f"sb3_contrib:{name}", **agent}
    return pytest.param([{"agent": agent}, *layers], id=name, marks=needs_contrib)


def trained(folder, settings, seed=0):
    folder.mkdir(exist_ok=True)
    return train(settings, seed, folder)


def rewind(folder, to):
    """Copy a run as it would be had it died just before its last checkpoint."""
    shutil.copytree(folder, to)
    max((to / "checkpoints").glob("*.ckpt"), key=lambda file: int(file.stem)).unlink()
    return to


@pytest.mark.parametrize(
    "layers",
    [
        *(pytest.param([layer, STATEFUL], id=name) for name, layer in ALGORITHMS.items()),
        pytest.param([FUSED, STATEFUL, {"steps": 224}], id="across-a-transition"),
        pytest.param(
            [FUSED, {"agent": {"gae_lambda": {"schedule": "adaptive"}}}], id="adaptive-lambda"
        ),
        pytest.param([FUSED, {"normalize": {"rewards": True}}], id="return-normalisation"),
        pytest.param([FUSED, {"env": {"id": "toy_envs:SavingWalk-v0"}}], id="own-save"),
        pytest.param([FUSED, {"env": {"id": "LunarLander-v3"}}], id="lander"),
        *(
            pytest.param(
                [ALGORITHMS[name], {"steps": None, "episodes": 40, "agent": {"buffer_size": 100}}],
                id=f"{name}-episode-budget",
            )
            for name in ("dqn", "fused-dqn")
        ),
        *(
            pytest.param(
                [ALGORITHMS[name], STATEFUL, {"env": {"kwargs": {"seen": "dict"}}}],
                id=f"{name}-dictionary",
            )
            for name in ("ppo", "fused", "fused-sac")
        ),
        *(pytest.param([engine, OBJECTIVE], id="objective") for engine in (FUSED, STOCK)),
        pytest.param(
            [ALGORITHMS["fused-sac"], {"agent": {"ent_coef": {"schedule": "linear", "start": 1}}}],
            id="scheduled-temperature",
        ),
        pytest.param(
            [
                ALGORITHMS["dqn"],
                {"env": {"kwargs": {"seen": "image"}}, "agent": {"train_freq": 32}},
            ],
            id="image-replay",
        ),
        pytest.param([STOCK, {"env": {"kwargs": {"seen": "image"}}}], id="image"),
        pytest.param([STOCK, {"env": {"kwargs": {"actions": "binary"}}}], id="binary"),
        pytest.param([ALGORITHMS["sac"], {"agent": {"use_sde": True}}], id="sde"),
        pytest.param([STOCK, {"agent": {"callbacks": ["toy_callbacks:Tally"]}}], id="callback"),
        pytest.param([{"agent": {"algorithm": "toy_callbacks:CountingA2C"}}], id="own-algorithm"),
        pytest.param([STOCK, {"agent": {"mixed_precision": True}}], id="mixed-precision"),
        contrib("TQC", {"env": {"kwargs": {"actions": "box"}}}, batch_size=8, train_freq=8),
        contrib("MaskablePPO", n_steps=16, batch_size=16, n_epochs=1),
        contrib("RecurrentPPO", n_steps=16, n_epochs=1, policy_kwargs={"lstm_hidden_size": 4}),
        *(
            pytest.param(
                [ALGORITHMS[name], {"agent": {"device": "cuda", "mixed_precision": mixed}}],
                id=f"{name}-cuda-{mixed}",
                marks=needs_gpu,
            )
            for name in ("ppo", "sac")
            for mixed in (False, True)
        ),
    ],
)
def test_a_resumed_run_ends_in_the_same_bytes(tmp_path, monkeypatch, layers):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    monkeypatch.setattr(checkpoints, "KEPT", 3)
    settings = settings_of(*layers)
    whole = trained(tmp_path / "whole", settings)
    broken = rewind(rewind(tmp_path / "whole", tmp_path / "once"), tmp_path / "twice")
    assert trained(broken, settings) == whole
    assert read_json(broken / "progress.json")["resumed_from"] > 0
    assert contents(broken) == contents(tmp_path / "whole")
    assert (whole["status"], whole["exact"]) == ("finished", True)
    assert len({row["weights"] for row in log_of(broken, "checkpoints")}) > 1


@pytest.mark.parametrize("name", ALGORITHMS)
def test_saved_policies_repeat_their_logged_validation_scores(tmp_path, name):
    settings = settings_of(ALGORITHMS[name], STATEFUL)
    summary = trained(tmp_path, settings)
    logged = {row["step"]: row["return"] for row in log_of(tmp_path, "validation")}
    assert logged[summary["best_step"]] == max(logged.values())
    for folder, step in ((tmp_path, summary["steps"]), (tmp_path / "best", summary["best_step"])):
        rows = play(rlrepro.load(folder), settings, 0, Stream.VALIDATION, range(2))
        assert means(rows)["return"] == logged[step]
    plain = getattr(stable_baselines3, settings.agent.algorithm.upper()).load(
        tmp_path / "model.zip"
    )
    assert "rlrepro" not in repr(vars(plain))


@pytest.mark.parametrize("engine", [FUSED, STOCK, ALGORITHMS["dqn"], ALGORITHMS["fused-sac"]])
def test_validation_and_checkpoint_intervals_leave_the_weights_alone(tmp_path, engine):
    careless = {"env": {"kwargs": {"global_noise": True}}}
    rare = {"checkpoint_every": 999, "evaluation": {"validation_episodes": 0}}
    often = {"checkpoint_every": 32, "evaluation": {"every": 32, "deterministic": False}}
    first, second = (
        trained(tmp_path / str(i), settings_of(engine, careless, intervals))["weights"]
        for i, intervals in enumerate((rare, often))
    )
    assert first == second
    assert first != trained(tmp_path / "other", settings_of(engine, careless), seed=1)["weights"]


def test_subprocess_environments_give_the_same_bytes_and_resume(tmp_path):
    three = {"env": {"n_envs": 3}}
    trained(tmp_path / "inside", settings_of(FUSED, STATEFUL, three))
    spread = settings_of(FUSED, STATEFUL, three, {"env": {"processes": 2}})
    trained(rewind(tmp_path / "inside", tmp_path / "outside"), spread)
    assert contents(tmp_path / "outside") == contents(tmp_path / "inside")


@pytest.mark.parametrize(
    "task",
    [
        {"id": "FrozenLake-v1"},
        {"kwargs": {"actions": "box", "seen": "dict"}},
        {"kwargs": {"actions": "shifted", "seen": "tuple"}},
    ],
    ids=["choices", "dict", "tuple"],
)
def test_subprocesses_that_play_ahead_give_the_same_bytes(tmp_path, monkeypatch, task):
    env = task | {"n_envs": 5, "max_episode_steps": 11}
    stages = [{"name": "first", "max_steps": 400}, {"name": "second"}]
    shared = FUSED, {"env": env, "curriculum": stages, "steps": 960}
    trained(tmp_path / "one", settings_of(*shared))
    sent, send = Counter(), Child.send
    monkeypatch.setattr(Child, "send", lambda *call: (sent.update(call[1:2]), send(*call)))
    trained(tmp_path / "two", settings_of(*shared, {"env": {"processes": 2}}))
    assert contents(tmp_path / "two") == contents(tmp_path / "one")
    assert sent["play_ahead"] > 1
    assert 0 < sent["step_for_parent"] < 960 / 5 / 2  # only while the stage might change


@pytest.mark.parametrize(("fault", "message"), [("raise", "a spring broke"), ("crash", "status 7")])
def test_a_fault_in_a_subprocess_that_plays_ahead_fails_the_run(tmp_path, fault, message):
    env = {"n_envs": 2, "processes": 2, "kwargs": {"fault": fault, "at": 5}}
    with pytest.raises(RunError, match=message):
        trained(tmp_path, settings_of(FUSED, {"env": env}))


def test_a_run_diverges_alike_while_subprocesses_play_ahead(tmp_path):
    wild = {"agent": {"learning_rate": 1e30}, "env": {"id": "Pendulum-v1", "n_envs": 4}}
    alone = trained(tmp_path / "one", settings_of(FUSED, wild))
    shared = trained(tmp_path / "two", settings_of(FUSED, wild, {"env": {"processes": 2}}))
    assert (shared["status"], shared["note"]) == ("diverged", alone["note"])


def test_a_wide_update_on_two_cores_gives_the_same_bytes(tmp_path, monkeypatch):
    agent = {"n_steps": 64, "batch_size": 256, "policy_kwargs": {"net_arch": [256, 256]}}
    wide = {"env": {"n_envs": 4}, "agent": agent, "steps": 768}
    trained(tmp_path / "one", settings_of(FUSED, wide))
    monkeypatch.delattr(FusedPPO, "_epoch")  # the kernel for one core
    trained(tmp_path / "two", settings_of(FUSED, wide, {"env": {"processes": 2}}))
    assert contents(tmp_path / "two") == contents(tmp_path / "one")


@pytest.mark.parametrize("damage", ["flipped", "empty", "log"])
def test_a_damaged_checkpoint_is_named_and_the_one_before_it_is_used(tmp_path, damage):
    settings = settings_of(FUSED)
    trained(tmp_path, settings)
    expected, newest = contents(tmp_path), tmp_path / "checkpoints" / "256.ckpt"
    if damage == "log":
        lines = (tmp_path / "checkpoints.jsonl").read_text().splitlines(keepends=True)
        (tmp_path / "checkpoints.jsonl").write_text("".join(lines[:3]))
    else:
        newest.write_bytes(newest.read_bytes()[:-9] + bytes(9) if damage == "flipped" else b"")
    trained(tmp_path, settings)
    progress = read_json(tmp_path / "progress.json")
    assert "256.ckpt" in progress["messages"][0]
    assert progress["resumed_from"] == 192
    assert contents(tmp_path) == expected


def test_an_environment_that_does_not_replay_marks_the_run(tmp_path):
    settings = settings_of(FUSED, {"env": {"kwargs": {"global_noise": True}}})
    assert trained(tmp_path, settings)["exact"]
    summary = trained(tmp_path, settings)
    assert (summary["exact"], summary["steps"]) == (False, 320)
    assert "not deterministic" in read_json(tmp_path / "progress.json")["messages"][-1]


@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_diverged_run_is_scored_with_its_last_finite_weights(tmp_path, name):
    settings = settings_of(ALGORITHMS[name], {"agent": {"learning_rate": 1e30}})
    summary = trained(tmp_path, settings)
    assert summary["status"] == "diverged"
    assert summary["note"].endswith(f"at step {summary['steps']}")
    assert summary["steps"] < 320
    model = getattr(stable_baselines3, settings.agent.algorithm.upper()).load(
        tmp_path / "model.zip"
    )
    assert all(weights.isfinite().all() for weights in model.policy.parameters())
    assert np.isfinite([row["return"] for row in play_test(settings, 0, tmp_path)]).all()


@pytest.mark.parametrize("name", ["fused", "dqn", "fused-dqn"])
@pytest.mark.parametrize(("fault", "quantity"), [("nan", "reward"), ("observation", "observation")])
def test_a_non_finite_value_from_the_environment_fails_the_run(tmp_path, name, fault, quantity):
    settings = settings_of(ALGORITHMS[name], {"env": {"kwargs": {"fault": fault, "at": 30}}})
    with pytest.raises(EnvironmentFaultError, match=f"non-finite {quantity}"):
        trained(tmp_path, settings)


@pytest.mark.parametrize("engine", [FUSED, STOCK])
def test_scheduled_values_reach_the_optimiser_and_never_pass_their_end(tmp_path, engine):
    schedules = {
        "learning_rate": {"schedule": "linear", "start": 1e-3},
        "clip_range": {"schedule": "linear", "start": 0.2, "end": 0.1},
        "ent_coef": {"schedule": "exponential", "start": 0.08, "decay": 0.5, "floor": 0.015},
    }
    summary = trained(tmp_path, settings_of(engine, {"agent": schedules, "steps": 100}))
    rows = log_of(tmp_path, "updates")
    assert summary["steps"] == 128
    assert [row["learning_rate"] for row in rows] == pytest.approx([1e-3, 6.8e-4, 3.6e-4, 4e-5])
    assert [row["clip_range"] for row in rows] == pytest.approx([0.2, 0.168, 0.136, 0.104])
    assert [row["schedule.ent_coef"] for row in rows] == [0.08, 0.04, 0.02, 0.015]
    for row in rows:
        assert sum(row[f"action.{choice}"] for choice in range(3)) == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        (name, change)
        for name in ("fused", "ppo")
        for change in (
            {"gae_lambda": {"schedule": "adaptive", "low": 0.5, "high": 0.6}},
            {"ent_coef": {"schedule": "linear", "start": 0, "end": 1}},
            {"clip_range_vf": {"schedule": "linear", "start": 1e-4}},
            {"max_grad_norm": 1e-6},
        )
    ]
    + [("ppo", {"mixed_precision": True}), ("fused-a2c", {"gae_lambda": 0.5})]
    + [(name, {"action_noise": {"sigma": 0.9}}) for name in ("td3", "fused-td3", "fused-sac")]
    + [("fused-td3", {"action_noise": {"kind": "normal"}}), ("fused-sac", {"buffer_size": 10})]
    + [("fused-dqn", {key: 1}) for key in ("exploration_final_eps", "target_update_interval")],
)
def test_no_setting_is_ignored(tmp_path, name, change):
    short = {"steps": 64}
    plain = trained(tmp_path / "plain", settings_of(ALGORITHMS[name], short))
    changed = trained(tmp_path / "changed", settings_of(ALGORITHMS[name], short, {"agent": change}))
    assert plain["weights"] != changed["weights"]


@pytest.mark.parametrize("engine", [FUSED, STOCK])
def test_a_model_whose_value_clip_ended_at_zero_still_loads(tmp_path, engine):
    trained(tmp_path, settings_of(engine, {"steps": 32, "agent": {"clip_range_vf": 0}}))
    assert stable_baselines3.PPO.load(tmp_path / "model.zip").clip_range_vf(1) < 1e-300


def test_our_loop_updates_as_stable_baselines3_does(tmp_path):
    """Counter ignores its seed, so plain `learn` sees the same steps."""
    counter = {"env": {"id": "toy_envs:Counter-v0", "n_envs": 1}}
    for name, kind in (("ppo", stable_baselines3.PPO), ("dqn", stable_baselines3.DQN)):
        settings = settings_of(ALGORITHMS[name], counter)
        trained(tmp_path / name, settings)
        plain = kind(
            "MlpPolicy",
            "Counter-v0",
            seed=derive(0, Stream.AGENT),
            policy_kwargs={"net_arch": [8]},
            **settings.agent.hyperparameters(),
        ).learn(320)
        ours = kind.load(tmp_path / name / "model.zip").policy.state_dict()
        torch.testing.assert_close(ours, plain.policy.state_dict(), rtol=0, atol=0)


COUNTER = {"env": {"id": "toy_envs:Counter-v0"}}


def test_budget_and_validation_in_episodes(tmp_path):
    budget = {"steps": None, "episodes": 32, "evaluation": {"every": None, "every_episodes": 16}}
    summary = trained(tmp_path, settings_of(FUSED, COUNTER, budget))
    assert (summary["steps"], summary["episodes"]) == (128, 32)
    assert [row["episodes"] for row in log_of(tmp_path, "validation")] == [16, 32]


@pytest.mark.parametrize(("level", "status", "steps"), [(4, "stopped", 96), (5, "finished", 320)])
def test_a_run_stops_when_validation_reaches_the_target(tmp_path, level, status, steps):
    summary = trained(tmp_path, settings_of(FUSED, COUNTER, {"stop": {"at_least": level}}))
    assert (summary["status"], summary["steps"]) == (status, steps)


def test_a_callback_logs_and_can_stop_a_run_with_its_own_policy_class(tmp_path):
    agent = {
        "callbacks": [{"callback": "toy_callbacks:Tally", "kwargs": {"stop_after": 70}}],
        "policy": "toy_callbacks:NarrowPolicy",
        "policy_kwargs": None,
    }
    narrow = {"agent": {"policy_kwargs": {"width": 3}}}
    summary = trained(tmp_path, settings_of(STOCK, COUNTER, {"agent": agent}, narrow))
    assert (summary["status"], summary["steps"]) == ("stopped", 70)
    assert [row["tally.ended"] for row in log_of(tmp_path, "updates")] == [8, 16]
    assert stable_baselines3.PPO.load(tmp_path / "model.zip").policy.action_net.in_features == 3


def test_self_play_meets_only_earlier_snapshots(tmp_path):
    trained(
        tmp_path, settings_of(FUSED, COUNTER, {"curriculum": [{"name": "a", "self_play": True}]})
    )
    met = [(row["step"], row.get("info.opponent")) for row in log_of(tmp_path, "episodes")]
    assert {opponent for _, opponent in met} == {None, 64, 128, 192, 256}
    assert all(opponent < step for step, opponent in met if opponent)
    assert rlrepro.load(tmp_path / "snapshots" / "64")(np.zeros(1, np.float32)) in (0, 1)


def test_a_loaded_policy_takes_and_gives_the_environments_own_spaces(tmp_path):
    kwargs = {"seen": "tuple", "actions": "shifted"}
    trained(tmp_path, settings_of(FUSED, {"env": {"kwargs": kwargs}}))
    env, policy = gym.make("toy_envs:Walk-v0", **kwargs), rlrepro.load(tmp_path, False)
    assert {int(policy(env.reset(seed=seed)[0])) for seed in range(40)} == {-1, 0, 1}


def test_loading_a_folder_without_a_policy_says_what_to_name(tmp_path):
    with pytest.raises(rlrepro.InputError, match="runs/NAME/ARM/SEED"):
        rlrepro.load(tmp_path)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_an_absent_gpu_is_a_clear_error(tmp_path):
    with pytest.raises(rlrepro.InputError, match=r"agent\.device: .* write cpu or auto"):
        trained(tmp_path, settings_of(STOCK, {"agent": {"device": "cuda"}}))
