"""The report's sections. The first arm is the one that the others are compared with."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd

from rlrepro import Results, Section
from rlrepro.studies.trading.report import figures, intervals
from rlrepro.studies.trading.report.intervals import BEST_DAYS, without_best_days
from rlrepro.studies.trading.report.records import Backtest, read_backtest
from rlrepro.studies.trading.report.wording import NOT_RECORDED, percent, span
from rlrepro.studies.trading.trader import scores
from rlrepro.toolkit.sections import mean_interval, median_seed

Content = dict[str, Any]
REGIME_CHECKS = {
    "parameters": "Parameters",
    "active_units": "Latent units in use, of 8",
    "divergence": "KL divergence from the prior (nats)",
    "error": "Reconstruction error",
    "error_with_constant_vector": "The same from one constant vector",
    "error_with_shuffled_vectors": "The same from another sequence's vector",
    "stability": "Correlation of vectors half an hour apart",
    "planted_recovered": "Share of setups whose cluster is the planted regime",
    "planted_commonest": "The same for always guessing the commonest",
}
RISK_CHECKS = {
    "parameters": "Parameters",
    "epoch": "Epoch kept",
    "training_sortino": "Sortino ratio per setup, on held-out quarters of training",
    "validation_sortino": "The same on validation, which chose the epoch",
}


def _section(title: str) -> Callable[[Callable[[Backtest], Content]], Callable[[Results], Section]]:
    def decorate(content: Callable[[Backtest], Content]) -> Callable[[Results], Section]:
        @wraps(content)
        def section(results: Results) -> Section:
            recorded = read_backtest(results)
            return (
                Section(title, **content(recorded)) if recorded else Section(title, [NOT_RECORDED])
            )

        return section

    return decorate


def _by_arm(rows: dict[str, dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Arm")


@_section("The backtest")
def performance(backtest: Backtest) -> Content:
    facts, first = backtest.facts, next(iter(backtest.returns))
    year = facts.get("sessions_a_year", scores.YEAR)
    returns = {arm: table.to_numpy() for arm, table in backtest.returns.items()}
    draws = {arm: intervals.resampled_sharpe(seeds, year) for arm, seeds in returns.items()}
    sharpe = {arm: scores.sharpe(seeds, year) for arm, seeds in returns.items()}
    table = {
        arm: {
            "Gain": percent(np.mean(np.prod(1 + seeds, axis=1) - 1)),
            "Largest drawdown": percent(scores.max_drawdown(seeds).mean()),
            "Sortino": f"{scores.sortino(seeds, year).mean():.2f}",
            "Sharpe": f"{sharpe[arm].mean():.2f}",
            f"Without the {BEST_DAYS} best days": (f"{without_best_days(seeds, year).mean():.2f}"),
            "Sharpe, 95% over seeds": span(mean_interval(sharpe[arm].tolist())),
            "Sharpe, 95% over time": span(intervals.central(draws[arm])),
        }
        for arm, seeds in returns.items()
    }
    differences = {}
    for arm in list(returns)[1:]:
        if backtest.returns[arm].columns.equals(backtest.returns[first].columns):
            low, high = intervals.central(draws[first] - draws[arm])
            differences[arm] = {
                "Difference": f"{sharpe[first].mean() - sharpe[arm].mean():.2f}",
                "95% over time": span((low, high)),
                "Excludes zero": "yes" if low > 0 or high < 0 else "no",
            }
    return {
        "paragraphs": [
            f"The market has {facts['bars']:,} five-minute bars and {facts['setups']:,} setups. "
            f"Each fill costs {facts['commission_bp']:g} basis points of commission and "
            f"{facts['slippage_bp']:g} of slippage. Ratios are annualised from daily returns with "
            f"{year} sessions a year and no risk-free rate, and drawdowns are measured between "
            "daily closes. The Sharpe ratio "
            f"without an arm's {BEST_DAYS} best days shows how much rests on a few lucky ones.",
            "All seeds share one price history and one pair of advisers. So the interval over "
            "seeds in these tables covers only the luck of training the policy. The "
            "interval over time covers the luck of which days fell in the test: it resamples "
            f"blocks of {intervals.BLOCK} sessions, the same for every arm, and holds the trained "
            "policies fixed. Neither covers training on other years, nor a market that changes.",
        ],
        "tables": {
            "Test scores, as means over seeds": _by_arm(table),
            f"Sharpe ratio of {first} minus that of each other arm": _by_arm(differences),
            "Periods": pd.DataFrame(facts["periods"]).rename(columns=str.capitalize),
        },
        "figures": {
            "Equity, a line for each seed. The panels' scales differ.": figures.equity(backtest),
            "Drawdown, a line for each seed": figures.drawdown(backtest),
        },
    }


@_section("Gates and trades")
def decisions(backtest: Backtest) -> Content:
    shares = ["win_rate", "accuracy", "accuracy_of_skipping", "gate_agreement"]
    runs = backtest.scores.reindex(columns=["arm", "seed", *figures.FATES, *shares])
    runs = runs.dropna(subset="trades")  # buy and hold decides on no setup
    if runs.empty:
        return {"paragraphs": ["No arm decides on setups."]}
    by_arm = runs.groupby("arm", sort=False)
    counts = by_arm[list(figures.FATES)].sum().div(by_arm["seed"].nunique(), axis=0)
    labels = {fate: label.capitalize() for fate, (label, _) in figures.FATES.items()}
    quality = by_arm[shares].mean().map(percent)
    quality.columns = ["Win rate", "Accuracy", "Accuracy of skipping all", "Gate agreement"]
    for cost, label in (("gross_bp", "before costs"), ("net_bp", "after costs")):
        mean = backtest.trades.groupby("arm")[cost].mean().reindex(quality.index)
        quality[f"Mean trade {label} (bp)"] = mean.map("{:.1f}".format).replace("nan", "none")

    arm = counts.index[0]
    returns = backtest.returns[arm]
    gains = (1 + returns).prod(axis=1)[runs.loc[runs["arm"] == arm, "seed"].unique()]
    seed = median_seed(gains)
    shown = backtest.trades[(backtest.trades["arm"] == arm) & (backtest.trades["seed"] == seed)]
    drawn = {"What became of the setups": figures.funnel(counts)}
    if len(shown):
        caption = f"The trades of {arm}, median seed ({seed}). A marker's area shows its size."
        drawn[caption] = figures.trades(shown, returns.columns)
    return {
        "paragraphs": [
            "A decision is accurate if it takes a trade that makes money after costs, or skips "
            "one that would not have. Where most setups lose, skipping all of them is accurate "
            "too, so read accuracy against that column. Gate agreement is the share of gate "
            "one's passes that gate two confirms. Gate two is given gate one's probability, so "
            "the two are not independent opinions. A scripted arm's skips count under gate one.",
        ],
        "tables": {
            "Setups by fate, as means over seeds": (
                counts.map("{:,.1f}".format).rename(columns=labels).rename_axis("Arm")
            ),
            "Decisions": quality.rename_axis("Arm"),
        },
        "figures": drawn,
    }


def _checks(folds: list[dict[str, float]], labels: dict[str, str]) -> pd.DataFrame:
    columns = {
        f"Fold {fold}": {
            labels[key]: f"{value:,.0f}" if value == round(value) else f"{value:.3f}"
            for key, value in checks.items()
        }
        for fold, checks in enumerate(folds)
    }
    return pd.DataFrame(columns).rename_axis("Check")


@_section("The advisers")
def advisers(backtest: Backtest) -> Content:
    caption = "Regimes over price: three clusters of the engine's vectors, fitted on training."
    if "planted" in backtest.market:
        caption += " The strip below shows the planted regimes."
    return {
        "paragraphs": [
            "A collapsed regime engine would use no latent unit, and would reconstruct as well "
            "from a constant or from another sequence's vector. The clusters serve the figure "
            "and the checks; the policy is given the vectors.",
        ],
        "tables": {
            "The regime engine, on validation": _checks(backtest.facts["regime"], REGIME_CHECKS),
            "The risk ensemble": _checks(backtest.facts["risk"], RISK_CHECKS),
        },
        "figures": {caption: figures.regimes(backtest)},
    }
