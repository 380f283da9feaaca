"""Whole networks inside kernels, over the flat arrays that hold their parameters and gradients."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlrepro.training.engines.fused.layers import IDENTITY, add_layer_gradient, backpropagate, dense
from rlrepro.training.kernels.compilation import subkernel
from rlrepro.training.kernels.elementary import Floats


class Layout(NamedTuple):
    """Where a network lies in a flat array."""

    layers: NDArray[np.int64]  # for each, its start, rows, columns, and outputs before padding
    activation: int


@subkernel
def layer_at(flat: Floats, layout: Layout, index: int) -> Floats:
    layers = layout.layers
    start, rows, columns = layers[index, 0], layers[index, 1], layers[index, 2]
    return flat[start : start + rows * columns].reshape(rows, columns)


@subkernel
def forward(parameters: Floats, layout: Layout, x: Floats) -> list[Floats]:
    """The input of each layer, and then the output."""
    trace, depth = [x], len(layout.layers)
    for i in range(depth):
        activation = layout.activation if i < depth - 1 else IDENTITY
        trace.append(dense(trace[i], layer_at(parameters, layout, i), activation))
    return trace


@subkernel
def backward(
    parameters: Floats, gradient: Floats, layout: Layout, trace: list[Floats], delta: Floats
) -> None:
    """Add to the gradient, given delta = dL/d output."""
    for i in range(len(layout.layers) - 1, -1, -1):
        add_layer_gradient(trace[i], delta, layer_at(gradient, layout, i))
        if i:
            layer, outputs = layer_at(parameters, layout, i), layout.layers[i, 3]
            delta = backpropagate(trace[i], layer, delta, outputs, layout.activation)
