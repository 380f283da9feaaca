"""Runs of earlier releases. The keys of 0.1.0 hashed source bytes and every default."""

import hashlib
import importlib.metadata
import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from rlrepro.experiments.imports import source_of
from rlrepro.experiments.plan import Arm, Folders, Plan, state_folder
from rlrepro.experiments.settings import Settings
from rlrepro.experiments.sources import CLUTTER
from rlrepro.files import (
    file_digest,
    read_json,
    read_json_object,
    read_versioned,
    value_digest,
    write_atomically,
    write_json,
)
from rlrepro.store import requests, stored_runs
from rlrepro.store.defaults import differs, filtered, training_settings
from rlrepro.store.keys import Job, key_of
from rlrepro.store.output_runs import records_under, take_back

log = logging.getLogger(__name__)
_LIBRARIES = ("box2d", "gymnasium", "llvmlite", "numba", "numpy", "stable_baselines3", "torch")
# That release's own code, as its keys covered it. It is version 1 of every behaviour.
_CODE = {
    "agents": "f3b7106f2964daf6",
    "environments": "713944ee630a427c",
    "training": "dac07e7ac1e2dfce",
    "evaluation/episodes.py": "86c3192c657508f8",
    "experiments/seeds.py": "2038396dd0c92f74",
}
_SETTINGS = Path(__file__).with_name("first_settings.json")  # the keys that each record had


def _bytes_digest(path: Path, pattern: str) -> str:
    if not path.is_dir():
        return file_digest(path)[:16]
    files = {file.relative_to(path): file for file in path.rglob(pattern) if file.is_file()}
    lines = sorted(
        f"{name.as_posix()} {file_digest(file)}"
        for name, file in files.items()
        if CLUTTER.isdisjoint(name.parts)
    )
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]


def _dumped(settings: Settings) -> Any:
    """As that release dumped them. A later key stays only if it is set, and so matches nothing."""
    had = read_json(_SETTINGS)

    def keeps(label: str, key: str, value: Any) -> bool:
        return key in had.get(label, ()) or differs(label, key, value)

    return filtered(settings, training_settings(settings), keeps)


def _named_modules(arm: Arm) -> dict[str, Path]:
    outside = (p for p in arm.import_paths if p.replace(":", ".").split(".")[0] not in _LIBRARIES)
    return {name: file for name, file in map(source_of, outside) if file.name and file.exists()}


def _versions(names: Sequence[str]) -> dict[str, str]:
    versions = {}
    for name in set(names) - {"rlrepro"}:
        with suppress(importlib.metadata.PackageNotFoundError):  # a project's own module
            versions[name] = importlib.metadata.version(name).partition("+")[0]
    return versions


def _former_keys(plan: Plan, jobs: Sequence[Job]) -> dict[str, str]:
    """By each job's key, the key that release 0.1.0 gave the same run, if it behaved the same."""
    digest_of, experiment = cache(_bytes_digest), plan.experiment

    @cache
    def arm_digest(name: str, task: str) -> str:
        arm = plan.arm(name, task)
        modules = _named_modules(arm)
        sources = {module: digest_of(file, "*.py") for module, file in modules.items()}
        sources |= {path.as_posix(): digest_of(path, "*") for path in map(Path, experiment.inputs)}
        packages = [module.split(".")[0] for module in modules]
        libraries = _versions([*_LIBRARIES, *packages, *experiment.libraries])
        asked = {"settings": _dumped(arm.settings), "sources": sources}
        return value_digest(asked | {"libraries": libraries, "code": _CODE})

    return {
        job.key: key_of(arm_digest(job.id.arm, job.id.task), job.id.seed)
        for job in jobs
        if "uncertified source" not in job.depends_on
        and set(job.depends_on["behaviour"].values()) == {1}
    }


def possible_keys(plan: Plan, jobs: Sequence[Job]) -> set[str]:
    """Every key under which the runs of `jobs` may be stored."""
    return {*(job.key for job in jobs), *_former_keys(plan, jobs).values()}


def _present_key(home: Path, key: str) -> str:
    """The key under which the store has taken a run over, or else `key` itself."""
    file = home / "taken-over" / key
    return file.read_text(encoding="utf-8") if file.is_file() else key


def original_name(folder: Path) -> str:
    """That which a run's folder had when it came into the store."""
    key, taken = stored_runs.key_in(folder.name), folder.parents[1] / "taken-over"
    former = _by_present_key(taken, taken.stat().st_mtime_ns) if taken.is_dir() else {}
    return folder.name.replace(key, former.get(key, key))


