"""The running normalisation of `rlrepro.training.environments.normalization`, inside kernels."""

import math
from typing import NamedTuple

import numpy as np

from rlrepro.training.kernels.compilation import borrowing
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.simulators.copies import Doubles, Flags, records

UNSCALED, BY_RETURNS, BY_WINDOW = range(3)

FIGURES = np.dtype(
    [
        *((name, float) for name in ("epsilon", "gamma", "clip_observations", "clip_rewards")),
        ("method", int),
        ("observations", float),  # the count behind their moments
        *((name, float) for name in ("returns", "mean", "variance")),  # of the discounted returns
        ("seen", int),  # rewards, of which the window holds the latest
        *((name, float) for name in ("total", "squares")),
        *((name, float) for name in ("centre", "deviation")),  # what rewards are scaled by
    ],
    align=True,
)
_figures_at = records(FIGURES)


class Scalers(NamedTuple):
    figures: Doubles  # one row, with the fields of FIGURES
    means: Doubles  # of the observations, or empty if they are not normalised
    variances: Doubles
    returns: Doubles  # discounted, by copy
    window: Doubles


@borrowing
def _merged(mean: float, variance: float, count: float, batch: Doubles) -> tuple[float, float]:
    """`Moments.add`"""
    size, own, squares = len(batch), 0.0, 0.0
    for value in batch:
        own += value
    own /= size
    for value in batch:
        squares += (value - own) * (value - own)
    shift, total = own - mean, count + size
    squares = variance * count + squares + shift * shift * (count * size / total)
    return mean + shift * (size / total), squares / total


@borrowing
def add_observations(scalers: Scalers, raw: Floats) -> None:
    figures, means, variances = _figures_at(scalers.figures, 0), scalers.means, scalers.variances
    for j in range(len(means)):
        means[j], variances[j] = _merged(means[j], variances[j], figures.observations, raw[:, j])  # type: ignore[arg-type]
    figures.observations += len(raw)


@borrowing
def scale_observations(scalers: Scalers, raw: Floats, chosen: Flags, out: Floats) -> None:
    figures = _figures_at(scalers.figures, 0)
    limit, scaled = figures.clip_observations, len(scalers.means) > 0
    for j in range(raw.shape[1]):
        deviation = math.sqrt(scalers.variances[j] + figures.epsilon) if scaled else 1.0
        for i in range(len(raw)):
            if chosen[i] and scaled:
                out[i, j] = min(max((raw[i, j] - scalers.means[j]) / deviation, -limit), limit)
            elif chosen[i]:
                out[i, j] = raw[i, j]


@borrowing
def _slide(scalers: Scalers, rewards: Doubles) -> None:
    figures, window = _figures_at(scalers.figures, 0), scalers.window
    for reward in rewards:
        place = figures.seen % len(window)
        leaving, window[place] = window[place], reward
        figures.seen += 1
        figures.total += reward - leaving
        figures.squares += reward * reward - leaving * leaving
        if place == len(window) - 1:  # once a lap, shed the rounding that sliding sums gather
            figures.total = figures.squares = 0.0
            for value in window:
                figures.total += value
                figures.squares += value * value
    count = min(figures.seen, len(window))
    figures.centre = figures.total / count
    figures.variance = max(figures.squares / count - figures.centre * figures.centre, 0.0)


@borrowing
def scale_rewards(scalers: Scalers, rewards: Doubles, dones: Flags, out: Floats) -> None:
    """Take the rewards into the statistics, and then scale them."""
    figures, returns = _figures_at(scalers.figures, 0), scalers.returns
    if figures.method == UNSCALED:
        for i in range(len(rewards)):
            out[i] = rewards[i]
        return
    if figures.method == BY_WINDOW:
        _slide(scalers, rewards)
    else:
        for i in range(len(rewards)):
            returns[i] = returns[i] * figures.gamma + rewards[i]
        moments = _merged(figures.mean, figures.variance, figures.returns, returns)
        figures.mean, figures.variance = moments
        figures.returns += len(rewards)
    figures.deviation, limit = math.sqrt(figures.variance + figures.epsilon), figures.clip_rewards
    for i in range(len(rewards)):
        out[i] = min(max((rewards[i] - figures.centre) / figures.deviation, -limit), limit)
        returns[i] = 0.0 if dones[i] else returns[i]
