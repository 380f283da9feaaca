import numpy as np
import pytest

from scored_results import analysed, claim, results

NOISE = np.linspace(-1, 1, 9)


def ranked(**levels):
    return analysed(results({arm: level + NOISE for arm, level in levels.items()}))


def test_the_one_arm_that_differs_comes_first_and_the_rest_are_one_group():
    analysis = ranked(a=0, best=0.3, b=0.1, poor=-9)
    assert [(p["second"], p["distinct"]) for p in analysis.pairs[:3]] == [("poor", True)] * 3
    assert analysis.pairs[0]["better"] == "best"
    assert analysis.rankings[0].groups == [["best", "b", "a"], ["poor"]]


def test_groups_overlap_where_only_the_ends_differ():
    [ranking] = ranked(c=0, b=1.05, a=2.1).rankings
    assert (ranking.groups, ranking.apart) == ([["a", "b"], ["b", "c"]], [("a", "c")])


def test_fewer_steps_to_the_threshold_are_better():
    made = results({"a": NOISE + 50, "b": NOISE + 9})
    made.scores["steps_to_threshold"] = made.scores["return"]
    analysis = analysed(made, hypotheses=[claim(metric="steps_to_threshold")])
    assert analysis.rankings[0].apart == [("b", "a")]


def test_in_a_crowd_the_top_arms_are_compared_and_all_pairs_are_paid_for():
    analysis = analysed(results({f"arm{level}": [level] * 10 for level in range(24)}))
    compared = {(pair["first"], pair["second"]) for pair in analysis.pairs}
    assert {("arm21", "arm22"), ("arm0", "arm2"), ("arm2", "arm23")} <= compared
    assert ("arm1", "arm2") not in compared
    clearest = analysis.pairs[0]
    assert clearest["p_value_holm"] == pytest.approx(clearest["p_value"] * 24 * 23 / 2)


def test_a_ranking_is_by_the_typical_run_and_gives_the_mean_and_the_worst_seed():
    [ranking] = analysed(results({"steady": NOISE + 90, "brittle": [100] * 8 + [-80]})).rankings
    assert (ranking.values, ranking.apart) == ({"brittle": 100, "steady": 90}, [])
    brittle = ranking.arms["brittle"]
    assert (brittle["mean"], brittle["worst"], brittle["far_below"]) == (80, -80, 1)
