"""How the agents were trained: what the rewards paid, and the stages."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rlrepro import Results, Section
from rlrepro.charts import Chart, Panel, Region
from rlrepro.studies.rocket.sections.curves import STEPS, add_legend, coarse, seed_curves

STAGE_SHADES = ("#D9D9D9", "#A6A6A6", "#737373")
ENDINGS = {"thresholds": "thresholds met", "max_steps": "step limit", "end": "budget spent"}


def reward_terms(results: Results) -> Section:
    columns = [column for column in results.training if column.startswith("term.")]
    if not columns:
        return Section("Reward terms", ["No arm has shaping terms."])
    training, panels = coarse(results, columns, spans=40), []
    for column in columns:
        name = column.removeprefix("term.")
        terms = (
            settings["reward"]["terms"].get(name, {}) for settings in results.settings.values()
        )
        ramps = [Region(ramp["start"], ramp["end"]) for term in terms if (ramp := term.get("ramp"))]
        curves = seed_curves(training, column)
        panels.append(Panel(name, STEPS, "Paid per episode", [*ramps, *curves]))
    caption = (
        "What each term paid in training, after its weight, ramp and multipliers: each seed, and "
        "the mean (thick). Shading marks the steps over which the term fades in."
    )
    return Section("Reward terms", figures={caption: Chart("", "", panels, columns=3)})


def _timeline(stages: pd.DataFrame) -> Figure:
    runs = stages["arm"] + ", seed " + stages["seed"].astype(str)
    figure = Figure(figsize=(9, 1.2 + 0.3 * runs.nunique()), layout="constrained")
    axes = figure.subplots()
    for place, (name, rows) in enumerate(stages.groupby("stage", sort=False)):
        shade = STAGE_SHADES[place % len(STAGE_SHADES)]
        axes.barh(
            runs[rows.index],
            rows["step"] - rows["start"],
            0.7,
            rows["start"],
            color=shade,
            label=name,
        )
    axes.set(xlabel="Training steps", xlim=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.invert_yaxis()
    return add_legend(figure)


def stages(results: Results) -> Section:
    if results.stages.empty:
        return Section("Curriculum", ["No arm has a curriculum."])
    headings = {"arm": "Arm", "seed": "Seed", "stage": "Stage", "step": "Until step"}
    headings |= {"reason": "Ended by", "return": "Return", "info.win": "Won", "length": "Length"}
    table = results.stages.reindex(columns=list(headings)).replace({"reason": ENDINGS})
    table["step"] = table["step"].map("{:,}".format)
    caption = (
        "Each stage, with the means over its last episodes. Won is the share of games against a "
        "rival, draws included, and length is in steps."
    )
    return Section(
        "Curriculum",
        tables={caption: table.rename(columns=headings)},
        figures={"When each run changed stage.": _timeline(results.stages)},
    )
