"""A suite's hypothesis on each of its tasks, where effects that cancel over the suite show."""

import math
from dataclasses import replace

import numpy as np

from rlrepro.analysis.claims import judge_arms, rule_of
from rlrepro.analysis.scopes import scope_of
from rlrepro.analysis.training_scores import scored_alike
from rlrepro.experiments.claims import Hypothesis
from rlrepro.experiments.schema import Experiment
from rlrepro.files import Json
from rlrepro.results.loading import Results


def level(alpha: float, tasks: int) -> float:
    """The chance that an end of one task's interval errs.

    Tasks with the same effect seem to disagree only if two intervals miss it on opposite sides.
    There are k (k - 1) such pairs among k tasks, and together they get the chance `alpha`.

    >>> level(0.05, 2), round(level(0.05, 26), 4)
    (0.05, 0.0088)
    """
    return min(alpha, math.sqrt(alpha / (tasks * (tasks - 1))))


def on_each_task(
    results: Results, hypothesis: Hypothesis, experiment: Experiment, judged: Json
) -> Json:
    """More keys for a `judged` hypothesis. They use every seed, and decide nothing."""
    scope = scope_of(scored_alike(results, hypothesis.arms), hypothesis.metric, hypothesis.task)
    if len(scope.tasks) < 2 or judged["difference"] is None:
        return {}
    alpha = level(experiment.alpha, len(scope.tasks))
    rule = replace(rule_of(hypothesis, experiment), alpha=alpha, looks=())
    effects: dict[str, Json] = {}
    sides: dict[str, list[str]] = {"higher": [], "lower": [], "holds": [], "fails": []}
    for task, of_task in scope.tasks.items():
        alone = replace(scope, tasks={task: of_task})
        found, _ = judge_arms(alone, hypothesis.arms, rule, experiment.items, advise=False)
        effects[task] = {"difference": found.difference, "interval": found.interval}
        if found.interval:
            low, high = found.interval
            agrees = int(rule.side(np.asarray(low), np.asarray(high)))
            is_on = (low > 0, high < 0, agrees > 0, agrees < 0)
            for tasks, belongs in zip(sides.values(), is_on, strict=True):
                tasks += [task] * belongs
    opposed = [two for two in (("higher", "lower"), ("holds", "fails")) if all(map(sides.get, two))]
    return {
        "tasks": effects,
        "task_confidence": rule.confidence,
        "disagreement": {side: sides[side] for two in opposed[:1] for side in two},
    }
