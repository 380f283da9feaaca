"""The tables of `results/NAME-backtest/`, with the folds of each arm joined end to end."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from rlrepro import Results
from rlrepro.toolkit.files import file_digest, read_versioned

FORMAT = 1


@dataclass(frozen=True)
class Backtest:
    facts: dict[str, Any]
    market: pd.DataFrame  # by date: `index`, `regime` and, if simulated, `planted`
    returns: dict[str, pd.DataFrame]  # for each arm, a row per seed and a column per date
    trades: pd.DataFrame
    scores: pd.DataFrame  # the harness's, with a row per fold
    colours: dict[str, str]


def backtest_folder(results: Path) -> Path:
    return results.with_name(f"{results.name}-backtest")


def current_facts(results: Results, latest: int) -> dict[str, Any] | None:
    """`study.json`, or None if the backtest is missing or was made from other scores."""
    file = backtest_folder(results.folder) / "study.json"
    if not file.is_file():
        return None
    facts = read_versioned(file, latest)
    return facts if facts["scores"] == file_digest(results.folder / "scores.csv") else None


def read_backtest(results: Results) -> Backtest | None:
    folder = backtest_folder(results.folder)
    if (facts := current_facts(results, FORMAT)) is None:
        return None
    # A grid over folds names its arms ARM-FOLD.
    names = {
        arm: arm.removesuffix(f"-{settings['env']['kwargs'].get('fold')}")
        for arm, settings in results.settings.items()
    }

    def joined(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(arm=table["arm"].map(names))

    def read(name: str, time: str) -> pd.DataFrame:
        table = pd.read_csv(folder / f"{name}.csv", converters={"arm": str})
        return table.assign(**{time: pd.to_datetime(table[time], utc=True).dt.tz_localize(None)})

    daily = joined(read("daily", "date")).groupby("arm", sort=False)
    return Backtest(
        facts=facts,
        market=read("market", "date").set_index("date"),
        returns={arm: d.pivot(index="seed", columns="date", values="return") for arm, d in daily},
        trades=joined(read("trades", "time")),
        scores=joined(results.scores).rename(columns=lambda name: name.removeprefix("info.")),
        colours={names[arm]: colour for arm, colour in reversed(results.colours.items())},
    )
