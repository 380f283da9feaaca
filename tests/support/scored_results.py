"""Results in memory, from nothing but their scores."""

from pathlib import Path

import pandas as pd

from rlrepro.analysis.summary import analyse
from rlrepro.experiments.fields import merged
from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.settings import Settings
from rlrepro.results.loading import Results
from rlrepro.results.scales import TaskFacts


def settings(*changes):
    tree = {"env": {"id": "Made-v0"}, "steps": 1000}
    for change in changes:
        tree = merged(tree, change)
    return Settings.model_validate(tree).model_dump(mode="json")


def results(scores, references=None, arms=None, tasks=None, **tables):
    """`scores` is by arm, and in a suite then by task. `arms` and `tasks` change the settings.

    By default each task has an environment of its own.
    """
    suite = isinstance(next(iter(scores.values())), dict)
    rows = [
        {"arm": arm, **({"task": task} if suite else {}), "seed": seed, "return": float(score)}
        for arm, own in scores.items()
        for task, values in (own if suite else {"": own}).items()
        for seed, score in enumerate(values)
    ]
    table = pd.DataFrame(rows)
    runs = table.drop(columns="return").assign(status="finished", note="", exact=True, steps=1000)
    tables = {"scores": table, "runs": runs} | tables
    own = {arm: (arms or {}).get(arm, {}) for arm in scores}
    if not suite:
        return Results("made", Path(), {arm: settings(own[arm]) for arm in scores}, **tables)
    facts = {}
    for task in table["task"].unique():
        of_task = tasks[task] if tasks else {"env": {"id": f"{task}-v0"}}
        trees = {arm: settings(of_task, own[arm]) for arm in scores if task in scores[arm]}
        facts[task] = TaskFacts(trees, (references or {}).get(task))
    return Results("made", Path(), {arm: {} for arm in scores}, tasks=facts, **tables)


def experiment(made, **keys):
    tasks = {
        task: {
            "reference": facts.reference
            and dict(zip(("low", "high"), facts.reference, strict=True))
        }
        for task, facts in made.tasks.items()
    }
    return Experiment(arms=dict.fromkeys(made.arms), tasks=tasks, **keys)


def analysed(made, **keys):
    return analyse(made, experiment(made, **keys))


def claim(treatment="a", control="b", **keys):
    return {"treatment": treatment, "control": control, **keys}
