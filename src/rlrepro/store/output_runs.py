"""`runs/NAME/`: a finished run leaves it only once the store holds it."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from rlrepro import outputs
from rlrepro.errors import RunError
from rlrepro.experiments.plan import Folders, Plan, state_folder
from rlrepro.files import file_digest, value_digest
from rlrepro.store import stored_runs
from rlrepro.store.differences import first_few, from_record
from rlrepro.store.keys import Job

log = logging.getLogger(__name__)


def records_under(folders: Folders) -> Iterator[tuple[Path, stored_runs.Record]]:
    """Each run's folder and record, at the depths of experiments with and without tasks."""
    for file in sorted((*folders.runs.glob("*/*/run.json"), *folders.runs.glob("*/*/*/run.json"))):
        record = stored_runs.record_in(file.parent)
        # A copy that the user made under another name is theirs.
        if record and file.parent.name == str(record.get("seed")):
            yield file.parent, record


def take_back(folders: Folders) -> None:
    """Put into the store the runs that it lacks, as after `dvc pull`, whatever their settings."""
    home = state_folder(folders.out)
    stored = stored_runs.folders_by_key(home)

    def is_held(record: stored_runs.Record) -> bool:
        key = record["key"]
        twins = (stored_runs.finished(folder, key) for folder in stored.get(key, ()))
        same = ("files", "reads")
        return any(twin and all(twin.get(k) == record.get(k) for k in same) for twin in twins)

    for folder, record in records_under(folders):
        if not is_held(record) and not stored_runs.altered_files(folder, record):
            pulled = stored_runs.pulled_folder(home, record["key"])
            with stored_runs.run_lock(pulled):
                held = stored_runs.record_in(pulled)
                if held and held.get("reads") != record.get("reads"):
                    stored_runs.shelve(pulled)
                stored_runs.set_aside(pulled)
                stored_runs.copy_run(folder, pulled)
            stored.setdefault(record["key"], []).append(pulled)


def _keep_altered(folder: Path, record: stored_runs.Record, home: Path) -> None:
    """It may be damaged, or the user may have saved work of their own over one of its files."""
    names = [name for name in (*record["files"], "run.json") if (folder / name).is_file()]
    place = home / "altered" / value_digest([file_digest(folder / name) for name in names])[:12]
    for name in names:
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / name, place / name)
    log.warning("%s is not as rlrepro wrote it. It is replaced, and kept in %s.", folder, place)


def _unrecorded(folder: Path, record: stored_runs.Record) -> list[str]:
    """Without a sound `run.json`, a file with the run's own bytes shows whose the folder is."""
    files = record["files"]
    intact = files.keys() - stored_runs.altered_files(folder, record)
    shown = any((folder / name).stat().st_size for name in intact) or intact == files.keys()
    return [*files, "run.json"] if shown else []


def replace_runs(plan: Plan, out: Path, jobs: Sequence[Job]) -> None:
    """Make `runs/NAME/` hold the runs of `jobs`, which are finished in the store."""
    folders, home = Folders(out, plan.name), state_folder(out)
    take_back(folders)
    sources = {folders.run(job.id): stored_runs.locate(home, job.key, job.root) for job in jobs}
    present = dict(records_under(folders))
    for folder, (_, record) in sources.items():
        if record and folder.is_dir() and folder not in present and _unrecorded(folder, record):
            present[folder] = record | {"key": ""}
    owned, in_place, keys, leaving = [], set(), {job.key for job in jobs}, 0
    for folder, record in present.items():
        if stored_runs.altered_files(folder, record):
            _keep_altered(folder, record, home)
        elif folder in sources and sources[folder][1] == record:
            in_place.add(folder)
            continue
        leaving += bool(record["key"]) and record["key"] not in keys
        place = folder.relative_to(folders.runs).as_posix()
        owned += [f"{place}/{name}" for name in (*record["files"], "run.json")]
    with outputs.replacing(folders.runs, "train", owned) as new:
        for folder in sorted(sources.keys() - in_place):
            with stored_runs.run_lock(stored := sources[folder][0]):
                stored_runs.copy_run(stored, new / folder.relative_to(folders.runs))
    if leaving:
        log.warning(
            "%s: replaced %d runs of other settings, code or seeds in %s. The store keeps them.",
            *(plan.name, leaving, folders.runs),
        )


def finished_records(plan: Plan, out: Path, jobs: Sequence[Job]) -> list[stored_runs.Record]:
    """Raises `RunError`, with the cause, unless `runs/NAME/` holds the run of every job."""
    folders, complete = Folders(out, plan.name), []
    for job in jobs:
        record = stored_runs.finished(folder := folders.run(job.id), job.key)
        if not record or stored_runs.changed_reads(record, job.root):
            raise RunError(f"{folder} {_why_not(folder, job)}; run `rlrepro train` first")
        complete.append(record)
    return complete


def _why_not(folder: Path, job: Job) -> str:
    if record := stored_runs.record_in(folder):
        if altered := stored_runs.altered_files(folder, record):
            return f"is damaged: {altered[0]} is missing or changed"
        if record["key"] == job.key and (edits := stored_runs.changed_reads(record, job.root)):
            return f"was trained before what it read changed ({first_few(edits)})"
        if differences := from_record(record, job):
            return f"was trained from other settings or code ({first_few(differences)})"
    return "is missing or damaged"
