"""The curves of grids and searches, from tables whose answers are known."""

from itertools import product
from pathlib import Path

import pandas as pd
import pytest

from rlrepro.analysis.sensitivity import Family, best_so_far, gaps, grid_families, levels
from rlrepro.experiments.schema import Range
from rlrepro.experiments.tuning import Trial
from rlrepro.reports.charts import sensitivity
from rlrepro.reports.charts.marks import Band, Line
from rlrepro.results.loading import Results
from rlrepro.results.readers.combining import combine
from rlrepro.results.scales import TaskFacts

RATES = (1e-4, 1e-3, 1e-2)


def grid(points, score, tasks=()):
    """One family, and an arm outside it. Two seeds lie one above and one below `score`."""
    traits = {f"g-{n}": {"grid": {"family": "g", "point": p}} for n, p in enumerate(points)}
    rows = [
        {"arm": arm, "task": task, "seed": seed, "return": score(point, task) + 2 * seed - 1}
        for (arm, point), task, seed in product(
            zip(traits, points, strict=True), tasks or [""], (0, 1)
        )
    ]
    settings = {arm: {"env": {"id": "a"}} for arm in (*traits, "other")}
    scores = pd.DataFrame(rows).drop(columns=[] if tasks else ["task"])
    facts = {task: TaskFacts(settings, (0, 10), traits) for task in tasks}
    return Results("toy", Path(), settings, scores=scores, traits=traits, tasks=facts)


def test_a_grid_has_one_colour_a_line_for_each_algorithm_and_a_heat_map():
    points = [{"algorithm": a, "rate": r} for a, r in product(("ppo", "a2c"), RATES)]
    results = grid(points, lambda p, _: RATES.index(p["rate"]) + 10 * (p["algorithm"] == "a2c"))
    assert len(set(results.colours.values())) == 2
    families = grid_families(results, "return")
    chart = sensitivity.curves(families, results.colours)
    named, rate = chart.panels
    assert (named.x_names, rate.log_x) == (["ppo", "a2c"], True)
    lines = {mark.arm: mark.y for mark in rate.marks if isinstance(mark, Line)}
    assert lines == {"g, algorithm ppo": [0, 1, 2], "g, algorithm a2c": [10, 11, 12]}
    assert chart.dashes("g, algorithm ppo") != chart.dashes("g, algorithm a2c")
    band = next(mark for mark in rate.marks if isinstance(mark, Band))
    assert band.high[0] == pytest.approx(12.706, abs=1e-3)  # Student's t for two seeds
    [panel] = sensitivity.heat_maps(families).panels
    assert panel.marks[0].values.tolist() == [[0, 1, 2], [10, 11, 12]]


def test_grids_of_two_experiments_stay_apart_when_compared():
    parts = [(f"{key}/", "", grid([{key: r} for r in RATES], lambda *_: 0)) for key in "xy"]
    families = grid_families(combine("both", parts, {}, {}, []), "return")
    assert [(family.name, *family.space) for family in families] == [("x/g", "x"), ("y/g", "y")]


def test_the_gap_is_what_choosing_for_each_task_adds():
    table = {"a": (10, 6, 0), "b": (0, 6, 8)}
    results = grid(
        [{"rate": r} for r in RATES], lambda p, t: table[t][RATES.index(p["rate"])], "ab"
    )
    [gap] = gaps(results, "return")
    assert [gap[key] for key in ("once", "per_task", "gap")] == pytest.approx([0.6, 0.9, 0.3])


def test_bins_of_a_range_keep_equal_values_together():
    trials = [Trial(str(n), {"x": x}, {"": [0]}) for n, x in enumerate([3, 1, 1, 1, 1, 2, 3, 3, 3])]
    found = levels(trials, "x", Range(low=1, high=3), most=2)
    assert [(x, len(own)) for x, own in found] == [(1.2, 5), (3, 4)]


def test_the_best_so_far_falls_when_a_further_seed_shows_luck():
    scores = ([1], [9, 1], [4, 4])
    trials = [Trial(str(n), {}, {"": own}, [10] * len(own)) for n, own in enumerate(scores)]
    family = Family("a", "a", "", {}, trials, "return", "higher", trials[1])
    assert best_so_far(family) == [(10, 1), (20, 9), (30, 9), (50, 5)]
