"""The run store: where runs are trained, and from which finished ones are copied out."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from filelock import FileLock

from rlrepro.files import (
    file_digest,
    read_versioned,
    stays_inside,
    value_digest,
    write_atomically,
    write_json,
)
from rlrepro.store.defaults import training_settings
from rlrepro.store.keys import Job, build
from rlrepro.training.reads import lists

_OUTPUTS = (
    *("*.jsonl", "model.zip", "policy.json", "best/*", "snapshots/*/*"),
    *("output.txt", "trainer/**/*"),  # of a command
)
# What a folder's name ends in, after the key, if no build known here trained its run.
PULLED, REPLACED = "pulled", "replaced"
SHELVED = "read"  # after the build: the run read what has since changed, and may yet change back
FRESH = "fresh.json"  # in a run's folder: it was started afresh, so no older run stands in for it

Record = dict[str, Any]


def run_folder(home: Path, key: str) -> Path:
    """Where this build trains run `key`."""
    return home / "store" / f"{key}-{value_digest(build())[:6]}"


def pulled_folder(home: Path, key: str) -> Path:
    return home / "store" / f"{key}-{PULLED}"


def key_in(folder_name: str) -> str:
    return folder_name.partition("-")[0]


def folders_by_key(home: Path) -> dict[str, list[Path]]:
    stored: dict[str, list[Path]] = {}
    for folder in sorted((home / "store").glob("*")):
        if re.fullmatch(r"[0-9a-f]{24}-[\w-]+", folder.name) and folder.is_dir():
            stored.setdefault(key_in(folder.name), []).append(folder)
    return stored


def run_lock(folder: Path) -> FileLock:
    """Held while a run is written or removed. The system releases it if its process dies."""
    return FileLock(folder.parents[1] / "locks" / f"{folder.name}.lock")


def record_in(folder: Path) -> Record | None:
    """The content of `run.json`, if that is the record of a run."""
    try:
        record = read_versioned(folder / "run.json")
        inside = all(map(stays_inside, record["files"].keys()))
        return record if inside and re.fullmatch("[0-9a-f]{24}", record["key"]) else None
    except (OSError, json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError):
        return None


def altered_files(folder: Path, record: Record) -> list[str]:
    return [
        name
        for name, digest in record["files"].items()
        if not (folder / name).is_file() or file_digest(folder / name) != digest
    ]


def finished(folder: Path, key: str) -> Record | None:
    """The record of the run in `folder`, if that is run `key`, finished and undamaged."""
    record = record_in(folder)
    return record if record and record["key"] == key and not altered_files(folder, record) else None


def changed_reads(record: Record, root: Path = Path()) -> list[str]:
    """What the run read, and is no longer the same."""
    return lists.differences(record.get("reads", {}), root)


def with_shelved(folder: Path) -> Iterator[Path]:
    yield folder
    start, store = f"{folder.name}-{SHELVED}-", folder.parent
    names = os.listdir(store) if store.is_dir() else ()  # noqa: PTH208 - a glob is slower
    yield from sorted(store / name for name in names if name.startswith(start))


def locate(home: Path, key: str, root: Path = Path()) -> tuple[Path, Record | None]:
    """The folder that stands for run `key` here, with its record if it has finished.

    What it read in `root` must be unchanged. A pulled run will do, except in the image, which is
    the reference and trains its own.
    """
    own = run_folder(home, key)
    may_pull = not ((own / FRESH).exists() or os.environ.get("RLREPRO_IMAGE"))
    pulled = with_shelved(pulled_folder(home, key)) if may_pull else ()
    outdated = False
    for folder in chain(with_shelved(own), pulled):
        if not (record := finished(folder, key)):
            continue
        # Once one run shows that a read has changed, a run without a list is not trusted either.
        if not changed_reads(record, root) and ("reads" in record or not outdated):
            return folder, record
        outdated = True
    return own, None


def shelve(folder: Path) -> None:
    """Make room for a run that reads something else. The caller holds the folder's lock."""
    if record := record_in(folder):
        name = f"{folder.name}-{SHELVED}-{value_digest(record.get('reads'))[:8]}"
        set_aside(folder.with_name(name))
        folder.rename(folder.with_name(name))


def set_aside(folder: Path) -> None:
    """Empty a place in the store. A finished run stays, under another name, until `gc`."""
    if record := record_in(folder):
        name = f"{key_in(folder.name)}-{REPLACED}-{value_digest(record['files'])[:6]}"
        shutil.rmtree(folder.with_name(name), ignore_errors=True)
        folder.rename(folder.with_name(name))
    elif folder.exists():
        shutil.rmtree(folder)


def described(job: Job, summary: Record, files: dict[str, str]) -> Record:
    """The content of `run.json`."""
    record = {"format": 1, "key": job.key, "seed": job.id.seed, **summary}
    asked = {"settings": training_settings(job.settings), "depends_on": job.depends_on}
    return record | asked | {"files": files}


def seal(folder: Path, job: Job, summary: Record) -> None:
    """Mark a run as finished, and drop what only an unfinished one needs."""
    for partial in list(folder.rglob("*.partial")):
        if partial.relative_to(folder).parts[0] != "trainer":  # a command names its own files
            partial.unlink()
    files = sorted(file for pattern in _OUTPUTS for file in folder.glob(pattern) if file.is_file())
    digests = {file.relative_to(folder).as_posix(): file_digest(file) for file in files}
    write_json(folder / "run.json", described(job, summary, digests))
    shutil.rmtree(folder / "checkpoints", ignore_errors=True)


def copy_run(source: Path, target: Path) -> None:
    """The record goes last, so a copy that is cut short does not count as finished."""
    for name in read_versioned(source / "run.json")["files"]:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)
    write_atomically(target / "run.json", (source / "run.json").read_bytes())
