"""Charts as Plotly's JSON, one plot per panel."""

from html import escape
from typing import Any

import numpy as np
from matplotlib.colors import to_hex, to_rgb

from rlrepro.files import Json
from rlrepro.formatting import rounded
from rlrepro.reports.charts import marks
from rlrepro.reports.charts.marks import Chart, Panel
from rlrepro.results.colours import ON_DARK

INK, PAPER, GRID, WALL_GRID, MIDDLE = "#444444", "#FFFFFF", "#ECECEC", "#C8C8C8", "#F7F7F7"
_AT_THE_TOP = {"y": 1, "yref": "container", "yanchor": "top", "pad": {"t": 18}}


def on_dark(colour: str) -> str:
    """The same hue, light enough to stand out on a dark page.

    >>> on_dark("#0072B2"), on_dark("#000080")
    ('#2E86F0', '#7c7cbe')
    """
    if colour in ON_DARK:
        return ON_DARK[colour]
    rgb = np.array(to_rgb(colour))
    luminance = float(rgb @ [0.2126, 0.7152, 0.0722])
    return to_hex(tuple(rgb + (1 - rgb) * max(0, (0.51 - luminance) / (1.01 - luminance))))


def dark_colours(arms: dict[str, str]) -> dict[str, str]:
    """What takes the place of each colour in a plot, under a dark theme."""
    surfaces = {PAPER: "#0D1117", GRID: "#262C35", WALL_GRID: "#484F58", MIDDLE: "#21262D"}
    others = {INK: "#D1D9E0", marks.NEUTRAL: "#B1BAC4", marks.AGREES: "#16351F"}
    return {colour: on_dark(colour) for colour in arms.values()} | surfaces | others


def plot(panel: Panel, chart: Chart) -> Json:
    """Each trace's `meta` and each shape's `name` is its arm, so that the page can hide it."""
    layout: Json = {
        "title": {"text": _text(panel.title), "x": 0.02, "font": {"size": 14}} | _AT_THE_TOP,
        "font": {"color": INK},
        "paper_bgcolor": PAPER,
        "plot_bgcolor": PAPER,
        "meta": {"arms_in_rows": chart.arms_in_rows(panel)},
        "height": 130 + 28 * len(panel.rows) if panel.rows else 320 if chart.across < 3 else 250,
        "margin": {"l": 60, "r": 15, "t": 40 if panel.title else 10, "b": 50},
        "showlegend": False,
        "hovermode": "closest",
        "shapes": [shape for mark in panel.marks for shape in _shapes(mark, chart)],
    }
    x_axis = _axis(panel.x_label, panel.log_x, panel.x_range)
    y_axis = _axis("" if panel.rows else panel.y_label, panel.log_y, panel.y_range)
    if panel.rows:
        y_axis |= _named(panel.rows) | {"range": [len(panel.rows) - 0.5, -0.5]}
    if panel.column_names:
        x_axis |= _named(panel.column_names)
    if panel.z_label:
        axes = {"xaxis": x_axis, "yaxis": y_axis, "zaxis": _axis(panel.z_label, False, None)}
        axes = {name: axis | {"gridcolor": WALL_GRID} for name, axis in axes.items()}
        scene = {"aspectmode": "cube", "camera": {"eye": {"x": 1.1, "y": -1.7, "z": 0.6}}}
        layout |= {"scene": axes | scene, "height": 560}
    else:
        x_axis["title"]["standoff"] = y_axis["title"]["standoff"] = 6
        layout |= {"xaxis": x_axis | {"automargin": True}, "yaxis": y_axis | {"automargin": True}}
    traces = [trace for mark in panel.marks for trace in _traces(mark, chart)]
    return dict(rounded({"data": traces, "layout": layout}, digits=6))


def _text(text: str) -> str:
    """Plotly reads a subset of HTML in every label."""
    return escape(text, quote=False)


def _axis(label: str, log: bool, limits: tuple[float, float] | None) -> Json:
    axis: Json = {"title": {"text": _text(label)}, "zeroline": False, "gridcolor": GRID}
    axis["type"] = "log" if log else "linear"
    if limits:
        axis["range"] = np.log10(limits) if log else limits
    return axis


