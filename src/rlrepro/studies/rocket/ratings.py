"""Elo ratings from a table of games, by maximum likelihood, so that their order does not matter.

A rating r gives an expected score of 1 / (1 + 10 ** ((r_rival - r) / 400)), and a draw scores a
half (Bradley and Terry, 1952, on Elo's scale).
"""

import math

import numpy as np
import pandas as pd
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

ANCHOR, ANCHOR_RATING = "chaser", 1000.0
POINTS_PER_LOGIT = 400 / math.log(10)


def elo(games: pd.DataFrame) -> pd.DataFrame:
    """`elo` and its 95% Wald interval, `low` to `high`, by player.

    `games` has the columns `player`, `rival`, `goals` and `conceded`. Everyone is given one
    imaginary draw with the anchor, without which a perfect score would rate as infinite.
    """
    names = sorted({*games["player"], *games["rival"]} - {ANCHOR})
    played = games.assign(score=(np.sign(games["goals"] - games["conceded"]) + 1) / 2)
    imagined = pd.DataFrame({"player": names, "rival": ANCHOR, "score": 0.5})
    table = pd.concat([played, imagined])
    sides = [table[side].to_numpy()[:, None] == np.array(names) for side in ("player", "rival")]
    design = sides[0].astype(float) - sides[1]
    fit = GLM(table["score"].to_numpy(), design, Binomial()).fit()
    logits = np.column_stack([fit.params, fit.conf_int()])
    ratings = pd.DataFrame(logits, index=names, columns=["elo", "low", "high"])
    ratings.loc[ANCHOR] = 0.0
    return ANCHOR_RATING + POINTS_PER_LOGIT * ratings
