"""How much of a Sharpe ratio could be luck: of the days, of the seeds, or of trying many things."""

import math

import numpy as np
from scipy import stats

from rlrepro.studies.trading.v1.trader.ledger import sharpe

BLOCK = 10  # sessions, so that runs of volatile days stay together
DRAWS = 2000
BEST_DAYS = 3


def drawn_days(days: int) -> np.ndarray:
    """A row of days for each draw of the stationary bootstrap (Politis and Romano, 1994)."""
    from arch.bootstrap import StationaryBootstrap  # a report is drawn without the extra

    bootstrap = StationaryBootstrap(BLOCK, np.arange(days), seed=0)
    return np.array([drawn for (drawn,), _ in bootstrap.bootstrap(DRAWS)])


def resampled_sharpe(returns: np.ndarray, days: np.ndarray, year: int) -> np.ndarray:
    """The mean Sharpe ratio in each draw of both axes of `returns`, which are (seed, day).

    Arms with as many seeds draw the same ones, so they can be subtracted draw by draw.
    """
    ratios = np.stack([sharpe(seed[days], year) for seed in returns], axis=1)
    seeds = np.random.default_rng(0).integers(len(returns), size=ratios.shape)
    return np.asarray(np.take_along_axis(ratios, seeds, axis=1).mean(axis=1))


def central(draws: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)


def without_best_days(returns: np.ndarray, year: int) -> np.ndarray:
    """Each seed's Sharpe ratio without the days on which the seeds gained most on average."""
    others = np.argsort(returns.mean(axis=0), kind="stable")[:-BEST_DAYS]
    return sharpe(returns[:, others], year)


def best_of_luck(trials: int) -> float:
    """The expected highest of so many independent standard normal draws.

    >>> round(best_of_luck(100), 2), best_of_luck(1)
    (2.53, 0.0)
    """
    if trials < 2:
        return 0.0
    usual, rare = stats.norm.isf([1 / trials, 1 / (trials * math.e)])
    return float((1 - np.euler_gamma) * usual + np.euler_gamma * rare)


def probability_above(
    ratio: float, level: float, days: int, skewness: float, kurtosis: float
) -> float:
    """The probabilistic Sharpe ratio, for daily ratios. A normal kurtosis is 3."""
    variance = (1 - skewness * ratio + (kurtosis - 1) / 4 * ratio**2) / (days - 1)
    return float(stats.norm.cdf((ratio - level) / np.sqrt(variance)))


def deflated_sharpe(returns: np.ndarray, trials: int) -> float:
    """The confidence that a Sharpe ratio exceeds the best of `trials` that have no skill.

    It is that of Bailey and Lopez de Prado (2014). The trials' ratios get the variance that chance
    gives them over as many days, since earlier trials' returns are not kept. An account that never
    trades has nothing to be confident of, and gets 0.
    """
    if not returns.std():
        return 0.0
    days, shape = len(returns), (stats.skew(returns), stats.kurtosis(returns, fisher=False))
    level = best_of_luck(trials) / np.sqrt(days - 1)
    return probability_above(float(sharpe(returns, 1)), level, days, *shape)
