"""An instrument's setups as one seed's advisers leave them: observations and orders."""

from functools import lru_cache

import numpy as np

from rlrepro import InputError
from rlrepro.studies.trading.v1.trader.ledger import Order, net_return
from rlrepro.studies.trading.v1.trader.stored import (
    FIXED_PROPOSAL,
    LATENT,
    SIZES,
    Instrument,
    Setups,
    read_arrays,
    setups_of,
)

MARKET = 34 + LATENT  # gate one's inputs
ACCOUNT = 11  # gate two's: a flag, the proposal, the day's record and the portfolio
PROPOSAL, RECORD = slice(MARKET + 1, MARKET + 4), slice(MARKET + 4, MARKET + 6)
PORTFOLIO = slice(MARKET + 6, None)
EARLIER = 12  # setups that the day's record looks back over
LIMIT = 4.0  # deviations


class Advised:
    """Shared by a run's environments. It has a row for each setup."""

    def __init__(
        self, instrument: Instrument, fold: int, seed: int, regime: bool, risk: bool
    ) -> None:
        setups = setups_of(instrument)
        self.advice = advice = read_arrays(instrument.advice_file(fold, seed))
        rows = np.arange(len(setups.bar))
        if len(advice["vectors"]) != len(rows):
            raise InputError("the advisers were trained on other setups; run `advice` again")
        name = "proposals" if regime else "proposals_without_regime"
        if risk and name not in advice:
            raise InputError("no ensemble was trained without the regime; run `advice` again")
        proposals = advice[name] if risk else np.tile(FIXED_PROPOSAL, (len(rows), 1))

        known = np.hstack([setups.market_inputs, advice["vectors"] * regime])
        # Halved, so that the first layer starts far from saturation.
        seen = standardised(known, setups.within(fold, "training")) / 2
        self.at_gate_one = np.pad(seen, ((0, 0), (0, ACCOUNT)))
        self.at_gate_two = np.zeros_like(self.at_gate_one)
        self.at_gate_two[:, MARKET] = 1
        self.at_gate_two[:, PROPOSAL] = (proposals - FIXED_PROPOSAL) / 2.5

        size, stop, target = proposals.T
        entry, end = setups.open[setups.bar + 1], (rows, stop, target)
        plans = (setups.bar, setups.direction, np.take(SIZES, size), entry)
        exits = (setups.exit_bar[end], setups.exit_price[end])
        self.orders = list(map(Order, *(column.tolist() for column in plans + exits)))
        results = net_return(setups.direction, entry, exits[1], setups.costs)
        self.results = results.tolist()
        self.at_gate_two[:, RECORD] = days_record(setups, exits[0], results)


def days_record(setups: Setups, exit_bar: np.ndarray, results: np.ndarray) -> np.ndarray:
    """The wins and the losses, in threes, among the day's proposals that would be closed by now.

    They count whether or not they were traded, so a gate that has stopped can start again.
    """
    earlier = np.arange(len(results))[:, None] - np.arange(1, EARLIER + 1)
    day, now = setups.day[setups.bar], setups.bar[:, None]
    known = earlier >= 0
    earlier = np.maximum(earlier, 0)
    known &= (day[earlier] == day[:, None]) & (exit_bar[earlier] <= now)
    won = results[earlier] > 0
    return np.column_stack([(known & won).sum(axis=1), (known & ~won).sum(axis=1)]) / 3


def standardised(inputs: np.ndarray, training: np.ndarray) -> np.ndarray:
    """By the mean and deviation of the rows `training`."""
    known = inputs[training].astype(float)
    spread = known.std(axis=0)
    scaled = (inputs - known.mean(axis=0)) / np.where(spread > 1e-6, spread, np.inf)
    return scaled.clip(-LIMIT, LIMIT).astype(np.float32)


def advised(instrument: Instrument, fold: int, seed: int | None, *switches: bool) -> Advised:
    """A trial episode belongs to no run and has no seed, so it takes any seed's advisers."""
    if seed is None:
        pattern = instrument.advice_file(fold, "*")
        found = pattern.parent.glob(pattern.name)
        seed = min((int(file.stem.rpartition("-")[2]) for file in found), default=0)
    if not (file := instrument.advice_file(fold, seed)).is_file():
        raise InputError(
            f"{file} is missing; make it with `python -m rlrepro.studies.trading advice FILE`"
        )
    versions = (instrument.setups_file.stat().st_mtime_ns, file.stat().st_mtime_ns)
    return _advised(versions, instrument, fold, seed, *switches)


@lru_cache(maxsize=1)
def _advised(
    versions: tuple[int, int], instrument: Instrument, fold: int, seed: int, *switches: bool
) -> Advised:
    return Advised(instrument, fold, seed, *switches)
