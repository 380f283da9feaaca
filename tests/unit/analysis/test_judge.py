"""What `judge` takes beyond two lists."""

import math

import numpy as np
import pytest
from scipy import stats

import rlrepro
from rlrepro import judge
from rlrepro.analysis import betting, estimates
from rlrepro.analysis.estimates import Sample
from rlrepro.analysis.rules import level_per_look

CHANCE = "probability_of_improvement"
FIVE = np.array([-2.0, -1, 0, 1, 2])


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def test_one_task_and_one_look_are_the_plain_test():
    first, second = normal(2, 6)
    assert judge({"t": first}, {"t": second}, looks=[6]) == judge(first, second)


def test_tasks_count_alike_and_their_levels_are_no_noise():
    first, second = {"a": FIVE + 1003, "b": [-1, 1] * 5}, {"b": [-4, -2] * 5, "a": FIVE + 1000}
    found = judge(first, second, statistic="mean")
    assert (found.difference, found.estimates, found.seeds_used) == (3, (501.5, 498.5), 10)
    parts = np.array([2.5 / 5, 2.5 / 5, 1 / 9, 1 / 9]) / 4
    freedom = parts.sum() ** 2 / (parts**2 / [4, 4, 9, 9]).sum()
    assert found.interval == pytest.approx(stats.t.interval(0.95, freedom, 3, parts.sum() ** 0.5))


@pytest.mark.parametrize("size", [5, 10, 23])
def test_the_iqm_of_arms_of_one_spread_has_yuens_interval(size):
    second = normal(size)
    first = second[::-1] + 1
    yuen, found = (
        stats.ttest_ind(first, second, equal_var=False, trim=0.25),
        judge(first, second, statistic="IQM"),
    )
    assert found.interval == pytest.approx(tuple(yuen.confidence_interval()))
    assert found.p_value == pytest.approx(yuen.pvalue)


def test_the_iqm_pools_tasks_and_weighs_them_alike():
    scores = normal(7, 5)
    assert estimates.iqm(Sample(list(scores))).value == pytest.approx(
        stats.trim_mean(scores.ravel(), 0.25)
    )
    assert estimates.iqm(Sample([np.zeros(4), np.ones(12)])).value == pytest.approx(0.5)


def test_an_outlier_hides_a_difference_from_the_mean_alone():
    first, second = normal(2, 10) + np.array([[5], [0]])
    first[3] = -1e6
    verdicts = [judge(first, second, statistic=s).verdict for s in ("mean", "iqm", CHANCE)]
    assert verdicts == ["inconclusive", "supported", "supported"]


def test_a_probability_is_mann_and_whitneys_within_each_task():
    first, second = normal(3, 6).round(), normal(3, 4, seed=1).round()
    found = judge(
        dict(enumerate(first)), dict(enumerate(second)), statistic="Probability of improvement"
    )
    chance = stats.mannwhitneyu(first, second, axis=1).statistic.mean() / 24
    assert found.estimates == pytest.approx((chance, 0.5))
    assert found.difference == pytest.approx(chance - 0.5)


def test_arms_that_do_not_overlap_need_five_seeds_for_a_probability():
    found = judge(range(10, 15), range(5), statistic=CHANCE)
    assert (found.verdict, found.interval[1]) == ("supported", pytest.approx(0.5, abs=0.002))
    assert found.interval[0] < found.difference <= found.interval[1] <= 0.5
    assert found.p_value < 0.05


def test_looks_stop_at_the_first_decision():
    first, second = normal(2, 40) + np.array([[2], [0]])
    found = judge(first, second, looks=[5, 10, 20, 40])
    assert [look.verdict for look in found.looks] == ["inconclusive"] * (len(found.looks) - 1) + [
        "supported"
    ]
    assert 5 < found.seeds_used == found.looks[-1].seeds < 40
    first[found.seeds_used :] = -100
    assert judge(first, second, looks=[5, 10, 20, 40]) == found


def test_a_look_waits_for_all_its_seeds():
    found = judge(normal(39), normal(40), looks=[10, 20, 40])
    assert (found.verdict, found.seeds_used) == ("inconclusive", 20)


