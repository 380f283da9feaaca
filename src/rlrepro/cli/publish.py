"""The publish stage: complete the trackers from what the other stages wrote."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError
from rlrepro.experiments.plan import Folders, Plan, RunId, state_folder
from rlrepro.files import file_digest, read_versioned, write_json
from rlrepro.formatting import on_task
from rlrepro.results.loading import load_results
from rlrepro.store.stored_runs import run_folder
from rlrepro.tracking.curves import Findings, TestedRun, Video, numbers
from rlrepro.tracking.notices import attempt
from rlrepro.tracking.tensorboard_logs import logs_folder, publish_logs
from rlrepro.tracking.wandb_publishing import publish_runs
from rlrepro.tracking.wandb_runs import wandb_mode

log = logging.getLogger(__name__)


def publish(plan: Plan, out: Path) -> None:
    folders, home, tracking = Folders(out, plan.name), state_folder(out), plan.experiment.tracking
    mode = wandb_mode(tracking)
    tested_runs = _tested_runs(plan, folders, home)
    summary = _read(folders.report / "summary.json", "report")
    figures = (folders.report / figure for figure in summary["figures"])
    findings = Findings(summary, tuple(figures))

    to_tensorboard = partial(publish_logs, home, plan.name, tested_runs)
    if tracking.tensorboard and attempt("TensorBoard", to_tensorboard):
        log.info("%s: TensorBoard logs are in %s.", plan.name, logs_folder(home, plan.name))
    to_wandb = partial(publish_runs, plan, home, mode, tested_runs, findings)
    if mode != "disabled" and attempt("W&B", to_wandb):
        where = "uploaded" if mode == "online" else f"in {home / 'wandb'}, ready for `wandb sync`"
        log.info("%s: the W&B runs are %s.", plan.name, where)

    # It says what there was to publish, and so is the same whatever became of the trackers.
    runs = [{**o.id.columns, "key": o.record["key"]} for o in tested_runs]
    digest = file_digest(folders.report / "summary.json")
    write_json(folders.receipt, {"format": 1, "name": plan.name, "summary": digest, "runs": runs})


def _read(file: Path, stage: str) -> Any:
    if not file.is_file():
        raise InputError(f"{file} is missing; run `rlrepro {stage}` first, or `dvc pull`")
    return read_versioned(file)


def _tested_runs(plan: Plan, folders: Folders, home: Path) -> list[TestedRun]:
    """Those in `results/`, since sequential seeds give each arm a number of its own."""
    first_look = plan.experiment.seed_list[: plan.experiment.looks[0]]
    surely = [RunId(arm.name, arm.task, seed) for arm in plan.every_arm() for seed in first_look]
    for run in surely:
        _read(folders.run(run) / "run.json", "train")
    results, videos = load_results(folders.results), _videos(folders.report)
    scores = {RunId.of_row(row): row for row in results.scores.to_dict("records")}
    rows = results.runs.fillna({"weights": ""}).to_dict("records")
    weights = {RunId.of_row(row): row["weights"] for row in rows}
    groups, seeds = {run[:2] for run in surely}, set(plan.experiment.seed_list)
    tested_runs = []
    for run in dict.fromkeys([*scores, *surely]):
        if run[:2] not in groups or run.seed not in seeds:
            continue
        record = _read(folders.run(run) / "run.json", "train")
        if weights.get(run) != (record["weights"] or ""):
            raise InputError(
                f"{folders.results} does not hold the scores of {run}; "
                "run `rlrepro evaluate` and the stages after it"
            )
        own = {name: value for name, value in scores[run].items() if name not in RunId._fields}
        named = {f"test/{name}": score for name, score in numbers(own).items()}
        stored, video = run_folder(home, record["key"]), videos.get(run[:2])
        tested_runs.append(TestedRun(run, folders.run(run), stored, record, named, video))
    return tested_runs


def _videos(report: Path) -> dict[tuple[str, str], Video]:
    """By arm and task. Git lists the videos but does not hold them, so some may be absent."""
    listed = report / "preview" / "videos.json"
    videos = {}
    for video in read_versioned(listed)["videos"] if listed.is_file() else []:
        group = RunId.of_row(video)[:2]
        if (report / video["file"]).is_file():
            videos[group] = Video(
                report / video["file"],
                f"{on_task(*group)}, median seed {video['seed']}, test episode "
                f"{video['episode']}: return {video['return']:.4g}",
            )
    return videos
