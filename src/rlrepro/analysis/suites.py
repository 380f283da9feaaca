"""The numbers of a suite as a whole: aggregates, profiles, progress and robustness sweeps."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from rlrepro.analysis import estimates
from rlrepro.analysis.curves import POINTS, curves_by_arm
from rlrepro.analysis.estimates import Array, Estimate, Sample
from rlrepro.analysis.scopes import Scope, scope_of
from rlrepro.results.differences import flatten
from rlrepro.results.loading import Results
from rlrepro.results.scales import why_not_averaged

ALPHA = 0.05  # of every interval here; they describe, and decide nothing
MEDIAN_DRAWS = 4000


@dataclass(frozen=True)
class Band:
    """A value along `x`, with its interval at each point. With one seed that is NaN."""

    x: Array
    value: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class Sweep:
    """Tasks that test the same runs under different conditions."""

    setting: str  # the dotted key that differs, or "task" if several do
    tasks: list[str]
    conditions: list[Any]  # numbers in rising order, or else text
    metric: str
    bands: dict[str, Band]  # each arm's mean; `x` is the condition, or its place if it is text


@dataclass(frozen=True)
class Suite:
    reason: str  # why returns are not averaged; then only `sweeps` is filled
    sweeps: list[Sweep]
    aggregates: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    profiles: dict[str, Band] = field(default_factory=dict)  # the share of runs above a score
    training: dict[str, Band] = field(default_factory=dict)  # the IQM by share of the budget


def describe_suite(results: Results, metric: str) -> Suite:
    """`metric` is that of the sweeps. The rest is about normalised returns."""
    found, scope = sweeps(results, metric), scope_of(results, "return")
    if not scope.references:
        reason = why_not_averaged(results.tasks, "return") or "the task has no reference scores"
        return Suite(reason, found)
    samples = {arm: scope.sample(arm) for arm in results.arms if not scope.why_unmeasured(arm)}
    by_arm = {arm: aggregates(sample) for arm, sample in samples.items()}
    return Suite("", found, by_arm, profiles(samples), over_training(scope, list(samples)))


def aggregates(sample: Sample) -> dict[str, dict[str, Any]]:
    """Those of Agarwal et al. (2021). The optimality gap is the mean shortfall from 1."""
    shortfalls = replace(sample, tasks=[np.maximum(1 - scores, 0) for scores in sample.tasks])
    found = {
        "mean": _with_interval(estimates.mean(sample), sample),
        "median": median(sample),
        "iqm": _with_interval(estimates.iqm(sample), sample),
        "optimality_gap": np.maximum(_with_interval(estimates.mean(shortfalls), sample), 0),
    }
    return {
        name: {"value": value, "interval": None if np.isnan(low) else (low, high)}
        for name, values in found.items()
        for value, low, high in [values.tolist()]
    }


def median(sample: Sample) -> Array:
    """The median of the tasks' means, and its range as each moves by Student's distribution."""
    tasks = [estimates.mean(Sample([scores])) for scores in sample.tasks]
    means = np.array([task.value for task in tasks])
    value = np.median(means)
    if min(sample.counts) < 2:
        return np.array([value, np.nan, np.nan])
    levels, rng = (np.arange(MEDIAN_DRAWS) + 0.5) / MEDIAN_DRAWS, np.random.default_rng(0)
    quantiles = {seeds: stdtrit(seeds - 1, levels) for seeds in set(sample.counts)}
    draws = np.empty((len(tasks), MEDIAN_DRAWS))
    for family in sample.families:
        order = rng.permutation(MEDIAN_DRAWS)
        for task in family:
            draws[task] = means[task] + tasks[task].errors * quantiles[sample.counts[task]][order]
    low, high = np.quantile(np.median(draws, axis=0), [ALPHA / 2, 1 - ALPHA / 2])
    return np.array([value, min(low, value), max(high, value)])


def profiles(samples: dict[str, Sample]) -> dict[str, Band]:
    """On one grid, which is densest where most runs are."""
    if not samples:
        return {}
    scores = np.concatenate([task for sample in samples.values() for task in sample.tasks])
    levels = np.quantile(scores, np.linspace(0, 1, 2 * POINTS + 1), method="nearest")
    start = scores.min() - 0.02 * (np.ptp(scores) or 1)
    grid = np.unique([*np.linspace(start, scores.max(), POINTS), *levels])
    bands = {}
    for arm, sample in samples.items():
        above = replace(sample, tasks=[1.0 * (task > grid[:, None]) for task in sample.tasks])
        bands[arm] = Band(grid, *np.clip(_with_interval(estimates.mean(above), sample), 0, 1))
    return bands


def over_training(scope: Scope, arms: list[str]) -> dict[str, Band]:
    """Of the arms that trained on every task. A task's budget is its longest run's."""
    shares = np.arange(1, POINTS + 1) / POINTS
    scores: dict[str, list[Array]] = {arm: [] for arm in arms}
    for task, results in scope.tasks.items():
        curves = curves_by_arm(results.training, "return")
        scores = {arm: tasks for arm, tasks in scores.items() if arm in curves}
        for arm, tasks in scores.items():
            steps = shares * max(of.ends.max() for of in curves.values())
            runs = [np.interp(steps, curves[arm].steps, run) for run in curves[arm].values]
            tasks.append(scope.scaled(task, np.transpose(runs)))
    samples = {arm: Sample(tasks, scope.families) for arm, tasks in scores.items()}
    return {arm: Band(shares, *_with_interval(estimates.iqm(s), s)) for arm, s in samples.items()}


def sweeps(results: Results, metric: str) -> list[Sweep]:
    groups: dict[str, list[str]] = {}
    for task, facts in results.tasks.items():
        trained = {arm: _without_test(tree) for arm, tree in facts.settings.items()}
        if all("agent" in tree for tree in trained.values()):  # other tools' runs have none
            groups.setdefault(json.dumps(trained, sort_keys=True), []).append(task)
    return [_sweep(results, tasks, metric) for tasks in groups.values() if len(tasks) > 1]


def _sweep(results: Results, tasks: list[str], metric: str) -> Sweep:
    tests = {task: _test_conditions(results.tasks[task].settings) for task in tasks}
    keys = dict.fromkeys(key for test in tests.values() for key in test)
    varied = [k for k in keys if len({json.dumps(test.get(k)) for test in tests.values()}) > 1]
    # Beside a number, a switch may differ too: wind_power with enable_wind.
    numeric = [k for k in varied if all(type(t.get(k)) in (int, float) for t in tests.values())]
    telling = [
        k for k in numeric or varied if len({str(t.get(k)) for t in tests.values()}) == len(tasks)
    ]
    setting, conditions, x = "task", list[Any](tasks), np.arange(len(tasks), dtype=float)
    if len(telling) == 1:
        setting = telling[0]
        if numeric:
            tasks = sorted(tasks, key=lambda task: tests[task][setting])
            conditions = [tests[task][setting] for task in tasks]
            x = np.array(conditions, dtype=float)
        else:
            conditions = [str(tests[task].get(setting, "default")) for task in tasks]
    bands = {}
    scopes = [scope_of(results, metric, task) for task in tasks]
    for arm in results.arms:
        if not any(scope.why_unmeasured(arm) for scope in scopes):
            samples = [scope.sample(arm) for scope in scopes]
            points = [_with_interval(estimates.mean(sample), sample) for sample in samples]
            bands[arm] = Band(x, *np.transpose(points))
    return Sweep(setting, tasks, conditions, metric, bands)


_OF_THE_TEST = ("env", "episodes", "deterministic", "model", "threshold")


def _without_test(settings: dict[str, Any]) -> dict[str, Any]:
    evaluation = settings.get("evaluation", {})
    return settings | {"evaluation": {k: v for k, v in evaluation.items() if k not in _OF_THE_TEST}}


def _test_conditions(arms: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The first arm's. A task that changes nothing is tested as it was trained."""
    settings = next(iter(arms.values()))
    evaluation = settings.get("evaluation", {})
    test = {key: evaluation[key] for key in _OF_THE_TEST if key in evaluation}
    return flatten({"env": settings["env"]}) | flatten(test)


def _with_interval(estimate: Estimate, sample: Sample) -> Array:
    """The value, and the two ends of its interval."""
    if min(sample.counts) < 2:
        return np.array([estimate.value, estimate.value * np.nan, estimate.value * np.nan])
    return np.array([estimate.value, *estimate.interval(ALPHA)])
