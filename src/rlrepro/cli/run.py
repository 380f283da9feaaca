"""The stages in order, as the commands and `rlrepro.run` call them."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from rlrepro import outputs
from rlrepro.errors import InputError
from rlrepro.experiments.arms import resolve_tasks
from rlrepro.experiments.imports import imported
from rlrepro.experiments.mappings import write_experiment
from rlrepro.experiments.plan import Folders, Plan, state_folder
from rlrepro.experiments.reading import name_of, read_experiment
from rlrepro.files import file_digest, read_json_object, value_digest, write_json
from rlrepro.planning.checks import require_held_out
from rlrepro.reports.ownership import check_report_folder, recover_report, written_before
from rlrepro.reports.regenerating import regenerating_command
from rlrepro.results.description import read_description, recorded_commits
from rlrepro.tracking.activity import STAGES, at_work

if TYPE_CHECKING:
    from rlrepro.reports.notebooks import Summary

log = logging.getLogger(__name__)


@contextmanager
def _alone_on(folders: Folders) -> Iterator[None]:
    """Two commands on one experiment's outputs take turns."""
    place = value_digest(str(folders.out.resolve()))[:8]
    lock = FileLock(state_folder(folders.out) / "locks" / f"{folders.name}-{place}.lock")
    try:
        folders.out.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        log.info("Another command is at work on %s; waiting for it.", folders.name)
        lock.acquire()
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{folders.out}: {error.strerror}; name another folder") from None
    try:
        yield
    finally:
        lock.release()


def _recover(folders: Folders) -> None:
    """Before anything is read, finish or discard what a killed stage was writing."""
    places = {"plan": folders.plan, "train": folders.runs, "evaluate": folders.results}
    for stage, folder in (places | {"render": folders.report}).items():
        outputs.recover(folder, stage)
    recover_report(folders)
    lone_files = (
        folders.receipt,
        folders.report / "verdicts.json",
        folders.results / "reads-changed.json",
        folders.results / "registration.json",
    )
    for file in lone_files:
        for leftover in file.parent.glob(f".{file.name}.*.partial"):
            leftover.unlink()


@contextmanager
def holding(folders: Folders) -> Iterator[None]:
    """An experiment's outputs, whole and safe from other commands."""
    with _alone_on(folders):
        _recover(folders)
        yield


def _withdraw_verdicts(folders: Folders, coming: Path) -> None:
    """`report` may fail or not be asked for, and DVC would show old verdicts beside new scores.

    They go before the `coming` results move in, so that no kill can leave the two together.
    """
    old, verdicts = folders.results / "scores.csv", folders.report / "verdicts.json"
    is_same = old.is_file() and file_digest(old) == file_digest(coming / old.name)
    if not is_same and verdicts.name in written_before(folders.report):
        write_json(verdicts, {name: {"verdict": "outdated"} for name in read_json_object(verdicts)})


def _import_side_by_side(plan: Plan, out: Path) -> None:
    """While the workers' libraries load, only one core has work."""
    from rlrepro.store.keys import jobs_of_arm
    from rlrepro.store.stored_runs import run_folder
    from rlrepro.workers.pool import expect

    has_runs = Folders(out, plan.name).runs.is_dir()  # a tuned arm's keys are not known yet
    arms = (arm for arm in plan.every_arm() if not (has_runs and arm.name in plan.tunings))
    firsts = (jobs_of_arm(arm, plan.experiment.seed_list[:1])[0] for arm in arms)
    lacking = [job for job in firsts if not run_folder(state_folder(out), job.key).exists()]
    if lacking:
        for job in lacking:
            expect(job.settings)
        import_module("rlrepro.cli.report")


def _give_answer(folders: Folders) -> None:
    summary = read_json_object(folders.report / "summary.json")
    log.info("%s", summary["answer"])
    for caution in summary["cautions"]:
        log.info("Caution: %s", caution)
    log.info("The report is %s, and index.html beside it.", folders.report / "README.md")


