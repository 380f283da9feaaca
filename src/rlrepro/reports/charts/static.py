"""Charts as Matplotlib figures, and figures as PNG and PDF files with stable bytes."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import fill
from typing import Any
from unittest.mock import patch

import matplotlib.style
import numpy as np
from cycler import cycler
from fontTools import subset
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, Locator, LogLocator, MaxNLocator, NullLocator
from PIL import Image, ImageChops

from rlrepro.errors import InputError
from rlrepro.reports.charts import fonts, marks
from rlrepro.reports.charts.marks import Chart, Panel, shortened
from rlrepro.results.loading import PALETTE

WIDTH = 9.0  # inches, as are all lengths here
COLUMN = 3.25  # of a paper in two columns
CHARACTER = 0.075
DPI = 100
# What a palette may do to a colour channel, out of 255. A larger mean tints bands and heatmaps.
WORST_ERROR, MEAN_ERROR = 24, 0.25
STYLE: dict[str, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.edgecolor": "#999999",
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#ECECEC",
    "legend.frameon": False,
}


@contextmanager
def report_style() -> Iterator[None]:
    """The report's style, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", STYLE]):
        yield


def draw(chart: Chart) -> Figure:
    """Panels are placed by arithmetic, in a third of the time that a layout engine takes."""
    columns = chart.across
    rows = math.ceil(len(chart.panels) / columns)
    labels = [shortened(arm) for arm in chart.legend]
    per_line = int(WIDTH / (0.65 + CHARACTER * max(map(len, labels), default=0)))
    legend_height = 0.2 * math.ceil(len(labels) / per_line) + 0.1
    plot_height = max(_plot_height(panel, columns) for panel in chart.panels)
    below = max(map(_room_below, chart.panels))
    cell = 0.35 + plot_height + below
    height = legend_height + rows * cell
    # Users' names are text: a dollar sign must not start a formula.
    with matplotlib.rc_context({"text.parse_math": False, "axes.titley": 1.0}):
        figure = Figure(figsize=(WIDTH, round(height, 2)))
        for index, panel in enumerate(chart.panels):
            row, column = divmod(index, columns)
            left = 0.8
            if panel.rows:
                left = 0.3 + CHARACTER * max(map(len, _row_names(panel, chart)))
            x, y = column / columns + left / WIDTH, ((rows - 1 - row) * cell + below) / height
            box = (x, y, 1 / columns - (left + 0.22) / WIDTH, plot_height / height)
            axes = figure.add_axes(box)
            draw_panel(axes, panel, chart, box[2] * WIDTH)
            _place_labels(axes, panel, box[2] * WIDTH, plot_height)
        if labels:
            handles = [legend_handle(chart, arm, 3) for arm in chart.legend]
            figure.legend(handles, labels, loc="upper center", ncols=min(per_line, len(labels)))
    return figure


def _pattern(chart: Chart, arm: str | None) -> Any:
    return (0, dashes) if (dashes := chart.dashes(arm)) else "-"


def legend_handle(chart: Chart, arm: str, width: float) -> Line2D:
    width = 1.5 if chart.dashes(arm) else width
    return Line2D([], [], color=chart.colour(arm), lw=width, linestyle=_pattern(chart, arm))


def column_pdf(panel: Panel, chart: Chart) -> bytes:
    """One panel, as wide as a paper's column. Its labels wrap, and no name is shortened."""
    arms = [arm for arm in chart.legend if arm in panel.arms and not chart.arms_in_rows(panel)]
    labels, rows = [fill(arm, 48) for arm in arms], [fill(row, 22) for row in panel.rows]
    per_line = max(1, int(COLUMN / (0.4 + 0.062 * max(map(len, labels), default=0))))
    lines = math.ceil(sum(label.count("\n") + 1 for label in labels) / per_line)
    height = _room_below(panel) + 0.15 * lines + 1.8
    if rows:
        height += len(rows) * (0.14 + 0.12 * max(row.count("\n") + 1 for row in rows)) - 1.4
    small: Any = {"font.size": 7.5, "axes.titlesize": 8, "text.parse_math": False}
    with matplotlib.rc_context(small):
        figure = Figure(figsize=(COLUMN, round(height, 2)), layout="constrained")
        axes = figure.subplots()
        left = 0.065 * max((len(line) for row in rows for line in row.splitlines()), default=7)
        draw_panel(axes, panel, chart, COLUMN - left)
        room = int((COLUMN - left - 0.15) / 0.062)
        axes.set_title(fill(panel.title, room))
        axes.set_xlabel(fill(panel.x_label, room))
        if rows:
            axes.set_yticks(range(len(rows)), rows)
        else:
            axes.set_ylabel(fill(panel.y_label, 28))
        if arms:
            handles = [legend_handle(chart, arm, 2) for arm in arms]
            look: dict[str, Any] = {"handlelength": 1.2, "columnspacing": 1.2, "borderpad": 0}
            figure.legend(handles, labels, loc="outside lower center", ncols=per_line, **look)
        FigureCanvasAgg(figure)
        usual = _choose_fonts(figure)
        _fix_layout(figure)
        return _pdf(figure, usual)


