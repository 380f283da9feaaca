"""The policy and value networks, over one flat array that holds all their parameters."""

import math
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


class ActorCritic:
    """A copy of a torch policy's networks, in the layout of the kernels."""

    def __init__(self, source: ActorCriticPolicy) -> None:
        self._source = source
        self.inputs, self.rows = source.features_dim, Features(source.observation_space)
        self._modules = [
            [module for module in (*hidden, head) if isinstance(module, nn.Linear)]
            for hidden, head in (
                (source.mlp_extractor.policy_net, source.action_net),
                (source.mlp_extractor.value_net, source.value_net),
            )
        ]
        space = source.action_space
        self._deviations = math.prod(space.shape) if isinstance(space, spaces.Box) else 0
        self.size = padded(self._deviations) + sum(
            (module.in_features + 1) * padded(module.out_features)
            for modules in self._modules
            for module in modules
        )
        self.parameters, self.gradient = aligned_zeros(self.size), aligned_zeros(self.size)
        for parameter, view in self.views(self.parameters).items():
            view[:] = parameter.detach().numpy()

        activation = {nn.Tanh: TANH, nn.ReLU: RELU}[source.activation_fn]
        arrays = self.parameters, self.gradient
        self.policy, self.value = (
            Perceptron(arrays, layers, [module.out_features for module in modules], activation)
            for layers, modules in zip(self._layers(self.parameters), self._modules, strict=True)
        )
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

    def _layers(self, flat: Floats) -> list[list[Floats]]:
        """The array holds ln std if there is one, the policy's layers, and the value's."""
        start = padded(self._deviations)
        networks: list[list[Floats]] = [[], []]
        for layers, modules in zip(networks, self._modules, strict=True):
            for module in modules:
                rows, columns = module.in_features + 1, padded(module.out_features)
                layers.append(flat[start : start + rows * columns].reshape(rows, columns))
                start += rows * columns
        return networks

    def views(self, flat: Floats) -> dict[Tensor, Floats]:
        """Each torch parameter's part of an array like `parameters`, in torch's shape and order."""
        views: dict[Tensor, Floats] = {}
        if self._deviations:
            views[self._source.log_std] = flat[: self._deviations]
        for layers, modules in zip(self._layers(flat), self._modules, strict=True):
            for layer, module in zip(layers, modules, strict=True):
                views[module.weight] = layer[:-1, : module.out_features].T
                views[module.bias] = layer[-1, : module.out_features]
        return {parameter: views[parameter] for parameter in self._source.parameters()}

    def initialize(self, generator: np.random.Generator) -> None:
        """Draw the layers anew: torch's own draws depend on the CPU."""
        self.policy.initialize(generator, 0.01 if self._source.ortho_init else None)
        self.value.initialize(generator, 1.0 if self._source.ortho_init else None)
