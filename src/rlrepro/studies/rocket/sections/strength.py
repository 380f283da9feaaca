"""How strong the agents are: Elo and win rates."""

import math
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

from rlrepro import Results, Section
from rlrepro.charts import Chart, Panel
from rlrepro.studies.rocket.sections.curves import STEPS, add_legend, coarse, seed_curves
from rlrepro.toolkit.files import read_versioned

ANCHOR, ANCHOR_RATING = "chaser", 1000.0
POINTS_PER_LOGIT = 400 / math.log(10)
Z = NormalDist().inv_cdf(0.975)
KEEPER_TARGET = 0.75
INTERVAL = ("95% interval from", "to")
UNPLAYED = (
    "Not measured: no tournament has been played between these runs. "
    "`python -m rlrepro.studies.rocket tournament FILE` plays one."
)


def elo(games: pd.DataFrame, above: str | None = None) -> pd.DataFrame:
    """`elo` and its 95% Wald interval, `low` to `high`, by player, or their lead `above` one.

    A rating r gives an expected score of 1 / (1 + 10 ** ((r_rival - r) / 400)), and a draw scores a
    half (Bradley and Terry, 1952). The fit is by maximum likelihood, so order does not matter.

    `games` has the columns `player`, `rival`, `goals` and `conceded`. Everyone is given one
    imaginary draw with the anchor, without which a perfect score would rate as infinite.
    """
    names = sorted({*games["player"], *games["rival"]} - {ANCHOR})
    played = games.assign(score=(np.sign(games["goals"] - games["conceded"]) + 1) / 2)
    imagined = pd.DataFrame({"player": names, "rival": ANCHOR, "score": 0.5})
    table = pd.concat([played, imagined])
    sides = [table[side].to_numpy()[:, None] == np.array(names) for side in ("player", "rival")]
    design = sides[0].astype(float) - sides[1]
    fit = GLM(table["score"].to_numpy(), design, Binomial()).fit()
    contrasts = pd.DataFrame(np.eye(len(names) + 1, len(names)), index=[*names, ANCHOR])
    contrasts -= contrasts.loc[above or ANCHOR]
    logit = contrasts @ fit.params
    error = np.sqrt((contrasts @ fit.cov_params() * contrasts).sum(axis="columns"))
    logits = pd.DataFrame({"elo": logit, "low": logit - Z * error, "high": logit + Z * error})
    return (0 if above else ANCHOR_RATING) + POINTS_PER_LOGIT * logits


def _folder(results: Results) -> Path:
    return results.folder.with_name(f"{results.name}-tournament")


def _games(results: Results) -> pd.DataFrame | None:
    """The tournament's games, unless there are none or they were played by other weights."""
    about = _folder(results) / "tournament.json"
    weights = {f"{run.arm}/{run.seed}": run.weights for run in results.runs.itertuples()}
    if not about.is_file() or read_versioned(about)["weights"] != weights:
        return None
    file = _folder(results) / "games.csv"
    return pd.read_csv(file, dtype={"arm": str}, keep_default_na=False, na_values=[""])


def _final(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["step"] == table.groupby(["arm", "seed"])["step"].transform("max")]


def _elo_figure(rated: pd.DataFrame, bots: pd.DataFrame, results: Results) -> Figure:
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=STEPS, ylabel="Elo")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    for line in seed_curves(rated, "elo"):
        thin: dict[str, Any] = {"linewidth": 0.7, "alpha": 0.4}
        thick = {"linewidth": 2, "marker": "o", "markersize": 4, "label": line.arm}
        style = thin if line.stroke == "seed" else thick
        axes.plot(line.x, line.y, color=results.colours[str(line.arm)], **style)
    runs = rated.groupby(["arm", "seed"], sort=False)
    for place, ((arm, _), run) in enumerate(runs):
        steps = run["step"] + (place - (len(runs) - 1) / 2) * rated["step"].max() / 200
        axes.vlines(steps, run["low"], run["high"], results.colours[arm], linewidth=0.8, alpha=0.5)
    height, line_height = -np.inf, np.ptp(axes.get_ylim()) / 16
    for name, bot in bots.iterrows():
        height = max(bot["elo"], height + line_height)  # bots that are level keep their names apart
        axes.axhline(bot["elo"], color="#777777", linewidth=0.8, linestyle="--")
        axes.text(1.005, height, str(name), transform=axes.get_yaxis_transform(), va="center")
    axes.set_xlim(left=0)
    return add_legend(figure)


