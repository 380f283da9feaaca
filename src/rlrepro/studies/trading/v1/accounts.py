"""The scores of accounts: an instrument with its folds joined end to end, or a portfolio."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rlrepro.studies.trading.report.intervals import central, without_best_days
from rlrepro.studies.trading.trader import scores
from rlrepro.studies.trading.v1.playback import FATES
from rlrepro.studies.trading.v1.statistics import deflated_sharpe, drawn_days, resampled_sharpe

Row = dict[str, Any]
PORTFOLIO = "all together"  # no instrument can have this name
VOLATILITY = 0.1  # a year, to which the curves of equity are scaled
POINTS = 100  # of each curve


def accounts(days: pd.DataFrame, portfolio: bool) -> dict[str, pd.DataFrame]:
    """`days` has a row for each arm, seed, instrument and date.

    The portfolio is rebalanced daily. An instrument's share is idle on a day that it lacks.
    """
    each = {str(name): rows for name, rows in days.groupby("instrument", sort=False)}
    if not portfolio or len(each) < 2:
        return each
    sums = days.drop(columns="instrument").groupby(["arm", "seed", "date"], sort=False).sum()
    return {PORTFOLIO: sums.assign(**{"return": sums["return"] / len(each)}).reset_index()} | each


def returns_by_arm(account: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A row for each seed and a column for each date."""
    return {
        str(arm): rows.pivot(index="seed", columns="date", values="return")
        for arm, rows in account.groupby("arm", sort=False)
    }


def performance(account: pd.DataFrame, year: int, trials: int) -> Iterator[Row]:
    """For each arm, as means over seeds. Differences are the first arm's ratio less this one's."""
    returns = {arm: table.to_numpy() for arm, table in returns_by_arm(account).items()}
    first, days = next(iter(returns)), drawn_days(account["date"].nunique())
    draws = {arm: resampled_sharpe(seeds, days, year) for arm, seeds in returns.items()}
    ratios = {arm: scores.sharpe(seeds, year).mean() for arm, seeds in returns.items()}
    for arm, seeds in returns.items():
        deflated = [deflated_sharpe(seed, trials) for seed in seeds]
        ends = (*central(draws[arm]), *central(draws[first] - draws[arm]))
        yield {
            "arm": arm,
            "gain": np.mean(np.prod(1 + seeds, axis=1) - 1),
            "max_drawdown": scores.max_drawdown(seeds).mean(),
            "sharpe": ratios[arm],
            "difference": ratios[first] - ratios[arm],
            **dict(zip(("low", "high", "difference_low", "difference_high"), ends, strict=True)),
            "without_best_days": without_best_days(seeds, year).mean(),
            "deflated": np.median(deflated),
            "best_seed": max(deflated),
        } | _totals(account[account["arm"] == arm])


def _totals(rows: pd.DataFrame) -> Row:
    """Over all days and seeds, so that every trade counts alike."""
    totals = rows[[*FATES, "correctly", "wins", "gross", "net"]].sum()
    return {"seeds": rows["seed"].nunique(), **totals.to_dict()}


def equity(account: pd.DataFrame, year: int) -> Iterator[Row]:
    """The summed returns of each arm, with every seed's scaled to one volatility."""
    for arm, table in returns_by_arm(account).items():
        spread = table.std(axis=1) * year**0.5
        curves = table.mul(VOLATILITY / spread.where(spread > 0, np.inf), axis=0).cumsum(axis=1)
        shown = np.unique(np.linspace(0, curves.shape[1] - 1, POINTS).astype(int))
        for date, seeds in curves.iloc[:, shown].items():
            levels = {"mean": seeds.mean(), "lowest": seeds.min(), "highest": seeds.max()}
            yield {"arm": arm, "date": f"{date:%Y-%m-%d}", **levels}
