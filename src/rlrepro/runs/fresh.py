"""A fresh start: remembered until its command ends, so that no old run mixes with the new ones."""

import logging
import uuid
from collections.abc import Sequence
from pathlib import Path

from rlrepro.experiments.plan import Plan, state_folder
from rlrepro.files import read_json, write_json
from rlrepro.runs import requests, store
from rlrepro.runs.keys import Job

log = logging.getLogger(__name__)


def start_afresh(plan: Plan, out: Path, jobs: Sequence[Job], asked: bool) -> None:
    """Set the old runs of `jobs` aside if `asked`, and complete a start that was cut short."""
    home, pending = state_folder(out), requests.last_request(plan, out).get("fresh")
    if pending:
        log.info("%s: continuing the fresh start that was interrupted.", plan.name)
    if asked:
        stored = store.folders_by_key(home)
        pending = pending or {"token": uuid.uuid4().hex, "has_old_run": {}}
        pending["has_old_run"] = {j.key: j.key in stored for j in jobs} | pending["has_old_run"]
        requests.update(plan, out, fresh=pending)
    if pending:
        for key in (key for key, old in pending["has_old_run"].items() if old):
            _restart(store.run_folder(home, key), {"format": 1, "token": pending["token"]})


def _restart(folder: Path, mark: dict[str, object]) -> None:
    with store.run_lock(folder):
        if not ((folder / store.FRESH).is_file() and read_json(folder / store.FRESH) == mark):
            for old in list(store.with_shelved(folder)):
                if (record := store.record_in(old)) and store.changed_reads(record):
                    if old == folder:
                        store.shelve(old)
                else:
                    store.set_aside(old)
            write_json(folder / store.FRESH, mark)


def end_fresh_start(plan: Plan, out: Path) -> None:
    if requests.last_request(plan, out).get("fresh"):
        requests.update(plan, out, fresh=None)
