"""An instrument's stored bars, setups and advice, and the shapes that all three phases agree on."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlrepro import InputError
from rlrepro.studies.trading.v1.trader.ledger import net_return, sessions_a_year
from rlrepro.toolkit.files import write_atomically
from rlrepro.toolkit.settings import suggestion

FORMAT = 1
RECENT = 8  # rows of `structure` and of `tactical` that a setup keeps
SEQUENCE = (100, 155)
LATENT = 8
SIZES = (0, 1, 2, 3, 4, 5)  # units
STOPS = (0.5, 1.0, 1.5, 2.0, 2.5, 3.0)  # ATRs
TARGETS = (1, 2, 3, 4, 5)  # times the stop
FIXED_PROPOSAL = (SIZES.index(3), STOPS.index(1.5), TARGETS.index(2))
REASONS = ("stop", "target", "time")
PERIODS = ("training", "validation", "test")


@dataclass(frozen=True)
class Setups:
    # For each five-minute bar
    time: np.ndarray  # its start in UTC
    open: np.ndarray
    close: np.ndarray
    day: np.ndarray  # an index of `dates`
    # For the market
    dates: np.ndarray
    folds: np.ndarray  # (fold, period, [start, stop)) in days
    costs: np.ndarray  # commission and slippage, as shares of a fill's value
    # For each half hour
    signatures: np.ndarray
    signature_day: np.ndarray
    # For each setup, known when its bar closes
    bar: np.ndarray
    row: np.ndarray  # the last half hour that has closed
    direction: np.ndarray
    structure: np.ndarray
    tactical: np.ndarray
    levels: np.ndarray  # distance and strength of the low-volume level ahead, then behind
    context: np.ndarray
    # For each setup, and never observed
    planted: np.ndarray  # the simulator's regime, or -1
    exit_bar: np.ndarray  # (setup, stop, target), like the next two
    exit_price: np.ndarray
    reason: np.ndarray

    @cached_property
    def year(self) -> int:
        """The sessions by which ratios are annualised."""
        return sessions_a_year(self.time, self.day)

    @cached_property
    def market_inputs(self) -> np.ndarray:
        """The last row and the recent mean of each matrix, and the levels."""
        matrices = (self.structure, self.tactical)
        rows = [row for m in matrices for row in (m[:, -1], m[:, -RECENT:].mean(axis=1))]
        return np.concatenate([*rows, self.levels], axis=1)

    def days(self, fold: int, period: str) -> range:
        if period not in PERIODS:
            raise InputError(f"unknown period {period!r}; {suggestion(period, PERIODS)}")
        if fold not in range(len(self.folds)):
            raise InputError(f"there is no fold {fold!r}; the last is {len(self.folds) - 1}")
        return range(*self.folds[fold, PERIODS.index(period)])

    def bars(self, fold: int, period: str) -> range:
        days = self.days(fold, period)
        return range(*np.searchsorted(self.day, [days.start, days.stop]))

    def within(self, fold: int, period: str) -> np.ndarray:
        """The numbers of a period's setups."""
        bars = self.bars(fold, period)
        return np.arange(*np.searchsorted(self.bar, [bars.start, bars.stop]))

    def outcomes(self) -> np.ndarray:
        """Net returns in percent, with the shape (setup, stop, target)."""
        direction, entry = self.direction[:, None, None], self.open[self.bar + 1, None, None]
        return 100 * net_return(direction, entry, self.exit_price, self.costs).astype(np.float32)


class Instrument(NamedTuple):
    data: Path  # data/trading/MARKET
    name: str

    @property
    def bars_file(self) -> Path:
        return self.data / "bars" / f"{self.name}.parquet"

    @property
    def setups_file(self) -> Path:
        return self.data / "setups" / f"{self.name}.npz"

    def advice_file(self, fold: int, seed: int | str) -> Path:
        """It holds the regime vectors, the proposals and each classifier's votes."""
        return self.data / "advice" / self.name / f"fold-{fold}-seed-{seed}.npz"

    def read_setups(self) -> Setups:
        return Setups(**read_arrays(self.setups_file))


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, format=FORMAT, **arrays)
    write_atomically(path, content.getvalue())


def require(path: Path) -> Path:
    if not path.is_file():
        raise InputError(
            f"{path} is missing; make it with `python -m rlrepro.studies.trading prepare MARKET`"
        )
    return path


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(require(path)) as stored:
        arrays = dict(stored)
    if arrays.pop("format") > FORMAT:
        raise InputError(f"{path} was written by a later rlrepro; upgrade to read it")
    return arrays


def setups_of(instrument: Instrument) -> Setups:
    """Read once for as long as the file stays the same."""
    return _setups(instrument, require(instrument.setups_file).stat().st_mtime_ns)


@lru_cache(maxsize=12)  # a seed's runs on all instruments are joined
def _setups(instrument: Instrument, version: int) -> Setups:
    return instrument.read_setups()
