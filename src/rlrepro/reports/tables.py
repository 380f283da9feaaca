"""The tables of a report, below its verdict."""

import json
import statistics
from collections import Counter
from typing import Any

import pandas as pd

from rlrepro.analysis.anomalies import KINDS, Finding
from rlrepro.analysis.pairs import clearest_first
from rlrepro.analysis.parameters import in_effect
from rlrepro.analysis.summary import Analysis
from rlrepro.experiments.claims import CHANCE, TYPICAL
from rlrepro.formatting import MISSING, exact, listing, number, on_task, p_value, span
from rlrepro.reports.document import Table
from rlrepro.reports.wording import percent
from rlrepro.results.differences import differences

MAX_ROWS = 40
MAX_COLUMNS = 8
TOP_ARMS = 5
_PAIR_HEADER = ("Arms", "Metric", "Told apart", "Difference", "Interval", "P(higher)", "p")


def statistics_of(analysis: Analysis, metric: str) -> Table:
    keys = ("sd", "median", "iqm", "min", "max")
    rows = [
        [arm, str(of["seeds"]), number(of["mean"]), span(of["interval"])]
        + [number(of[key]) for key in keys]
        for arm, metrics in analysis.arms.items()
        if (of := metrics.get(metric))
    ]
    header = ["Arm", "Seeds", "Mean", "95% interval", "SD", "Median", "IQM", "Lowest", "Highest"]
    return Table(
        f"Statistics of {metric} over seeds. IQM is the mean of the middle half.", header, rows
    )


def other_metrics(analysis: Analysis) -> Table:
    measured = dict.fromkeys(metric for metrics in analysis.arms.values() for metric in metrics)
    metrics = [metric for metric in measured if metric not in analysis.declared]

    def cell(arm: str, metric: str) -> str:
        of = analysis.arms[arm].get(metric)
        if of is None:
            return MISSING
        text = number(of["mean"]) + ("" if of["sd"] is None else f" ± {number(of['sd'])}")
        return text if of["seeds"] == len(of["per_seed"]) else f"{text} (n = {of['seeds']})"

    cells = {metric: [cell(arm, metric) for arm in analysis.arms] for metric in metrics}
    return by_arm("Other metrics: mean ± SD over seeds.", "Metric", list(analysis.arms), cells)


def seed_cells(analysis: Analysis, metric: str) -> dict[str, dict[int, str]]:
    """Each run's score, by arm and seed."""
    marks = {
        (run["arm"], run["seed"]): " (diverged)" if run["status"] == "diverged" else " (not exact)"
        for run in analysis.unusual_runs
    }
    return {
        arm: {
            seed: number(score) + marks.get((arm, seed), "")
            for seed, score in analysis.results.per_seed(arm, metric).items()
        }
        for arm in analysis.arms
    }


def per_seed(analysis: Analysis, metric: str) -> Table:
    arms = seed_cells(analysis, metric)
    seeds = sorted(set(analysis.results.scores["seed"]))
    cells = {str(seed): [of_arm.get(seed, "") for of_arm in arms.values()] for seed in seeds}
    return by_arm(f"Each seed's {metric}.", "Seed", list(arms), cells)


def joined(analysis: Analysis) -> list[Table]:
    """Each seed's value of the joined scores that claims name."""
    named = (claim["metric"] for claim in (*analysis.hypotheses, *analysis.targets))
    return [per_seed(analysis, m) for m in dict.fromkeys(named) if m in analysis.results.joined]


def looks(analysis: Analysis) -> Table:
    rows = [
        [
            str(index),
            str(look["seeds"]),
            number(look["difference"]),
            span(look["interval"]),
            look["verdict"],
        ]
        for index, entry in enumerate(analysis.hypotheses, 1)
        for look in (entry["looks"] if analysis.experiment.is_sequential else ())
    ]
    caption = (
        "Each look at the seeds so far. The intervals hold their error over all looks together."
    )
    return Table(caption, ["Hypothesis", "Seeds", "Difference", "Interval", "Verdict"], rows)


def settings(analysis: Analysis) -> Table:
    arms = analysis.results.arms
    cells = {
        key: [setting_text(values[arm]) if arm in values else "" for arm in arms]
        for key, values in differences(in_effect(analysis.results)).items()
    }
    caption = "All other settings are equal."
    if "agent.command" in cells:
        caption = "A command has only the settings that it is given, and its own defaults."
    return by_arm(caption, "Setting", arms, cells)


def pairs(analysis: Analysis) -> Table:
    """The clearest first. Of many, those among the best arms are never left out."""
    tested = [pair for pair in analysis.pairs if pair["interval"]]
    tops = [set(list(ranking.values)[:TOP_ARMS]) for ranking in analysis.rankings]
    shown = [
        pair
        for place, pair in enumerate(tested)
        if place < MAX_ROWS or any(top >= {pair["first"], pair["second"]} for top in tops)
    ]
    caption = (
        f"Exploratory{', over the suite' * bool(analysis.suite)}, with the clearest difference "
        "first. P(higher) is the chance that a run of the first arm scores above one of the "
        "second. The p-values are two-sided, with Holm's correction for all pairs; the intervals "
        f"are not corrected.{_differences(shown)}"
    )
    if len(shown) < len(tested):
        caption += (
            f" Of {len(tested)} pairs, these are the first {MAX_ROWS} and those among the "
            f"{TOP_ARMS} best arms; summary.json has all."
        )
    header, rows = list(_PAIR_HEADER), list(map(_pair_row, shown))
    if analysis.suite:
        caption += " Returns are normalised." * bool(analysis.suite.aggregates)
        return Table(caption, header, rows)
    for pair, row in zip(shown, rows, strict=True):
        others = (pair["p_values_holm"][test] for test in ("mann_whitney", "permutation"))
        row += [*map(p_value, others), number(pair["effect_size"])]
    caption += " g is Hedges' effect size."
    return Table(caption, [*header, "Mann-Whitney", "Permutation", "g"], rows)