def run_stages(
    stages: Sequence[str],
    file: Path,
    overrides: Sequence[str] = (),
    out: Path = Path(),
    workers: int | None = None,
    fresh: bool = False,
    cluster: str | None = None,
) -> None:
    # Each stage is imported when its turn comes: `plan` must be quick, and `report` must work
    # in a fresh clone that lacks the experiment's environment and data.
    experiment, folders = read_experiment(file, overrides), Folders(out, name_of(file))
    if set(stages) - {"report"}:
        from rlrepro.planning.planner import plan_of

        plan = plan_of(experiment, file, overrides)
        require_held_out(((arm.name, arm.settings) for arm in plan.every_arm()), file)
    else:
        commits = recorded_commits(read_description(folders.results))
        tasks = resolve_tasks(experiment, file, commits=commits).values()
        require_held_out((arm for arms in tasks for arm in arms.items()), file)
    if {"plan", "evaluate"} & set(stages):
        from rlrepro.planning.traits import with_traits

        plan = with_traits(plan)
    if "train" in stages and "report" in stages:  # learn of a missing one now, not after training
        for section in experiment.report.sections:
            try:
                imported(section)
            except InputError as error:
                raise InputError(f"{file}: report.sections: {error}") from None
    record = at_work(state_folder(out), folders.name, file, out, stages, fresh)
    with holding(folders), record as activity:
        if "train" in stages and "report" in stages:  # refuse now, and not after training
            check_report_folder(folders)
        if "plan" in stages:
            from rlrepro.cli.plan import write_plan

            if "train" not in stages:  # which checks the same
                from rlrepro.cli.plan import rehearse

                rehearse(plan)
            write_plan(plan, out)
        command, skipping = regenerating_command("run", file, overrides, out), None

        def is_due(stage: str) -> bool:
            if stage not in stages:
                return False
            activity.begin(stage)
            if skipping and not fresh and skipping.is_done(stage):
                log.info("%s: %s has nothing to do.", folders.name, stage)
                return False
            return True

        if "train" not in stages and {"evaluate", "render"} & set(stages):
            from rlrepro.planning.tuning import as_trained

            plan = as_trained(plan, out)
        if {"train", "evaluate", "render"} & set(stages):
            from rlrepro.workers.devices import with_devices
            from rlrepro.workers.pool import open_pool

            plan = with_devices(plan, out)
            with open_pool(plan, state_folder(out), workers, cluster) as pool:
                if set(STAGES) <= set(stages):
                    from rlrepro.cli.skipping import Skipping

                    skipping = Skipping(plan, folders, command)
                    if not (cluster or experiment.cluster):
                        _import_side_by_side(plan, out)
                if is_due("train"):
                    from rlrepro.cli.train import train

                    plan = train(plan, out, pool, fresh)
                if is_due("evaluate"):
                    from rlrepro.cli.evaluate import evaluate

                    evaluate(plan, out, pool, partial(_withdraw_verdicts, folders))
                    if skipping:
                        skipping.note_done("evaluate")
                if is_due("render"):
                    from rlrepro.cli.render import render

                    if render(plan, out, pool) and skipping:
                        skipping.note_done("render")
        if is_due("report"):
            from rlrepro.cli.report import report
            from rlrepro.planning.matching import require_settings

            require_settings(experiment, file, folders.results)
            report(experiment, folders, command)
            if skipping:
                skipping.note_done("report")
        if "report" in stages:
            activity.reported()
            _give_answer(folders)
        if is_due("publish"):
            from rlrepro.cli.publish import publish

            publish(plan, out)
        if "train" in stages:
            from rlrepro.store.requests import end_fresh_start

            end_fresh_start(plan, out)


def run(
    path: str | os.PathLike[str] | Mapping[str, Any],
    overrides: Sequence[str] = (),
    out: str | os.PathLike[str] = ".",
    *,
    workers: int | None = None,
) -> "Summary":
    """Run every stage of the experiment in `path`, and give the content of its `summary.json`.

    A mapping with a `name` can stand for the file, and is written to `experiments/NAME.yaml`.
    `overrides` are `KEY=VALUE` strings. Raises `InputError` before any training if the input is
    bad, and `RunError` if a run fails.
    """
    from rlrepro.reports.notebooks import Summary

    overrides = [overrides] if isinstance(overrides, str) else list(overrides)
    file = write_experiment(path, overrides, Path(out)) if isinstance(path, Mapping) else Path(path)
    run_stages(STAGES, file, overrides, Path(out), workers)
    return Summary(Folders(Path(out).absolute(), name_of(file)))
