"""How much a score owes to the days that fell in the test."""

import numpy as np

from rlrepro.studies.trading.trader.scores import YEAR, sharpe

BLOCK = 10  # sessions, so that runs of volatile days stay together
DRAWS = 2000
BEST_DAYS = 3


def resampled_sharpe(returns: np.ndarray, year: int = YEAR) -> np.ndarray:
    """The seeds' mean Sharpe ratio in each draw of a circular block bootstrap of (seeds, days).

    Every call with as many days draws the same blocks, so arms can be subtracted draw by draw.
    """
    days = returns.shape[1]
    starts = np.random.default_rng(0).integers(days, size=(DRAWS, -(-days // BLOCK), 1))
    drawn = (starts + np.arange(BLOCK)).reshape(DRAWS, -1)[:, :days] % days
    return np.mean([sharpe(seed[drawn], year) for seed in returns], axis=0)


def without_best_days(returns: np.ndarray, year: int) -> np.ndarray:
    """Each seed's Sharpe ratio without the days on which the seeds gained most on average."""
    others = np.argsort(returns.mean(axis=0), kind="stable")[:-BEST_DAYS]
    return sharpe(returns[:, others], year)


def central(draws: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)
