"""The traces made of one image: their scores, which is kept, and what the agent is told of them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlrepro.studies.logos.v1.features import NAMES, Features
from rlrepro.studies.logos.v1.similarity import ENLARGED, Similarity
from rlrepro.studies.logos.v1.tracer.settings import SETTINGS, Setting

Observation = NDArray[np.float32]

OUTLINE_WEIGHT = 0.3  # per pixel of outline error
NODE_WEIGHT = 0.02  # per doubling of the nodes
MAX_NODE_RATIO = 2.5  # of a success's nodes to its source's
MAX_TRACES = 4
LIMIT = 3.0
OF_SETTINGS = len(NAMES) + MAX_TRACES + 4  # where the entries for the settings begin
OBSERVATION_SIZE = OF_SETTINGS + len(SETTINGS)


class Try(NamedTuple):
    """A trace against one reference: the input, unless the study is judging it."""

    setting: Setting
    similarity: Similarity
    nodes: int

    def score(self, free_nodes: int = 1) -> float:
        """Higher is better. Nodes cost nothing up to the source's number, if that is given."""
        doublings = math.log2(max(self.nodes / free_nodes, 1))
        costs = OUTLINE_WEIGHT * self.similarity.outline_error + NODE_WEIGHT * doublings
        return round(self.similarity.colour_ssim - costs, 7)

    def is_success(self, source_nodes: int | None) -> bool:
        """Of a try against the source. One that is no SVG has no nodes, nor a larger size."""
        if source_nodes is None:
            return not self.similarity.faults()
        return self.nodes <= MAX_NODE_RATIO * source_nodes and not self.similarity.faults(ENLARGED)


def kept(tries: Sequence[Try]) -> Try:
    """The try that scores best against the input. Every arm's result is picked this way."""
    return max(tries, key=Try.score)


def observe(tries: Sequence[Try], features: Features) -> Observation:
    """The features, the number of this try, the kept try's measures, and for each setting 0 if it
    is untried, or else from 2 for the kept one down to 1 for one that is far behind."""
    observation = np.zeros(OBSERVATION_SIZE)
    values = [2 * features[name] - 1 for name in NAMES]
    values += [2.0 * (len(tries) == number) for number in range(MAX_TRACES)]
    if tries:
        best = kept(tries)
        _, colour_ssim, outline_error, colour_error, _ = best.similarity
        values += [20 * (colour_ssim - 0.95), 1 - 5 * outline_error, colour_error - 1]
        values.append(math.log2(1 + best.nodes) / 2 - 4)
        for attempt in tries:
            behind = min(50 * (best.score() - attempt.score()), 1.0)
            observation[OF_SETTINGS + SETTINGS.index(attempt.setting)] = 2 - behind
    observation[: len(values)] = values
    return observation.clip(-LIMIT, LIMIT).round(4).astype(np.float32)


def features_in(observation: Observation) -> Features:
    values = observation[: len(NAMES)].tolist()
    return {name: round((value + 1) / 2, 3) for name, value in zip(NAMES, values, strict=True)}


def tries_in(observation: Observation) -> int:
    """How many tries have been made."""
    return int(observation[len(NAMES) : len(NAMES) + MAX_TRACES].argmax())
