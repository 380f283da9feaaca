"""A run's logs and test episodes, condensed into the rows of `results/`."""

import csv
import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError, RunError
from rlrepro.experiments.metrics import Episodes, computed, spans
from rlrepro.experiments.settings import Settings
from rlrepro.files import write_atomically
from rlrepro.results.table_files import table_bytes
from rlrepro.training.environments.episode_rows import Row, means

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


def read_table(path: Path) -> list[dict[str, str]]:
    if not path.is_file():
        raise RunError(f"{path} is missing; run `rlrepro evaluate` first")
    try:
        text = table_bytes(path).decode()
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path} ({error}); evaluate again") from error
    return list(csv.DictReader(io.StringIO(text, newline="")))
