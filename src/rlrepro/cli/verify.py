"""Proof of a result: train again from nothing, and compare with what `results/` records."""

import logging
import math
import random
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from rlrepro.analysis.registration import Registration
from rlrepro.cli.filling import check_buildable
from rlrepro.cli.searching import Searches
from rlrepro.errors import InputError, RunError, suggestion
from rlrepro.experiments.plan import Folders, Plan, RunId, state_folder
from rlrepro.experiments.reading import name_of
from rlrepro.experiments.revisions import folder_at
from rlrepro.experiments.settings import Settings
from rlrepro.experiments.tuning import Tunings
from rlrepro.formatting import on_task
from rlrepro.migrations import verifying as migration
from rlrepro.migrations.results import with_its_seeds
from rlrepro.planning import search
from rlrepro.planning.matching import require_counts, require_seeds
from rlrepro.planning.planner import make_plan, plan_of
from rlrepro.planning.registering import registration_of
from rlrepro.results.description import (
    changed_searches,
    changed_since,
    description,
    read_description,
    recorded_arms,
    recorded_commits,
    recorded_tunings,
)
from rlrepro.results.loading import Results, load_results
from rlrepro.results.scoring import Scorer, Tables
from rlrepro.results.table_files import JOINED, OPTIONAL, table_file
from rlrepro.results.tables import read_table
from rlrepro.store import stored_runs
from rlrepro.store.differences import changes
from rlrepro.store.keys import Job, jobs_of
from rlrepro.tracking.rounds import Round
from rlrepro.training.reads import lists
from rlrepro.workers.devices import with_devices
from rlrepro.workers.lineage import generations, with_sources
from rlrepro.workers.pool import Pool, open_pool, results_of
from rlrepro.workers.supervisor import call_for

log = logging.getLogger(__name__)
_RECORDED = ("sources", "behaviour", "uncertified source", "init_from", "libraries of the command")


@dataclass(frozen=True)
class Choice:
    """Which runs to retrain. Empty means all."""

    arms: Sequence[str] = ()
    seeds: Sequence[int] = ()
    sample: int | None = None
    tasks: Sequence[str] = ()

    def of(self, plan: Plan, jobs: Sequence[Job]) -> list[Job]:
        for arm in sorted(set(self.arms) - set(plan.arm_names)):
            raise InputError(f"--arm: unknown arm {arm!r}; {suggestion(arm, plan.arm_names)}")
        for task in sorted(set(self.tasks) - (known := plan.experiment.tasks.keys())):
            raise InputError(f"--task: unknown task {task!r}; {suggestion(task, known)}")
        for seed in sorted(set(self.seeds) - {job.id.seed for job in jobs}):
            raise InputError(f"--seed: {seed} is not one of the seeds in {plan.file}")
        wanted = (self.arms, self.tasks, self.seeds)
        chosen = [
            job
            for job in jobs
            if all(not named or part in named for part, named in zip(job.id, wanted, strict=True))
        ]
        if not chosen:
            raise InputError("the results have no run of those arms, tasks and seeds together")
        drawn = random.sample(range(len(chosen)), min(self.sample or len(chosen), len(chosen)))
        return [chosen[place] for place in sorted(drawn)]


def _differs(recorded: str | None, value: float, tolerance: float) -> bool:
    return not recorded or not math.isclose(float(recorded), value, rel_tol=tolerance)


def _mismatch(then: Tables, now: Tables) -> str | None:
    if not then["scores"]:
        return "the results do not have this run"
    digests = ([(int(r["step"]), r["weights"]) for r in t["checkpoints"]] for t in (then, now))
    for old, new in zip_longest(*digests):
        if old != new:
            return f"the weights first differ at the checkpoint at step {(old or new)[0]:,}"
    [run], [scores] = now["runs"], now["scores"]
    if [row["weights"] for row in then["runs"]] != [run["weights"] or ""]:
        return f"the final weights differ, at step {run['steps']:,}"
    # A command's weights are its own, so its curve shows where it first went another way.
    curves = () if run["weights"] else zip_longest(then["training"], now["training"])
    for old_row, row in curves:
        if not (old_row and row) or _differs(old_row["return"], row["return"], 1e-4):
            return f"its training returns first differ by step {int((row or old_row)['step']):,}"
    for old_row, row in zip_longest(then["test"], now["test"]):
        if not (old_row and row) or _differs(old_row["return"], row["return"], 1e-6):
            return f"test episode {(row or old_row)['episode']} has another return"
    for metric, score in scores.items():
        if _differs(written := then["scores"][0].get(metric), score, 1e-9):
            return f"its {metric} is {score:.10g}, and the results say {written}"
    # Where these are the unit of evidence, each one counts. Joining takes all of a seed's runs.
    for name in ("test", "items", *(JOINED if now["joined"] else ())):
        for place, (old_row, row) in enumerate(zip_longest(then[name], now[name], fillvalue={})):
            numbers = {key: value for key, value in row.items() if math.isfinite(value)}
            if not row or any(_differs(old_row.get(k), v, 1e-6) for k, v in numbers.items()):
                return f"its row {place + 1} in {name}.csv has other numbers"
    return None


