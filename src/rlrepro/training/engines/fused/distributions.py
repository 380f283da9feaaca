"""Action distributions: samples, log-probabilities, entropies and their gradients.

`outputs` is the policy network's (batch, padded width) result. Actions are (batch, dimensions)
in float32, as Stable-Baselines3 trains on them.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from rlrepro.errors import DivergedError
from rlrepro.training.kernels.compilation import kernel, subkernel
from rlrepro.training.kernels.elementary import Floats, exp, exp_each, log_each, standard_normal
from rlrepro.training.kernels.product import aligned_empty, zeros

Doubles = NDArray[np.float64]
Integers = NDArray[np.int64]

LOG_SQRT_2_PI = 0.9189385332046728


@subkernel
def _softmax(logits: Floats, start: int, stop: int) -> tuple[Doubles, Doubles, Doubles]:
    """p and ln p of the logits from `start` to `stop`, and each row's entropy -sum p ln p.

    The first two are (choices, batch), so that every loop is vectorised along the batch.
    """
    choices, batch = stop - start, len(logits)
    flat, log_p = np.empty(choices * batch), np.empty((choices, batch))
    highest, total, entropy = np.empty(batch), np.zeros(batch), np.zeros(batch)
    for j in range(choices):
        for i in range(batch):
            log_p[j, i] = logits[i, start + j]
        for i in range(batch):
            highest[i] = max(highest[i], log_p[j, i]) if j else log_p[j, i]
    p = flat.reshape(choices, batch)
    for j in range(choices):
        for i in range(batch):
            p[j, i] = log_p[j, i] - highest[i]
    exp_each(flat)
    for j in range(choices):
        for i in range(batch):
            total[i] += p[j, i]
    for j in range(choices):
        for i in range(batch):
            p[j, i] /= total[i]
    log_each(total)
    for j in range(choices):
        for i in range(batch):
            log_p[j, i] -= highest[i] + total[i]
            entropy[i] -= p[j, i] * log_p[j, i]
    return p, log_p, entropy


@kernel
def categorical_sample(logits: Floats, edges: Integers, uniform: Doubles, actions: Floats) -> bool:
    """Invert each cumulative distribution. False if a logit is not finite.

    Dimension d owns the logits from edges[d] up to edges[d + 1].
    """
    for i in range(len(logits)):
        for j in range(edges[-1]):
            if not math.isfinite(logits[i, j]):
                return False
    for d in range(len(edges) - 1):
        p = _softmax(logits, edges[d], edges[d + 1])[0]
        for i in range(len(logits)):
            choice, rest = 0, uniform[i, d]
            while choice < len(p) - 1 and rest >= p[choice, i]:
                rest -= p[choice, i]
                choice += 1
            actions[i, d] = choice
    return True


@kernel
def categorical_terms(
    logits: Floats, edges: Integers, actions: Floats
) -> tuple[Floats, float, Floats, Floats]:
    """Each ln p(a), the mean entropy H, and their derivatives, by logit j and then by row.

    d ln p(a) = [j = a] - p_j, and dH = -p_j (ln p_j + H).
    """
    batch, dimensions = len(logits), len(edges) - 1
    d_log_prob, d_entropy = aligned_empty(edges[-1], batch), aligned_empty(edges[-1], batch)
    sums, entropies = np.zeros(batch), np.empty(batch * dimensions)
    chosen = np.empty(batch, np.uint32)
    for d in range(dimensions):
        start = edges[d]
        p, log_p, entropy = _softmax(logits, start, edges[d + 1])
        for i in range(batch):
            chosen[i] = actions[i, d]
            sums[i] += log_p[chosen[i], i]
            entropies[i * dimensions + d] = entropy[i]
        for j in range(len(p)):
            for i in range(batch):
                d_log_prob[start + j, i] = (j == chosen[i]) - p[j, i]
                d_entropy[start + j, i] = -p[j, i] * (log_p[j, i] + entropy[i])
    log_probs, total_entropy = np.empty(batch, np.float32), 0.0
    for i in range(batch):
        log_probs[i] = sums[i]
    for i in range(len(entropies)):
        total_entropy += entropies[i]
    return log_probs, total_entropy / batch, d_log_prob, d_entropy


@kernel
def categorical_entropies(logits: Floats, edges: Integers) -> Floats:
    """Each H = -sum p_j ln p_j."""
    entropies = np.zeros(len(logits))
    for d in range(len(edges) - 1):
        p, log_p, _ = _softmax(logits, edges[d], edges[d + 1])
        for j in range(len(p)):
            for i in range(len(logits)):
                entropies[i] -= p[j, i] * log_p[j, i]
    return entropies.astype(np.float32)


@kernel
def categorical_delta(
    d_log_prob: Floats, d_entropy: Floats, slopes: Floats, ent_coef: float, width: int
) -> Floats:
    """dL/d logits, from slopes = dL/d ln p(a) and the loss's term -ent_coef * mean H."""
    delta, bonus = zeros(len(slopes), width), np.float32(ent_coef / len(slopes))
    for j in range(len(d_log_prob)):
        for i in range(len(slopes)):
            delta[i, j] = slopes[i] * d_log_prob[j, i] - bonus * d_entropy[j, i]
    return delta


