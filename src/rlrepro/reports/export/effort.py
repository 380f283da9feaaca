"""The processor time and the hardware that went into an experiment, as its store records them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rlrepro.experiments.plan import Folders, Plan, state_folder
from rlrepro.files import read_json_object
from rlrepro.migrations import notes
from rlrepro.store import stored_runs
from rlrepro.store.requests import Request, remembered, this_project

Attempt = dict[str, Any]


@dataclass(frozen=True)
class Effort:
    """Of a group of runs. An attempt is a start or a resume."""

    runs: int = 0
    unrecorded: int = 0  # runs that were asked for, and of which the store has no record
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return sum(attempt.get("cpu_seconds", 0.0) for attempt in self.attempts)

    @property
    def failed(self) -> int:
        """Attempts that failed, were interrupted or were killed."""
        return sum(attempt["ended"] is None for attempt in self.attempts)

    @property
    def by_the_clock(self) -> int:
        """Attempts of which only the start and the end are known."""
        return sum("by_the_clock" in attempt for attempt in self.attempts)

    @property
    def unmeasured(self) -> int:
        return sum("cpu_seconds" not in attempt for attempt in self.attempts)


@dataclass(frozen=True)
class Efforts:
    reported: Effort  # the runs in the results
    tuning: Effort  # the trials of its own search, and of searches whose presets it uses
    other: Effort  # its runs under earlier settings, and those that were started afresh


def efforts(plan: Plan, out: Path, presets: Iterable[str], reported_runs: int) -> Efforts:
    """`presets` are the names of those that it uses. `rlrepro tune` writes NAME-tuned."""
    home, file = state_folder(out), plan.file.resolve()
    searches = {
        f"{name.removesuffix('-tuned')}-search" for name in presets if name.endswith("-tuned")
    }
    own: list[Request] = []
    searched: list[Request] = []
    for request in remembered(home):
        ours = Path(request["project"]) == this_project()
        if Path(request["file"]) == file:
            (own if request["name"] == plan.name else searched).append(request)
        elif ours and request["name"] in searches:
            searched.append(request)
    records = map(read_json_object, Folders(out, plan.name).runs.rglob("run.json"))
    keys = {record["key"] for record in records if "key" in record}
    keys = keys or {stored_runs.key_in(run["folder"]) for request in own for run in request["runs"]}
    stored, tuning = stored_runs.folders_by_key(home), _keys(searched) - keys
    replaced = {f for key in keys for f in stored.get(key, ()) if stored_runs.REPLACED in f.name}
    current = [[f for f in stored.get(key, ()) if f not in replaced] for key in sorted(keys)]
    earlier = [stored.get(key, []) for key in sorted(_keys(own) - keys - tuning)]
    return Efforts(
        _effort(current) if keys else Effort(unrecorded=reported_runs),
        _effort([stored.get(key, []) for key in sorted(tuning)]),
        _effort([*earlier, *([folder] for folder in sorted(replaced))]),
    )


def _keys(requests: list[Request]) -> set[str]:
    return {stored_runs.key_in(name) for request in requests for name in request["history"]}


def _effort(runs: list[list[Path]]) -> Effort:
    """Each run is given by its folders in the store."""
    attempts = [
        [a for f in folders for a in read_json_object(f / "provenance.json").get("attempts", ())]
        for folders in runs
    ]
    recorded = sum(map(bool, attempts))
    every = [notes.attempt(stored) for of_run in attempts for stored in of_run]
    return Effort(recorded, len(runs) - recorded, every)
