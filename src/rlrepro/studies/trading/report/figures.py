"""The study's figures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from rlrepro.studies.trading.report.records import Backtest
from rlrepro.studies.trading.trader.scores import drawdowns

REGIMES = {"least volatile": "#BBDDEE", "middle": "#EEEEBB", "most volatile": "#FFBBAA"}
FATES = {
    "stopped_by_gate_one": ("stopped by gate one", "#BBBBBB"),
    "stopped_by_gate_two": ("stopped by gate two", "#332288"),
    "sized_zero": ("sized at zero", "#88CCEE"),
    "no_room": ("no room in the account", "#DDCC77"),
    "trades": ("traded", "#117733"),
}


def _figure(height: float) -> Figure:
    return Figure(figsize=(9, height), layout="constrained")


def _date_axis(axes: Axes) -> None:
    locator = AutoDateLocator(minticks=3, maxticks=7)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))
    axes.margins(x=0)


def _panels(backtest: Backtest, curves: dict[str, np.ndarray], label: str) -> Figure:
    """A panel for each arm, with a line for each seed."""
    columns = min(4, len(curves))
    rows = -(-len(curves) // columns)
    figure = _figure(0.4 + 2.1 * rows)
    for place, (arm, seeds) in enumerate(curves.items()):
        axes = figure.add_subplot(rows, columns, place + 1)
        axes.axhline(0, color="#777777", linewidth=0.6)
        dates = backtest.returns[arm].columns
        axes.plot(dates, 100 * seeds.T, color=backtest.colours[arm], linewidth=0.9, alpha=0.8)
        axes.set_title(arm, fontsize="medium", parse_math=False)
        axes.tick_params(labelsize="x-small")
        _date_axis(axes)
    figure.supylabel(label, fontsize="medium")
    figure.supxlabel("Date in the test period", fontsize="medium")
    return figure


def equity(backtest: Backtest) -> Figure:
    curves = {arm: np.cumprod(1 + r.to_numpy(), axis=1) - 1 for arm, r in backtest.returns.items()}
    return _panels(backtest, curves, "Gain in equity (%)")


def drawdown(backtest: Backtest) -> Figure:
    curves = {arm: -drawdowns(r.to_numpy()) for arm, r in backtest.returns.items()}
    return _panels(backtest, curves, "Equity against its peak (%)")


def regimes(backtest: Backtest) -> Figure:
    market, figure = backtest.market, _figure(4)
    axes = figure.subplots()
    edges = market.index.append(market.index[-1:] + pd.Timedelta(days=1))
    bands = (
        {"regime": (0.07, 1), "planted": (0, 0.06)} if "planted" in market else {"regime": (0, 1)}
    )
    for column, (bottom, top) in bands.items():
        labels = market[column].to_numpy()
        starts = np.flatnonzero(np.diff(labels, prepend=np.nan) != 0)
        for start, stop in zip(starts, [*starts[1:], len(labels)], strict=True):
            if not np.isnan(labels[start]):
                colour = list(REGIMES.values())[int(labels[start])]
                axes.axvspan(edges[start], edges[stop], bottom, top, color=colour, linewidth=0)
    axes.plot(market.index, market["index"], color="#222222", linewidth=1)
    for period in backtest.facts["periods"][:3]:
        first = pd.Timestamp(period["first"])
        axes.axvline(first, color="#222222", linestyle=":", linewidth=1)
        axes.text(first, 1.01, f" {period['period']}", transform=axes.get_xaxis_transform())
    axes.set(xlabel="Date", ylabel="Daily close (first = 100)")
    axes.margins(y=0.12)
    axes.grid(visible=False)
    _date_axis(axes)
    patches = [Patch(color=colour, label=name) for name, colour in REGIMES.items()]
    figure.legend(handles=patches, loc="outside lower center", ncols=3, frameon=False)
    return figure


def trades(rows: pd.DataFrame, dates: pd.Index) -> Figure:
    figure = _figure(3.8)
    over_time, spread = figure.subplots(1, 2, sharey=True, width_ratios=[5, 1])
    for direction, name, marker, colour in (
        (1, "long", "^", "#0072B2"),
        (-1, "short", "v", "#D55E00"),
    ):
        own = rows[rows["direction"] == direction]
        size = 6 * own["units"].to_numpy(float)
        over_time.scatter(
            own["time"], own["net_bp"], size, colour, marker=marker, alpha=0.6, label=name
        )
    over_time.axhline(0, color="#777777", linewidth=0.6)
    over_time.set(xlabel="Entry date", ylabel="Return after costs (basis points)")
    over_time.set_xlim(dates[0], dates[-1] + pd.Timedelta(days=1))
    _date_axis(over_time)
    spread.hist(rows["net_bp"], bins=30, orientation="horizontal", color="#777777")
    spread.set_xlabel("Trades")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def funnel(counts: pd.DataFrame) -> Figure:
    """`counts` has a row per arm and a column per key of FATES."""
    figure = _figure(1.4 + 0.35 * len(counts))
    axes, left = figure.subplots(), np.zeros(len(counts))
    for fate, (label, colour) in FATES.items():
        axes.barh(counts.index, counts[fate], left=left, color=colour, label=label)
        left = left + counts[fate].to_numpy()
    axes.invert_yaxis()
    axes.set_xlabel("Test setups (mean over seeds)")
    axes.grid(visible=False, axis="y")
    figure.legend(loc="outside lower center", ncols=5, frameon=False, fontsize="small")
    return figure