@lru_cache(maxsize=1)
def _by_present_key(taken: Path, _changed: int) -> dict[str, str]:
    return {_present_key(taken.parent, file.name): file.name for file in taken.glob("[!.]*")}


def _same_libraries(folder: Path, job: Job) -> bool:
    """Its key missed libraries such as MuJoCo, but its provenance lists them all."""
    file = folder / "provenance.json"
    wanted = job.depends_on["libraries"]
    return all(
        wanted.get(canonicalize_name(name or "")) in (None, str(version).partition("+")[0])
        for attempt in (read_versioned(file)["attempts"] if file.is_file() else ())
        for name, version in attempt["libraries"].items()
    )


def take_over(plan: Plan, out: Path, jobs: Sequence[Job]) -> None:
    """Give the runs of `jobs` their present keys, in the store and in `runs/NAME/`.

    Each step is one rename, and the next call goes on from wherever a kill left off.
    """
    folders, home = Folders(out, plan.name), state_folder(out)
    _rename_note(plan, out)
    outputs = {f: r["key"] for f, r in records_under(folders) if "depends_on" not in r}
    if any(_present_key(home, key) == key for key in outputs.values()):
        take_back(folders)
    _move_in_store(plan, home, jobs)
    by_key = {job.key: job for job in jobs}
    for folder, former in outputs.items():
        if job := by_key.get(_present_key(home, former)):
            _rewrite_record(folder, job)


def _rename_note(plan: Plan, out: Path) -> None:
    """Format 1 had one note for each name, whatever the project and the output folder."""
    present = requests.note_of(plan, out)
    former = present.with_name(f"{plan.name}.json")
    if read_json_object(former).get("file") == str(plan.file.resolve()) and not present.exists():
        former.rename(present)


def _move_in_store(plan: Plan, home: Path, jobs: Sequence[Job]) -> None:
    """Finished or not."""
    stored = stored_runs.folders_by_key(home)
    new = {job.key: job for job in jobs if not stored_runs.run_folder(home, job.key).exists()}
    taken = set()
    for key, former in _former_keys(plan, list(new.values()) if stored else ()).items():
        for folder in stored.get(former, ()):
            job, target = new[key], folder.with_name(folder.name.replace(former, key))
            # A former key missed imported modules, so once taken over it cannot follow an edit.
            if _present_key(home, former) in (former, key) and _same_libraries(folder, job):
                with stored_runs.run_lock(folder), stored_runs.run_lock(target):
                    if folder.exists() and not target.exists():
                        write_atomically(home / "taken-over" / former, key)
                        _rewrite_record(folder, job)
                        folder.rename(target)
                        taken.add(key)
    if taken:
        log.info("%s: took over %d runs from rlrepro 0.1.0.", plan.name, len(taken))
        _warn_of_unchecked(plan, [new[key] for key in taken])


def _rewrite_record(folder: Path, job: Job) -> None:
    if record := stored_runs.record_in(folder):
        asked = ("format", "key", "seed", "settings", "depends_on", "files")
        summary = {name: value for name, value in record.items() if name not in asked}
        write_json(folder / "run.json", stored_runs.described(job, summary, record["files"]))


def _warn_of_unchecked(plan: Plan, jobs: Sequence[Job]) -> None:
    unchecked = set()
    for arm in (plan.arm(*place) for place in {job.id[:2] for job in jobs}):
        named = (*_named_modules(arm).values(), *map(Path, plan.experiment.inputs))
        covered = {path.resolve() for path in named}
        unchecked |= {
            name
            for name, source in arm.sources.items()
            if covered.isdisjoint((source.path.resolve(), *source.path.resolve().parents))
            and not name.startswith("rlrepro/")
        }
    if unchecked:
        log.warning(
            "That release kept no record of %s. If you have edited such a module since those runs "
            "were trained, run again with --fresh.",
            ", ".join(sorted(unchecked)),
        )


def point_out_unwatched(plan: Plan, out: Path, records: Sequence[stored_runs.Record]) -> None:
    """Say once that runs of 0.1.0 and 0.2.0 have no list of reads, which nothing can give them."""
    count = sum("reads" not in record for record in records)
    if count and not requests.last_request(plan, out).get("told_of_unwatched"):
        log.warning(
            "%s: an earlier release stored %d of these runs, with no list of what they read. They "
            "stay in use, so an edit to a file outside `inputs:` goes unnoticed. --fresh trains "
            "them again, with a list.",
            *(plan.name, count),
        )
        requests.update(plan, out, told_of_unwatched=True)
