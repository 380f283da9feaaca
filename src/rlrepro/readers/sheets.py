"""A table of text as a spreadsheet saves it: its separator, header and numbers."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rlrepro.errors import InputError

MAX_BYTES = 200_000_000
MISSING = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_SIGNS = str.maketrans("\N{MINUS SIGN}", "-", " '")
_NUMERIC = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?%?")
# A number with each decimal mark. The other mark may group its thousands.
_SPELLINGS = {
    point: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}(\{group}\d{{3}})+)(\{point}\d*)?([eE][-+]?\d+)?%?"
    )
    for point, group in (".,", ",.")
}


@dataclass(frozen=True)
class Sheet:
    path: Path
    separator: str
    header: list[str]
    rows: list[list[str]]
    lines: list[int]  # of the rows, in the file

    def find(self, names: Iterable[str]) -> int | None:
        """The column of the first of `names` that the header has, however it is spelt."""
        keys = list(map(key, self.header))
        return next((keys.index(name) for name in names if name in keys), None)

    def texts(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def numbers(self, columns: list[int]) -> np.ndarray:
        """(row, column), and NaN where a cell is empty. One decimal mark holds for them all."""
        cells = {
            (row, place): self.rows[row][column].translate(_SIGNS)
            for row in range(len(self.rows))
            for place, column in enumerate(columns)
            if self.rows[row][column].lower() not in MISSING
        }

        def refusal(cell: tuple[int, int], problem: str) -> InputError:
            row, column = cell[0], columns[cell[1]]
            place = f"{self.path}, line {self.lines[row]}, column {self.header[column]!r}"
            return InputError(f"{place}: {self.rows[row][column][:40]!r} {problem}")

        points = set(_SPELLINGS)
        for cell, text in cells.items():
            fits = {point for point, form in _SPELLINGS.items() if form.fullmatch(text)}
            if not fits or not _NUMERIC.fullmatch(text):
                raise refusal(cell, "is not a finite number; correct it, or empty the cell")
            if not (points := points & fits):
                raise refusal(cell, "has another decimal mark than the cells above; use one")
        if len(points) > 1:
            for cell, text in cells.items():
                if "," in text or ("." in text and self.separator == ";"):
                    problem = "may have decimals or thousands; save it with more or fewer decimals"
                    raise refusal(cell, problem + ", and no thousands separator")
        point, group = ".," if "." in points else ",."
        values = np.full((len(self.rows), len(columns)), np.nan)
        for cell, text in cells.items():
            value = float(text.replace(group, "").replace(point, ".").removesuffix("%"))
            if not math.isfinite(value):
                raise refusal(cell, "is not a finite number; correct it, or empty the cell")
            values[cell] = value / 100 if text.endswith("%") else value
        return values


def key(name: str) -> str:
    """
    >>> key(" Mean Reward"), key("time/total_timesteps")
    ('meanreward', 'timetotaltimesteps')
    """
    return re.sub(r"[\W_]", "", name.casefold())


def is_number(text: str) -> bool:
    return bool(_NUMERIC.fullmatch(text.translate(_SIGNS)))


def read_sheet(path: Path) -> Sheet:
    """Titles, comments, empty rows and empty columns are passed over."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a table")
    try:
        text = unicodedata.normalize("NFKC", path.read_text(encoding="utf-8-sig"))
        parses = {separator: _rows(text, separator) for separator in "\t;|,"}
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is not a table in UTF-8; save it as 'CSV UTF-8'") from error
    separator = next(
        (s for s, rows in parses.items() if 2 * sum(len(r) > 1 for r in rows.values()) > len(rows)),
        ",",
    )
    lines, rows = list(parses[separator]), list(parses[separator].values())
    used = sorted({column for row in rows for column, cell in enumerate(row) if cell})
    rows = [[row[column] if column < len(row) else "" for column in used] for row in rows]
    start = _header_row(rows)
    if start is None or start + 1 == len(rows):
        raise InputError(
            f"{path} has no table; it needs a row that names every column, and scores below it"
        )
    header = rows[start]
    body = [index for index in range(start + 1, len(rows)) if rows[index] != header]
    return Sheet(path, separator, header, [rows[i] for i in body], [lines[i] for i in body])


def _rows(text: str, separator: str) -> dict[int, list[str]]:
    if separator not in text and separator != ",":
        return {}
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [" ".join(cell.split()) for cell in row]) for row in reader]
    return {
        line: row for line, row in rows if any(row) and not re.match(r"#[ {#]|sep=|```", row[0])
    }


def _header_row(rows: list[list[str]]) -> int | None:
    """The last full row before the numbers start. One cell may be empty, above an index."""
    header = None
    for index, row in enumerate(rows):
        full = all(row[1:]) and any(row)
        if any(map(is_number, row)) and (full or header is not None):
            return index if header is None and not is_number(row[0]) else header
        if (
            row.count("") <= 1
            and not any(map(is_number, row))
            and not all(cell.lower() in MISSING for cell in row)
        ):
            header = index
    return header
