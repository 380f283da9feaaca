"""Read a trading platform's export: its columns, times and numbers. What is ambiguous is asked."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa

from rlrepro import InputError
from rlrepro.studies.trading.settings import Layout
from rlrepro.toolkit.settings import suggestion
from rlrepro.toolkit.tables import read_cells, read_numbers

PRICES = ["open", "high", "low", "close"]
# The names that platforms use, without case or punctuation. The first one present is taken.
ALIASES = {
    "date": ["date", "day"],
    "time": [
        *["time", "timestamp", "datetime", "opentime", "timeutc", "gmttime", "localtime"],
        *["unix", "tsevent", "t"],
    ],
    "open": ["open", "openprice", "o"],
    "high": ["high", "highprice", "h"],
    "low": ["low", "lowprice", "l"],
    "close": ["close", "closeprice", "last", "c"],
    "volume": ["volume", "tickvol", "tickvolume", "vol", "v"],
}
FRAMES = {".parquet": pd.read_parquet, ".feather": pd.read_feather, ".arrow": pd.read_feather}
COMPACT_TIME = r"\d{8} \d{6}"  # NinjaTrader's and HistData's
# Exports without a header, known by a row's first cells and its width. Prices and volume follow.
HEADERLESS = {
    (r"\d{4}\.\d\d\.\d\d,\d\d?:\d\d(:\d\d)?", 7): ("date", "time"),  # MetaTrader 4
    (COMPACT_TIME, 6): ("time",),
    (r"\d{13}(\d{3})?", 12): ("time",),  # Binance
}
_YEAR_LAST = r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d{2})\b(.*)$"
_CLOCK = r"\d:\d\d|\d{8}[ T]?\d{4}"
_OFFSET = r"(?i):\d\d(?:\.\d+)?\s*(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"
_ZONE_NAME = r"(?i):\d\d.*?\b(?!AM\b|PM\b|UTC$|GMT$|Z$)[A-Z]{2,}"


def read_table(path: Path, columns: Sequence[str] | None) -> pd.DataFrame:
    """Unparsed cells under the keys of `ALIASES`, indexed by the place to name in a message."""
    try:
        table = _frame(path, columns) if path.suffix.lower() in FRAMES else _text(path, columns)
    except (OSError, csv.Error, pa.ArrowException) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    return table.set_axis([f"{path}, row {row}" for row in table.index])


def _plain(name: object) -> str:
    return re.sub(r"\(.*\)|[^a-z]", "", str(name).lower())


def _locate(names: Sequence[object], path: Path) -> dict[str, int]:
    plain = [_plain(name) for name in names]
    positions = {}
    for column, aliases in ALIASES.items():
        if alias := next((alias for alias in aliases if alias in plain), None):
            if plain.count(alias) > 1:
                raise InputError(f"{path} has several {alias} columns; export one instrument")
            positions[column] = plain.index(alias)
    # Yahoo's first column is headed "Price", and a data frame's index is not headed at all.
    if not {"date", "time"} & positions.keys() and plain[:1] in ([""], ["price"], ["index"]):
        positions["time"] = 0
    missing = [column for column in PRICES if column not in positions]
    if not {"date", "time"} & positions.keys():
        missing.insert(0, "time")
    if missing:
        raise InputError(
            f"{path} has no {' or '.join(missing)} column among {', '.join(map(str, names))}; "
            "name its columns in order with `columns`"
        )
    if "volume" not in positions and (like := [n for n in names if "vol" in _plain(n)[:3]]):
        raise InputError(
            f"{path} has no volume column, unless it is {like[0]}; name its columns in order "
            "with `columns`, in which an unknown name is ignored"
        )
    return positions


def _frame(path: Path, columns: Sequence[str] | None) -> pd.DataFrame:
    table = FRAMES[path.suffix.lower()](path)
    if isinstance(table.index, pd.DatetimeIndex):
        table = table.reset_index(drop=table.index.name in table.columns)
    names = [name[0] if isinstance(name, tuple) else name for name in table]
    if columns and len(columns) != len(names):
        raise InputError(
            f"{path} has {len(names)} columns ({', '.join(map(str, names))}), and `columns` names "
            f"{len(columns)}; name each in order, or leave `columns` out"
        )
    positions = _locate(columns or names, path)
    table = table.iloc[:, list(positions.values())].set_axis(list(positions), axis=1)
    return table.set_axis(range(1, len(table) + 1))


def _text(path: Path, columns: Sequence[str] | None) -> pd.DataFrame:
    rows = {line: row for line, row in read_cells(path).items() if not row[0].startswith("#")}
    first = next((line for line, row in rows.items() if _holds_a_bar(row)), None)
    if first is None:
        raise InputError(f"{path} has no bars: no row holds a time and four prices")
    above = [(line, row) for line, row in rows.items() if line < first]
    start, header = next(((line, row) for line, row in above if _is_header(row)), (first - 1, None))
    names = _with_date(columns, rows[first]) if columns else header or _known(rows[first], path)
    positions = _locate(names, path)
    width = max(len(names), len(rows[first])) if columns else len(names)
    cells = {}
    for line, row in rows.items():
        is_label = line < first and not any(map(_is_number, row))  # such as Yahoo's ticker row
        if line <= start or is_label or row == header:
            continue
        if len(row) <= max(positions.values()) or any(row[width:]):
            raise InputError(f"{path}, row {line}: {len(row)} cells where {width} are expected")
        cells[line] = [row[place] for place in positions.values()]
    return pd.DataFrame(list(cells.values()), index=list(cells), columns=list(positions))


def _known(row: Sequence[str], path: Path) -> Sequence[str]:
    """The columns of a file without a header."""
    for (pattern, width), times in HEADERLESS.items():
        if len(row) == width and re.fullmatch(pattern, ",".join(row[: len(times)])):
            return [*times, *PRICES, "volume", *[""] * width][:width]
    example = _with_date(["time", *PRICES, "volume"], row)[: len(row)]
    raise InputError(
        f"{path} has no header that names open, high, low and close, so their order is "
        f"ambiguous; give `columns`, such as {','.join(example)}"
    )


def _with_date(columns: Sequence[str], row: Sequence[str]) -> Sequence[str]:
    """A leading `time` stands for two cells where the second is a time of day."""
    plain = list(map(_plain, columns))
    is_split = plain[:2] == ["time", "open"] and re.match(r"\d\d?:\d\d", row[1])
    return ["date", *columns] if is_split and "date" not in plain else columns


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[^\w]*\d[\d.,'\s]*([eE][+-]?\d+)?[^\w]*", cell))


def _holds_a_bar(row: Sequence[str]) -> bool:
    return sum(map(_is_number, row)) >= 4


def _is_header(row: Sequence[str]) -> bool:
    plain = set(map(_plain, row))
    return sum(bool(plain & set(ALIASES[price])) for price in PRICES) >= 3


def refuse(wrong: pd.Series, shown: pd.Series, problem: str) -> None:
    """Name the first wrong row, if there is one."""
    if wrong.any():
        first, others = int(np.argmax(wrong)), int(wrong.sum()) - 1
        more = f" ({others:,} more like it)" if others else ""
        raise InputError(f"{wrong.index[first]}: {str(shown.iloc[first])!r} {problem}{more}")


def time_cells(table: pd.DataFrame) -> pd.Series:
    if "date" not in table or "time" not in table:
        return table["time" if "time" in table else "date"]
    time = table["time"].astype(str)
    if time.str.match(r"\d{9}|\d+[./-]\d+[./-]\d").all():
        return table["time"]  # a whole time stamp, beside which the date says nothing new
    return table["date"].astype(str) + " " + time


def parse_times(cells: pd.Series, layout: Layout) -> pd.Series:
    """Times in UTC."""
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        times = cells.dt.tz_convert("UTC")
    elif pd.api.types.is_datetime64_dtype(cells):
        times = _localise(cells, cells, layout.timezone)
    else:
        text = cells.astype(str).fillna("").str.strip()
        is_epoch = text.str.fullmatch(r"\d{9,}(\.\d*)?") & ~text.str.fullmatch(r"20\d{10}(\d\d)?")
        times = _epoch(text) if is_epoch.mean() > 0.5 else _written(text, layout)
    refuse(~times.dt.year.between(1971, 2200), cells, "is not a date with a time of day")
    return times.dt.as_unit("s")


def _epoch(text: pd.Series) -> pd.Series:
    """Each value's size gives its unit, since Binance changed units between files."""
    value = pd.to_numeric(text, errors="coerce").where(lambda v: v.between(1e8, 1e19))
    per_second = 1000.0 ** np.digitize(value, [1e11, 1e14, 1e17])
    return pd.to_datetime((value / per_second).round(), unit="s", utc=True, errors="coerce")


