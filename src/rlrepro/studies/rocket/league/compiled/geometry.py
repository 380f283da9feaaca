"""Places and courses on a frame. As in `game.physics`, a point on the ground is x + iy."""

import math

from rlrepro.studies.rocket.game.physics import GOAL_HALF_WIDTH
from rlrepro.studies.rocket.league.compiled import subkernel
from rlrepro.studies.rocket.league.compiled.frame import BALL, FORWARD, POS, VEL, Frame


@subkernel
def flat(frame: Frame, row: int, vector: int) -> complex:
    return complex(frame[row, vector], frame[row, vector + 1])


@subkernel
def dot(frame: Frame, row: int, one: int, other: int) -> float:
    total = 0.0
    for axis in range(3):
        total += frame[row, one + axis] * frame[row, other + axis]
    return total


@subkernel
def length(offset: complex) -> float:
    """`abs` would call the C library's hypot, which takes ten times as long."""
    return math.sqrt(offset.real * offset.real + offset.imag * offset.imag)


@subkernel
def direction(offset: complex) -> complex:
    size = length(offset)
    return offset * (1 / size) if size else 1 + 0j


@subkernel
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@subkernel
def heading(frame: Frame, car: int) -> complex:
    return direction(flat(frame, car, FORWARD))


@subkernel
def meeting(frame: Frame, car: int) -> tuple[complex, float]:
    """Roughly where a rolling ball will be when the car gets there, and in how many seconds."""
    ball, motion = flat(frame, BALL, POS), flat(frame, BALL, VEL)
    gap = ball - flat(frame, car, POS)
    distance = max(length(gap), 1.0)
    fleeing = (motion * gap.conjugate()).real / distance
    closing = max(max(dot(frame, car, VEL, FORWARD), 1200.0) - fleeing, 600.0)
    seconds = min(max(distance - 150, 0.0) / closing, 1.5)
    ahead = ball + motion * seconds
    return complex(clip(ahead.real, -4000.0, 4000.0), clip(ahead.imag, -5100.0, 5100.0)), seconds


@subkernel
def threat(frame: Frame, ball: int, goal: complex) -> float:
    """From 0 to 1: how fast the ball is heading for `goal`, and how nearly between the posts."""
    offset, motion = goal - flat(frame, ball, POS), flat(frame, ball, VEL)
    if motion.imag * goal.imag <= 0:
        return 0.0
    miss = (motion.real * offset.imag / motion.imag - offset.real) / GOAL_HALF_WIDTH
    return min(length(motion) / 1500, 1.0) / (1 + miss * miss)
