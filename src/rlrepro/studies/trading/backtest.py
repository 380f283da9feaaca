"""Replay the tests, and keep each account's scores for the report.

An account is an instrument with its folds joined end to end, or a portfolio of instruments.
"""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlrepro import InputError, RunError, load_results, map_runs
from rlrepro.studies.trading.settings import Market
from rlrepro.studies.trading.statistics import (
    central,
    deflated_sharpe,
    drawn_days,
    resampled_sharpe,
    without_best_days,
)
from rlrepro.studies.trading.v1.playback import Playback, play_back
from rlrepro.studies.trading.v1.sections import FORMAT, backtest_folder
from rlrepro.studies.trading.v1.trader.env import FATES
from rlrepro.studies.trading.v1.trader.ledger import max_drawdown, sharpe
from rlrepro.studies.trading.v1.trader.stored import PERIODS, Instrument
from rlrepro.toolkit.files import file_digest, write_atomically, write_json, write_table
from rlrepro.toolkit.stages import Outline

log = logging.getLogger(__name__)

DIGITS = 6
Row = dict[str, Any]
PORTFOLIO = "all together"  # no instrument can have this name
VOLATILITY = 0.1  # a year, to which the curves of equity are scaled
POINTS = 100  # of each curve


def write_backtest(
    market: Market, data: Path, outline: Outline, file: Path, workers: int | None = None
) -> None:
    results = Path("results", outline.name)
    tested, played = load_results(results), map_runs(play_back, file, workers=workers)
    for run, playback in played.items():
        scored = tested.by_task[run.task].per_seed(run.arm).get(run.seed, np.nan)
        if not math.isclose(playback.total, scored, rel_tol=1e-5, abs_tol=1e-9):
            raise RunError(
                f"{run}: the replay returns {playback.total:.6g}, and {results} says {scored:.6g}; "
                "run `rlrepro evaluate` first"
            )
    days = pd.concat(
        playback.days.reset_index().assign(arm=run.arm, seed=run.seed, instrument=playback.name)
        for run, playback in played.items()
    )
    _require_one_history(days, file)
    year = _year(list(played.values()), market)
    # An arm that never holds a position is no attempt at a strategy.
    arms = days.loc[days["return"] != 0, "arm"].nunique()
    trials = arms + sum(market.tried.values())

    tables: dict[str, list[Row]] = {"accounts": [], "equity": []}
    for name, account in accounts(days, market.portfolio).items():
        own = year.get(name, max(year.values()))
        tables["accounts"] += [{"account": name} | row for row in performance(account, own, trials)]
        tables["equity"] += [{"account": name} | row for row in equity(account, own)]

    folder = backtest_folder(results)
    daily = days[["arm", "seed", "instrument", "date", "return"]].to_csv(index=False)
    write_atomically(data.parent / f"{outline.name}-daily.csv", daily.encode())
    write_table(folder / "accounts.csv", tables["accounts"], DIGITS, ["account", "arm"])
    write_table(folder / "equity.csv", tables["equity"], 3, ["account", "arm"])
    facts = {"format": FORMAT, "scores": file_digest(results / "scores.csv")}
    facts |= {"costs": market.costs.model_dump(), "arms": arms, "tried": market.tried}
    facts["instruments"] = {name: _facts(Instrument(data, name)) for name in year}
    write_json(folder / "study.json", facts)
    log.info("%s: wrote %s.", outline.name, folder)


def _require_one_history(days: pd.DataFrame, file: Path) -> None:
    """Joining folds needs each arm and seed to have every day of every instrument, once."""
    runs = days.groupby(["arm", "seed"])
    expected = len(days.drop_duplicates(["instrument", "date"]))
    if days.duplicated(["arm", "seed", "instrument", "date"]).any() or any(runs.size() != expected):
        raise InputError(
            f"{file}: a backtest joins each seed's test periods, so it needs one task for each "
            "instrument and fold, and the same seeds on all of an arm's tasks"
        )


def _year(played: list[Playback], market: Market) -> dict[str, int]:
    year = {playback.name: playback.year for playback in played}
    if market.portfolio and len(set(year.values())) > 1:
        raise InputError(
            "the instruments trade on different days of the week, so a portfolio has no one "
            "length of year; set the market's `portfolio: false`"
        )
    return year


def _facts(instrument: Instrument) -> dict[str, Any]:
    setups = instrument.read_setups()
    folds = []
    for fold in range(len(setups.folds)):
        first, last = (str(setups.dates[setups.days(fold, "test")[end]]) for end in (0, -1))
        counts = {period: len(setups.within(fold, period)) for period in PERIODS}
        folds.append({"first": first, "last": last} | counts)
    sizes = {"bars": len(setups.close), "sessions": len(setups.dates)}
    return sizes | {"sessions_a_year": setups.year, "folds": folds}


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
    ratios = {arm: sharpe(seeds, year).mean() for arm, seeds in returns.items()}
    for arm, seeds in returns.items():
        deflated = [deflated_sharpe(seed, trials) for seed in seeds]
        ends = (*central(draws[arm]), *central(draws[first] - draws[arm]))
        yield {
            "arm": arm,
            "gain": np.mean(np.prod(1 + seeds, axis=1) - 1),
            "max_drawdown": max_drawdown(seeds).mean(),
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