def _differences(shown: list[dict[str, Any]]) -> str:
    words = {TYPICAL: "is that of a typical run", CHANCE: "is that of P(higher) from 0.5"}
    kinds = dict.fromkeys((pair["metric"], pair["statistic"], pair["confidence"]) for pair in shown)
    return "".join(
        f" The difference in {metric} {words[statistic]}, with its {percent(level)} interval."
        for metric, statistic, level in kinds
    )


def pairs_within_tasks(analysis: Analysis) -> Table:
    tested = [pair for task in analysis.tasks.values() for pair in task.pairs if pair["interval"]]
    tested.sort(key=clearest_first)
    caption = (
        "Exploratory, within each task, on the scores as measured. The p-values are corrected for "
        "the pairs of their own task only, so among many tasks some are small by luck."
        + _differences(tested)
    )
    if len(tested) > MAX_ROWS:
        caption += f" These are the clearest {MAX_ROWS} of {len(tested)}; summary.json has all."
    rows = [[pair["task"], *_pair_row(pair)] for pair in tested[:MAX_ROWS]]
    return Table(caption, ["Task", *_PAIR_HEADER], rows)


def _pair_row(pair: dict[str, Any]) -> list[str]:
    first, second, difference = pair["first"], pair["second"], pair["difference"]
    (low, high), chance = pair["interval"], pair["probability_of_improvement"]
    apart = ("yes" if pair["distinct"] else "no") if pair["comparable"] else "not tested alike"
    numbers = [number(difference), span((low, high)), f"{chance:.2f}"]
    return [f"{first} vs {second}", pair["metric"], apart, *numbers, p_value(pair["p_value_holm"])]


def convergence(analysis: Analysis) -> Table:
    rows = []
    for arm in analysis.arms:
        runs = [found for run, found in analysis.diagnoses.items() if run.arm == arm]
        if not runs:
            continue
        healths = [run.health for run in runs if run.health is not None]
        steps = [run.convergence.step for run in runs if run.convergence.step is not None]
        rows.append(
            [
                arm,
                f"{statistics.median(healths):.0f} ({min(healths)})" if healths else MISSING,
                f"{sum(run.flagged for run in runs)} of {len(runs)}",
                _tally([run.convergence.status for run in runs]),
                f"{statistics.median(steps):,.0f}" if steps else MISSING,
                _tally([run.convergence.trend for run in runs if run.convergence.trend]),
            ]
        )
    header = ["Arm", "Median health (lowest)", "Runs with warnings", "State at the end"]
    return Table("", [*header, "Median step of convergence", "Trend in the last third"], rows)


def findings(analysis: Analysis, severity: str) -> Table:
    """A row per arm, task and kind, with the evidence of its first seed."""
    groups: dict[tuple[str, str], dict[int, Finding]] = {}
    for (arm, task, seed), diagnosis in analysis.diagnoses.items():
        for found in diagnosis.findings:
            if found.severity == severity:
                groups.setdefault((on_task(arm, task), found.kind), {}).setdefault(seed, found)
    rows = []
    for (arm, kind), by_seed in groups.items():
        seed, first = next(iter(by_seed.items()))
        evidence = f"Seed {seed}, step {first.step:,}: {first.evidence}."
        rows.append([KINDS[kind].title, arm, listing(list(by_seed)), evidence, first.advice])
    caption = {
        "warning": "Warnings.",
        "note": "Notes: worth knowing, but healthy runs show these too.",
    }[severity]
    if len(rows) > MAX_ROWS:
        caption += f" These are the first {MAX_ROWS} of {len(rows)}; anomalies.json has all."
    return Table(caption, ["Finding", "Arm", "Seeds", "Evidence", "What to try"], rows[:MAX_ROWS])


def from_frame(caption: str, frame: pd.DataFrame) -> Table:
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index()
    rows = [list(map(_cell, row)) for row in frame.itertuples(index=False)]
    return Table(caption, list(map(str, frame.columns)), rows)


def _cell(value: Any) -> str:
    if value is None or value is pd.NA:
        return MISSING
    return number(value) if pd.api.types.is_float(value) else str(value)


def by_arm(
    caption: str, corner: str, arms: list[str], cells: dict[str, list[str]], kind: str = "Arm"
) -> Table:
    """A column per arm, or a row per arm where that is narrower and the columns would not fit."""
    if len(arms) > MAX_COLUMNS and len(arms) > len(cells) > 0:
        rows = [[arm, *row] for arm, *row in zip(arms, *cells.values(), strict=True)]
        return Table(caption, [kind, *cells], rows)
    return Table(caption, [corner, *arms], [[name, *row] for name, row in cells.items()])


def _tally(words: list[str]) -> str:
    return ", ".join(f"{amount} {word}" for word, amount in Counter(words).most_common()) or MISSING


def setting_text(value: Any) -> str:
    if isinstance(value, dict) and "schedule" in value:
        details = ", ".join(f"{k} {setting_text(v)}" for k, v in value.items() if k != "schedule")
        return f"{value['schedule']} ({details})"
    if value is None:
        return "default"
    if isinstance(value, int | float) and not isinstance(value, bool):
        return exact(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
