"""In words, how two records of settings, files and libraries differ."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rlrepro.experiments.secrets import MASK, holds_secret
from rlrepro.experiments.settings import Settings
from rlrepro.files import value_digest
from rlrepro.migrations import notes
from rlrepro.store import stored_runs
from rlrepro.store.certificate import UNCERTIFIED
from rlrepro.store.defaults import training_settings
from rlrepro.store.keys import Job

MAX_SHOWN = 4
NEAR = 3  # settings that may differ


def changes(then: Any, now: Any, path: str = "") -> Iterator[str]:
    """
    >>> list(changes({"agent": {"gamma": 0.9, "tau": 1}}, {"agent": {"gamma": 0.8, "tau": 1}}))
    ['agent.gamma was 0.9, and is 0.8']
    """
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then | now:
            yield from changes(then.get(key), now.get(key), f"{path}.{key}".lstrip("."))
    elif then != now:
        yield f"{path} was {_shown(path, then)}, and is {_shown(path, now)}"


def _shown(path: str, value: Any) -> str:
    if value is None:
        return "absent"
    return MASK if holds_secret({path: value}) else str(value)[:80]


def first_few(lines: Sequence[str]) -> str:
    more = f"; and {len(lines) - MAX_SHOWN} more" if len(lines) > MAX_SHOWN else ""
    return "; ".join(lines[:MAX_SHOWN]) + more


def read_otherwise(lines: Sequence[str]) -> str:
    """Why what a worker has just finished is of no use."""
    return (
        f"it read something else than the command finds ({first_few(lines)}); leave that alone "
        "while the command is at work, and on a cluster give the workers the same variables"
    )


def _with_later_defaults(then: Any) -> Any:
    """Stored settings lack the keys that were added since."""
    try:
        return training_settings(Settings.model_validate(then))
    except ValueError:
        return then


def from_record(record: stored_runs.Record, job: Job) -> list[str]:
    """Why the run of `record` is not that of `job`, whatever their seeds."""
    settings = training_settings(job.settings)
    lines = list(changes(_with_later_defaults(record.get("settings")), settings))
    if reason := notes.why_unusable(record):
        return lines or [reason]
    then, now = record["depends_on"], job.depends_on
    edited = {name for name, _ in then["sources"].items() ^ now["sources"].items()}
    lines += [f"the file {name} differs" for name in sorted(edited)]
    lines += (f"the library {line}" for line in changes(then["libraries"], now["libraries"]))
    shared = then["behaviour"].keys() & now["behaviour"].keys()
    for part in sorted(shared):
        lines += changes(then["behaviour"][part], now["behaviour"][part], f"the version of {part}")
    if then.get("init_from") != now.get("init_from"):
        lines.append("the run that it starts from differs")
    if then.get(UNCERTIFIED) != now.get(UNCERTIFIED):
        lines.append("rlrepro's training source was edited and not certified")
    return lines or list(changes(then, now))


def _is_near(record: stored_runs.Record, job: Job) -> bool:
    then = _with_later_defaults(record.get("settings"))
    lines = list(changes(then, training_settings(job.settings)))
    other_kind = any(line.startswith(("env.id was", "agent.algorithm was")) for line in lines)
    return len(lines) <= NEAR and not other_kind


def from_nearest(home: Path, jobs: Sequence[Job]) -> Iterator[tuple[Job, str]]:
    """For one job of each arm and task, what keeps the most similar stored run from serving.

    Nothing is said of a job that only has a new seed, has already begun, or has no run near it.
    """
    stored, kinds = stored_runs.folders_by_key(home), {}
    for record in filter(None, (stored_runs.record_in(folders[0]) for folders in stored.values())):
        kinds[value_digest([record.get("settings"), record.get("depends_on")])] = record
    for job in {job.id[:2]: job for job in jobs}.values():
        twins = filter(None, map(stored_runs.record_in, stored.get(job.key, ())))
        changed = (stored_runs.changed_reads(twin, job.root) for twin in twins)
        if edits := min(filter(None, changed), key=len, default=None):
            yield job, first_few(edits)
        elif stored_runs.run_folder(home, job.key).exists():
            continue
        elif job.key in stored:
            yield job, "another build of Python or torch trained it, or it was pulled"
        else:
            near = (from_record(record, job) for record in kinds.values() if _is_near(record, job))
            if nearest := min(near, key=len, default=None):
                yield job, first_few(nearest)
