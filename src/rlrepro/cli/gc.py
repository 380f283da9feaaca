"""Frees the store of runs that this project has had, and that no experiment uses any more."""

import logging
import os
import shutil
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from filelock import Timeout

from rlrepro.errors import InputError, RunError
from rlrepro.experiments import revisions
from rlrepro.experiments.plan import state_folder
from rlrepro.migrations.runs import possible_keys
from rlrepro.planning.planner import make_plan
from rlrepro.planning.tuning import as_trained
from rlrepro.store import requests, stored_runs
from rlrepro.store.keys import jobs_of
from rlrepro.store.requests import Request
from rlrepro.workers.devices import with_devices
from rlrepro.workers.lineage import with_sources

log = logging.getLogger(__name__)


def _keys(folders: Iterable[str]) -> set[str]:
    return set(map(stored_runs.key_in, folders))  # other builds' copies of a used run stay too


def _asked_now(file: Path, out: Path) -> set[str] | None:
    try:
        plan = with_devices(as_trained(make_plan(file, out=out), out), out)
    except (InputError, RunError) as error:  # or which trials and winners it asks for is not known
        log.warning("Keeping every run that this experiment has used: %s", error)
        return None
    # An edit to rlrepro's source that is not certified yet must not cost the certified runs.
    certified = jobs_of(plan, as_certified=True)
    jobs = with_sources([*jobs_of(plan), *certified])
    return {*(job.key for job in jobs), *possible_keys(plan, certified)}


def _keys_in_use(own: list[Request], out: Path) -> set[str]:
    """What each experiment file that still exists asks for now, and asked for when last run."""
    existing = [request for request in own if Path(request["file"]).is_file()]
    keys = _keys(run["folder"] for request in existing for run in request["runs"])
    uses = {(Path(r["file"]), Path(r["out"]).resolve()) for r in existing}
    files = Path("experiments").rglob("[!.]*.yaml")
    listed = (file for file in files if file.stem not in ("dvc", "params"))
    for file, place in sorted(uses | {(file.resolve(), out.resolve()) for file in listed}):
        asked = _asked_now(file, place)
        history = (name for r in existing if Path(r["file"]) == file for name in r["history"])
        keys |= _keys(history) if asked is None else asked
    return keys


def _has_successor(home: Path, key: str, folder: Path) -> bool:
    present, record = stored_runs.locate(home, key)
    return bool(record) and present != folder


def _remove(folder: Path, dry_run: bool) -> int:
    """Gives its size. Raises `Timeout` if it is being trained."""
    lock = stored_runs.run_lock(folder)
    read_only = dry_run and not os.access(lock.lock_file, os.W_OK)
    with nullcontext() if read_only else lock.acquire(timeout=0):
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        if not dry_run:
            shutil.rmtree(folder)
    return size


def collect(out: Path, dry_run: bool, unclaimed: bool = False) -> None:
    home = state_folder(out)
    stored, every = stored_runs.folders_by_key(home), list(requests.remembered(home))
    own = [request for request in every if Path(request["project"]) == requests.this_project()]
    others = [request for request in every if request not in own]
    others = [r for r in others if not unclaimed or Path(r["file"]).is_file()]
    used = _keys_in_use(own, out) if stored else set()
    used |= (theirs := _keys(name for request in others for name in request["history"]))
    claimed = _keys(name for request in own for name in request["history"])
    is_shared = bool(others or os.environ.get("RLREPRO_HOME"))
    count = size = spared = 0
    for key, folders in stored.items():
        for folder in folders:
            is_replaced = f"-{stored_runs.REPLACED}-" in folder.name
            # Another project may still have what a shelved run read.
            is_spare = is_replaced or (
                f"-{stored_runs.SHELVED}-" in folder.name and key not in theirs
            )
            if key in used and not (is_spare and _has_successor(home, key, folder)):
                continue
            # Nothing shows whose it is, or which file asks for it, and it may be the only copy.
            is_unknown = key not in claimed and (
                is_shared or folder == stored_runs.pulled_folder(home, key)
            )
            if is_unknown and not unclaimed:
                spared += 1
                continue
            try:
                size += _remove(folder, dry_run)
            except Timeout:
                continue
            count += 1
            log.info("  %s", folder)
    if not dry_run:
        revisions.remove_unused(home)
    verb, total = "Would remove" if dry_run else "Removed", sum(map(len, stored.values()))
    log.info("%s %d of %d runs, %.1f MB.", verb, count, total, size / 1e6)
    if others:
        log.info("Other projects use this store. Each frees its own runs, from its own folder.")
    if spared:
        log.info("Kept %d runs that no experiment has claimed; --unclaimed removes them.", spared)
