"""What gate one and the classifiers are shown of the market."""

import numpy as np

from rlrepro.studies.trading.trader.book import Setups

RECENT = 8  # rows of each matrix that are averaged
LIMIT = 4.0  # deviations


def market_inputs(setups: Setups) -> np.ndarray:
    """The last row and the recent mean of each matrix, and the levels."""
    matrices = (setups.structure, setups.tactical)
    rows = [row for m in matrices for row in (m[:, -1], m[:, -RECENT:].mean(axis=1))]
    return np.concatenate([*rows, setups.levels], axis=1)


def standardised(inputs: np.ndarray, training: np.ndarray) -> np.ndarray:
    """By the mean and deviation of the rows `training`."""
    known = inputs[training].astype(float)
    spread = known.std(axis=0)
    scaled = (inputs - known.mean(axis=0)) / np.where(spread > 1e-6, spread, np.inf)
    return scaled.clip(-LIMIT, LIMIT).astype(np.float32)
