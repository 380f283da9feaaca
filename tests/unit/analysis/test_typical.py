"""The default rule, on scores whose answer is known."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from rlrepro import judge
from rlrepro.analysis.claim_checks import seeds_advice
from rlrepro.analysis.estimates import level_per_look
from rlrepro.analysis.typical import critical_z
from rlrepro.experiments.claims import STATISTICS
from rlrepro.experiments.schema import Experiment
from rlrepro.reports import opening
from scored_results import analysed, claim, results

NOISE = np.linspace(-1, 1, 10)


def test_the_estimate_is_the_median_difference_and_the_interval_inverts_the_test():
    first, second = (
        np.random.default_rng(0).normal(size=10) + 4,
        np.random.default_rng(1).random(15),
    )
    pairs = np.sort(np.subtract.outer(first, second), axis=None)
    found = judge(first, second)
    assert found.difference == np.median(pairs)
    # A coin needs 9 heads of 10, so over 8 in 10 of the 150 pairs must be won.
    assert found.interval == (pairs[29], pairs[-30])
    verdicts = [judge(first, second, margin=pairs[29] + step).verdict for step in (-1e-6, 1e-6)]
    assert verdicts == ["supported", "inconclusive"]


@pytest.mark.parametrize("looks", [(5,), (12,), (4, 8, 12), (5, 6, 7, 8, 9, 10)])
def test_a_fair_coin_passes_the_line_as_often_as_it_may(looks):
    n = np.array(looks)
    shares = np.array(list(product((0, 1), repeat=looks[-1]))).cumsum(axis=1)[:, n - 1] / n

    def passing(z):
        return (shares >= 0.5 + z / (2 * np.sqrt(n))).any(axis=1).mean()

    z = critical_z(0.05, looks)
    assert passing(z) <= 0.05
    normal = stats.norm.isf(level_per_look(0.1, tuple(look for look in looks if look >= 5)) / 2)
    assert z == pytest.approx(normal) or passing(z - 1e-4) > 0.05


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize(("hypotheses", "seeds"), [(1, 5), (3, 6), (6, 7), (12, 8)])
def test_too_few_seeds_give_no_verdict(statistic, hypotheses, seeds):
    keys = {"alpha": 0.05 / hypotheses, "statistic": statistic}
    few = judge([1] * (seeds - 1), [0] * 30, **keys)
    assert (few.verdict, few.interval, few.p_value) == ("inconclusive", None, None)
    assert few.seeds_needed == seeds
    assert judge([1] * seeds, [0] * seeds, alpha=keys["alpha"]).verdict == "supported"


@pytest.mark.parametrize(("hypotheses", "seeds"), [(0, 5), (1, 5), (3, 6), (12, 8)])
def test_a_file_without_seeds_gets_enough(hypotheses, seeds):
    posed = Experiment(arms={"a": None, "b": None}, hypotheses=[claim()] * hypotheses)
    assert posed.seed_list == tuple(range(seeds))


def test_the_plan_says_how_many_seeds_are_needed():
    posed = Experiment(arms={"a": None, "b": None}, hypotheses=[claim()] * 3, seeds=5)
    [(line, enough)] = seeds_advice(posed, {"": {}})
    assert line.startswith("A verdict needs at least 6 seeds per arm, and the file has 5")
    assert not enough


def test_a_suite_of_many_tasks_is_decided_by_three_seeds():
    first, second = np.random.default_rng(0).normal([[[0.7]], [[0]]], 1, (2, 26, 3))
    assert judge(dict(enumerate(first)), dict(enumerate(second))).verdict == "supported"


def test_ties_count_half():
    assert judge([500] * 10, [500] * 3 + [400] * 7).verdict == "supported"
    assert judge([400] * 7 + [500] * 3, [500] * 10, "lower").verdict == "supported"
    # Here the typical difference is zero, however many pairs are won.
    assert judge([500] * 100, [500] * 60 + [400] * 40).verdict == "inconclusive"
    assert judge([0.8] * 9, [0.7] * 9, margin=0.1).verdict != "supported"


def test_no_verdict_contradicts_the_means():
    brittle = [*NOISE[:9] + 10, -500]
    found = judge(brittle, NOISE)
    assert found.interval[0] > 0
    assert (found.verdict, found.veto) == ("inconclusive", "the means do not agree")
    assert judge([*NOISE[:9], -500], NOISE, "equivalent", 5).verdict == "inconclusive"


def test_thousands_of_seeds_need_no_table_of_all_pairs():
    scores = stats.norm.ppf((np.arange(10_000) + 0.5) / 10_000)
    found = judge(scores + 1, scores)
    assert (found.verdict, found.difference) == ("supported", pytest.approx(1))


def test_the_sentence_says_what_a_typical_run_leaves_out():
    analysis = analysed(results({"a": [100] * 9 + [40], "b": [10] * 10}), hypotheses=claim())
    assert opening.headline(analysis) == (
        "Supported: in a typical run, the return of a is 90 higher than that of b (90% interval of "
        "the difference: 90 to 90). For a, mean 94, worst seed 40; for b, mean 10, worst seed 10. "
        "Of the 10 runs of a, 1 fell far below the rest."
    )


def test_the_mean_of_a_success_rate_has_its_bounds():
    made = results({"a": [0.9] * 10, "b": [0.8] * 10})
    made.scores["success_rate"] = made.scores["return"]
    [entry] = analysed(made, hypotheses=claim(metric="success_rate", statistic="mean")).hypotheses
    assert (entry["verdict"], entry["bounds"]) == ("inconclusive", (0, 1))
