"""The train stage: finish in the store every run that is needed, then copy them to `runs/`."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError, RunError
from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.plan import Folders, Plan, state_folder
from rlrepro.files import Json, value_digest, write_json
from rlrepro.migrations import commands
from rlrepro.migrations import runs as migration
from rlrepro.planning.looks import follow_looks, is_sequential
from rlrepro.planning.registering import recording
from rlrepro.results.scoring import Scorer, Tables
from rlrepro.store import provenance, requests, stored_runs
from rlrepro.store.differences import from_nearest, read_otherwise
from rlrepro.store.keys import Job, jobs_of
from rlrepro.store.output_runs import replace_runs, take_back
from rlrepro.store.requests import start_afresh
from rlrepro.tracking import rounds
from rlrepro.tracking.activity import at_work
from rlrepro.tracking.monitor import Watched, monitor
from rlrepro.tracking.status import Status
from rlrepro.workers import lineage
from rlrepro.workers.pool import Pool
from rlrepro.workers.supervisor import Call, Failure, call_for

log = logging.getLogger(__name__)
MAX_EXPLAINED = 10  # arms whose missing runs are explained


def train(plan: Plan, out: Path, pool: Pool, fresh: bool = False) -> None:
    home, every = state_folder(out), jobs_of(plan)
    _point_out_namesakes(plan, out)
    _gather(plan, out, every)
    start_afresh(plan, out, every, fresh)
    scorer = Scorer(plan, pool, home)
    judged: list[Json] = []
    question = plan.experiment.model_dump(mode="json", exclude={"tracking", "cluster"})
    with at_work(home, plan.name, plan.file, out) as activity:
        activity.note(asked=value_digest([question, [job.key for job in every]]))

    def train_and_score(jobs: list[Job]) -> Tables:
        look = rounds.of_look(plan, jobs, every, judged) if is_sequential(plan) else None
        with recording(plan, out, jobs):
            # Revisions take turns, since runs that differ only in what they read share a key.
            done: list[Job] = []
            for root in dict.fromkeys(job.root for job in jobs):
                own, explain = [job for job in jobs if job.root == root], not scorer.tables
                fill_store(plan, out, own, pool, explain=explain, earlier=done, during=look)
                done += own
        if not look:
            return {}
        return scorer.score(jobs, [stored_runs.locate(home, j.key, j.root)[0] for j in jobs])

    def looked(hypotheses: list[Json]) -> None:
        judged[:] = hypotheses
        for standing in rounds.standings(judged):
            log.info("  %s: %s.", standing.name, standing.text)

    needed, _ = follow_looks(plan, out, every, train_and_score, looked)
    if is_sequential(plan):
        rounds.announce(plan, out, rounds.after_looks(plan, needed, judged))
    replace_runs(plan, out, needed)


def _gather(plan: Plan, out: Path, jobs: Sequence[Job]) -> None:
    """Have the store hold every run that there is of `jobs`, under its key."""
    migration.take_over(plan, out, jobs)
    take_back(Folders(out, plan.name))
    commands.take_over(plan, state_folder(out), jobs)


def _point_out_namesakes(plan: Plan, out: Path) -> None:
    for request in requests.remembered(state_folder(out)):
        other, place = Path(request["file"]), Path(request["out"])
        is_namesake = request["name"] == plan.name and other != plan.file.resolve()
        if is_namesake and other.is_file() and place.resolve() == out.resolve():
            log.warning(
                "%s has the name of %s, and so replaces its results and report. The store keeps "
                "the runs of both. To keep both reports, rename one file or use --out.",
                *(plan.file, other),
            )


def _check(plan: Plan, jobs: Sequence[Job], pool: Pool) -> None:
    checked = list({job.id[:2]: job for job in jobs}.values())
    # Idle workers check too, so that they import torch now and not when their first run is due.
    checked += [job for job in jobs if job not in checked][: max(0, pool.width() - len(checked))]
    calls = [call_for(job.settings, "rlrepro.workers.calls:check", job) for job in checked]
    for place, result in pool.run(calls):
        # Any other failure is left to the runs, which it may not all strike.
        if isinstance(result, Failure) and result.bad_input:
            run = checked[place].id
            on_task = f" on task {run.task}" if run.task else ""
            raise InputError(f"{plan.file}: arms.{run.arm}{on_task}: {result.message}")


def fill_store(
    plan: Plan,
    out: Path,
    jobs: Sequence[Job],
    pool: Pool,
    *,
    explain: bool = False,
    earlier: Sequence[Job] = (),
    as_sources: bool = False,
    during: rounds.Round | None = None,
) -> dict[str, Path]:
    """Train the jobs of one revision that the store lacks, and give each one's folder by its key.

    If any run fails, the others finish before it raises. `earlier` jobs are still wanted too.
    The runs that they start from come first. `as_sources` says that another plan asks for them.
    """
    home = state_folder(out)
    lineage.set_orphans_aside(home, jobs)
    sources, of_other_plans = lineage.sources_needed(plan, home, jobs)
    jobs = [*jobs, *sources]
    for other, wanted in of_other_plans:
        _gather(other, out, wanted)
        fill_store(other, out, wanted, pool, explain=explain, as_sources=True)
    asked = [*earlier, *jobs]
    roots = {job.key: job.root for job in asked}
    located = {key: stored_runs.locate(home, key, root) for key, root in roots.items()}
    folders = {key: folder for key, (folder, _) in located.items()}
    lacking: dict[str, list[Job]] = {}
    for job in jobs:
        if located[job.key][1] is None:
            lacking.setdefault(job.key, []).append(job)
    if not as_sources:
        rounds.announce(plan, out, during, [] if lacking else [f.name for f in folders.values()])
        requests.remember(plan, out, asked, folders)
    if during:
        log.info("%s: this is %s. %s", plan.name, during.title, during.outlook)
    stored = len(folders) - len(lacking)
    log.info("%s: %d runs already stored, %d to train.", plan.name, stored, len(lacking))
    if not as_sources:
        migration.point_out_unwatched(plan, out, [r for _, r in located.values() if r])
    if explain and lacking:
        todo = [twins[0] for twins in lacking.values()]
        for job, difference in islice(from_nearest(home, todo), MAX_EXPLAINED):
            log.info("  %s, against the nearest stored run: %s.", job.id, difference)
    if lacking:
        done = [
            Status(Watched(job.id, folders[job.key]), "finished", record["steps"], 1.0)
            for job in asked
            if (record := located[job.key][1])
        ]
        _train(plan, home, lacking, folders, pool, done, during.title if during else "")
    return folders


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


def _train(
    plan: Plan,
    home: Path,
    lacking: dict[str, list[Job]],
    folders: dict[str, Path],
    pool: Pool,
    stored: Sequence[Status],
    title: str,
) -> None:
    todo = [twins[0] for twins in lacking.values()]
    root, commit = todo[0].root, todo[0].settings.revision
    _check(plan, todo, pool)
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
