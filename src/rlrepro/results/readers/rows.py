"""Which rows of a score table are measurements, and which only sum the others up."""

import re

import numpy as np
import pandas as pd

from rlrepro.errors import InputError
from rlrepro.formatting import listing
from rlrepro.results.readers.columns import Labels
from rlrepro.results.readers.headings import is_numbered, is_summary, key, mentions_statistic, words
from rlrepro.results.readers.hints import Hints, option
from rlrepro.results.readers.sheets import MISSING, Sheet, is_number

_LAST_ROWS = 6  # in which a summary without a label is looked for


def chosen_rows(sheet: Sheet, hints: Hints) -> Sheet:
    """Those that `--where` keeps, and `--row` does not leave out by their line."""
    for column in range(len(sheet.header)):
        if wanted := hints.where.values(name := sheet.name(column)):
            distinct = sheet.coded(column)[1]
            kept = [text for text in distinct if _value(text) in map(_value, wanted)]
            if not kept and sheet.whole:
                raise InputError(
                    f"{option('--where', name, wanted[0])} keeps no row of {sheet.path}, whose "
                    f"values are {listing(list(distinct))}"
                )
            sheet = sheet.only(sheet.holding(column, kept))
    return sheet.only(~_lines_called(sheet, hints, "ignore"))


def _value(text: str) -> str | float:
    try:
        return float(text) if is_number(text) else text.casefold()
    except ValueError:
        return text


def _lines_called(sheet: Sheet, hints: Hints, role: str) -> np.ndarray:
    named = [key(name) for name, _ in hints.rows.given if re.fullmatch(r"line\d+", key(name))]
    lines = [int(name[4:]) for name in named if (sheet.lines == int(name[4:])).any()]
    return np.isin(sheet.lines, [line for line in lines if hints.rows.get(f"line{line}") == role])


def without_summaries(sheet: Sheet, labels: Labels, hints: Hints) -> tuple[Sheet, list[str]]:
    """The rows whose labels are those of runs, and the labels of the others."""
    counting = [*labels.seed, *labels.index, *labels.episode, *labels.step]
    first = [0] if 0 in labels.rest and sheet.plain([0]) is None else []
    left_out: dict[str, None] = {}
    for column in (*labels.arm, *labels.task, *counting, *first):
        verdicts = {}
        for label in sheet.coded(column)[1]:
            if label.isdecimal() and not hints.rows.given:
                continue
            # `mean` and `max` are fair names for arms, so those are judged by their scores.
            summary = key(label).endswith("total") if column in labels.arm else is_summary(label)
            verdicts[label] = hints.rows.get(label) or ("ignore" if summary else None)
        dropped = sheet.holding(column, [k for k, v in verdicts.items() if v == "ignore"])
        dropped = dropped & ~_lines_called(sheet, hints, "run")
        left_out |= dict.fromkeys(sheet.texts(column)[dropped])
        sheet = sheet.only(~dropped)
    for column in (*labels.seed, *labels.index):
        _refuse_odd_labels(sheet, column, labels, hints)
    return sheet, list(left_out)


def _refuse_odd_labels(sheet: Sheet, column: int, labels: Labels, hints: Hints) -> None:
    """Among numbered runs, a row without a number may be a summary in words that we lack."""
    texts = sheet.texts(column)
    distinct = sheet.coded(column)[1]
    odd = [text for text in distinct if not _has_number(text) and not hints.rows.get(text)]
    numbers = [text for text in distinct if _has_number(text)]
    if not odd or 2 * sum(map(is_numbered, numbers)) <= len(numbers):
        return
    doubtful = sheet.holding(column, odd) & ~_lines_called(sheet, hints, "run")
    if labels.arm:  # a baseline may have no seeds
        arms = sheet.texts(labels.arm[0])
        blank = sheet.holding(column, [text for text in odd if text.lower() in MISSING])
        doubtful &= ~blank | sheet.holding(labels.arm[0], list(pd.unique(arms[~blank])))
    for row in np.flatnonzero(doubtful).tolist():
        if any(map(is_number, (cell.strip() for cell in sheet.cells[row, labels.rest]))):
            label = "" if texts[row].lower() in MISSING else texts[row]
            doubt = f"has {repr(label) if label else 'nothing'} under {sheet.name(column)!r}"
            raise _doubt(sheet, row, f"{doubt}, where the runs are numbered", label)


