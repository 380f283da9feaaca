"""Going on from a trained agent."""

import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from rlrepro.analysis.fairness import compared_arms, on_pair
from rlrepro.cli.gc import collect
from rlrepro.cli.tune import tune
from rlrepro.cli.verify import Choice, verify
from rlrepro.errors import InputError, RunError
from rlrepro.files import read_json, write_json
from rlrepro.results.loading import load_results
from rlrepro.store import stored_runs
from rlrepro.store.keys import jobs_of
from rlrepro.training import loop
from rlrepro.training.environments.training import TrainingEnvs
from shared_project import experiment, shared_project
from toy_runs import ALGORITHMS, contents, layered, settings_of

NORMALISED = {"normalize": {"observations": True, "rewards": "returns"}}
BASE = layered(ALGORITHMS["ppo"], NORMALISED, {"steps": 128})


def after(source, **agent):
    return {"agent": {"init_from": source, **agent}}


def frozen(source):
    return after(source, learning_rate=0)


def weights(written, arm):
    return [row["weights"] for row in written.rows("runs", arm)]


@pytest.fixture(scope="module", autouse=True)
def project(tmp_path_factory):
    with shared_project(tmp_path_factory.mktemp("project")):
        yield


@pytest.fixture(scope="module")
def made(project):
    """An arm comes before its source in the file."""
    arms = {"third": after("frozen"), "frozen": frozen("pre"), "pre": {}}
    arms["moments"] = after({"arm": "pre", "optimizer": True})
    return experiment("made", arms, base=BASE).run()


def test_each_seed_starts_from_the_weights_of_the_same_seed(made):
    assert weights(made, "frozen") == weights(made, "pre")
    assert len({*weights(made, "pre"), *weights(made, "third")}) == 4


def test_the_statistics_of_observations_and_rewards_go_on(made):
    folders = [made.folder(arm, 0) for arm in ("pre", "frozen", "third")]
    seen = [read_json(f / "policy.json")["normalization"]["parts"][""]["count"] for f in folders]
    paid = [read_json(f / "run.json")["reward_statistics"]["count"] for f in folders]
    assert seen == pytest.approx([130, 258, 386], abs=0.01)
    assert paid == pytest.approx([128, 256, 384], abs=0.01)


def test_the_optimiser_comes_only_if_asked(made):
    def steps(arm):
        state = PPO.load(made.folder(arm, 0, "model.zip")).policy.optimizer.state
        return {int(moments["step"]) for moments in state.values()}

    assert (steps("pre"), steps("third"), steps("moments")) == ({16}, {16}, {32})


def test_the_steps_spent_before_are_counted_against_an_arm_that_had_none(made):
    assert [made.rows("runs", a)[0]["steps_before"] for a in ("pre", "third")] == ["", "256"]
    field = compared_arms(load_results(made.out / "results/made"), {})
    [caution] = on_pair(field, ["third", "pre"], "return", [])
    assert "384, counting 256 before its start (third) and 128 (pre)" in caution
    assert not on_pair(field, ["frozen", "moments"], "return", [])


def test_the_key_follows_the_source_and_not_its_name(made):
    assert made.keys("third") != made.keys("third", "arms.pre.agent.gamma=0.5")
    renamed = experiment("renamed", {"old": {}, "new": frozen("old")}, base=BASE)
    assert renamed.keys("new") == made.keys("frozen")


def test_verify_retrains_the_sources_too(made, caplog):
    verify(made.plan(), made.out, Choice(arms=["third"], seeds=[1]))
    assert "Verified: 1 of 8" in caplog.text


def test_another_experiments_pulled_runs_serve_and_its_missing_seed_is_trained(made, caplog):
    source = {"experiment": "made", "arm": "pre"}
    written = experiment("later", {"a": frozen(source)}, base=BASE, seeds=[1, 2])
    shutil.copytree(made.out / "runs", written.out / "runs")
    assert weights(written.run(), "a")[0] == weights(made, "pre")[1]
    assert "made: 1 runs already stored, 1 to train" in caplog.text
    collect(written.out, dry_run=False)
    [job] = [j for j in jobs_of(written.plan()) if j.id.seed == 2]
    assert stored_runs.locate((written.out / ".rlrepro").resolve(), job.source.key)[1]


