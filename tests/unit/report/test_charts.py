import io
import math
from dataclasses import replace
from itertools import combinations

import pytest
from matplotlib.colors import to_rgb
from PIL import Image

import rlrepro
from rlrepro.reports.charts.interactive import on_dark
from rlrepro.reports.charts.marks import Chart, Line, Panel
from rlrepro.reports.charts.static import draw, export, with_few_colours
from rlrepro.reports.charts.training import learning_curves
from rlrepro.results.loading import PALETTE
from synthetic_results import write_results


def levels(results):
    marks = learning_curves(results).panels[0].marks
    return [mark.arm for mark in marks if getattr(mark, "stroke", "") == "level"]


def test_a_baseline_is_a_level_only_if_it_is_tested_where_the_others_train(tmp_path):
    write_results(tmp_path / "made", {"learner": 280, "pilot": 250}, seeds=2, scripted=["pilot"])
    results = rlrepro.load_results(tmp_path / "made")
    assert levels(results) == ["pilot"]
    results.settings["pilot"]["evaluation"]["env"] = {"kwargs": {"period": "test"}}
    assert levels(results) == []


def test_a_notebooks_legend_tells_apart_the_arms_that_share_a_colour(tmp_path):
    results = rlrepro.load_results(write_results(tmp_path / "made", {"a": 1, "b": 2}, seeds=2))
    traits = {
        arm: {"grid": {"family": "grid", "point": {"agent.gamma": own["agent"]["gamma"]}}}
        for arm, own in results.settings.items()
    }
    [legend] = rlrepro.figures(replace(results, traits=traits))["learning-curves"].legends
    assert [line.is_dashed() for line in legend.legend_handles] == [False, True]


@pytest.mark.parametrize(("low", "cut"), [(1, True), (8, False)])
def test_only_rare_validation_returns_may_fall_below_the_axis(tmp_path, low, cut):
    write_results(tmp_path / "made", {"learner": 280}, seeds=2)
    results = rlrepro.load_results(tmp_path / "made")
    validation = results.validation.iloc[[0] * 20].reset_index(drop=True)
    validation["step"], validation["return"] = range(1, 21), [-9000] * low + [280] * (20 - low)
    chart = learning_curves(replace(results, validation=validation))
    assert (chart.panels[1].y_range[0] > -9000) == cut
    assert ("below the axis" in chart.caption) == cut


@pytest.mark.parametrize(
    ("value", "label"),
    [(3 * 1e-4, "3e-4"), (-1.25e-4, "-1.25e-4"), (3 * 0.1, "0.3"), (0, "0"), (2500, "2.5k")],
)
def test_ticks_are_short_and_free_of_rounding_noise(value, label):
    panel = Panel("Rate", "Step", "Value", [Line([0, 1], [0, 1])])
    (axes,) = draw(Chart("rate", "", [panel])).axes
    assert axes.yaxis.get_major_formatter()(value) == label


@pytest.mark.parametrize("ratio", [1.2, 3, 4.6, 7, 11, 15, 60, 95, 500, 1e7])
@pytest.mark.parametrize("low", [1.05e-3, 2.1, 3.2, 52])
def test_a_logarithmic_axis_of_any_span_has_enough_ticks_to_read(low, ratio):
    ends = [low, low * ratio]
    panel = Panel("", "Rate", "Loss", [Line(ends, ends)], log_x=True, log_y=True)
    axes = draw(Chart("rate", "", [panel] * 3, columns=3)).axes[0]
    for axis in (axes.xaxis, axes.yaxis):
        start, end = axis.get_view_interval()
        assert 2 <= sum(start <= tick <= end for tick in axis.get_majorticklocs()) <= 8


def test_a_figure_gets_as_few_colours_as_look_the_same():
    lines = [Line([0, 1, 2], [0, slope, 1], arm) for arm, slope in (("a", 0.2), ("b", 0.9))]
    chart = Chart("", "", [Panel("", "x", "y", lines)], {"a": "#0072B2", "b": "#D55E00"})
    assert len(Image.open(io.BytesIO(export(draw(chart))[0])).getcolors()) <= 64

    ramp = Image.linear_gradient("L")
    photograph = Image.merge("RGB", (ramp, ramp.rotate(90), Image.radial_gradient("L")))
    assert len(with_few_colours(photograph).getcolors()) > 128


def test_arms_are_as_far_apart_on_a_dark_page_as_on_a_light_one():
    def closest(colours):
        return min(math.dist(*two) for two in combinations(map(to_rgb, colours), 2))

    for arms in (6, 10):
        assert closest(map(on_dark, PALETTE[:arms])) > 0.9 * closest(PALETTE[:arms])
