"""The traces made of one image so far: which is kept, and what the agent is told of them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlrepro.studies.logos.env.actions import LEVELS, Setting, encode
from rlrepro.studies.logos.env.features import Features
from rlrepro.studies.logos.env.objective import Likeness, objective

TRIES = 4
_PER_TRY = 2 + len(LEVELS)
OBSERVATION_SIZE = len(Features._fields) + TRIES + 3 + (TRIES - 1) * _PER_TRY
LIMIT = 3.0
_TOP_LEVELS = np.array([len(levels) - 1 for levels in LEVELS.values()])


class Try(NamedTuple):
    setting: Setting
    likeness: Likeness  # against the input, never the source


def input_score(attempt: Try, features: Features) -> float:
    return objective(attempt.likeness, attempt.setting, features.curved)


def kept(tries: list[Try], features: Features) -> Try:
    """The try that scores best against the input. Every arm's result is picked this way."""
    return max(tries, key=lambda attempt: input_score(attempt, features))


def observe(tries: list[Try], features: Features) -> NDArray[np.float32]:
    """The features, the number of this try, the kept try's measures, and for each earlier try
    how far it is behind that one, whether it is that one, and its setting."""
    values = [2 * value - 1 for value in features]
    values += [2.0 * (len(tries) == number) for number in range(TRIES)]
    if tries:
        best = kept(tries, features)
        _, lenient_ssim, colour_error, size = best.likeness
        values += [
            20 * (lenient_ssim - 0.95),
            math.log1p(colour_error) - 1,
            math.log2(size) / 2 - 6,
        ]
        for attempt in tries[: TRIES - 1]:
            behind = input_score(best, features) - input_score(attempt, features)
            values += [min(20 * behind, 1.0), attempt is best]
            values += list(encode(attempt.setting) / _TOP_LEVELS - 0.5)
    observation = np.zeros(OBSERVATION_SIZE, np.float32)
    observation[: len(values)] = np.clip(values, -LIMIT, LIMIT).round(4)
    return observation


def features_in(observation: NDArray[np.float32]) -> Features:
    values = observation[: len(Features._fields)]
    return Features(*(round((float(value) + 1) / 2, 3) for value in values))
