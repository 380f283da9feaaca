"""The traces made of one image: their scores, which is kept, and what the agent is told of them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlrepro.studies.logos.v1.features import NAMES, Features
from rlrepro.studies.logos.v1.similarity import Similarity
from rlrepro.studies.logos.v1.tracer.settings import SETTINGS, Setting

Observation = NDArray[np.float32]

SIZE_WEIGHT = 0.005  # per doubling of the file
FACET_WEIGHT = 0.04  # for drawing an outline that is all curves with straight segments
MAX_TRACES = 4
LIMIT = 3.0
_OF_SETTINGS = len(NAMES) + MAX_TRACES + 4  # where the entries for the settings begin
OBSERVATION_SIZE = _OF_SETTINGS + len(SETTINGS)


class Try(NamedTuple):
    """A trace against one reference: the input, unless the study is judging it."""

    setting: Setting
    similarity: Similarity
    size: int  # bytes

    def score(self, curved: float) -> float:
        """Higher is better. `curved` is the share of the reference's outline that is curved."""
        facets = curved * (self.setting.curves == "polygon")
        costs = SIZE_WEIGHT * math.log2(self.size) + FACET_WEIGHT * facets
        return round(self.similarity.ssim - costs, 7)


def kept(tries: Sequence[Try], features: Features) -> Try:
    """The try that scores best against the input. Every arm's result is picked this way."""
    return max(tries, key=lambda attempt: attempt.score(features["curved"]))


def observe(tries: Sequence[Try], features: Features) -> Observation:
    """The features, the number of this try, the kept try's measures, and for each setting 0 if it
    is untried, or else from 2 for the kept one down to 1 for one that is far behind."""
    observation = np.zeros(OBSERVATION_SIZE)
    values = [2 * features[name] - 1 for name in NAMES]
    values += [2.0 * (len(tries) == number) for number in range(MAX_TRACES)]
    if tries:
        best, curved = kept(tries, features), features["curved"]
        ssim, structure, colour_error, _ = best.similarity
        values += [20 * (ssim - 0.95), 40 * (structure - 0.975), colour_error - 1]
        values.append(math.log2(best.size) / 2 - 7)
        for attempt in tries:
            behind = min(50 * (best.score(curved) - attempt.score(curved)), 1.0)
            observation[_OF_SETTINGS + SETTINGS.index(attempt.setting)] = 2 - behind
    observation[: len(values)] = values
    return observation.clip(-LIMIT, LIMIT).round(4).astype(np.float32)


def features_in(observation: Observation) -> Features:
    values = observation[: len(NAMES)].tolist()
    return {name: round((value + 1) / 2, 3) for name, value in zip(NAMES, values, strict=True)}


def tries_in(observation: Observation) -> int:
    """How many tries have been made."""
    return int(observation[len(NAMES) : len(NAMES) + MAX_TRACES].argmax())