def _late_gains(games: pd.DataFrame, rated: pd.DataFrame) -> pd.DataFrame:
    """Each run's last checkpoint against its latest from the first half, and the one before it."""
    rows = []
    for _, run in rated.sort_values("step").groupby(["arm", "seed"], sort=False):
        last, before = run.iloc[-1], run.iloc[:-1]
        halfway = before[before["step"] <= 0.51 * last["step"]]  # a checkpoint ends a rollout
        for earlier in dict.fromkeys([*halfway["player"][-1:], *before["player"][-1:]]):
            gain = elo(games, above=earlier).loc[last["player"]]
            rows.append((last["player"], earlier, *map(round, gain)))
    return pd.DataFrame(rows, columns=["Last checkpoint", "Against", "Gain", *INTERVAL])


def ratings(results: Results) -> Section:
    games = _games(results)
    if games is None:
        return Section("Elo", [UNPLAYED])
    rules = read_versioned(_folder(results) / "tournament.json")
    fitted = elo(games)
    players = games.dropna(subset="arm").drop_duplicates("player")
    rated = players[["arm", "seed", "step", "player"]].join(fitted, on="player")
    bots, final = fitted.drop(rated["player"]).sort_values("elo"), _final(rated)
    shown = pd.concat([bots, fitted.loc[final["player"]]]).round().astype(int)
    shown.columns, shown.index.name = ["Elo", *INTERVAL], "Player (arm/seed/step)"
    method = (
        f"{len(games):,} seeded games of {rules['seconds']} s, with up to {rules['overtime']} s of "
        "sudden death. Each rated checkpoint plays the bots and earlier checkpoints of its "
        "run, and each kickoff is played from both sides. One Bradley-Terry fit rates all "
        f"players, with the {ANCHOR} fixed at {ANCHOR_RATING:,.0f} and a draw as half a win. The "
        "scale belongs to these bots and this length of game, and is not the game's own rank."
    )
    if "veteran" in bots.index:
        method += " The veteran is the policy that release 0.2.0 shipped."
    tables = {"The bots, and each run's last checkpoint.": shown}
    if len(gains := _late_gains(games, rated)):
        caption = (
            "Was it still improving? An interval above 0 says so. A learning rate that falls to "
            "the end of the budget also slows the gain, so one around 0 does not show a limit."
        )
        tables[caption] = gains
    return Section(
        "Elo",
        ["The metric elo is the rating of a run's last checkpoint.", method],
        tables,
        {
            "Elo over training: each seed with its 95% intervals, and each arm's mean (thick). "
            "Dashed lines are the bots.": _elo_figure(rated, bots, results)
        },
        {"elo": final.astype({"seed": int}).set_index(["arm", "seed"])["elo"]},
    )


def _tallies(games: pd.DataFrame, by: str) -> pd.DataFrame:
    margin = games["goals"] - games["conceded"]
    tallies = pd.DataFrame({"Won": margin > 0, "Drawn": margin == 0, "Lost": margin < 0})
    tallies[["Goals for", "Goals against"]] = games[["goals", "conceded"]]
    table = tallies.groupby([games[by], games["rival"]], sort=False).sum()
    decided = (table["Won"] + table["Lost"]).replace(0, np.nan)
    return table.assign(**{"Share of decided games": table["Won"] / decided})


def win_rates(results: Results) -> Section:
    columns = {
        "Goal on an empty net": "info.empty_net",
        "Decided games won: chaser": "info.beat_chaser",
        "Decided games won: aimer": "info.beat_aimer",
    }
    training = coarse(results, list(columns.values()))
    curves = {title: seed_curves(training, column) for title, column in columns.items()}
    panels = [
        Panel(title, STEPS, "Share of episodes", lines, y_range=(-0.03, 1.03))
        for title, lines in curves.items()
        if lines
    ]
    caption = (
        "Training episodes, which end at the first goal and have sampled actions: each seed, and "
        "the arm's mean (thick). Starts and rivals change with the curriculum's stage."
    )
    figures = {caption: Chart("", "", panels, columns=3)}
    games = _games(results)
    if games is None:
        return Section("Win rates", [UNPLAYED], figures=figures)
    final = _final(games[~games["rival"].str.contains("/")])  # a checkpoint is arm/seed/step
    table = _tallies(final, "arm").rename_axis(["Arm", "Rival"])
    tables = {"The last checkpoints' games in the tournament, over all seeds.": table}
    return Section("Win rates", tables=tables, figures=figures)


def bots(results: Results) -> Section:
    games = _games(results)
    if games is None:
        return Section("The bots", [UNPLAYED])
    table = _tallies(games[games["arm"].isna()], "player").rename_axis(["Bot", "Rival"])
    share = table["Share of decided games"].get(("keeper", "aimer"), np.nan)
    verdict = (
        f"Target {'met' if share >= KEEPER_TARGET else 'missed'}: the keeper is to win at least "
        f"{KEEPER_TARGET:.0%} of its decided games against the aimer."
    )
    return Section("The bots", [verdict], {"The bots' games with each other.": table})
