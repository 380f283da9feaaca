import numpy as np
import pytest
from scipy import stats

import rlrepro
from rlrepro import judge

FIVE = np.array([-2.0, -1, 0, 1, 2])  # between two such arms, the 95% interval is ±2.306


@pytest.mark.parametrize("size", [7, 25])
@pytest.mark.parametrize("alpha", [0.05, 0.01])
def test_a_mean_has_welchs_interval_widened_as_the_spreads_differ(size, alpha):
    control = np.random.default_rng(size).normal(size=size)
    for spread in (1, 5):
        treatment = 3 + spread * control[::-1]
        welch = stats.ttest_ind(treatment, control, equal_var=False).confidence_interval(1 - alpha)
        result = judge(treatment, control, alpha=alpha, statistic="mean")
        assert result.difference == pytest.approx(treatment.mean() - control.mean())
        wider = np.ptp(result.interval) / np.ptp(welch)
        assert wider == pytest.approx(1) if spread == 1 else wider > 1.3


@pytest.mark.parametrize(
    ("shift", "expect", "margin", "verdict"),
    [
        (2.4, "higher", 0, "supported"),
        (2.2, "higher", 0, "inconclusive"),
        (-2.4, "higher", 0, "refuted"),
        (-2.4, "Lower", 0, "supported"),
        (2.4, "lower", 0, "refuted"),
        (7.4, "higher", 5, "supported"),
        (7.2, "higher", 5, "inconclusive"),
        (2.6, "higher", 5, "refuted"),
        (-7.4, "lower", 5, "supported"),
        (-2.6, "lower", 5, "refuted"),
        (2.6, "equivalent", 5, "supported"),
        (-2.8, "equivalent", 5, "inconclusive"),
        (0, "equivalent", 1, "inconclusive"),
        (7.4, "equivalent", 5, "refuted"),
        (-7.4, "equivalent", 5, "refuted"),
    ],
)
def test_the_whole_interval_decides(shift, expect, margin, verdict):
    assert judge(FIVE + shift, FIVE, expect, margin, statistic="mean").verdict == verdict


def test_without_variance_the_interval_is_a_point():
    apart = judge([500] * 5, [10] * 5)
    assert (apart.verdict, apart.interval, apart.p_value) == ("supported", (490, 490), 2 / 32)
    # In floating point, the mean of six 0.1s is not that of five.
    equal = judge([0.1] * 6, [0.1] * 5)
    assert (equal.verdict, equal.difference, equal.p_value) == ("refuted", 0, 1)
    assert judge([1] * 5, [1] * 5, "equivalent", 0.1).verdict == "supported"


@pytest.mark.parametrize("control", [[0], [0, 1, 2]])
def test_one_seed_settles_nothing(control):
    result = judge([1000], control)
    assert (result.verdict, result.interval, result.p_value) == ("inconclusive", None, None)
    assert "one seed" in result.reason


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_unit_of_the_scores_does_not_matter(scale):
    scaled = judge((FIVE + 3) * scale, FIVE * scale)
    assert scaled.p_value == pytest.approx(judge(FIVE + 3, FIVE).p_value)


@pytest.mark.parametrize(("shift", "expect", "margin"), [(1, "higher", 0), (0, "equivalent", 1)])
def test_the_seeds_needed_settle_four_in_five_fresh_experiments(shift, expect, margin):
    seeds = judge(FIVE + shift, FIVE, expect, margin).seeds_needed
    experiments = np.random.default_rng(0).normal(0, FIVE.std(ddof=1), (400, 2, seeds))
    verdicts = [judge(a + shift, b, expect, margin).verdict for a, b in experiments]
    assert verdicts.count("supported") / 400 == pytest.approx(0.8, abs=0.1)


def test_no_number_of_seeds_settles_a_difference_on_the_boundary():
    assert judge(FIVE, FIVE).seeds_needed is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], [1, 2]), "treatment has no scores"),
        (([1, 2], [1, float("nan")]), "control has a score that is not finite"),
        (([[1, 2], [3, 4]], [1, 2]), "one per seed"),
        (({0: 281.0, 1: 279.0}, [1, 2]), "pass a list"),
        (([1, 2], [1, 2], "hihger"), "did you mean 'higher'"),
        (([1, 2], [1, 2], "equivalent"), "needs a margin"),
        (([1, 2], [1, 2], "higher", -1), "margin is -1"),
        (([1, 2], [1, 2], "higher", 0, 5), "alpha is 5"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(rlrepro.InputError, match=message):
        judge(*arguments)
