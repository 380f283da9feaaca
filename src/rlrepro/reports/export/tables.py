"""A paper's tables: scores, verdicts, and every hyperparameter."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rlrepro.analysis.summary import Analysis
from rlrepro.formatting import listing, p_value
from rlrepro.reports import opening, ranking, suite_tables, tables, tuning
from rlrepro.reports.document import Table
from rlrepro.reports.wording import measure
from rlrepro.results.differences import flatten, has_effect
from rlrepro.results.loading import Results

Place = tuple[str, str]  # arm and task
_NO_EFFECT = ("stall_timeout", "env.processes")


def paper_tables(analysis: Analysis) -> dict[str, list[Table]]:
    """By the name of their file."""
    found = {
        "scores": _scores(analysis),
        "verdicts": _verdicts(analysis),
        "hyperparameters": [hyperparameters(analysis.results)],
    }
    if analysis.targets:
        far = opening.far_runs(replace(analysis, hypotheses=[], rankings=[]))
        caption = " ".join(["Each target, and what was measured.", *far])
        found["targets"] = [replace(opening.targets(analysis), caption=caption)]
    if analysis.suite:
        found["tasks"] = [replace(suite_tables.tasks(analysis), caption="The tasks of the suite.")]
    found["tuning"] = tuning.tables(analysis)
    return found | {"looks": [tables.looks(analysis)]}


def _scores(analysis: Analysis) -> list[Table]:
    if analysis.suite is None:
        return [tables.statistics_of(analysis, metric) for metric in analysis.declared]
    by_task = (suite_tables.arms_by_tasks(analysis, metric) for metric in analysis.declared)
    sweeps = map(suite_tables.sweep, analysis.suite.sweeps)
    return [suite_tables.aggregates(analysis.suite), *by_task, *sweeps]


def _verdicts(analysis: Analysis) -> list[Table]:
    """The cautions stay beside the verdicts, as in the report."""
    cautions = [f"Caution: {caution}" for caution in analysis.cautions]
    remarks = [*opening.far_runs(analysis), *cautions]
    if not analysis.hypotheses:
        return [
            replace(table, caption=" ".join([ranking.NO_VERDICT, table.caption, *remarks]))
            for table in ranking.tables(analysis)
        ]
    table, measures = opening.verdicts(analysis), set(map(measure, analysis.hypotheses))
    tested = zip(table.rows, analysis.hypotheses, strict=True)
    table = Table("", [*table.header, "p"], [[*row, p_value(h["p_value"])] for row, h in tested])
    if len(measures) > 1:  # each goes with its claim, which has a line to itself
        rows = [[f"{claim} ({of})", verdict, *rest] for claim, verdict, of, *rest in table.rows]
        table = Table("", [*table.header[:2], *table.header[3:]], rows)
    sentences = ["The hypotheses and their verdicts.", opening.values_shown(analysis.hypotheses)]
    sentences += [*opening.rules(analysis), *remarks]
    return [replace(table, caption=" ".join(filter(None, sentences)))]


def hyperparameters(results: Results) -> Table:
    """A row for each value of each setting, so that it holds any number of arms and tasks."""
    places: dict[str, dict[str, list[Place]]] = {}
    for task, of_task in results.by_task.items():
        for arm, settings in of_task.settings.items():
            for key, value in flatten(settings).items():
                if key not in _NO_EFFECT and has_effect(settings, key):
                    places.setdefault(key, {}).setdefault(_value(value), []).append((arm, task))
    parts = list(dict.fromkeys(key.partition(".")[0] for key in places))
    rows = [
        [key, value, where]
        for key in sorted(places, key=lambda key: parts.index(key.partition(".")[0]))
        for value, found in places[key].items()
        for where in _where(found, results)
    ]
    caption = (
        "Every setting as it was resolved, defaults included. Where agent.policy_kwargs names no "
        "architecture or activation, the network is Stable-Baselines3's default for the algorithm."
    )
    return Table(caption, ["Setting", "Value", "Arms and tasks" if results.tasks else "Arms"], rows)


def _value(value: Any) -> str:
    return "not set" if value is None else tables.setting_text(value)


def _where(places: Sequence[Place], results: Results) -> list[str]:
    arms_by_tasks: dict[tuple[str, ...], list[str]] = {}
    for arm in dict.fromkeys(arm for arm, _ in places):
        tasks = tuple(task for other, task in places if other == arm)
        arms_by_tasks.setdefault(tasks, []).append(arm)
    return [
        ("all" if len(arms) == len(results.arms) else listing(arms, len(arms)))
        + ("" if len(tasks) == len(results.by_task) else f" on {listing(tasks, len(tasks))}")
        for tasks, arms in arms_by_tasks.items()
    ]
