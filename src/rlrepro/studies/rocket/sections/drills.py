"""Whether the mechanics pay in their drills, and how much the policies call them."""

import pandas as pd
from matplotlib.figure import Figure

from rlrepro import Results, Section
from rlrepro.studies.rocket.sections import parts
from rlrepro.studies.rocket.sections.mechanics import mechanic_names, use_chart, use_table


def _figure(scores: pd.DataFrame, drills: list[str], results: Results) -> Figure:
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
    return parts.add_legend(figure)


def drills(results: Results) -> Section:
    names, test = mechanic_names(results), results.test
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
    if len(elsewhere := test[test["info.drills"].isna()]):
        caption = (
            "Calls in the test's games and on empty nets, which no drill has set up. Success is "
            "the mechanic's own check as it ends."
        )
        tables[caption] = use_table(elsewhere, names)
    return Section(
        "Drills",
        [
            "A drill is a start that was built so that one mechanic can pay. It is scored by goals "
            "alone, whatever the car does. The test's starts are of the same kinds as those of "
            "training, from other seeds."
        ],
        tables,
        {
            "Each seed's mean in the test.": _figure(results.scores, played, results),
            "Calls in training: each seed, and the arm's mean (thick).": use_chart(results, names),
        },
    )
