"""The rivals that training meets most: the chaser, the aimer, and a policy's network."""

import math

import numpy as np
from numpy.typing import NDArray

from rlrepro.studies.rocket.league.compiled import kernel, subkernel
from rlrepro.studies.rocket.league.compiled.frame import (
    BALL,
    FORWARD,
    GROUNDED,
    POS,
    UP,
    VEL,
    Floats,
    Frame,
    clip,
    direction,
    dot,
    flat,
    heading,
    length,
    meeting,
)
from rlrepro.studies.rocket.league.physics import BACK_WALL, GOAL_HALF_WIDTH, TOP_SPEED


@subkernel
def _angle(towards: complex, start: complex) -> float:
    turned = towards * start.conjugate()
    return math.atan2(turned.imag, turned.real)


@kernel
def pursue(frame: Frame, car: int, aiming: bool) -> tuple[float, float, bool, bool]:
    """The throttle, steering, boost and handbrake of the aimer, or else of the chaser."""
    at, nose, speed = flat(frame, car, POS), heading(frame, car), dot(frame, car, VEL, FORWARD)
    target, pace = flat(frame, BALL, POS), TOP_SPEED
    if aiming:
        ball = meeting(frame, car)[0]
        gap = ball - at
        off_line = _angle(gap, (1 - 2 * car) * BACK_WALL * 1j - ball)
        curve = -clip(off_line * 2.5, -1.57, 1.57)
        swing = direction(gap) * complex(math.cos(curve), math.sin(curve))
        target = ball - swing * (60 + length(gap) * 0.35 * min(abs(off_line), 1.2))
        target = complex(clip(target.real, -4000.0, 4000.0), clip(target.imag, -5050.0, 5050.0))
        if abs(_angle(target - at, nose)) >= 0.5:
            pace = clip(length(gap) * 1.2, 500.0, 1400.0)
    if abs(at.imag) >= BACK_WALL:
        mouth = GOAL_HALF_WIDTH - 200
        target = complex(clip(target.real, -mouth, mouth), clip(target.imag, -4900.0, 4900.0))
    turn, short = _angle(target - at, nose), pace - speed
    return (
        clip(short / 100, 0.02, 1.0) if short > -150 else -1.0,
        clip(3 * turn, -1.0, 1.0),
        abs(turn) < 0.35 and short > (40 if speed > 1200 else 300) and frame[car, GROUNDED] > 0,
        abs(turn) > 1.7 and speed > 500 and frame[car, UP + 2] > 0.9,
    )


@kernel
def likeliest(parameters: Floats, widths: NDArray[np.int64], relu: bool, features: Floats) -> int:
    """The action with the highest output. A layer is its biases, then a row for each input."""
    values, start = features, 0
    for layer in range(1, len(widths)):
        width = widths[layer]
        sums = parameters[start : start + width].copy()
        for value in values:
            start += width
            if value:
                weights = parameters[start : start + width]
                for unit in range(width):
                    sums[unit] += value * weights[unit]
        start += width
        if layer < len(widths) - 1:
            for unit in range(width):
                sums[unit] = max(sums[unit], 0) if relu else math.tanh(sums[unit])
        values = sums
    best = 0
    for action in range(len(values)):
        if values[action] > values[best]:
            best = action
    return best
