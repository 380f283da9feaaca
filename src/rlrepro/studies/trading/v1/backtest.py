"""Replay the tests, join their folds, and keep the accounts' scores for the report."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlrepro import InputError, load_results, map_runs
from rlrepro.studies.trading.backtest import require_same_return
from rlrepro.studies.trading.report.records import backtest_folder
from rlrepro.studies.trading.settings import Basket
from rlrepro.studies.trading.trader import book
from rlrepro.studies.trading.v1 import accounts
from rlrepro.studies.trading.v1.playback import Playback, play_back
from rlrepro.studies.trading.v1.sections import FORMAT
from rlrepro.studies.trading.v1.trader.stored import Instrument
from rlrepro.toolkit.files import file_digest, write_atomically, write_json, write_table
from rlrepro.toolkit.stages import Outline

log = logging.getLogger(__name__)
DIGITS = 6


def write_backtest(
    basket: Basket, data: Path, outline: Outline, file: Path, workers: int | None = None
) -> None:
    results = Path("results", outline.name)
    tested, played = load_results(results), map_runs(play_back, file, workers=workers)
    for run, playback in played.items():
        scored = tested.by_task[run.task].per_seed(run.arm).get(run.seed, np.nan)
        require_same_return(str(run), playback.total, scored, results)
    days = pd.concat(
        playback.days.reset_index().assign(arm=run.arm, seed=run.seed, instrument=playback.name)
        for run, playback in played.items()
    )
    _require_one_history(days, file)
    year = _year(list(played.values()), basket)
    # An arm that never holds a position is no attempt at a strategy.
    arms = days.loc[days["return"] != 0, "arm"].nunique()
    trials = arms + sum(basket.tried.values())

    tables: dict[str, list[dict[str, Any]]] = {"accounts": [], "equity": []}
    for name, account in accounts.accounts(days, basket.portfolio).items():
        own = year.get(name, max(year.values()))
        tables["accounts"] += [
            {"account": name} | row for row in accounts.performance(account, own, trials)
        ]
        tables["equity"] += [{"account": name} | row for row in accounts.equity(account, own)]

    folder = backtest_folder(results)
    daily = days[["arm", "seed", "instrument", "date", "return"]].to_csv(index=False)
    write_atomically(data.parent / f"{outline.name}-daily.csv", daily.encode())
    write_table(folder / "accounts.csv", tables["accounts"], DIGITS, ["account", "arm"])
    write_table(folder / "equity.csv", tables["equity"], 3, ["account", "arm"])
    facts = {"format": FORMAT, "scores": file_digest(results / "scores.csv")}
    facts |= {"costs": basket.costs.model_dump(), "arms": arms, "tried": basket.tried}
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


def _year(played: list[Playback], basket: Basket) -> dict[str, int]:
    year = {playback.name: playback.year for playback in played}
    if basket.portfolio and len(set(year.values())) > 1:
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
        counts = {period: len(setups.within(fold, period)) for period in book.PERIODS}
        folds.append({"first": first, "last": last} | counts)
    sizes = {"bars": len(setups.close), "sessions": len(setups.dates)}
    return sizes | {"sessions_a_year": setups.year, "folds": folds}
