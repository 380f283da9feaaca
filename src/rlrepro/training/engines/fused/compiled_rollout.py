"""A rollout's kernels: the choice of actions, and with a compiled simulator all of its steps."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

from rlrepro.errors import DivergedError
from rlrepro.training.engines.fused.distributions import (
    Doubles,
    Head,
    categorical_sample,
    gaussian_sample,
)
from rlrepro.training.engines.fused.features import Features
from rlrepro.training.engines.fused.perceptrons import Layout, forward
from rlrepro.training.environments.spaces import Space, stack
from rlrepro.training.kernels.compilation import borrowing, bound, kernel
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.simulators.copies import Copies
from rlrepro.training.simulators.scaling import Scalers
from rlrepro.training.simulators.stepping import FAULT, Tally, step_in_kernel


class Steps(NamedTuple):
    """By step and copy. `observations` has one more step, and its first is filled in."""

    noise: Doubles
    observations: Floats
    outputs: Floats  # of the policy
    actions: Floats
    rewards: Floats
    dones: NDArray[np.bool_]


@borrowing
def _copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        for j in range(source.shape[1]):
            target[i, j] = source[i, j]


@kernel
def choose(
    steps: Steps, t: int, parameters: Floats, policy: Layout, head: Head, in_space: Doubles
) -> bool:
    """Sample step t's actions, and clip a copy of them to the space. False if one is not finite."""
    outputs, actions = forward(parameters, policy, steps.observations[t])[0], steps.actions[t]
    _copy(outputs, steps.outputs[t])
    if len(head.edges):
        finite = categorical_sample(outputs, head.edges, steps.noise[t], actions)
    else:
        finite = gaussian_sample(outputs, head.log_std, steps.noise[t], actions)
    for i in range(len(actions)):
        for d in range(actions.shape[1]):
            action = actions[i, d]
            in_space[i, d] = (
                action if len(head.edges) else min(max(action, head.low[d]), head.high[d])
            )
    return finite


_choose = bound(choose)


class Sampler:
    """Chooses a rollout's actions. A copy's are the same bits whichever others are beside it."""

    def __init__(
        self, steps: Steps, policy: tuple[Any, ...], rows: Features, seen: Space, space: Space
    ) -> None:
        self._steps, self._policy, self._rows = steps, policy, rows
        self._seen, self._space = seen, space
        self._chosen = np.empty(steps.actions.shape[1:])
        self._shape, self._dtype = (len(self._chosen), *(space.shape or ())), space.dtype

    def sample(self, t: int) -> NDArray[Any]:
        if not _choose(self._steps, t, *self._policy, self._chosen):
            raise DivergedError("action")
        return self._chosen.reshape(self._shape).astype(self._dtype)

    def of_copies(self, copies: range) -> Callable[[int, Sequence[Any]], Any]:
        """For another process, which needs all of their noise and room for one step."""
        share = slice(copies.start, copies.stop)
        steps = Steps._make(part[:1, share].copy() for part in self._steps)
        noise = self._steps.noise[:, share]
        return partial(Sampler(steps, self._policy, self._rows, self._seen, self._space).act, noise)

    def act(self, noise: Doubles, t: int, observations: Sequence[Any]) -> Sequence[Any]:
        """In the form in which `TrainingEnvs.step` hands actions on."""
        self._steps.noise[0] = noise[t]
        self._steps.observations[0] = self._rows(stack(self._seen, observations))
        actions = self.sample(0)
        return actions.tolist() if isinstance(self._space, Discrete) else [*actions]


@kernel
def take_steps(
    copies: Copies,
    tally: Tally,
    scalers: Scalers,
    endings: Doubles,
    start: int,
    stop: int,
    steps: Steps,
    parameters: Floats,
    policy: Layout,
    value: Layout,
    head: Head,
    gamma: float,
) -> tuple[int, int]:
    """A kernel for `CompiledEnvs.run_in_kernel`, with the bits of the steps taken from Python."""
    rows = 0
    for t in range(start, stop):
        if not choose(steps, t, parameters, policy, head, copies.actions):
            copies.actions[0, 0] = np.nan  # which the simulator reports
        following = step_in_kernel(copies, tally, scalers, endings, rows, t)
        if following == FAULT:
            return t, rows
        rows = following
        _copy(tally.observations, steps.observations[t + 1])
        for i in range(len(tally.dones)):
            steps.rewards[t, i], steps.dones[t, i] = tally.rewards[i], tally.dones[i]
            if tally.dones[i] and not copies.terminated[i]:
                future = forward(parameters, value, tally.last[i : i + 1])[0][0, 0]
                steps.rewards[t, i] += np.float32(gamma * future)
    return stop, rows
