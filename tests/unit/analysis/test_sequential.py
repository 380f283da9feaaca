import numpy as np
import pytest

from rlrepro.analysis.sequential import seeds_wanted
from scored_results import analysed, claim, experiment, results

SEEDS = {"first": 4, "batch": 4, "at_most": 14}
NOISE = np.resize([-1.0, 1.0], 14)


def held(every, counts):
    """The results of the first so many seeds."""
    return results(
        {
            arm: {task: scores[: counts[arm, task]] for task, scores in own.items()}
            for arm, own in every.items()
        },
        dict.fromkeys("xy", (0, 1)),
    )


def trained(every, **keys):
    """As the train stage does it."""
    counts, steps = {(arm, task): 1 for arm, own in every.items() for task in own}, []
    while (wanted := seeds_wanted(made := held(every, counts), experiment(made, **keys))) != counts:
        assert all(wanted[cell] >= counts[cell] for cell in counts)
        steps.append(counts := wanted)
    return counts, steps


def suite(**levels):
    return {arm: dict.fromkeys("xy", level + NOISE) for arm, level in levels.items()}


def test_arms_stop_once_their_hypotheses_are_decided():
    every = suite(a=0, far=-50, near=0.01, idle=3)
    keys = {"seeds": SEEDS, "hypotheses": [claim("a", "far"), claim("a", "near", task="y")]}
    counts, steps = trained(every, **keys)
    assert {cell: count for cell, count in counts.items() if count > 4} == {
        ("a", "y"): 14,
        ("near", "y"): 14,
    }
    assert [step["a", "y"] for step in steps] == [4, 8, 12, 14]
    early, late = analysed(held(every, counts), **keys).hypotheses
    assert (early["verdict"], early["seeds"], len(early["looks"])) == ("supported", [4, 4], 1)
    assert (late["verdict"], late["seeds_used"]) == ("inconclusive", 14)
    assert [bool(look["interval"]) for look in late["looks"]] == [False, True, True, True]


def test_a_decision_stands_when_its_arms_go_on():
    every = suite(a=0, b=-50, c=-1)
    every["b"] = dict.fromkeys("xy", np.where(np.arange(14) < 4, -50, 500) + NOISE)
    every["b"]["x"][9] = np.nan
    hypotheses = [
        claim(),
        claim("a", "c", margin=1),
        claim("b", "c", task="x", expect="lower", margin=49),
    ]
    keys = {"seeds": SEEDS, "hypotheses": hypotheses}
    made = held(every, dict.fromkeys(trained(every, **keys)[0], 14))
    first = analysed(made, **keys).hypotheses[0]
    assert (first["verdict"], first["seeds_used"]) == ("supported", 4)


def test_a_missing_score_ends_the_looks_with_no_verdict():
    every = suite(a=0, b=0)
    every["b"]["x"][5] = np.nan
    keys = {"seeds": SEEDS, "hypotheses": [claim()]}
    counts, _ = trained(every, **keys)
    assert set(counts.values()) == {8}
    assert (
        "b has no return for seed 5"
        in analysed(held(every, counts), **keys).hypotheses[0]["reason"]
    )


@pytest.mark.parametrize("seed", range(6))
def test_further_seeds_change_nothing(seed):
    rng = np.random.default_rng(seed)
    every = {
        arm: dict(zip("xy", rng.normal(level, 1, (2, 14)), strict=True))
        for level, arm in enumerate("cba")
    }
    hypotheses = [claim(statistic="iqm"), claim("a", "c", task="x"), claim("b", "c", bounds=[0, 1])]
    keys = {"seeds": SEEDS, "hypotheses": hypotheses}
    counts, _ = trained(every, **keys)
    more = held(every, {cell: rng.integers(count, 15) for cell, count in counts.items()})
    assert seeds_wanted(more, experiment(more, **keys)) == counts
    of_every_seed = {"tasks": None, "disagreement": None}  # they describe, and decide nothing
    with_more, as_trained = (
        [entry | of_every_seed for entry in analysed(made, **keys).hypotheses]
        for made in (more, held(every, counts))
    )
    assert with_more == as_trained


def test_a_fixed_design_wants_all_its_seeds():
    made = results({"a": [9, 10], "b": [0, 1]})
    assert seeds_wanted(made, experiment(made, seeds=7, hypotheses=[claim()])) == {
        ("a", ""): 7,
        ("b", ""): 7,
    }


def test_a_first_look_that_is_too_early_does_not_end_the_looks():
    keys = {"seeds": SEEDS, "hypotheses": [claim(task="x")]}
    assert trained(suite(a=50, b=0), **keys)[0]["a", "x"] == 8
