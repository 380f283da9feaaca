"""What each experiment has asked the store for, and a fresh start that it has not finished."""

import logging
import os
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rlrepro.experiments.plan import Plan, state_folder
from rlrepro.files import read_json, read_versioned, value_digest, write_json
from rlrepro.migrations import notes
from rlrepro.store import stored_runs
from rlrepro.store.keys import Job

FORMAT = 2
_PATHS = ("file", "project", "out")
Request = dict[str, Any]
log = logging.getLogger(__name__)


def this_project() -> Path:
    return Path(os.environ.get("DVC_ROOT", ".")).resolve()


def portable(home: Path, path: Path) -> str:
    """Relative to the folder that holds the store, so that the two can be moved together."""
    whole, root = path.resolve(), home.parent
    inside = home.name == ".rlrepro" and whole.is_relative_to(root)
    return (whole.relative_to(root) if inside else whole).as_posix()


def _read(home: Path, file: Path) -> Request:
    stored = notes.request(read_versioned(file, FORMAT), home, this_project())
    return stored | {key: str(home.parent / stored[key]) for key in _PATHS}


def remembered(home: Path) -> Iterator[Request]:
    """Several may share a name."""
    return (_read(home, file) for file in sorted((home / "experiments").glob("[!.]*.json")))


def _paths(plan: Plan, out: Path) -> dict[str, str]:
    paths = zip(_PATHS, (plan.file, this_project(), out), strict=True)
    return {key: portable(state_folder(out), path) for key, path in paths}


def note_of(plan: Plan, out: Path) -> Path:
    name = f"{plan.name}-{value_digest(_paths(plan, out))[:8]}.json"
    return state_folder(out) / "experiments" / name


def last_request(plan: Plan, out: Path) -> Request:
    """Of this file for this output folder."""
    file = note_of(plan, out)
    return _read(state_folder(out), file) if file.is_file() else {"runs": [], "history": []}


def update(plan: Plan, out: Path, **changes: Any) -> None:
    own = {"format": FORMAT, "name": plan.name, **_paths(plan, out)}
    write_json(note_of(plan, out), last_request(plan, out) | own | changes)


def remember(plan: Plan, out: Path, jobs: Sequence[Job], folders: dict[str, Path]) -> None:
    """`folders` gives a key's place in the store, where that is not this build's own."""
    folders = {j.key: stored_runs.run_folder(state_folder(out), j.key) for j in jobs} | folders
    runs = [
        job.id.columns | {"folder": folders[job.key].name, "learns": job.settings.learns}
        for job in jobs
    ]
    history = {*last_request(plan, out)["history"], *(run["folder"] for run in runs)}
    update(plan, out, runs=runs, history=sorted(history))


def start_afresh(plan: Plan, out: Path, jobs: Sequence[Job], asked: bool) -> None:
    """Set the old runs of `jobs` aside if `asked`, and complete a start that was cut short."""
    if is_starting_afresh(plan, out):
        log.info("%s: continuing the fresh start that was interrupted.", plan.name)
    set_old_runs_aside(plan, out, jobs, asked)


def is_starting_afresh(plan: Plan, out: Path) -> bool:
    return bool(last_request(plan, out).get("fresh"))


def set_old_runs_aside(plan: Plan, out: Path, jobs: Sequence[Job], asked: bool) -> None:
    """Each only once in a fresh start, which may come to further jobs as it goes."""
    home, pending = state_folder(out), last_request(plan, out).get("fresh")
    if asked:
        stored = stored_runs.folders_by_key(home)
        pending = pending or {"token": uuid.uuid4().hex, "has_old_run": {}}
        pending["has_old_run"] = {j.key: j.key in stored for j in jobs} | pending["has_old_run"]
        update(plan, out, fresh=pending)
    if pending:
        mark, roots = {"format": 1, "token": pending["token"]}, {job.root for job in jobs}
        for key in (key for key, old in pending["has_old_run"].items() if old):
            _restart(stored_runs.run_folder(home, key), mark, roots or {Path()})


def _restart(folder: Path, mark: dict[str, object], roots: set[Path]) -> None:
    with stored_runs.run_lock(folder):
        if (file := folder / stored_runs.FRESH).is_file() and read_json(file) == mark:
            return
        for old in list(stored_runs.with_shelved(folder)):
            record = stored_runs.record_in(old)
            if not record or not all(stored_runs.changed_reads(record, root) for root in roots):
                stored_runs.set_aside(old)
            elif old == folder:  # it read something else, and may serve again
                stored_runs.shelve(old)
        write_json(file, mark)


def end_fresh_start(plan: Plan, out: Path) -> None:
    if is_starting_afresh(plan, out):
        update(plan, out, fresh=None)
