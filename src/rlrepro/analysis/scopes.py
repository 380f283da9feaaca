"""The tasks that a claim is about, and their scores on one scale."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rlrepro.analysis.estimates import Sample, mean
from rlrepro.errors import suggestion
from rlrepro.experiments.claims import is_joined
from rlrepro.formatting import listing
from rlrepro.results.loading import Results
from rlrepro.results.scales import IN_RETURNS, family

# A run is far from the rest beyond so many median deviations, which is five of a normal score's
# standard deviations, and beyond this share of the median.
FAR_DEVIATIONS, FAR_SHARE = 7.4, 0.1


@dataclass(frozen=True)
class Scope:
    """One metric, on one task or on all of a suite."""

    metric: str
    tasks: dict[str, Results]  # each as an experiment of its own; "" without a suite
    references: dict[str, tuple[float, float]]  # empty if the scores stay as they are
    seeds: Sequence[int] | None = None  # if only these count

    def scores(self, arm: str, task: str) -> pd.Series:
        """As measured, in the order of the seeds."""
        if arm not in self.tasks[task].settings:
            return pd.Series(dtype=float)
        scores = self.tasks[task].per_seed(arm, self.metric).sort_index()
        return scores if self.seeds is None else scores[scores.index.isin(self.seeds)]

    def unit(self, task: str) -> float:
        low, high = self.references.get(task, (0, 1))
        return high - low

    def scaled(self, task: str, values: np.ndarray) -> np.ndarray:
        return (values - self.references.get(task, (0, 1))[0]) / self.unit(task)

    def sample(self, arm: str) -> Sample:
        scores = [self.scaled(task, self.scores(arm, task).to_numpy()) for task in self.tasks]
        return Sample(scores, self.families)

    @property
    def families(self) -> list[Hashable]:
        return [family(task, results.settings) for task, results in self.tasks.items()]

    def spread(self, arm: str, lower_is_better: bool, seeds: int | None = None) -> dict[str, Any]:
        """What a typical run leaves out, among the first `seeds`. A suite's seed is its mean."""
        sample, sign = self.sample(arm), -1 if lower_is_better else 1
        sample = sample.first(seeds or max(sample.counts))
        far = 0
        for scores in sample.tasks:
            middle = np.median(scores)
            usual = max(FAR_DEVIATIONS * np.median(abs(scores - middle)), FAR_SHARE * abs(middle))
            far += int((sign * (middle - scores) > usual).sum())
        by_seed = np.mean(sample.first(min(sample.counts)).tasks, axis=0)
        return {
            "arm": arm,
            "mean": float(mean(sample).value),
            "worst": sign * float((sign * by_seed).min()),
            "runs": sum(sample.counts),
            "far_above" if lower_is_better else "far_below": far,
        }

    def why_unmeasured(self, arm: str) -> str:
        """Empty if every run has the score. Leaving out those that lack it would bias the mean."""
        for task, results in self.tasks.items():
            if (scores := self.scores(arm, task)).empty:
                return f"{arm} has no runs" + (f" on {task}" if task else "")
            if reason := _why_lacking(scores, results, arm, self.metric):
                return f"on {task}, {reason}" if len(self.tasks) > 1 else reason
        return ""


def scope_of(results: Results, metric: str, task: str | None = None) -> Scope:
    """Returns are normalised over a suite whose tasks all have references, and nowhere else."""
    if is_joined(metric):
        return Scope(metric, {"": results.whole}, {})
    if task:
        return Scope(metric, {task: results.of_task(task)}, {})
    references = {name: facts.reference for name, facts in results.tasks.items() if facts.reference}
    normalised = metric in IN_RETURNS and len(references) == len(results.tasks)
    return Scope(metric, results.by_task, references if normalised else {})


def _why_lacking(scores: pd.Series, results: Results, arm: str, metric: str) -> str:
    lacking = scores.index[~np.isfinite(scores)].tolist()
    if 0 < len(lacking) < len(scores):
        return f"{arm} has no {metric} for seed {listing(lacking)}, and no run is left out"
    if len(lacking) < len(scores):
        return ""
    known = [name.removeprefix("info.") for name in results.metrics]
    if metric.removeprefix("info.") in known:
        return f"{metric} is not measured for {arm}"
    return f"no run has the metric {metric} ({suggestion(metric, known)})"
