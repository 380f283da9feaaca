"""Runs that release 0.2.0 stored with a secret under `agent.variables`, and so in their keys."""

import logging
from collections.abc import Sequence
from pathlib import Path

from rlrepro.experiments.plan import Plan
from rlrepro.experiments.secrets import mask_file
from rlrepro.files import file_digest, write_atomically, write_json
from rlrepro.store import stored_runs
from rlrepro.store.differences import from_record
from rlrepro.store.keys import Job

log = logging.getLogger(__name__)


def take_over(plan: Plan, home: Path, jobs: Sequence[Job]) -> None:
    """Copy those of `jobs` to their present keys, once the file lists the variable as a secret."""
    stored = stored_runs.folders_by_key(home) if plan.experiment.secrets else {}
    new = {j.key: j for j in jobs if not any(map(stored_runs.record_in, stored.get(j.key, ())))}
    for folder in (f for folders in stored.values() for f in folders if new):
        record = stored_runs.record_in(folder) or {}
        variables = record.get("settings", {}).get("agent", {}).get("variables", {})
        moved = [variables.pop(name) for name in plan.experiment.secrets if name in variables]
        if (
            not moved
            or stored_runs.REPLACED in folder.name
            or stored_runs.altered_files(folder, record)
        ):
            continue
        for job in new.values():
            if job.id.seed == record["seed"] and not from_record(record, job):
                _copy(folder, record, job, moved)
                log.info("%s: took over %s, now without its secret.", plan.name, job.id)


def _copy(folder: Path, record: stored_runs.Record, job: Job, secrets: list[str]) -> None:
    target = folder.with_name(folder.name.replace(record["key"], job.key))
    with stored_runs.run_lock(target):
        for name in (*record["files"], "provenance.json"):
            if (folder / name).is_file():
                write_atomically(target / name, (folder / name).read_bytes())
        mask_file(target / "output.txt", filter(None, secrets))
        files = {name: file_digest(target / name) for name in record["files"]}
        write_json(target / "run.json", record | {"key": job.key, "files": files})