@kernel
def gaussian_sample(means: Floats, log_std: Floats, normal: Doubles, actions: Floats) -> bool:
    """a = mean + std * normal. False if an action is not finite."""
    for d in range(len(log_std)):
        std = exp(np.float64(log_std[d]))
        for i in range(len(means)):
            actions[i, d] = means[i, d] + std * normal[i, d]
            if not math.isfinite(actions[i, d]):
                return False
    return True


@kernel
def gaussian_terms(
    means: Floats, log_std: Floats, actions: Floats
) -> tuple[Floats, float, Doubles]:
    """Each ln p(a) = -sum (z^2 / 2 + ln std + ln sqrt(2 pi)), the entropy, and z.

    z = (a - mean) / std.
    """
    z = np.empty(actions.shape)
    normaliser = 0.0
    for d in range(len(log_std)):
        normaliser += log_std[d] + LOG_SQRT_2_PI
        inverse_std = exp(-np.float64(log_std[d]))
        for i in range(len(means)):
            z[i, d] = (np.float64(actions[i, d]) - means[i, d]) * inverse_std
    log_probs = np.empty(len(means), np.float32)
    for i in range(len(means)):
        squares = 0.0
        for d in range(len(log_std)):
            squares += z[i, d] * z[i, d]
        log_probs[i] = -squares / 2 - normaliser
    return log_probs, normaliser + len(log_std) / 2, z


@kernel
def gaussian_delta(
    z: Doubles, log_std: Floats, slopes: Floats, ent_coef: float, width: int, d_log_std: Floats
) -> Floats:
    """dL/d means, from slopes = dL/d ln p(a). Fills in dL/d ln std.

    d ln p / d mean = z / std, d ln p / d ln std = z^2 - 1, and dH / d ln std = 1.
    """
    delta = zeros(len(z), width)
    for d in range(len(log_std)):
        inverse_std = exp(-np.float64(log_std[d]))
        total = -ent_coef
        for i in range(len(z)):
            delta[i, d] = slopes[i] * z[i, d] * inverse_std
            total += slopes[i] * (z[i, d] * z[i, d] - 1)
        d_log_std[d] = total
    return delta


class Head(NamedTuple):
    """Either distribution, as kernels take it. The arrays of the other one are empty."""

    edges: Integers = np.zeros(0, np.int64)
    log_std: Floats = np.zeros(0, np.float32)
    d_log_std: Floats = np.zeros(0, np.float32)
    low: Doubles = np.zeros(0)
    high: Doubles = np.zeros(0)