def _written(text: pd.Series, layout: Layout) -> pd.Series:
    refuse(~text.str.contains(_CLOCK), text, "is not a date with a time of day")
    refuse(
        text.str.contains(_ZONE_NAME),
        text,
        "names a zone that is ambiguous; write an offset, or remove it and give `timezone`",
    )
    parts = text.str.extract(_YEAR_LAST).dropna()
    iso = text.copy()
    if len(parts):
        day, month = (0, 1) if _day_first(parts, text, layout.dates) else (1, 0)
        refuse(parts[month].astype(int) > 12, text[parts.index], "has no such month; see `dates`")
        year = parts[2].where(parts[2].str.len() == 4, "20" + parts[2])
        iso[parts.index] = year + "-" + parts[month] + "-" + parts[day] + parts[3]
    times = pd.to_datetime(iso, format="mixed", utc=True, errors="coerce")
    refuse(times.isna(), text, "is not a date with a time of day")
    naive = ~text.str.contains(_OFFSET)
    if naive.any():
        times[naive] = _localise(times[naive].dt.tz_localize(None), text[naive], layout.timezone)
    return times


def _day_first(parts: pd.DataFrame, text: pd.Series, dates: str | None) -> bool:
    if dates:
        return dates == "day-first"
    first, second = parts[0].astype(int), parts[1].astype(int)
    if (first > 12).any() or (second > 12).any():
        return bool((first > 12).sum() > (second > 12).sum())
    problem = "could be day first or month first; give `dates`: day-first or month-first"
    refuse(first != second, text[parts.index], problem)
    return True


