"""A dense layer, forwards and backwards.

Activations are (batch, features). A layer is one (inputs + 1, outputs) matrix whose last row is
the bias. Outputs are padded to whole vectors with zeros, which get no gradient and so stay zero.
"""

from rlrepro.training.kernels.compilation import kernel
from rlrepro.training.kernels.elementary import Floats, tanh
from rlrepro.training.kernels.lanes import LANES, fma, load, repeat, store
from rlrepro.training.kernels.product import (
    AS_IT_IS,
    GATED,
    RECTIFIED,
    add_product,
    aligned_empty,
    product,
    transpose_square,
)

IDENTITY, TANH, RELU = range(3)


@kernel
def dense(x: Floats, layer: Floats, activation: int) -> Floats:
    """y = activation(x W + b)"""
    batch, inputs = len(x), len(layer) - 1
    y = aligned_empty(batch, layer.shape[1])
    finish = RECTIFIED if activation == RELU else AS_IT_IS
    product(x, layer, layer, inputs, 0, y, batch, inputs, finish, y)
    if activation == TANH:
        for j in range(0, y.size, LANES):
            store(y, 0, j, tanh(load(y, 0, j)))
    return y


@kernel
def add_layer_gradient(x: Floats, delta: Floats, gradient: Floats) -> None:
    """dL/dW += x' delta and dL/db += the sum of delta's rows, where delta = dL/d(x W + b)."""
    batch, inputs, width = len(x), len(gradient) - 1, delta.shape[1]
    add_product(x.T, delta, gradient, inputs, batch)
    # Four sums at a time, since each must wait for its own last addition.
    for j0 in range(0, width, 4 * LANES):
        last = width - LANES
        j1, j2, j3 = min(j0 + LANES, last), min(j0 + 2 * LANES, last), min(j0 + 3 * LANES, last)
        sum0, sum1 = load(gradient, inputs, j0), load(gradient, inputs, j1)
        sum2, sum3 = load(gradient, inputs, j2), load(gradient, inputs, j3)
        for i in range(batch):
            sum0, sum1 = sum0 + load(delta, i, j0), sum1 + load(delta, i, j1)
            sum2, sum3 = sum2 + load(delta, i, j2), sum3 + load(delta, i, j3)
        store(gradient, inputs, j0, sum0)
        store(gradient, inputs, j1, sum1)
        store(gradient, inputs, j2, sum2)
        store(gradient, inputs, j3, sum3)


@kernel
def backpropagate(x: Floats, layer: Floats, delta: Floats, outputs: int, activation: int) -> Floats:
    """The delta of the layer before, whose `activation` gave x: (delta W') * activation'."""
    batch, width = x.shape
    zeros = layer.shape[1]  # the row of `transposed` that the sums start from
    transposed = aligned_empty(zeros + 1, width)
    for i in range(0, width, LANES):
        for j in range(0, outputs, LANES):
            transpose_square(layer, i, j, len(layer) - 2, transposed)
        store(transposed, zeros, i, repeat(0.0))
    before = aligned_empty(batch, width)
    finish = AS_IT_IS if activation == TANH else GATED
    product(delta, transposed, transposed, zeros, 0, before, batch, outputs, finish, x)
    if activation == TANH:
        for j in range(0, x.size, LANES):
            y = load(x, 0, j)
            store(before, 0, j, load(before, 0, j) * fma(-y, y, 1.0))
    return before
