"""Whole networks inside kernels, over the flat arrays that hold their parameters and gradients."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlrepro.training.engines.fused.layers import (
    IDENTITY,
    backpropagate,
    bias_gradient,
    dense,
    weight_gradient,
)
from rlrepro.training.kernels.compilation import borrowing, kernel
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.kernels.lanes import LANES
from rlrepro.training.kernels.product import THIN_ROWS, aligned_empty, matrix_at


class Layout(NamedTuple):
    """Where a network lies in a flat array."""

    layers: NDArray[np.int64]  # for each, its start, rows, columns, and outputs before padding
    activation: int


@borrowing
def sizes(layers: NDArray[np.int64]) -> tuple[int, int, int]:
    """The columns of all hidden layers, those of the widest layer, and the spare that it needs."""
    hidden = widest = 0
    for i in range(len(layers)):
        hidden, widest = hidden + layers[i, 2], max(widest, layers[i, 2])
    return hidden - layers[-1, 2], widest, (widest + LANES) * max(widest, THIN_ROWS)


@borrowing
def _forward(parameters: Floats, layout: Layout, x: Floats, hidden: Floats, out: Floats) -> None:
    layers, batch, start = layout.layers, len(x), 0
    columns, _, room = sizes(layers)
    spare = matrix_at(hidden, batch * columns, 1, room)
    for i in range(len(layers)):
        layer = matrix_at(parameters, layers[i, 0], layers[i, 1], layers[i, 2])
        is_last = i == len(layers) - 1
        y = out if is_last else matrix_at(hidden, start, batch, layers[i, 2])
        dense(x, layer, layers[i, 3], IDENTITY if is_last else layout.activation, y, spare)
        x, start = y, start + y.size


@kernel
def forward(parameters: Floats, layout: Layout, x: Floats) -> tuple[Floats, Floats]:
    """The outputs, and a row that holds the hidden layers' activations one after another."""
    columns, _, room = sizes(layout.layers)
    hidden = aligned_empty(1, len(x) * columns + room)
    outputs = aligned_empty(len(x), layout.layers[-1, 2])
    _forward(parameters, layout, x, hidden, outputs)
    return outputs, hidden


@borrowing
def _backward(
    parameters: Floats,
    gradient: Floats,
    layout: Layout,
    x: Floats,
    hidden: Floats,
    delta: Floats,
    deltas: Floats,
) -> None:
    layers, batch = layout.layers, len(x)
    columns, _, room = sizes(layers)
    start, spare = batch * columns, matrix_at(hidden, batch * columns, 1, room)
    own = matrix_at(gradient, layers[-1, 0], layers[-1, 1], layers[-1, 2])
    bias_gradient(delta, layers[-1, 3], own)
    for i in range(len(layers) - 1, 0, -1):
        place, outputs = (layers[i, 0], layers[i, 1], layers[i, 2]), layers[i, 3]
        start -= batch * layers[i - 1, 2]
        y = matrix_at(hidden, start, batch, layers[i - 1, 2])
        weight_gradient(y, delta, outputs, own, spare)
        layer, before = (
            matrix_at(parameters, *place),
            matrix_at(deltas, i % 2 * deltas.shape[1], *y.shape),
        )
        backpropagate(y, layer, delta, outputs, layout.activation, before, spare)
        delta, own = before, matrix_at(gradient, layers[i - 1, 0], layers[i - 1, 1], y.shape[1])
        bias_gradient(matrix_at(spare, outputs * y.shape[1], 1, y.shape[1]), layers[i - 1, 3], own)
    weight_gradient(x, delta, layers[0, 3], own, spare)


@kernel
def backward(
    parameters: Floats, gradient: Floats, layout: Layout, x: Floats, hidden: Floats, delta: Floats
) -> None:
    """Fill in the network's part of the gradient, given delta = dL/d outputs."""
    deltas = aligned_empty(2, len(x) * sizes(layout.layers)[1])  # the layers use them in turn
    _backward(parameters, gradient, layout, x, hidden, delta, deltas)