def _localise(times: pd.Series, shown: pd.Series, timezone: str | None) -> pd.Series:
    if timezone is None:
        raise InputError(
            f"{times.index[0]}: {str(shown.iloc[0])!r} has no time zone; give `timezone`, "
            "such as America/New_York or UTC"
        )
    zones = {zone.lower(): zone for zone in available_timezones()}
    if timezone.lower() not in zones:
        hint = suggestion(timezone, zones.values())
        hint = "write one such as America/New_York" if hint.startswith("choose") else hint
        raise InputError(f"unknown timezone {timezone!r}; {hint}")
    zone = ZoneInfo(zones[timezone.lower()])
    local = times.dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    problem = f"falls in a change of the clocks in {zone}; check `timezone`, or export in UTC"
    refuse(local.isna() & times.notna(), shown, problem)
    return local.dt.tz_convert("UTC")


def parse_numbers(table: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
    """The four prices and the volume."""
    cells = table[[*PRICES, "volume"]]
    written = [name for name, column in cells.items() if not pd.api.types.is_numeric_dtype(column)]
    numbers = cells.copy()
    if written:
        text = cells[written].astype(str).replace(r"[\s'$€£]", "", regex=True)
        numbers[written] = read_numbers(text, decimal).to_numpy()
    numbers = numbers.astype(float)
    for name, column in numbers.items():
        refuse(~np.isfinite(column), cells[name], f"is not a number, in {name}")
    return numbers
