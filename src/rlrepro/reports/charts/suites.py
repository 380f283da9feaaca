"""Charts of a suite: its aggregates, each of its tasks, and robustness sweeps."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rlrepro.analysis import suites
from rlrepro.analysis.curves import curves_by_arm, moving_average
from rlrepro.analysis.suites import Suite
from rlrepro.formatting import number
from rlrepro.reports.charts import scores, training
from rlrepro.reports.charts.marks import CROWD, Band, Chart, Line, Mark, Panel, Points, on_bands
from rlrepro.results.loading import Results

MAX_TASKS = 60  # panels in a grid
AGGREGATES = {"iqm": "IQM", "mean": "Mean", "median": "Median", "optimality_gap": "Optimality gap"}
NORMALISED = "Normalised return"
BANDS = "Bands are 95% intervals at each point."


def aggregates(results: Results, suite: Suite) -> Chart:
    panels, arms = [], list(suite.aggregates)
    for name, title in AGGREGATES.items() if arms else ():
        marks: list[Mark] = []
        for row, arm in enumerate(arms):
            value, interval = (suite.aggregates[arm][name][key] for key in ("value", "interval"))
            marks += [Line(interval, [row, row], arm)] if interval else []
            marks.append(Points([value], [row], arm, "mean", [f"{arm}: {number(value)}"]))
        label = "Shortfall from 1 (lower is better)" if name == "optimality_gap" else NORMALISED
        panels.append(Panel(title, label, "", marks, rows=arms))
    caption = "Each arm's normalised return over all tasks, with its 95% interval."
    return Chart("aggregates", caption, panels, results.colours, scores.columns_for(results))


def profiles(results: Results, suite: Suite) -> Chart:
    marks = _banded(suite.profiles)
    panel = Panel("Performance profiles", NORMALISED, "Share of runs above it", marks)
    caption = "For each normalised return, the share of an arm's runs on all tasks that beat it."
    caption += on_bands([panel], BANDS)
    if marks:  # a few runs far beyond the references must not squeeze all the rest
        bands = suite.profiles.values()
        (low, *_, high) = grid = next(iter(bands)).x
        end = max(1.0, grid[np.max([band.value for band in bands], axis=0) > 0.1].max(initial=low))
        if high - low > 2 * (end - low) > 0:
            panel = replace(panel, x_range=(low, end))
            caption += " A tenth or less of each arm's runs lie beyond the axis."
    return Chart("profiles", caption, [panel] if marks else [], results.colours, 1)


def over_training(results: Results, suite: Suite) -> Chart:
    marks = _banded(suite.training)
    panel = Panel("IQM over training", "Share of each task's budget", NORMALISED, marks)
    if marks:  # with two or three seeds, a band can be far wider than all the learning
        values = np.concatenate([band.value for band in suite.training.values()])
        panel = replace(panel, y_range=training.padded(values, 0.15))
    caption = "The IQM of the training returns over all tasks." + on_bands([panel], BANDS)
    return Chart("aggregate-over-training", caption, [panel] if marks else [], results.colours, 1)


def robustness(results: Results, suite: Suite) -> Chart:
    panels = []
    for sweep in (sweep for sweep in suite.sweeps if sweep.bands):
        names = [condition for condition in sweep.conditions if isinstance(condition, str)]
        marks = _banded(sweep.bands)
        for arm, band in sweep.bands.items():
            hover = [
                f"{arm} on {t}: {number(v)}" for t, v in zip(sweep.tasks, band.value, strict=True)
            ]
            marks.append(Points(band.x, band.value, arm, "mean", hover))
        title = f"{sweep.tasks[0]} to {sweep.tasks[-1]}"
        label = scores.LABELS.get(sweep.metric, sweep.metric)
        panels.append(Panel(title, sweep.setting, label, marks, x_names=names))
    caption = "The same runs, tested under each condition: the mean over seeds."
    caption += on_bands(panels, BANDS)
    return Chart("robustness", caption, panels, results.colours)


def learning_curves(results: Results, suite: Suite) -> Chart:
    """Tasks that share their runs share a panel."""
    twins = {task: sweep.tasks for sweep in suite.sweeps for task in sweep.tasks}
    panels = []
    for task, of in results.by_task.items():
        first, *others = twins.get(task, [task])
        curves = curves_by_arm(of.training, "return", moving_average)
        if task == first and (curves := curves or curves_by_arm(of.validation, "return")):
            title = f"{task} and {len(others)} more" if others else task
            levels = {} if others else training.baseline_levels(of)
            panels.append(training.returns(title, curves, levels, [], seeds=False))
    caption = (
        "Each task's training returns, as moving averages over a twentieth of the run. Lines are "
        "means over seeds."
    ) + on_bands(panels, BANDS)
    if any(getattr(mark, "stroke", "") == "level" for panel in panels for mark in panel.marks):
        caption += f" {training.LEVELS}"
    return _grid("learning-curves", caption, panels, results, 4 if len(panels) > 9 else 3)


def every_seed(results: Results, metric: str) -> Chart:
    panels = [
        replace(scores.every_seed(of, [metric], []).panels[0], title=task)
        for task, of in results.by_task.items()
    ]
    caption = scores.DOTS
    if any(getattr(mark, "shape", "") == "marked" for panel in panels for mark in panel.marks):
        caption += " A cross is a run that diverged, is not exact, or fell short in training."
    columns = 3 if max(map(len, results.arms)) <= 12 else scores.columns_for(results)
    return _grid("scores", caption, panels, results, columns)


def _grid(name: str, caption: str, panels: list[Panel], results: Results, columns: int) -> Chart:
    if len(panels) > MAX_TASKS:
        caption += f" The first {MAX_TASKS} of {len(panels)} tasks are shown."
    return Chart(name, caption, panels[:MAX_TASKS], results.colours, columns)


def _banded(by_arm: Mapping[str, suites.Band]) -> list[Mark]:
    marks: list[Mark] = []
    for arm, band in by_arm.items():
        if len(by_arm) <= CROWD and np.isfinite(band.low).all():
            marks.append(Band(band.x, band.low, band.high, arm))
        marks.append(Line(band.x, band.value, arm))
    return marks
