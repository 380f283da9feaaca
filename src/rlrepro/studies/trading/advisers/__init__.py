"""The models that are trained before the policy, anew for each fold and seed, and then frozen."""

import numpy as np

from rlrepro.studies.trading.advisers.classifiers import votes
from rlrepro.studies.trading.advisers.regime import regime_vectors, train_engine
from rlrepro.studies.trading.advisers.risk import propose
from rlrepro.studies.trading.settings import Market
from rlrepro.studies.trading.v1.trader.stored import Setups


def advise(
    setups: Setups, fold: int, seed: int, market: Market, without_regime: bool
) -> dict[str, np.ndarray]:
    """All that one seed's advisers say of an instrument's setups in one fold.

    With `without_regime`, a second ensemble sees no regime, for the arm that has none.
    """
    engine = train_engine(setups, fold, market.regime, market.regime.seed + seed)
    vectors = regime_vectors(engine, setups)
    advice = {"vectors": vectors, **votes(setups, fold, vectors, seed)}
    advice["proposals"] = propose(setups, fold, vectors, market.sizing, seed)
    if without_regime:
        blind = np.zeros_like(vectors)
        advice["proposals_without_regime"] = propose(setups, fold, blind, market.sizing, seed)
    return advice
