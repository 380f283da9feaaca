"""A market with planted regimes and a planted edge.

After price returns into a gap, it drifts for six bars or until the next return. The drift follows
the gap if that bar's volume was heavy and the market is not turbulent, and otherwise goes against
it. So taking every setup loses, and choosing well needs both the tactical matrix and the regime.
"""

import numpy as np
import pandas as pd

from rlrepro.studies.trading.features.gaps import OpenGaps
from rlrepro.studies.trading.settings import Simulation

REGIMES = ("calm", "normal", "turbulent")
DEVIATIONS = (0.0015, 0.0025, 0.0042)  # of a bar's return, by regime
BARS_A_DAY = 78
TICKS = 8  # steps within a bar, which make its high and low
DRIFT_BARS = 6
HEAVY_SHARE = 0.55
HEAVY_FACTOR = 3.0


def simulate(settings: Simulation) -> pd.DataFrame:
    """Bars like those of `read_bars`, with each one's planted `regime` (an index of REGIMES)."""
    regimes, prices, volumes = np.random.default_rng(settings.seed).spawn(3)
    count = settings.days * BARS_A_DAY
    regime = np.repeat(_regimes(settings, regimes), BARS_A_DAY)
    deviation = np.take(DEVIATIONS, regime)
    heavy = volumes.random(count) < HEAVY_SHARE
    volume = 1e4 * np.where(heavy, HEAVY_FACTOR, 1) * volumes.lognormal(0, 0.2, count)
    favoured = np.where(heavy & (regime != REGIMES.index("turbulent")), 1, -1)

    # The last term makes the price itself, rather than its logarithm, a martingale.
    ticks = prices.normal(size=(count, TICKS)) * (deviation / TICKS**0.5)[:, None]
    paths = np.cumsum(ticks - (deviation**2 / 2 / TICKS)[:, None], axis=1)
    elapsed = np.arange(1, TICKS + 1) / TICKS
    drift = np.zeros(count + DRIFT_BARS + 1)
    rows, price, gaps = [], 100.0, OpenGaps()
    for bar in range(count):
        path = (price * np.exp(paths[bar] + drift[bar] * elapsed)).tolist()
        high, low = max(price, *path), min(price, *path)
        rows.append((price, high, low, path[-1]))
        price = path[-1]
        if gap := gaps.step(high, low, new_session=bar % BARS_A_DAY == 0):
            push = settings.edge * deviation[bar] * gap.direction * favoured[bar]
            drift[bar + 1 : bar + 1 + DRIFT_BARS] = push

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
        regime=regime,
    )


def _regimes(settings: Simulation, random: np.random.Generator) -> np.ndarray:
    """Rounds of all three regimes in random order, so that every long period holds each."""
    days: list[int] = []
    while len(days) < settings.days:
        for regime in random.permutation(len(REGIMES)):
            days += [regime] * max(1, round(settings.regime_days * random.uniform(0.5, 1.5)))
    return np.array(days[: settings.days])