def as_figure(figure: object) -> Figure:
    if not isinstance(figure, Figure):
        raise InputError(f"is a {type(figure).__name__}, not a Chart or a Matplotlib Figure")
    return figure


def export(figure: Figure) -> tuple[bytes, bytes]:
    """A PNG with a palette, under a third of the usual size, and a PDF with no date."""
    figure.set_dpi(DPI)
    canvas = FigureCanvasAgg(figure)
    usual = _choose_fonts(figure)
    _fix_layout(figure)
    canvas.draw()
    png = io.BytesIO()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    with_few_colours(picture).save(png, "PNG", optimize=True)
    return png.getvalue(), _pdf(figure, usual)


def with_few_colours(picture: Image.Image) -> Image.Image:
    """The smallest palette that looks the same. Lines need few colours, and photographs all 256."""
    for colours in (32, 48, 64, 96, 128, 256):
        reduced = picture.quantize(colours, Image.Quantize.MAXCOVERAGE)
        error = np.asarray(ImageChops.difference(picture, reduced.convert("RGB")))
        if error.max() <= WORST_ERROR and error.mean() <= MEAN_ERROR:
            break
    return reduced


def _fix_layout(figure: Figure) -> None:
    """The last digits of a solved layout vary from one process to the next."""
    if figure.get_layout_engine() is not None:
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        for axes in figure.axes:
            axes.set_position(tuple(np.round(axes.get_position(original=True).bounds, 4)))


class _WithoutLayout(subset.Options):
    """A PDF has its glyphs in place, and cutting down these tables is a third of a figure's time.

    Matplotlib has no setting for its subsetter's options, so this stands in while a PDF is saved.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.drop_tables += ["GDEF", "GPOS", "GSUB", "MATH", "kern"]


def _pdf(figure: Figure, usual_font: bool) -> bytes:
    file = io.BytesIO()
    # Type 42 holds only TrueType outlines, and other scripts' fonts may have PostScript ones.
    with (
        matplotlib.rc_context({"pdf.fonttype": 42 if usual_font else 3}),
        patch.object(subset, "Options", _WithoutLayout),
    ):
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    return file.getvalue()


def _choose_fonts(figure: Figure) -> bool:
    """Give text in other scripts the fonts that it needs, and say whether there is none."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        labels = [label.get_text() for label in axis.get_ticklabels()]
        if not fonts.is_usual("".join(labels)):  # drawing would write them anew
            axis.set_ticks(axis.get_ticklocs(), list(map(fonts.legible, labels)))
    unusual = [text for text in figure.findobj(Text) if not fonts.is_usual(text.get_text())]
    for text in unusual:
        text.set(text=fonts.legible(text.get_text()), fontfamily=fonts.families(text.get_text()))
    return not unusual


def _plot_height(panel: Panel, columns: int) -> float:
    if panel.rows:
        return max(0.45, len(panel.rows) * (0.42 if len(panel.rows) <= 5 else 0.26))
    return {1: 2.6, 2: 2.6}.get(columns, 1.55)


def _row_names(panel: Panel, chart: Chart) -> list[str]:
    return [shortened(name, 56 if chart.columns == 1 else 32) for name in panel.rows]


def _room_below(panel: Panel) -> float:
    return 0.5 + 0.045 * max((len(shortened(name)) for name in panel.column_names), default=0)


def _place_labels(axes: Axes, panel: Panel, width: float, height: float) -> None:
    axes.set_title(shortened(panel.title, int((width + 0.2) / CHARACTER)))
    axes.set_xlabel(shortened(panel.x_label, int((width + 0.4) / 0.065)))
    axes.set_ylabel("" if panel.rows else shortened(panel.y_label))
    # Fixed places spare Matplotlib from measuring every tick, twice for each file.
    axes.xaxis.set_label_coords(0.5, (0.23 - _room_below(panel)) / height)
    axes.yaxis.set_label_coords(-0.58 / width, 0.5)


def _tick(value: float, _: int | None = None) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if size <= abs(value) < 1e12:
            return f"{value / size:.5g}{suffix}"
    if 0 < abs(value) < 1e-3:
        return np.format_float_scientific(float(f"{value:.4g}"), trim="-", exp_digits=1)
    return f"{value:g}"


def _even_ticks(most: int) -> Locator:
    return MaxNLocator(most, steps=[1, 2, 2.5, 5, 10])


def _log_ticks(ratio: float, most: int) -> Locator:
    """Powers of ten alone leave an axis that spans under two decades with one tick or none."""
    if ratio < 5:
        return _even_ticks(most)
    if ratio < 100:
        return LogLocator(subs=(1, 2, 5) if ratio < 12 else (1, 3), numticks=15)
    return LogLocator()