@pytest.mark.parametrize(
    "looks", [(5, 10, 20, 40), tuple(range(10, 101, 10)), tuple(range(2, 200))]
)
def test_the_level_of_a_look_holds_alpha_and_beats_bonferroni(looks):
    level = level_per_look(0.05, looks)
    walks = normal(10_000, looks[-1]).cumsum(axis=1)[:, np.array(looks) - 1] / np.sqrt(looks)
    assert 0.015 < (abs(walks).max(axis=1) > stats.norm.isf(level / 2)).mean() < 0.053
    assert level > 0.05 / len(looks)


def test_the_bound_of_a_bet_is_where_the_wealth_reaches_two_over_alpha():
    first, second = np.random.default_rng(0).uniform([[5], [0]], [[10], [6]], (2, 90))
    low, high = judge(first, second, bounds=(0, 10)).interval
    for sign, end in ((1, low), (-1, high)):
        returns = (10 + sign * (first - second)) / (10 + sign * end)
        wealth = (1 + betting.STAKES[:, None] * (returns - 1)).prod(axis=1) @ betting.PURSES
        assert wealth == pytest.approx(40, rel=0.02)
    assert betting.PURSES.sum() == pytest.approx(1)


@pytest.mark.parametrize(("difference", "seeds"), [(220, 11), (50, 42)])
def test_bounds_need_more_seeds_for_less_of_their_range(difference, seeds):
    first, second = [270] * 60, [270 - difference] * 60
    keys = {"bounds": [-150, 320]}
    assert judge(first, second, looks=range(2, 61), **keys).seeds_used == seeds
    assert judge(first[:5], second[:5], **keys).seeds_needed == seeds


def test_scores_are_clipped_to_the_bounds():
    found = judge([1e9, 5, 5, 5, 5], [-1e9, 5, 5, 5, 5], bounds=(0, 10))
    assert (found.verdict, found.estimates) == ("inconclusive", pytest.approx((6, 4)))
    assert -10 <= found.interval[0] < found.difference < found.interval[1] <= 10


@pytest.mark.parametrize(
    "keys", [{"statistic": "iqm"}, {"statistic": CHANCE}, {"bounds": (0, 2)}, {"looks": [3, 5]}]
)
def test_equal_constant_arms_are_never_supported(keys):
    found = judge({"a": [0.1] * 5, "b": [0.7] * 5}, {"a": [0.1] * 6, "b": [0.7] * 6}, **keys)
    assert (found.difference, found.p_value) == (0, pytest.approx(1))
    assert found.verdict != "supported"


@pytest.mark.parametrize("keys", [{"statistic": "iqm"}, {"statistic": CHANCE}, {"bounds": (0, 2)}])
def test_one_seed_settles_nothing_under_any_rule(keys):
    found = judge({"a": [2], "b": [2, 3]}, {"a": [1], "b": [0, 1]}, **keys)
    assert (found.verdict, found.interval) == ("inconclusive", None)
    assert found.difference > 0


@pytest.mark.parametrize(
    ("scores", "keys", "message"),
    [
        (({"a": FIVE}, FIVE), {}, "pass both alike"),
        (({"a": FIVE}, {"b": FIVE}), {}, "only one arm has the task a and b"),
        (({}, {}), {}, "has no tasks"),
        (({"a": []}, {"a": FIVE}), {}, r"treatment\['a'\] has no scores"),
        ((), {"statistic": "median"}, "statistic is 'median'"),
        ((), {"statistic": CHANCE, "margin": 0.75}, "distance from 0.5"),
        ((), {"bounds": (5, 1)}, "the lower first"),
        ((), {"bounds": (0, math.inf)}, "finite"),
        ((), {"bounds": 5}, "give two numbers"),
        ((), {"bounds": (0, 1), "margin": 1}, "as wide as the bounds"),
        ((), {"bounds": (0, 1), "statistic": "iqm"}, "which iqm leaves out"),
        ((), {"bounds": (0, 1), "statistic": "typical"}, "use the statistic mean"),
        ((), {"looks": [4, 3]}, "rising numbers"),
        ((), {"looks": [1, 3]}, "from 2 up"),
        ((), {"looks": [2.5]}, "rising numbers"),
        ((), {"looks": []}, "rising numbers"),
        ((), {"looks": 4}, "rising numbers"),
        ((), {"looks": [10]}, "first look is at 10 seeds"),
    ],
)
def test_bad_arguments_are_refused(scores, keys, message):
    with pytest.raises(rlrepro.InputError, match=message):
        judge(*scores or (FIVE, FIVE), **keys)
