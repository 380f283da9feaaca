"""Checked five-minute bars in regular hours.

A table of bars is indexed by each bar's start in UTC. Beside prices and volume it has `day` (the
session), `minute` (since the session opened), `left` (minutes until it closes), `hour` (on the
exchange's clock) and `slots` (the bars of a full session). Those come from the calendar, so no bar
reveals whether the next is missing.
"""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from rlrepro import InputError
from rlrepro.studies.trading.market.calendars import coverage, in_sessions
from rlrepro.studies.trading.market.exports import (
    COMPACT_TIME,
    FRAMES,
    PRICES,
    parse_numbers,
    parse_times,
    read_table,
    refuse,
    time_cells,
)
from rlrepro.studies.trading.settings import Layout

log = logging.getLogger(__name__)

BAR = pd.Timedelta(minutes=5)
MERGE = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}
SUFFIXES = {*FRAMES, ".csv", ".tsv", ".txt"}
ROUNDING = 1e-6  # adjusted prices in single precision can put a close this far outside its bar
MIN_COVERAGE = 0.8  # of five-minute slots; below it, the next open is often far off


def read_bars(path: Path, layout: Layout, calendar: str | None) -> pd.DataFrame:
    """Read a file, or every file of bars under a folder.

    Without a `calendar` the hours are New York's, unless the bars show that they are not.
    """
    files = [path]
    if path.is_dir():
        files = sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in SUFFIXES)
    tables = [read_table(file, layout.columns) for file in files]
    if not sum(map(len, tables)):
        raise InputError(f"{path} holds no bars")
    if len({frozenset(table.columns) for table in tables}) > 1:
        raise InputError(f"the files in {path} differ in their columns; keep one kind of export")
    table = pd.concat(tables)
    table = table[~_is_blank(table[PRICES]).all(axis=1)]  # Yahoo lists times without a trade
    if "volume" not in table or _is_blank(table["volume"]).all():
        table = table.assign(volume=0.0)
    if len(table) < 2:
        raise InputError(f"{path} holds fewer than two bars")

    written = time_cells(table)
    rows = parse_numbers(table, layout.decimal)
    rows["time"] = parse_times(written, layout)
    _refuse_impossible(rows)
    rows = _without_repeats(rows)
    interval = _interval(rows, path)
    if not rows["volume"].any():
        log.warning(
            "%s has no volume. The low-volume levels, the volume ratio and the signatures' volume "
            "terms need it, and will be constant. The setups and the other inputs do not.",
            path,
        )
    if (layout.stamped or _stamped(written, rows, path)) == "end":
        rows["time"] -= interval
    bars = rows.groupby(rows["time"].dt.floor(BAR).to_numpy()).agg(MERGE)
    asked, calendar = calendar, calendar or "XNYS"
    regular = in_sessions(bars, calendar)
    if regular.empty:
        raise InputError(
            f"no bar of {path} falls in the hours of {calendar}; check `timezone` and `calendar`"
        )
    # A stock's extended hours make up 59% of its day, and never reach into the weekend.
    outside = pd.DatetimeIndex(bars.index).difference(regular.index)
    at_weekend = ((outside - pd.Timedelta(hours=2)).day_of_week >= 5).any()
    if calendar.upper() != "24/5" and len(outside) > len(bars) * (0.5 if at_weekend else 0.7):
        doubt = (
            f"{len(outside):,} of the {len(bars):,} bars of {path} lie outside the hours of "
            f"{calendar}; for a market that trades day and night, give `calendar`: 24/5 or 24/7"
        )
        if not asked:
            raise InputError(f"{doubt}, and otherwise {calendar} or another exchange")
        log.warning("%s", doubt)
    why = " and ".join(f"{n:,} {where}" for where, n in regular.attrs["dropped"].items() if n)
    told = f"{len(outside):,} of the {len(bars):,} five-minute bars of {path}"
    log.info("The calendar %s drops %s", calendar, f"{told}: {why}" if why else told)
    return regular


def why_sparse(bars: pd.DataFrame, folds: np.ndarray) -> str:
    """Empty if there are enough bars over all sessions, and in each test period of `folds`."""
    day = pd.factorize(bars["day"])[0]
    parts = {"all sessions": bars}
    for fold, (start, stop) in enumerate(folds[:, -1]):
        parts[f"the test of fold {fold}"] = bars[(day >= start) & (day < stop)]
    for where, part in parts.items():
        if (share := coverage(part)) < MIN_COVERAGE:
            return (
                f"over {where}, {int(100 * share)}% of the five-minute slots have a bar "
                f"({len(part) / part['day'].nunique():.0f} of {part['slots'].median():.0f} a "
                f"session), and the limit is {MIN_COVERAGE:.0%}"
            )
    return ""


def _is_blank(written: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
    return written.isna() | written.isin(["", "null", "NaN"])


def _stamped(written: pd.Series, rows: pd.DataFrame, path: Path) -> str:
    """NinjaTrader stamps a bar's end. HistData has its layout, stamps the start, and no volume."""
    if not written.iloc[:1].astype(str).str.fullmatch(COMPACT_TIME).all():
        return "start"
    if rows["volume"].any():
        return "end"
    raise InputError(
        f"{path} has no volume, so it could be HistData's, whose times name a bar's start, or "
        "NinjaTrader's, whose times name its end; give `stamped`: start or end"
    )


def _refuse_impossible(rows: pd.DataFrame) -> None:
    top, bottom = rows[PRICES].max(axis=1), rows[PRICES].min(axis=1)
    refuse(bottom <= 0, bottom, "is not a positive price")
    refuse(rows["volume"] < 0, rows["volume"], "is a negative volume")
    hint = "another price of its bar; correct the row, or check `columns`"
    refuse(rows["high"] < top * (1 - ROUNDING), rows["high"], f"is a high below {hint}")
    refuse(rows["low"] > bottom * (1 + ROUNDING), rows["low"], f"is a low above {hint}")


def _without_repeats(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.drop_duplicates().sort_values("time", kind="stable")
    if (clash := rows["time"].duplicated()).any():
        second = int(np.argmax(clash))
        raise InputError(
            f"{rows.index[second]} conflicts with {rows.index[second - 1]}: both are for "
            f"{rows['time'].iloc[second]}, and their values differ; remove one"
        )
    return rows


def _interval(rows: pd.DataFrame, path: Path) -> pd.Timedelta:
    steps = rows["time"].diff().dropna()
    if steps.empty:
        raise InputError(f"{path} holds fewer than two bars")
    interval = steps.mode().iloc[0]
    if BAR % interval:
        raise InputError(
            f"the bars of {path} are {interval.total_seconds() / 60:g} minutes apart; "
            "export one-minute or five-minute bars"
        )
    off_grid = rows["time"] != rows["time"].dt.floor(interval)
    problem = f"is off the {interval.total_seconds() / 60:g}-minute grid of the other bars"
    refuse(off_grid, rows["time"], problem)
    return interval
