"""Convergence, findings and health of each run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from rlrepro.analysis import anomalies
from rlrepro.analysis.anomalies import Finding, finding, health
from rlrepro.analysis.convergence import MIN_SPANS, Convergence, Returns, convergence
from rlrepro.analysis.curves import WINDOW, series
from rlrepro.experiments.plan import RunId
from rlrepro.formatting import number
from rlrepro.results.differences import learns
from rlrepro.results.loading import Results, no_rows


@dataclass(frozen=True)
class Diagnosis:
    convergence: Convergence
    findings: tuple[Finding, ...]

    @property
    def flagged(self) -> bool:
        return any(found.severity == "warning" for found in self.findings)

    @property
    def health(self) -> int | None:
        """None if the run is too short to tell."""
        unknown = self.convergence.status == "too short" and not self.flagged
        return None if unknown else health(self.findings)


def diagnose(
    training: pd.DataFrame,
    updates: pd.DataFrame,
    threshold: float | None = None,
    stage_starts: Sequence[float] = (),
    progress: float = 1.0,
    test: tuple[float, int] | None = None,
) -> Diagnosis:
    """Diagnose one run from its rows of `training.csv` and `updates.csv`.

    Returns are compared only within a curriculum stage. A run whose `progress` is under a half
    is not blamed for what it has yet to learn. `test` is the mean return and the number of its
    test episodes, if they were on the task that it trained on.
    """
    whole = Returns.of(training)
    stages = whole.split(stage_starts)
    findings: list[Finding] = []
    shaped_stages = Returns.of(training, "shaped_return").split(stage_starts)
    for returns, shaped in zip(stages, shaped_stages, strict=True):
        if len(returns) >= MIN_SPANS:
            flips = list(anomalies.reward_flip(returns))
            if len(shaped) == len(returns):
                flips += anomalies.reward_flip(shaped, "shaped return")
                findings += anomalies.opposed_reward(returns, shaped)
            findings += flips[:1]
            findings += anomalies.collapse(returns)
            findings += anomalies.outliers(returns)
    solved = threshold is not None and len(whole) > 0 and whole.final >= threshold
    if len(stages) == 1 and len(whole) >= MIN_SPANS and progress >= 0.5:
        if not solved:
            collapsed = any(f.kind == "collapse" and f.severity == "warning" for f in findings)
            findings += anomalies.no_learning(whole, collapsed)
        if threshold is not None and progress >= 1:
            findings += anomalies.stagnation(whole, threshold)

    struggling = any(found.severity == "warning" for found in findings)
    findings += anomalies.frozen_policy(updates)
    findings += anomalies.oversized_updates(updates, struggling, solved)
    findings += anomalies.entropy_collapse(updates, struggling)
    findings += anomalies.loss_spike(updates, struggling)
    findings += anomalies.blind_critic(updates, struggling)
    findings.sort(key=lambda found: found.step)
    if test and len(whole) >= MIN_SPANS:
        score, episodes = test
        spread = max([whole.noise, *series(training, "return_std")[1][-WINDOW:]])
        findings += anomalies.failed_test(whole, score, spread / episodes**0.5)
    return Diagnosis(convergence(stages[-1]), tuple(findings))


def diagnose_runs(results: Results) -> dict[RunId, Diagnosis]:
    """Every run of one task that learns and has a log, or that diverged before it had one."""
    training, updates, stages = map(_by_run, (results.training, results.updates, results.stages))
    records = {(row["arm"], row["seed"]): row for row in results.runs.to_dict("records")}
    diagnoses, nothing = {}, no_rows()
    for arm, settings in results.settings.items():
        if not learns(settings):
            continue
        scores = results.per_seed(arm)
        outlying = _outlying_seeds(scores.dropna())
        episodes = _episodes_on_its_own_task(settings)
        for seed in scores.index:
            run, record = (arm, seed), records.get((arm, seed), {})
            extra = []
            if record.get("status") == "diverged":
                extra.append(finding("diverged", True, record["steps"], str(record["note"])))
            elif run not in training and run not in updates:
                continue
            if seed in outlying:
                extra.append(finding("outlier_seed", False, record.get("steps", 0), outlying[seed]))
            # Against its own past selves a run wins half its games, however much it learns.
            self_play = any(stage.get("self_play") for stage in settings.get("curriculum", ()))
            found = diagnose(
                training.get(run, nothing),
                updates.get(run, nothing),
                settings.get("evaluation", {}).get("threshold"),
                stages[run]["start"].tolist() if run in stages else (),
                progress=0.0 if self_play or record.get("status") == "stopped" else 1.0,
                test=(scores[seed], episodes) if episodes else None,
            )
            diagnoses[RunId(arm, "", seed)] = replace(found, findings=(*found.findings, *extra))
    return diagnoses


def _episodes_on_its_own_task(settings: dict[str, Any]) -> int:
    """Those of the test, if it is on the task that was trained on, with or without its wrappers."""
    evaluation = settings.get("evaluation", {})
    same_task = set(evaluation.get("env") or ()) <= {"wrappers"} and not settings.get("curriculum")
    return evaluation.get("episodes", 0) if same_task else 0


def _by_run(table: pd.DataFrame) -> dict[tuple[str, int], pd.DataFrame]:
    return dict(iter(table.groupby(["arm", "seed"], sort=False)))


def _outlying_seeds(scores: pd.Series) -> dict[int, str]:
    if len(scores) < 5:
        return {}
    far, z_scores = anomalies.far_out(scores.to_numpy(), z_limit=4)
    return {
        seed: f"its test return of {number(scores[seed])} lies beyond 3 IQR of its arm, whose "
        f"median is {number(scores.median())} (z = {z_score:.1f})"
        for seed, z_score in zip(scores.index[far], z_scores[far], strict=True)
    }
