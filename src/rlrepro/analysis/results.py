"""An experiment's result tables, as docs/formats.md defines them."""

import json
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlrepro.errors import InputError
from rlrepro.files import read_versioned

FORMAT = 1
TABLES = ("runs", "scores", "test", "training", "updates", "validation", "stages", "checkpoints")
# Okabe and Ito's colour-blind-safe set without its yellow, then Paul Tol's muted and light sets.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333"),
    *("#332288", "#999933", "#882255", "#44AA99", "#AA4499", "#117733", "#CC6677", "#DDCC77"),
    *("#77AADD", "#EE8866", "#BBCC33", "#FFAABB", "#888888"),
)
_TEXT_COLUMNS = ("arm", "status", "note", "weights", "reason")


def no_rows() -> pd.DataFrame:
    return pd.DataFrame({"arm": pd.Series(dtype=str), "seed": pd.Series(dtype=int)})


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """The tables of `results/NAME/`. Each is a DataFrame that starts with `arm` and `seed`."""

    name: str
    folder: Path  # results/NAME
    settings: dict[str, dict[str, Any]]  # each arm's resolved settings, in the file's order
    runs: pd.DataFrame = field(default_factory=no_rows)
    scores: pd.DataFrame = field(default_factory=no_rows)
    test: pd.DataFrame = field(default_factory=no_rows)
    training: pd.DataFrame = field(default_factory=no_rows)
    updates: pd.DataFrame = field(default_factory=no_rows)
    validation: pd.DataFrame = field(default_factory=no_rows)
    stages: pd.DataFrame = field(default_factory=no_rows)
    checkpoints: pd.DataFrame = field(default_factory=no_rows)

    def __repr__(self) -> str:
        return f"Results({self.name!r}, arms={self.arms}, runs={len(self.scores)})"

    @property
    def arms(self) -> list[str]:
        return list(self.settings)

    @property
    def colours(self) -> dict[str, str]:
        """The colour that each arm has in every figure of the report."""
        return dict(zip(self.settings, cycle(PALETTE), strict=False))

    @property
    def metrics(self) -> list[str]:
        """The columns of `scores` that some run has a value for."""
        measured = self.scores.drop(columns=["arm", "seed"]).dropna(axis="columns", how="all")
        return list(measured.columns)

    def per_seed(self, arm: str, metric: str = "return") -> pd.Series:
        """One score per run of `arm`, indexed by seed, and NaN where it was not measured.

        `metric` is a column of `scores`, with or without its `info.` prefix.
        """
        if arm not in self.settings:
            raise InputError(f"{self.name} has no arm {arm!r}; its arms are {', '.join(self.arms)}")
        rows = self.scores[self.scores["arm"] == arm].set_index("seed").drop(columns="arm")
        for column in (metric, f"info.{metric}"):
            if column in rows:
                return rows[column].astype(float).replace([np.inf, -np.inf], np.nan)
        return pd.Series(np.nan, index=rows.index, name=metric)


def median_seed(scores: pd.Series) -> int:
    """Of two middle seeds the lower, so that an example never flatters."""
    return int(scores.sort_values(kind="stable").index[(len(scores) - 1) // 2])


def load_results(folder: str | Path) -> Results:
    """Read `results/NAME/`."""
    folder = Path(folder)
    description = folder / "experiment.json"
    if not description.is_file():
        raise InputError(
            f"{folder} has no experiment.json; name a folder such as results/NAME, "
            "which `rlrepro run` or `rlrepro evaluate` writes"
        )
    try:
        about = read_versioned(description, FORMAT)
        name = about["name"]
        settings = {arm: entry["settings"] for arm, entry in about["arms"].items()}
    except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{description} is damaged ({error!r}); evaluate again") from error
    tables = {table: _read_table(folder / f"{table}.csv") for table in TABLES}
    return Results(name, folder, settings, **tables)


def _read_table(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_csv(
            path,
            dtype=dict.fromkeys(_TEXT_COLUMNS, str),
            keep_default_na=False,  # `null` and `NA` are fine names for an arm
            na_values=[""],
        )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path} ({error}); evaluate again") from error
    if list(table.columns[:2]) != ["arm", "seed"]:
        raise InputError(f"{path} does not start with the columns arm and seed; evaluate again")
    return table
