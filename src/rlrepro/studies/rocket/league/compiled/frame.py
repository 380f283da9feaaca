"""A frame: the game at one decision, as one array that RocketSim or an RLBot packet can fill."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rlrepro.studies.rocket.league.compiled import kernel, subkernel
from rlrepro.studies.rocket.league.physics import GOAL_HALF_WIDTH, GOAL_LINE

Frame: TypeAlias = NDArray[np.float64]
Floats: TypeAlias = NDArray[np.float32]

# Rows. Blue's car is row 0 and orange's row 1. Add BEFORE for the decision before this one.
BALL, BEFORE, PADS, PAD_X, PAD_Y, PAD_IS_BIG = 2, 3, 6, 7, 8, 9
PAD_COUNT = 34  # a column each; the row PADS has 1 for a pad that can be picked up

# Columns of the cars and the ball. A vector takes three.
POS, VEL, SPIN = 0, 3, 6
# Of the cars alone. A packet has angles and no axes, so the axes always come from the angles.
# A demolished car is not PRESENT, and keeps the rest of its row as it last was.
PITCH, YAW, ROLL, BOOST, PRESENT, GROUNDED, TOUCHED = range(9, 16)
CAN_DODGE, FLIPPING, JUMP_HELD = range(16, 19)
FORWARD, RIGHT, UP = 19, 22, 25


def new_frame(pads: list[tuple[complex, bool]]) -> Frame:
    frame = np.zeros((PAD_IS_BIG + 1, PAD_COUNT))
    frame[PAD_X:] = np.transpose([(at.real, at.imag, big) for at, big in pads])
    return frame


@kernel
def remember(frame: Frame) -> None:
    for row in range(BEFORE):
        for column in range(FORWARD):
            frame[BEFORE + row, column] = frame[row, column]


@kernel
def set_axes(frame: Frame, car: int) -> None:
    """Unreal's convention: yaw, then pitch with the nose up, then roll to the right."""
    cp, sp = math.cos(frame[car, PITCH]), math.sin(frame[car, PITCH])
    cy, sy = math.cos(frame[car, YAW]), math.sin(frame[car, YAW])
    cr, sr = math.cos(frame[car, ROLL]), math.sin(frame[car, ROLL])
    forward = (cp * cy, cp * sy, sp)
    right = (cy * sp * sr - cr * sy, sy * sp * sr + cr * cy, -cp * sr)
    up = (-cr * cy * sp - sr * sy, -cr * sy * sp + sr * cy, cp * cr)
    for axis in range(3):
        frame[car, FORWARD + axis] = forward[axis]
        frame[car, RIGHT + axis] = right[axis]
        frame[car, UP + axis] = up[axis]


@subkernel
def _read_car(frame: Frame, state: Floats) -> int:
    car = int(state[0, 1])
    if state[0, 7]:
        frame[car, PRESENT] = frame[car, TOUCHED] = 0
        return 1 << car
    for axis in range(3):
        frame[car, POS + axis] = state[0, 11 + axis]
        frame[car, VEL + axis] = state[0, 18 + axis]
        frame[car, SPIN + axis] = state[0, 21 + axis]
        frame[car, PITCH + axis] = state[0, 33 + axis]
    frame[car, PITCH] *= -1  # this array alone has a positive pitch with the nose down
    frame[car, PRESENT], frame[car, GROUNDED] = 1, state[0, 8]
    frame[car, TOUCHED], frame[car, BOOST] = state[0, 9], state[0, 10]
    frame[car, CAN_DODGE], frame[car, FLIPPING], frame[car, JUMP_HELD] = 1, 0, 0
    set_axes(frame, car)
    return 0 if frame[car, GROUNDED] else 1 << car


@kernel
def read_arena(
    frame: Frame, pads: Floats, ball: Floats, first: Floats, last: Floats
) -> tuple[int, int]:
    """Fill a frame from the arrays of RocketSim's `get_gym_state`, which have nothing of jumps.

    Gives 1 for a goal of blue's or -1 for orange's, and a bit for each car that is not driving.
    """
    remember(frame)
    for pad in range(PAD_COUNT):
        frame[PADS, pad] = pads[0, pad]
    for axis in range(3):
        frame[BALL, POS + axis] = ball[0, axis]
        frame[BALL, VEL + axis] = ball[0, 7 + axis]
        frame[BALL, SPIN + axis] = ball[0, 10 + axis]
    aloft = _read_car(frame, first) | _read_car(frame, last)
    depth = frame[BALL, POS + 1]
    return int(depth > GOAL_LINE) - int(depth < -GOAL_LINE), aloft


# Places and courses on a frame. A point on the ground is x + iy.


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
