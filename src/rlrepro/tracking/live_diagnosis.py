"""A run's curve, health and alerts, from its logs so far."""

import math
from contextlib import suppress
from pathlib import Path

import pandas as pd

from rlrepro.analysis.anomalies import KINDS, finding, health
from rlrepro.analysis.convergence import Returns
from rlrepro.analysis.diagnosis import diagnose
from rlrepro.files import Json, read_rows
from rlrepro.results.tables import training_table, updates_table
from rlrepro.tracking.status import RunSnapshot, alert, read_optional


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