def test_a_run_is_trained_again_once_its_source_has_other_weights(caplog):
    written = experiment("orphan", {"pre": {}, "a": after("pre")}, base=BASE, seeds=1).run("train")
    folder, record = stored_runs.locate(
        (written.out / ".rlrepro").resolve(), written.keys("pre")[0]
    )
    write_json(folder / "run.json", record | {"weights": "other"})
    written.run("train")
    assert "arm a, seed 0 is trained again" in caplog.text
    assert read_json(written.folder("a", 0, "run.json"))["source_weights"] == "other"


def test_sequential_seeds_train_the_sources_that_no_hypothesis_names():
    arms = {"pre": {}, "a": frozen("pre"), "b": after("pre", learning_rate=1e-9)}
    claims, seeds = [{"treatment": "a", "control": "b"}], {"first": 2, "batch": 1, "at_most": 3}
    base = BASE | {"steps": 32}
    written = experiment("looks", arms, base=base, seeds=seeds, hypotheses=claims).run()
    assert len(weights(written, "a")) == 3
    assert weights(written, "a")[:2] == weights(written, "pre")[:2]


def test_a_source_can_be_on_another_task():
    tasks = {"calm": {}, "windy": {"env": {"kwargs": {"drift": 0.1}}}}
    arms = {"pre": {}, "same": frozen("pre"), "moved": frozen({"arm": "pre", "task": "calm"})}
    written = experiment("tasks", arms, base=BASE | {"steps": 32}, seeds=1, tasks=tasks).run()
    calm, windy = weights(written, "pre")
    assert (weights(written, "same"), weights(written, "moved")) == ([calm, windy], [calm, calm])


def test_a_search_starts_its_trials_from_the_source():
    search = {
        "arm": "a",
        "trials": 1,
        "seeds": 1,
        "space": {"agent.gamma": {"choices": [0.5, 0.6]}},
    }
    written = experiment("search", {"pre": {}, "a": after("pre")}, base=BASE, search=search)
    tune(written.file, out=written.out)
    records = map(read_json, written.out.glob(".rlrepro/store/*/run.json"))
    assert sorted(record.get("steps_before", 0) for record in records) == [0, 128, 128]


def test_a_failed_source_fails_the_run_by_name():
    arms = {"pre": {"env": {"kwargs": {"fault": "raise", "at": 9}}}, "a": after("pre")}
    with pytest.raises(RunError, match="it starts from arm pre, seed 0, which has not finished"):
        experiment("failed", arms, base=BASE, seeds=1).run()


def test_one_model_of_a_run_serves_every_seed_and_its_bytes_are_in_the_key(made):
    shutil.copytree(made.folder("frozen", 1), "kept")
    written = experiment("one", {"a": frozen("kept/model.zip")}, base=BASE).run()
    assert weights(written, "a") == weights(made, "pre")[1:] * 2
    assert written.rows("runs", "a")[0]["steps_before"] == "256"
    before = written.keys("a")
    shutil.copy(made.folder("pre", 0, "model.zip"), "kept")
    assert written.keys("a") != before


def test_a_plain_model_brings_its_vec_normalize():
    env = VecNormalize(DummyVecEnv([lambda: gym.make("toy_envs:Walk-v0")]))
    model = PPO("MlpPolicy", env, n_steps=64, n_epochs=1, policy_kwargs={"net_arch": [8]}).learn(64)
    model.save("zoo/Walk-v0.zip")
    written = experiment("plain", {"a": frozen("zoo/Walk-v0.zip")}, base=BASE, seeds=1)
    with pytest.raises(InputError, match="comes without statistics"):
        written.plan()
    Path("zoo/Walk-v0").mkdir()
    env.save("zoo/Walk-v0/vecnormalize.pkl")
    folder = written.run().folder("a", 0)
    own = PPO.load(folder / "model.zip").policy
    assert torch.equal(own.action_net.weight, model.policy.action_net.weight)
    assert read_json(folder / "run.json")["reward_statistics"]["count"] == pytest.approx(192, 0.01)
    assert written.rows("runs", "a")[0]["steps_before"] == "64"


