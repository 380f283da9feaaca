"""Charts that explore the agents' actions, and the settings that vary across arms."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rlrepro.analysis.curves import curves_by_arm, moving_average
from rlrepro.analysis.parameters import numeric_settings
from rlrepro.analysis.sensitivity import spans_decades
from rlrepro.formatting import number
from rlrepro.reports.charts.marks import Chart, Heatmap, Line, Mark, Panel, Points
from rlrepro.reports.charts.scores import LABELS
from rlrepro.reports.charts.training import STEPS, on_lines, over_time
from rlrepro.results.loading import Results

MAX_ACTIONS = 8
MAX_SETTINGS = 6
MAX_HEATMAPS = 4


def actions(results: Results) -> Chart:
    updates, columns = results.updates, _action_columns(results)
    panels = []
    for column in columns[:MAX_ACTIONS]:
        label = "Mean action" if column.endswith(".mean") else "Share of steps"
        curves = curves_by_arm(updates, column, moving_average)
        panels.append(over_time(results, column, label, curves))
    caption = f"What the agents did while they trained. {on_lines(panels)}"
    if columns:
        # A choice taken with share p, counted as 0 or 1, has the variance p (1 - p).
        parts = [
            updates[column.removesuffix("mean") + "std"] ** 2
            if column.endswith(".mean")
            else updates[column] * (1 - updates[column])
            for column in columns
        ]
        variance = updates.assign(variance=pd.concat(parts, axis=1).sum(axis=1, min_count=1))
        curves = curves_by_arm(variance, "variance", moving_average)
        panels.append(over_time(results, "Variance of the actions", "Sum over all", curves))
    if len(columns) > MAX_ACTIONS:
        caption += f" The first {MAX_ACTIONS} of {len(columns)} are shown."
    return Chart("actions", caption, panels, results.colours, 3)


def action_correlations(results: Results) -> Chart:
    columns = _action_columns(results)[:MAX_ACTIONS]
    panels: list[Panel] = []
    if columns and "return" in results.training:
        keys = ["arm", "seed", "step"]
        spans = pd.merge_asof(
            results.updates[keys + columns].astype({"step": float}).sort_values(keys[::-1]),
            results.training[[*keys, "return"]].astype({"step": float}).sort_values(keys[::-1]),
            on="step",
            by=keys[:2],
            direction="nearest",
        )
        for arm in results.arms:
            table = spans.loc[spans["arm"] == arm, [*columns, "return"]].dropna(axis=1, how="all")
            if len(table.columns) > 1 and len(table) > 2 and len(panels) < MAX_HEATMAPS:
                panels.append(_correlations(arm, table, list(table), list(table)))
    caption = (
        "Rank correlation between the actions and the training return, over all spans of an "
        f"arm's runs, for up to {MAX_HEATMAPS} arms. All that changes with learning correlates."
    )
    return Chart("action-correlations", caption, panels, results.colours)


def action_paths(results: Results) -> Chart:
    """The actions that changed most. With under three free ones, the steps are an axis."""
    columns = _action_columns(results)
    panels = []
    if columns:
        by_change = (
            results.updates[columns].std().round(9).sort_values(ascending=False, kind="stable")
        )
        chosen = sorted(by_change.index[:3])
        if len(chosen) == 1 and chosen[0].endswith(".mean"):
            chosen.append(chosen[0].removesuffix("mean") + "std")
        axes = [curves_by_arm(results.updates, column, moving_average) for column in chosen]
        marks: list[Mark] = []
        for arm in results.arms:
            if len(axes) > 1 and all(arm in axis for axis in axes):
                x, y, z, *_ = [*(axis[arm].mean for axis in axes), axes[0][arm].steps]
                marks.append(Line(x, y, arm, z=z))
        if marks:
            x_label, y_label, z_label, *_ = [*chosen, STEPS]
            panels.append(Panel("Path of the actions", x_label, y_label, marks, z_label=z_label))
    caption = "Each arm's mean actions, from the first update to the last. Drag to turn."
    return Chart("action-paths", caption, panels, results.colours, 1)


def setting_effects(results: Results, metric: str) -> Chart:
    """Settings with three values or more: with two, the chart of scores says it all."""
    panels = []
    for key, values in numeric_settings(results).items():
        if len(set(values.values())) > 2:
            marks = []
            for arm, value in values.items():
                scores = results.per_seed(arm, metric).dropna()
                hover = [f"{arm}, seed {seed}: {number(score)}" for seed, score in scores.items()]
                marks.append(Points([value] * len(scores), scores.to_numpy(), arm, hover=hover))
            label = LABELS.get(metric, metric)
            panels.append(
                Panel(key, "Value", label, marks, log_x=spans_decades([*values.values()]))
            )
    caption = "Each seed's score against a setting. A schedule counts as its starting value."
    return Chart("settings", caption, panels[:MAX_SETTINGS], results.colours, 3)


def setting_variance(shares: list[dict[str, Any]], metric: str) -> Chart:
    names, marks = [], []
    for row, entry in enumerate(shares[: 2 * MAX_SETTINGS]):
        first, *others = entry["settings"]
        names.append(f"{first} and {len(others)} more" if others else first)
        marks.append(
            Line([0, entry["share"]], [row] * 2, None, "bar", ", ".join(entry["settings"]))
        )
    label = f"Share of the variance in {metric} between runs"
    panel = Panel("Variance by setting", label, "", marks, rows=names, x_range=(0, 1))
    caption = (
        "How much of the variance between runs lies between a setting's values (eta squared). "
        "Settings that change together share a bar, since their effects cannot be told apart."
    )
    return Chart("setting-variance", caption, [panel] if marks else [], columns=1)


def setting_correlations(results: Results, metrics: list[str]) -> Chart:
    settings = {
        f"{key} (setting)" if key in metrics else key: values
        for key, values in list(numeric_settings(results).items())[: 2 * MAX_SETTINGS]
    }
    panels = []
    if settings:
        arms = [arm for arm in results.arms if any(arm in values for values in settings.values())]
        table = pd.concat(
            pd.DataFrame({metric: results.per_seed(arm, metric) for metric in metrics}).assign(
                **{key: values.get(arm, np.nan) for key, values in settings.items()}
            )
            for arm in arms
        )
        varying = [metric for metric in metrics if table[metric].nunique() > 1][:8]
        if varying and len(table) > 2:
            panels.append(_correlations("Settings and scores", table, list(settings), varying))
    caption = (
        "Rank correlation over runs. It shows no cause: settings that change together have rows "
        "that are equal or opposite."
    )
    return Chart("setting-correlations", caption, panels, columns=1)


def setting_paths(results: Results) -> Chart:
    """Each arm's learning curve, placed at its value of the setting with the most values."""
    settings = numeric_settings(results)
    curves = curves_by_arm(results.training, "return", moving_average)
    panels = []
    if settings and curves:
        key = max(settings, key=lambda name: len(set(settings[name].values())))
        used = curves_by_arm(results.updates, f"schedule.{key.removeprefix('agent.')}")
        marks = []
        for arm, value in settings[key].items():
            if arm in curves:
                steps = curves[arm].steps
                y = np.full(len(steps), value)
                if arm in used:
                    y = np.interp(steps, used[arm].steps, used[arm].mean)
                marks.append(Line(steps, y, arm, z=curves[arm].mean))
        panel = Panel("Path of the settings", STEPS, key, marks, z_label="Training return")
        panels.append(replace(panel, log_y=not used and spans_decades([*settings[key].values()])))
    caption = "Each arm's mean learning curve, along its value of one setting. Drag to turn."
    return Chart("setting-paths", caption, panels, results.colours, 1)


def _action_columns(results: Results) -> list[str]:
    """Shares of choices and means of continuous actions, in numerical order."""
    columns = [
        column
        for column in results.updates
        if re.fullmatch(r"action\.\d+(\.\d+|\.mean)?", column)
        and results.updates[column].notna().any()
    ]
    return sorted(columns, key=lambda column: list(map(int, re.findall(r"\d+", column))))


def _correlations(title: str, table: pd.DataFrame, rows: list[str], columns: list[str]) -> Panel:
    matrix = table.corr("spearman").loc[rows, columns].to_numpy().round(2) + 0.0
    return Panel(title, "", "", [Heatmap(matrix, columns)], rows=rows)
