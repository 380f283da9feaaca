"""The files of a finished search: its table, its charts and its page."""

import json
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import Any

from rlrepro import outputs
from rlrepro.experiments.metrics import FROM_TRAINING
from rlrepro.experiments.schema import Range, Search
from rlrepro.files import read_json_object, write_atomically, write_json
from rlrepro.formatting import count, number, rounded
from rlrepro.planning.search import START, Trial, ranked
from rlrepro.reports.charts.marks import Chart, Line, Mark, Panel, Points
from rlrepro.reports.charts.static import draw, export, report_style
from rlrepro.reports.formats import escape_markdown
from rlrepro.results.loading import PALETTE
from rlrepro.results.tables import write_table

_COLOURS = {"winner": PALETTE[1], START: PALETTE[0], "other trials": "#8A8A8A"}
FILES = ("README.md", "search.json", "trials.csv", "history.png", "settings.png", "curves.png")
CAUTION = (
    "The best of many noisy scores is too good, so this is no verdict. Test the preset in an "
    "experiment, whose seeds and episodes the search has not seen."
)


def written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def measure_in_words(search: Search) -> str:
    return f"{'training' if search.metric in FROM_TRAINING else 'validation'} {search.metric}"


def search_charts(trials: Sequence[Trial], search: Search) -> list[Chart]:
    scored, winner = [trial for trial in trials if trial.scores], ranked(trials, search)[0]
    roles = {trial.name: "other trials" for trial in scored} | {winner.name: "winner", START: START}
    scale = ", scaled by the references" if scored[0].scaled else ""
    label = measure_in_words(search).capitalize() + scale
    panels = [_setting(key, span, scored, roles, label) for key, span in search.space.items()]
    curves = [
        Line(
            [row["step"] for row in curve],
            [row["return"] for row in curve],
            roles[trial.name],
            "seed" if roles[trial.name] == "other trials" else "mean",
        )
        for trial in scored
        for curve in trial.curves
    ]
    return [
        Chart(
            "history",
            "Each seed's score (dots), each trial's mean (diamonds), and the best mean so far.",
            [Panel("", "Trial (0 is the start)", label, _history(trials, search, roles))],
            _COLOURS,
        ),
        Chart(
            "settings",
            "Each setting against the score. The others vary too, so read only wide trends.",
            panels,
            _COLOURS,
            columns=3 if len(panels) > 4 else 2,
        ),
        Chart(
            "curves",
            "The validation return of every run.",
            [Panel("", "Environment steps", f"Validation return{scale}", curves)],
            _COLOURS,
        ),
    ]


def _dots(place: float, trial: Trial, role: str, sideways: bool = False) -> list[Mark]:
    seeds = ([place] * len(trial.scores), trial.scores)
    mean = ([place], [fmean(trial.scores)])
    x, y = (1, 0) if sideways else (0, 1)
    return [Points(seeds[x], seeds[y], role), Points(mean[x], mean[y], role, "mean")]


def _history(trials: Sequence[Trial], search: Search, roles: dict[str, str]) -> list[Mark]:
    scored = {place: trial for place, trial in enumerate(trials) if trial.scores}
    means = (fmean(trial.scores) for trial in scored.values())
    best = list(accumulate(means, max if search.direction == "higher" else min))
    corners = [place for place in scored for _ in range(2)][1:]
    stairs = Line(corners, [level for level in best for _ in range(2)][:-1], stroke="level")
    return [stairs, *(m for place, t in scored.items() for m in _dots(place, t, roles[t.name]))]


def _setting(
    key: str, span: Range, trials: Sequence[Trial], roles: dict[str, str], label: str
) -> Panel:
    """The start's value may lie outside the space, and is left out where the axis has no place."""
    marks: list[Mark] = []
    for trial in trials:
        value = trial.values[key]
        if span.choices and value in span.choices:
            marks += _dots(span.choices.index(value), trial, roles[trial.name], sideways=True)
        elif not span.choices and isinstance(value, int | float) and (value > 0 or not span.log):
            marks += _dots(value, trial, roles[trial.name])
    if span.choices:
        return Panel(key, label, "", marks, rows=[written(choice) for choice in span.choices])
    return Panel("", key, label, marks, log_x=span.log)


def winner_in_words(trials: Sequence[Trial], search: Search) -> str:
    winner, start = ranked(trials, search)[0], trials[0]
    score = f"a {measure_in_words(search)} of {number(winner.score)}"
    if winner is start:
        return f"No trial beat the start, which has {score}."
    return f"The winner is {winner.name}, with {score} against the start's {number(start.score)}."


def write_search(
    folder: Path, trials: Sequence[Trial], search: Search, seeds: Sequence[int], command: str
) -> None:
    """`trials` begins with the start."""
    with outputs.replacing(folder, "tune", written_before(folder)) as new:
        _write(new, folder.name, trials, search, seeds, command)


def written_before(folder: Path) -> tuple[str, ...]:
    return FILES if "winner" in read_json_object(folder / "search.json") else ()


def _write(
    folder: Path,
    name: str,
    trials: Sequence[Trial],
    search: Search,
    seeds: Sequence[int],
    command: str,
) -> None:
    with report_style():
        charts = search_charts(trials, search)
        for chart in charts:
            write_atomically(folder / f"{chart.name}.png", export(draw(chart))[0])
    rows = [
        {"trial": trial.name, "score": trial.score}
        | {key: v if isinstance(v, int | float) else written(v) for key, v in trial.values.items()}
        | {f"seed.{seed}": score for seed, score in zip(seeds, trial.scores, strict=False)}
        | {"note": trial.note}
        for trial in trials
    ]
    write_table(folder / "trials.csv", rows, digits=10, first=())
    order = ranked(trials, search)
    order += [trial for trial in trials if not trial.scores]
    table = [
        ["Trial", "Score", *search.space, "Note"],
        *([t.name, number(t.score), *map(written, t.values.values()), t.note] for t in order),
    ]
    lines = [f"| {' | '.join(map(escape_markdown, row))} |" for row in table]
    lines.insert(1, "|---" * len(table[0]) + "|")
    method = (
        f"{count(search.trials, 'trial')} in batches of {search.batch}, each the mean of "
        f"{count(len(seeds), 'training seed')}. A {search.direction} score is better. "
        f"`{START}` is the arm as it is written."
    )
    blocks = [
        f"# The search {escape_markdown(name)}",
        f"**{escape_markdown(winner_in_words(trials, search))}**",
        CAUTION,
        method,
        "\n".join(lines),
        *(f"![{chart.name}]({chart.name}.png)\n\n{chart.caption}" for chart in charts),
        "To regenerate it:",
        "    " + command.replace("\n", "\n    "),
    ]
    write_atomically(folder / "README.md", "\n\n".join(blocks) + "\n")
    summary = {
        "format": 1,
        "search": search.model_dump(mode="json"),
        "seeds": list(seeds),
        "winner": order[0].name,
        "trials": [
            {"name": t.name, "values": t.values, "note": t.note}
            | rounded({"score": t.score, "per_seed": list(t.scores)})
            for t in trials
        ],
    }
    write_json(folder / "search.json", summary)
