"""A report's part on tuning and grids: the spaces, the winners, the cost and the sensitivity."""

from rlrepro.analysis.sensitivity import grid_families, measure_of, searched_families
from rlrepro.analysis.summary import Analysis
from rlrepro.experiments.schema import Range
from rlrepro.experiments.tuning import budget_in_words
from rlrepro.formatting import count, listing, number, on_task, written
from rlrepro.reports.charts import sensitivity
from rlrepro.reports.charts.marks import Chart
from rlrepro.reports.document import Block, Paragraph, Table
from rlrepro.results.loading import Results

_SOURCES = {"arms": "two arms", "grid": "its grid", "search": "its trials"}


def items(analysis: Analysis) -> list[Block | Chart]:
    results = analysis.results
    searches, grids = searched_families(results.tuned), grid_families(results, analysis.metric)
    winners, costs, unusual, gap = tables(analysis)
    return [
        *(Paragraph(" ".join(method(results))), winners),
        *(sensitivity.curves(families, results.colours) for families in (searches, grids)),
        *(sensitivity.heat_maps(families) for families in (searches, grids)),
        *(sensitivity.budgets(searches, results.colours), costs, unusual, gap),
    ]


def method(results: Results) -> list[str]:
    if not results.tuned:
        return []
    budgets: dict[str, list[str]] = {}
    for arm, tuning in results.tuned.items():
        budgets.setdefault(budget_in_words(tuning.search), []).append(arm)
    tunings = list(results.tuned.values())
    search, steps = tunings[0].search, sum(tuning.steps for tuning in tunings)
    runs = count(sum(tuning.runs for tuning in tunings), "run")
    judged_by = on_task(measure_of(search), search.task)
    seeds = {len(t.scores) for of in tunings for own in of.trials.values() for t in own if t.scores}
    return [
        *(f"The budget for tuning {listing(arms)} was {of}." for of, arms in budgets.items()),
        f"Trials were judged by their {judged_by}, on seeds of their own.",
        *["Only the best trials went on to further seeds."] * (len(seeds) > 1),
        "Each winner then ran on the experiment's seeds, so its luck in the search is no part of "
        "any verdict.",
        f"Tuning took {runs} and {steps:,} environment steps.",
    ]


def _range(span: Range) -> str:
    if span.choices:
        return ", ".join(map(written, span.choices))
    return f"{written(span.low)} to {written(span.high)}" + ", logarithmic" * span.log


def tables(analysis: Analysis) -> list[Table]:
    results = analysis.results
    winners, costs, unusual = [], [], []
    for arm, tuning in results.tuned.items():
        for part, trials in tuning.trials.items():
            name, winner = on_task(arm, part), tuning.winner(part)
            space = tuning.search.space.items()
            winners += [
                [name, key, _range(span), written(winner.values[key])] for key, span in space
            ]
            runs = sum(len(trial.steps) for trial in trials) * len(tuning.parts[part])
            steps = sum(sum(trial.steps) for trial in trials)
            costs.append(
                [name, f"{len(trials):,}", f"{runs:,}", f"{steps:,}", number(winner.score)]
            )
            unusual += [
                [name, trial.name, ", ".join(map(written, trial.values.values())), trial.note]
                for trial in trials
                if trial.note
            ]
    found = [
        [gap["arm"], f"{_SOURCES[gap['source']]}, in {gap['measure']}"]
        + [number(gap[key]) for key in ("once", "per_task", "gap")]
        for gap in analysis.sensitivity
    ]
    return [
        Table("What was searched, and what won.", ["Arm", "Setting", "Range", "Winner"], winners),
        Table(
            "The cost of each search. A winner's score there owes something to luck.",
            ["Arm", "Trials", "Runs", "Steps", "Winner's score"],
            costs,
        ),
        Table("Trials that were invalid or diverged.", ["Arm", "Trial", "Values", "Note"], unusual),
        Table(
            "Sensitivity (Adkins et al., 2024): the suite's score with the best settings for each "
            "task, against that with the best for all. A gap from a grid or from trials is chosen "
            "and measured on the same runs, so luck widens it.",
            ["Arm", "From", "Tuned once", "Tuned per task", "Gap"],
            found,
        ),
    ]
