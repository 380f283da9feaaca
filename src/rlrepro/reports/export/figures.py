"""A paper's figures: each panel of a chart as a PDF one column wide, with its data."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rlrepro.formatting import rounded
from rlrepro.reports.charts import marks, static
from rlrepro.reports.charts.marks import Chart, Panel
from rlrepro.reports.formats import spreadsheet

Row = dict[str, Any]
_BOX = ("lowest", "first quartile", "median", "third quartile", "highest")


@dataclass(frozen=True)
class PaperFigure:
    name: str
    caption: str
    pdf: bytes
    csv: str


def paper_figures(chart: Chart) -> Iterator[PaperFigure]:
    """Call it under `static.report_style`."""
    for place, panel in enumerate(() if chart.page_only else chart.panels, 1):
        words = re.findall(r"[a-z0-9]+", panel.title.lower())[:4]
        name = "-".join([chart.name, str(place), *words]) if len(chart.panels) > 1 else chart.name
        caption = f"{panel.title}. {chart.caption}" if panel.title else chart.caption
        yield PaperFigure(name, caption, static.column_pdf(panel, chart), spreadsheet(data(panel)))


def data(panel: Panel) -> pd.DataFrame:
    """A row for each point that is drawn. In a panel with named rows, `row` stands for `y`."""
    rows: list[Row] = [
        {"mark": _kind(mark), "arm": getattr(mark, "arm", None)} | row
        for mark in panel.marks
        for row in _rows(mark, bool(panel.rows))
    ]
    for row in rows:
        if panel.rows and 0 <= (place := round(row.get("y", -1))) < len(panel.rows):
            row |= {"row": panel.rows[place], "y": None}
        if panel.column_names and row.get("x") in range(len(panel.column_names)):
            row["column"] = panel.column_names[int(row["x"])]
    columns = ["mark", "arm", "label", "row", "column", "x", "y", "low", "high", "value"]
    table = pd.DataFrame(rounded(rows), columns=columns).replace("", None)
    return table.dropna(axis="columns", how="all")


def _kind(mark: marks.Mark) -> str:
    kind = type(mark).__name__.lower()
    if isinstance(mark, marks.Points):
        return {"marked": "marked seed"}.get(mark.shape, mark.shape)
    return f"{mark.stroke} {kind}" if isinstance(mark, marks.Line) else kind


def _rows(mark: marks.Mark, in_rows: bool) -> list[Row]:
    match mark:
        case marks.Line() if in_rows and len(mark.x) == 2 and mark.y[0] == mark.y[1]:
            return [{"mark": "interval", "y": mark.y[0], "low": mark.x[0], "high": mark.x[1]}]
        case marks.Line():
            return [
                {"label": mark.hover, "x": x, "y": y} for x, y in zip(mark.x, mark.y, strict=True)
            ]
        case marks.Points():
            labels = mark.hover if len(mark.hover) == len(mark.x) else [""] * len(mark.x)
            points = zip(labels, mark.x, mark.y, strict=True)
            return [{"label": label, "x": x, "y": y} for label, x, y in points]
        case marks.Band():
            ends = zip(mark.x, mark.low, mark.high, strict=True)
            return [{"x": x, "low": low, "high": high} for x, low, high in ends]
        case marks.Rule():
            return [{"label": mark.text, "x": mark.x}]
        case marks.Region():
            return [
                {"low": mark.low, "high": mark.high} | ({} if mark.row is None else {"y": mark.row})
            ]
        case marks.Box():
            named = zip(_BOX, mark.values, strict=True)
            return [{"label": label, "x": x, "y": mark.row} for label, x in named]
        case marks.Heatmap():
            return [{"x": x, "y": y, "value": v} for (y, x), v in np.ndenumerate(mark.values)]
