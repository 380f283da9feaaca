"""The cells of a table of text, and their numbers as a spreadsheet spells them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from rlrepro.errors import InputError
from rlrepro.results.readers.headings import key

MISSING = frozenset(
    {"", "-", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "nan", "null", "none"}
)
_SIGNS = str.maketrans("\N{MINUS SIGN}", "-", "'")
_SPACED = re.compile(r"(?<=\d) (?=\d{3}(?!\d))|(?<=[-+]) | (?=%)")
_NUMERIC = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?%?")
# A number with each decimal mark. The other mark may group its thousands.
_SPELLINGS = {
    point: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}(\{group}\d{{3}})+)(\{point}\d*)?([eE][-+]?\d+)?%?"
    )
    for point, group in (".,", ",.")
}


@dataclass(frozen=True, eq=False)
class Sheet:
    path: Path
    separator: str
    header: list[str]
    places: list[int]  # of the columns, in the file
    cells: np.ndarray  # (row, column), as they stand in the file
    lines: np.ndarray  # of the rows, in the file
    decimal: str | None = None  # the mark, if the user has named it
    whole: bool = True  # or only the file's first rows
    passed_over: tuple[int, ...] = ()  # lines above the header that hold numbers
    _coded: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, names: Iterable[str]) -> int | None:
        """The column of the first of `names` that the header has, however it is spelt."""
        keys = list(map(key, self.header))
        return next((keys.index(key(name)) for name in names if key(name) in keys), None)

    def name(self, column: int) -> str:
        """Its heading, or else its position."""
        return self.header[column] or str(column + 1)

    def only(self, kept: np.ndarray) -> "Sheet":
        if kept.all():
            return self
        return replace(self, cells=self.cells[kept], lines=self.lines[kept], _coded={})

    def coded(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's place among the column's distinct texts, and those texts."""
        if column not in self._coded:
            codes, raw = pd.factorize(self.cells[:, column])
            places, distinct = pd.factorize(np.array(list(map(tidy, raw)), dtype=object))
            self._coded[column] = places[codes], distinct
        return self._coded[column]

    def texts(self, column: int) -> np.ndarray:
        codes, distinct = self.coded(column)
        return np.asarray(distinct[codes])

    def holding(self, column: int, texts: Iterable[str]) -> np.ndarray:
        """Which rows have one of `texts` in the column."""
        (codes, distinct), wanted = self.coded(column), set(texts)
        return np.array([text in wanted for text in distinct], dtype=bool)[codes]

    def plain(self, columns: list[int]) -> np.ndarray | None:
        """The numbers, if all are spelt as a program writes them. This is the quick way."""
        cells = self.cells[:, columns]
        with suppress(ValueError):
            values = np.where(cells == "", "nan", cells).astype(float)
            if not np.isinf(values).any():
                return values
        return None

    def numbers(self, columns: list[int]) -> np.ndarray:
        """(row, column), and NaN where a cell is empty. One decimal mark holds for them all."""
        pointed = self.decimal == "." or (self.decimal is None and self.separator != ";")
        if pointed and (plain := self.plain(columns)) is not None:
            return plain
        try:
            return spelt_numbers(self.cells[:, columns], self.decimal, self.separator == ";")
        except CellError as error:
            line = self.lines[error.row]
            fix = {
                "number": f"correct it, empty the cell, or give --row line{line}=ignore",
                "mixed": "use one",
                "ambiguous": "give --decimal point or comma",
            }[error.kind]
            place = f"{self.path}, line {line}, column {self.name(columns[error.column])!r}"
            raise InputError(f"{place}: {error}; {fix}") from None


class CellError(ValueError):
    """A cell that is no number, or whose decimal mark is mixed with another or ambiguous."""

    def __init__(self, message: str, kind: str, row: int, column: int) -> None:
        super().__init__(message)
        self.kind, self.row, self.column = kind, row, column


def spelt_numbers(cells: np.ndarray, decimal: str | None, doubt_points: bool) -> np.ndarray:
    """The numbers of a table of texts, with NaN for the missing. One decimal mark holds for all.

    Unless `decimal` names the mark, some cell must show it. `1,234` does not, and with
    `doubt_points` nor does `1.234`. pandas cannot tell: it reads `1,5` as 15 if commas may group.
    """
    codes, distinct = pd.factorize(cells.ravel())
    texts = {
        code: _digits(text)
        for code, text in enumerate(map(tidy, distinct))
        if text.lower() not in MISSING
    }

    def refusal(code: int, kind: str, problem: str = "is not a finite number") -> CellError:
        row, column = divmod(int(np.argmax(codes == code)), cells.shape[1])
        return CellError(f"{tidy(distinct[code])[:40]!r} {problem}", kind, row, column)

    points = {decimal} if decimal else set(_SPELLINGS)
    for code, text in texts.items():
        fits = {point for point, form in _SPELLINGS.items() if form.fullmatch(text)}
        if not fits or not _NUMERIC.fullmatch(text):
            raise refusal(code, "number")
        if not (points := points & fits):
            other = "the one given" if decimal else "the cells above"
            raise refusal(code, "mixed", f"has another decimal mark than {other}")
    if len(points) > 1:
        for code, text in texts.items():
            if "," in text or ("." in text and doubt_points):
                raise refusal(code, "ambiguous", "may have decimals or thousands")
    point, group = ".," if "." in points else ",."
    values = np.full(len(distinct), np.nan)
    for code, text in texts.items():
        value = float(text.replace(group, "").replace(point, ".").removesuffix("%"))
        if not math.isfinite(value):
            raise refusal(code, "number")
        values[code] = value / 100 if text.endswith("%") else value
    return values[codes].reshape(cells.shape)


def tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).split())


def is_number(text: str) -> bool:
    """
    >>> [is_number(text) for text in ("1 500,5", "1e-3", "1 2", "TD3")]
    [True, True, False, False]
    """
    return bool(_NUMERIC.fullmatch(_digits(text)))


def _digits(text: str) -> str:
    return _SPACED.sub("", text.translate(_SIGNS))
