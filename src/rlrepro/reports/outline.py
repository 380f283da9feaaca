"""What a report holds, in order: the answer first, and the detail below it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rlrepro.analysis.suites import Suite
from rlrepro.analysis.summary import Analysis
from rlrepro.errors import InputError
from rlrepro.formatting import number, on_task
from rlrepro.processes import side_by_side
from rlrepro.reports import attempts, opening, suite_tables, tables, tuning
from rlrepro.reports.charts import effects, parameters, scores, static, suites, training
from rlrepro.reports.charts.marks import Chart, check_chart
from rlrepro.reports.document import (
    Block,
    Code,
    Document,
    Paragraph,
    Part,
    Picture,
    Section,
    Table,
    Videos,
)

Item = Block | Chart


@dataclass(frozen=True)
class Draft:
    """A part before its charts are drawn."""

    heading: str
    items: Sequence[Item]
    folded: bool = False


def compose(
    analysis: Analysis, sections: Sequence[Section], preview: dict[str, Any], command: str
) -> Document:
    """Call it under `static.report_style`. A heading with nothing to show is left out."""
    drafted = drafts(analysis, sections, preview, command)
    charts = [i for draft in drafted for i in draft.items if isinstance(i, Chart) and not _empty(i)]
    files = iter(side_by_side(_files_of, charts))

    def block(item: Item) -> Block:
        if isinstance(item, Chart):
            png, pdf = next(files)
            return Picture(item.name, item.caption, png, pdf, item)
        return item

    parts = [
        Part(draft.heading, shown, draft.folded)
        for draft in drafted
        if (shown := [block(item) for item in draft.items if not _empty(item)])
    ]
    results = analysis.results
    title = analysis.experiment.question.strip() or results.name
    return Document(results.name, title, results.colours, parts)


def drafts(
    analysis: Analysis, sections: Sequence[Section], preview: dict[str, Any], command: str
) -> list[Draft]:
    results, diagnosis = analysis.results, [tables.convergence(analysis)]
    diagnosis += [tables.findings(analysis, severity) for severity in ("warning", "note")]
    health = [] if analysis.suite else [scores.health(results, analysis.diagnoses)]
    comparison = _comparison(analysis)
    own = [(s.leads, section_draft(s, n, results.colours)) for n, s in enumerate(sections, 1)]
    lead = [item for leads, draft in own if leads for item in draft.items]
    top, settings, *main = main_drafts(analysis, lead)
    return [
        top,
        settings,
        *([] if comparison.folded else [comparison]),
        *main,
        Draft("Videos", _videos(preview), folded=bool(analysis.suite)),
        *(draft for leads, draft in own if not leads),
        Draft("Diagnosis", [*diagnosis, *health], folded=bool(analysis.suite)),
        *([comparison] if comparison.folded else []),
        *(_suite_details(analysis) if analysis.suite else _details(analysis)),
        Draft("Regenerate this report", _regenerating(command)),
    ]


def main_drafts(analysis: Analysis, lead: Sequence[Item] = ()) -> list[Draft]:
    """The answer and its evidence, which a paper needs too."""
    top = Draft("", opening.first_screen(analysis, lead))
    settings = Draft("Tuning" if analysis.results.tuned else "Sensitivity", tuning.items(analysis))
    joined = Draft("Joined scores", tables.joined(analysis), folded=True)
    if analysis.suite:
        return [top, settings, joined, *_suite_drafts(analysis, analysis.suite)]
    results = analysis.results
    unreached = "" if "steps_to_threshold" in analysis.declared else opening.unreached(analysis)
    curves = [training.learning_curves(results), training.curves_of_each_arm(results)]
    return [
        top,
        settings,
        joined,
        Draft("Learning curves", curves),
        Draft(
            "Scores",
            [
                scores.every_seed(results, analysis.shown, analysis.targets),
                *_verdicts(analysis),
                *(tables.statistics_of(analysis, metric) for metric in analysis.declared),
                *(tables.per_seed(analysis, metric) for metric in analysis.declared),
                tables.other_metrics(analysis),
                Paragraph(unreached),
            ],
        ),
        Draft("What differs between the arms", [tables.settings(analysis)]),
    ]


def _suite_drafts(analysis: Analysis, suite: Suite) -> list[Draft]:
    results = analysis.results
    unaveraged = f"The suite has no aggregates: {suite.reason}." if suite.reason else ""
    by_task: list[Item] = [effects.on_each_task(analysis.hypotheses)]
    by_task.append(suite_tables.effects(analysis))
    whole: list[Item] = [suites.aggregates(results, suite), suite_tables.aggregates(suite)]
    whole += [suites.profiles(results, suite), suites.over_training(results, suite)]
    sweeps: list[Item] = [suites.robustness(results, suite), *map(suite_tables.sweep, suite.sweeps)]
    each: list[Item] = [suite_tables.arms_by_tasks(analysis, m) for m in analysis.declared]
    each.append(suites.every_seed(results, analysis.metric))
    # Where no hypothesis spans the tasks, their scores stand in for its effects.
    spanned = any("tasks" in hypothesis for hypothesis in analysis.hypotheses)
    return [
        Draft("The effect on each task", by_task),
        Draft("Robustness", sweeps),
        Draft("Scores on each task", each, folded=spanned),
        Draft("The whole suite", [*whole, Paragraph(unaveraged)], folded=True),
        Draft("Learning curves", [suites.learning_curves(results, suite)], folded=True),
        Draft("How the verdicts were reached", _verdicts(analysis), folded=True),
        Draft("The tasks", [suite_tables.tasks(analysis)], folded=True),
        Draft("What differs between the arms", [suite_tables.settings(analysis)], folded=True),
    ]


def _verdicts(analysis: Analysis) -> list[Item]:
    """What the top of the report leaves out."""
    lines = map(Paragraph, [*opening.rules(analysis), opening.p_values(analysis)])
    if opening.is_large(analysis):
        return [*lines, tables.looks(analysis), attempts.table(analysis)]
    return [effects.verdicts(analysis.hypotheses), *lines, tables.looks(analysis)]


def _comparison(analysis: Analysis) -> Draft:
    """Of one task without hypotheses, it is what the reader came for."""
    results, metric = analysis.results, analysis.metric
    items: list[Item] = [tables.pairs(analysis), tables.pairs_within_tasks(analysis)]
    items += [] if analysis.suite else [scores.profiles(results, metric)]
    items.append(scores.improvement(results, analysis.pairs, metric))
    is_a_grid = len(set(results.colours.values())) < len(results.arms)  # its curves say more
    folded = bool(analysis.hypotheses or analysis.suite or is_a_grid)
    return Draft("Comparison (exploratory)", items, folded)


def _suite_details(analysis: Analysis) -> list[Draft]:
    others = [metric for metric in analysis.shown if metric not in analysis.declared]
    seeds = [suite_tables.per_seed(analysis, metric) for metric in analysis.declared]
    means = [suite_tables.arms_by_tasks(analysis, metric) for metric in others]
    return [Draft("Each seed", seeds, folded=True), Draft("Other metrics", means, folded=True)]


def _details(analysis: Analysis) -> list[Draft]:
    results, metric = analysis.results, analysis.metric
    charts = {
        "Reward and stability": [scores.episode_returns(results), training.stability(results)],
        "Inside training": [
            training.diagnostics(results),
            training.schedules(results),
            training.episode_metrics(results, analysis.declared),
        ],
        "Actions (exploratory)": [
            parameters.actions(results),
            parameters.action_correlations(results),
            parameters.action_paths(results),
        ],
        "Settings (exploratory)": [
            parameters.setting_effects(results, metric),
            parameters.setting_variance(analysis.variance, metric),
            parameters.setting_correlations(results, analysis.shown),
            parameters.setting_paths(results),
        ],
    }
    return [Draft(heading, items, folded=True) for heading, items in charts.items()]


def _regenerating(command: str) -> list[Item]:
    where = "Run this in the project's folder."
    if command.startswith("rlrepro run ") and " --out " not in command:
        where += " It writes to reports/ there, or with --out DIR to DIR/reports/."
    return [Paragraph(where), Code(command)] if command else []


def _empty(item: Item) -> bool:
    match item:
        case Chart():
            return not item.panels
        case Table():
            return not item.rows
        case Paragraph():
            return not item.text
    return False


def _files_of(chart: Chart) -> tuple[bytes, bytes]:
    return (b"", b"") if chart.page_only else static.export(static.draw(chart))


def section_draft(section: Section, index: int, colours: dict[str, str]) -> Draft:
    stem = "-".join(["section", str(index), *re.findall(r"[a-z0-9]+", section.title.lower())[:4]])
    items: list[Item] = [
        *map(Paragraph, section.paragraphs),
        *(tables.from_frame(caption, frame) for caption, frame in section.tables.items()),
    ]
    for position, (caption, figure) in enumerate(section.figures.items(), 1):
        name = f"{stem[:60]}-{position}"
        try:
            if isinstance(figure, Chart):
                named = replace(figure, name=name, caption=caption)
                items.append(check_chart(named, colours))
            else:
                items.append(Picture(name, caption, *static.export(static.as_figure(figure))))
        except InputError as error:
            where = f"report.sections: the figure {caption!r} of {section.title!r}"
            raise InputError(f"{where} {error}") from None
    return Draft(section.title, items)


def _videos(preview: dict[str, Any]) -> list[Item]:
    clips = [
        {
            "file": video["file"],
            "caption": on_task(video["arm"], video.get("task"))
            + f": seed {video['seed']}, test episode {video['episode']}, "
            f"return {number(video['return'])} in {video['length']:,} steps",
        }
        for video in preview.get("videos", ())
    ]
    note = Paragraph(preview.get("note") or "")
    if not clips:
        return [note]
    about = Paragraph("The median test episode of each arm's median seed.")
    gif = preview.get("gif_content", b"")
    return [about, Videos(preview["gif"] if gif else None, gif, clips), note]
