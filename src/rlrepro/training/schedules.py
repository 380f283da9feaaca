"""A run's clock, and the value of each scheduled hyperparameter at it.

An off-policy update can take less time than the loop's own bookkeeping.
"""

import copy
import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Context, Decimal

from rlrepro.errors import InputError
from rlrepro.experiments.agent_settings import LearnerSettings, PPOSettings
from rlrepro.experiments.imports import imported
from rlrepro.experiments.schedule_settings import (
    Adaptive,
    Cosine,
    Exponential,
    Function,
    Linear,
    Piecewise,
    Schedule,
)
from rlrepro.experiments.settings import Settings
from rlrepro.training.engines.protocol import MultiRoundEngine

SCHEDULED = ("learning_rate", "clip_range", "clip_range_vf", "ent_coef", "gae_lambda")
OBJECTIVE = "objective."  # before the names of its arguments, and of what it logs


@dataclass(frozen=True)
class Clock:
    """Read before a rollout, so the last update still learns and no value passes its end."""

    step: int = 0
    updates: int = 0
    progress: float = 0.0  # share of the budget spent
    explained_variance: float = 0.0  # a moving average


def _cos_pi(share: float) -> float:
    """cos(pi * share) on [0, 1] by Taylor's series: libm's last bit depends on the CPU."""
    angle = math.pi * (0.5 - share)
    term = total = angle
    for order in range(3, 25, 2):
        term *= -angle * angle / (order * (order - 1))
        total += term
    return max(-1.0, min(1.0, total))


def _called(schedule: Function, progress: float) -> float:
    function, told = imported(schedule.function), f"agent: the schedule {schedule.function}"
    try:
        value = float(function(progress, **copy.deepcopy(schedule.kwargs)))
    except (ArithmeticError, TypeError, ValueError) as error:
        raise InputError(
            f"{told} gives no number at a progress of {progress:g}: {error}"
        ) from error
    if not 0 <= value < math.inf:
        raise InputError(f"{told} gives {value} at a progress of {progress:g}; give 0 or more")
    return value


def value_at(schedule: Schedule | float, clock: Clock) -> float:
    match schedule:
        case float():  # first, since each model's class is slow to rule out
            return schedule
        case Linear(start=start, end=end):
            return start + (end - start) * clock.progress
        case Exponential(start=start, decay=decay, floor=floor):
            factor = Context(traps=[]).power(Decimal(decay), clock.updates) if clock.updates else 1
            return max(floor, start * float(factor))
        case Cosine(start=start, end=end, warmup=warmup):
            if clock.step < warmup:
                return start * clock.step / warmup
            # The share of the budget that the warm-up took. A budget in episodes has no length
            # in steps, so this goes by the pace so far, which for a budget in steps is exact.
            warm = clock.progress * warmup / clock.step if warmup else 0.0
            share = (clock.progress - warm) / (1 - warm)
            return end + (start - end) * (1 + _cos_pi(share)) / 2
        case Piecewise(points=points):
            passed = bisect_right(points, clock.progress, key=lambda point: point[0])
            if passed in (0, len(points)):
                return points[max(passed - 1, 0)][1]
            (left, start), (right, end) = points[passed - 1 : passed + 1]
            return start + (end - start) * (clock.progress - left) / (right - left)
        case Function():
            return _called(schedule, clock.progress)
        case Adaptive(low=low, high=high):
            return high - (high - low) * clock.explained_variance
    return schedule


def values_at(schedules: Mapping[str, Schedule | float], clock: Clock) -> dict[str, float]:
    values = {name: value_at(schedule, clock) for name, schedule in schedules.items()}
    if values.get("gamma", 0) > 1:
        raise InputError(f"agent.gamma: a discount is at most 1, not {values['gamma']:g}")
    return values


def schedules_of(agent: LearnerSettings) -> dict[str, Schedule | float]:
    """The agent's schedulable settings that hold a number or a schedule."""
    given = {name: getattr(agent, name, None) for name in SCHEDULED}
    own = {name: value for name, value in given.items() if isinstance(value, Schedule | float)}
    if isinstance(gamma := getattr(agent, "gamma", None), Schedule):
        own["gamma"] = gamma
    arguments = agent.objective_kwargs if isinstance(agent, PPOSettings) else {}
    return own | {OBJECTIVE + k: v for k, v in arguments.items() if isinstance(v, Schedule)}


def smoothed_variance(agent: LearnerSettings, average: float, latest: float | None) -> float:
    """The moving average of the explained variance, within [0, 1], that drives `Adaptive`."""
    schedule = getattr(agent, "gae_lambda", None)
    if not isinstance(schedule, Adaptive) or latest is None or not math.isfinite(latest):
        return average
    return schedule.smoothing * average + (1 - schedule.smoothing) * max(0.0, min(1.0, latest))


def clocks_ahead(
    engine: MultiRoundEngine, settings: Settings, clock: Clock, is_due: Callable[[int, float], bool]
) -> list[Clock]:
    """The clock before each round, up to the first after which `is_due(step, progress)` holds."""
    budget = settings.steps
    if not budget or settings.episodes or settings.evaluation.every_episodes:
        return [clock]  # nobody knows when an episode will end
    stride, most = engine.pace()
    steps = range(clock.step + stride, clock.step + most * stride, stride)
    quiet = bisect_left(steps, True, key=lambda step: step >= budget or is_due(step, step / budget))
    return [clock] + [
        Clock(step, clock.updates + number, step / budget, clock.explained_variance)
        for number, step in enumerate(steps[:quiet], 1)
    ]
