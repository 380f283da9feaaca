"""The evaluate stage: play every run's test episodes, and write the tables of `results/`."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from rlrepro import outputs
from rlrepro.experiments.plan import Folders, Plan, RunId, state_folder
from rlrepro.files import read_json_object, write_json
from rlrepro.formatting import count
from rlrepro.migrations.runs import take_over
from rlrepro.planning.looks import follow_looks
from rlrepro.planning.registering import record_results
from rlrepro.results import tables
from rlrepro.results.description import changed_since, read_description, recorded_arms
from rlrepro.results.scoring import DIGITS, Scorer, Tables, write_tables
from rlrepro.results.table_files import OPTIONAL, compress, table_file
from rlrepro.results.tables import read_table, write_table
from rlrepro.results.testing import FinishedRun
from rlrepro.store.differences import first_few
from rlrepro.store.keys import Job, jobs_of
from rlrepro.store.output_runs import finished_records
from rlrepro.training.environments.episode_rows import Row, means
from rlrepro.workers.pool import Pool

log = logging.getLogger(__name__)


def evaluate(
    plan: Plan, out: Path, pool: Pool, announce: Callable[[Path], None] | None = None
) -> None:
    """`announce` is given the folder of the new results, before they replace the old ones."""
    folders = Folders(out, plan.name)
    scorer = Scorer(plan, pool, state_folder(out))

    def check_and_score(jobs: list[Job]) -> Tables:
        new = [job for job in jobs if job.id not in scorer.tables]
        finished_records(plan, out, new)
        log.info("%s: testing %s.", plan.name, count(len(new), "run"))
        return scorer.score(jobs, [folders.run(job.id) for job in jobs])

    take_over(plan, out, every := jobs_of(plan))
    jobs, rows = follow_looks(plan, out, every, check_and_score)
    replaced = _replaced_settings(plan, folders.results, jobs)
    with outputs.replacing(folders.results, "evaluate", written_before(folders.results)) as new:
        write_tables(new, plan, rows)
        record_results(plan.experiment, folders, new)
        metrics = _write_for_dvc(new, jobs, scorer.tables)
        if plan.experiment.compress:
            compress(new)
        if announce:
            announce(new)
    if replaced:
        log.warning("%s replaced results of other settings: %s.", folders.results, replaced)
    for name, scores in metrics.items():
        log.info("  %s: mean return %.5g", name, scores["return"])


def written_before(results: Path) -> list[str]:
    """The files that this stage wrote, known by their description or by the table of runs."""
    about, runs = read_json_object(results / "experiment.json"), results / "runs.csv"
    header = runs.read_bytes().partition(b"\n")[0] if runs.is_file() else b""
    if not ("platform" in about or b"seed,status,note,exact,steps," in header):
        return []
    held = (name for name in DIGITS if name not in OPTIONAL or name in about.get("rows", ["items"]))
    files = [table_file(results, name, about).name for name in held]
    return [*files, "experiment.json", "metrics.json", "curves.csv"]


def _replaced_settings(plan: Plan, results: Path, jobs: Sequence[Job]) -> str:
    about = read_description(results)
    if "platform" not in about or not recorded_arms(about):
        return ""
    lines = changed_since(about, plan.experiment, plan.file)
    dropped = set(about["seeds"]) - {job.id.seed for job in jobs}
    return first_few(lines + [f"{len(dropped)} of the seeds were removed"] * bool(dropped))


def _write_for_dvc(
    results: Path, jobs: Sequence[Job], by_run: dict[RunId, Tables]
) -> dict[str, Row]:
    """DVC knows no tasks, so an arm on a task is called ARM/TASK there."""
    groups: dict[str, list[Tables]] = {}
    for job in jobs:
        groups.setdefault(job.id.path.parent.as_posix(), []).append(by_run[job.id])
    metrics, curves = {}, []
    for name, runs in groups.items():
        scores, training = ([row for run in runs for row in run[t]] for t in ("scores", "training"))
        metrics[name] = {metric: float(f"{mean:.7g}") for metric, mean in means(scores).items()}
        for row in tables.training_table(sorted(training, key=lambda row: row["step"])):
            curves.append({"arm": name, "step": row["step"], "return": row["return"]})
    write_json(results / "metrics.json", metrics)
    write_table(results / "curves.csv", curves, DIGITS["training"], ("arm", "step", "return"))
    return metrics


def finished_runs(plan: Plan, out: Path) -> list[FinishedRun]:
    """The runs in `runs/NAME/`, checked against the plan. Sequential seeds need the results too."""
    folders, jobs = Folders(out, plan.name), jobs_of(plan)
    if plan.experiment.is_sequential:
        tested = set(map(RunId.of_row, read_table(folders.results / "runs.csv")))
        first = plan.experiment.seed_list[: plan.experiment.looks[0]]
        jobs = [job for job in jobs if job.id in tested or job.id.seed in first]
    take_over(plan, out, jobs)
    finished_records(plan, out, jobs)
    return [FinishedRun(job.id, job.settings, folders.run(job.id).resolve()) for job in jobs]
