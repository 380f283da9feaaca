"""How much of a Sharpe ratio could be luck: of the days, of the seeds, or of trying many things."""

import math

import numpy as np
from scipy import stats

from rlrepro.studies.trading.v1.trader.ledger import sharpe
from rlrepro.toolkit.sections import mean_interval

BLOCK = 10  # sessions, so that runs of volatile days stay together
DRAWS = 2000
BEST_DAYS = 3


def drawn_days(days: int) -> np.ndarray:
    """Each day's share in each draw of the stationary bootstrap (Politis and Romano, 1994)."""
    from arch.bootstrap import StationaryBootstrap  # a report is drawn without the extra

    draws = StationaryBootstrap(BLOCK, np.arange(days), seed=0).bootstrap(DRAWS)
    return np.array([np.bincount(drawn, minlength=days) for (drawn,), _ in draws]) / days


def sharpe_interval(returns: np.ndarray, shares: np.ndarray, year: int) -> tuple[float, float]:
    """At 95%, for the mean ratio of `returns`, which are (seed, day).

    The luck of the days and Student's interval over the seeds add in quadrature, so that it is
    never narrower than either.
    """
    mean, days = shares @ returns.T, returns.shape[1]
    spread = np.sqrt(np.maximum(shares @ returns.T**2 - mean**2, 0) * days / (days - 1))
    drawn = year**0.5 * np.divide(mean, spread, out=np.zeros_like(mean), where=spread > 0)
    ratios = sharpe(returns, year)
    value = ratios.mean()
    of_seeds = np.ptp(mean_interval(ratios.tolist()) or 0) / 2
    below, above = np.hypot(np.quantile(drawn.mean(axis=1), [0.025, 0.975]) - value, of_seeds)
    return float(value - below), float(value + above)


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
