"""The result tables of a comparison: experiments and other tools' runs, side by side."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from rlrepro.errors import InputError
from rlrepro.experiments.plan import RunId
from rlrepro.results.loading import TABLES, Results, no_rows, shared_settings
from rlrepro.results.readers.foreign_runs import ForeignRun, lost_seeds
from rlrepro.results.scales import TaskFacts

Part = tuple[str, str, Results]  # the prefix of its arms, its task, and that task's results


def combine(
    name: str,
    parts: list[Part],
    runs: dict[RunId, ForeignRun],
    references: dict[str, tuple[float, float]],
    lost: list[ForeignRun],
) -> Results:
    """A suite, if the parts and runs have tasks."""
    settings: dict[str, dict[str, Any]] = defaultdict(dict)  # by task and arm
    traits: dict[str, dict[str, Any]] = defaultdict(dict)
    rows: dict[str, list[pd.DataFrame]] = {table: [] for table in TABLES}
    for prefix, task, results in parts:
        settings[task] |= {prefix + arm: tree for arm, tree in results.settings.items()}
        traits[task] |= {
            prefix + arm: _prefixed(own, prefix) for arm, own in results.traits.items()
        }
        for table in TABLES:
            if len(own := getattr(results, table)):
                rows[table].append(own.assign(arm=prefix + own["arm"], task=task))
    ours = {arm for arms in settings.values() for arm in arms}
    for run, found in runs.items():
        if run.arm in ours:
            raise InputError(f"two arms are called {run.arm}; name {found.source} as ARM=PATH")
        tree = settings[run.task].setdefault(run.arm, {})
        tree |= {"env": {"id": found.environment}} if found.environment else {}
        for table, own in found.tables.items():
            rows[table].append(own.rename(columns={"return": found.metric}).assign(**run._asdict()))
    for (arm, task), seeds in lost_seeds(list(runs.values()), lost).items():
        if arm in settings.get(task, ()):
            traits[task].setdefault(arm, {})["lost_seeds"] = seeds
    if runs:
        names, steps = pd.DataFrame(list(runs)), [found.steps for found in runs.values()]
        scores = [{found.metric: found.score} for found in runs.values()]
        rows["scores"].append(names.join(pd.DataFrame(scores)))
        rows["runs"].append(names.assign(status="finished", note="", exact=True, steps=steps))
    tables = {table: _joined(own, suite="" not in settings) for table, own in rows.items()}
    if "" in settings:
        return Results(name, Path(), settings[""], **tables, traits=traits[""])
    arms = dict.fromkeys(tables["scores"]["arm"])
    shared = {arm: shared_settings([s[arm] for s in settings.values() if arm in s]) for arm in arms}
    tasks = {t: TaskFacts(own, references.get(t), traits[t]) for t, own in settings.items()}
    return Results(name, Path(), shared, **tables, tasks=tasks)


def _prefixed(traits: dict[str, Any], prefix: str) -> dict[str, Any]:
    """Grids of one name in two experiments are two families."""
    grid = traits.get("grid")
    return traits | {"grid": grid | {"family": prefix + grid["family"]}} if grid else traits


def _joined(parts: list[pd.DataFrame], suite: bool) -> pd.DataFrame:
    if not parts:
        return no_rows()
    table = pd.concat(parts, ignore_index=True)
    first = ["arm", "task", "seed"] if suite else ["arm", "seed"]
    return table[[*first, *(column for column in table if column not in RunId._fields)]]
