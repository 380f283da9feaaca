"""From a file of text to its table: the separator, the header, and the rows below it."""

import csv
import re
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlrepro.errors import InputError
from rlrepro.results.readers.headings import role
from rlrepro.results.readers.hints import Hints
from rlrepro.results.readers.sheets import MISSING, Sheet, is_number, tidy

MAX_BYTES = 200_000_000
OPENING_LINES = 200  # which decide the separator and the header
_COMMENT = re.compile(r"\s*(#[ {#]|sep=|```|:?-{3,}:?\s*$)")
_SUMMARY = re.compile(r"[-+]?[\d.,]+%? ?((\N{PLUS-MINUS SIGN}|\+/?-) ?[\d.,]+%?|\([\d.,]+\))")
_UNSUPPORTED = {
    suffix: advice
    for suffixes, advice in {
        ".xls .ods .numbers": "save it as .xlsx, or the sheet as 'CSV UTF-8'",
        ".json": "if each of its lines is a record, name it .jsonl, or else write a CSV file",
        ".feather .h5 .hdf5 .mat .db .sqlite .xml .html .tex .pdf": (
            "write the scores to a CSV file"
        ),
        ".pkl .pickle .pt .pth": "pickles are never loaded, so write the scores to a CSV file",
        ".zip .gz .tgz .bz2 .xz .zst .tar .7z": "if it holds logs or tables, unpack it",
        ".wandb": "export a chart from W&B as CSV",
    }.items()
    for suffix in suffixes.split()
}
Rows = dict[int, list[str]]  # by line


@dataclass(frozen=True)
class Opening:
    """What a file's first lines show."""

    path: Path
    text: str
    separator: str
    rows: Rows
    header_line: int  # 0 if there is none
    converted: str | None = None  # the whole table, if the file holds it in another format
    across: str | None = None  # what its columns are, if the format tells

    @property
    def header(self) -> list[str]:
        return self.rows.get(self.header_line, [])

    @property
    def lines_above(self) -> int:
        """Above the first row of scores."""
        return self.header_line or next(iter(self.rows)) - 1


def is_unsupported(path: Path) -> bool:
    return path.suffix.lower() in _UNSUPPORTED


def unsupported(path: Path) -> InputError:
    advice = _UNSUPPORTED.get(path.suffix.lower(), "write the scores to a CSV file")
    return InputError(f"{path} is in an unsupported format; {advice}")


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB")


def read_opening(path: Path, hints: Hints, converted: str | None = None) -> Opening:
    """`converted` stands for the file's text, with tabs between its cells."""
    if is_unsupported(path):
        raise unsupported(path)
    check_size(path, path.stat().st_size)
    lines = _lines(path, OPENING_LINES, converted)
    text = "".join(lines)
    if re.match(r'\s*\[?\s*\{\s*"', text):
        raise unsupported(path)
    separator, rows = ("\t", _parse(lines, "\t")) if converted else _split(lines, hints.decimal)
    cells = [cell for row in rows.values() for cell in row]
    summaries = list(filter(_SUMMARY.fullmatch, cells))
    if summaries and len(summaries) >= sum(map(is_number, cells)):
        raise InputError(f"{path} holds summaries such as {summaries[0]!r}; list each run's score")
    if not rows:
        raise _no_table(path)
    if hints.header and hints.header not in rows:
        raise InputError(f"--header {hints.header}: that line of {path} holds no headings")
    if path.name.lower().endswith("monitor.csv") and all(map(is_number, rows[min(rows)][:3])):
        header_line = 0
    else:
        header_line = _header_line(path, rows) if hints.header is None else hints.header
    return Opening(path, text, separator, rows, header_line, converted)


def read_sheet(opening: Opening, hints: Hints, rows: int | None = None) -> Sheet:
    """The table, or its first `rows`. Titles, comments and empty rows and columns are left out."""
    path, start = opening.path, opening.header_line
    width = max(map(len, opening.rows.values()))
    header = _padded(opening.header, width)
    if not start and (listed := _listed(opening.rows)):
        cells, lines = np.array(listed, dtype=object)[:, None], np.ones(len(listed), dtype=int)
        header, whole = [""], True
    else:
        cells = _cells(opening, rows)
        lines, whole = np.arange(len(cells)) + opening.lines_above + 1, len(cells) != rows
    filled = cells != ""
    kept = filled.any(axis=1)
    remarks = [text for text in set(cells[:, 0]) if _COMMENT.match(text) or text.isspace()]
    doubtful = pd.Series(cells[:, 0], dtype=object).isin(remarks).to_numpy() | ~filled[:, 0]
    if start:  # tables that were joined repeat their header
        column = next(column for column, name in enumerate(header) if name)
        doubtful = doubtful | (cells[:, column] == header[column])
    for row in np.flatnonzero(doubtful & kept):
        texts = list(map(tidy, cells[row]))
        kept[row] = texts != header and _is_content(texts)
    if not kept.any():
        raise _no_table(path)
    used = [
        column
        for column, name in enumerate(header)
        if name or any(map(str.strip, cells[kept, column]))
    ]
    return Sheet(
        path,
        opening.separator,
        [header[column] for column in used],
        used,
        cells[np.ix_(kept, used)],
        lines[kept],
        {"point": ".", "comma": ",", None: None}[hints.decimal],
        whole,
        tuple(n for n, row in opening.rows.items() if n < start and any(map(is_number, row))),
    )


def read_cells(path: Path) -> Rows:
    """The cells of each line, whatever separates them, without empty rows and comments."""
    lines = _lines(path)
    return _parse(lines, _split(lines[:OPENING_LINES], None)[0])


