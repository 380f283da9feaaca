"""Runs that start from other runs: which come first, and which have lost their source."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rlrepro.experiments.plan import Plan
from rlrepro.store import stored_runs
from rlrepro.store.keys import Job
from rlrepro.workers.pool import Pool
from rlrepro.workers.supervisor import Call

log = logging.getLogger(__name__)


def line_of(job: Job) -> Iterator[Job]:
    """The job, its source, the source of that, and so on."""
    yield job
    if job.source:
        yield from line_of(job.source)


def with_sources(jobs: Iterable[Job]) -> list[Job]:
    """One job for each key."""
    return list({one.key: one for job in jobs for one in line_of(job)}.values())


def generations(jobs: Sequence[Job]) -> list[list[Job]]:
    """Groups that can each be trained at once, after those before them."""
    keys, groups = {job.key for job in jobs}, dict[int, list[Job]]()
    for job in jobs:
        groups.setdefault(sum(one.key in keys for one in line_of(job)), []).append(job)
    return [groups[depth] for depth in sorted(groups)]


def in_order(pool: Pool, jobs: Sequence[Job], calls: Sequence[Call]) -> Iterator[tuple[int, Any]]:
    """As `pool.run` with a call for each job, but no job starts before its source has ended."""
    places = {job.key: place for place, job in enumerate(jobs)}
    for group in generations(jobs):
        own = [places[job.key] for job in group]
        for place, result in pool.run([calls[place] for place in own]):
            yield own[place], result


def sources_needed(
    plan: Plan, home: Path, jobs: Sequence[Job]
) -> tuple[list[Job], list[tuple[Plan, list[Job]]]]:
    """Of the jobs that the store lacks: further jobs of this plan, and jobs of other plans."""
    wanted, known = list(jobs), {job.id for job in jobs}
    others: dict[Path, tuple[Plan, list[Job]]] = {}
    for job in wanted:  # grows as the sources name theirs
        if job.source and not stored_runs.locate(home, job.key, job.root)[1]:
            start = plan.arm(*job.id[:2]).start
            if start and start.plan:
                others.setdefault(start.plan.file, (start.plan, []))[1].append(job.source)
            elif job.source.id not in known:
                known.add(job.source.id)
                wanted.append(job.source)
    return wanted[len(jobs) :], list(others.values())


def set_orphans_aside(home: Path, jobs: Sequence[Job]) -> None:
    """A source that does not repeat has other weights under the same key after `--fresh`."""
    orphans = set()
    for job in (job for group in generations(jobs) for job in group):
        if job.source is None:
            continue
        folder, record = stored_runs.locate(home, job.key, job.root)
        _, source = stored_runs.locate(home, job.source.key, job.root)
        replaced = record and source and source["weights"] != record["source_weights"]
        if replaced or (record and job.source.key in orphans):
            log.info("%s is trained again, since its source now has other weights.", job.id)
            orphans.add(job.key)
            with stored_runs.run_lock(folder):
                stored_runs.set_aside(folder)
