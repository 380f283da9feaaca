"""Controllers that the bots and the mechanics share."""

import cmath
import math
from collections.abc import Callable, Generator

from rlrepro.studies.rocket.league.physics import (
    AIR_BOOST,
    GRAVITY,
    TOP_SPEED,
    UP,
    Body,
    Car,
    Controls,
    Vec,
    View,
    clip,
)

# Yields the controls of each step, and returns whether it did what it set out to do.
Moves = Generator[Controls, None, bool]
Routine = Callable[[View], Moves]


def drive(car: Car, target: complex, speed: float = TOP_SPEED) -> Controls:
    """Head for a point on the floor at up to `speed`."""
    return steer(car, cmath.phase((target - car.at) / car.heading), speed)


def steer(car: Car, turn: float, speed: float = TOP_SPEED) -> Controls:
    """Turn `turn` radians to the right, sliding if that is sharp and boosting if it is slight."""
    short = speed - car.speed
    return Controls(
        throttle=clip(short / 100, 0.02) if short > -150 else -1.0,
        steer=clip(3 * turn),
        boost=abs(turn) < 0.35 and short > (40 if car.speed > 1200 else 300) and car.grounded,
        handbrake=abs(turn) > 1.7 and car.speed > 500 and car.upright > 0.9,
    )


def orient(car: Car, forward: Vec, up: Vec) -> Controls:
    """In the air, turn the nose to `forward` and the roof as near to `up` as that allows."""
    nose = forward.unit()
    right = up.cross(nose).unit()
    roof, now = nose.cross(right), (car.forward, car.right, car.up)
    # The rotation between two frames: its axis scaled by twice the sine, and its cosine.
    axis = Vec(0, 0, 0) + now[0].cross(nose) + now[1].cross(right) + now[2].cross(roof)
    cosine = (now[0].dot(nose) + now[1].dot(right) + now[2].dot(roof) - 1) / 2
    error = car.local(axis.unit() * math.atan2(abs(axis) / 2, cosine))
    spin = car.local(car.spin)
    return Controls(
        throttle=1.0,
        roll=clip(0.25 * spin.x - 2.2 * error.x),
        pitch=clip(0.8 * spin.y - 5.0 * error.y),
        yaw=clip(5.0 * error.z - 0.95 * spin.z),
    )


def shortfall(car: Car, target: Vec, seconds: float) -> Vec:
    """By how much the car would miss `target` after falling freely for `seconds`."""
    return target - car.pos - car.vel * seconds + UP * (GRAVITY / 2 * seconds**2)


def fly(car: Car, miss: Vec, seconds: float) -> Controls:
    """Point the nose along a shortfall, and boost as much as closing it in `seconds` takes."""
    controls = orient(car, miss if abs(miss) > 30 else car.forward, car.up)
    ahead = miss.dot(car.forward)
    controls.boost = ahead > 0.7 * abs(miss) and ahead > 0.15 * AIR_BOOST * seconds**2
    return controls


def dodge(towards: complex) -> Controls:
    """The second press of jump, with the stick towards a direction in the car's frame."""
    scale = max(abs(towards.real), abs(towards.imag)) or 1.0
    return Controls(throttle=1.0, jump=True, pitch=-towards.real / scale, yaw=towards.imag / scale)


def meeting_point(car: Car, ball: Body) -> complex:
    """Roughly where a rolling ball will be when the car gets there."""
    gap = ball.at - car.at
    distance = abs(gap) or 1.0
    fleeing = (ball.motion * gap.conjugate()).real / distance
    closing = max(max(car.speed, 1200.0) - fleeing, 600.0)
    ahead = ball.at + ball.motion * min(max(distance - 150, 0.0) / closing, 1.5)
    return complex(clip(ahead.real, -4000, 4000), clip(ahead.imag, -5100, 5100))
