from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rlrepro
from rlrepro.analysis import fairness
from rlrepro.analysis.cautions import unseen_collapse
from rlrepro.analysis.summary import summary_json
from rlrepro.experiments.claims import Target
from rlrepro.experiments.fields import merged
from rlrepro.experiments.reading import read_experiment
from rlrepro.experiments.schema import Experiment
from scored_results import analysed, claim, results
from synthetic_results import rising, training_rows

ROOT = Path(__file__).parents[3]
SCORES = {"a": [10, 11, 12, 10, 11, 12, 11], "b": [1, 2, 3, 1, 2, 3, 2]}
WIND = {"evaluation": {"env": {"kwargs": {"enable_wind": True}}}}
WRAPPED = {"env": {"wrappers": "mine:Stacked"}}


def cautions(made, hypothesis=None, **keys):
    analysis = analysed(made, hypotheses=[claim(**hypothesis or {})], **keys)
    assert bool(analysis.cautions) == bool(analysis.hypotheses[0]["cautions"])
    return analysis.hypotheses[0]["cautions"]


def with_runs(made, arm, **columns):
    for column, values in columns.items():
        made.runs.loc[made.runs["arm"] == arm, column] = values
    return made


@pytest.mark.parametrize(
    "change",
    [
        {"agent": {"gamma": 0.9}},
        {"env": {"n_envs": 8, "processes": 2}},
        {"agent": {"algorithm": "random"}},
        {"evaluation": {"episodes": 7, "threshold": 3}},
        {"env": {"kwargs": {"wind": 5}}, "evaluation": {"env": {"kwargs": {"wind": 0}}}},
        {"reward": {"scale": 0.1}},
    ],
)
def test_a_sound_comparison_has_none(change):
    calm = {"env": {"kwargs": {"wind": 0}}}
    assert cautions(results(SCORES, arms={"a": merged(calm, change), "b": calm})) == []


@pytest.mark.parametrize(
    ("change", "hypothesis", "words"),
    [
        (WIND, {}, "different environments: env.kwargs.enable_wind is true (a) and unset (b)."),
        ({"env": {"id": "Other-v0"}}, {}, "env.id is Other-v0 (a) and Made-v0 (b)."),
        ({"env": {"max_episode_steps": 50}}, {}, "env.max_episode_steps is 50 (a) and unset"),
        (WRAPPED, {}, "env.wrappers is "),
        ({"agent": {"engine": "sb3"}}, {}, "different engines: sb3 (a) and fused (b)."),
        ({"evaluation": {"threshold": 5}}, {"metric": "success_rate"}, "5 (a) and 9 (b)."),
    ],
)
def test_unequal_conditions_are_named(change, hypothesis, words):
    usual = {"agent": {"engine": "fused"}, "evaluation": {"threshold": 9}}
    [line] = cautions(results(SCORES, arms={"a": usual | change, "b": usual}), hypothesis)
    assert words in line


def test_a_wrapper_that_changes_only_observations_is_part_of_the_method():
    made = results(SCORES, arms={"a": WRAPPED})
    assert cautions(replace(made, traits={"a": {"wrappers_change": []}})) == []


def test_engines_are_no_caution_where_the_claim_is_that_they_agree():
    made = results(SCORES, arms={"a": {"agent": {"engine": "sb3"}}})
    assert cautions(made, {"expect": "equivalent", "margin": 20}) == []


def test_the_steps_really_taken_count_and_not_those_of_runs_that_ended_early():
    assert cautions(with_runs(results(SCORES), "a", steps=1024)) == []
    assert (
        cautions(
            with_runs(
                results(SCORES),
                "a",
                steps=[1000] + [10] * 6,
                status=["finished"] + ["stopped"] * 6,
            )
        )
        == []
    )
    assert cautions(with_runs(results(SCORES), "a", steps=4000)) == [
        "The arms trained for different numbers of steps: 4,000 (a) and 1,000 (b)."
    ]


def test_only_the_hypotheses_of_a_diverged_arm_carry_its_caution():
    made = results(SCORES | {"c": [5, 6, 7]})
    made = with_runs(made, "c", status=["finished", "diverged", "finished"])
    summary = summary_json(analysed(made, hypotheses=[claim(), claim("c")]), "", "", [])
    assert summary["hypotheses"][0]["cautions"] == []
    assert summary["hypotheses"][1]["cautions"] == summary["cautions"]
    assert summary["cautions"][0].startswith("The run c seed 1 diverged")


