"""The stages before the policy. Each writes one folder, and reads that of the stage before it."""

import logging
import tempfile
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from rlrepro import InputError
from rlrepro.studies.trading.market.bars import read_bars, why_sparse
from rlrepro.studies.trading.market.fetch import fetch
from rlrepro.studies.trading.market.simulate import simulate
from rlrepro.studies.trading.settings import BarSettings, Market
from rlrepro.studies.trading.setups import find_setups, split
from rlrepro.studies.trading.v1.trader.stored import (
    Instrument,
    Setups,
    read_arrays,
    require,
    setups_of,
    write_arrays,
)
from rlrepro.toolkit.files import file_digest, value_digest, write_atomically
from rlrepro.toolkit.settings import suggestion
from rlrepro.toolkit.stages import Outline, map_in_workers

log = logging.getLogger(__name__)

# What the advice depends on, beside its setups and settings.
CODE = ("advisers", "v1/trader")
LIBRARIES = ("numpy", "scikit-learn", "scipy", "torch")


class Request(NamedTuple):
    instrument: Instrument
    fold: int
    seed: int
    without_regime: bool
    origin: str  # a digest of all else that the advice depends on

    @property
    def file(self) -> Path:
        return self.instrument.advice_file(self.fold, self.seed)

    def is_met(self) -> bool:
        return self.file.is_file() and str(read_arrays(self.file).get("origin")) == self.origin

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
            detected = setups_in(table, market, instrument.name)
        except InputError as error:
            raise InputError(f"{instrument.name}: {error}") from None
        write_arrays(instrument.setups_file, asdict(detected))
        late = detected.day[detected.exit_bar].max(axis=(1, 2)) > detected.day[detected.bar]
        told = "%s: %d setups, of which %d can be held overnight for want of a later bar"
        log.info(told, instrument.name, len(late), late.sum())


def setups_in(bars: pd.DataFrame, market: Market, instrument: str) -> Setups:
    sparse = why_sparse(bars, split(bars["day"].nunique(), market.periods))
    if sparse and not market.instruments[instrument].allow_sparse:
        raise InputError(
            f"the bars are too sparse for fills at the next open to mean anything: {sparse}; bring "
            "denser bars, check `calendar` and `timezone`, or accept stale prices with "
            "`allow_sparse: true` (--allow-sparse)"
        )
    return find_setups(bars, market.periods, market.costs, market.rule)


def write_advice(market: Market, data: Path, outline: Outline, workers: int | None = None) -> None:
    """For each seed of the experiment, on each instrument and fold that it names.

    Advice is kept for as long as its setups, settings, code and libraries stay the same.
    """
    here = Path(__file__).parent
    code = [file_digest(f) for part in CODE for f in sorted(here.glob(f"{part}/*.py"))]
    shared = [market.model_dump(include={"regime", "sizing"}), code, list(map(version, LIBRARIES))]
    requests = []
    for (name, fold), without_regime in _needs(market, outline).items():
        instrument = Instrument(data.resolve(), name)
        origin = value_digest(
            [shared, file_digest(require(instrument.setups_file)), without_regime]
        )
        requests += [Request(instrument, fold, s, without_regime, origin) for s in outline.seeds]
    due = [request for request in requests if not request.is_met()]
    map_in_workers(partial(_train_advisers, market), due, workers=workers)
    # Those of earlier settings would pass for these.
    for stale in set(data.resolve().glob("advice/*/fold-*-seed-*.npz")) - {
        r.file for r in requests
    }:
        stale.unlink()
    log.info("Trained %d sets of advisers, and kept %d", len(due), len(requests) - len(due))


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


def _train_advisers(market: Market, request: Request) -> None:
    from rlrepro.studies.trading.advisers import advise  # which imports torch

    instrument, fold, seed, without_regime, origin = request
    advice = advise(setups_of(instrument), fold, seed, market, without_regime)
    write_arrays(request.file, advice | {"origin": np.array(origin)})
