"""Blue's raw reward terms. Their weights, ramps and multipliers are set in presets."""

import math

from rlrepro.studies.rocket.league.compiled import kernel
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
    threat,
)
from rlrepro.studies.rocket.league.physics import BACK_WALL, TOP_SPEED

GOAL = BACK_WALL * 1j
AERIAL_HEIGHT = 200.0  # a ball above this is out of reach of a car on its wheels
TOUCH_TERMS = ("touch", "shot", "save", "aerial_touch")


@kernel
def step_terms(frame: Frame) -> tuple[float, float, float, float, float, bool, bool]:
    """`speed_to_ball`, `ball_to_goal`, `alignment`, `goal_side` and `boost`.

    Then whether the car touched the ball, and whether it began the step as the last defender.
    """
    at, ball = flat(frame, 0, POS), flat(frame, BALL, POS)
    to_ball, to_goal = direction(ball - at).conjugate(), direction(GOAL * 1.05 - ball)
    ahead = frame[1, PRESENT] * max((at - ball).imag, 0.0)
    collected = frame[BEFORE, PRESENT] * max(frame[0, BOOST] - frame[BEFORE, BOOST], 0.0)
    goal_side = frame[BEFORE, POS + 1] < frame[BEFORE + BALL, POS + 1] < 0
    return (
        (flat(frame, 0, VEL) * to_ball).real / TOP_SPEED,
        (flat(frame, BALL, VEL) * to_goal.conjugate()).real / TOP_SPEED,
        ((to_goal * to_ball).real - 1) / 2,
        -min(ahead / BACK_WALL * 2, 1.0),
        collected / 100,
        frame[0, TOUCHED] > 0,
        goal_side and frame[BEFORE + 1, PRESENT] > 0,
    )


@kernel
def touch_terms(frame: Frame) -> tuple[float, float, float, float]:
    """`TOUCH_TERMS`, for a step in which the car touched the ball."""
    change = 0.0
    for axis in range(VEL, VEL + 3):
        change += (frame[BALL, axis] - frame[BEFORE + BALL, axis]) ** 2
    # By the change of velocity, so that resting against the ball earns nothing.
    strength, z = min(math.sqrt(change) / TOP_SPEED, 1.0), frame[BALL, POS + 2]
    aerial = not frame[0, GROUNDED] and z > AERIAL_HEIGHT
    return (
        strength,
        threat(frame, BALL, GOAL) - threat(frame, BEFORE + BALL, GOAL),
        threat(frame, BEFORE + BALL, -GOAL) - threat(frame, BALL, -GOAL),
        strength * min(z / 600, 1.0) if aerial else 0.0,
    )
