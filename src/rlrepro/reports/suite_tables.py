"""The tables of a suite's report."""

from typing import Any

from rlrepro.analysis.scopes import scope_of
from rlrepro.analysis.suites import Suite, Sweep
from rlrepro.analysis.summary import Analysis
from rlrepro.files import Json
from rlrepro.formatting import MISSING, exact, listing, number, span
from rlrepro.reports.charts.suites import AGGREGATES
from rlrepro.reports.document import Table
from rlrepro.reports.tables import by_arm, seed_cells, setting_text
from rlrepro.results.differences import differences, learns


def aggregates(suite: Suite) -> Table:
    rows = [
        [arm, *(_with_interval(of[name]["value"], of[name]["interval"]) for name in AGGREGATES)]
        for arm, of in suite.aggregates.items()
    ]
    caption = (
        "Normalised returns over all tasks, with 95% intervals. A task's low reference counts as 0 "
        "and its high one as 1. IQM is the mean of the middle half of all runs, the median is that "
        "of the tasks' means, and the optimality gap is the mean shortfall from 1."
    )
    return Table(caption, ["Arm", *AGGREGATES.values()], rows)


def effects(analysis: Analysis) -> Table:
    """The figure's normalised differences, in each task's own points."""

    def cell(hypothesis: Json, task: str) -> str:
        unit, of = (
            scope_of(analysis.results, hypothesis["metric"]).unit(task),
            hypothesis["tasks"][task],
        )
        if of["difference"] is None:
            return MISSING
        interval = of["interval"] and [unit * end for end in of["interval"]]
        return _with_interval(unit * of["difference"], interval).replace(" (", "\n(")

    cells = {
        f"{n}. " * (len(analysis.hypotheses) > 1) + f"{entry['treatment']} vs {entry['control']}": [
            cell(entry, task) for task in analysis.tasks
        ]
        for n, entry in enumerate(analysis.hypotheses, 1)
        if entry["normalised"] and "tasks" in entry
    }
    caption = "The same differences and intervals as measured, before they were normalised."
    return by_arm(caption, "Hypothesis", list(analysis.tasks), cells, "Task")


def arms_by_tasks(analysis: Analysis, metric: str) -> Table:
    def cell(task: Analysis, arm: str) -> str:
        of = task.arms.get(arm, {}).get(metric)
        return _with_interval(of["mean"], of["interval"]) if of else MISSING

    arms = analysis.results.arms
    cells = {name: [cell(task, arm) for arm in arms] for name, task in analysis.tasks.items()}
    caption = f"The mean {metric} over seeds on each task, as measured, with its 95% interval."
    return by_arm(caption, "Task", arms, cells)


def sweep(of: Sweep) -> Table:
    cells = {
        setting_text(condition): [
            _with_interval(band.value[place], (band.low[place], band.high[place]))
            for band in of.bands.values()
        ]
        for place, condition in enumerate(of.conditions)
    }
    caption = f"The mean {of.metric} of the same runs under each condition, with its 95% interval."
    return by_arm(caption, of.setting, list(of.bands), cells if of.bands else {})


def per_seed(analysis: Analysis, metric: str) -> Table:
    cells = {name: seed_cells(task, metric) for name, task in analysis.tasks.items()}
    seeds = sorted(set(analysis.results.scores["seed"]))
    rows = [
        [task, arm, *(of_arm.get(seed, "") for seed in seeds)]
        for task, arms in cells.items()
        for arm, of_arm in arms.items()
    ]
    return Table(f"Each seed's {metric}.", ["Task", "Arm", *map(str, seeds)], rows)


def tasks(analysis: Analysis) -> Table:
    def values(found: list[Any]) -> str:
        return listing(list(dict.fromkeys(setting_text(v) for v in found if v is not None)))

    rows = []
    for name, facts in analysis.results.tasks.items():
        trees = facts.settings.values()
        environments = values([tree.get("env", {}).get("id") for tree in trees])
        steps = values([tree.get("steps") for tree in trees if learns(tree)])
        references = list(map(exact, facts.reference)) if facts.reference else [MISSING] * 2
        rows.append([name, environments or MISSING, steps or MISSING, *references])
    header = ["Task", "Environment", "Steps", "Low reference", "High reference"]
    return Table("", header, rows if any({*row[1:]} != {MISSING} for row in rows) else [])


def settings(analysis: Analysis) -> Table:
    """A setting has one row where the arms differ alike on all tasks, and otherwise several."""
    arms = analysis.results.arms
    where: dict[str, dict[tuple[str, ...], list[str]]] = {}
    for task, facts in analysis.results.tasks.items():
        for key, values in differences(facts.settings).items():
            row = tuple(setting_text(values[arm]) if arm in values else "" for arm in arms)
            where.setdefault(key, {}).setdefault(row, []).append(task)
    cells = {
        key if len(on) == len(analysis.tasks) else f"{key} on {listing(on, len(on))}": list(row)
        for key, rows in where.items()
        for row, on in rows.items()
    }
    return by_arm("On each task, all other settings are equal.", "Setting", arms, cells)


def _with_interval(value: float, interval: Any) -> str:
    known = interval is not None and number(interval[0]) != MISSING
    return f"{number(value)} ({span(interval)})" if known else number(value)
