"""The critics of SAC and TD3: fitting them to targets, and their slope by the action.

Both take the lowest of their critics, which is the clipped double Q-learning of Fujimoto et al.
2018 (arXiv:1802.09477, equation 10).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlrepro.training.engines.fused.layers import backpropagate
from rlrepro.training.engines.fused.objective import squared_error
from rlrepro.training.engines.fused.optimizers import Trained, descend, layout_of
from rlrepro.training.engines.fused.perceptrons import Layout, backward, forward, sizes
from rlrepro.training.engines.fused.replay import Batch
from rlrepro.training.kernels.compilation import subkernel
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.kernels.lanes import LANES, where
from rlrepro.training.kernels.product import (
    THIN_ROWS,
    aligned_empty,
    matrix_at,
    rows_of,
    thin_product,
    zeros,
)


class Measured(NamedTuple):
    """Means over an update's gradient steps, under Stable-Baselines3's names."""

    critic_loss: float
    actor_loss: float
    ent_coef: float
    ent_coef_loss: float


@subkernel
def put_actions(rows: Floats, actions: Floats) -> None:
    """Into the last columns of a critic's inputs."""
    first = rows.shape[1] - actions.shape[1]
    for d in range(actions.shape[1]):
        for i in range(len(rows)):
            rows[i, first + d] = actions[i, d]


@subkernel
def fit_critics(critics: Trained, batch: Batch, bonus: Floats, weight: float, rate: float) -> float:
    """A step on L = weight * sum over j of mean (Q_j(s, a) - y)^2. Returns L.

    y = r + gamma (min over j of Q_target_j(s', a') + bonus)
    """
    adam, members = critics.adam, len(critics.layers)
    targets = np.empty(len(bonus), np.float32)
    for member in range(members):
        later = forward(critics.target, layout_of(critics, member), batch.later)[0]
        for i in range(len(targets)):
            targets[i] = min(targets[i], later[i, 0]) if member else later[i, 0]
    for i in range(len(targets)):
        targets[i] = batch.rewards[i] + batch.discounts[i] * (targets[i] + bonus[i])

    total = 0.0
    for member in range(members):
        layout = layout_of(critics, member)
        outputs, hidden = forward(adam.parameters, layout, batch.now)
        loss, delta = squared_error(outputs, targets, targets, math.inf, weight)
        backward(adam.parameters, adam.gradient, layout, batch.now, hidden, delta)
        total += loss
    descend(adam, rate)
    return weight * total


@subkernel
def _action_slopes(
    parameters: Floats,
    layout: Layout,
    hidden: Floats,
    batch: int,
    rows: NDArray[np.int64],
    inputs: int,
) -> Floats:
    """dQ/da for some rows of a batch. The action follows the observation's `inputs`."""
    layers, delta = layout.layers, zeros(len(rows), LANES)
    for i in range(len(rows)):
        delta[i, 0] = 1
    dimensions, (columns, _, room) = layers[0, 1] - 1 - inputs, sizes(layers)
    spare = aligned_empty(1, room + dimensions * THIN_ROWS)
    for i in range(len(layers) - 1, 0, -1):
        columns -= layers[i - 1, 2]
        x = matrix_at(hidden, batch * columns, batch, layers[i - 1, 2])
        x = x if len(rows) == batch else rows_of(x, rows)
        layer = matrix_at(parameters, layers[i, 0], layers[i, 1], layers[i, 2])
        before = aligned_empty(*x.shape)
        backpropagate(x, layer, delta, layers[i, 3], layout.activation, before, spare)
        delta = before
    weights = matrix_at(parameters, layers[0, 0] + inputs * layers[0, 2], dimensions, layers[0, 2])
    slopes = aligned_empty(len(rows), dimensions)
    thin_product(delta, weights, False, slopes, layers[0, 3], dimensions, spare)
    return slopes


@subkernel
def judge(critics: Trained, members: int, now: Floats, inputs: int) -> tuple[float, Floats]:
    """V = mean of min Q_j(s, a) over the first `members` critics, and each -dV/da."""
    parameters, size = critics.adam.parameters, len(now)
    passes = [forward(parameters, layout_of(critics, member), now) for member in range(members)]
    lowest, values = np.zeros(size, np.int64), np.empty(size, np.float32)
    for member in range(members):
        outputs = passes[member][0]
        for i in range(size):
            lower = (member == 0) | (outputs[i, 0] < values[i])  # a branch would be a coin's toss
            lowest[i] += lower * (member - lowest[i])
            values[i] = where(lower, outputs[i, 0], values[i])

    d_actions, total = np.empty((size, now.shape[1] - inputs), np.float32), 0.0
    rows = np.empty(size, np.int64)
    for member in range(members):  # each only for the rows in which it is the lowest
        count = 0
        for i in range(size):
            rows[count] = i
            count += lowest[i] == member
        layout = layout_of(critics, member)
        slopes = _action_slopes(parameters, layout, passes[member][1], size, rows[:count], inputs)
        for i in range(count):
            total += values[rows[i]]
        for d in range(d_actions.shape[1]):
            for i in range(count):
                d_actions[rows[i], d] = slopes[i, d] * np.float32(-1 / size)
    return total / size, d_actions
