"""Curves over training, for every section."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from rlrepro import Results
from rlrepro.charts import Line

STEPS = "Training steps"


def seed_curves(table: pd.DataFrame, column: str) -> list[Line]:
    """A thin line for each seed, and a thick one for each arm's mean."""
    if column not in table:
        return []
    lines = []
    for arm, rows in table.dropna(subset=column).groupby("arm", sort=False):
        lines += [
            Line(run["step"].to_numpy(), run[column].to_numpy(), arm, "seed")
            for _, run in rows.groupby("seed")
        ]
        mean = rows.groupby("step")[column].mean()
        lines.append(Line(mean.index.to_numpy(), mean.to_numpy(), arm))
    return lines


def add_legend(figure: Figure) -> Figure:
    """One legend for all panels."""
    lines = {
        label: line
        for axes in figure.axes
        for line, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if lines:
        figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=len(lines))
    return figure


def coarse(results: Results, columns: Sequence[str], spans: int = 20) -> pd.DataFrame:
    """Training means in fewer spans than `training.csv` has, and the same for every run."""
    table = results.training
    width = results.runs["steps"].max() / spans
    ends = -(-table["step"] // width) * width
    kept = [column for column in columns if column in table]
    return table[kept].groupby([table["arm"], table["seed"], ends]).mean().reset_index()
