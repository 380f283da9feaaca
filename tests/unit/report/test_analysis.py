import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rlrepro
from rlrepro.analysis import comparison, parameters
from rlrepro.analysis.curves import curves_by_arm
from rlrepro.analysis.summary import analyse
from rlrepro.experiments.schema import Experiment
from rlrepro.reports import formats, opening, tables
from rlrepro.reports.charts.training import curves_of_each_arm
from rlrepro.reports.document import Document, Part
from synthetic_results import edit_table, write_results

LEVELS = {"good": 280, "poor": 150, "pilot": 250}


@pytest.fixture
def folder(tmp_path):
    return write_results(tmp_path / "made", LEVELS, seeds=3, scripted=["pilot"])


def analysed(folder, **keys):
    experiment = Experiment(arms=dict.fromkeys(LEVELS), seeds=3, **keys)
    return analyse(rlrepro.load_results(folder), experiment)


def top(analysis):
    return " ".join(
        formats.plain_text(Document("", "", {}, [Part("", opening.first_screen(analysis))])).split()
    )


def test_arm_names_stay_text(tmp_path):
    levels = {"NA": 1, "null": 2, "0.90": 3, "007": 4}
    results = rlrepro.load_results(write_results(tmp_path / "x", levels, seeds=1, curves=False))
    assert list(results.scores["arm"]) == results.arms == list(levels)
    assert len(set(results.colours.values())) == 4


