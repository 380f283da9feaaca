"""Replay the tests, and keep each account's scores for the report.

An account is an instrument with its folds joined end to end, or a portfolio of instruments.
"""

import logging
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlrepro import InputError, RunError, load_results, map_runs
from rlrepro.studies.trading.market.bars import why_sparse
from rlrepro.studies.trading.settings import Market
from rlrepro.studies.trading.statistics import (
    deflated_sharpe,
    drawn_days,
    sharpe_interval,
    without_best_days,
)
from rlrepro.studies.trading.v1.playback import Playback, joined, play_back
from rlrepro.studies.trading.v1.sections import FORMAT, PORTFOLIO, backtest_folder
from rlrepro.studies.trading.v1.trader.env import FATES
from rlrepro.studies.trading.v1.trader.ledger import max_drawdown, sharpe
from rlrepro.studies.trading.v1.trader.stored import PERIODS, Instrument
from rlrepro.toolkit.files import file_digest, write_atomically, write_json, write_table
from rlrepro.toolkit.stages import Outline

log = logging.getLogger(__name__)

DIGITS = {"seeds": 5, "accounts": 6, "equity": 3}
Row = dict[str, Any]
Played = dict[Any, Playback]  # by each run's arm, task and seed
Account = dict[tuple[str, int], list[Playback]]  # by arm and seed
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
    _require_one_history(played, file)
    # An arm that never holds a position is no attempt at a strategy.
    arms = len({run.arm for run, playback in played.items() if playback.days["positions"].any()})
    trials = arms + sum(market.tried.values())

    tables: dict[str, list[Row]] = {"seeds": [], "accounts": [], "equity": []}
    daily = []
    for name, account in accounts(played, market.portfolio).items():
        year = next(iter(account.values()))[0].year
        each = {key: joined(playbacks) for key, playbacks in account.items()}
        days = pd.concat(each, names=["arm", "seed"]).reset_index()
        made = {
            "seeds": (of_seed(*key, each[key], account[key]) for key in account),
            "accounts": performance(days, year, trials),
            "equity": equity(days, year),
        }
        for table, rows in made.items():
            tables[table] += [{"account": name} | row for row in rows]
        daily += [days.assign(instrument=name)] if name != PORTFOLIO else []

    folder, shown = backtest_folder(results), ["arm", "seed", "instrument", "date", "return"]
    returns = pd.concat(daily)[shown].to_csv(index=False)
    write_atomically(data.parent / f"{outline.name}-daily.csv", returns.encode())
    for table, digits in DIGITS.items():
        write_table(folder / f"{table}.csv", tables[table], digits, ["account", "arm"])
    facts = {"format": FORMAT, "scores": file_digest(results / "scores.csv")}
    facts |= {"costs": market.costs.model_dump(), "arms": arms, "tried": market.tried}
    names = dict.fromkeys(playback.name for playback in played.values())
    facts["instruments"] = {name: _facts(Instrument(data, name)) for name in names}
    facts["rule"] = market.rule
    write_json(folder / "study.json", facts)
    log.info("%s: wrote %s.", outline.name, folder)


def _require_one_history(played: Played, file: Path) -> None:
    tasks = Counter((run.arm, run.seed) for run in played)
    if len(set(tasks.values())) > 1:
        raise InputError(
            f"{file}: a backtest joins each seed's test periods, so it needs the same seeds on all "
            "of an arm's tasks"
        )


def _facts(instrument: Instrument) -> dict[str, Any]:
    setups = instrument.read_setups()
    folds = []
    for fold in range(len(setups.folds)):
        first, last = (str(setups.dates[setups.days(fold, "test")[end]]) for end in (0, -1))
        counts = {period: len(setups.within(fold, period)) for period in PERIODS}
        folds.append({"first": first, "last": last} | counts)
    sizes: dict[str, Any] = {"bars": len(setups.close), "sessions": len(setups.dates)}
    bars = pd.read_parquet(instrument.bars_file, columns=["day", "slots"])
    sizes |= {"sparse": why_sparse(bars, setups.folds), "dropped": bars.attrs.get("dropped", {})}
    return sizes | {"sessions_a_year": setups.year, "folds": folds}


def accounts(played: Played, portfolio: bool) -> dict[str, Account]:
    """The portfolio comes first, where there is one."""
    found: dict[str, Account] = {}
    mixed = portfolio and len({playback.name for playback in played.values()}) > 1
    for run, playback in played.items():
        for name in [PORTFOLIO] * mixed + [playback.name]:
            found.setdefault(name, {}).setdefault((run.arm, run.seed), []).append(playback)
    return found


def of_seed(arm: str, seed: int, days: pd.DataFrame, played: list[Playback]) -> Row:
    """Each of `played` is the test of one policy."""
    returns = days["return"].to_numpy()
    overnight = [result for playback in played for result in playback.overnight]
    return {
        "arm": arm,
        "seed": seed,
        "sharpe": float(sharpe(returns, played[0].year)),
        "gain": np.prod(1 + returns) - 1,
        "max_drawdown": float(max_drawdown(returns)),
        **days[["in_market", "exposure"]].mean().to_dict(),
        "trades": int(days["positions"].sum()),
        "policies": len(played),
        "idle": sum(not playback.days["positions"].any() for playback in played),
        "overnight": len(overnight),
        "worst_overnight": min(overnight, default=None),
    }


def returns_by_arm(account: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A row for each seed and a column for each date."""
    return {
        str(arm): rows.pivot(index="seed", columns="date", values="return")
        for arm, rows in account.groupby("arm", sort=False)
    }


def performance(account: pd.DataFrame, year: int, trials: int) -> Iterator[Row]:
    """For each arm, as means over seeds."""
    shares = drawn_days(account["date"].nunique())
    for arm, table in returns_by_arm(account).items():
        seeds = table.to_numpy()
        deflated = [deflated_sharpe(seed, trials) for seed in seeds]
        low, high = sharpe_interval(seeds, shares, year)
        yield {
            "arm": arm,
            "gain": np.mean(np.prod(1 + seeds, axis=1) - 1),
            "max_drawdown": max_drawdown(seeds).mean(),
            "sharpe": sharpe(seeds, year).mean(),
            "low": low,
            "high": high,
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
