import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rlrepro
from rlrepro.analysis import suites
from rlrepro.analysis.claim_checks import check_claims
from rlrepro.analysis.estimates import Sample
from rlrepro.analysis.summary import anomalies_json, summary_json
from rlrepro.experiments.settings import Settings
from rlrepro.formatting import rounded
from scored_results import analysed, claim, experiment, results

CHANCE = "probability_of_improvement"
NOISE = np.array([-0.1, 0.0, 0.1, 0.05, -0.05])
REFERENCES = {"x": (0, 10), "y": (-100, 100), "z": (0, 1000)}
LEVELS = {"a": {"x": 0.5, "y": 0.8, "z": 2.0}, "b": {"x": 0.1, "y": 0.4, "z": 0.7}}
SCORES = {
    arm: {
        task: low + (high - low) * (own[task] + NOISE) for task, (low, high) in REFERENCES.items()
    }
    for arm, own in LEVELS.items()
}


def test_aggregates_have_their_paper_values():
    summary = rounded(summary_json(analysed(results(SCORES, REFERENCES)), "", "", []))
    values = {name: found["value"] for name, found in summary["suite"]["a"].items()}
    iqm = (0.55 + 0.6 + 5 * 0.8 + 1.9 + 1.95) / 9
    assert values == pytest.approx(
        {"mean": 1.1, "median": 0.8, "iqm": iqm, "optimality_gap": 0.7 / 3}
    )
    for found in summary["suite"]["a"].values():
        assert found["interval"][0] < found["value"] < found["interval"][1]
    assert summary["tasks"]["y"]["arms"]["a"]["return"]["mean"] == 60
    json.dumps(summary, allow_nan=False)


def test_point_estimates_are_rliables_on_atari_100k():
    if not (folder := os.environ.get("RLREPRO_PUBLIC_DATA")):
        pytest.skip("RLREPRO_PUBLIC_DATA is not set")
    table = pd.read_csv(Path(folder, "suites/atari100k.csv"))
    levels = pd.read_csv(Path(folder, "suites/atari100k-reference.csv"), index_col=0)
    scores = {
        arm: dict(iter(rows.groupby("task")["score"])) for arm, rows in table.groupby("algorithm")
    }
    made = results(scores, {task: tuple(row) for task, row in levels.iterrows()})
    analysis = analysed(made, hypotheses=[claim("dreamerv3", "ppo", statistic=CHANCE)])
    found = {
        arm: [round(of["value"], 4) for of in own.values()]
        for arm, own in analysis.suite.aggregates.items()
    }
    assert found == {
        "dreamerv3": [1.238, 0.434, 0.4739, 0.5089],
        "ppo": [0.0985, 0.0188, 0.0212, 0.9215],
    }
    assert round(analysis.hypotheses[0]["estimates"][0], 4) == 0.9731
    assert analysis.suite.aggregates["dreamerv3"]["iqm"]["interval"] == pytest.approx(
        (0.426, 0.526), abs=0.02
    )


def test_the_medians_interval_covers_it():
    rng, means = np.random.default_rng(0), np.linspace(0, 2, 5)
    found = np.array(
        [suites.median(Sample(list(rng.normal(means, 1, (3, 5)).T))) for _ in range(60)]
    )
    assert ((found[:, 1] < 1) & (found[:, 2] > 1)).mean() >= 0.93


def test_claims_are_about_the_suite_or_one_task():
    analysis = analysed(
        results(SCORES, REFERENCES),
        hypotheses=[claim(statistic="mean"), claim(task="y", margin=100)],
        targets=[
            {"arm": "a", "at_least": 0.5},
            {"arm": "a", "at_least": 1.05, "statistic": "iqm"},
            {"arm": "a", "task": "z", "at_least": 1500},
        ],
    )
    whole, one = analysis.hypotheses
    assert (whole["verdict"], whole["normalised"], whole["difference"]) == (
        "supported",
        True,
        pytest.approx(0.7),
    )
    assert (one["verdict"], one["normalised"], one["difference"]) == (
        "inconclusive",
        False,
        pytest.approx(80),
    )
    assert whole["claim"].startswith("The mean normalised return of a over the suite is higher")
    assert [t["measured"] for t in analysis.targets] == pytest.approx([0.8, 1, 2000])
    assert [t["met"] for t in analysis.targets] == [True, False, True]
    assert analysis.tasks["y"].hypotheses == [one]


def test_pairs_are_within_a_task_or_over_the_suite():
    pairs = summary_json(analysed(results(SCORES, REFERENCES)), "", "", [])["comparisons"]
    assert [(p["task"], p["statistic"]) for p in pairs] == [
        (None, "typical"),
        *((t, "typical") for t in "xyz"),
    ]
    assert [p["difference"] for p in pairs[1:]] == pytest.approx([4, 80, 1300])