def test_missing_damaged_and_later_results_are_refused(folder):
    with pytest.raises(rlrepro.InputError, match=r"has no experiment\.json"):
        rlrepro.load_results(folder.parent)
    (folder / "scores.csv").write_text("")
    with pytest.raises(rlrepro.InputError, match=r"cannot read .*scores\.csv"):
        rlrepro.load_results(folder)
    (folder / "experiment.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(rlrepro.InputError, match="upgrade"):
        rlrepro.load_results(folder)


def test_each_hypothesis_widens_the_others(tmp_path):
    folder = write_results(tmp_path / "more", LEVELS, seeds=8, curves=False)
    claims = [{"treatment": "good", "control": arm} for arm in ("poor", "pilot")]
    analysis = analysed(folder, hypotheses=claims)
    scores = [analysis.results.per_seed(arm) for arm in ("good", "poor")]
    expected = rlrepro.judge(*scores, alpha=0.025).interval
    assert analysis.hypotheses[0]["interval"] == expected != rlrepro.judge(*scores).interval


@pytest.mark.parametrize(
    ("metric", "control", "reason"),
    [
        ("auc", "pilot", "auc is not measured for pilot"),
        ("feul", "poor", "did you mean 'fuel'"),
        ("fuel", "poor", "poor has no fuel for seed 1"),
    ],
)
def test_a_metric_that_an_arm_lacks_gives_no_verdict(folder, metric, control, reason):
    edit_table(folder / "scores.csv", "poor", 1, **{"info.fuel": ""})
    analysis = analysed(
        folder,
        hypotheses=[{"metric": metric, "treatment": "good", "control": control}],
        targets=[{"arm": control, "metric": metric, "at_least": -1e9}],
    )
    assert opening.headline(analysis).startswith("No verdict: ")
    assert reason in opening.headline(analysis)
    assert analysis.hypotheses[0]["verdict"] == "inconclusive"
    assert (analysis.targets[0]["met"], analysis.targets[0]["measured"]) == (False, None)


def test_a_narrowly_missed_target_is_not_rounded_up_to_it(folder):
    for seed, score in enumerate((273.98, 274.98, 275.98)):
        edit_table(folder / "scores.csv", "good", seed, **{"return": score})
    targets = [{"arm": "good", "at_least": 275}, {"arm": "good", "at_most": 300}]
    analysis = analysed(folder, targets=targets)
    assert [(t["met"], t["clear"]) for t in analysis.targets] == [(False, False)] * 2
    assert "274.98\n(mean 275.0, worst seed 274.0)" in opening.targets(analysis).rows[0]


def test_failed_runs_count_and_are_marked(folder):
    edit_table(folder / "runs.csv", "good", 1, status="diverged", note="loss at step 9")
    edit_table(folder / "runs.csv", "poor", 2, exact=False)
    claim = {"metric": "steps_to_threshold", "treatment": "good", "control": "poor"}
    analysis = analysed(folder, hypotheses=[claim], notes="Mind the gap.")
    assert analysis.hypotheses[0]["seeds"] == [3, 3]
    assert analysis.diagnoses["good", "", 1].health == 0
    assert tables.per_seed(analysis, "return").rows[1][1].endswith("(diverged)")
    for words in (
        "good seed 1 diverged",
        "poor seed 2 is not exact",
        "3 runs of poor never reached the threshold",
        "up to 63% of an arm's runs",
        "Mind the gap.",
    ):
        assert words in top(analysis)


def test_pairs_are_corrected_by_holm(folder):
    pairs = analysed(folder).pairs
    ordered = sorted(pairs, key=lambda pair: pair["p_values"]["welch"])
    raw = np.array([pair["p_values"]["welch"] for pair in ordered])
    expected = np.maximum.accumulate(raw * [3, 2, 1])
    assert [pair["p_values_holm"]["welch"] for pair in ordered] == pytest.approx(expected)
    # Two of the 20 ways to split six runs are as far apart as arms that do not overlap.
    assert pairs[0]["p_values"]["permutation"] == pairs[0]["p_values"]["mann_whitney"] == 0.1
    assert all(pair["exploratory"] for pair in pairs)


def test_the_permutation_test_counts_the_splits_that_lie_as_far_apart():
    # Of the ten ways to pick two of these scores, {0, 1} and {3, 4} lie furthest from the rest.
    first, second = 1000.1 + np.array([0.0, 1.0]), 1000.1 + np.array([2.0, 3.0, 4.0])
    assert comparison.permutation_p(first, second) == pytest.approx(2 / 10)


def test_a_sampled_permutation_test_repeats():
    first, second = np.random.default_rng(1).normal([[0.5], [0]], 1, (2, 12))
    p_value = comparison.permutation_p(first, second)
    assert p_value == comparison.permutation_p(first, second)
    assert p_value == pytest.approx(stats.ttest_ind(first, second).pvalue, abs=0.03)


def test_descriptive_statistics_have_their_paper_values():
    described = comparison.describe(pd.Series([1.0, 2, 3, 4, 5, 6, 7, 100]))
    assert (described["iqm"], described["median"], described["mean"]) == (4.5, 4.5, 16)
    assert comparison.effect_size(np.array([3.0, 4, 5]), np.array([1.0, 2, 3])) == pytest.approx(
        1.6
    )
    assert comparison.effect_size(np.ones(3), np.ones(3)) is None


def test_a_run_that_ends_early_stays_in_the_mean():
    rows = {"arm": "a", "seed": [0, 0, 1, 1, 1], "step": [1, 2, 1, 2, 3], "y": [0, 10, 0, 2, 4]}
    assert curves_by_arm(pd.DataFrame(rows), "y")["a"].mean.tolist() == [0, 6, 7]


def test_a_crowd_of_arms_gets_a_panel_each_that_shows_every_seed(tmp_path):
    results = rlrepro.load_results(write_results(tmp_path / "x", dict.fromkeys("abcdefg", 9), 2))
    panels = curves_of_each_arm(results).panels
    assert [panel.title for panel in panels] == results.arms
    assert sum(getattr(mark, "stroke", "") == "seed" for p in panels for mark in p.marks) == 14


def test_only_what_differs_is_listed(folder):
    assert parameters.differences(rlrepro.load_results(folder).settings) == {
        "agent.algorithm": {"good": "ppo", "poor": "ppo", "pilot": "scripted"},
        "agent.policy": {"good": None, "poor": None, "pilot": "pilots:steady"},
        "agent.gamma": {"good": 0.99, "poor": 0.989},
    }


def test_variance_is_shared_out_by_setting(tmp_path):
    grid = {f"{a}{b}": {"a": a, "b": b, "twin": -a} for a in (0, 1) for b in (0, 1)}
    rows = [(arm, seed, 2 * s["a"] + s["b"]) for arm, s in grid.items() for seed in (0, 1)]
    scores = pd.DataFrame(rows, columns=["arm", "seed", "return"])
    shares = parameters.variance_explained(
        rlrepro.Results("x", tmp_path, grid, scores=scores), "return"
    )
    assert shares == [{"settings": ["a", "twin"], "share": 0.8}, {"settings": ["b"], "share": 0.2}]