def _named(names: Any) -> Json:
    labels = [_text(name) for name in names]
    return {"tickvals": list(range(len(names))), "ticktext": labels, "showgrid": False}


def _traces(mark: marks.Mark, chart: Chart) -> list[Json]:
    arm = getattr(mark, "arm", None)
    colour = chart.colour(arm)
    trace: Json = {"type": "scatter", "name": _text(arm or ""), "meta": arm}
    match mark:
        case marks.Line():
            width, opacity, dashed = marks.STROKES[mark.stroke]
            line = {"color": colour, "width": 1.4 * width, "dash": "dash" if dashed else "solid"}
            if mark.is_curve and mark.z is None and (dashes := chart.dashes(arm)):
                line["dash"] = ",".join(f"{2.5 * length:g}px" for length in dashes)
            trace |= {"x": mark.x, "y": mark.y, "mode": "lines", "line": line, "opacity": opacity}
            trace |= {"text": _text(mark.hover or arm or ""), "hoverinfo": "x+y+text"}
            if len(mark.x) == 1:
                trace |= {"mode": "markers", "marker": {"color": colour}}
            if mark.z is not None:
                trace |= {"type": "scatter3d", "z": mark.z, "hoverinfo": "x+y+z+text"}
                trace["line"]["width"] *= 2
        case marks.Band():
            trace |= {
                "x": np.concatenate([mark.x, mark.x[::-1]]),
                "y": np.concatenate([mark.low, mark.high[::-1]]),
                "mode": "none",
                "fill": "toself",
                "fillcolor": colour,
                "opacity": 0.16,
                "hoverinfo": "skip",
            }
        case marks.Points():
            symbol = {"seed": "circle", "marked": "x", "mean": "diamond"}[mark.shape]
            marker = {"color": colour, "symbol": symbol, "size": 8, "opacity": 0.8}
            trace |= {"x": mark.x, "y": mark.y, "mode": "markers", "marker": marker}
            trace |= {"text": list(map(_text, mark.hover)), "hoverinfo": "text"}
        case marks.Box():
            names = ("lowerfence", "q1", "median", "q3", "upperfence")
            trace |= {name: [value] for name, value in zip(names, mark.values, strict=True)}
            trace |= {"type": "box", "y": [mark.row], "orientation": "h", "width": 0.5}
            trace |= {"line": {"color": colour}, "hoverinfo": "x"}
        case marks.Heatmap():
            scale = [[0, "#B2182B"], [0.5, MIDDLE], [1, "#2166AC"]]
            trace |= {"type": "heatmap", "z": mark.values, "zmin": mark.low, "zmax": mark.high}
            trace |= {
                "colorscale": scale,
                "texttemplate": f"%{{z:{mark.style}}}",
                "hoverinfo": "x+y+z",
            }
            trace |= {"showscale": False, "hoverongaps": False}
        case _:
            return []
    return [trace]


def _shapes(mark: marks.Mark, chart: Chart) -> list[Json]:
    across: Json = {"yref": "paper", "y0": 0, "y1": 1}
    if isinstance(mark, marks.Region):
        look = {"type": "rect", "fillcolor": marks.AGREES, "line": {"width": 0}, "layer": "below"}
        if mark.row is not None:
            across = {"yref": "y", "y0": mark.row - 0.5, "y1": mark.row + 0.5}
        return [across | look | {"x0": mark.low, "x1": mark.high}]
    if isinstance(mark, marks.Rule):
        colour = chart.colour(mark.arm)
        label = {"text": _text(mark.text), "textposition": "end", "xanchor": "right"}
        return [
            across
            | {"type": "line", "x0": mark.x, "x1": mark.x, "name": mark.arm or ""}
            | {"line": {"color": colour, "width": 1, "dash": "dot"}}
            | {"label": label | {"yanchor": "top", "font": {"size": 11, "color": colour}}}
        ]
    return []