def _has_number(label: str) -> bool:
    if label.isdecimal():
        return True
    return bool(re.search(r"\d", label)) and not re.fullmatch(r".*%.*|[pq]\d+", label, re.I)


def unlabelled_summaries(
    sheet: Sheet, values: np.ndarray, labels: Labels, hints: Hints
) -> np.ndarray:
    """The rows whose scores show them to be summaries. `values` is (row, column of scores)."""
    found = np.zeros(len(sheet), dtype=bool)
    settled = _lines_called(sheet, hints, "run")
    if labels.arm:
        arms = sheet.texts(labels.arm[0])
        sizes = pd.Series(np.bincount(sheet.coded(labels.arm[0])[0]), sheet.coded(labels.arm[0])[1])
        suspects = [
            arm for arm in sizes.index if mentions_statistic(arm) and not hints.rows.get(arm)
        ]
        ordinary = ~sheet.holding(labels.arm[0], suspects)
        alone = sheet.holding(labels.arm[0], [a for a in suspects if sizes[a] == 1]) & ~settled
        for row in np.flatnonzero(alone).tolist():
            namesakes = [
                a
                for a in sizes.index
                if a not in suspects and set(words(a)) <= set(words(arms[row]))
            ]
            above = values[sheet.holding(labels.arm[0], namesakes) if namesakes else ordinary]
            if _statistic(above, values[row]):
                found[row] = True
            elif (namesakes or is_summary(arms[row])) and ordinary.any() and sizes.max() > 1:
                raise _doubt(sheet, row, f"is the only one of {arms[row]!r}", arms[row])
    numbered = [c for c in (*labels.seed, *labels.index) if is_numbered(sheet.texts(c)[-1])]
    if numbered or labels.arm or labels.step or labels.episode:
        return found
    for row in range(max(3, len(sheet) - _LAST_ROWS), len(sheet)):
        if not settled[row] and _statistic(values[:row], values[row]) == "mean":
            then = row + 1 < len(sheet) and _statistic(values[:row], values[row + 1])
            if then or values.shape[1] > 1 or (values[row] % 1).all():  # or else it may be chance
                raise _doubt(sheet, row, "holds the means of the rows above it")
    return found


def _statistic(above: np.ndarray, row: np.ndarray) -> str | None:
    """Which statistic of the rows `above` this row holds, to the decimals that it has."""
    shown = ~np.isnan(row)
    table = pd.DataFrame(above[:, shown])
    if len(table) < 2 or not shown.any() or not (table.std() > 0).any():
        return None
    decimals = np.array([len(np.format_float_positional(v).partition(".")[2]) for v in row[shown]])
    # Where rounding is coarse beside the spread, a run would often match by chance.
    tolerance = np.minimum(0.51 * 10.0 ** -np.minimum(decimals, 6), 0.01 * table.std().to_numpy())
    candidates = {"mean": table.mean(), "sd": table.std(), "population sd": table.std(ddof=0)}
    for name, statistic in candidates.items():
        if (np.abs(statistic.to_numpy() - row[shown]) <= tolerance + 1e-9).all():
            return name
    return None


def _doubt(sheet: Sheet, row: int, doubt: str, label: str = "") -> InputError:
    name = label or f"line{sheet.lines[row]}"
    return InputError(
        f"{sheet.path}, line {sheet.lines[row]} {doubt}, and so may be a summary; give "
        f"{option('--row', name, 'ignore')}, or {option('--row', name, 'run')}"
    )
