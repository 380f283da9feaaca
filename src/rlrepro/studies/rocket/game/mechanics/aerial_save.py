"""Fly into a high shot: predict the ball for 2 s, pick an intercept, and take off fast."""

import math
from functools import partial

from rlrepro.studies.rocket.game.driving import drive, fly, shortfall
from rlrepro.studies.rocket.game.mechanics.routine import Moves, Routine, rehearse
from rlrepro.studies.rocket.game.physics import (
    AIR_BOOST,
    BACK_WALL,
    BOOST_PER_SECOND,
    GOAL_HALF_WIDTH,
    GRAVITY,
    STEP,
    Body,
    Car,
    Controls,
    View,
    predict_ball,
)
from rlrepro.studies.rocket.game.vectors import UP, Vec

HORIZON = 2.0
JUMP = 292.0  # uu/s from a press of jump; holding it for 0.2 s adds as much again
LOWEST = 300.0  # a lower ball needs no aerial


def offer(view: View) -> Routine | None:
    car, ball = view.car, view.ball
    closing = -ball.motion.imag * view.attack
    depth = ball.at.imag * view.attack
    if closing < 500 or depth + BACK_WALL > closing * HORIZON or car.at.imag * view.attack > depth:
        return None
    seconds = (depth + BACK_WALL) / closing
    on_target = abs(ball.at.real + ball.motion.real * seconds) < GOAL_HALF_WIDTH + 100
    high = ball.z + ball.rise * seconds - GRAVITY / 2 * seconds**2 > 200
    able = car.grounded and car.upright > 0.9 and car.boost > 15
    return aerial_save if on_target and high and able else None


def _lift(seconds: float, double: bool) -> float:
    """The height that the jumps add by then."""
    return JUMP * (seconds + max(seconds - 0.1, 0) + double * max(seconds - 4 * STEP, 0))


def _effort(car: Car, miss: Vec, seconds: float) -> float:
    """The share of full boost that closing `miss` takes, after turning the nose along it."""
    turn = math.acos(max(-1.0, min(1.0, miss.unit().dot(car.forward))))
    burn = max(seconds - 0.4 * math.sqrt(turn), 1e-3)
    fuel = min(burn, car.boost / BOOST_PER_SECOND + 1e-3)
    return max(abs(miss) - 60, 0) / (AIR_BOOST * fuel * (burn - fuel / 2))


def _intercept(view: View, path: list[Body]) -> tuple[float, int, bool]:
    """The effort and step of the easiest intercept, and whether it takes a second jump."""
    car = view.car
    options = [(math.inf, 0, False)]
    for steps, ball in enumerate(path, 1):
        if ball.at.imag * view.attack < -BACK_WALL:
            break
        if ball.z > LOWEST and steps > 5:
            seconds = steps * STEP
            miss = shortfall(car, _contact(view, ball), seconds)
            for double in (False, True):
                effort = _effort(car, miss - UP * _lift(seconds, double), seconds)
                options.append((effort, steps, double))
    return min(options)


def _contact(view: View, ball: Body) -> Vec:
    return ball.pos - Vec(0, 50 * view.attack, 20)  # on the goal's side of the ball


def aerial_save(view: View) -> Moves:
    path = predict_ball(view.ball, HORIZON)
    while True:
        effort, steps, double = _intercept(view, path)
        if not steps or abs(view.ball.pos - path[0].pos) > 450:  # too late, or deflected
            return False
        ball = path[steps - 1]
        flight = partial(_take_off, target=_contact(view, ball), steps=steps, double=double)
        if effort < 0.4 or (effort < 1.5 and rehearse(view, flight)[0]):
            return (yield from flight(view))
        yield drive(view.car, ball.at, 0.7 * abs(ball.at - view.car.at) / (steps * STEP))
        del path[0]


def _take_off(view: View, target: Vec, steps: int, double: bool) -> Moves:
    """A fast aerial: boost and tilt during a held jump, and jump again at once if need be."""
    before = view.ball.motion.imag
    for step in range(steps + 2):
        seconds = max(steps - step, 1) * STEP
        miss = shortfall(view.car, target, seconds)
        if step < 3:
            miss -= UP * (JUMP * seconds * ((step == 0) + (3 - step) / 3 * 0.9))
        if double and step <= 4:
            miss -= UP * (JUMP * (seconds - (4 - step) * STEP))
        controls = fly(view.car, miss, seconds)
        controls.jump = step < 3
        if double and step == 4:  # the stick must be centred, or the jump becomes a dodge
            controls = Controls(jump=True, boost=controls.boost)
        yield controls
        if view.touched:
            return view.ball.motion.imag / before < 0.5
    return False
