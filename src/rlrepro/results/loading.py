"""An experiment's result tables, as docs/formats.md defines them."""

import io
import json
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.tuning import Tuning, from_json
from rlrepro.files import read_versioned
from rlrepro.formatting import listing
from rlrepro.migrations import results as migration
from rlrepro.results.differences import differences
from rlrepro.results.scales import TaskFacts
from rlrepro.results.table_files import JOINED, OPTIONAL, RESULTS_FORMAT, table_bytes, table_file

FORMAT = 1  # of a report's documents
TABLES = ("runs", "scores", "test", "training", "updates", "validation", "stages", "checkpoints")
# Okabe and Ito's colour-blind-safe set without its yellow, then Paul Tol's muted and light sets.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333"),
    *("#332288", "#999933", "#882255", "#44AA99", "#AA4499", "#117733", "#CC6677", "#DDCC77"),
    *("#77AADD", "#EE8866", "#BBCC33", "#FFAABB", "#888888"),
)
_BY_STEP = ("training", "validation", "updates")
_TEXT_COLUMNS = ("arm", "task", "status", "note", "weights", "reason", "scored_by")


def no_rows() -> pd.DataFrame:
    return pd.DataFrame({"arm": pd.Series(dtype=str), "seed": pd.Series(dtype=int)})


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """The tables of `results/NAME/`. Each is a DataFrame that starts with `arm` and `seed`.

    In a suite the column `task` stands between those two, `settings` holds what an arm's settings
    have in common on all tasks, and `of_task` gives the results of one task.
    """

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
    tasks: dict[str, TaskFacts] = field(default_factory=dict)  # empty unless it is a suite
    traits: dict[str, dict[str, Any]] = field(default_factory=dict)  # by arm, unless it is a suite
    items: pd.DataFrame = field(default_factory=no_rows)  # scores by shared test item, if any
    # The scores of each arm and seed on all tasks together, and those by item. They name no task.
    joined: pd.DataFrame = field(default_factory=no_rows)
    joined_items: pd.DataFrame = field(default_factory=no_rows)
    tuned: dict[str, Tuning] = field(default_factory=dict)  # the searches of the tuned arms

    def __repr__(self) -> str:
        return f"Results({self.name!r}, arms={self.arms}, runs={len(self.scores)})"

    @property
    def arms(self) -> list[str]:
        return list(self.settings)

    @property
    def colours(self) -> dict[str, str]:
        """The colour that each arm has in every figure of the report. A grid's arms share one."""
        traits = next(iter(self.by_task.values())).traits
        families = {a: traits.get(a, {}).get("grid", {}).get("family", a) for a in self.settings}
        by_family = dict(zip(dict.fromkeys(families.values()), cycle(PALETTE), strict=False))
        return {arm: by_family[family] for arm, family in families.items()}

    @property
    def metrics(self) -> list[str]:
        """The columns of `scores` that some run has a value for."""
        measured = self.scores.drop(columns=["arm", "task", "seed"], errors="ignore")
        return list(measured.dropna(axis="columns", how="all").columns)

    def of_task(self, task: str) -> "Results":
        """One task of a suite, as the results of an experiment without tasks."""
        if task not in self.tasks:
            raise InputError(f"{self.name} has no task {task!r}; {suggestion(task, self.tasks)}")
        return self.by_task[task]

    @cached_property
    def by_task(self) -> dict[str, "Results"]:
        """Each task's results. Without a suite these results are the one task, named ""."""
        if not self.tasks:
            return {"": self}
        split = {name: _split(getattr(self, name)) for name in (*TABLES, "items")}
        return {
            task: Results(
                self.name,
                self.folder,
                facts.settings,
                traits=facts.traits,
                **{name: parts.get(task, no_rows()) for name, parts in split.items()},
            )
            for task, facts in self.tasks.items()
        }

    @cached_property
    def whole(self) -> "Results":
        """The joined scores, as the results of an experiment without tasks."""
        tables = {"scores": self.joined, "items": self.joined_items}
        return Results(self.name, self.folder, self.settings, **tables)

    def per_seed(self, arm: str, metric: str = "return", task: str | None = None) -> pd.Series:
        """One score per run of `arm`, indexed by seed, and NaN where it was not measured.

        `metric` is a column of `scores`, with or without its `info.` prefix. A suite needs `task`,
        unless the metric is a column of `joined`.
        """
        if metric in self.joined.columns[2:]:
            return self.whole.per_seed(arm, metric)
        if self.tasks and not task:
            raise InputError(f"{self.name} is a suite; name a task: {', '.join(self.tasks)}")
        scores = (self.of_task(task) if task else self).scores
        if arm not in self.settings:
            raise InputError(f"{self.name} has no arm {arm!r}; its arms are {', '.join(self.arms)}")
        own = scores["arm"].to_numpy() == arm
        seeds = pd.Index(scores["seed"].to_numpy()[own], name="seed")
        for column in (metric, f"info.{metric}"):
            if column in scores and column not in ("arm", "seed"):
                values = scores[column].to_numpy(dtype=float, na_value=np.nan)[own]
                return pd.Series(np.where(np.isfinite(values), values, np.nan), seeds, name=column)
        return pd.Series(np.nan, index=seeds, name=metric)

    def tidy(self) -> pd.DataFrame:
        """A row for each run: its names, the settings that differ, and then its scores.

        A setting that is a list or a schedule stands there as JSON, so that rows can be grouped.
        """
        cells = {(a, t): s for t, of in self.by_task.items() for a, s in of.settings.items()}
        table = self.scores.copy()
        runs = list(zip(table["arm"], table.get("task", [""] * len(table)), strict=True))
        for place, (key, values) in enumerate(differences(cells).items(), 3 if self.tasks else 2):
            column = (values.get(run) for run in runs)
            table.insert(
                place, key, [json.dumps(v) if isinstance(v, list | dict) else v for v in column]
            )
        return table

    def curves(
        self, column: str = "return", table: str = "training", points: int = 100
    ) -> pd.DataFrame:
        """A logged value of every run at the same evenly spaced steps, a row for each run and step.

        Values are interpolated. A run keeps its last one until its arm's longest run ends.
        """
        if table not in _BY_STEP:
            raise InputError(f"{table!r} is no table of curves; {suggestion(table, _BY_STEP)}")
        logged = getattr(self, table)
        if column not in logged:
            raise InputError(f"{table} has no column {column!r}; {suggestion(column, logged)}")
        logged, parts = logged.dropna(subset=column), []
        names = ["arm", "task", "seed"] if self.tasks else ["arm", "seed"]
        for _, rows in logged.groupby("task", sort=False) if self.tasks else [("", logged)]:
            ends = rows.groupby("arm")["step"].max()
            grid = np.unique(np.linspace(rows["step"].min(), ends.max(), points).round())
            for keys, run in rows.groupby(names, sort=False):
                steps = grid[: np.searchsorted(grid, ends[keys[0]]) + 1].astype(int)
                values = {"step": steps, column: np.interp(steps, run["step"], run[column])}
                parts.append(pd.DataFrame(dict(zip(names, keys, strict=True)) | values))
        return pd.concat(
            parts or [pd.DataFrame(columns=[*names, "step", column])], ignore_index=True
        )

    def behind(self, metric: str) -> tuple[pd.DataFrame, str] | None:
        """The table of items or test episodes whose mean is a run's `metric`, and its column."""
        name = "success" if metric == "success_rate" else metric
        for table in (self.items, self.test):
            for column in (name, f"info.{name}"):
                if column in table:
                    return table, column
        return None


