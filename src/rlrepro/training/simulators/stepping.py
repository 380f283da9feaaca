"""A training step of all the copies, in two halves: `advance`, and then `settle`.

Between them an ended episode is still whole, so Python can shape its reward or move a curriculum
on. Where there is nothing of that kind to do, `step_in_kernel` takes both inside a kernel.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlrepro.training.kernels.compilation import borrowing, kernel, subkernel
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.simulators.copies import Copies, Doubles, Flags, call
from rlrepro.training.simulators.generators import Words, derived, seed_generator
from rlrepro.training.simulators.scaling import (
    Scalers,
    add_observations,
    scale_observations,
    scale_rewards,
)

FAULT = -1  # an action, a reward or an observation is not finite


class Tally(NamedTuple):
    """The episodes in progress, and what the latest step gave the agent. Arrays are by copy."""

    limit: int  # of an episode's steps, or 0
    factor: float  # on the environment's rewards
    number_column: int  # the parameter that takes the episode's number, or -1
    entropy: Words  # of the run's seed
    upcoming: Doubles  # the parameters of episodes that start now
    everyone: Flags
    numbers: NDArray[np.int64]  # of each copy's episode
    lengths: NDArray[np.int64]
    returns: Doubles
    dones: Flags
    shaped: Doubles  # rewards, before normalisation
    rewards: Floats
    observations: Floats
    last: Floats  # where an episode ended, its last observation


@borrowing
def _finite(matrix: Doubles | Floats) -> bool:
    finite = True
    for i in range(len(matrix)):
        for j in range(matrix.shape[1]):
            finite &= math.isfinite(matrix[i, j])
    return finite


@kernel
def advance(copies: Copies, tally: Tally) -> int:
    """Take `copies.actions`. Gives the number of episodes that ended, or `FAULT`."""
    if not _finite(copies.actions):
        return FAULT
    call(copies.advance, copies, tally.everyone)
    ended = 0
    for i in range(len(copies.rewards)):
        if not math.isfinite(copies.rewards[i]):
            return FAULT
        tally.returns[i] += copies.rewards[i]
        tally.shaped[i] = copies.rewards[i] * tally.factor
        tally.lengths[i] += 1
        tally.dones[i] = copies.terminated[i] or tally.lengths[i] == tally.limit
        ended += tally.dones[i]
    return ended if _finite(copies.observations) else FAULT


@kernel
def settle(copies: Copies, tally: Tally, scalers: Scalers, rewarded: bool) -> int:
    """Start an episode wherever one is done, and normalise. Gives 0, or `FAULT`."""
    count, ended = len(tally.dones), False
    for i in range(count):
        if not tally.dones[i]:
            continue
        ended = True
        tally.numbers[i] += 1
        tally.lengths[i], tally.returns[i] = 0, 0.0
        for j in range(tally.last.shape[1]):
            tally.last[i, j] = copies.observations[i, j]
        for j in range(copies.states.shape[1]):
            copies.states[i, j] = 0.0
        for j in range(len(tally.upcoming)):
            copies.parameters[i, j] = tally.upcoming[j]
        if tally.number_column >= 0:
            copies.parameters[i, tally.number_column] = tally.numbers[i] * count + i
        seed_generator(copies.generators, i, derived(tally.entropy, i, tally.numbers[i]))
    if ended:
        call(copies.start, copies, tally.dones)
        if not _finite(copies.observations):
            return FAULT
    add_observations(scalers, copies.observations)
    scale_observations(scalers, copies.observations, tally.everyone, tally.observations)
    if ended:
        scale_observations(scalers, tally.last, tally.dones, tally.last)
    if rewarded:
        scale_rewards(scalers, tally.shaped, tally.dones, tally.rewards)
    return 0


# A row of `endings` has these, and then as much of the episode's last state as fits.
STEP, COPY, RETURN, LENGTH, STATE = range(5)


@subkernel
def step_in_kernel(
    copies: Copies, tally: Tally, scalers: Scalers, endings: Doubles, rows: int, step: int
) -> int:
    """Adds the episodes that end to the `rows` of `endings`. Gives the new count, or `FAULT`."""
    if advance(copies, tally) == FAULT:
        return FAULT
    for i in range(len(tally.dones)):
        if tally.dones[i]:
            endings[rows, STEP], endings[rows, COPY] = step, i
            endings[rows, RETURN], endings[rows, LENGTH] = tally.returns[i], tally.lengths[i]
            for j in range(endings.shape[1] - STATE):
                endings[rows, STATE + j] = copies.states[i, j]
            rows += 1
    return FAULT if settle(copies, tally, scalers, True) == FAULT else rows
