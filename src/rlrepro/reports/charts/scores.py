"""Charts of the runs' final scores."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rlrepro.analysis.diagnosis import Diagnosis
from rlrepro.analysis.verdicts import mean_interval
from rlrepro.experiments.metrics import METRICS
from rlrepro.experiments.plan import RunId
from rlrepro.formatting import exact, number
from rlrepro.reports.charts import marks as charts
from rlrepro.reports.charts.marks import Chart, Heatmap, Line, Mark, Panel, Points, Rule
from rlrepro.results.loading import Results

MAX_PANELS = 12
DOTS = "A dot is one seed's score; below them are the mean and its 95% interval."
LABELS = {name: kind.label for name, kind in METRICS.items()}


def every_seed(results: Results, metrics: list[str], targets: list[dict[str, Any]]) -> Chart:
    runs = results.runs.to_dict("records")
    unusual = {(r["arm"], r["seed"]) for r in runs if r["status"] == "diverged" or not r["exact"]}
    unreached = {
        (row["arm"], row["seed"])
        for row in results.scores.to_dict("records")
        if row.get("reached_threshold") == 0
    }
    # Another program's or another tool's runs may be scored in training.
    is_tested = not any("training" in str(run.get("scored_by")) for run in runs)
    labels, panels = LABELS if is_tested else LABELS | {"return": "Return"}, []
    for metric in metrics[:MAX_PANELS]:
        marked = unusual | unreached if metric == "steps_to_threshold" else unusual
        scores = {arm: results.per_seed(arm, metric) for arm in results.arms}
        marks = _dots(scores, marked) + [
            Rule(target[bound], arm=target["arm"])
            for target in targets
            for bound in ("at_least", "at_most")
            if target["metric"] == metric and not target["per"] and target[bound] is not None
        ]
        panels.append(Panel(metric, labels.get(metric, metric), "", marks, rows=results.arms))
    caption = DOTS
    if any(isinstance(mark, Rule) for panel in panels for mark in panel.marks):
        caption += " A dotted line is a target."
    if unusual:
        caption += " A cross is a run that diverged or is not exact."
    if unreached and "steps_to_threshold" in metrics:
        caption += " Under steps_to_threshold, a cross is a run that never got there in training."
    return Chart("scores", caption, panels, results.colours, columns_for(results))


def profiles(results: Results, metric: str) -> Chart:
    scores = {arm: results.per_seed(arm, metric).dropna().to_numpy() for arm in results.arms}
    pooled = np.concatenate(list(scores.values()))
    panels = []
    if len(pooled) > len(scores):
        room = 0.03 * np.ptp(pooled) or 1.0
        marks = []
        for arm, values in scores.items():
            if len(values):
                x = np.r_[pooled.min() - room, np.repeat(np.sort(values), 2), pooled.max() + room]
                marks.append(Line(x, np.repeat(np.linspace(1, 0, len(values) + 1), 2), arm))
        label = LABELS.get(metric, metric)
        panels.append(Panel("Performance profiles", label, "Share of runs above it", marks))
    caption = "For each score, the share of an arm's runs that beat it. Each drop is one seed."
    return Chart("profiles", caption, panels, results.colours)


def improvement(results: Results, pairs: list[dict[str, Any]], metric: str) -> Chart:
    arms, panels = results.arms, []
    chances = np.full((len(arms), len(arms)), np.nan)
    for pair in pairs:
        chance = pair["probability_of_improvement"]
        if pair["metric"] == metric and pair["comparable"] and chance is not None:
            row, column = arms.index(pair["first"]), arms.index(pair["second"])
            chances[row, column], chances[column, row] = chance, 1 - chance
    if 3 < len(arms) <= 20 and np.isfinite(chances).any():
        marks = [Heatmap(chances, arms, 0, 1)]
        panels.append(Panel("Probability of improvement", "", "", marks, rows=arms))
    caption = f"The chance that a run of the row's arm has a higher {metric} than the column's."
    return Chart("improvement", caption, panels, results.colours)


def episode_returns(results: Results) -> Chart:
    panels = []
    if "return" in results.test and np.isfinite(results.test["return"]).any():
        test = results.test[np.isfinite(results.test["return"])]
        edges = np.histogram_bin_edges(test["return"], bins=40)
        outline = np.ravel(list(pairwise(edges)))
        steps, boxes = [], []
        crowded = len(results.arms) > charts.CROWD  # then each arm has a row of its own
        for row, arm in enumerate(results.arms):
            if len(values := test.loc[test["arm"] == arm, "return"].to_numpy()):
                shares = np.histogram(values, edges)[0] / len(values)
                heights = np.repeat(shares, 2)
                if crowded:
                    heights = row + 0.4 - 0.85 * heights / heights.max()
                steps.append(Line(outline, heights, arm))
                boxes.append(charts.Box(row, np.percentile(values, [0, 25, 50, 75, 100]), arm))
        label = "Return of a test episode"
        panels.append(
            Panel(
                "Histogram", label, "Share of episodes", steps, rows=results.arms if crowded else ()
            )
        )
        panels.append(Panel("Box plot", label, "", boxes, rows=results.arms))
    caption = (
        "The test episodes of all seeds together; whiskers reach the lowest and the highest. "
        "Episodes of one run are not independent evidence, so no test uses them."
    )
    return Chart("episodes", caption, panels, results.colours, columns_for(results))


def health(results: Results, diagnoses: Mapping[RunId, Diagnosis]) -> Chart:
    flagged = {(run.arm, run.seed) for run, diagnosis in diagnoses.items() if diagnosis.flagged}
    table = pd.DataFrame(
        [(run.arm, run.seed, of.health, of.convergence.step) for run, of in diagnoses.items()],
        columns=["arm", "seed", "health", "step"],
    ).set_index("seed")
    arms = [arm for arm in results.arms if (table["arm"] == arm).any()]
    panels = []
    for column, title, label, limits in (
        ("health", "Health", "Score (0 to 100)", (-4, 104)),
        ("step", "Convergence", "Environment steps", None),
    ):
        values = {arm: table.loc[table["arm"] == arm, column].astype(float) for arm in arms}
        if marks := _dots(values, flagged, means=False):
            panels.append(Panel(title, label, "", marks, rows=arms, x_range=limits))
    caption = (
        "Each run's health, and the step at which it converged if it did. A cross is a run with "
        "a warning."
    )
    return Chart("health", caption, panels, results.colours, columns_for(results))


def columns_for(results: Results) -> int:
    return 2 if max(map(len, results.arms)) <= 22 else 1


def _dots(
    scores: dict[str, pd.Series], marked: set[tuple[str, int]], means: bool = True
) -> list[Mark]:
    marks: list[Mark] = []
    for row, (arm, per_seed) in enumerate(scores.items()):
        values = per_seed[np.isfinite(per_seed)]
        # Seeds are fanned out in order, so that equal scores stay apart.
        heights = row + np.linspace(-0.32, 0.08 if means else 0.32, len(values) + 2)[1:-1]
        crossed = np.array([(arm, seed) in marked for seed in values.index], dtype=bool)
        for cross in (False, True):
            if len(some := values[crossed == cross]):
                hover = [f"{arm}, seed {seed}: {exact(value)}" for seed, value in some.items()]
                y = heights[crossed == cross]
                marks.append(Points(some.to_numpy(), y, arm, "marked" if cross else "seed", hover))
        if means and (interval := mean_interval(values.tolist())):
            mean = sum(interval) / 2
            marks.append(Line(interval, [row + 0.26] * 2, arm))
            marks.append(Points([mean], [row + 0.26], arm, "mean", [f"mean {number(mean)}"]))
    return marks
