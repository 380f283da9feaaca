"""All the numbers of a report, and its three JSON documents."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from rlrepro.analysis.claims import judge_hypotheses, measure_target
from rlrepro.analysis.comparison import compare_pairs, describe
from rlrepro.analysis.diagnosis import Diagnosis, RunName, diagnose_runs
from rlrepro.analysis.parameters import differences, variance_explained
from rlrepro.analysis.results import FORMAT, Results
from rlrepro.analysis.verdicts import unseen_rate
from rlrepro.experiments.schema import Experiment

Json = dict[str, Any]
STANDARD_METRICS = ("return", "success_rate", "length", "auc", "steps_to_threshold")


@dataclass(frozen=True)
class Analysis:
    results: Results
    experiment: Experiment
    hypotheses: list[Json]
    targets: list[Json]
    arms: dict[str, dict[str, Json]]  # descriptive statistics by arm and metric
    declared: list[str]  # the measured metrics that hypotheses and targets name, then the return
    pairs: list[Json]
    variance: list[Json]
    diagnoses: dict[RunName, Diagnosis]

    @property
    def metric(self) -> str:
        """The one that the report is mainly about."""
        return self.declared[0]

    @property
    def shown(self) -> list[str]:
        standard = [metric for metric in STANDARD_METRICS if metric in self.results.metrics]
        return list(dict.fromkeys([*self.declared, *standard]))

    @property
    def unusual_runs(self) -> list[Json]:
        keys = ("arm", "seed", "status", "note", "exact", "steps")
        return [
            {key: run.get(key) for key in keys}
            for run in self.results.runs.to_dict("records")
            if run["status"] == "diverged" or not run["exact"]
        ]


def analyse(results: Results, experiment: Experiment) -> Analysis:
    names = {column: _short_name(column, results) for column in results.metrics}
    arms: dict[str, dict[str, Json]] = {arm: {} for arm in results.arms}
    for arm, described in arms.items():
        for column, name in names.items():
            if (scores := results.per_seed(arm, column)).notna().any():
                described[name] = describe(scores)

    def measured(metrics: list[str]) -> list[str]:
        short = [names.get(metric, metric) for metric in metrics]
        return [name for name in dict.fromkeys([*short, "return"]) if name in names.values()]

    claimed = [hypothesis.metric for hypothesis in experiment.hypotheses]
    declared = measured([*claimed, *(target.metric for target in experiment.targets)]) or ["return"]
    return Analysis(
        results,
        experiment,
        judge_hypotheses(results, experiment),
        [measure_target(results, target, experiment.alpha) for target in experiment.targets],
        arms,
        declared,
        compare_pairs(results, measured(claimed)),
        variance_explained(results, declared[0]),
        diagnose_runs(results),
    )


def summary_json(analysis: Analysis, answer: str, command: str, figures: list[str]) -> Json:
    results = analysis.results
    fewest = int(results.scores["arm"].value_counts().min())
    return {
        "format": FORMAT,
        "name": results.name,
        "question": analysis.experiment.question,
        "answer": answer,
        "notes": analysis.experiment.notes,
        "alpha": analysis.experiment.alpha,
        "hypotheses": analysis.hypotheses,
        "targets": analysis.targets,
        "arms": analysis.arms,
        "unseen_collapse_rate": unseen_rate(fewest),
        "unusual_runs": analysis.unusual_runs,
        "flagged_runs": sum(found.flagged for found in analysis.diagnoses.values()),
        "test_episodes": pooled_episodes(results),
        "differences": differences(results.settings),
        "comparisons": analysis.pairs,
        "variance_explained": analysis.variance,
        "figures": figures,
        "command": command,
    }


def convergence_json(analysis: Analysis) -> Json:
    runs = [
        {"arm": arm, "seed": seed, **asdict(found.convergence)}
        for (arm, seed), found in analysis.diagnoses.items()
    ]
    arms = {
        run["arm"]: Counter(r["status"] for r in runs if r["arm"] == run["arm"]) for run in runs
    }
    return {"format": FORMAT, "arms": arms, "runs": runs}


def anomalies_json(analysis: Analysis) -> Json:
    runs = [
        {
            "arm": arm,
            "seed": seed,
            "health": found.health,
            "flagged": found.flagged,
            "findings": [{**asdict(one), "advice": one.advice} for one in found.findings],
        }
        for (arm, seed), found in analysis.diagnoses.items()
    ]
    return {"format": FORMAT, "runs": runs}


def pooled_episodes(results: Results) -> dict[str, Json]:
    """Each arm's test episodes taken together, as RL Baselines3 Zoo publishes them."""
    if "return" not in results.test:
        return {}
    return {
        arm: {
            "episodes": len(returns),
            "mean": returns.mean(),
            "population_sd": returns.std(ddof=0),
        }
        for arm, returns in results.test.groupby("arm", sort=False)["return"]
    }


def _short_name(column: str, results: Results) -> str:
    name = column.removeprefix("info.")
    return column if name in results.scores else name
