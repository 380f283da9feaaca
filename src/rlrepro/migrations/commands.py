"""Runs of other programs that release 0.2.0 stored.

It misread some of their logs, and their keys held any secret under `agent.variables`.
"""

import logging
from collections.abc import Sequence
from pathlib import Path

from rlrepro.errors import InputError
from rlrepro.experiments.plan import Plan
from rlrepro.experiments.secrets import mask_file
from rlrepro.files import file_digest, write_atomically, write_json
from rlrepro.store import stored_runs
from rlrepro.store.differences import from_record
from rlrepro.store.keys import Job
from rlrepro.training.engines.command.policy import OUTPUT, TRAINER

log = logging.getLogger(__name__)
_READS_LOGS_RIGHTLY = 2  # the behaviour version of `command` that these runs are brought to


def take_over(plan: Plan, home: Path, jobs: Sequence[Job]) -> None:
    """Copy those of `jobs` to their present keys, and read their logs again."""
    commands = [job for job in jobs if "command" in job.depends_on["behaviour"]]
    stored = stored_runs.folders_by_key(home) if commands else {}
    new = {j.key: j for j in commands if not any(map(stored_runs.record_in, stored.get(j.key, ())))}
    for folder in (f for folders in stored.values() for f in folders if new):
        record = stored_runs.record_in(folder) or {}
        versions = record.get("depends_on", {}).get("behaviour", {})
        if versions.get("command") != 1 or stored_runs.REPLACED in folder.name:
            continue
        versions["command"] = _READS_LOGS_RIGHTLY
        variables = record["settings"]["agent"].get("variables", {})
        moved = [variables.pop(name) for name in plan.experiment.secrets if name in variables]
        for job in new.values():
            same = job.id.seed == record["seed"] and not from_record(record, job)
            if same and not stored_runs.altered_files(folder, record):
                _copy(plan, folder, record, job, moved)


def _copy(
    plan: Plan, folder: Path, record: stored_runs.Record, job: Job, secrets: list[str]
) -> None:
    from rlrepro.training.engines.command.curves import read_curves  # it needs pandas

    try:
        curves = read_curves(folder / TRAINER, job.settings)
        curves.require_score()
    except InputError as error:
        log.warning("%s: %s runs again, since %s.", plan.name, job.id, error)
        return
    target = folder.with_name(folder.name.replace(record["key"], job.key))
    with stored_runs.run_lock(target):
        for name in (*record["files"], "provenance.json"):
            if (folder / name).is_file():
                write_atomically(target / name, (folder / name).read_bytes())
        mask_file(target / OUTPUT, filter(None, secrets))
        curves.write(target)
        files = {name: file_digest(target / name) for name in record["files"]}
        write_json(
            target / "run.json", record | curves.summary() | {"key": job.key, "files": files}
        )
    log.info("%s: took over %s from rlrepro 0.2.0.", plan.name, job.id)
