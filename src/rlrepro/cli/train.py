"""The train stage: finish in the store every run that is needed, then copy them to `runs/`."""

import logging
from pathlib import Path

from rlrepro.cli.filling import Rounds, gather
from rlrepro.cli.searching import Searches, in_words
from rlrepro.experiments.plan import Folders, Plan, state_folder
from rlrepro.experiments.tuning import from_json
from rlrepro.files import Json, value_digest
from rlrepro.formatting import on_task
from rlrepro.planning import tuning
from rlrepro.planning.looks import follow_looks
from rlrepro.planning.registering import recording
from rlrepro.results.scoring import Scorer, Tables
from rlrepro.store import requests, stored_runs
from rlrepro.store.keys import Job, jobs_of
from rlrepro.store.output_runs import replace_runs
from rlrepro.tracking import rounds
from rlrepro.tracking.activity import at_work
from rlrepro.workers.devices import with_devices
from rlrepro.workers.pool import Pool

log = logging.getLogger(__name__)


def train(plan: Plan, out: Path, pool: Pool, fresh: bool = False) -> Plan:
    """Gives the plan that it trained, in which the tuned arms have their winners' values."""
    _point_out_namesakes(plan, out)
    folders, home = Folders(out, plan.name), state_folder(out)
    untuned = [job for job in jobs_of(plan) if job.id.arm not in plan.tunings]
    gather(plan, out, untuned)
    requests.start_afresh(plan, out, untuned, fresh)
    if tuned := _tune(plan, out, pool) if plan.tunings else {}:
        plan = with_devices(tuning.with_winners(plan, from_json(tuned["tuned"])), out)
        requests.set_old_runs_aside(
            plan, out, jobs_of(plan), requests.is_starting_afresh(plan, out)
        )
    every = jobs_of(plan)
    scorer = Scorer(plan, pool, home)
    judged: list[Json] = []
    question = plan.experiment.model_dump(mode="json", exclude={"tracking", "cluster"})
    with at_work(home, plan.name, plan.file, out) as activity:
        activity.note(asked=value_digest([question, [job.key for job in every]]))

    def train_and_score(jobs: list[Job]) -> Tables:
        look = rounds.of_look(plan, jobs, every, judged) if plan.experiment.is_sequential else None
        with recording(plan, out, jobs):
            # Revisions take turns, since runs that differ only in what they read share a key.
            filling = Rounds(out, pool, explain=not scorer.tables)
            for root in dict.fromkeys(job.root for job in jobs):
                filling.fill(plan, [job for job in jobs if job.root == root], look)
        if not look:
            return {}
        return scorer.score(jobs, [stored_runs.locate(home, j.key, j.root)[0] for j in jobs])

    def looked(hypotheses: list[Json]) -> None:
        judged[:] = hypotheses
        for standing in rounds.standings(judged):
            log.info("  %s: %s.", standing.name, standing.text)

    needed, _ = follow_looks(plan, out, every, train_and_score, looked)
    if plan.experiment.is_sequential:
        rounds.announce(plan, out, rounds.after_looks(plan, needed, judged))
    replace_runs(plan, out, needed)
    tuning.replace_record(folders, tuned)
    return plan


def _tune(plan: Plan, out: Path, pool: Pool) -> Json:
    """The record of the searches. A current one in `runs/` will do, as after `dvc pull`."""
    inputs, afresh = tuning.tuning_inputs(plan), requests.is_starting_afresh(plan, out)
    if not afresh and (record := tuning.current_record(inputs, Folders(out, plan.name))):
        return record
    filling = Rounds(out, pool)

    def train_trials(trials: Plan, jobs: list[Job], now: rounds.Round) -> dict[str, Path]:
        requests.set_old_runs_aside(plan, out, jobs, afresh)
        return filling.fill(trials, jobs, now)

    searches = Searches(plan, out, train_trials)
    found = searches.of_tuned_arms()
    rounds.announce(searches.of_trials, out, searches.last)
    for arm, own in found.items():
        for part in own.parts:
            log.info("%s is tuned to %s.", on_task(arm, part), in_words(own.values_on(part)))
    return tuning.record_of(inputs, found, searches.reads)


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
