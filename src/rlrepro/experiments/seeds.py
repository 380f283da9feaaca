"""Every seed of a run, derived from the run's own."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    TRAINING = 0
    VALIDATION = 1
    TEST = 2
    AGENT = 3


def derive(run_seed: int, stream: Stream, env: int = 0, episode: int = 0) -> int:
    """A seed that fits a C `int`. Its top two bits are the stream, so streams never overlap."""
    word = np.random.SeedSequence(run_seed, spawn_key=(stream, env, episode)).generate_state(1)
    return stream << 29 | int(word[0]) >> 3
