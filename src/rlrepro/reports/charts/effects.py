"""Charts of the hypotheses' effects, beside the range in which each claim holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rlrepro.experiments.claims import CHANCE, TYPICAL
from rlrepro.files import Json
from rlrepro.formatting import number, on_task, span
from rlrepro.reports.charts.marks import Chart, Line, Mark, Panel, Points, Region, Rule
from rlrepro.reports.wording import percent, verdict_label
from rlrepro.results.scales import IN_RETURNS

MAX_PANELS = 12
MAX_LOOKS = 12
_ANY_ARMS = {"treatment": "treatment", "control": "control"}


@dataclass(frozen=True)
class Effect:
    """One row of a panel."""

    name: str
    hypothesis: Json
    difference: float
    interval: Sequence[float] | None


def verdicts(hypotheses: list[Json]) -> Chart:
    """Hypotheses about one measure share an axis. A lone one shows each of its looks."""
    axes: dict[str, list[Effect]] = {}
    for index, entry in enumerate(hypotheses, 1):
        name = f"{index}. {entry['treatment']} vs {entry['control']}: {verdict_label(entry)}"
        name += " (vetoed)" * bool(entry["veto"])
        if entry["interval"] and len(hypotheses) == 1:
            axes[_axis_of(entry)] = _looks(entry)
        elif entry["interval"]:
            own_scale = entry["metric"] in IN_RETURNS or not entry["task"]
            name = name if own_scale else name.replace(": ", f" on {entry['task']}: ", 1)
            axis = _axis_of(entry | _ANY_ARMS | ({} if own_scale else {"task": None}))
            effect = Effect(name, entry, entry["difference"], entry["interval"])
            axes.setdefault(axis, []).append(effect)
    title = hypotheses[0]["verdict"].capitalize() if len(hypotheses) == 1 else ""
    panels = [_panel(title, axis, rows, _range(rows)) for axis, rows in axes.items()]
    caption = (
        "The difference, with its interval. A claim holds in the shaded range, which ends at its "
        "margin: it is supported if the interval lies wholly inside, and refuted if wholly outside."
    )
    if any(entry["veto"] for entry in hypotheses):
        caption += " The means can veto a verdict, and so can missing values."
    if len(hypotheses) == 1 and len(hypotheses[0]["looks"]) > 1:
        caption += " Each row is a look, so the interval narrows downwards as seeds are added."
    if len(hypotheses) == 1 and hypotheses[0]["interval_over_seeds"]:
        caption += " The interval over seeds alone decides nothing."
    return Chart("verdicts", caption + _cut(panels), panels[:MAX_PANELS], columns=1)


def on_each_task(hypotheses: list[Json]) -> Chart:
    """A panel for each hypothesis about the whole suite."""
    shown = {n: entry for n, entry in enumerate(hypotheses, 1) if "tasks" in entry}
    rows = {
        n: [
            Effect(t, entry, **of)
            for t, of in entry["tasks"].items()
            if of["difference"] is not None
        ]
        for n, entry in shown.items()
    }
    labels = {n: _axis_of(entry | _ANY_ARMS) for n, entry in shown.items()}
    panels = []
    for n, entry in shown.items():
        alike = [row for other in shown if labels[other] == labels[n] for row in rows[other]]
        title = f"{n}. " * (len(hypotheses) > 1) + f"{entry['treatment']} vs {entry['control']}"
        label = f"Difference in {'normalised ' * entry['normalised']}{entry['metric']}"
        label = "Chance of a higher score, minus 0.5" if entry["statistic"] == CHANCE else label
        panels.append(_panel(title, label, rows[n], _range(alike)))
    levels = " or ".join(dict.fromkeys(percent(e["task_confidence"]) for e in shown.values()))
    caption = "Each hypothesis's difference on each task, over all the seeds of its arms"
    if any(row.interval for effects in rows.values() for row in effects):
        caption += f", with {levels} intervals."
    else:
        caption += ", which are too few for intervals."
    caption += " The claim holds in the shaded range. These decide nothing."
    return Chart("effects-by-task", caption + _cut(panels), panels[:MAX_PANELS])


def _cut(panels: list[Panel]) -> str:
    return f" The first {MAX_PANELS} of {len(panels)} are shown." * (len(panels) > MAX_PANELS)


def _looks(hypothesis: Json) -> list[Effect]:
    """Of many looks, some that are evenly spread."""
    looks = [look for look in hypothesis["looks"] if look["interval"]]
    whole = hypothesis["difference"], hypothesis["interval"]
    rows = {"seeds and items" if hypothesis["items"] else "": whole}
    if len(looks) > 1:
        chosen = (looks[i] for i in np.linspace(0, len(looks) - 1, MAX_LOOKS).round().astype(int))
        rows = {f"{look['seeds']} seeds": (look["difference"], look["interval"]) for look in chosen}
    if hypothesis["interval_over_seeds"]:
        rows["seeds alone"] = (hypothesis["difference"], hypothesis["interval_over_seeds"])
    return [Effect(name, hypothesis, *found) for name, found in rows.items()]


def _edges(hypothesis: Json) -> list[float]:
    margin = hypothesis["margin"]
    return {"higher": [margin], "lower": [-margin]}.get(hypothesis["expect"], [-margin, margin])


def _range(rows: list[Effect]) -> tuple[float, float]:
    """It holds zero, every margin and every interval."""
    ends = [0.0]
    for row in rows:
        ends += [row.difference, *(row.interval or ()), *_edges(row.hypothesis)]
    room = 0.15 * (max(ends) - min(ends)) or 1.0
    return min(ends) - room, max(ends) + room


def _panel(title: str, label: str, rows: list[Effect], limits: tuple[float, float]) -> Panel:
    regions: list[Region] = []
    marks: list[Mark] = [Rule(0)]
    for place, row in enumerate(rows):
        beyond = {"higher": [limits[1]], "lower": [limits[0]]}.get(row.hypothesis["expect"], [])
        low, high = sorted([*_edges(row.hypothesis), *beyond])
        regions.append(Region(low, high, place))
        hover = number(row.difference) + f" ({span(row.interval)})" * bool(row.interval)
        marks += [Line(row.interval, [place, place])] if row.interval else []
        marks.append(Points([row.difference], [place], None, "mean", [hover]))
    if len(whole := {replace(region, row=None) for region in regions}) == 1:
        regions = [*whole]
    return Panel(title, label, "", [*regions, *marks], [row.name for row in rows], x_range=limits)


def _axis_of(hypothesis: Json) -> str:
    treatment, control, task = (hypothesis[key] for key in ("treatment", "control", "task"))
    metric = on_task(f"{'normalised ' * hypothesis['normalised']}{hypothesis['metric']}", task)
    if hypothesis["statistic"] == CHANCE:
        return f"Chance that {treatment} has a higher {metric} than {control}, minus 0.5"
    if hypothesis["statistic"] == TYPICAL:
        return f"Difference in {metric} of a typical run: {treatment} minus {control}"
    of = "the IQM of the " if hypothesis["statistic"] == "iqm" else "mean "
    return f"Difference in {of}{metric}: {treatment} minus {control}"
