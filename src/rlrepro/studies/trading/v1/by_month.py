"""What each month of the test adds to an account's scores, so that verdicts cover the luck of time.

Months are named by the calendar, so a month that moves all instruments counts as one draw.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from rlrepro import FinishedRun
from rlrepro.studies.trading.v1.playback import joined, play_back
from rlrepro.studies.trading.v1.trader.env import FATES
from rlrepro.studies.trading.v1.trader.ledger import max_drawdown, sharpe


def pseudo_values(
    score: Callable[[np.ndarray], np.ndarray], returns: np.ndarray, months: np.ndarray
) -> np.ndarray:
    """The jackknife's, for groups of unequal size (Busing, Meijer and van der Leeden, 1999).

    Each is the score plus the number of months times what its month moved the score, centred so
    that their mean is the score. For a mean over equal months they are the months' own means.

    >>> pseudo_values(np.mean, np.array([1.0, 3.0, 5.0, 7.0]), np.array([0, 0, 1, 1])).tolist()
    [2.0, 6.0]
    """
    whole, others = score(returns), [months != month for month in np.unique(months)]
    moves = np.array([kept.mean() * (whole - score(returns[kept])) for kept in others])
    return np.asarray(whole + len(others) * (moves - moves.mean()))


def scores_by_month(run: FinishedRun) -> dict[str, np.ndarray]:
    """For the key `scores`."""
    played = play_back(run)
    return _by_month(played.days, played.year)


def portfolio(runs: Sequence[FinishedRun]) -> dict[str, np.ndarray]:
    """For the key `joined`: the account that walks forward through every instrument."""
    played = list(map(play_back, runs))
    return _by_month(joined(played), played[0].year)


def _by_month(days: pd.DataFrame, year: int) -> dict[str, np.ndarray]:
    """Each score is the mean of its months, so counts are scaled by the number of those."""
    months = days.index.year.to_numpy() * 100 + days.index.month.to_numpy()
    sums = days.groupby(months).sum()
    counts = {
        "setups": sums[list(FATES)].sum(axis=1),
        "correct": sums["correctly"],
        "passed": sums[list(FATES[1:])].sum(axis=1),
        "confirmed": sums[list(FATES[2:])].sum(axis=1),
        "trades": sums["trades"],
        "wins": sums["wins"],
    }
    values = {name: len(sums) * count.to_numpy() for name, count in counts.items()}
    if len(sums) > 2:  # or too few days may be left for a ratio
        returns = days["return"].to_numpy()
        values["sharpe"] = pseudo_values(partial(sharpe, year=year), returns, months)
        values["max_drawdown"] = pseudo_values(max_drawdown, returns, months)
    return {"item": sums.index.to_numpy()} | values
