"""What Stable-Baselines3 can do: it trains, resumes and is tested, or `plan` refuses it."""

import csv
import signal
import sys
from contextlib import closing

import numpy as np
import pytest

from rlrepro.analysis.parameters import in_effect
from rlrepro.cli.evaluate import evaluate
from rlrepro.cli.train import train
from rlrepro.errors import InputError
from rlrepro.files import read_json
from rlrepro.planning.planner import make_plan
from rlrepro.planning.traits import with_traits
from rlrepro.results.differences import differences
from rlrepro.results.loading import load_results
from rlrepro.training.loop import build
from rlrepro.workers.checks import check
from rlrepro.workers.pool import LocalPool
from toy_runs import ALGORITHMS, command, contents, layered, settings_of, write_experiment

pytest.importorskip("sb3_contrib")
CALLBACKS = "stable_baselines3.common.callbacks"
REACH = {"env": {"id": "everyday_envs:Reach-v0"}}
IMAGE, BOX = ({"env": {"kwargs": kwargs}} for kwargs in ({"seen": "image"}, {"actions": "box"}))
SCALED = {"normalize": {"observations": True, "rewards": True}}
REPLAY = {"batch_size": 8, "learning_starts": 20, "train_freq": 8}
HER = {"replay_buffer_class": "HerReplayBuffer", "replay_buffer_kwargs": {"n_sampled_goal": 2}}
EPISODIC = {"env": {"n_envs": 1}, "agent": {"train_freq": [1, "episode"], "gradient_steps": 2}}
MASKER = {
    "wrapper": "sb3_contrib.common.wrappers:ActionMasker",
    "kwargs": {"action_mask_fn": "everyday_envs:only_heating"},
}


def agent(algorithm, *layers, **keys):
    return layered({"agent": {"algorithm": algorithm, **keys}}, *layers)


def ppo(algorithm="ppo", *layers, **keys):
    return agent(algorithm, *layers, n_steps=16, batch_size=16, n_epochs=1, **keys)


MATRIX = {
    "her-sac": agent("sac", REACH, **REPLAY, **HER),
    "her-td3-scaled-episodic": agent("td3", REACH, SCALED, EPISODIC, **REPLAY, **HER),
    "her-tqc": agent(
        "sb3_contrib:TQC", REACH, **REPLAY, replay_buffer_class="stable_baselines3:HerReplayBuffer"
    ),
    "dqn-images-scaled": agent("dqn", IMAGE, SCALED, **REPLAY),
    "qrdqn-images-scaled-episodic": agent("sb3_contrib:QRDQN", IMAGE, SCALED, EPISODIC, **REPLAY),
    "dqn-lean": agent(
        "dqn",
        **REPLAY,
        optimize_memory_usage=True,
        replay_buffer_kwargs={"handle_timeout_termination": False},
    ),
    "sac-episodic-bar": agent(
        "sac", BOX, EPISODIC, **REPLAY, callbacks=[f"{CALLBACKS}:ProgressBarCallback"]
    ),
    "ppo-callbacks": ppo(callbacks=[f"{CALLBACKS}:ProgressBarCallback", "toy_callbacks:Remaining"]),
    "recurrent-mixed": ppo(
        "sb3_contrib:RecurrentPPO",
        SCALED,
        mixed_precision=True,
        policy_kwargs={"lstm_hidden_size": 4},
    ),
    "masked-mixed": ppo(
        "sb3_contrib:MaskablePPO", {"env": {"wrappers": [MASKER]}}, mixed_precision=True
    ),
}


@pytest.mark.long
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_each_combination_is_killed_resumed_and_tested_in_a_new_process(
    tmp_path, tmp_path_factory, monkeypatch
):
    base = {"agent": {"device": "cpu"}, "env": {"wrappers": []}, "steps": 256}
    arms = {name: layered(arm) for name, arm in MATRIX.items()}
    for name, arm in arms.items():
        fuse = {"wrapper": "everyday_envs:Fuse", "kwargs": {"name": name}}
        arm["env"] = arm.get("env", {}) | {
            "wrappers": [*arm.get("env", {}).get("wrappers", []), fuse]
        }
    file = write_experiment(tmp_path, arms, base=base, seeds=1)
    command(tmp_path, "plan", file)

    # Outside the project and the same for every run, so that all have the same list of reads.
    monkeypatch.setenv("FUSES", str(tmp_path_factory.mktemp("fuses")))
    killed = command(tmp_path, "train", file, "--workers", 1, status=1)
    assert killed.count(f"its process died (signal {signal.SIGKILL}") >= len(arms)
    resumed = command(tmp_path, "train", file, "--workers", 1)
    assert resumed.count("resumed from the checkpoint") == len(arms)
    command(tmp_path, "train", file, "--out", "unbroken", "--workers", 1)  # every fuse has blown
    assert contents(tmp_path / "runs") == contents(tmp_path / "unbroken" / "runs")
    for name in arms:
        record = read_json(tmp_path / "runs" / "toy" / name / "0" / "run.json")
        assert (record["status"], record["exact"]) == ("finished", True)
        assert record["updates"] > 3

    command(tmp_path, "evaluate", file, "--workers", 1)
    with (tmp_path / "results" / "toy" / "scores.csv").open() as scores:
        assert [row["arm"] for row in csv.DictReader(scores)] == list(arms)


