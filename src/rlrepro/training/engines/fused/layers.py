"""A dense layer, forwards and backwards.

Activations are (batch, features). A layer is one (inputs + 1, outputs) matrix whose last row is
the bias. Outputs are padded to whole vectors with zeros, which get no gradient and so stay zero.
A vector that is all padding, which only keeps rows apart in the cache, is never computed.
`spare` is memory that a function may write over.
"""

from rlrepro.training.kernels.compilation import borrowing
from rlrepro.training.kernels.elementary import Floats, tanh
from rlrepro.training.kernels.lanes import LANES, load, repeat, store
from rlrepro.training.kernels.product import (
    AS_IT_IS,
    BIAS,
    RECTIFIED,
    RELU_SLOPE,
    TANH_SLOPE,
    THIN_ROWS,
    ZERO,
    clear,
    matrix_at,
    product,
    thin_product,
    transpose,
)

IDENTITY, TANH, RELU = range(3)


@borrowing
def _is_thin(x: Floats, outputs: int, spare: Floats) -> bool:
    """Whether so many lanes would hold padding that it pays to transpose, and there is room to."""
    batch, width = x.shape
    fits = width % LANES == 0 and (width + outputs) * THIN_ROWS <= spare.size
    return fits and outputs <= LANES // 2 and batch >= 2 * LANES


@borrowing
def dense(
    x: Floats, layer: Floats, outputs: int, activation: int, y: Floats, spare: Floats
) -> None:
    """y = activation(x W + b)"""
    batch, inputs = len(x), len(layer) - 1
    if activation == IDENTITY and _is_thin(x, outputs, spare):
        clear(y)
        thin_product(x, layer, True, y, inputs, outputs, spare)
        return
    finish = RECTIFIED if activation == RELU else AS_IT_IS
    product(x, False, layer, y, (batch, inputs, outputs), BIAS, finish, y)
    if activation == TANH:
        for i in range(batch):
            for j in range(0, outputs, LANES):
                store(y, i, j, tanh(load(y, i, j)))


@borrowing
def weight_gradient(
    x: Floats, delta: Floats, outputs: int, gradient: Floats, spare: Floats
) -> None:
    """dL/dW = x' delta, where delta = dL/d(x W + b)."""
    batch, inputs = len(x), len(gradient) - 1
    if _is_thin(x, outputs, spare):
        flipped = matrix_at(spare, 0, outputs, x.shape[1])
        product(delta, True, x, flipped, (outputs, batch, inputs), ZERO, AS_IT_IS, flipped)
        for j in range(outputs):
            for i in range(inputs):
                gradient[i, j] = flipped[j, i]
    else:
        product(x, True, delta, gradient, (inputs, batch, outputs), ZERO, AS_IT_IS, gradient)


@borrowing
def bias_gradient(delta: Floats, outputs: int, gradient: Floats) -> None:
    """dL/db = the sum of delta's rows."""
    for j in range(0, outputs, LANES):
        total = repeat(0.0)
        for i in range(len(delta)):
            total += load(delta, i, j)
        store(gradient, len(gradient) - 1, j, total)


@borrowing
def backpropagate(
    x: Floats,
    layer: Floats,
    delta: Floats,
    outputs: int,
    activation: int,
    before: Floats,
    spare: Floats,
) -> None:
    """The delta of the layer before, whose `activation` gave x: (delta W') * activation'.

    The sum of its rows is left in row `outputs` of `spare`, taken as a matrix as wide as x.
    """
    (batch, width), inputs = x.shape, len(layer) - 1
    transposed = matrix_at(spare, 0, layer.shape[1] + 1, width)
    transpose(layer, inputs, outputs, transposed)
    clear(matrix_at(spare, outputs * width, 1, width))
    finish = TANH_SLOPE if activation == TANH else RELU_SLOPE
    product(delta, False, transposed, before, (batch, outputs, inputs), ZERO, finish, x)
