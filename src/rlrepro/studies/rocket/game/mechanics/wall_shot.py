"""Drive up a side wall, launch off it, and strike a ball that hangs beside it."""

import cmath
import math
from functools import partial

from rlrepro.studies.rocket.game.driving import dodge, fly, shortfall, steer
from rlrepro.studies.rocket.game.mechanics.routine import Moves, Routine, rehearse
from rlrepro.studies.rocket.game.physics import (
    GRAVITY,
    SIDE_WALL,
    STEP,
    Body,
    Car,
    Controls,
    View,
    predict_ball,
)
from rlrepro.studies.rocket.game.vectors import Vec

RAMP_SHORTCUT = 110.0  # the curve between floor and wall is this much shorter than a corner
JUMP_SPEED = 560.0  # away from the wall, with jump held
FARTHEST = 550.0  # from the wall


def offer(view: View) -> Routine | None:
    car, ball = view.car, view.ball
    if abs(ball.at.real) < SIDE_WALL - FARTHEST or ball.z + max(ball.rise, 0) ** 2 / 1300 < 600:
        return None
    gap = ball.at - car.at
    behind = gap.imag * view.attack > 200 and (gap / car.heading).real > 0.7 * abs(gap)
    able = car.grounded and car.speed > 500 and abs(gap) < 2600 and abs(ball.at.imag) < 3500
    return wall_shot if behind and able and ball.rise > -200 else None


def _unfolded(at: complex, z: float, side: float) -> complex:
    """A point on the floor or wall, with the wall laid flat beyond the floor."""
    return at + side * (z - min(z * 0.6, RAMP_SHORTCUT))


def _flight(ball: Body) -> float:
    """Seconds from leaving the wall until the car is level with the ball."""
    return 0.1 + max(SIDE_WALL - abs(ball.at.real) - 60, 50) / JUMP_SPEED


def _route(car: Car, ball: Body, side: float) -> complex:
    """From the car to the spot on the wall beside the ball, raised by the fall after the jump."""
    height = ball.z + GRAVITY / 2 * _flight(ball) ** 2
    spot = _unfolded(
        complex(side * SIDE_WALL, ball.at.imag - 70 * math.copysign(1, ball.at.imag - car.at.imag)),
        height,
        side,
    )
    return spot - _unfolded(car.at, car.z, side)


def _intercepts(car: Car, path: list[Body], side: float) -> list[int]:
    """The steps at which the ball is beside the wall and in reach."""
    found = []
    for steps, ball in enumerate(path, 1):
        seconds, route = steps * STEP, _route(car, ball, side)
        beside = ball.at.real * side > SIDE_WALL - FARTHEST and abs(ball.at.imag) < 3900
        driving = seconds - _flight(ball)
        on_wall = ball.z > 450 and driving > 0.2
        pace = min(car.speed + 500 * driving, 2100 if car.boost > 20 else 1250)
        if beside and on_wall and abs(route) < pace * seconds:
            found.append(steps)
    return found


def wall_shot(view: View) -> Moves:
    side = math.copysign(1, view.ball.at.real)
    path = predict_ball(view.ball, 2.4)
    plans = [
        partial(_shoot, ball=path[steps - 1], steps=steps, side=side)
        for steps in _intercepts(view.car, path, side)[:14:2]
    ]
    if not plans:
        return False
    return (yield from next((plan for plan in plans if rehearse(view, plan)[0]), plans[0])(view))


def _shoot(view: View, ball: Body, steps: int, side: float) -> Moves:
    """Meet `ball`, a predicted state, in `steps` steps."""
    while steps * STEP > _flight(ball) + STEP / 2 or view.car.upright > 0.1:
        car = view.car
        if steps < 2:
            return False
        nose, route = car.forward, _route(car, ball, side)
        heading = complex(
            side * math.copysign(math.hypot(nose.x, nose.z), nose.x * side + nose.z), nose.y
        )
        yield steer(car, cmath.phase(route / heading), (abs(route) - 40) / (steps * STEP))
        steps -= 1
    target = ball.pos - Vec(0, 60 * view.attack, 0)
    for step in range(steps + 3):
        car, seconds = view.car, max(steps - step, 1) * STEP
        gap = car.local(view.ball.pos - car.pos)
        if step < min(3, steps - 2) or step == 0:
            yield Controls(throttle=1.0, jump=True)
        elif abs(gap) < 260 and not car.state.last_controls.jump:
            yield dodge(gap.flat)
        else:
            yield fly(car, shortfall(car, target, seconds), seconds)
        if view.touched:
            return view.ball.motion.imag * view.attack > ball.motion.imag * view.attack + 500
    return False
