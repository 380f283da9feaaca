"""The stages before the policy. Each writes one folder, and reads that of the stage before it."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from rlrepro import InputError
from rlrepro.studies.trading.prepare import write_bars
from rlrepro.studies.trading.settings import Basket
from rlrepro.studies.trading.trader import book
from rlrepro.studies.trading.v1.trader.advised import setups_of
from rlrepro.studies.trading.v1.trader.stored import Instrument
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


def bars(basket: Basket, data: Path) -> None:
    for name, source in basket.instruments.items():
        write_bars(source, Instrument(data, name).bars_file)


def setups(basket: Basket, data: Path) -> None:
    from rlrepro.studies.trading.features.setups import find_setups

    for instrument in (Instrument(data, name) for name in basket.instruments):
        table = pd.read_parquet(book.require(instrument.bars_file))
        try:
            detected = filled_at_opens(find_setups(table, basket.periods, basket.costs))
        except InputError as error:
            raise InputError(f"{instrument.name}: {error}") from None
        book.write_arrays(instrument.setups_file, vars(detected))
        log.info("%s: %d setups", instrument.name, len(detected.bar))


def filled_at_opens(detected: book.Setups) -> book.Setups:
    """A stop or target that is reached within a bar fills at the next open.

    Prices jump past a level. Filling at the level itself pays the jump to every stop, and so a
    tight stop with a far target would have an edge in a random walk.
    """
    opens = np.append(detected.open, detected.close[-1])
    bar = detected.exit_bar + (detected.exit_price != opens[detected.exit_bar])
    return replace(detected, exit_bar=np.minimum(bar, len(opens) - 2), exit_price=opens[bar])


def advice(basket: Basket, data: Path, outline: Outline, workers: int | None = None) -> None:
    """For each seed of the experiment, on each instrument and fold that it names."""
    requests = [
        Request(Instrument(data.resolve(), name), fold, seed, without_regime)
        for (name, fold), without_regime in _needs(basket, outline).items()
        for seed in outline.seeds
    ]
    written = map_in_workers(partial(_write_advice, basket), requests, workers=workers)
    # Those of earlier settings would pass for these.
    for stale in set(data.resolve().glob("advice/*/fold-*-seed-*.npz")) - set(written):
        stale.unlink()
    log.info("Trained %d sets of advisers", len(written))


def _needs(basket: Basket, outline: Outline) -> dict[tuple[str, int], bool]:
    """By instrument and fold, whether an arm needs an ensemble that sees no regime."""
    needs: dict[tuple[str, int], bool] = {}
    for kwargs in (arm.env.kwargs for arm in outline.settings):
        name, fold = kwargs.get("instrument"), kwargs.get("fold", 0)
        _require("instrument", name, basket.instruments)
        _require("fold", fold, range(basket.periods.folds))
        blind = not kwargs.get("regime", True) and kwargs.get("risk", True)
        needs[str(name), fold] = needs.get((str(name), fold), False) or blind
    return needs


def _require(key: str, value: object, choices: Iterable[object]) -> None:
    if value not in list(choices):
        hint = suggestion(str(value), list(map(str, choices)))
        raise InputError(f"env.kwargs.{key}: the market has no {key} {value!r}; {hint}")


def _write_advice(basket: Basket, request: Request) -> Path:
    from rlrepro.studies.trading.v1.advisers.advice import advise

    instrument, fold, seed, without_regime = request
    file = instrument.advice_file(fold, seed)
    book.write_arrays(file, advise(setups_of(instrument), fold, seed, basket, without_regime))
    return file
