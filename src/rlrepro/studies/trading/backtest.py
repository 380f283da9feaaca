"""Replay the test episodes, and keep their daily returns and trades for the report."""

import logging
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rlrepro import FinishedRun, InputError, RunError, load_results, map_runs
from rlrepro.studies.trading.report.records import FORMAT, backtest_folder
from rlrepro.studies.trading.trader import book
from rlrepro.studies.trading.trader.env import SetupsEnv
from rlrepro.studies.trading.trader.ledger import net_return
from rlrepro.toolkit.files import file_digest, read_versioned, write_json, write_table
from rlrepro.toolkit.stages import Outline, read_outline

log = logging.getLogger(__name__)
TRADE_COLUMNS = [
    *("time", "direction", "units", "stop", "target", "bars", "exit"),
    *("gross_bp", "net_bp", "profit_percent"),
]


class Replay(NamedTuple):
    total: float  # the episode's return
    daily: pd.DataFrame
    trades: pd.DataFrame
    learned: bool


def replay(run: FinishedRun) -> Replay:
    """Of the first test episode."""
    episode, played = run.replay(0)
    env = played.unwrapped
    assert isinstance(env, SetupsEnv)
    setups = env.setups
    dates = setups.dates[np.unique(setups.day[env.bars])].astype(str)
    daily = pd.DataFrame({"date": dates, "return": env.ledger.daily_returns(env.bars)})
    taken = [decision.setup for decision in env.decisions if decision.fate == "trades"]
    rows = []
    for setup, trade in zip(taken, env.ledger.trades, strict=False):  # buy and hold has no setup
        order, (_, stop, target) = trade.order, env.proposals[setup]
        gross, net = (
            round(1e4 * net_return(order.direction, order.entry, order.exit, costs), 2)
            for costs in ((0, 0), setups.costs)
        )
        time = np.datetime_as_string(setups.time[order.bar + 1], "m", timezone="UTC")
        plan = (order.direction, order.units, book.STOPS[stop], book.TARGETS[target])
        end = (order.exit_bar - order.bar, book.REASONS[setups.reason[setup, stop, target]])
        rows.append((time, *plan, *end, gross, net, round(100 * trade.profit, 5)))
    trades = pd.DataFrame(rows, columns=TRADE_COLUMNS)
    return Replay(episode["return"], daily, trades, run.settings.learns)


def market_folder(outline: Outline, file: Path) -> Path:
    if outline.tasks:
        raise InputError(f"{file}: a backtest of Setups-v0 has no `tasks`; use Setups-v1 for those")
    return data_folder(outline, file)


def data_folder(outline: Outline, file: Path) -> Path:
    folders = {arm.test_env.kwargs.get("data") for arm in outline.settings}
    if len(folders) > 1 or not isinstance(folder := folders.pop(), str):
        raise InputError(f"{file}: give all arms one base.env.kwargs.data: data/trading/MARKET")
    return Path(folder)


def require_same_return(run: str, replayed: float, scored: float, results: Path) -> None:
    if not math.isclose(replayed, scored, rel_tol=1e-5, abs_tol=1e-9):
        raise RunError(
            f"{run}: the replay returns {replayed:.6g}, and {results} says {scored:.6g}; "
            "run `rlrepro evaluate` first"
        )


def write_backtest(file: Path, workers: int | None = None) -> None:
    outline = read_outline(file)
    data, results = market_folder(outline, file), Path("results", outline.name)
    tested = load_results(results).test.query("episode == 0").set_index(["arm", "seed"])
    replays = map_runs(replay, file, workers=workers)

    days, trades, first_seed = [], [], next(iter(replays)).seed
    for run, replayed in replays.items():
        scored = tested["return"].get((run.arm, run.seed), math.nan)
        require_same_return(str(run), replayed.total, scored, results)
        labels = {"arm": run.arm, "seed": run.seed}
        days.append(pd.DataFrame(labels | dict(replayed.daily.items())))
        if replayed.learned or run.seed == first_seed:
            trades.append(pd.DataFrame(labels | dict(replayed.trades.items())))

    folder, setups = backtest_folder(results), book.read_setups(data)
    tables = {
        "daily": pd.concat(days),
        "trades": pd.concat(trades),
        "market": _market(data, setups),
    }
    for name, table in tables.items():
        rows = table.astype(object).where(table.notna(), None).to_dict("records")
        write_table(folder / f"{name}.csv", rows, 6, list(table.columns))
    scores = file_digest(results / "scores.csv")
    write_json(folder / "study.json", {"format": FORMAT, "scores": scores} | _facts(data, setups))
    log.info("%s: wrote %s.", outline.name, folder)


def _market(data: Path, setups: book.Setups) -> pd.DataFrame:
    """A daily index of the price, and the regime at each day's last setup by the first fold."""
    close = pd.Series(setups.close).groupby(setups.day).last()
    clusters = book.read_arrays(book.advice_file(data, "regime", 0))["clusters"]
    regimes = pd.DataFrame({"regime": clusters, "planted": setups.planted})
    regimes = regimes.groupby(setups.day[setups.bar]).last().reindex(close.index).ffill()
    table = pd.DataFrame(
        {"date": setups.dates.astype(str), "index": (100 * close / close[0]).round(2)}
    )
    return table.join(regimes if setups.planted[0] >= 0 else regimes["regime"])


def _facts(data: Path, setups: book.Setups) -> dict[str, Any]:
    periods = [
        {
            "fold": fold,
            "period": period,
            "first": str(setups.dates[setups.days(fold, period)[0]]),
            "last": str(setups.dates[setups.days(fold, period)[-1]]),
            "sessions": len(setups.days(fold, period)),
            "setups": len(setups.within(fold, period)),
        }
        for fold in range(len(setups.folds))
        for period in book.PERIODS
    ]
    commission, slippage = (1e4 * setups.costs).round(6).tolist()
    facts = {"bars": len(setups.close), "setups": len(setups.bar), "periods": periods}
    facts["sessions_a_year"] = setups.year
    advisers = {name: read_versioned(data / name / "checks.json") for name in ("regime", "risk")}
    checks = {name: stored["folds"] for name, stored in advisers.items()}
    return facts | {"commission_bp": commission, "slippage_bp": slippage} | checks
