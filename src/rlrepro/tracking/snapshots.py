"""One run as the dashboard shows it: its state, and its curve, health and alerts so far."""

import json
import math
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from rlrepro.analysis.anomalies import KINDS, finding, health
from rlrepro.analysis.convergence import Returns
from rlrepro.analysis.diagnosis import diagnose
from rlrepro.experiments.plan import RunId
from rlrepro.files import Json, read_rows
from rlrepro.results.tables import training_table, updates_table
from rlrepro.tracking.status import (
    State,
    Status,
    Watched,
    in_words,
    read_optional,
    read_progress,
    status_of,
)

QUIET_AFTER = 30.0  # seconds without progress that are worth a note


@dataclass(frozen=True)
class RunSnapshot:
    status: Status
    time: float  # of its last progress, in Unix seconds
    record: Json  # run.json, if it has finished
    alerts: list[Json]

    @property
    def folder(self) -> Path:
        return self.status.run.folder


def alert(severity: str, title: str, text: str, advice: str = "") -> Json:
    return {"severity": severity, "title": title, "text": text, "advice": advice}


def unreadable(folder: Path, error: ValueError) -> Json:
    text = f"a file in {folder} is damaged ({error})"
    return alert("warning", "Unreadable", text, "Repeat the command that trains it.")


def will_train(command: Json | None) -> bool:
    """Whether the command is alive, and has yet to finish training."""
    if not command or command["outcome"] != "working":
        return False
    ahead = command["stages"][command["stages"].index(command["stage"]) :]
    return "train" in ahead or "tune" in ahead


def snapshot_of(
    home: Path, entry: Json, command: Json | None, live: dict[str, State]
) -> RunSnapshot:
    """`command` is its experiment's last, and `live` what all living commands say of folders."""
    run = Watched(RunId.of_row(entry), home / "store" / entry["folder"])
    nothing_to_learn = float(not entry.get("learns", True))
    if command and will_train(command) and command["fresh"] and not command["training"]:
        # What the folder holds is about to be set aside.
        return RunSnapshot(Status(run, progress=nothing_to_learn), 0.0, {}, [])
    try:
        record, failure = (read_optional(run.folder / f) for f in ("run.json", "failure.json"))
    except json.JSONDecodeError as error:
        return RunSnapshot(Status(run), 0.0, {}, [unreadable(run.folder, error)])
    progress = read_progress(run)
    alerts = [alert("info", "Message", text) for text in progress["messages"]] if progress else []
    silence = time.time() - progress["time"] if progress else 0.0
    state: State = "waiting"
    if record:
        state = "finished"
    elif entry["folder"] in live or will_train(command):
        state = live.get(entry["folder"], "waiting")
    elif failure:
        state = "failed"
    elif progress:
        state = "interrupted"
    if state == "failed" and failure:
        alerts.append(alert("warning", "Failed", failure["message"]))
    if state == "training" and silence > QUIET_AFTER:
        advice = "It is in a long update or validation."
        alerts.append(alert("note", "No progress", f"none for {in_words(silence)}", advice))
    status = status_of(run, state, progress)
    if not progress:  # taken back from runs/, or an arm that does not learn
        steps = record["steps"] if record else 0
        status = Status(run, state, steps, 1.0 if record else nothing_to_learn)
    return RunSnapshot(status, progress["time"] if progress else 0.0, record or {}, alerts)


def diagnosis_of(run: RunSnapshot) -> Json:
    episodes, updates, stages, validations = (
        _rows(run.folder / f"{name}.jsonl")
        for name in ("episodes", "updates", "stages", "validation")
    )
    # Unlike run.json, the provenance also has the settings that do not affect training.
    attempts = (read_optional(run.folder / "provenance.json") or {}).get("attempts", [{}])
    settings = attempts[-1].get("settings") or run.record.get("settings", {})
    threshold = settings.get("evaluation", {}).get("threshold")
    # As in the report: an early stop and self-play say nothing of how much could be learned.
    self_play = any(stage["self_play"] for stage in settings.get("curriculum", ()))
    exempt = self_play or run.record.get("status") == "stopped"
    training = pd.DataFrame(rows := training_table(episodes))
    diagnosis = diagnose(
        training,
        pd.DataFrame(updates_table(updates)),
        threshold,
        [row["step"] for row in stages if row["reason"] != "end"],
        0.0 if exempt else run.status.progress,
    )
    findings, score = list(diagnosis.findings), diagnosis.health
    if solved := _solved_until(run, Returns.of(training), validations, threshold):
        # What a run has overcome calls for no action. The report still lists it.
        findings = [f for f in findings if f.step > solved and f.severity == "warning"]
        score = health(findings)
    if run.record.get("status") == "diverged":
        findings.append(finding("diverged", True, run.record["steps"], run.record["note"]))
        score = health(findings)
    finite = [row for row in rows if math.isfinite(row["return"])]
    return {
        "curve": [[row["step"], float(f"{row['return']:.5g}")] for row in finite],
        "health": score,
        "alerts": [
            alert(f.severity, f"{KINDS[f.kind].title} at step {f.step:,}", f.evidence, f.advice)
            for f in findings
        ],
    }


def _solved_until(
    run: RunSnapshot, returns: Returns, validations: list[Json], threshold: float | None
) -> float:
    """The step up to which the run is known to solve its task, or 0 if it does not."""
    if threshold is None:
        return 0
    if len(returns) and max(returns.final, run.status.recent_return or -math.inf) >= threshold:
        return math.inf
    if validations and validations[-1]["return"] >= threshold:
        return math.inf if run.record else float(validations[-1]["step"])
    return 0


def _rows(file: Path) -> list[Json]:
    with suppress(FileNotFoundError):
        return read_rows(file)
    return []
