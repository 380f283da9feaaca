"""The files of a finished search: its table, its charts and its page."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rlrepro import outputs
from rlrepro.analysis.sensitivity import measure_of, searched_families
from rlrepro.experiments.tuning import START, Tuning, ranked
from rlrepro.files import read_json_object, write_atomically, write_json
from rlrepro.formatting import count, number, rounded, written
from rlrepro.reports.charts import sensitivity
from rlrepro.reports.charts.marks import Chart, Line, Panel
from rlrepro.reports.charts.static import draw, export, report_style
from rlrepro.reports.formats import escape_markdown
from rlrepro.results.loading import PALETTE
from rlrepro.results.tables import write_table

Curves = Mapping[str, Sequence[Mapping[int, float]]]  # by trial, each run's returns by step
_COLOURS = {"winner": PALETTE[1], START: PALETTE[0], "other trials": "#8A8A8A"}
FILES = ("README.md", "search.json", "trials.csv", "history.png", "settings.png", "curves.png")
_HEAT_MAP = "pairs.png"  # of a space with two settings or more
CAUTION = (
    "The best of many noisy scores is too good, so this is no verdict. Test the preset in an "
    "experiment, whose seeds and episodes the search has not seen."
)


def search_charts(arm: str, tuning: Tuning, curves: Curves) -> list[Chart]:
    [family] = searched_families({arm: tuning})
    colours, roles = {arm: PALETTE[0]}, {tuning.winner().name: "winner", START: START}
    lines = [
        Line(
            [*run],
            [*run.values()],
            roles.get(name, "other trials"),
            "mean" if name in roles else "seed",
        )
        for name, runs in curves.items()
        for run in runs
    ]
    label = "Validation return" + ", scaled by the references" * tuning.scaled
    panel = Panel("", "Environment steps", label, lines)
    return [
        replace(sensitivity.budgets([family], colours), name="history"),
        replace(sensitivity.curves([family], colours), name="settings"),
        replace(sensitivity.heat_maps([family]), name="pairs"),
        Chart("curves", "The validation return of every run.", [panel], _COLOURS),
    ]


def winner_in_words(tuning: Tuning) -> str:
    winner, start = tuning.winner(), tuning.trials[""][0]
    score = f"a {measure_of(tuning.search)} of {number(winner.score)}"
    if winner is start:
        return f"No trial beat the start, which has {score}."
    return f"The winner is {winner.name}, with {score} against the start's {number(start.score)}."


def write_search(folder: Path, arm: str, tuning: Tuning, curves: Curves, command: str) -> None:
    """Its trials begin with the start."""
    with outputs.replacing(folder, "tune", written_before(folder)) as new:
        charts = [chart for chart in search_charts(arm, tuning, curves) if chart.panels]
        _write(new, folder.name, tuning, charts, command)


def written_before(folder: Path) -> tuple[str, ...]:
    record = read_json_object(folder / "search.json")
    if "winner" not in record:
        return ()
    return (*FILES, _HEAT_MAP) if _HEAT_MAP in record.get("figures", ()) else FILES


def _write(folder: Path, name: str, tuning: Tuning, charts: Sequence[Chart], command: str) -> None:
    trials, search, seeds = tuning.trials[""], tuning.search, tuning.seeds
    with report_style():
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
        f"{count(len(trials) - 1, 'trial')}, each the mean of {'up to ' * bool(search.stop_early)}"
        f"{count(len(seeds), 'training seed')}. A {search.direction} score is better. "
        f"`{START}` is the arm as it is written."
    )
    blocks = [
        f"# The search {escape_markdown(name)}",
        f"**{escape_markdown(winner_in_words(tuning))}**",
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
        "figures": [f"{chart.name}.png" for chart in charts],
        "trials": [
            {"name": t.name, "values": t.values, "note": t.note}
            | rounded({"score": t.score, "per_seed": list(t.scores)})
            for t in trials
        ],
    }
    write_json(folder / "search.json", summary)
