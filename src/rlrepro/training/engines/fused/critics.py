"""The critics of SAC and TD3: fitting them to targets, and their slope by the action.

Both take the lowest of their critics, which is the clipped double Q-learning of Fujimoto et al.
2018 (arXiv:1802.09477, equation 10).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlrepro.training.engines.fused.ensembles import Trained, layout_of
from rlrepro.training.engines.fused.layers import RELU, backpropagate
from rlrepro.training.engines.fused.objective import squared_error
from rlrepro.training.engines.fused.optimizers import descend
from rlrepro.training.engines.fused.perceptrons import Layout, backward, forward, layer_at
from rlrepro.training.engines.fused.replay import Batch
from rlrepro.training.kernels.compilation import subkernel
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.kernels.lanes import LANES, load, store
from rlrepro.training.kernels.product import aligned_empty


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
    for i in range(len(rows)):
        for d in range(actions.shape[1]):
            rows[i, first + d] = actions[i, d]


@subkernel
def fit_critics(critics: Trained, batch: Batch, bonus: Floats, weight: float, rate: float) -> float:
    """A step on L = weight * sum over j of mean (Q_j(s, a) - y)^2. Returns L.

    y = r + gamma (min over j of Q_target_j(s', a') + bonus)
    """
    adam, members = critics.adam, len(critics.layers)
    targets = np.empty(len(bonus), np.float32)
    for member in range(members):
        later = forward(critics.target, layout_of(critics, member), batch.later)[-1]
        for i in range(len(targets)):
            targets[i] = min(targets[i], later[i, 0]) if member else later[i, 0]
    for i in range(len(targets)):
        targets[i] = batch.rewards[i] + batch.discounts[i] * (targets[i] + bonus[i])

    adam.gradient.fill(0)
    total = 0.0
    for member in range(members):
        layout = layout_of(critics, member)
        trace = forward(adam.parameters, layout, batch.now)
        loss, delta = squared_error(trace[-1], targets, targets, math.inf, weight)
        backward(adam.parameters, adam.gradient, layout, trace, delta)
        total += loss
    descend(adam, rate)
    return weight * total


@subkernel
def _chosen(matrix: Floats, rows: NDArray[np.int64]) -> Floats:
    if len(rows) == len(matrix):
        return matrix
    chosen = aligned_empty(len(rows), matrix.shape[1])
    for i in range(len(rows)):
        for j in range(0, matrix.shape[1], LANES):
            store(chosen, i, j, load(matrix, rows[i], j))
    return chosen


@subkernel
def _action_slopes(
    parameters: Floats, layout: Layout, trace: list[Floats], rows: NDArray[np.int64], inputs: int
) -> Floats:
    """dQ/da for some rows of a batch. The action follows the observation's `inputs`."""
    delta = np.zeros((len(rows), LANES), np.float32)
    for i in range(len(rows)):
        delta[i, 0] = 1
    for index in range(len(layout.layers) - 1, -1, -1):
        layer, activation = layer_at(parameters, layout, index), layout.activation
        if index:
            x = _chosen(trace[index], rows)
        else:  # no activation made the action, which is like a ReLU that is open everywhere
            layer, activation = layer[inputs:], RELU
            x = aligned_empty(len(rows), (len(layer) + LANES - 2) // LANES * LANES)
            x.fill(1)
        delta = backpropagate(x, layer, delta, layout.layers[index, 3], activation)
    return delta


@subkernel
def judge(critics: Trained, members: int, now: Floats, inputs: int) -> tuple[float, Floats]:
    """V = mean of min Q_j(s, a) over the first `members` critics, and each -dV/da."""
    parameters, size = critics.adam.parameters, len(now)
    traces = [forward(parameters, layout_of(critics, member), now) for member in range(members)]
    lowest, values = np.zeros(size, np.int64), np.empty(size, np.float32)
    for member in range(members):
        outputs = traces[member][-1]
        for i in range(size):
            if member == 0 or outputs[i, 0] < values[i]:
                lowest[i], values[i] = member, outputs[i, 0]

    d_actions, total = np.empty((size, now.shape[1] - inputs), np.float32), 0.0
    rows = np.empty(size, np.int64)
    for member in range(members):  # each only for the rows in which it is the lowest
        count = 0
        for i in range(size):
            rows[count] = i
            count += lowest[i] == member
        layout = layout_of(critics, member)
        slopes = _action_slopes(parameters, layout, traces[member], rows[:count], inputs)
        for i in range(count):
            total += values[rows[i]]
            for d in range(d_actions.shape[1]):
                d_actions[rows[i], d] = slopes[i, d] * np.float32(-1 / size)
    return total / size, d_actions
