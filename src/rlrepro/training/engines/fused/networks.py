"""Copies of torch's networks. Those that one optimiser trains lie in one flat array."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import Tensor, nn

from rlrepro.training.engines.fused.distributions import Categorical, Gaussian
from rlrepro.training.engines.fused.features import Features
from rlrepro.training.engines.fused.layers import RELU, TANH
from rlrepro.training.engines.fused.perceptrons import Layout, backward, forward
from rlrepro.training.kernels.compilation import bound
from rlrepro.training.kernels.elementary import Floats, standard_normal
from rlrepro.training.kernels.lanes import LANES, padded

Layer = Sequence[nn.Linear]  # modules that share an input, whose outputs stand side by side


def orthogonal(generator: np.random.Generator, rows: int, columns: int) -> Any:
    """A random matrix with orthonormal rows or columns, by Gram-Schmidt, since QR needs BLAS."""
    short, long = sorted((rows, columns))
    basis = standard_normal(generator, short * long).reshape(short, long)
    for i, vector in enumerate(basis):
        vector /= math.sqrt((vector * vector).sum())
        rest = basis[i + 1 :]
        rest -= (rest * vector).sum(axis=1, keepdims=True) * vector
    return basis if rows <= columns else basis.T


def aligned_zeros(size: int) -> Floats:
    """Zeros that start a cache line, so that no vector straddles two."""
    spare = np.zeros(size + LANES, np.float32)
    start = -spare.ctypes.data // spare.itemsize % LANES
    return spare[start : start + size]


class Perceptron:
    """Dense layers with an activation between them. `widths` are their outputs before padding."""

    def __init__(
        self,
        arrays: tuple[Floats, Floats],
        layers: list[Floats],
        widths: list[int],
        activation: int,
    ) -> None:
        """`arrays` are the flat parameters, of which the layers are views, and their gradient."""
        self._layers, self._widths = layers, widths
        starts = [(layer.ctypes.data - arrays[0].ctypes.data) // layer.itemsize for layer in layers]
        parts = zip(starts, layers, widths, strict=True)
        rows = [(start, *layer.shape, width) for start, layer, width in parts]
        self.layout = Layout(np.array(rows, np.int64), activation)
        self.forward = bound(forward, arrays[0], self.layout)
        self.backward = bound(backward, *arrays, self.layout)

    def __call__(self, x: Floats) -> Floats:
        return self.forward(x)[0]

    def initialize(self, generator: np.random.Generator, output_gain: float | None) -> None:
        """Stable-Baselines3's orthogonal scheme or, without a gain, torch's default."""
        for layer, width in zip(self._layers, self._widths, strict=True):
            inputs = len(layer) - 1
            if output_gain is None:
                uniform = 2 * generator.random((inputs + 1, width)) - 1
                layer[:, :width] = uniform / math.sqrt(inputs)
            else:
                gain = output_gain if layer is self._layers[-1] else math.sqrt(2)
                layer[:-1, :width] = gain * orthogonal(generator, inputs, width)
                layer[-1] = 0


def layers_of(*networks: nn.Module) -> list[Layer]:
    """Of `networks`, one after another."""
    modules = (module for network in networks for module in network.modules())
    return [[module] for module in modules if isinstance(module, nn.Linear)]


def _width(layer: Layer) -> int:
    return sum(module.out_features for module in layer)


class Ensemble:
    """Networks, such as a pair of critics, whose layers fill an array from `start` on."""

    def __init__(
        self, networks: Sequence[Sequence[Layer]], activation: type[nn.Module], start: int = 0
    ) -> None:
        self._sources, self._start = networks, start
        self.activation = {nn.Tanh: TANH, nn.ReLU: RELU}[activation]
        self._shapes = [
            [(layer[0].in_features + 1, padded(_width(layer))) for layer in network]
            for network in networks
        ]
        self.size = start + sum(math.prod(shape) for shapes in self._shapes for shape in shapes)
        self.parameters, self.gradient = arrays = aligned_zeros(self.size), aligned_zeros(self.size)
        for parameter, view in self.views(self.parameters).items():
            view[:] = parameter.detach().cpu().numpy()
        self.members = [
            Perceptron(arrays, matrices, list(map(_width, network)), self.activation)
            for matrices, network in zip(self._matrices(self.parameters), networks, strict=True)
        ]

    def _matrices(self, flat: Floats) -> list[list[Floats]]:
        start, networks = self._start, []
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

    def initialize(self, generator: np.random.Generator) -> None:
        """Draw the layers anew: torch's own draws depend on the CPU."""
        for member in self.members:
            member.initialize(generator, None)


def ensemble_of(network: Any) -> Ensemble:
    """Of one of Stable-Baselines3's networks whose layers all follow each other."""
    return Ensemble([layers_of(network)], network.activation_fn)


class ActorCritic(Ensemble):
    """The array holds ln std if there is one, the policy's layers, and the value's."""

    def __init__(self, source: ActorCriticPolicy) -> None:
        self._source, space = source, source.action_space
        self.inputs, self.rows = source.features_dim, Features(source.observation_space)
        self._deviations = math.prod(space.shape) if isinstance(space, spaces.Box) else 0
        networks = [
            layers_of(source.mlp_extractor.policy_net, source.action_net),
            layers_of(source.mlp_extractor.value_net, source.value_net),
        ]
        super().__init__(networks, source.activation_fn, padded(self._deviations))
        self.policy, self.value = self.members
        self.layouts = self.policy.layout, self.value.layout
        self.distribution: Categorical | Gaussian
        if isinstance(space, spaces.Box):
            deviations = slice(self._deviations)
            self.distribution = Gaussian(
                space, self.parameters[deviations], self.gradient[deviations]
            )
        else:
            assert isinstance(space, spaces.Discrete | spaces.MultiDiscrete)
            self.distribution = Categorical(space)

    def views(self, flat: Floats) -> dict[Tensor, Floats]:
        """Also in torch's order."""
        views = super().views(flat)
        if self._deviations:
            views[self._source.log_std] = flat[: self._deviations]
        return {parameter: views[parameter] for parameter in self._source.parameters()}

    def initialize(self, generator: np.random.Generator) -> None:
        self.policy.initialize(generator, 0.01 if self._source.ortho_init else None)
        self.value.initialize(generator, 1.0 if self._source.ortho_init else None)
