"""Scores of daily returns along the last axis, as empyrical defines them, with no risk-free rate.

Where empyrical's ratio is undefined, as for an account that never trades, it is 0 here.
"""

import numpy as np

YEAR = 252  # sessions


def _ratio(mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return YEAR**0.5 * np.divide(mean, spread, out=np.zeros_like(mean), where=spread > 0)


def sharpe(returns: np.ndarray) -> np.ndarray:
    return _ratio(returns.mean(axis=-1), returns.std(axis=-1, ddof=1))


def sortino(returns: np.ndarray) -> np.ndarray:
    return _ratio(returns.mean(axis=-1), np.sqrt((np.minimum(returns, 0) ** 2).mean(axis=-1)))


def drawdowns(returns: np.ndarray) -> np.ndarray:
    """How far equity lies below its highest close so far, as a share of that."""
    equity = np.cumprod(1 + returns, axis=-1)
    return 1 - equity / np.maximum(1, np.maximum.accumulate(equity, axis=-1))


def max_drawdown(returns: np.ndarray) -> np.ndarray:
    """
    >>> float(max_drawdown(np.array([1.0, -0.5, -0.5, 1.0])))
    0.75
    """
    return drawdowns(returns).max(axis=-1)