class Categorical:
    """Discrete and MultiDiscrete actions."""

    def __init__(self, space: spaces.Discrete | spaces.MultiDiscrete) -> None:
        sizes = [space.n] if isinstance(space, spaces.Discrete) else space.nvec
        self.dimensions = len(sizes)
        self._edges = np.cumsum([0, *map(int, sizes)], dtype=np.int64)
        self.head = Head(self._edges)
        self._shape, self._dtype = (-1, *(space.shape or ())), space.dtype

    def noise(self, generator: np.random.Generator, *shape: int) -> Doubles:
        return generator.random((*shape, self.dimensions))

    def sample(self, outputs: Floats, noise: Doubles, actions: Floats) -> None:
        if not categorical_sample(outputs, self._edges, noise, actions):
            raise DivergedError("action")

    def mode(self, outputs: Floats, actions: Floats) -> None:
        for d in range(self.dimensions):
            actions[:, d] = outputs[:, self._edges[d] : self._edges[d + 1]].argmax(1)

    def in_space(self, actions: Floats) -> NDArray[Any]:
        return actions.astype(self._dtype).reshape(self._shape)

    def evaluate(self, outputs: Floats, actions: Floats) -> tuple[Floats, float, Any]:
        """The log-probabilities, the mean entropy, and what `delta` needs."""
        log_probs, entropy, *derivatives = categorical_terms(outputs, self._edges, actions)
        return log_probs, entropy, (*derivatives, outputs.shape[1])

    def delta(self, kept: Any, slopes: Floats, ent_coef: float) -> Floats:
        return categorical_delta(kept[0], kept[1], slopes, ent_coef, kept[2])

    def entropies(self, outputs: Floats) -> Floats:
        return categorical_entropies(outputs, self._edges)

    def add_entropy_slopes(self, kept: Any, slopes: Floats, delta: Floats) -> None:
        """After `delta`, for a loss that has slopes = dL/dH by each row's own entropy."""
        delta[:, : len(kept[1])] += (slopes * kept[1]).T


class Gaussian:
    """Box actions. The deviations are parameters, and do not depend on the observation."""

    def __init__(self, space: spaces.Box, log_std: Floats, d_log_std: Floats) -> None:
        self.dimensions = len(log_std)
        self._log_std, self._d_log_std = log_std, d_log_std
        self._low, self._high = space.low.ravel(), space.high.ravel()
        low, high = self._low.astype(np.float64), self._high.astype(np.float64)
        self.head = Head(log_std=log_std, d_log_std=d_log_std, low=low, high=high)
        self._shape, self._dtype = (-1, *space.shape), space.dtype

    def noise(self, generator: np.random.Generator, *shape: int) -> Doubles:
        return standard_normal(generator, math.prod(shape) * self.dimensions).reshape(*shape, -1)

    def sample(self, outputs: Floats, noise: Doubles, actions: Floats) -> None:
        if not gaussian_sample(outputs, self._log_std, noise, actions):
            raise DivergedError("action")

    def mode(self, outputs: Floats, actions: Floats) -> None:
        actions[:] = outputs[:, : self.dimensions]
        if np.isnan(actions).any():
            raise DivergedError("action")

    def in_space(self, actions: Floats) -> NDArray[Any]:
        clipped = np.minimum(np.maximum(actions, self._low), self._high)
        return clipped.astype(self._dtype, copy=False).reshape(self._shape)

    def evaluate(self, outputs: Floats, actions: Floats) -> tuple[Floats, float, Any]:
        """The log-probabilities, the entropy, and what `delta` needs."""
        log_probs, entropy, z = gaussian_terms(outputs, self._log_std, actions)
        return log_probs, entropy, (z, outputs.shape[1])

    def delta(self, kept: Any, slopes: Floats, ent_coef: float) -> Floats:
        z, width = kept
        return gaussian_delta(z, self._log_std, slopes, ent_coef, width, self._d_log_std)

    def entropies(self, outputs: Floats) -> Floats:
        entropy = self._log_std.sum(dtype=np.float64) + self.dimensions * (LOG_SQRT_2_PI + 0.5)
        return np.full(len(outputs), entropy, np.float32)

    def add_entropy_slopes(self, kept: Any, slopes: Floats, delta: Floats) -> None:
        """After `delta`, for a loss that has slopes = dL/dH by each row's own entropy."""
        self._d_log_std += slopes.sum()

    def mean_std(self) -> float:
        return float(np.mean([exp(value) for value in self._log_std.tolist()]))