def _split(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each task's rows, without the columns that only other tasks fill."""
    if "task" not in table:
        return {}
    rest = table.drop(columns="task")
    unfilled = rest.isna().all()
    return {
        task: rows.loc[:, rows.notna().any() | unfilled].reset_index(drop=True)
        for task, rows in rest.groupby(table["task"], sort=False)
    }


def shared_settings(trees: list[dict[str, Any]]) -> dict[str, Any]:
    """
    >>> shared_settings([{"env": {"id": "a", "n_envs": 2}}, {"env": {"id": "b", "n_envs": 2}}])
    {'env': {'n_envs': 2}}
    """
    shared = {}
    for key in (key for key in trees[0] if all(key in tree for tree in trees)):
        values = [tree[key] for tree in trees]
        if all(isinstance(value, dict) for value in values):
            shared[key] = shared_settings(values)
        elif all(value == values[0] for value in values):
            shared[key] = values[0]
    return shared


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
        about = migration.in_present_form(read_versioned(description, RESULTS_FORMAT))
        names = [*TABLES, *(name for name in OPTIONAL if name in about.get("rows", {}))]
        tables = {table: _read_frame(folder, table, about) for table in names}
        migration.require_whole(folder, about, tables)
        return _results_of(about, folder, tables)
    except (json.JSONDecodeError, ValidationError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{description} is damaged ({error!r}); evaluate again") from error


def _results_of(about: dict[str, Any], folder: Path, tables: dict[str, pd.DataFrame]) -> Results:
    """`about` is the content of `experiment.json`."""

    def facts(entry: dict[str, Any]) -> TaskFacts:
        arms, reference = entry["arms"], entry.get("reference")
        return TaskFacts(
            {arm: described["settings"] for arm, described in arms.items()},
            reference and (reference["low"], reference["high"]),
            {arm: described.get("traits", {}) for arm, described in arms.items()},
        )

    tuned = from_json(about.get("tuned", {}))
    if "tasks" not in about:
        only = facts(about)
        return Results(
            about["name"], folder, only.settings, **tables, traits=only.traits, tuned=tuned
        )
    tasks = {task: facts(entry) for task, entry in about["tasks"].items()}
    arms = next(iter(tasks.values())).settings
    settings = {arm: shared_settings([t.settings[arm] for t in tasks.values()]) for arm in arms}
    return Results(about["name"], folder, settings, **tables, tasks=tasks, tuned=tuned)


def _read_frame(folder: Path, name: str, about: dict[str, Any]) -> pd.DataFrame:
    path = table_file(folder, name, about)
    try:
        content = table_bytes(path)
        table = pd.read_csv(
            io.BytesIO(content),
            dtype=dict.fromkeys(_TEXT_COLUMNS, str),
            keep_default_na=False,  # `null` and `NA` are fine names for an arm
            na_values=[""],
        )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path} ({error}); evaluate again") from error
    first = ["arm", "task", "seed"] if "tasks" in about and name not in JOINED else ["arm", "seed"]
    if list(table.columns[: len(first)]) != first:
        raise InputError(f"{path} does not start with the columns {listing(first)}; evaluate again")
    if not content.endswith(b"\n") or len(table) != about.get("rows", {}).get(name, len(table)):
        raise InputError(f"{path} is cut short or was edited; restore it, or evaluate again")
    return table
