"""The steps of a torch optimiser and of target networks, by kernels on flat arrays."""

from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from rlrepro.training.engines.fused.adam import NEGLIGIBLE, adam_step
from rlrepro.training.engines.fused.networks import Ensemble, aligned_zeros
from rlrepro.training.engines.fused.perceptrons import Layout
from rlrepro.training.kernels.compilation import kernel, subkernel
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.kernels.lanes import fma


class Flat(Protocol):
    """Parameters in one array, of which torch's tensors are views."""

    parameters: Floats
    gradient: Floats

    def views(self, flat: Floats) -> dict[torch.Tensor, Floats]: ...


def share(weights: Flat) -> None:
    """Make torch's tensors views of the array, so that the model is always current."""
    for parameter, view in weights.views(weights.parameters).items():
        parameter.data = torch.from_numpy(view)


class Adam(NamedTuple):
    parameters: Floats
    gradient: Floats
    mean: Floats
    square: Floats
    steps: NDArray[np.int64]  # one number
    epsilon: float


@kernel
def descend(adam: Adam, rate: float) -> None:
    parameters, gradient, mean, square, steps, epsilon = adam
    steps[0] += 1
    adam_step(parameters, gradient, mean, square, steps[0], rate, epsilon)


@kernel
def rms_prop_step(
    parameters: Floats, gradient: Floats, square: Floats, alpha: float, rate: float, epsilon: float
) -> None:
    """v = alpha v + (1 - alpha) g^2, and p -= rate g / (sqrt(v) + epsilon).

    Equations S2 and S3 of Mnih et al. 2016 (arXiv:1602.01783), with epsilon where torch has it.
    """
    for i in range(len(parameters)):
        g = gradient[i]
        v = fma(g * np.float32(1 - alpha), g, square[i] * np.float32(alpha))
        parameters[i] -= np.float32(rate) * g / (np.sqrt(v) + np.float32(epsilon))
        square[i] = np.float32(0) if v < NEGLIGIBLE else v


class Optimizer:
    """Stands in for a model's Adam or RMSprop, whose moments become views of its own."""

    def __init__(self, weights: Flat, source: torch.optim.Optimizer) -> None:
        self._weights, self.source, self.steps = weights, source, np.zeros(1, np.int64)
        self._alpha, self._epsilon = source.defaults.get("alpha"), float(source.defaults["eps"])
        names = ("square_avg",) if self._alpha else ("exp_avg", "exp_avg_sq")
        self.moments = [aligned_zeros(len(weights.parameters)) for _ in names]
        for name, moment in zip(names, self.moments, strict=True):
            for parameter, view in weights.views(moment).items():
                state: dict[str, Any] = source.state[parameter]
                state |= {"step": torch.tensor(0.0), name: torch.from_numpy(view)}

    def arrays(self) -> Adam:
        weights, (mean, square) = self._weights, self.moments
        return Adam(weights.parameters, weights.gradient, mean, square, self.steps, self._epsilon)

    def step(self, rate: float) -> None:
        if self._alpha:
            self.steps[0] += 1
            parameters, gradient = self._weights.parameters, self._weights.gradient
            rms_prop_step(parameters, gradient, self.moments[0], self._alpha, rate, self._epsilon)
        else:
            descend(self.arrays(), rate)

    def publish(self, rate: float) -> None:
        """Give torch's optimiser the numbers that it cannot hold as views."""
        self.source.param_groups[0]["lr"] = rate
        for state in self.source.state.values():
            state["step"].fill_(self.steps.item())


class Trained(NamedTuple):
    """An ensemble as kernels take it."""

    adam: Adam  # with the parameters and their gradient
    target: Floats  # the parameters of its target networks
    layers: NDArray[np.int64]  # by member
    activation: int


def in_training(
    networks: Ensemble, optimizer: Optimizer, target: Ensemble | None = None
) -> Trained:
    """A `target` starts as a copy of the networks."""
    if target:
        target.parameters[:] = networks.parameters
    layers = np.array([member.layout.layers for member in networks.members])
    return Trained(optimizer.arrays(), (target or networks).parameters, layers, networks.activation)


@subkernel
def layout_of(networks: Trained, member: int) -> Layout:
    return Layout(networks.layers[member], networks.activation)


@kernel
def polyak_average(target: Floats, source: Floats, tau: float) -> None:
    """target = tau source + (1 - tau) target"""
    for i in range(len(target)):
        target[i] = fma(source[i], np.float32(tau), target[i] * np.float32(1 - tau))