def draw_panel(axes: Axes, panel: Panel, chart: Chart, width: float) -> None:
    """`width` is in inches, and decides the number of ticks."""
    if panel.log_x or panel.log_y:
        axes.set(
            xscale="log" if panel.log_x else "linear", yscale="log" if panel.log_y else "linear"
        )
    scales = (
        (axes.xaxis, panel.log_x, max(3, min(8, int(width * 1.8)))),
        (axes.yaxis, panel.log_y, 6),
    )
    for axis, log, ticks in scales:
        if not log:
            axis.set_major_locator(_even_ticks(ticks))
        axis.set_major_formatter(FuncFormatter(_tick))
        axis.set_minor_locator(NullLocator())
    labelled = 0
    for mark in panel.marks:
        _draw_mark(axes, mark, chart)
        if isinstance(mark, marks.Rule) and mark.text:
            place = (mark.x, 0.26 - 0.07 * (labelled % 3))  # returns seldom stay this low
            style: dict[str, Any] = {"va": "top", "size": 8, "color": chart.colour(mark.arm)}
            style["bbox"] = {"color": "white", "alpha": 0.8, "pad": 0, "linewidth": 0}
            axes.text(*place, f" {mark.text}", transform=axes.get_xaxis_transform(), **style)
            labelled += 1
    if panel.rows:
        axes.set_yticks(range(len(panel.rows)), _row_names(panel, chart))
        axes.set_ylim(len(panel.rows) - 0.5, -0.5)
        axes.tick_params(axis="y", length=0)
        axes.grid(False, axis="y")
    if names := [shortened(name) for name in panel.column_names]:
        axes.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
    if panel.x_range:
        axes.set_xlim(panel.x_range)
    if panel.y_range:
        axes.set_ylim(panel.y_range)
    for axis, log, ticks in scales:
        if log:
            low, high = axis.get_view_interval()
            axis.set_major_locator(_log_ticks(high / low, ticks))


def _draw_mark(axes: Axes, mark: marks.Mark, chart: Chart) -> None:
    colour = chart.colour(getattr(mark, "arm", None))
    match mark:
        case marks.Line():
            width, opacity, dashed = marks.STROKES[mark.stroke]
            axes.plot(
                mark.x,
                mark.y,
                color=colour,
                linewidth=width,
                alpha=opacity,
                linestyle="--" if dashed else _pattern(chart, mark.arm if mark.is_curve else None),
                marker="." if len(mark.x) == 1 else "",
                solid_capstyle="butt",
                zorder=1.5 if mark.stroke == "seed" else 2,
            )
        case marks.Band():
            axes.fill_between(mark.x, mark.low, mark.high, color=colour, alpha=0.16, linewidth=0)
        case marks.Points():
            shapes: dict[str, dict[str, Any]] = {
                "seed": {"marker": "o", "ms": 4.5, "alpha": 0.7, "mew": 0},
                "marked": {"marker": "x", "ms": 7, "mew": 1.6},
                "mean": {"marker": "D", "ms": 5},
            }
            axes.plot(mark.x, mark.y, color=colour, linestyle="", **shapes[mark.shape])
        case marks.Rule():
            axes.axvline(mark.x, color=colour, linewidth=1, linestyle=":")
        case marks.Region(row=int(row)):
            ends = (mark.low, mark.high), row - 0.5, row + 0.5
            axes.fill_between(*ends, color=marks.AGREES, linewidth=0, zorder=0)
        case marks.Region():
            axes.axvspan(mark.low, mark.high, color=marks.AGREES, linewidth=0, zorder=0)
        case marks.Box():
            line = {"color": colour}
            axes.bxp(
                [dict(zip(("whislo", "q1", "med", "q3", "whishi"), mark.values, strict=True))],
                [mark.row],
                widths=0.5,
                orientation="horizontal",
                showfliers=False,
                manage_ticks=False,
                boxprops=line,
                whiskerprops=line,
                capprops=line,
                medianprops={**line, "linewidth": 2},
            )
        case marks.Heatmap():
            _draw_heatmap(axes, mark)


def _draw_heatmap(axes: Axes, mark: marks.Heatmap) -> None:
    rows, columns = mark.values.shape
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    axes.pcolormesh(*edges, mark.values, cmap="RdBu", vmin=mark.low, vmax=mark.high)
    axes.grid(False)
    middle, reach = (mark.high + mark.low) / 2, (mark.high - mark.low) / 2
    for (row, column), value in np.ndenumerate(mark.values):
        if np.isfinite(value):
            ink = "white" if abs(value - middle) > 0.6 * reach else "black"
            size = 8 if columns <= 12 else 6
            axes.text(
                column,
                row,
                format(value, mark.style),
                ha="center",
                va="center",
                size=size,
                color=ink,
            )
