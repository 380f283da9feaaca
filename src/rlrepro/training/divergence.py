"""Divergence: a loss or a weight that is not finite."""

import hashlib
import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from rlrepro.errors import DivergedError


def check_update(diagnostics: Mapping[str, float], weights: NDArray[np.float32]) -> None:
    # Losses only: the explained variance is rightly undefined where returns do not vary.
    for name, value in sorted(diagnostics.items(), key=lambda entry: entry[0] == "loss"):
        if name.endswith("loss") and not math.isfinite(value):
            raise DivergedError(name)
    if not np.isfinite(weights).all():
        raise DivergedError("weight")


def weights_digest(weights: NDArray[np.float32]) -> str:
    return hashlib.sha256(weights.astype("<f4").tobytes()).hexdigest()[:32]