@pytest.mark.parametrize("name", ["fused", "fused-sac", "dqn"])
def test_an_interrupted_run_goes_on_to_the_same_bits(name, tmp_path):
    settings = settings_of(ALGORITHMS[name], NORMALISED, {"steps": 192})
    for folder in (source := tmp_path / "pre", whole := tmp_path / "a", cut := tmp_path / "b"):
        folder.mkdir()
    write_json(source / "run.json", loop.train(settings, 0, source))
    start = after({"model": str(source / "model.zip"), "optimizer": True})
    settings = settings_of(ALGORITHMS[name], NORMALISED, {"steps": 192}, start)
    saves = iter([None])
    with pytest.raises(StopIteration):
        loop.train(settings, 1, cut, lambda: next(saves))
    assert loop.train(settings, 1, cut) == loop.train(settings, 1, whole)
    assert contents(cut) == contents(whole)


def test_a_model_that_was_trained_with_hindsight_can_be_a_source(tmp_path):
    agent = {"algorithm": "sac", "replay_buffer_class": "HerReplayBuffer", "learning_starts": 99}
    hindsight = {"env": {"id": "everyday_envs:Reach-v0"}, "agent": agent, "steps": 8}
    for folder in (source := tmp_path / "pre", later := tmp_path / "a"):
        folder.mkdir()
    trained = loop.train(settings_of(hindsight), 0, source)
    settings = settings_of(hindsight, after({"model": str(source / "model.zip")}))
    assert loop.train(settings, 1, later)["weights"] == trained["weights"]


@pytest.mark.parametrize("simulator", ["gymnasium", "compiled"])
@pytest.mark.parametrize("method", ["returns", "window"])
def test_adopted_statistics_scale_as_the_originals(simulator, method):
    env = {"id": "Pendulum-v1", "simulator": simulator}
    settings = settings_of({"env": env, "normalize": {"observations": True, "rewards": method}})
    old, new, actions = TrainingEnvs(settings, 0), TrainingEnvs(settings, 1), np.ones((2, 1), "f")
    for _ in range(500):
        old.step(actions)
    scaler = old.state.observation_scaler
    new.adopt_statistics(scaler.moments, old.reward_statistics())
    np.testing.assert_allclose(new.observations, scaler(new.state.raw))
    rewards = new.step(actions).rewards
    np.testing.assert_allclose(rewards, old.state.reward_scaler(new.raw_rewards), 0.02, 0.01)


@pytest.mark.parametrize(
    ("arm", "told"),
    [
        (after("pree"), "has no arm 'pree'; did you mean 'pre'"),
        (after("a"), r"start from each other \(a -> a\)"),
        (after("random"), "no model to go on from"),
        (after("absent.yaml"), "there is no experiment 'absent.yaml'"),
        (after("absent/model.zip"), "is not a file"),
        (after({"model": "refused.yaml"}), "not a model that Stable-Baselines3 saved"),
        (after({"arm": "pre", "model": "a.zip"}), "keep one"),
        (after({"arm": "pre", "task": "t"}), "has no task 't'"),
        (after("pre", algorithm="dqn"), "trained with ppo, and this arm uses dqn"),
        (after("pre", policy_kwargs={"net_arch": [9]}), r"net_arch \[8\], and this arm \[9\]"),
        (after("pre") | {"normalize": {"observations": False}}, "normalize.observations: true"),
        (after("pre") | {"env": {"kwargs": {"actions": "box"}}}, "the source acts in Discrete"),
    ],
)
def test_plan_refuses(arm, told):
    arms = {"pre": {}, "random": {"agent": {"algorithm": "random"}}, "a": arm}
    with pytest.raises(InputError, match=told):
        experiment("refused", arms, base=BASE).plan()


def test_two_files_that_start_from_each_other_are_refused():
    experiment("egg", {"a": after("hen.yaml")}, base=BASE)
    with pytest.raises(InputError, match="start from each other"):
        experiment("hen", {"a": after("egg.yaml")}, base=BASE).plan()


def test_another_activation_is_refused_before_the_source_is_trained():
    arms = {"pre": {}, "a": after("pre", policy_kwargs={"activation_fn": "relu"})}
    written = experiment("misfit", arms, base=BASE)
    with pytest.raises(InputError, match="its activations are Tanh and this arm's ReLU"):
        written.run()
    assert not list(written.out.glob(".rlrepro/store/*"))