def _lines(path: Path, most: int | None = None, converted: str | None = None) -> list[str]:
    try:
        with path.open(encoding="utf-8-sig") if converted is None else StringIO(converted) as file:
            lines = list(islice(file, most))
    except UnicodeDecodeError as error:
        raise _not_utf8(path) from error
    if any("\0" in line for line in lines):  # as in UTF-16 without its mark
        raise _not_utf8(path)
    return lines


def body(opening: Opening, **options: Any) -> Any:
    """What `pandas.read_csv` makes of the lines below the header."""
    return pd.read_csv(
        opening.path if opening.converted is None else StringIO(opening.converted),
        sep=r"\s+" if opening.separator == " " else opening.separator,
        names=range(max(map(len, opening.rows.values()))),
        skiprows=opening.lines_above,
        encoding="utf-8-sig",
        skipinitialspace=True,
        **options,
    )


def _cells(opening: Opening, rows: int | None) -> np.ndarray:
    try:
        table = body(opening, nrows=rows, dtype=object, na_filter=False, skip_blank_lines=False)
    except UnicodeDecodeError as error:
        raise _not_utf8(opening.path) from error
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"{opening.path} is not one table: {cause}") from error
    return np.asarray(table.to_numpy(dtype=object))


def _no_table(path: Path) -> InputError:
    return InputError(f"{path} has no table; it needs scores, below a row that names every column")


def _not_utf8(path: Path) -> InputError:
    return InputError(
        f"{path} is in an unsupported format or encoding; save its table as 'CSV UTF-8'"
    )


def _padded(row: list[str], width: int) -> list[str]:
    return row + [""] * (width - len(row))


def _is_content(row: list[str]) -> bool:
    return any(row) and not _COMMENT.match(next(filter(None, row)))


def _parse(lines: list[str], separator: str) -> Rows:
    csv.field_size_limit(MAX_BYTES)  # RLlib writes every episode's return into one cell
    lines = [line.strip() + "\n" for line in lines] if separator == " " else lines
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = [(number, list(map(tidy, row))) for number, row in enumerate(reader, 1)]
    return {number: row for number, row in rows if _is_content(row)}


def _split(lines: list[str], decimal: str | None) -> tuple[str, Rows]:
    """The first separator that most lines have."""
    for separator in "\t;|":
        rows = _parse(lines, separator)
        if 2 * sum(len(row) > 1 for row in rows.values()) > len(rows):
            return separator, rows
    unsplit = _parse(lines, "\t")
    texts = [row[0] for row in unsplit.values()]
    headed = not all(map(is_number, texts))
    if with_commas := [text for text in texts if "," in text]:
        one_column = all(map(is_number, with_commas)) and (headed or decimal == "comma")
        return ("\t", unsplit) if one_column else (",", _parse(lines, ","))
    spaced = _parse(lines, " ")
    grouped = headed and any(map(is_number, texts))  # a space may stand between thousands
    if not grouped and len({len(row) for row in spaced.values()}) == 1:
        return " ", spaced
    return ",", _parse(lines, ",")


def _listed(rows: Rows) -> list[str]:
    """The scores of a file that is one line, such as `[1.5, 2, 3]`."""
    cells = [cell.strip("[]") for row in rows.values() for cell in row if cell.strip("[]")]
    return cells if len(rows) == 1 and len(cells) > 2 and all(map(is_number, cells)) else []


def _header_line(path: Path, ragged: Rows) -> int:
    """The line that names the columns, or 0 in a bare list of scores."""
    if _listed(ragged):
        return 0
    used = sorted({column for row in ragged.values() for column, cell in enumerate(row) if cell})
    rows = {n: [row[c] if c < len(row) else "" for c in used] for n, row in ragged.items()}
    worded = {n: row for n, row in rows.items() if _filled(row) and not any(map(is_number, row))}
    # Titles have empty cells beside them, whatever numbers they hold.
    start = next(
        (n for n, row in rows.items() if row.count("") <= (len(row) > 2) or all(row[1:])), 0
    )
    first = next(
        (n for n, row in rows.items() if n >= start and n not in worded and _filled(row)), None
    )
    if not worded and first is None:
        raise _no_table(path)
    if first is None:  # such as a monitor file without an episode
        return max(worded, key=lambda n: len(_filled(rows[n])))
    above = [n for n, row in worded.items() if n < first and row[1:].count("") <= 1]
    if not any(_known(rows[n]) for n in above):  # facts such as `Episodes,100` may come first
        for line, row in worded.items():
            if line > first and all(row) and _known(row) > 1:
                return line
    if above:
        best = max(
            above, key=lambda n: (_known(rows[n]) > 1, len(_filled(rows[n])) + (not rows[n][0]), n)
        )
        if len(_filled(rows[best])) > 1 or not _names_numbers(rows, first):
            return next(n for n in above if rows[n] == rows[best])
    if _names_numbers(rows, first):
        return first
    if len(used) == 1:
        return 0
    raise InputError(
        f"{path} has no row that names every column, unless line {first} does. Give "
        f"--header {first} if it holds the headings, or --header 0 if it holds scores"
    )


def _filled(row: list[str]) -> list[str]:
    return [cell for cell in row if cell.lower() not in MISSING]


def _known(row: list[str]) -> int:
    """How many kinds of heading it has, such as an arm's and a score's."""
    return len({role(cell) for cell in row} - {None, "remark"})


def _names_numbers(rows: Rows, line: int) -> bool:
    """Whether a row such as `seed,32,64` is a header: it has a heading, or a gap, over labels."""
    first, below = rows[line][0], [row[0] for number, row in rows.items() if number > line]
    if is_number(first) or first in below or not below:
        return False
    return not first or bool(role(first)) or (first.lower() not in MISSING and is_number(below[0]))
