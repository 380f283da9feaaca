"""Simulated bars. After price returns into a gap it drifts, until the next return at the latest.

The plant says which way, and what gives that away. Each gives a part of the agent work to do.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.signal import lfilter

from rlrepro.studies.trading.indicators import OpenGaps
from rlrepro.studies.trading.settings import Simulation

TICKS = 8  # steps within a bar, which make its high and low
BARS_A_DAY = 78
REGIMES = ("calm", "normal", "turbulent")
DEVIATIONS = (0.0015, 0.0025, 0.0042)  # of a bar's return, by regime
NORMAL = DEVIATIONS[1]
DRIFT = np.ones(6)  # for each bar after a return into a gap
RUN, BOUNCE = np.ones(12), np.array([1.0, 1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0])
HEAVY_SHARE = 0.55
HEAVY_FACTOR = 3.0
WAVE_MEMORY = 0.95  # the correlation of a wave of volume from one bar to the next
GOOD_DAYS = 0.6
JOLT = np.ones(2)  # too short to leave a trend that the market's own inputs would show


def simulate(settings: Simulation) -> pd.DataFrame:
    """Bars like those of `read_bars`, with the number of each one's planted `regime`."""
    regimes, prices, volumes = np.random.default_rng(settings.seed).spawn(3)
    count = settings.days * BARS_A_DAY
    regime, deviation, volume, pushes = PLANTS[settings.plant](settings, regimes, volumes)
    lasting = pushes.shape[1]

    # The last term makes the price itself, rather than its logarithm, a martingale.
    ticks = prices.normal(size=(count, TICKS)) * (deviation / TICKS**0.5)[:, None]
    paths = np.cumsum(ticks - (deviation**2 / 2 / TICKS)[:, None], axis=1)
    elapsed = np.arange(1, TICKS + 1) / TICKS
    drift = np.zeros(count + lasting + 1)
    rows, price, gaps = [], 100.0, OpenGaps()
    for bar in range(count):
        path = (price * np.exp(paths[bar] + drift[bar] * elapsed)).tolist()
        high, low = max(price, *path), min(price, *path)
        rows.append((price, high, low, path[-1]))
        price = path[-1]
        if gap := gaps.step(high, low, new_session=bar % BARS_A_DAY == 0):
            drift[bar + 1 : bar + 1 + lasting] = gap.direction * pushes[bar]

    day = pd.bdate_range("2001-01-01", periods=settings.days, unit="s").repeat(BARS_A_DAY)
    minute = np.tile(np.arange(BARS_A_DAY) * 5, settings.days)
    time = (day + pd.to_timedelta(minute + 570, unit="min")).tz_localize("UTC").as_unit("s")
    bars = pd.DataFrame(rows, index=time.rename("time"), columns=["open", "high", "low", "close"])
    return bars.assign(
        volume=volume.round(),
        day=day,
        minute=minute,
        left=5 * BARS_A_DAY - minute,
        hour=9.5 + minute / 60,
        slots=BARS_A_DAY,
        regime=regime,
    )


class Plant(NamedTuple):
    """A row for each bar."""

    regime: np.ndarray
    deviation: np.ndarray
    volume: np.ndarray
    pushes: np.ndarray  # if this bar returns into a gap: each later bar's drift the gap's way


def volume(settings: Simulation, regimes: Generator, volumes: Generator) -> Plant:
    """The drift follows the gap on heavy volume, unless the market is turbulent."""
    regime = _regimes(settings, regimes, len(REGIMES))
    deviation = np.take(DEVIATIONS, regime)
    heavy, traded = _heavy(volumes, len(regime))
    favoured = np.where(heavy & (regime != REGIMES.index("turbulent")), 1, -1)
    return Plant(regime, deviation, traded, np.outer(settings.edge * deviation * favoured, DRIFT))


def regimes(settings: Simulation, regimes: Generator, volumes: Generator) -> Plant:
    """The drift follows the gap while volume is patternless, and turns while it comes in waves.

    A single bar looks the same in both regimes, so it takes a long path to tell them apart.
    """
    regime = _regimes(settings, regimes, 2)
    noise = volumes.normal(size=len(regime))
    waves = lfilter([(1 - WAVE_MEMORY**2) ** 0.5], [1, -WAVE_MEMORY], noise)
    traded = 1e4 * np.exp(0.7 * np.where(regime, waves, noise))
    pushes = np.outer(settings.edge * NORMAL * (1 - 2 * regime), DRIFT)
    return Plant(regime, np.full(len(regime), NORMAL), traded, pushes)


def exits(settings: Simulation, regimes: Generator, volumes: Generator) -> Plant:
    """Price runs on after heavy volume, and otherwise bounces back. No one exit suits both.

    The drift does not grow with the volatility, so no one size suits all regimes.
    """
    regime = _regimes(settings, regimes, len(REGIMES))
    heavy, traded = _heavy(volumes, len(regime))
    pushes = settings.edge * NORMAL * np.where(heavy[:, None], RUN, BOUNCE)
    return Plant(regime, np.take(DEVIATIONS, regime), traded, pushes)


def streaks(settings: Simulation, regimes: Generator, volumes: Generator) -> Plant:
    """The drift follows the gap on three days in five. The day's earlier trades show which."""
    bad = np.repeat(regimes.random(settings.days) > GOOD_DAYS, BARS_A_DAY).astype(int)
    pushes = np.outer(settings.edge * NORMAL * (1 - 2 * bad), JOLT)
    return Plant(bad, np.full(len(bad), NORMAL), _heavy(volumes, len(bad))[1], pushes)


PLANTS = {plant.__name__: plant for plant in (volume, regimes, exits, streaks)}


def _heavy(random: Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    heavy = random.random(count) < HEAVY_SHARE
    return heavy, 1e4 * np.where(heavy, HEAVY_FACTOR, 1) * random.lognormal(0, 0.2, count)


def _regimes(settings: Simulation, random: Generator, count: int) -> np.ndarray:
    """Each bar's, in rounds of all regimes in random order, so that a long period holds each."""
    days: list[int] = []
    while len(days) < settings.days:
        for regime in random.permutation(count):
            days += [regime] * max(1, round(settings.regime_days * random.uniform(0.5, 1.5)))
    return np.repeat(days[: settings.days], BARS_A_DAY)
