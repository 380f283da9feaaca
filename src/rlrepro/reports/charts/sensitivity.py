"""Charts of the score against the settings of grids and searches, and against a search's cost."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np

from rlrepro.analysis.sensitivity import Family, best_so_far, evidence, levels, wants_log
from rlrepro.analysis.verdicts import mean_interval
from rlrepro.experiments.tuning import START, Trial, is_number
from rlrepro.formatting import number, on_task, written
from rlrepro.reports.charts.marks import CROWD, Band, Chart, Heatmap, Line, Mark, Panel, Points

MAX_PANELS = 12
HEAT_BINS = 3  # of a range; more would leave most cells empty
MAX_LINES = 4  # of one grid in one panel


def _label(family: Family) -> str:
    return family.measure[0].upper() + family.measure[1:]


def _series(family: Family, key: str) -> dict[str, Sequence[Trial]]:
    """A grid has a line for each value of its other settings, if those are few."""
    groups: dict[str, list[Trial]] = {}
    for trial in family.trials:
        others = (
            f"{k.removeprefix('agent.')} {written(v)}" for k, v in trial.values.items() if k != key
        )
        groups.setdefault(", ".join([family.name, *others]), []).append(trial)
    return {family.name: family.trials} if family.winner or len(groups) > MAX_LINES else {**groups}


def _panel(key: str, task: str, families: Sequence[Family]) -> Panel:
    spans = [family.space[key] for family in families]
    values: list[Any] = [v for span in spans for v in span.choices or (span.low, span.high)]
    names = [] if all(map(is_number, values)) else list(dict.fromkeys(map(written, values)))
    marks: list[Mark] = []

    def place(value: Any) -> float:
        return names.index(written(value)) if names else value

    for family in families:
        for name, trials in _series(family, key).items():
            found = levels(trials, key, family.space[key])
            if names and not family.space[key].choices:  # a range has no place among names
                continue
            x, scores = (
                [place(value) for value, _ in found],
                [evidence(family, t) for _, t in found],
            )
            means = [fmean(own) for own in scores]
            bands = [
                (at, *ends)
                for at, own in zip(x, scores, strict=True)
                if (ends := mean_interval(own))
            ]
            if bands:
                at, low, high = np.transpose(bands)
                marks.append(Band(at, low, high, name))
            marks.append(Line(x, means, name))
            shown = [trial for _, own in found for trial in own]
            if family.winner:
                marks += _dots(family, shown, [place(trial.values[key]) for trial in shown])
            else:
                hover = [
                    f"{name}, {written(v)}: {number(m)}"
                    for (v, _), m in zip(found, means, strict=True)
                ]
                marks.append(Points(x, means, name, "mean", hover))
    every = [score for family in families for trial in family.trials for score in trial.scores]
    room = 0.15 * float(np.ptp(every)) or 1.0
    choices = [value for span in spans for value in span.choices]
    is_log = any(span.log for span in spans) or bool(choices and not names and wants_log(choices))
    return Panel(
        *(task, key, _label(families[0]), marks),
        y_range=(min(every) - room, max(every) + room),  # few runs give very wide intervals
        log_x=is_log and not names and min(values) > 0,
        x_names=names,
    )


def _dots(family: Family, trials: Sequence[Trial], x: Sequence[float]) -> Iterator[Mark]:
    for is_winner in (False, True):
        if own := [
            (p, t) for p, t in zip(x, trials, strict=True) if (t is family.winner) == is_winner
        ]:
            hover = [f"{family.name}, {trial.name}: {number(trial.score)}" for _, trial in own]
            xs, ys = [place for place, _ in own], [fmean(trial.scores) for _, trial in own]
            yield Points(xs, ys, family.name, "marked" if is_winner else "seed", hover)


def curves(families: Sequence[Family], colours: dict[str, str]) -> Chart:
    """Of searches, or else of grids. Those that vary one setting share its panel."""
    places: dict[tuple[str, str], list[Family]] = {}
    own: dict[str, str] = {}
    for family in families:
        for key in (key for key, span in family.space.items() if len(span.choices) != 1):
            places.setdefault((key, family.task), []).append(family)
            own |= dict.fromkeys(_series(family, key), colours[family.arm])
    panels = [_panel(*place, of) for place, of in list(places.items())[:MAX_PANELS]]
    name, caption = "sensitivity", "The mean score at each value of a grid, and its 95% interval."
    if any(family.winner for family in families):
        name = "tuning-settings"
        caption = (
            "A dot is a trial, and a cross the winner. A line joins the means of trials with like "
            "values, within their 95% intervals. The other settings vary too, so read wide trends."
        )
    if len(places) > MAX_PANELS:
        caption += f" The first {MAX_PANELS} of {len(places)} panels are shown."
    return Chart(name, caption, panels, own, 3 if len(panels) > 6 else 2)


def _heat_map(family: Family) -> Panel | None:
    """Of the two settings along which the score varies most."""
    found = {key: levels(family.trials, key, span, HEAT_BINS) for key, span in family.space.items()}
    means = {key: [fmean(evidence(family, own)) for _, own in of] for key, of in found.items()}
    varied = (key for key in found if len(found[key]) > 1)
    keys = sorted(varied, key=lambda key: -np.ptp(means[key]))[:2]
    if len(keys) < 2:
        return None
    down, across = sorted(keys, key=lambda key: len(found[key]))
    cells = np.full((len(found[down]), len(found[across])), np.nan)
    for (row, (_, first)), (column, (_, second)) in product(
        *(enumerate(found[k]) for k in (down, across))
    ):
        if both := [trial for trial in first if trial in second]:
            cells[row, column] = fmean(evidence(family, both))

    def names(key: str) -> list[str]:
        if family.space[key].choices:
            return [written(value) for value, _ in found[key]]
        ends = ((own[0].values[key], own[-1].values[key]) for _, own in found[key])
        return [
            " to ".join(f"{float(f'{value:.3g}'):g}" for value in dict.fromkeys(pair))
            for pair in ends
        ]

    low, high = float(np.nanmin(cells)), float(np.nanmax(cells))
    room = 0 if high > low else 1
    title = f"{on_task(family.name, family.task)}: {down.removeprefix('agent.')} (rows)"
    heat = Heatmap(cells, names(across), low - room, high + room)
    return Panel(title, across, "", [heat], rows=names(down))


def heat_maps(families: Sequence[Family]) -> Chart:
    started = (replace(f, trials=[t for t in f.trials if t.name != START]) for f in families)
    panels = list(filter(None, map(_heat_map, started)))[:CROWD]
    is_search = any(family.winner for family in families)
    caption = "".join(
        f"The mean {family.measure} for the two settings along which it varies most, from low in "
        "red to high in blue." + " An empty cell had no trial." * is_search
        for family in families[:1]
    )
    return Chart("tuning-pairs" if is_search else "sensitivity-pairs", caption, panels)


def budgets(families: Sequence[Family], colours: dict[str, str]) -> Chart:
    marks: dict[str, list[Mark]] = {}
    for family in families:
        steps, scores = np.transpose(best_so_far(family))
        marks.setdefault(family.task, []).extend([
            Line(np.repeat(steps, 2)[1:], np.repeat(scores, 2)[:-1], family.name),
            Points(steps[-1:], scores[-1:], family.name, "marked", [number(scores[-1])]),
        ])  # fmt: skip
    panels = [
        Panel(task, "Environment steps spent on tuning", _label(families[0]), own)
        for task, own in list(marks.items())[:MAX_PANELS]
    ]
    caption = (
        "The score of the best trial so far, and a cross for the winner. It may fall where the "
        "best trials get further seeds, which take some luck out of it."
    )
    own = {family.name: colours[family.arm] for family in families}
    return Chart("tuning-budget", caption, panels, own, 3 if len(panels) > 4 else 2)
