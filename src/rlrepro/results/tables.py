"""A run's logs and test episodes, condensed into the rows of `results/`."""

import bz2
import csv
import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError, RunError
from rlrepro.experiments.metrics import Episodes, computed, spans
from rlrepro.experiments.settings import Settings
from rlrepro.files import read_json, write_atomically, write_json
from rlrepro.training.environments.episode_rows import Row, means

LONG = ("test", "items", "training", "updates")  # the tables that `compress` applies to
_SPIKY = ("value_loss", "critic_loss", "loss")


def training_table(episodes: Sequence[Row]) -> list[Row]:
    table = []
    for step, rows in spans(episodes):
        mean, returns = means(rows), [row["return"] for row in rows]
        squares = math.fsum(
            (value - mean["return"]) * (value - mean["return"]) for value in returns
        )
        table.append(
            {"step": step, "episodes": len(rows)}
            | {"success" if key == "success_rate" else key: value for key, value in mean.items()}
            | {"return_std": math.sqrt(squares / len(rows))}
            | {"return_min": min(returns), "return_max": max(returns)}
        )
    return table


def updates_table(updates: Sequence[Row]) -> list[Row]:
    table = []
    for step, rows in spans(updates):
        peaks = {
            f"{name}_max": max(values)
            for name in _SPIKY
            if (values := [row[name] for row in rows if name in row])
        }
        table.append({"step": step} | means(rows) | peaks)
    return table


def budget_in_steps(record: Row, settings: Settings) -> int:
    """A budget in episodes alone goes by the run's own pace."""
    if settings.steps or not settings.episodes:
        return settings.steps or 0
    return int(record["steps"] * max(1, settings.episodes / max(record["episodes"], 1)))


def curve_scores(
    training: Sequence[Row], budget: int, ended_early: bool, threshold: float | None
) -> Row:
    return computed(Episodes((), training, budget, ended_early, threshold))


def scores(test: Sequence[Row], training: Sequence[Row], record: Row, settings: Settings) -> Row:
    """One run's scores. `record` is the content of its `run.json`."""
    budget, ended_early = budget_in_steps(record, settings), record["status"] != "finished"
    return means(test) | computed(
        Episodes(test, training, budget, ended_early, settings.evaluation.threshold)
    )


def _cell(value: Any, digits: int) -> Any:
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 2**53:  # a count or a label must not be rounded
            return int(value)
        return f"{value:.{digits}g}"
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"  # a spreadsheet would run it
    return value


def write_table(path: Path, rows: Sequence[Row], digits: int, first: Sequence[str]) -> None:
    """`digits` is the number of significant digits kept of a number that is not whole."""
    columns = list(dict.fromkeys([*first, *(key for row in rows for key in row)]))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_cell(column, digits) for column in columns)
    writer.writerows([_cell(row.get(column), digits) for column in columns] for row in rows)
    write_atomically(path, text.getvalue())


def table_file(folder: Path, table: str, about: dict[str, Any]) -> Path:
    """Where the results in `folder`, whose `experiment.json` is `about`, have a table."""
    return folder / (f"{table}.csv.bz2" if table in about.get("compressed", ()) else f"{table}.csv")


def compress(folder: Path) -> None:
    """Replace the long tables of `folder` by compressed ones with the same content.

    bzip2 stores no time or name, and its bytes do not vary with the library as gzip's and xz's do.
    """
    about = read_json(folder / "experiment.json")
    plain = {table: folder / f"{table}.csv" for table in LONG if table in about["rows"]}
    about["compressed"] = list(plain)
    for table, file in plain.items():
        write_atomically(table_file(folder, table, about), bz2.compress(file.read_bytes()))
    write_json(folder / "experiment.json", about)
    for file in plain.values():
        file.unlink()


def table_bytes(path: Path) -> bytes:
    content = path.read_bytes()
    return bz2.decompress(content) if path.suffix == ".bz2" else content


def read_table(path: Path) -> list[dict[str, str]]:
    if not path.is_file():
        raise RunError(f"{path} is missing; run `rlrepro evaluate` first")
    try:
        text = table_bytes(path).decode()
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path} ({error}); evaluate again") from error
    return list(csv.DictReader(io.StringIO(text, newline="")))
