"""The stages before the policy. Each reads the files of those before it, under one folder."""

import logging
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rlrepro.studies.trading.settings import BarSettings, Market
from rlrepro.studies.trading.trader import book
from rlrepro.toolkit.files import write_atomically, write_json

if TYPE_CHECKING:
    from torch import nn

log = logging.getLogger(__name__)


def bars(market: Market, data: Path) -> None:
    write_bars(market.bars, data / "bars.parquet")


def write_bars(source: BarSettings, file: Path) -> None:
    from rlrepro.studies.trading.market.bars import read_bars
    from rlrepro.studies.trading.market.fetch import fetch
    from rlrepro.studies.trading.market.simulate import simulate

    if source.simulate:
        table = simulate(source.simulate)
    elif source.fetch:
        with tempfile.TemporaryDirectory() as scratch:
            table = read_bars(fetch(source.fetch, Path(scratch)), source, source.calendar)
    else:
        table = read_bars(Path(str(source.file)).expanduser(), source, source.calendar)
    write_atomically(file, table.to_parquet())
    log.info("%d bars in %d sessions", len(table), table["day"].nunique())


def setups(market: Market, data: Path) -> None:
    from rlrepro.studies.trading.features.setups import find_setups

    table = pd.read_parquet(book.require(data / "bars.parquet"))
    detected = find_setups(table, market.periods, market.costs)
    book.write_arrays(data / "setups.npz", vars(detected))
    log.info("%d setups", len(detected.bar))


def regime(market: Market, data: Path) -> None:
    from rlrepro.studies.trading.advisers.regime import regime_vectors, train_engine
    from rlrepro.studies.trading.advisers.regime_checks import check_engine, clusters

    detected, checks = book.read_setups(data), []
    for fold in range(len(detected.folds)):
        engine = train_engine(detected, fold, market.regime)
        vectors = regime_vectors(engine, detected.signatures, detected.row)
        advice = {"vectors": vectors, "clusters": clusters(detected, fold, vectors)}
        book.write_arrays(
            book.advice_file(data, "regime", fold), advice | _weights(engine, "engine")
        )
        checks.append(check_engine(engine, detected, fold, vectors))
    write_json(data / "regime" / "checks.json", {"format": book.FORMAT, "folds": checks})


def risk(market: Market, data: Path) -> None:
    """A second ensemble sees no regime, so that the arm without one has none by any route."""
    from rlrepro.studies.trading.advisers.risk import train_ensemble

    detected, checks = book.read_setups(data), []
    for fold in range(len(detected.folds)):
        vectors = book.read_arrays(book.advice_file(data, "regime", fold))["vectors"]
        ensemble, proposals, scores = train_ensemble(detected, fold, vectors, market.risk)
        _, blind, _ = train_ensemble(detected, fold, np.zeros_like(vectors), market.risk)
        advice = {"proposals": proposals, "proposals_without_regime": blind}
        book.write_arrays(
            book.advice_file(data, "risk", fold), advice | _weights(ensemble, "ensemble")
        )
        checks.append(scores)
    write_json(data / "risk" / "checks.json", {"format": book.FORMAT, "folds": checks})


def _weights(model: "nn.Module", prefix: str) -> dict[str, np.ndarray]:
    return {f"{prefix}.{key}": value.cpu().numpy() for key, value in model.state_dict().items()}


def prepare_all(market: Market, data: Path) -> None:
    for stage in (bars, setups, regime, risk):
        stage(market, data)
