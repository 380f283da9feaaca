"""Hydra's `KEY=1,2,3` and `~KEY` on the command line."""

from pathlib import Path

import pytest

from rlrepro.errors import InputError
from rlrepro.experiments.arms import resolve_tasks
from rlrepro.experiments.reading import checked_experiment

FILE = Path("absent/toy.yaml")
DOCUMENT = {
    "hypotheses": [{"claim": "PPO wins.", "treatment": "ppo", "control": "a2c"}],
    "targets": {"arm": "random", "at_least": 1},
    "base": {"env": {"id": "CartPole-v1"}, "steps": 10, "agent": {"gamma": 0.5}},
    "arms": {
        "ppo": None,
        "a2c": {"agent": {"algorithm": "a2c", "ent_coef": 0.1}},
        "random": {"agent": {"algorithm": "random"}},
    },
}


def read(*overrides):
    experiment = checked_experiment(DOCUMENT, FILE, overrides)
    return experiment, resolve_tasks(experiment, FILE)[""]


def test_a_sweep_of_base_makes_a_grid_of_each_learner_and_repeats_their_claims():
    experiment, arms = read("base.agent.gamma=0.9,1e-1")
    assert list(arms) == ["ppo-0.9", "ppo-0.1", "a2c-0.9", "a2c-0.1", "random"]
    assert arms["a2c-0.1"].agent.gamma == 0.1
    assert [(h.treatment, h.control, h.claim) for h in experiment.hypotheses] == [
        ("ppo-0.9", "a2c-0.9", "PPO wins. (agent.gamma: 0.9)"),
        ("ppo-0.1", "a2c-0.1", "PPO wins. (agent.gamma: 0.1)"),
    ]
    assert [target.arm for target in experiment.targets] == ["random"]


@pytest.mark.parametrize("key", ["base.agent.n_epochs", "base.agent.ent_coef", "arms.ppo.steps"])
def test_a_sweep_leaves_the_arms_that_the_key_does_not_reach(key):
    assert list(read(f"{key}=1,2")[1]) == ["ppo-1", "ppo-2", "a2c", "random"]


def test_two_sweeps_cross():
    experiment, arms = read("arms.ppo.steps=1,2", "arms.ppo.agent.policy_kwargs.net_arch=[4,4],[8]")
    assert [h.treatment for h in experiment.hypotheses] == list(arms)[:4]
    assert (arms["ppo-2-0"].steps, arms["ppo-2-0"].agent.policy_kwargs) == (2, {"net_arch": [4, 4]})


@pytest.mark.parametrize(("text", "value"), [("'a,b'", "a,b"), ("[1,2]", [1, 2])])
def test_a_comma_in_quotes_or_brackets_is_no_sweep(text, value):
    experiment, arms = read(f"base.env.kwargs.x={text}", "question=One, or two?")
    assert (arms["ppo"].env.kwargs["x"], experiment.question) == (value, "One, or two?")


def test_a_tilde_removes_a_key_an_arm_or_an_item():
    experiment, arms = read("~base.agent.gamma", "~arms.a2c", "~hypotheses.0")
    assert (list(arms), experiment.hypotheses) == (["ppo", "random"], ())
    assert arms["ppo"].agent.gamma == 0.99
    assert "a2c" in DOCUMENT["arms"]


@pytest.mark.parametrize(
    ("override", "told"),
    [
        ("~base.agent.gama", "no 'gama' there to remove; did you mean 'gamma'"),
        ("~base.steps=10", "or ~KEY to remove a key"),
        ("arms.pp.steps=1,2", "no arm takes it from there"),
        ("tasks.a.steps=1,2", "write it for a key under base or arms"),
        ("base.agent.gamma=0.9,2", "gamma"),
    ],
)
def test_a_bad_one_is_refused(override, told):
    with pytest.raises(InputError, match=told):
        read(override)
