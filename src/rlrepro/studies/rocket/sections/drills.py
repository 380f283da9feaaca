"""The mechanics and the style of play: in drills, in ordinary games and in scenarios."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from statsmodels.stats.proportion import proportion_confint

from rlrepro import Results, Section
from rlrepro.charts import Chart, Panel
from rlrepro.studies.rocket.sections.curves import STEPS, add_legend, coarse, seed_curves
from rlrepro.toolkit.files import read_versioned
from rlrepro.toolkit.sections import listing

RATE_TARGET = 0.7
STEPS_PER_MINUTE = 900
STYLE = {
    "info.no_boost": "Share of time without boost",
    "info.airborne": "Share of time in the air",
    "info.aerial_touches": "Aerial touches",
}
DRIVERS = {"successes": ("mechanic", "#009E73"), "plain_successes": ("plain driving", "#888888")}


def _mechanic_names(results: Results) -> list[str]:
    counted = (column for column in results.test if column.endswith("_calls"))
    return [column.removeprefix("info.").removesuffix("_calls") for column in counted]


def _use_table(episodes: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    rows = []
    for arm, test in episodes.groupby("arm", sort=False):
        minutes = test["length"].sum() / STEPS_PER_MINUTE
        for name in names:
            calls, successes = (test[f"info.{name}_{n}"].sum() for n in ("calls", "successes"))
            rows.append((arm, name, int(calls), calls / minutes, successes / (calls or np.nan)))
    return pd.DataFrame(rows, columns=["Arm", "Mechanic", "Calls", "A minute", "Share that worked"])


def _training_chart(results: Results, names: list[str], style: dict[str, str]) -> Chart:
    training = coarse(results, ["length", *style, *(f"info.{name}_calls" for name in names)])
    panels = [
        Panel(title, STEPS, "Mean of an episode", seed_curves(training, column))
        for column, title in style.items()
    ]
    for name in names:
        rate = training[f"info.{name}_calls"] / training["length"] * STEPS_PER_MINUTE
        curves = seed_curves(training.assign(rate=rate), "rate")
        panels.append(Panel(name, STEPS, "Calls a minute", curves))
    return Chart("", "", panels, columns=3)


def _drills_figure(scores: pd.DataFrame, drills: list[str], results: Results) -> Figure:
    figure = Figure(figsize=(9, 1.2 + 0.6 * len(drills)), layout="constrained")
    axes = figure.subplots()
    arms = scores.groupby("arm", sort=False)
    for place, (arm, runs) in enumerate(arms):
        shift = 0.5 * (place - (len(arms) - 1) / 2) / len(arms)
        for row, drill in enumerate(drills):
            values, colour = runs[f"info.drill_{drill}"], results.colours[str(arm)]
            axes.plot(values, [row + shift] * len(runs), "o", color=colour, alpha=0.6, label=arm)
    axes.set_yticks(range(len(drills)), drills)
    axes.set(xlabel="Goals scored minus goals conceded, per drill", xlim=(-1.05, 1.05))
    axes.axvline(0, color="#777777", linewidth=0.8)
    axes.invert_yaxis()
    return add_legend(figure)


def drills(results: Results) -> Section:
    names, test = _mechanic_names(results), results.test
    played = [name for name in names if f"info.drill_{name}" in test]
    if not played:
        return Section("Drills", ["No test episode starts from a drill."])
    rows = []
    for name in played:
        for arm, episodes in test.dropna(subset=f"info.drill_{name}").groupby("arm", sort=False):
            goals, called = episodes[f"info.drill_{name}"], episodes[f"info.drill_{name}_called"]
            rows.append(
                (name, arm, len(goals), (goals > 0).mean(), (goals < 0).mean(), called.mean())
            )
    columns = ["Drill", "Arm", "Episodes", "Scored", "Conceded", "Mechanic called"]
    tables = {"Shares of the test's drills, over all seeds.": pd.DataFrame(rows, columns=columns)}
    return Section(
        "Drills",
        [
            "A drill is a start that was built so that one mechanic can pay. It is scored by goals "
            "alone, whatever the car does. The test's starts are of the same kinds as those of "
            "training, from other seeds."
        ],
        tables,
        {"Each seed's mean in the test.": _drills_figure(results.scores, played, results)},
    )


def ordinary_play(results: Results) -> Section:
    names, test = _mechanic_names(results), results.test
    tables, style = {}, {column: title for column, title in STYLE.items() if column in test}
    if len(games := test[test["info.drills"].isna()] if "info.drills" in test else test):
        if style:
            means = games.groupby("arm", sort=False)[list(style)].mean().rename_axis("Arm")
            caption = "Means over the test's episodes that no drill has set up."
            tables[caption] = means.rename(columns=style)
        caption = (
            "Calls in the test's episodes that no drill has set up. Success is the mechanic's own "
            "check as it ends."
        )
        tables[caption] = _use_table(games, names)
    caption = "Training episodes of all kinds: each seed, and the arm's mean (thick)."
    return Section("Ordinary play", [], tables, {caption: _training_chart(results, names, style)})


def _interval(rates: pd.DataFrame, column: str) -> tuple[pd.Series, pd.Series]:
    return proportion_confint(rates[column], rates["trials"], method="wilson")


def _verdict(rates: pd.DataFrame) -> str:
    clear = _interval(rates, "successes")[0] > _interval(rates, "plain_successes")[1]
    missed = rates.loc[~clear | (rates["successes"] / rates["trials"] < RATE_TARGET), "variant"]
    status = f"missed by {listing(missed.tolist())}" if len(missed) else "met by every variant"
    return (
        f"Target {status}: success in at least {RATE_TARGET:.0%} of its seeded scenarios, with a "
        "95% interval wholly above that of plain driving in the same scenarios."
    )


def _rates_figure(rates: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 4), layout="constrained")
    axes = figure.subplots()
    for column, (label, colour) in DRIVERS.items():
        axes.hlines(rates["variant"], *_interval(rates, column), colour)
        axes.plot(rates[column] / rates["trials"], rates["variant"], "o", color=colour, label=label)
    axes.axvline(RATE_TARGET, color="#333333", linewidth=0.8, linestyle="--")
    axes.set(xlabel="Share of scenarios that succeed", xlim=(-0.02, 1.02))
    axes.invert_yaxis()
    return add_legend(figure)


def scenarios(results: Results) -> Section:
    title, folder = "The mechanics alone", results.folder.with_name("rocket-mechanics")
    if not (folder / "trials.json").is_file():
        command = "python -m rlrepro.studies.rocket mechanics"
        return Section(title, [f"The scenarios are not measured. `{command}` plays them."])
    trials = read_versioned(folder / "trials.json")["trials"]
    rates = pd.read_csv(folder / "rates.csv")
    shown = rates[["mechanic", "variant", *DRIVERS]].set_axis(
        ["Mechanic", "Variant", "Successes", "With plain driving"], axis="columns"
    )
    caption = (
        "Success in the scenarios, with Wilson's 95% intervals. The dashed line is the target."
    )
    return Section(
        title,
        [_verdict(rates)],
        {f"{trials:,} seeded scenarios of each variant.": shown},
        {caption: _rates_figure(rates)},
    )
