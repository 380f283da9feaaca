"""What a quant would try first: a classifier that filters the setups, with fixed sizes and exits.

It has every input of the system but the account. A setup weighs as much as it gains or loses, so
a chance above a half means a positive expected return. The strength of the fit and the threshold
are chosen by the Sharpe ratio per setup on validation.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from rlrepro.studies.trading.v1.trader.advised import standardised
from rlrepro.studies.trading.v1.trader.ledger import sharpe
from rlrepro.studies.trading.v1.trader.stored import FIXED_PROPOSAL, Setups

STRENGTHS = (0.001, 0.01, 0.1)  # scikit-learn's C
ROUNDS, EVERY, BINS = 60, 20, 32
THRESHOLDS = (0.5, 0.55, 0.6)


def votes(setups: Setups, fold: int, vectors: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Whether each classifier takes each setup."""
    training, validation = setups.within(fold, "training"), setups.within(fold, "validation")
    known = np.hstack([setups.market_inputs, vectors, setups.context])
    inputs = standardised(known, training).astype(float)
    returns = setups.outcomes()[:, *FIXED_PROPOSAL[1:]].astype(float)
    won, stakes = returns[training] > 0, np.abs(returns[training])
    if won.all() or not won.any():  # as where costs exceed every move
        return dict.fromkeys(("logistic", "trees"), np.full(len(inputs), won[0]))
    answers = won, stakes / stakes.mean()

    def best(candidates: Iterator[np.ndarray]) -> np.ndarray:
        taken = np.array([chances[:, 1] > level for chances in candidates for level in THRESHOLDS])
        return taken[sharpe(taken[:, validation] * returns[validation]).argmax()]

    regressions = (LogisticRegression(C=c).fit(inputs[training], *answers) for c in STRENGTHS)
    # scikit-learn would spend most of its time on weighted quantiles to find such bins.
    edges = np.quantile(inputs[training], np.arange(1, BINS) / BINS, axis=0)
    binned = np.column_stack(list(map(np.searchsorted, edges.T, inputs.T)))
    trees = HistGradientBoostingClassifier(
        max_iter=ROUNDS,
        max_depth=3,
        min_samples_leaf=40,
        max_features=0.5,
        max_bins=BINS,
        early_stopping=False,
        random_state=seed,
    ).fit(binned[training], *answers)
    return {
        "logistic": best(regression.predict_proba(inputs) for regression in regressions),
        "trees": best(islice(trees.staged_predict_proba(binned), EVERY - 1, None, EVERY)),
    }
