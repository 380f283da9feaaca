"""A quick part of benchmarks/verdicts.py."""

import pkgutil
from itertools import product
from pathlib import Path

import pytest

from rlrepro import judge
from rlrepro.analysis.rules import Rule
from rlrepro.experiments.claims import CHANCE, STATISTICS


@pytest.fixture
def simulation(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    return pkgutil.resolve_name("_calibration")


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize(("tasks", "repeats"), [(1, 4000), (5, 1500), (26, 200)])
def test_false_support_is_at_most_five_percent(simulation, statistic, tasks, repeats):
    rule = Rule(statistic=statistic)
    for seeds, shape, (spread, more) in product((3, 5, 10), simulation.SHAPES, [(1, 1), (3, 2)]):
        # Welch's test cannot hold here; docs/calibration.md gives the rates.
        if not (rule.is_welch(tasks) and shape != "normal" and spread > 1):
            world = simulation.World(shape, tasks, spread)
            rate = simulation.false_support(rule, world, repeats, seeds, more)
            assert rate <= 0.05, (seeds, world)


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("shape", ["normal", "skewed", "two-peaked"])
def test_the_error_is_held_over_all_looks(simulation, statistic, shape):
    rule, world = Rule(statistic=statistic, looks=(10, 20, 30)), simulation.World(shape, spread=3)
    assert 0 < simulation.false_support(rule, world, 2000, 30) <= 0.05


def test_only_bounds_withstand_rare_collapses(simulation):
    arms = simulation.collapsing(0.15, 400, 40)
    plain, bounded = (
        simulation.worse_side(
            simulation.play(Rule(bounds=bounds, looks=(5, 10, 20, 40)), arms, 0)[0]
        )
        for bounds in (None, simulation.RANGE)
    )
    assert plain > 0.25
    assert bounded <= 0.025


@pytest.mark.parametrize("statistic", ["mean", CHANCE])
def test_bets_hold_on_tasks_that_differ(simulation, statistic):
    rule = Rule(statistic=statistic, bounds=(-6, 6), looks=(3, 10))
    assert simulation.false_support(rule, simulation.World("skewed", 5, 3), 300, 10) <= 0.025


def test_tasks_that_share_their_runs_count_as_one(simulation):
    together, apart = (
        simulation.worse_side(
            simulation.play(Rule(), simulation.shared_runs(2000, 5, 5, one), 0)[0]
        )
        for one in (True, False)
    )
    assert together <= 0.05 < apart


@pytest.mark.parametrize(("statistic", "memory", "items"), [("mean", 0, 10), ("iqm", 0.5, 100)])
def test_items_are_covered(simulation, statistic, memory, items):
    covered, bare = simulation.false_support_on_items(statistic, "skewed", memory, 800, 5, items)
    assert covered <= 0.05
    assert bare > 0.1


@pytest.mark.parametrize(
    "keys", [{}, {"statistic": "iqm"}, {"statistic": CHANCE}, {"bounds": (-4, 6)}]
)
def test_the_simulation_decides_as_judge_does(simulation, keys):
    arms = simulation.World("skewed", 2, effect=1.5).draw(12, 16, 16)
    rule = Rule(looks=(4, 8, 16), **keys)
    side, used = simulation.play(rule, arms, 0)
    assert len(set(zip(side, used, strict=True))) > 1
    for repeat in range(12):
        scores = [dict(enumerate(task[repeat] for task in arm.tasks)) for arm in arms]
        found = judge(*scores, looks=rule.looks, **keys)
        assert (found.verdict == "supported", found.seeds_used) == (side[repeat] > 0, used[repeat])


def test_looks_save_seeds(simulation):
    arms = simulation.World(effect=1.5).draw(1000, 40, 40)
    side, used = simulation.play(Rule(looks=(5, 10, 20, 40)), arms, 0)
    assert side.mean() > 0.99
    assert used.mean() < 17