def test_raw_returns_are_never_averaged():
    made = results(SCORES, {"x": (0, 10)})
    made.scores["success_rate"] = 0.25 + 0.5 * (made.scores["arm"] == "a")
    made.scores["length"] = 7.0
    hypotheses = [
        claim(),
        claim(metric="length"),
        claim(statistic=CHANCE),
        claim(metric="success_rate"),
    ]
    analysis = analysed(made, hypotheses=hypotheses, targets=[{"arm": "a", "at_least": 0}])
    assert [entry["difference"] for entry in analysis.hypotheses] == [None, None, 0.5, 0.5]
    assert "y and z have no reference scores" in analysis.hypotheses[0]["reason"]
    assert (
        analysis.suite.reason == analysis.targets[0]["reason"] == analysis.hypotheses[0]["reason"]
    )
    assert (analysis.suite.aggregates, analysis.suite.profiles, analysis.arms["a"]) == ({}, {}, {})
    assert (analysis.rankings[0].statistic, analysis.rankings[0].values) == (
        CHANCE,
        {"a": 1, "b": 0},
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"hypotheses": [claim()]},
            "hypotheses.0: y and z have no reference scores.*or name one `task`",
        ),
        ({"hypotheses": [claim(statistic=CHANCE, bounds=[0, 1])]}, "without bounds"),
        (
            {"targets": [{"arm": "a", "metric": "length", "at_most": 9}]},
            "targets.0: length has no one scale",
        ),
        ({"hypotheses": [claim(task="w")]}, "hypotheses.0.task: unknown task 'w'"),
        ({"seeds": {"at_most": 30}}, "seeds: batches are added until"),
        ({"items": "time", "hypotheses": [claim(statistic=CHANCE)]}, "cannot cover shared items"),
        (
            {"items": "time", "hypotheses": [claim(task="x", bounds=[0, 1])]},
            "cannot cover shared items",
        ),
    ],
)
def test_claims_that_cannot_be_judged_are_refused_before_training(keys, message):
    made = results(SCORES, {"x": (0, 10)})
    settings = {task: {"a": Settings(**facts.settings["a"])} for task, facts in made.tasks.items()}
    check_claims(experiment(made, hypotheses=[claim(statistic=CHANCE), claim(task="y")]), settings)
    with pytest.raises(rlrepro.InputError, match=message):
        check_claims(experiment(made, **keys), settings)


def test_a_file_without_hypotheses_may_start_at_unseen_seeds():
    made = results(SCORES, {"x": (0, 10)})
    settings = {task: {"a": Settings(**facts.settings["a"])} for task, facts in made.tasks.items()}
    asked = experiment(made, seeds={"start": 100, "at_most": 10})
    check_claims(asked, settings)
    assert (asked.seed_list, asked.looks) == (tuple(range(100, 110)), (10,))


def test_a_profile_is_the_share_of_runs_above_each_score():
    profile = analysed(results(SCORES, REFERENCES)).suite.profiles["a"]
    runs = np.ravel(
        [(SCORES["a"][t] - low) / (high - low) for t, (low, high) in REFERENCES.items()]
    )
    assert profile.value == pytest.approx((runs > profile.x[:, None]).mean(axis=1))
    assert (profile.value[0], profile.value[-1]) == (1, 0)
    assert ((profile.low <= profile.value) & (profile.value <= profile.high)).all()


def test_the_aggregate_over_training_goes_by_the_share_of_each_budget():
    shares = np.arange(1, 11) / 10
    training = pd.concat(
        pd.DataFrame(
            {
                "arm": "a",
                "task": task,
                "seed": seed,
                "step": shares * high,
                "return": low + shares * (high - low),
            }
        )
        for task, (low, high) in REFERENCES.items()
        for seed in range(5)
    )
    analysis = analysed(results(SCORES, REFERENCES, training=training))
    [(arm, band)] = analysis.suite.training.items()
    assert (arm, band.value) == ("a", pytest.approx(np.maximum(band.x, 0.1)))
    assert ("a", "z", 4) in analysis.diagnoses
    assert anomalies_json(analysis)["runs"][0]["task"] == "x"


def test_a_sweep_shows_score_against_the_condition_and_counts_each_run_once():
    winds = {"gale": 20, "calm": 0, "breeze": 5}
    tasks = {
        task: {"evaluation": {"env": {"kwargs": {"wind_power": wind, "enable_wind": wind > 0}}}}
        for task, wind in winds.items()
    }
    scores = {
        arm: {task: NOISE + lead - wind for task, wind in winds.items()}
        for arm, lead in (("a", 1), ("b", 0))
    }
    analysis = analysed(
        results(scores, dict.fromkeys(winds, (0, 1)), tasks=tasks), hypotheses=[claim()]
    )
    [sweep] = analysis.suite.sweeps
    assert (sweep.setting, sweep.tasks, sweep.conditions) == (
        "env.kwargs.wind_power",
        ["calm", "breeze", "gale"],
        [0, 5, 20],
    )
    assert sweep.bands["a"].value == pytest.approx([1, -4, -19])
    assert analysis.hypotheses[0]["interval"] == pytest.approx(
        rlrepro.judge(NOISE + 1, NOISE).interval
    )
    assert analysed(results(SCORES, REFERENCES)).suite.sweeps == []


def test_an_arm_that_lacks_a_task_is_left_out_and_named():
    made = results(SCORES | {"c": {"x": [1, 2], "y": [3]}}, REFERENCES)
    foreign = {
        task: replace(facts, settings={arm: {} for arm in facts.settings})
        for task, facts in made.tasks.items()
    }
    analysis = analysed(replace(made, tasks=foreign))
    assert list(analysis.suite.aggregates) == list(analysis.rankings[0].values) == ["a", "b"]
    assert analysis.cautions == ["An arm is left out of the suite's numbers: c has no runs on z."]
    assert len(analysis.tasks["x"].pairs) == 3
