"""Workbooks, Parquet, JSON lines and NumPy's arrays, as the tables of text that they stand for."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from rlrepro.errors import InputError
from rlrepro.formatting import listing
from rlrepro.results.readers.foreign_runs import check_count
from rlrepro.results.readers.headings import is_measurement
from rlrepro.results.readers.hints import Hints, option
from rlrepro.results.readers.sheets import is_number
from rlrepro.results.readers.text_files import Opening, check_size, read_opening

WORKBOOKS, RECORDS = (".xlsx", ".xlsm"), (".parquet", ".jsonl", ".ndjson")
ARRAYS = (".npy", ".npz")
_CELL = 8  # bytes that a cell counts for against the limit, however well it is packed
_MOST_TASKS = 100  # more columns are as likely to be steps


def read_tables(path: Path, hints: Hints) -> dict[str, Opening]:
    """The file's table under "", or those of a workbook's several sheets under their names."""
    suffix, across = path.suffix.lower(), None
    if suffix not in (*WORKBOOKS, *RECORDS, *ARRAYS):
        return {"": read_opening(path, hints)}
    with _checked(path):
        if suffix in WORKBOOKS:
            return _sheets(path, hints)
        if suffix in ARRAYS:
            table, across = _table_of(path, read_arrays(path), hints)
        elif suffix == ".parquet":
            table = _parquet(path)
        else:
            plain = {"dtype": False, "precise_float": True}
            with path.open(encoding="utf-8-sig") as file:
                records = pd.read_json(file, lines=True, **plain)
            table = pd.json_normalize(records.to_dict("records"), sep="/")
    text = table.rename(columns=str).to_csv(sep="\t", index=False)
    return {"": replace(read_opening(path, replace(hints, header=1), text), across=across)}


@contextmanager
def _checked(path: Path) -> Iterator[None]:
    """Within the limit, packed and unpacked, and with a library's failure put as a refusal."""
    check_size(path, path.stat().st_size)
    try:
        if path.suffix.lower() in WORKBOOKS or zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(path, sum(member.file_size for member in archive.infolist()))
        yield
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is cut short, or is no {path.suffix} file") from error
    except (ValueError, KeyError, TypeError, SyntaxError, OSError, MemoryError) as error:
        if "allow_pickle" in str(error):
            raise InputError(f"{path} holds no plain arrays; pickles are never loaded") from error
        raise InputError(f"{path} is cut short, or is no {path.suffix} file: {error}") from error


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with _checked(path), path.open("rb") as file:
        loaded = np.load(file, allow_pickle=False)
        return {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)


def _parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import read_metadata

    facts = read_metadata(path)
    unpacked = sum(facts.row_group(n).total_byte_size for n in range(facts.num_row_groups))
    check_size(path, max(unpacked, _CELL * facts.num_rows * facts.num_columns))
    table = pd.read_parquet(path)
    return table.reset_index(drop=not any(table.index.names) and table.index.dtype.kind == "i")


def _sheets(path: Path, hints: Hints) -> dict[str, Opening]:
    as_typed = {"header": None, "dtype": object, "keep_default_na": False}
    book = pd.read_excel(path, sheet_name=None, engine="openpyxl", **as_typed)
    book = {  # without sheets of notes
        name: cells
        for name, cells in book.items()
        if any(is_number(str(cell)) for cell in cells.to_numpy().flat)
    }
    if not book:
        raise InputError(f"{path} has no sheet with numbers")
    wanted = [name.casefold() for name in hints.where.values("sheet")]
    names = [name for name in book if not wanted or name.casefold() in wanted]
    if not names or (len(names) > 1 and not hints.columns.get("sheet")):
        raise InputError(
            f"{path} has the sheets {listing(list(book))}. Choose one, as with "
            f"{option('--where', 'sheet', next(iter(book)))}, or say what they are: "
            "--column sheet=arm, --column sheet=task, or --column sheet=ignore to pool them"
        )
    texts = {name: book[name].to_csv(sep="\t", index=False, header=False) for name in names}
    return {name: read_opening(path, hints, text) for name, text in texts.items()}


def _table_of(
    path: Path, arrays: dict[str, np.ndarray], hints: Hints
) -> tuple[pd.DataFrame, str | None]:
    """Lists are columns, under their names. Matrices are arms, by default of runs by tasks."""
    arrays = {name: own for name, own in arrays.items() if hints.columns.get(name) != "ignore"}
    check_size(path, _CELL * sum(np.size(own) for own in arrays.values()))
    shapes = {name: np.shape(own) for name, own in arrays.items()}
    if all(shape[1:] in ((), (1,)) for shape in shapes.values()):
        check_count(np.size(arrays.get("", ())), f"in {path} ")
        columns = {name or "score": pd.Series(np.ravel(own)) for name, own in arrays.items()}
        return pd.DataFrame(columns), None
    likely = max(shapes, key=lambda name: len(shapes[name]) == 2)
    for name, shape in shapes.items():
        if len(shape) != 2 or (shape[1] != shapes[likely][1] and hints.across in (None, "tasks")):
            raise InputError(
                f"{path}: {name or 'its array'} has the shape {shape}, but arrays must all be "
                "lists, or all be runs by the same tasks"
                + f"; give {option('--column', name, 'ignore')}"
                * (len(shapes) > 1)
            )
    unclear = not likely or is_measurement(likely) or shapes[likely][1] > _MOST_TASKS
    if hints.across == "arms" or (unclear and not hints.across):
        raise InputError(
            f"{path} has the shape {shapes[likely]}. Give --across tasks if it is runs by tasks, "
            "--across steps if it is runs by steps, or --across seeds if it is steps by runs"
        )
    tasks, tables = hints.across in (None, "tasks"), []
    for name, own in arrays.items():
        check_count(own.size if tasks else 0, f"in {path} ")
        table = pd.DataFrame(own.T if hints.across == "steps" else own)
        table = table.add_prefix("task " if tasks else "seed")
        table = table.rename_axis("seed" if tasks else "step").reset_index()
        tables.append(table.assign(arm=name) if len(arrays) > 1 or not unclear else table)
    return pd.concat(tables), "tasks" if tasks else "seeds"
