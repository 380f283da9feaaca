"""Rounds of SAC or TD3 in a compiled simulator, with no Python between acting and learning.

A round is `train_freq` steps of every copy, and then an update. Each line here has its twin in the
engines' Python, and the two give the same bits.
"""

import math
from typing import Any, NamedTuple

from numpy.typing import NDArray

from rlrepro.training.engines.fused.actions import Doubles, Noise, add_noise, squash, stretch
from rlrepro.training.engines.fused.perceptrons import Layout, forward
from rlrepro.training.engines.fused.replay import END, GOES_ON, REWARD, TERMINAL, TIME_LIMIT, Buffer
from rlrepro.training.engines.fused.sac import SAC, sampled_actions, train_sac
from rlrepro.training.engines.fused.td3 import TD3, train_td3
from rlrepro.training.kernels.compilation import kernel, subkernel
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.simulators.copies import Copies, records
from rlrepro.training.simulators.generators import Words
from rlrepro.training.simulators.scaling import FIGURES, Scalers
from rlrepro.training.simulators.stepping import FAULT, Tally, step_in_kernel

_figures_at = records(FIGURES)


class Rounds(NamedTuple):
    train_freq: int
    gradient_steps: int  # in each update
    done: int  # gradient steps before the first round
    rates: Doubles  # by round
    alphas: Doubles
    taken: NDArray[Any]  # filled with the actions, by step
    measured: Doubles  # filled with the last update's `Measured`, or the first that is not finite


class Acting(NamedTuple):
    parameters: Floats  # of the policy
    layout: Layout
    samples: bool  # as SAC does
    noise: Noise
    low: Doubles
    high: Doubles


@kernel
def explore(acting: Acting, draws: Words, seen: Floats, stretched: Doubles) -> tuple[Floats, bool]:
    """Fill in actions of the space. Gives them within [-1, 1], and whether they are numbers."""
    outputs, count = forward(acting.parameters, acting.layout, seen)[0], len(acting.low)
    actions = sampled_actions(outputs, count, draws) if acting.samples else squash(outputs, count)
    if acting.noise.sigma:
        add_noise(actions, acting.noise, draws)
    return actions, stretch(actions, acting.low, acting.high, stretched)


@subkernel
def _begin_row(buffer: Buffer, seen: Floats, actions: Floats) -> None:
    rows, size = buffer.steps[buffer.added[0] % len(buffer.steps)], seen.shape[1]
    for env in range(len(rows)):
        for j in range(size):
            rows[env, j] = seen[env, j]
        for d in range(actions.shape[1]):
            rows[env, 2 * size + d] = actions[env, d]


@subkernel
def _end_row(buffer: Buffer, copies: Copies, tally: Tally, scalers: Scalers) -> None:
    """Also gives the buffer the statistics of this moment."""
    rules, figures = buffer.rules, _figures_at(scalers.figures, 0)
    for j in range(len(scalers.means)):
        rules[j, 1] = scalers.means[j]
        rules[j, 2] = math.sqrt(scalers.variances[j] + figures.epsilon)
    buffer.reward_rule[0], buffer.reward_rule[1] = figures.centre, figures.deviation
    rows, size = buffer.steps[buffer.added[0] % len(buffer.steps)], len(rules)
    for env in range(len(rows)):
        rows[env, REWARD], rows[env, END] = tally.shaped[env], GOES_ON
        for j in range(size):
            rows[env, size + j] = copies.observations[env, j]
        if tally.dones[env]:
            rows[env, END] = TERMINAL if copies.terminated[env] else TIME_LIMIT
            for j in range(size):
                rows[env, size + j] = tally.last[env, j] * rules[j, 2] + rules[j, 1]
    buffer.added[0] += 1


@kernel
def play_rounds(
    copies: Copies,
    tally: Tally,
    scalers: Scalers,
    endings: Doubles,
    start: int,
    stop: int,
    rounds: Rounds,
    acting: Acting,
    buffer: Buffer,
    draws: Words,
    sac: SAC | None,
    td3: TD3 | None,
) -> tuple[int, int]:
    """For `CompiledEnvs.run_in_kernel`. Only the algorithm that is given is compiled."""
    rows, steps = 0, rounds.gradient_steps
    for t in range(start, stop):
        actions = explore(acting, draws, tally.observations, copies.actions)[0]
        for env in range(len(actions)):
            for d in range(actions.shape[1]):  # rounded to the type of the action space
                rounds.taken[t, env, d] = copies.actions[env, d]
                copies.actions[env, d] = rounds.taken[t, env, d]

        _begin_row(buffer, copies.observations, actions)
        ended = step_in_kernel(copies, tally, scalers, endings, rows, t)
        if ended == FAULT:
            return t, rows
        rows = ended
        _end_row(buffer, copies, tally, scalers)
        for env in range(len(actions)):
            if tally.dones[env]:
                acting.noise.state[env].fill(0)

        number, place = divmod(t, rounds.train_freq)
        if place == rounds.train_freq - 1:
            rate, done = rounds.rates[number], rounds.done + number * steps
            if sac is not None:
                measured = train_sac(sac, draws, buffer, steps, rate, rounds.alphas[number], done)
            if td3 is not None:
                measured = train_td3(td3, draws, buffer, steps, rate, done)
            if math.isfinite(rounds.measured[0] + rounds.measured[1]):
                for i in range(len(measured)):
                    rounds.measured[i] = measured[i]
    return stop, rows
