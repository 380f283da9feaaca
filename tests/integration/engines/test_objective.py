"""`agent.objective` on both engines."""

import copy
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from engine_pairs import BufferedPPO, logged_by, weights_of
from fused_envs import Echo
from rlrepro import InputError
from rlrepro.experiments.agent_settings import PPOSettings
from rlrepro.experiments.sources import training_paths
from rlrepro.training.engines.objective import Minibatch, Objective
from rlrepro.training.engines.stock.ppo import ObjectivePPO
from rlrepro.training.loop import build, train
from toy_runs import ALGORITHMS, ROOT, log_of, settings_of

ENGINES = pytest.mark.parametrize("engine", ["fused", "ppo"])


def settings_with(engine, name, **kwargs):
    agent = {"objective": f"toy_objectives:{name}", "objective_kwargs": kwargs}
    return settings_of(ALGORITHMS[engine], {"agent": agent, "steps": 128})


def assert_same_update(actions, monkeypatch, *pair, **changes):
    """Each of the pair is a class with the name of its objective. The first may be fused."""
    arguments = {"n_steps": 32, "batch_size": 32, "n_epochs": 3, "learning_rate": 2e-3}
    arguments |= {"ent_coef": 0.05, "clip_range": 0.05, "seed": 1, "device": "cpu", **changes}
    first, second = models = [
        kind("MlpPolicy", make_vec_env(lambda: Echo(actions), 3), **arguments) for kind, _ in pair
    ]
    second.policy.load_state_dict(first.policy.state_dict())
    callbacks = [model._setup_learn(1)[1] for model in models]
    second.collect_rollouts(second.env, callbacks[1], second.rollout_buffer, second.n_steps)
    first.rollout_buffer, before = copy.deepcopy(second.rollout_buffer), weights_of(second)
    for model, (_, name) in zip(models, pair, strict=True):
        if name:
            model.objective = Objective(
                PPOSettings(algorithm="ppo", objective=f"toy_objectives:{name}")
            )
        model.generator = np.random.default_rng(0)
        monkeypatch.setattr(np.random, "permutation", np.random.default_rng(0).permutation)
        model.train()
    assert abs(weights_of(second) - before).max() > 1e-3
    np.testing.assert_allclose(weights_of(first), weights_of(second), rtol=0, atol=1e-5)
    assert logged_by(first) == pytest.approx(logged_by(second), rel=1e-4, abs=2e-6)


@pytest.mark.parametrize(
    "changes", [{}, {"clip_range_vf": 0.05, "target_kl": 0.002, "n_epochs": 9}]
)
@pytest.mark.parametrize("actions", ["multi", "box"])
@pytest.mark.parametrize(("ours", "built_in"), [(BufferedPPO, BufferedPPO), (ObjectivePPO, PPO)])
def test_ppos_own_objective_matches_the_built_in_one(ours, built_in, actions, changes, monkeypatch):
    assert_same_update(actions, monkeypatch, (ours, "own"), (built_in, None), **changes)


@pytest.mark.parametrize("name", ["everything", "without_ratios"])
@pytest.mark.parametrize("actions", ["discrete", "multi", "box"])
def test_the_kernels_carry_any_slope_as_autograd_does(actions, name, monkeypatch):
    assert_same_update(actions, monkeypatch, (BufferedPPO, name), (ObjectivePPO, name))


@ENGINES
def test_scheduled_arguments_reach_it_and_what_it_returns_is_logged(tmp_path, engine):
    falling = {"schedule": "linear", "start": 4e-4}
    train(settings_with(engine, "clip_higher", low=0.1, high=falling), 0, tmp_path)
    rows = log_of(tmp_path, "updates")
    assert [row["objective.high"] for row in rows] == pytest.approx([4e-4, 3e-4, 2e-4, 1e-4])
    assert [row["schedule.objective.high"] for row in rows] == pytest.approx(
        [4e-4, 3e-4, 2e-4, 1e-4]
    )
    assert all(0 < row["objective.above"] < 1 for row in rows)
    assert b"objective" not in zipfile.ZipFile(tmp_path / "model.zip").read("data")


def test_its_module_counts_as_the_arms_code_and_other_arguments_keep_their_type():
    settings = settings_with("fused", "everything", power=2, table={"a": [1]})
    assert "toy_objectives:everything" in training_paths(settings)
    again = type(settings).model_validate_json(settings.model_dump_json())
    assert repr(again.agent.objective_kwargs) == "{'power': 2, 'table': {'a': [1]}}"


@pytest.mark.parametrize(
    ("name", "kwargs", "message"),
    [
        ("clip_higher", {"hihg": 1}, "no argument 'hihg'; did you mean 'high'"),
        ("by_parts", {}, "must take a minibatch"),
        ("not_reduced", {}, "must return a tensor of one number"),
        ("constant", {}, "has no gradient"),
        ("misspelt", {}, "fails on a minibatch of torch's ratios, advantages"),
        ("absent", {}, "cannot import toy_objectives:absent"),
        ("own", {"high": {"schedule": "lineer"}}, "did you mean 'linear'"),
    ],
)
def test_a_mistake_is_named_before_anything_trains(name, kwargs, message):
    with pytest.raises(InputError, match=message):
        build(settings_with("fused", name, **kwargs), 0, Path())


def test_arguments_without_an_objective_and_other_algorithms_are_refused():
    with pytest.raises(InputError, match="objective_kwargs has no objective"):
        settings_of({"agent": {"objective_kwargs": {"high": 1}}})
    with pytest.raises(InputError, match=r"agent\.objective: unknown key"):
        settings_with("a2c", "own")


@ENGINES
def test_a_loss_that_is_not_a_number_is_a_diverged_run(tmp_path, engine):
    summary = train(settings_with(engine, "not_a_number"), 0, tmp_path)
    assert summary["note"] == "non-finite policy_gradient_loss at step 32"


def test_the_manuals_example_gives_the_loss_that_is_known_on_paper():
    page = (ROOT / "docs" / "extending.md").read_text()
    code, defined = page.split("```python\n")[1].split("```")[0], {}
    exec(code, defined)
    ratios, advantages = torch.tensor([0.5, 1.25, 1.5]), torch.tensor([-1.0, 1.0, 2.0])
    batch = Minibatch(ratios, advantages, None, None, None, 0.2)
    loss, logged = defined["clip_higher"](batch)
    assert len(code.splitlines()) < 10
    assert loss.item() == pytest.approx(-(-0.8 + 1.25 + 2 * 1.28) / 3)
    assert logged["above"].tolist() == [False, False, True]
