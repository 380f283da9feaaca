"""Completes an experiment's W&B runs, and adds the group's summary run."""

import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from rlrepro.errors import RunError
from rlrepro.experiments.plan import Plan, with_variant
from rlrepro.files import file_digest, value_digest, write_json
from rlrepro.formatting import listing
from rlrepro.tracking.curves import Curves, Findings, TestedRun, Video
from rlrepro.tracking.notices import attempt
from rlrepro.tracking.status import Watched, read_optional
from rlrepro.tracking.wandb_ledger import Entry
from rlrepro.tracking.wandb_runs import (
    Mode,
    connect,
    describe_experiment,
    describe_run,
    ids_on_server,
    log_points,
    wandb_environment,
    wandb_service,
)

if TYPE_CHECKING:
    from wandb import Run

# All that W&B gets of an attempt. The last one's is configuration, and every one's is in a file.
_PROVENANCE = ("commit", "code", "build", "cpu", "gpu", "image", "started", "ended")
_PROVENANCE_FILE = (*_PROVENANCE, "cpu_seconds", "libraries")

Upload = tuple[dict[str, Any], object, Callable[["Run"], None]]  # description, content, its writer


def publish_runs(
    plan: Plan, home: Path, mode: Mode, tested_runs: Sequence[TestedRun], findings: Findings
) -> None:
    """Write each run whose content is not at its destination. Raise at the end if any failed."""
    (home / "wandb").mkdir(parents=True, exist_ok=True)
    lock = FileLock(home / "wandb" / f"{plan.name}.lock")
    with lock, wandb_environment(home, mode), wandb_service():
        listed = ids_on_server(connect(), plan) if mode == "online" else set()
        uploads, failed = _uploads(plan, tested_runs, findings), []
        for upload in uploads:
            name = upload[0]["name"]
            send = partial(_send, Entry(plan, home, mode, upload[0]), home, mode, listed, upload)
            if not attempt(f"The W&B run {name}", send, "The others go on."):
                failed.append(name)
                if mode == "online":
                    connect()  # if the server has gone, every other run would wait for it in vain
    if failed:
        raise RunError(f"{len(failed)} of {len(uploads)} runs were not written: {listing(failed)}")


def _uploads(plan: Plan, tested_runs: Sequence[TestedRun], findings: Findings) -> list[Upload]:
    uploads: list[Upload] = []
    for tested in tested_runs:
        video = tested.video and [file_digest(tested.video.file), tested.video.caption]
        description = describe_run(plan, Watched(tested.id, tested.stored))
        content = [tested.record, tested.scores, video, _PROVENANCE_FILE]
        uploads.append((description, content, partial(_fill_run, tested)))
    contents = {description["id"]: content for description, content, _ in uploads}
    seeds = sorted({tested.id.seed for tested in tested_runs})
    config = {**describe_experiment(plan), "arms": list(plan.arm_names), "seeds": seeds}
    description = {
        "id": value_digest(sorted(contents))[:16],
        "name": with_variant("summary"),
        "job_type": "summary",
        "config": config | ({} if "" in plan.tasks else {"tasks": list(plan.tasks)}),
    }
    figures = {figure.name: file_digest(figure) for figure in findings.figures}
    fill = partial(_fill_summary, tested_runs, findings)
    return [*uploads, (description, [contents, findings.summary, figures], fill)]


def _send(entry: Entry, home: Path, mode: Mode, listed: set[str], upload: Upload) -> None:
    _, content, fill = upload
    folders = list((home / "wandb").glob(f"offline-run-*-{entry.id}*")) if mode == "offline" else []
    if entry.holds(content) and (folders or entry.id in listed):
        return
    if mode == "offline":  # W&B cannot continue such a run, so a new folder replaces the old one
        entry.mark(None)
        for folder in folders:
            shutil.rmtree(folder)
    with entry.open() as run:
        if not (run.resumed and entry.holds(content)):
            entry.mark(None)
            fill(run)
    entry.mark(content)


def _fill_run(tested: TestedRun, run: "Run") -> None:
    record = tested.record
    log_points(run, Curves(tested.folder, first_step=run.step).rest())
    if tested.video:
        run.log({"video/median_seed": _video(tested.video)})
    facts = {name: record[name] for name in ("status", "note", "exact", "steps", "weights")}
    run.summary.update(tested.scores | facts)
    if provenance := read_optional(tested.stored / "provenance.json"):
        latest = {key: provenance["attempts"][-1].get(key) for key in _PROVENANCE}
        run.config.update({"provenance": latest}, allow_val_change=True)
        run.summary["attempts"] = len(provenance["attempts"])
        attempts = [{key: a.get(key) for key in _PROVENANCE_FILE} for a in provenance["attempts"]]
        write_json(file := Path(run.dir, "provenance.json"), {"format": 1, "attempts": attempts})
        run.save(file, base_path=run.dir, policy="now")


def _fill_summary(tested_runs: Sequence[TestedRun], findings: Findings, run: "Run") -> None:
    import wandb

    hypotheses, targets = findings.summary["hypotheses"], findings.summary["targets"]
    suite = any(tested.id.task for tested in tested_runs)
    tables = {
        "hypotheses": [
            {key: found[key] for key in ("claim", "verdict", "difference", "p_value")}
            | {"statement": found.get("statement", "")}
            | dict(zip(("low", "high"), found["interval"] or (None, None), strict=True))
            | ({"task": found.get("task") or ""} if suite else {})
            | {"cautions": " ".join(found.get("cautions", ()))}
            for found in hypotheses
        ],
        "targets": [
            {key: found[key] for key in ("arm", "metric", "measured", "result", "met")}
            | ({"metric": f"{found['metric']} per {found['per']}"} if found.get("per") else {})
            | ({"task": found.get("task") or ""} if suite else {})
            for found in targets
        ],
        "suite": [
            {"arm": arm, "aggregate": name, "value": found["value"]}
            | dict(zip(("low", "high"), found["interval"] or (None, None), strict=True))
            for arm, aggregates in (findings.summary.get("suite") or {}).items()
            for name, found in aggregates.items()
        ],
        "seeds": [{**o.id.columns, "status": o.record["status"], **o.scores} for o in tested_runs],
    }
    media: dict[str, Any] = {}
    for name, rows in tables.items():
        if columns := list(dict.fromkeys(column for row in rows for column in row)):
            cells = [[row.get(column) for column in columns] for row in rows]
            media[f"table/{name}"] = table = wandb.Table(columns=list(columns), data=cells)
            if run.offline:
                # W&B would also stage it as an artifact, by a whole path that `wandb sync` cannot
                # follow on another machine. A table that is bound is only a file of the run.
                table.bind_to_run(run, f"table/{name}", run.step)
    media |= {f"figure/{file.stem}": wandb.Image(str(file)) for file in findings.figures}
    videos = {o.id.path.parent.as_posix(): o.video for o in tested_runs if o.video}
    media |= {f"video/{arm}": _video(video) for arm, video in videos.items()}
    run.log(media)
    run.summary["verdict"] = ", ".join(found["verdict"] for found in hypotheses) or "no hypothesis"
    run.summary["answer"] = findings.summary["answer"]
    run.summary["cautions"] = " ".join(findings.summary.get("cautions", ()))
    run.summary["targets_met"] = sum(bool(found["met"]) for found in targets)
    run.summary["targets_missed"] = sum(found["result"] == "missed" for found in targets)


def _video(video: Video) -> Any:
    import wandb

    return wandb.Video(str(video.file), caption=video.caption, format="mp4")
