"""The stages before the policy. Each writes one folder, and reads that of the stage before it."""

import logging
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from rlrepro import InputError
from rlrepro.studies.trading.market.bars import read_bars
from rlrepro.studies.trading.market.fetch import fetch
from rlrepro.studies.trading.market.simulate import simulate
from rlrepro.studies.trading.settings import BarSettings, Market
from rlrepro.studies.trading.setups import find_setups
from rlrepro.studies.trading.v1.trader.stored import Instrument, require, setups_of, write_arrays
from rlrepro.toolkit.files import write_atomically
from rlrepro.toolkit.settings import suggestion
from rlrepro.toolkit.stages import Outline, map_in_workers

log = logging.getLogger(__name__)


class Request(NamedTuple):
    instrument: Instrument
    fold: int
    seed: int
    without_regime: bool

    def __str__(self) -> str:
        return f"{self.instrument.name}, fold {self.fold}, seed {self.seed}"


def write_bars(market: Market, data: Path) -> None:
    for name, source in market.instruments.items():
        table = _bars(source)
        write_atomically(Instrument(data, name).bars_file, table.to_parquet())
        log.info("%s: %d bars in %d sessions", name, len(table), table["day"].nunique())


def _bars(source: BarSettings) -> pd.DataFrame:
    if source.simulate:
        return simulate(source.simulate)
    if source.fetch:
        with tempfile.TemporaryDirectory() as scratch:
            return read_bars(fetch(source.fetch, Path(scratch)), source, source.calendar)
    return read_bars(Path(str(source.file)).expanduser(), source, source.calendar)


def write_setups(market: Market, data: Path) -> None:
    for instrument in (Instrument(data, name) for name in market.instruments):
        table = pd.read_parquet(require(instrument.bars_file))
        try:
            detected = find_setups(table, market.periods, market.costs)
        except InputError as error:
            raise InputError(f"{instrument.name}: {error}") from None
        write_arrays(instrument.setups_file, vars(detected))
        log.info("%s: %d setups", instrument.name, len(detected.bar))


def write_advice(market: Market, data: Path, outline: Outline, workers: int | None = None) -> None:
    """For each seed of the experiment, on each instrument and fold that it names."""
    requests = [
        Request(Instrument(data.resolve(), name), fold, seed, without_regime)
        for (name, fold), without_regime in _needs(market, outline).items()
        for seed in outline.seeds
    ]
    written = map_in_workers(partial(_train_advisers, market), requests, workers=workers)
    # Those of earlier settings would pass for these.
    for stale in set(data.resolve().glob("advice/*/fold-*-seed-*.npz")) - set(written):
        stale.unlink()
    log.info("Trained %d sets of advisers", len(written))


def _needs(market: Market, outline: Outline) -> dict[tuple[str, int], bool]:
    """By instrument and fold, whether an arm needs an ensemble that sees no regime."""
    needs: dict[tuple[str, int], bool] = {}
    for kwargs in (arm.env.kwargs for arm in outline.settings):
        name, fold = kwargs.get("instrument"), kwargs.get("fold", 0)
        _require("instrument", name, market.instruments)
        _require("fold", fold, range(market.periods.folds))
        blind = not kwargs.get("regime", True) and kwargs.get("risk", True)
        needs[str(name), fold] = needs.get((str(name), fold), False) or blind
    return needs


def _require(key: str, value: object, choices: Iterable[object]) -> None:
    if value not in list(choices):
        hint = suggestion(str(value), list(map(str, choices)))
        raise InputError(f"env.kwargs.{key}: the market has no {key} {value!r}; {hint}")


def _train_advisers(market: Market, request: Request) -> Path:
    from rlrepro.studies.trading.advisers import advise  # which imports torch

    instrument, fold, seed, without_regime = request
    file = instrument.advice_file(fold, seed)
    write_arrays(file, advise(setups_of(instrument), fold, seed, market, without_regime))
    return file
