"""A dense layer, forwards and backwards.

Activations are (batch, features). A layer is one (inputs + 1, outputs) matrix whose last row is
the bias. Outputs are padded to whole vectors with zeros, which get no gradient and so stay zero.
"""

import numpy as np

from rlrepro.agents.fused.compilation import kernel, subkernel
from rlrepro.agents.fused.elementary import Floats, tanh
from rlrepro.agents.fused.lanes import LANES, add_to, fma, load, repeat

IDENTITY, TANH, RELU = range(3)

_BLOCK = 128  # terms summed at a time, so that their rows stay in the cache


@subkernel
def add_product(a: Floats, b: Floats, out: Floats, rows: int, terms: int) -> None:
    """out[:rows] += a[:rows, :terms] @ b[:terms], in tiles of four rows by one vector.

    Each entry is summed in the order of its terms, so a row does not depend on its batch.
    """
    last = rows - 1
    for start in range(0, terms, _BLOCK):
        for j in range(0, out.shape[1], LANES):
            for i in range(0, rows, 4):
                # Unsigned indices spare the test for a negative one.
                i0, i1 = np.uintp(i), np.uintp(min(i + 1, last))
                i2, i3 = np.uintp(min(i + 2, last)), np.uintp(min(i + 3, last))
                sum0 = sum1 = sum2 = sum3 = repeat(0.0)
                for k in range(np.uintp(start), np.uintp(min(start + _BLOCK, terms))):
                    vector = load(b, k, j)
                    sum0 = fma(repeat(a[i0, k]), vector, sum0)
                    sum1 = fma(repeat(a[i1, k]), vector, sum1)
                    sum2 = fma(repeat(a[i2, k]), vector, sum2)
                    sum3 = fma(repeat(a[i3, k]), vector, sum3)
                add_to(out, i, j, sum0)
                if i + 1 < rows:
                    add_to(out, i + 1, j, sum1)
                if i + 2 < rows:
                    add_to(out, i + 2, j, sum2)
                if i + 3 < rows:
                    add_to(out, i + 3, j, sum3)


@kernel
def dense(x: Floats, layer: Floats, activation: int) -> Floats:
    """y = activation(x W + b)"""
    batch, inputs, outputs = len(x), len(layer) - 1, layer.shape[1]
    y = np.empty((batch, outputs), np.float32)
    for i in range(batch):
        for j in range(outputs):
            y[i, j] = layer[inputs, j]
    add_product(x, layer, y, batch, inputs)
    flat = y.reshape(y.size)
    if activation == TANH:
        for i in range(y.size):
            flat[i] = tanh(flat[i])
    elif activation == RELU:
        for i in range(y.size):
            flat[i] = np.float32(0) if flat[i] < 0 else flat[i]
    return y


@kernel
def add_layer_gradient(x: Floats, delta: Floats, gradient: Floats) -> None:
    """dL/dW += x' delta and dL/db += the sum of delta's rows, where delta = dL/d(x W + b)."""
    batch, inputs = len(x), len(gradient) - 1
    add_product(x.T, delta, gradient, inputs, batch)
    for i in range(batch):
        for j in range(0, delta.shape[1], LANES):
            add_to(gradient, inputs, j, load(delta, i, j))


@kernel
def backpropagate(x: Floats, layer: Floats, delta: Floats, outputs: int, activation: int) -> Floats:
    """The delta of the layer before, whose `activation` gave x: (delta W') * activation'."""
    transposed = np.zeros((outputs, x.shape[1]), np.float32)
    for j in range(outputs):
        for i in range(len(layer) - 1):
            transposed[j, i] = layer[i, j]
    before = np.zeros(x.shape, np.float32)
    add_product(delta, transposed, before, len(x), outputs)
    flat, y = before.reshape(x.size), x.reshape(x.size)
    if activation == TANH:
        for i in range(x.size):
            flat[i] *= fma(-y[i], y[i], 1.0)
    else:
        for i in range(x.size):
            flat[i] = flat[i] if y[i] > 0 else np.float32(0)
    return before