@pytest.mark.parametrize(
    ("idle", "hypothesis", "cautioned"),
    [
        ("a", {}, True),
        ("b", {}, False),
        ("a", {"treatment": "b", "control": "a"}, True),
        ("b", {"treatment": "b", "control": "a", "expect": "lower"}, True),
        ("a", {"margin": 9.0}, False),
        ("b", {"expect": "equivalent", "margin": 20}, True),
    ],
)
def test_a_winner_that_did_not_learn_is_named(idle, hypothesis, cautioned):
    flat = np.random.default_rng(0).normal(0, 1, 40)
    training = pd.concat(
        training_rows(flat if arm == idle else rising(spans=40)).assign(arm=arm, seed=seed)
        for arm in SCORES
        for seed in range(7)
    )
    line = (
        f"The result favours {idle}, but the diagnosis says that it did not learn in 7 of 7 runs."
    )
    assert cautions(results(SCORES, training=training), hypothesis) == [line] * cautioned


@pytest.mark.parametrize(
    ("keys", "cautioned"),
    [
        ({}, False),
        ({"statistic": "mean"}, True),
        ({"statistic": "iqm"}, True),
        ({"bounds": [0, 20]}, False),
        ({"statistic": "mean", "metric": "success_rate"}, False),
    ],
)
def test_a_mean_without_bounds_may_miss_a_collapse(keys, cautioned):
    lines = cautions(results(SCORES), keys)
    assert ["collapse that no run has shown" in line for line in lines] == [True] * cautioned


def test_a_target_about_one_policy_may_miss_a_collapse_among_its_episodes():
    target = Target(arm="a", metric="return", at_least=0, statistic="mean", seed=0)
    [line] = unseen_collapse(target, Experiment(arms={"a": None}))
    assert line.startswith("A collapse that no test episode has shown")


def test_numbered_test_episodes_ask_for_items():
    made = results(SCORES, arms={arm: {"env": {"numbered": True}} for arm in SCORES})
    assert "same numbered episodes" in cautions(made)[0]
    assert cautions(made, items="independent") == []


def test_a_suite_says_on_which_tasks():
    made = results({arm: dict.fromkeys("uvwxyz", own) for arm, own in SCORES.items()})
    made.runs.loc[(made.runs["arm"] == "a") & (made.runs["task"] > "u"), "steps"] = np.repeat(
        np.arange(2, 7) * 1000, 7
    )
    lines = cautions(made, {"statistic": "probability_of_improvement"})
    assert [line[:5] for line in lines] == ["On v,", "On w,", "On x,"]
    assert lines[-1].endswith("The same is true on y and z.")
    assert cautions(made, {"task": "u"}) == []


def test_arms_tested_in_different_environments_are_not_ranked_together():
    analysis = analysed(results(SCORES | {"windy": range(-97, -90)}, arms={"windy": WIND}))
    assert [list(ranking.values) for ranking in analysis.rankings] == [["a", "b"], ["windy"]]
    flags = [(p["comparable"], p["distinct"], len(p["cautions"])) for p in analysis.pairs]
    assert flags == [(True, True, 0), (False, False, 1), (False, False, 1)]
    assert "different environments" in analysis.cautions[0]


def test_another_tools_arm_is_compared_by_what_is_known_of_it():
    made = results(SCORES | {"c": [1, 2], "d": [1, 2]})
    foreign = {"b": {}, "c": {"env": {"id": "Made-v0"}}, "d": {"env": {"id": "Other-v0"}}}
    analysis = analysed(replace(made, settings=made.settings | foreign))
    assert [set(ranking.values) for ranking in analysis.rankings] == [set("abc"), {"d"}]


@pytest.mark.parametrize("name", ["lander-discount", "lander-wind"])
def test_the_sound_committed_experiments_have_none(name):
    field = fairness.compared_arms(rlrepro.load_results(ROOT / "results" / name), {})
    experiment = read_experiment(ROOT / "experiments" / "lander" / f"{name}.yaml", [])
    assert fairness.on_experiment(field, experiment) == []


@pytest.mark.parametrize(
    ("change", "weights", "cautioned"),
    [
        ({"agent": {"gamma": 0.9}}, list("tuvwxyz"), True),
        ({"agent": {"gamma": 0.9}}, [*"tuvwxy", "other"], False),
        ({"evaluation": {"model": "best"}, "env": {"processes": 1}}, list("tuvwxyz"), False),
    ],
)
def test_a_setting_that_changed_no_weight_is_named(change, weights, cautioned):
    made = with_runs(results(SCORES, arms={"a": change}), "b", weights=list("tuvwxyz"))
    told = (
        "The arms a and b end with identical weights on every seed, so their difference in "
        "agent.gamma had no effect on training."
    )
    assert cautions(with_runs(made, "a", weights=weights)) == [told] * cautioned