def _as_recorded(plan: Plan, about: dict[str, Any], out: Path) -> Plan:
    """The plan with the engines and devices that `auto` chose then."""
    if own := migration.own_experiment(plan.experiment, about):
        return plan_of(own, plan.file)
    recorded, tuned = recorded_arms(about), _searches_to_verify(plan, about)
    was_stock = {p for p, e in recorded.items() if e["settings"]["agent"].get("engine") == "sb3"}
    stock = {
        arm.name
        for arm in plan.every_arm()
        if "agent.engine" in arm.settled and (arm.name, arm.task) in was_stock
    }
    if stock or tuned:
        then: Any = {"stock": stock, "commits": recorded_commits(about), "tuned": tuned}
        plan = plan_of(plan.experiment, plan.file, plan.overrides, **then)
    tasks = {task: dict(arms) for task, arms in plan.tasks.items()}
    for arm in plan.every_arm():
        if "agent.device" in arm.settled and (entry := recorded.get((arm.name, arm.task))):
            device = {"device": entry["settings"]["agent"].get("device", "cpu")}
            agent = arm.settings.agent.model_copy(update=device)
            settings: Settings = arm.settings.model_copy(update={"agent": agent})
            tasks[arm.task][arm.name] = replace(arm, settings=settings)
    return with_devices(replace(plan, tasks=tasks), out)  # which tells each arm of its source's


def _searches_to_verify(plan: Plan, about: dict[str, Any]) -> Tunings:
    """Each must have gone as its recorded scores lead it to."""
    tuned = recorded_tunings(about)
    if lines := changed_searches(tuned, plan.tunings):
        raise RunError("\n  ".join(["the results are of other searches:", *lines]))
    for arm, tuning in tuned.items():
        for part, trials in tuning.trials.items():
            if search.replayed(tuning.search, trials) != trials:
                raise RunError(
                    f"replaying the search of {on_task(arm, part)} on its recorded scores takes "
                    "another course; the results were edited, or Optuna has another version"
                )
    if tuned:
        log.info("Replayed on the recorded scores, the searches reach the recorded winners.")
    return tuned


def _search_again(plan: Plan, out: Path, scratch: Path, pool: Pool, recorded: Tunings) -> None:
    def train(trials: Plan, jobs: list[Job], _: Round) -> dict[str, Path]:
        check_buildable(trials, jobs, pool)
        return _train_in(scratch, jobs, pool)

    for arm, tuning in Searches(plan, out, train).of_tuned_arms().items():
        for part, trials in tuning.trials.items():
            for now, then in zip(trials, recorded[arm].trials[part], strict=True):
                if now != then:
                    raise RunError(
                        f"the search of {on_task(arm, part)} differs: {now.name} scores "
                        f"{now.scores}, and the results say {then.scores}"
                    )
        log.info("  the search of %s: identical", arm)


def _circumstances(about: dict[str, Any], plan: Plan) -> list[str]:
    """What differs, beside the settings, between how the results were made and this replay."""
    now = description(plan, about["seeds"])
    lines = list(changes(about["platform"], now["platform"], "platform"))
    present = recorded_arms(now)
    for place, entry in recorded_arms(about).items():
        if (current := present.get(place)) is None:
            continue
        used = {canonicalize_name(name): version for name, version in entry["libraries"].items()}
        reads = entry.get("reads", {})
        keyed = current["libraries"].keys() - lists.libraries_that_ran(reads).keys()
        shared = {name: used[name] for name in used.keys() & keyed}
        lines += lists.differences(reads, folder_at(entry["settings"].get("revision")))
        lines += changes(current["libraries"] | shared, current["libraries"], "libraries")
        for part in (part for part in _RECORDED if part not in entry.get("unknown", ())):
            lines += changes(entry.get(part), current.get(part), part)
    return list(dict.fromkeys(lines))


def _recorded_tables(results: Path, about: dict[str, Any]) -> dict[RunId, Tables]:
    names = ("checkpoints", "runs", "scores", "test", "training", *OPTIONAL)
    first_task = next(iter(about.get("tasks", [""])))
    by_run: dict[RunId, Tables] = defaultdict(lambda: {name: [] for name in names})
    for name in (name for name in names if name not in OPTIONAL or name in about.get("rows", ())):
        for row in read_table(table_file(results, name, about)):
            by_run[RunId.of_row({"task": first_task} | row)][name].append(row)
    return by_run


