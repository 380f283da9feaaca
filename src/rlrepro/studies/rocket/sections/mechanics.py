"""How well the scripted mechanics work, and how much the policies use them."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from statsmodels.stats.proportion import proportion_confint

from rlrepro import Results, Section
from rlrepro.charts import Chart, Panel
from rlrepro.studies.rocket.sections import parts
from rlrepro.toolkit.files import read_versioned
from rlrepro.toolkit.sections import listing

RATE_TARGET = 0.7
STEPS_PER_MINUTE = 900
DRIVERS = {"successes": ("mechanic", "#009E73"), "plain_successes": ("plain driving", "#888888")}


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
    return parts.add_legend(figure)


def mechanic_names(results: Results) -> list[str]:
    counted = (column for column in results.test if column.endswith("_calls"))
    return [column.removeprefix("info.").removesuffix("_calls") for column in counted]


def use_table(episodes: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    rows = []
    for arm, test in episodes.groupby("arm", sort=False):
        minutes = test["length"].sum() / STEPS_PER_MINUTE
        for name in names:
            calls, successes = (test[f"info.{name}_{n}"].sum() for n in ("calls", "successes"))
            rows.append((arm, name, int(calls), calls / minutes, successes / (calls or np.nan)))
    return pd.DataFrame(rows, columns=["Arm", "Mechanic", "Calls", "A minute", "Share that worked"])


def use_chart(results: Results, names: list[str]) -> Chart:
    training = parts.coarse(results, ["length", *(f"info.{name}_calls" for name in names)])
    panels = []
    for name in names:
        rate = training[f"info.{name}_calls"] / training["length"] * STEPS_PER_MINUTE
        curves = parts.seed_curves(training.assign(rate=rate), "rate")
        panels.append(Panel(name, parts.STEPS, "Calls a minute", curves))
    return Chart("", "", panels, columns=3)


def mechanics(results: Results) -> Section:
    names = mechanic_names(results)
    tables = {
        "The policies' calls in their test episodes, over all seeds. Here success is the "
        "mechanic's own check as it ends.": use_table(results.test, names)
    }
    figures = {
        "Calls in training: each seed, and the arm's mean (thick).": use_chart(results, names)
    }
    folder = results.folder.with_name("rocket-mechanics")
    if not (folder / "trials.json").is_file():
        unmeasured = f"The scenarios are not measured. `{parts.COMMAND} mechanics` plays them."
        return Section("Mechanics", [unmeasured], tables, figures)
    trials = read_versioned(folder / "trials.json")["trials"]
    rates = pd.read_csv(folder / "rates.csv")
    shown = rates[["mechanic", "variant", *DRIVERS]].set_axis(
        ["Mechanic", "Variant", "Successes", "With plain driving"], axis="columns"
    )
    caption = (
        "Success in the scenarios, with Wilson's 95% intervals. The dashed line is the target."
    )
    return Section(
        "Mechanics",
        [_verdict(rates)],
        {f"{trials:,} seeded scenarios of each variant.": shown, **tables},
        {caption: _rates_figure(rates), **figures},
    )