def test_a_replay_buffer_holds_the_raw_images_with_their_channels_first(tmp_path):
    envs, engine = build(
        settings_of(MATRIX["dqn-images-scaled"], {"agent": {"device": "cpu"}}), 0, tmp_path
    )
    first = envs.state.raw.copy()
    engine.collect({}, 0.0)
    np.testing.assert_array_equal(
        engine.model.replay_buffer.observations[0], np.moveaxis(first, 3, 1)
    )


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (layered(ALGORITHMS["sac"], {"agent": HER}), "HER needs Dict observations"),
        (layered(MATRIX["her-sac"], {"reward": {"scale": 2}}), "which `reward` does not reach"),
        (layered(MATRIX["her-sac"], {"agent": {"n_steps": 3}}), "no multi-step return"),
        (
            layered(MATRIX["her-sac"], {"agent": {"engine": "fused"}}),
            "not cover replay_buffer_class",
        ),
        (agent("dqn", train_freq=[1, "episodes"]), "counting episodes takes one copy"),
        (agent("dqn", train_freq=[1, "epoch"]), r"train_freq: .* such as \[1, episode\]"),
        (agent("ppo", policy="CnnPolicy"), "CnnPolicy takes an image"),
    ],
)
def test_settings_that_cannot_work_are_refused_without_a_model(layer, message):
    with pytest.raises(InputError, match=message):
        settings_of(layer)


def test_steps_have_one_spelling():
    assert settings_of(agent("dqn", train_freq=[4, "step"])) == settings_of(agent("dqn"))


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (agent("toy_envs:toward_middle"), "must be a subclass of Stable-Baselines3's"),
        (agent("sb3_contrib:TQC"), "TQC refuses its settings"),
        (agent("sb3_contrib:TRPO", gama=0.9), "did you mean 'gamma'"),
        (agent("sb3_contrib:MaskablePPO", {"env": {"id": "CartPole-v1"}}), "method action_masks"),
        (agent("ppo", use_sde=True), "PPO refuses its settings"),
        (agent("ppo", {"env": {"n_envs": 1}}, n_steps=1), "PPO refuses its settings"),
        (agent("dqn", policy_kwargs={"net_arch": {"pi": [8]}}), "DQN refuses its settings"),
        (agent("sac", BOX, policy_kwargs={"net_arch": {"vf": [8]}}), "SAC refuses its settings"),
        (agent("dqn", replay_buffer_class="Her"), "replay_buffer_class: unknown"),
        (agent("ppo", callbacks=["toy_envs:Walk"]), "callbacks.0: .* must be a subclass"),
        (agent("ppo", callbacks=[f"{CALLBACKS}:EvalCallback"]), "callbacks.0: .* cannot be made"),
        (agent("ppo", callbacks=["toy_callbacks:Locked"]), "a checkpoint holds the model"),
        (agent("ppo", objective="toy_objectives:absent"), "cannot import toy_objectives:absent"),
        ({"reward": {"terms": {"a": {"function": "toy_envs:absent"}}}}, "terms.a.function: cannot"),
    ],
)
def test_what_only_its_code_can_refuse_is_tried_by_plan(tmp_path, layer, message):
    arm = make_plan(write_experiment(tmp_path, {"a": layer})).arm("a")
    assert arm.rehearsal == ("model" if "agent" in layer else "code")
    with pytest.raises(InputError, match=message):
        check(arm.settings, 0)


@pytest.mark.long
def test_plan_refuses_a_function_named_as_an_algorithm(tmp_path):
    file = write_experiment(tmp_path, {"a": agent("toy_envs:toward_middle")})
    assert "must be a subclass" in " ".join(command(tmp_path, "plan", file, status=2).split())
    assert not (tmp_path / "plans").exists()


def test_an_ordinary_experiment_needs_no_rehearsal(tmp_path):
    arms = {name: agent(name) for name in ("ppo", "dqn")} | {"stock": agent("a2c", engine="sb3")}
    plan = make_plan(write_experiment(tmp_path, arms, base={"env": {"id": "CartPole-v1"}}))
    assert [arm.rehearsal for arm in plan.every_arm()] == [""] * 3


@pytest.mark.long
def test_only_what_a_subclass_really_changes_differs(tmp_path):
    arms = {"stock": agent("a2c", engine="sb3"), "own": agent("toy_callbacks:OwnDefaultA2C")}
    file = write_experiment(tmp_path, arms, base={"steps": 20}, seeds=1)
    plan = with_traits(make_plan(file, out=tmp_path))
    with closing(LocalPool(1)) as pool:
        train(plan, tmp_path, pool)
        evaluate(plan, tmp_path, pool)
    assert differences(in_effect(load_results(tmp_path / "results" / "toy"))) == {
        "agent.algorithm": {"stock": "a2c", "own": "toy_callbacks:OwnDefaultA2C"},
        "agent.vf_coef": {"stock": 0.5, "own": 0.25},
        "agent.n_steps": {"stock": 5, "own": 7},
    }