def _train_in(scratch: Path, jobs: list[Job], pool: Pool) -> dict[str, Path]:
    distinct = with_sources(jobs)
    folders = {job.key: stored_runs.run_folder(scratch, job.key) for job in distinct}
    train = "rlrepro.workers.calls:train_run"
    for group in generations(distinct):
        calls = [call_for(job.settings, train, job, folders[job.key], {}) for job in group]
        results_of(pool, calls, [str(job.id) for job in group], "retraining")
    return folders


def _retrain(
    plan: Plan, jobs: list[Job], scratch: Path, pool: Pool, about: dict[str, Any]
) -> dict[RunId, Tables]:
    folders = _train_in(scratch, jobs, pool)
    scorer = Scorer(plan, pool)
    scorer.score(jobs, [folders[job.key] for job in jobs])
    return {
        job.id: migration.as_scored(about, scorer.tables[job.id], job.settings, folders[job.key])
        for job in jobs
    }


def plan_to_verify(file: Path, overrides: Sequence[str], out: Path) -> Plan:
    """The results come first, since they may tell why their file can no longer be planned."""
    results = Folders(out, name_of(file)).results
    migration.require_environments(about := read_description(results), results)
    return make_plan(file, overrides, out, recorded_commits(about))


def verify(
    plan: Plan, out: Path, choice: Choice, workers: int | None = None, cluster: str | None = None
) -> None:
    results, home = Folders(out, plan.name).results, state_folder(out)
    if not (results / "experiment.json").is_file():
        raise InputError(f"{results} holds no results to verify; run the experiment, or set --out")
    whole = load_results(results)
    about = read_description(results)
    plan = replace(plan, experiment=with_its_seeds(plan.experiment, about))
    registration = registration_of(plan.experiment, Folders(out, plan.name))
    for line in registration.account():
        log.info("%s", line)
    recorded, replayed = _recorded_tables(results, about), _as_recorded(plan, about, out)
    every = jobs_of(replayed)
    if replayed.experiment.is_sequential:
        _replay_looks(whole, replayed, registration, about)
        every = [job for job in every if job.id in recorded]
    jobs = choice.of(replayed, every)
    log.info("Retraining %d of %d runs without the store.", len(jobs), len(every))
    # A cluster's workers must see the scratch folder. Otherwise the project may be read-only.
    if shared := cluster or plan.experiment.cluster:
        home.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix="verify-", dir=home if shared else None) as scratch,
        open_pool(replayed, home, workers, cluster) as pool,
    ):
        if replayed.tunings and len(jobs) == len(every):
            _search_again(plan, out, Path(scratch), pool, replayed.tunings)
        retrained: dict[RunId, Tables] = {}
        for commit in dict.fromkeys(job.settings.revision for job in jobs):  # they may share keys
            own = [job for job in jobs if job.settings.revision == commit]
            retrained |= _retrain(replayed, own, Path(scratch, commit or ""), pool, about)
    mismatches = {job.id: _mismatch(recorded[job.id], retrained[job.id]) for job in jobs}
    for run, mismatch in mismatches.items():
        log.info("  %s: %s", run, "DIFFERS" if mismatch else "identical")
    since = [*changed_since(about, plan.experiment, plan.file), *_circumstances(about, replayed)]
    _conclude(mismatches, [f"  {line}" for line in since], len(every), about)


def _replay_looks(
    results: Results, plan: Plan, registration: Registration, about: dict[str, Any]
) -> None:
    try:
        judged = registration.entries[0]
        if counts := migration.seeds_wanted(about, results, judged):
            require_counts(results, judged.seeds, counts)
        else:
            require_seeds(results, plan.experiment, registration)
    except InputError as error:
        raise RunError(f"replaying the looks on the scores stops elsewhere: {error}") from None
    log.info("Replayed on the recorded scores, the looks stop at the seeds that the results hold.")


def _conclude(
    mismatches: dict[RunId, str | None], since: list[str], total: int, about: dict[str, Any]
) -> None:
    if wrong := [f"  {run}: {mismatch}" for run, mismatch in mismatches.items() if mismatch]:
        unexplained = (
            "Settings, reads, behaviour versions, libraries and platform are as recorded. So the "
            "results were edited, or a run depends on something else: a file that only C code "
            "opens, a source of chance that the seed does not fix, or the CPU."
        )
        why = ["Since the results were made:", *since] if since else [unexplained]
        why += migration.advice(about)
        raise RunError("\n".join([f"{len(wrong)} of {len(mismatches)} runs differ:", *wrong, *why]))
    if since:
        log.info("\n".join(["The recorded runs repeat. Since the results were made:", *since]))
    log.info("Verified: %d of %d runs retrained to the same bits.", len(mismatches), total)
