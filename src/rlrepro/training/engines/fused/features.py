"""Observations as the rows that a network takes, laid out as Stable-Baselines3 lays them out.

A dictionary's parts stand side by side, and a choice among n becomes n inputs of which one is 1.
Before that an observation is a row of columns, with one for each number or choice, which is how a
replay buffer holds it.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from rlrepro.errors import EnvironmentFaultError
from rlrepro.training.environments.normalization import ObservationScaler
from rlrepro.training.environments.spaces import Space, parts_of
from rlrepro.training.kernels.compilation import kernel
from rlrepro.training.kernels.elementary import Floats


class _Part(NamedTuple):
    name: str
    columns: slice


@kernel
def encode(columns: NDArray[Any], first: int, rules: NDArray[np.float64], out: Floats) -> None:
    """Fill the first inputs of each row of `out`, from `columns[:, first:]`.

    A column's rule is (choices, mean, deviation, limit). Without choices it holds a number x, and
    gives (x - mean) / deviation, within the limit.
    """
    start = 0
    for j in range(len(rules)):
        choices, mean, deviation, limit = int(rules[j, 0]), rules[j, 1], rules[j, 2], rules[j, 3]
        for i in range(len(out)):
            x = columns[i, first + j]
            if choices:
                for choice in range(choices):
                    out[i, start + choice] = x == choice
            else:
                out[i, start] = min(max((x - mean) / deviation, -limit), limit)
        start += max(choices, 1)


def _choices(part: Space) -> list[int]:
    if isinstance(part, spaces.Discrete):
        return [int(part.n)]
    if isinstance(part, spaces.MultiDiscrete):
        return part.nvec.tolist()
    return [0] * math.prod(part.shape or ())


class Features:
    def __init__(self, space: Space) -> None:
        self._parts: list[_Part] = []
        choices: list[int] = []
        for name, part in parts_of(space).items():
            start, choices = len(choices), choices + _choices(part)
            self._parts.append(_Part(name, slice(start, len(choices))))
        self.column_count, self.inputs = len(choices), sum(max(n, 1) for n in choices)
        self._rules = np.array([(n, 0, 1, math.inf) for n in choices], np.float64)
        self._chosen, self._space = np.flatnonzero(choices), space
        self._plain = not (isinstance(space, spaces.Dict) or any(choices))
        # Numbers that normalisation has yet to centre can need more digits than a network does.
        boxes = [part.dtype for part in parts_of(space).values() if isinstance(part, spaces.Box)]
        self.dtype = np.result_type(np.float32, *boxes)

    def columns(self, observations: Any) -> NDArray[Any]:
        """A row for each observation of a batch, or for a single one."""
        if self._plain:
            return np.asarray(observations).reshape(-1, self.column_count)
        parts = [
            np.reshape(observations[name] if name else observations, (-1, at.stop - at.start))
            for name, at in self._parts
        ]
        columns = np.concatenate(parts, axis=1, dtype=self.dtype)
        chosen = columns[:, self._chosen]
        if ((chosen < 0) | (chosen >= self._rules[self._chosen, 0])).any():
            raise EnvironmentFaultError(
                f"the environment returned a choice outside its observation space {self._space}"
            )
        return columns

    def rules(self, scaler: ObservationScaler) -> NDArray[np.float64]:
        """What `encode` needs to normalise columns as `scaler` now would."""
        if not scaler.moments:
            return self._rules
        rules = self._rules.copy()
        for name, at in self._parts:
            if moments := scaler.moments.get(name):
                rules[at, 1], rules[at, 2] = moments.mean.ravel(), moments.deviation.ravel()
                rules[at, 3] = scaler.clip
        return rules

    def __call__(self, observations: Any) -> Floats:
        """The (batch, inputs) array of observations that are normalised already."""
        if self._plain:
            return np.array(observations, np.float32, order="C").reshape(-1, self.inputs)
        columns = self.columns(observations)
        rows = np.empty((len(columns), self.inputs), np.float32)
        encode(columns, 0, self._rules, rows)
        return rows
