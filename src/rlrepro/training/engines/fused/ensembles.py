"""The networks that one optimiser trains, such as a pair of critics, over one flat array."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from rlrepro.training.engines.fused.layers import RELU, TANH
from rlrepro.training.engines.fused.networks import Perceptron, aligned_zeros
from rlrepro.training.engines.fused.optimizers import Adam, Optimizer
from rlrepro.training.engines.fused.perceptrons import Layout
from rlrepro.training.kernels.compilation import kernel, subkernel
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.kernels.lanes import fma, padded

Layer = Sequence[nn.Linear]  # modules that share an input, whose outputs stand side by side


class Trained(NamedTuple):
    """An ensemble as kernels take it."""

    adam: Adam  # with the parameters and their gradient
    target: Floats  # the parameters of its target networks
    layers: NDArray[np.int64]  # by member
    activation: int


@subkernel
def layout_of(networks: Trained, member: int) -> Layout:
    return Layout(networks.layers[member], networks.activation)


def layers_of(network: nn.Module) -> list[Layer]:
    return [[module] for module in network.modules() if isinstance(module, nn.Linear)]


@kernel
def polyak_average(target: Floats, source: Floats, tau: float) -> None:
    """target = tau source + (1 - tau) target"""
    for i in range(len(target)):
        target[i] = fma(source[i], np.float32(tau), target[i] * np.float32(1 - tau))


def _width(layer: Layer) -> int:
    return sum(module.out_features for module in layer)


class Ensemble:
    """A copy of torch's networks, in the layout of the kernels."""

    def __init__(self, networks: Sequence[Sequence[Layer]], activation: type[nn.Module]) -> None:
        self._sources = networks
        self._activation = {nn.Tanh: TANH, nn.ReLU: RELU}[activation]
        self._shapes = [
            [(layer[0].in_features + 1, padded(_width(layer))) for layer in network]
            for network in networks
        ]
        size = sum(rows * columns for shapes in self._shapes for rows, columns in shapes)
        self.parameters, self.gradient = aligned_zeros(size), aligned_zeros(size)
        for parameter, view in self.views(self.parameters).items():
            view[:] = parameter.detach().cpu().numpy()
        widths = [list(map(_width, network)) for network in networks]
        arrays, parts = (
            (self.parameters, self.gradient),
            zip(self._matrices(self.parameters), widths, strict=True),
        )
        self.members = [Perceptron(arrays, *part, self._activation) for part in parts]

    def _matrices(self, flat: Floats) -> list[list[Floats]]:
        start, networks = 0, []
        for shapes in self._shapes:
            matrices = []
            for rows, columns in shapes:
                matrices.append(flat[start : start + rows * columns].reshape(rows, columns))
                start += rows * columns
            networks.append(matrices)
        return networks

    def views(self, flat: Floats) -> dict[Tensor, Floats]:
        """Each torch parameter's part of an array like `parameters`, in torch's shape."""
        views: dict[Tensor, Floats] = {}
        for matrices, network in zip(self._matrices(flat), self._sources, strict=True):
            for matrix, layer in zip(matrices, network, strict=True):
                start = 0
                for module in layer:
                    part = matrix[:, start : start + module.out_features]
                    views[module.weight], views[module.bias] = part[:-1].T, part[-1]
                    start += module.out_features
        return views

    def initialize(self, generator: np.random.Generator, *targets: "Ensemble") -> None:
        """Draw the layers anew, since torch's own draws depend on the CPU, and copy them."""
        for member in self.members:
            member.initialize(generator, None)
        for target in targets:
            target.parameters[:] = self.parameters

    def trained(self, optimizer: Optimizer, target: "Ensemble | None" = None) -> Trained:
        layers = np.array([member.layout.layers for member in self.members])
        return Trained(optimizer.arrays(), (target or self).parameters, layers, self._activation)
