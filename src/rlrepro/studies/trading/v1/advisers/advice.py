"""All that one seed's advisers say of an instrument's setups in one fold."""

from dataclasses import replace

import numpy as np

from rlrepro.studies.trading.advisers.regime import pooled, regime_vectors, train_engine
from rlrepro.studies.trading.settings import Basket
from rlrepro.studies.trading.trader.book import Setups
from rlrepro.studies.trading.v1.advisers.classifiers import votes
from rlrepro.studies.trading.v1.advisers.sizing import propose

POOL = 20  # half hours in each of the regime engine's tokens


def advise(
    setups: Setups, fold: int, seed: int, basket: Basket, without_regime: bool
) -> dict[str, np.ndarray]:
    """With `without_regime`, a second ensemble sees no regime, for the arm that has none."""
    own = basket.regime.model_copy(update={"seed": basket.regime.seed + seed})
    signatures = pooled(setups.signatures, POOL)
    engine = train_engine(replace(setups, signatures=signatures), fold, own, POOL)
    vectors = regime_vectors(engine, signatures, setups.row)
    advice = {"vectors": vectors, **votes(setups, fold, vectors, seed)}
    advice["proposals"] = propose(setups, fold, vectors, basket.sizing, seed)
    if without_regime:
        blind = np.zeros_like(vectors)
        advice["proposals_without_regime"] = propose(setups, fold, blind, basket.sizing, seed)
    return advice
