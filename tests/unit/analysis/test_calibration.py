"""A quick part of benchmarks/verdicts.py."""

import pkgutil
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest

from rlrepro import judge
from rlrepro.analysis.rules import Rule
from rlrepro.experiments.claims import CHANCE, STATISTICS


@pytest.fixture
def simulation(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    return pkgutil.resolve_name("_calibration")


@pytest.fixture
def real(simulation):
    return pkgutil.resolve_name("_real_scores")


def allowed(repeats):
    """The limit of 5%, and three standard errors of so many repeats."""
    return 0.05 + 3 * (0.05 * 0.95 / repeats) ** 0.5


@pytest.mark.parametrize("design", [(3, 3), (5, 5), (8, 8), (20, 5), (3, 6, 9, 12)])
def test_the_default_rarely_errs_on_real_scores_and_collapses(simulation, real, design):
    pairs = [*list(real.pairs().values())[::4], *map(simulation.collapses, (0.05, 0.3))]
    worst = np.max([simulation.errors(pair, design, 1000) for pair in pairs])
    assert worst == 0 if design == (3, 3) else 0 < worst <= allowed(1000)


def test_the_default_rarely_errs_on_real_suites(simulation, real):
    for pair in list(real.suites().values())[::3]:
        assert simulation.errors(pair, (3, 3), 1000).max() <= 0.05


@pytest.mark.parametrize("metric", ["gap_closed", "success_rate", "nodes"])
@pytest.mark.parametrize("items", [10, 100])
def test_the_default_rarely_errs_on_real_logos(simulation, real, metric, items):
    arms = list(real.items("logos-presets", metric).values())[::2]
    rates = [simulation.real_item_errors(two, 5, items, 500).max() for two in combinations(arms, 2)]
    rates += [simulation.item_target_errors(arm, 5, items, 500) for arm in arms]
    assert max(rates) <= allowed(500)


@pytest.mark.parametrize("looks", [(5,), (11,), (5, 10, 15)])
def test_a_target_at_its_level_is_rarely_met_or_missed(simulation, real, looks):
    for scores in real.arms()["lander-wind return"].values():
        assert 0 < simulation.target_errors([scores], looks, 40_000) <= 0.05


def test_walker2ds_true_claims_take_few_seeds(simulation, real):
    if not (scores := real.walker()):
        pytest.skip("RLREPRO_PUBLIC_DATA is not set")
    rng, rule = np.random.default_rng(0), Rule(looks=(6, 12, 18, 24))
    for *names, seeds in (("SAC", "PPO", 12), ("PPO", "TRPO", 13), ("TRPO", "DDPG", 22)):
        arms = [simulation.resampled([scores[name]], rng, 1000, 24) for name in names]
        assert simulation.play(rule, arms)[1].mean() <= seeds


@pytest.mark.parametrize("statistic", STATISTICS[1:])
@pytest.mark.parametrize(("tasks", "repeats"), [(1, 4000), (5, 1500), (26, 200)])
def test_the_other_statistics_hold_on_made_up_shapes(simulation, statistic, tasks, repeats):
    rule = Rule(statistic=statistic)
    for seeds, shape, (spread, more) in product((5, 10), simulation.SHAPES, [(1, 1), (3, 2)]):
        # Five seeds often miss a lower peak or tail, which is why a mean carries a caution.
        if (statistic, tasks, seeds) != ("mean", 1, 5) or shape == "normal":
            world = simulation.World(shape, tasks, spread)
            rate = simulation.false_support(rule, world, repeats, seeds, more)
            assert rate <= 0.05, (seeds, world)


@pytest.mark.parametrize("statistic", STATISTICS[1:])
@pytest.mark.parametrize("shape", ["normal", "skewed", "two-peaked"])
def test_the_error_is_held_over_all_looks(simulation, statistic, shape):
    rule, world = Rule(statistic=statistic, looks=(10, 20, 30)), simulation.World(shape, spread=3)
    assert 0 < simulation.false_support(rule, world, 2000, 30) <= 0.05


def test_only_bounds_withstand_rare_collapses(simulation):
    arms = simulation.collapsing(0.15, 400, 40)
    plain, bounded = (
        simulation.worse_side(
            simulation.play(Rule(statistic="mean", bounds=bounds, looks=(5, 10, 20, 40)), arms, 0)[
                0
            ]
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


@pytest.mark.parametrize(
    ("statistic", "memory", "items"), [("typical", 0.5, 100), ("mean", 0, 10), ("iqm", 0.5, 100)]
)
def test_items_are_covered(simulation, statistic, memory, items):
    values = simulation.made_items("skewed", memory, 800, 5, items)
    order = "time" if memory else "independent"
    covered, bare = simulation.false_support_on_items(statistic, values, order)
    assert covered <= 0.05
    assert bare > 0.1


@pytest.mark.parametrize(
    "keys",
    [{}, {"statistic": "iqm"}, {"statistic": CHANCE}, {"statistic": "mean", "bounds": (-4, 6)}],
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
