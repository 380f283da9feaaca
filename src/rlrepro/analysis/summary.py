"""All the numbers of a report, and its three JSON documents."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

from rlrepro.analysis import attempts, fairness, missing
from rlrepro.analysis.comparison import describe
from rlrepro.analysis.diagnosis import Diagnosis, diagnose_runs
from rlrepro.analysis.entries import claims_of, variants_tried
from rlrepro.analysis.pairs import Ranking, compare_pairs
from rlrepro.analysis.parameters import in_effect, variance_explained
from rlrepro.analysis.registration import Registration
from rlrepro.analysis.scopes import scope_of
from rlrepro.analysis.sensitivity import gaps, tuned_json
from rlrepro.analysis.suites import Suite, describe_suite
from rlrepro.analysis.task_effects import on_each_task
from rlrepro.analysis.training_scores import scored_alike
from rlrepro.analysis.verdicts import unseen_rate
from rlrepro.experiments.metrics import METRICS
from rlrepro.experiments.plan import RunId
from rlrepro.experiments.schema import Experiment
from rlrepro.files import Json
from rlrepro.results.differences import differences
from rlrepro.results.loading import FORMAT, Results


@dataclass(frozen=True)
class Analysis:
    """Of a suite, `arms` and `variance` are empty: they are in each of its `tasks`."""

    results: Results
    experiment: Experiment
    hypotheses: list[Json]
    targets: list[Json]
    arms: dict[str, dict[str, Json]]  # descriptive statistics by arm and metric
    declared: list[str]  # the measured metrics that hypotheses and targets name, then the return
    pairs: list[Json]
    variance: list[Json]
    diagnoses: dict[RunId, Diagnosis]
    rankings: list[Ranking] = field(default_factory=list)  # one for each test environment
    cautions: list[str] = field(default_factory=list)
    suite: Suite | None = None
    tasks: dict[str, "Analysis"] = field(default_factory=dict)  # each as an experiment of its own
    variants: dict[str, int] = field(default_factory=dict)  # how many were run, by arm

    @property
    def fewest_seeds(self) -> int:
        tasks = self.results.by_task.values()
        return min(int(of.scores["arm"].value_counts().min()) for of in tasks if len(of.scores))

    @property
    def metric(self) -> str:
        """The one that the report is mainly about."""
        return self.declared[0]

    @property
    def shown(self) -> list[str]:
        standard = [metric for metric in METRICS if metric in self.results.metrics]
        return list(dict.fromkeys([*self.declared, *standard]))

    @cached_property
    def sensitivity(self) -> list[Json]:
        return gaps(self.results, self.metric)

    @property
    def unusual_runs(self) -> list[Json]:
        keys = ("status", "note", "exact", "steps")
        return [
            RunId.of_row(run).columns | {key: run.get(key) for key in keys}
            for run in self.results.runs.to_dict("records")
            if run["status"] == "diverged" or not run["exact"]
        ]


def analyse(
    results: Results, experiment: Experiment, registration: Registration | None = None
) -> Analysis:
    """Without a registration, every claim is taken for a first attempt."""
    shown = results
    for arms in [list(h.arms) for h in experiment.hypotheses] or [results.arms]:
        shown = scored_alike(shown, arms)
    whole = _suite(shown, experiment) if results.tasks else _task(shown, experiment)
    known = fairness.compared_arms(results, whole.diagnoses, experiment.varies)
    hypotheses = []
    for hypothesis in experiment.hypotheses:
        entry = attempts.judged(results, hypothesis, experiment, registration)
        lines = fairness.on_hypothesis(known, hypothesis, experiment, entry)
        entry |= on_each_task(results, hypothesis, experiment, entry)
        hypotheses.append(entry | {"cautions": lines + entry["cautions"]})
    targets = []
    for target in experiment.targets:
        entry = attempts.judged(results, target, experiment, registration)
        lines = fairness.on_target(known, target, experiment)
        targets.append(entry | {"cautions": lines + entry["cautions"]})
    leaders = [r.groups[0][0] for r in whole.rankings if len(r.groups[0]) == 1 < len(r.values)]
    lines = fairness.on_experiment(known, experiment, hypotheses, leaders) + _left_out(results)
    lines += _on_missing(results, experiment, whole.metric)
    hypotheses, targets = (list(map(attempts.withheld, of)) for of in (hypotheses, targets))
    if registration:
        lines = [*registration.warnings(), *attempts.cut_short(hypotheses, experiment), *lines]
        whole = replace(whole, variants=variants_tried(registration.now, registration.entries))
    tasks = {
        task: replace(
            part,
            hypotheses=[entry for entry in hypotheses if entry["task"] == task],
            targets=[entry for entry in targets if entry["task"] == task],
        )
        for task, part in whole.tasks.items()
    }
    return replace(whole, hypotheses=hypotheses, targets=targets, cautions=lines, tasks=tasks)


def _task(results: Results, experiment: Experiment) -> Analysis:
    arms: dict[str, dict[str, Json]] = {arm: {} for arm in results.arms}
    for column in results.metrics:
        for arm, described in arms.items():
            if (scores := results.per_seed(arm, column)).notna().any():
                described[_short_name(column, results)] = describe(scores)
    return _explored(results, experiment, arms, diagnose_runs(results))


def _suite(results: Results, experiment: Experiment) -> Analysis:
    tasks = {task: _task(of_task, experiment) for task, of_task in results.by_task.items()}
    diagnoses: dict[RunId, Diagnosis] = {}
    for task, part in tasks.items():
        diagnoses |= {run._replace(task=task): found for run, found in part.diagnoses.items()}
        for pair in part.pairs:
            pair["task"] = task
    diagnoses = dict(sorted(diagnoses.items(), key=lambda item: results.arms.index(item[0].arm)))
    whole = _explored(results, experiment, {arm: {} for arm in results.arms}, diagnoses)
    return replace(whole, suite=describe_suite(results, whole.metric), tasks=tasks)


def _explored(
    results: Results,
    experiment: Experiment,
    arms: dict[str, dict[str, Json]],
    diagnoses: dict[RunId, Diagnosis],
) -> Analysis:
    """All but the claims."""
    names = {column: _short_name(column, results) for column in results.metrics}

    def measured(metrics: list[str]) -> list[str]:
        short = [names.get(metric, metric) for metric in metrics]
        # Another tool's runs may have one metric, which is no return.
        main = next(iter(names.values())) if len(names) == 1 else "return"
        return [name for name in dict.fromkeys([*short, main]) if name in names.values()]

    claimed = [hypothesis.metric for hypothesis in experiment.hypotheses]
    aimed = [target.metric for target in experiment.targets if not target.per]
    declared = measured([*claimed, *aimed]) or ["return"]
    known = fairness.compared_arms(results, diagnoses, experiment.varies)
    joined = [metric for metric in dict.fromkeys(claimed) if metric in results.joined]
    pairs, rankings = compare_pairs(results, experiment, joined + measured(claimed), known)
    variance = [] if results.tasks else variance_explained(results, declared[0])
    return Analysis(
        results, experiment, [], [], arms, declared, pairs, variance, diagnoses, rankings
    )


def _left_out(results: Results) -> list[str]:
    if "return" not in results.metrics:  # as in another tool's runs
        return []
    reasons = map(scope_of(results, "return").why_unmeasured, results.arms if results.tasks else ())
    return [f"An arm is left out of the suite's numbers: {reason}." for reason in reasons if reason]


def _on_missing(results: Results, experiment: Experiment, metric: str) -> list[str]:
    """Of each claim, and with no hypothesis of all the arms together."""
    lines = []
    if not experiment.hypotheses:
        lines += missing.cautions(scope_of(results, metric), results.arms)
    for claim in claims_of(experiment):
        lines += missing.cautions(scope_of(results, claim.metric, claim.task), claim.arms)
    return list(dict.fromkeys(lines))


def summary_json(analysis: Analysis, answer: str, command: str, figures: list[str]) -> Json:
    results = analysis.results
    within = [pair for part in analysis.tasks.values() for pair in part.pairs]
    summary = {
        "format": FORMAT,
        "name": results.name,
        "question": analysis.experiment.question,
        "answer": answer,
        "notes": analysis.experiment.notes,
        "alpha": analysis.experiment.alpha,
        "hypotheses": analysis.hypotheses,
        "targets": analysis.targets,
        "variants": analysis.variants,
        "tuned": {arm: tuned_json(tuning) for arm, tuning in results.tuned.items()},
        "sensitivity": analysis.sensitivity,
        "cautions": analysis.cautions,
        "arms": analysis.arms,
        "unseen_collapse_rate": unseen_rate(analysis.fewest_seeds),
        "unusual_runs": analysis.unusual_runs,
        "flagged_runs": sum(found.flagged for found in analysis.diagnoses.values()),
        "test_episodes": pooled_episodes(results),
        "differences": differences(in_effect(results)),
        "comparisons": analysis.pairs + within,
        "rankings": list(map(asdict, analysis.rankings)),
        "variance_explained": analysis.variance,
        "figures": figures,
        "command": command,
    }
    if analysis.suite is None:
        return summary
    tasks = {
        task: {
            "reference": results.tasks[task].reference,
            "arms": part.arms,
            "test_episodes": pooled_episodes(part.results),
        }
        for task, part in analysis.tasks.items()
    }
    return summary | {"suite": analysis.suite.aggregates, "tasks": tasks}


def convergence_json(analysis: Analysis) -> Json:
    runs = [run.columns | asdict(found.convergence) for run, found in analysis.diagnoses.items()]
    arms: dict[str, Counter[str]] = {}
    for run in runs:
        arms.setdefault(run["arm"], Counter())[run["status"]] += 1
    return {"format": FORMAT, "arms": arms, "runs": runs}


def anomalies_json(analysis: Analysis) -> Json:
    runs = [
        {
            **run.columns,
            "health": found.health,
            "flagged": found.flagged,
            "findings": [{**asdict(one), "advice": one.advice} for one in found.findings],
        }
        for run, found in analysis.diagnoses.items()
    ]
    return {"format": FORMAT, "runs": runs}


def pooled_episodes(results: Results) -> dict[str, Json]:
    """Each arm's test episodes taken together, as RL Baselines3 Zoo publishes them."""
    if results.tasks or "return" not in results.test:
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
