"""Filling the store: training the runs that it lacks, at once or round by round."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError, RunError
from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.plan import Folders, Plan, RunId, state_folder
from rlrepro.files import write_json
from rlrepro.migrations import commands
from rlrepro.migrations import runs as migration
from rlrepro.planning.checks import place_of
from rlrepro.store import provenance, requests, stored_runs
from rlrepro.store.differences import from_nearest, read_otherwise
from rlrepro.store.keys import Job
from rlrepro.store.output_runs import take_back
from rlrepro.tracking.monitor import monitor
from rlrepro.tracking.rounds import Round, announce
from rlrepro.tracking.status import Status, Watched
from rlrepro.workers import lineage
from rlrepro.workers.pool import Pool
from rlrepro.workers.supervisor import Call, Failure, call_for

log = logging.getLogger(__name__)
MAX_EXPLAINED = 10  # arms whose missing runs are explained


class RefusedError(InputError):
    """Workers could not build the models of some arms, and nothing was trained."""

    def __init__(self, file: Path, reasons: dict[RunId, str]) -> None:
        run, reason = next(iter(reasons.items()))
        super().__init__(f"{file}: {place_of(run.arm, run.task)}: {reason}")
        self.reasons = reasons


@dataclass(frozen=True)
class _Stock:
    """What the store holds of some jobs. The mappings are by key."""

    jobs: list[Job]
    folders: dict[str, Path]
    records: dict[str, stored_runs.Record | None]
    lacking: dict[str, list[Job]]

    @property
    def todo(self) -> list[Job]:
        return [twins[0] for twins in self.lacking.values()]

    def __str__(self) -> str:
        stored = len(self.folders) - len(self.lacking)
        return f"{stored} runs already stored, {len(self.lacking)} to train"


def gather(plan: Plan, out: Path, jobs: Sequence[Job]) -> None:
    """Have the store hold every run that there is of `jobs`, under its key."""
    migration.take_over(plan, out, jobs)
    take_back(Folders(out, plan.name))
    commands.take_over(plan, state_folder(out), jobs)


def fill_store(plan: Plan, out: Path, jobs: Sequence[Job], pool: Pool) -> dict[str, Path]:
    """Train the jobs of one revision that the store lacks, and give each one's folder by its key.

    It leaves no note that the plan asked for them, so it suits runs that serve another plan.
    """
    stock = _take_stock(plan, out, jobs, pool)
    log.info("%s: %s.", plan.name, stock)
    _train(plan, state_folder(out), stock, pool)
    return stock.folders


@dataclass
class Rounds:
    """Fills the store for an experiment or a search, which `watch` and `gc` then know of."""

    out: Path
    pool: Pool
    explain: bool = False  # say how the runs to train differ from the nearest stored ones
    earlier: list[Job] = field(default_factory=list)

    def fill(self, plan: Plan, jobs: Sequence[Job], now: Round | None) -> dict[str, Path]:
        """As `fill_store`. The jobs of earlier calls are still wanted too."""
        out, home = self.out, state_folder(self.out)
        stock = _take_stock(plan, out, jobs, self.pool, self.earlier)
        announce(plan, out, now, [] if stock.lacking else [f.name for f in stock.folders.values()])
        requests.remember(plan, out, stock.jobs, stock.folders)
        if now:
            log.info("%s: this is %s. %s", plan.name, now.title, now.outlook)
        log.info("%s: %s.", plan.name, stock)
        migration.point_out_unwatched(plan, out, list(filter(None, stock.records.values())))
        if self.explain and stock.lacking:
            for job, difference in islice(from_nearest(home, stock.todo), MAX_EXPLAINED):
                log.info("  %s, against the nearest stored run: %s.", job.id, difference)
        _train(plan, home, stock, self.pool, now.title if now else "")
        self.earlier += jobs
        return stock.folders


def _take_stock(
    plan: Plan, out: Path, jobs: Sequence[Job], pool: Pool, earlier: Sequence[Job] = ()
) -> _Stock:
    """With the runs that the jobs start from. Those of other plans are trained first."""
    home = state_folder(out)
    lineage.set_orphans_aside(home, jobs)
    sources, of_other_plans = lineage.sources_needed(plan, home, jobs)
    for other, wanted in of_other_plans:
        gather(other, out, wanted)
        fill_store(other, out, wanted, pool)
    asked = list({job.id: job for job in (*earlier, *jobs, *sources)}.values())
    roots = {job.key: job.root for job in asked}
    located = {key: stored_runs.locate(home, key, root) for key, root in roots.items()}
    lacking: dict[str, list[Job]] = {}
    for job in (*jobs, *sources):
        if located[job.key][1] is None:
            lacking.setdefault(job.key, []).append(job)
    folders = {key: folder for key, (folder, _) in located.items()}
    return _Stock(asked, folders, {key: record for key, (_, record) in located.items()}, lacking)


def check_buildable(plan: Plan, jobs: Sequence[Job], pool: Pool) -> None:
    checked = list({job.id[:2]: job for job in jobs}.values())
    # Idle workers check too, so that they import torch now and not when their first run is due.
    checked += [job for job in jobs if job not in checked][: max(0, pool.width() - len(checked))]
    calls = [call_for(job.settings, "rlrepro.workers.calls:check", job) for job in checked]
    refusals = {
        checked[place].id: result.message
        for place, result in sorted(pool.run(calls), key=lambda entry: entry[0])
        # Any other failure is left to the runs, which it may not all strike.
        if isinstance(result, Failure) and result.bad_input
    }
    if refusals:
        raise RefusedError(plan.file, refusals)


def _commands_tried_first(
    pool: Pool, jobs: Sequence[Job], calls: Sequence[Call]
) -> Iterator[tuple[int, Any]]:
    """A command's further seeds wait for its first, which may fail as all of them would."""
    commands: dict[tuple[str, str], list[int]] = {}
    for place, job in enumerate(jobs):
        if isinstance(job.settings.agent, CommandSettings):
            commands.setdefault(job.id[:2], []).append(place)
    at_once = max(1, pool.width() // len(commands)) if commands else 0
    waiting = {place for places in commands.values() for place in places[at_once:]}
    hopeless = set()

    def run(places: list[int]) -> Iterator[tuple[int, Any]]:
        chosen = [jobs[place] for place in places], [calls[place] for place in places]
        return ((places[n], result) for n, result in lineage.in_order(pool, *chosen))

    first = set(range(len(jobs))) - waiting
    for place, result in run(sorted(first, key=lambda p: (jobs[p].id[:2] not in commands, p))):
        if isinstance(result, Failure) and result.bad_input:
            hopeless.add(jobs[place].id[:2])
        yield place, result
    yield from run([place for place in sorted(waiting) if jobs[place].id[:2] not in hopeless])


def _train(plan: Plan, home: Path, stock: _Stock, pool: Pool, title: str = "") -> None:
    """If any run fails, the others finish before it raises."""
    lacking, folders = stock.lacking, stock.folders
    if not (todo := stock.todo):
        return
    stored = [
        Status(Watched(job.id, folders[job.key]), "finished", record["steps"], 1.0)
        for job in stock.jobs
        if (record := stock.records[job.key])
    ]
    root, commit = todo[0].root, todo[0].settings.revision
    check_buildable(plan, todo, pool)
    for folder in (folders[job.key] for job in todo):  # or it would be shown as finished
        if (record := stored_runs.record_in(folder)) and stored_runs.changed_reads(record, root):
            with stored_runs.run_lock(folder):
                stored_runs.shelve(folder)
    origin, failures = provenance.origin(commit), {}
    calls = [
        call_for(job.settings, "rlrepro.workers.calls:train_run", job, folders[job.key], origin)
        for job in todo
    ]
    watched = [Watched(job.id, folders[job.key]) for twins in lacking.values() for job in twins]
    untried = len(todo)
    with monitor(plan, watched, home, stored, title) as watcher:
        for place, result in _commands_tried_first(pool, todo, calls):
            key, untried = todo[place].key, untried - 1
            summary = {} if isinstance(result, Failure) else result
            if edits := stored_runs.changed_reads(summary, root):
                result = Failure(read_otherwise(edits))
            if isinstance(result, Failure):
                failures[place] = _record(result, todo[place], folders[key])
            elif result["status"] == "diverged":
                log.warning("%s diverged: %s.", todo[place].id, result["note"])
            for job in lacking[key]:
                if isinstance(result, Failure):
                    watcher.failed(job.id, result.message)
                else:
                    watcher.finished(job.id)
    if failures:
        head = f"{len(failures)} of {len(folders)} runs failed, so there is no verdict:"
        tail = "The other runs are stored. The same command continues from the last checkpoints."
        if untried:
            tail = f"Further seeds would fail alike, so {untried} more did not start. {tail}"
        raise RunError("\n".join([head, *(failures[place] for place in sorted(failures)), tail]))


def _record(failure: Failure, job: Job, folder: Path) -> str:
    line = f"  {job.id}: {failure.message}"
    with suppress(OSError):  # the failure may be a full disk
        record = {"format": 1, "message": failure.message, "traceback": failure.details}
        write_json(folder / "failure.json", record)
        if failure.details:
            line += f"\n    traceback in {folder / 'failure.json'}"
    return line
