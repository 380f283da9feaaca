"""What each experiment has asked the store for, and a fresh start that it has not finished."""

import logging
import os
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rlrepro.experiments.plan import Plan, state_folder
from rlrepro.files import read_json, read_versioned, value_digest, write_json
from rlrepro.store import stored_runs
from rlrepro.store.keys import Job
from rlrepro.store.stored_runs import run_folder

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
    stored = read_versioned(file, FORMAT)
    paths = {key: str(home.parent / stored[key]) for key in _PATHS if key in stored}
    return {"history": [run["folder"] for run in stored["runs"]], **stored, **paths}


def remembered(home: Path) -> Iterator[Request]:
    """Several may share a name. Those of format 1 have no `project` and no `out`."""
    return (_read(home, file) for file in sorted((home / "experiments").glob("*.json")))


def _place(plan: Plan, out: Path) -> tuple[Path, Path, dict[str, str]]:
    home = state_folder(out)
    paths = zip(_PATHS, (plan.file, this_project(), out), strict=True)
    where = {key: portable(home, path) for key, path in paths}
    return home, home / "experiments" / f"{plan.name}-{value_digest(where)[:8]}.json", where


def last_request(plan: Plan, out: Path) -> Request:
    """Of this file for this output folder, or else what release 0.1.0 noted of the file."""
    home, file, _ = _place(plan, out)
    for candidate in (file, file.with_name(f"{plan.name}.json")):
        if candidate.is_file():
            request = _read(home, candidate)
            if Path(request["file"]) == plan.file.resolve():
                return request
    return {"runs": [], "history": []}


def update(plan: Plan, out: Path, **changes: Any) -> None:
    (_, file, where), last = _place(plan, out), last_request(plan, out)
    kept_engine = any(arm.kept_engine for arm in plan.every_arm())
    own = {"format": FORMAT, "name": plan.name, **where, "kept_engine": kept_engine}
    write_json(file, last | own | changes)
    if last.get("format") == 1:
        file.with_name(f"{plan.name}.json").unlink(missing_ok=True)


def remember(plan: Plan, out: Path, jobs: Sequence[Job], folders: dict[str, Path]) -> None:
    """`folders` gives a key's place in the store, where that is not this build's own."""
    folders = {job.key: run_folder(state_folder(out), job.key) for job in jobs} | folders
    runs = [
        job.id.columns | {"folder": folders[job.key].name, "learns": job.settings.learns}
        for job in jobs
    ]
    history = {*last_request(plan, out)["history"], *(run["folder"] for run in runs)}
    update(plan, out, runs=runs, history=sorted(history))


def start_afresh(plan: Plan, out: Path, jobs: Sequence[Job], asked: bool) -> None:
    """Set the old runs of `jobs` aside if `asked`, and complete a start that was cut short."""
    home, pending = state_folder(out), last_request(plan, out).get("fresh")
    if pending:
        log.info("%s: continuing the fresh start that was interrupted.", plan.name)
    if asked:
        stored = stored_runs.folders_by_key(home)
        pending = pending or {"token": uuid.uuid4().hex, "has_old_run": {}}
        pending["has_old_run"] = {j.key: j.key in stored for j in jobs} | pending["has_old_run"]
        update(plan, out, fresh=pending)
    if pending:
        for key in (key for key, old in pending["has_old_run"].items() if old):
            _restart(stored_runs.run_folder(home, key), {"format": 1, "token": pending["token"]})


def _restart(folder: Path, mark: dict[str, object]) -> None:
    with stored_runs.run_lock(folder):
        if not (
            (folder / stored_runs.FRESH).is_file() and read_json(folder / stored_runs.FRESH) == mark
        ):
            for old in list(stored_runs.with_shelved(folder)):
                if (record := stored_runs.record_in(old)) and stored_runs.changed_reads(record):
                    if old == folder:
                        stored_runs.shelve(old)
                else:
                    stored_runs.set_aside(old)
            write_json(folder / stored_runs.FRESH, mark)


def end_fresh_start(plan: Plan, out: Path) -> None:
    if last_request(plan, out).get("fresh"):
        update(plan, out, fresh=None)
