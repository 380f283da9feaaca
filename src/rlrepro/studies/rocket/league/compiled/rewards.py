"""A car's raw reward terms. Their weights, ramps and multipliers are set in presets."""

import math

from rlrepro.studies.rocket.league.compiled import kernel, subkernel
from rlrepro.studies.rocket.league.compiled.frame import (
    BALL,
    BEFORE,
    BOOST,
    GROUNDED,
    POS,
    PRESENT,
    TOUCHED,
    VEL,
    Frame,
    direction,
    flat,
    length,
    threat,
)
from rlrepro.studies.rocket.league.physics import BACK_WALL, TOP_SPEED

AERIAL_HEIGHT = 200.0  # a ball above this is out of reach of a car on its wheels
RESERVE = 100 / 3  # of boost; pay for keeping more draws the car away from the ball
CLIMB_RADIUS = 800.0  # along the ground, from the ball
TOUCH_TERMS = ("touch", "shot", "save", "aerial_touch")


@subkernel
def _climb(frame: Frame, car: int) -> float:
    """Height gained in the air towards a high ball. Chance alone seldom finds the touch."""
    z, ball_z = frame[car, POS + 2], frame[BALL, POS + 2]
    if frame[car, GROUNDED] or ball_z < max(AERIAL_HEIGHT, z):
        return 0.0
    nearness = 1 - length(flat(frame, BALL, POS) - flat(frame, car, POS)) / CLIMB_RADIUS
    return max(z - frame[BEFORE + car, POS + 2], 0.0) / 300 * max(nearness, 0.0)


@kernel
def step_terms(
    frame: Frame, car: int
) -> tuple[float, float, float, float, float, float, float, bool, bool, bool, bool]:
    """`speed_to_ball`, `ball_to_goal`, `alignment`, `goal_side`, `boost`, `keep_boost`, `climb`.

    Then whether the car is without boost, is in the air, touched the ball, and began the step as
    the last defender.
    """
    attack, rival, before = 1 - 2 * car, 1 - car, BEFORE + car
    at, ball = flat(frame, car, POS), flat(frame, BALL, POS)
    to_ball = direction(ball - at).conjugate()
    to_goal = direction(attack * BACK_WALL * 1.05j - ball)
    ahead = frame[rival, PRESENT] * max((at - ball).imag * attack, 0.0)
    collected = frame[before, PRESENT] * max(frame[car, BOOST] - frame[before, BOOST], 0.0)
    goal_side = frame[before, POS + 1] * attack < frame[BEFORE + BALL, POS + 1] * attack < 0
    return (
        (flat(frame, car, VEL) * to_ball).real / TOP_SPEED,
        (flat(frame, BALL, VEL) * to_goal.conjugate()).real / TOP_SPEED,
        ((to_goal * to_ball).real - 1) / 2,
        -min(ahead / BACK_WALL * 2, 1.0),
        collected / 100,
        math.sqrt(min(frame[car, BOOST] / RESERVE, 1.0)),  # the last drops are worth the most
        _climb(frame, car),
        frame[car, BOOST] < 1,
        frame[car, PRESENT] > frame[car, GROUNDED],
        frame[car, TOUCHED] > 0,
        goal_side and frame[BEFORE + rival, PRESENT] > 0,
    )


@kernel
def touch_terms(frame: Frame, car: int) -> tuple[float, float, float, float]:
    """`TOUCH_TERMS`, for a step in which the car touched the ball."""
    goal, change = (1 - 2 * car) * BACK_WALL * 1j, 0.0
    for axis in range(VEL, VEL + 3):
        change += (frame[BALL, axis] - frame[BEFORE + BALL, axis]) ** 2
    # By the change of velocity, so that resting against the ball earns nothing.
    strength, z = min(math.sqrt(change) / TOP_SPEED, 1.0), frame[BALL, POS + 2]
    aerial = not frame[car, GROUNDED] and z > AERIAL_HEIGHT
    return (
        strength,
        threat(frame, BALL, goal) - threat(frame, BEFORE + BALL, goal),
        threat(frame, BEFORE + BALL, -goal) - threat(frame, BALL, -goal),
        strength * min(z / 600, 1.0) if aerial else 0.0,
    )
