"""Simulated bars. After price returns into a gap it drifts, until the next return at the latest.

`plants.py` says which way, and what gives that away.
"""

import numpy as np
import pandas as pd

from rlrepro.studies.trading.features.gaps import OpenGaps
from rlrepro.studies.trading.market.plants import BARS_A_DAY, PLANTS, REGIMES
from rlrepro.studies.trading.settings import Simulation

__all__ = ["BARS_A_DAY", "REGIMES", "simulate"]

TICKS = 8  # steps within a bar, which make its high and low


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
        regime=regime,
    )
