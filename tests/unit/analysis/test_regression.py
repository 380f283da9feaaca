import numpy as np
import pytest

from rlrepro.analysis.regression import judge_change, looks_up_to

LOOKS = looks_up_to(30, 0.05)


def verdicts(shift, margin, trials):
    """Of runs whose scores have a deviation of 1, with seeds added until there is a verdict."""
    found = []
    for new, old in np.random.default_rng(0).normal(size=(trials, 2, LOOKS[-1])):
        looks = (judge_change(new[:n] + shift, old[:n], margin, 0.05, LOOKS) for n in LOOKS)
        found.append(
            next((one.verdict for one in looks if one.verdict != "undecided"), "undecided")
        )
    return found


@pytest.mark.parametrize(
    ("shift", "margin", "false"), [(0, 0, "worse"), (0, 0, "better"), (-1, 1, "no worse")]
)
def test_the_error_is_held_over_all_looks(shift, margin, false):
    assert verdicts(shift, margin, 200).count(false) <= 10


def test_a_loss_of_twice_the_margin_is_caught():
    assert verdicts(-2, 1, 50).count("worse") >= 47


def test_a_certain_loss_within_the_margin_is_no_worse():
    assert judge_change([99] * 6, [100] * 6, 5, 0.05, LOOKS).verdict == "no worse"
    assert judge_change([94] * 6, [100] * 6, 5, 0.05, LOOKS).verdict == "worse"
    assert judge_change([101] * 6, [100] * 6, 5, 0.05, LOOKS).verdict == "better"
