"""`experiment.json` of earlier releases, put into today's form as it is read.

Results are evidence that git and DVC hold, and may be read-only, so the file stays as it is.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlrepro.errors import InputError
from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.secrets import holds_secret
from rlrepro.files import Json

if TYPE_CHECKING:
    import pandas as pd

# What format 1 left out. Its digests of sources are of another kind, and say nothing today.
_OF_FORMAT_1 = {
    "settled": ["agent.engine", "agent.device", "evaluation.threshold"],
    "sources": {},
    "unknown": ["sources", "behaviour", "uncertified source"],
}


def release_of(about: Json) -> str | None:
    """The earlier release that wrote a description, if one did."""
    return about.get("migrated_from")


def in_present_form(about: Json) -> Json:
    tasks = (about.get("tasks") or {"": about}).values()
    if all("only_tested" in arm for task in tasks for arm in task.get("arms", {}).values()):
        return about
    is_first = about.get("format") == 1

    def with_arms(task: Json) -> Json:
        return task | {"arms": {name: _arm(arm, is_first) for name, arm in task["arms"].items()}}

    about = about | {"migrated_from": "0.1.0" if is_first else "0.2.0"}
    if "tasks" in about:
        return about | {"tasks": {name: with_arms(task) for name, task in about["tasks"].items()}}
    return with_arms(about)


def _arm(stored: Json, is_first: bool) -> Json:
    settings = stored["settings"]
    if variables := settings.get("agent", {}).get("variables"):  # 0.2.0 let them hold a secret
        kept = {name: value for name, value in variables.items() if not holds_secret({name: value})}
        settings = settings | {"agent": settings["agent"] | {"variables": kept}}
    return {"only_tested": [], **stored, "settings": settings, **(_OF_FORMAT_1 if is_first else {})}


def with_its_seeds(experiment: Experiment, about: Json) -> Experiment:
    """A file that named no seeds got five, however many hypotheses it had."""
    five, named = tuple(range(5)), "seeds" in experiment.model_fields_set
    if named or not release_of(about) or tuple(about.get("seeds", ())) != five:
        return experiment
    return experiment.model_copy(update={"seeds": five})


def require_whole(folder: Path, about: Json, tables: dict[str, "pd.DataFrame"]) -> None:
    """Format 1 did not state each table's number of rows."""
    for table, lack in () if "rows" in about or "tasks" in about else _cut_short(about, tables):
        raise InputError(
            f"{folder / table}.csv is cut short: {lack}; restore it, or evaluate again"
        )


def _cut_short(about: Json, tables: dict[str, "pd.DataFrame"]) -> Iterator[tuple[str, str]]:
    """The name of a table, and what it lacks."""
    expected = [(arm, seed) for arm in about["arms"] for seed in about["seeds"]]
    for name in ("runs", "scores"):
        held = set(zip(tables[name]["arm"], tables[name]["seed"], strict=True))
        for arm, seed in (run for run in expected if run not in held):
            yield name, f"it has no row for arm {arm}, seed {seed}"

    # Rows are in the order of the runs, so the last run that should have any tells.
    runs = tables["runs"].to_dict("records")
    settings = {arm: described["settings"] for arm, described in about["arms"].items()}
    wanted = {arm: tree.get("evaluation", {}).get("episodes") for arm, tree in settings.items()}
    last, sizes = runs[-1], tables["test"].groupby(["arm", "seed"]).size()
    alike = [size for (arm, _), size in sizes.items() if wanted.get(arm) == wanted[last["arm"]]]
    episodes = max(alike) if len(alike) > 1 else wanted[last["arm"]] or 1
    if (found := len(_rows(tables["test"], last))) < episodes:
        yield "test", f"{_name(last)} has {found} of its {episodes} test episodes"

    for run in [run for run in runs if run.get("episodes", 0) > 0][-1:]:
        rows = _rows(tables["training"], run)
        if (found := rows["episodes"].sum() if len(rows) else 0) < run["episodes"]:
            yield "training", f"{_name(run)} has {found} of its {run['episodes']} episodes"

    trained = [run for run in runs if "updates" in run and run["steps"] > 0]
    logging = {
        "updates": [run for run in trained if run["updates"] and run["status"] == "finished"],
        "validation": [
            r for r in trained if settings[r["arm"]]["evaluation"]["validation_episodes"]
        ],
        "stages": [run for run in trained if settings[run["arm"]]["curriculum"]],
        "checkpoints": trained,
    }
    for name, run in ((name, of_table[-1]) for name, of_table in logging.items() if of_table):
        rows = _rows(tables[name], run)
        if not len(rows) or rows["step"].max() < run["steps"]:
            yield name, f"it ends before step {run['steps']:,} of {_name(run)}"


def _rows(table: "pd.DataFrame", run: dict[Any, Any]) -> "pd.DataFrame":
    return table[(table["arm"] == run["arm"]) & (table["seed"] == run["seed"])]


def _name(run: dict[Any, Any]) -> str:
    return f"arm {run['arm']}, seed {run['seed']}"
