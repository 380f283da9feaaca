"""The mechanics that strike the ball: the flick, the aerial save and the wall shot."""

import cmath
import math
from collections.abc import Sequence
from functools import partial

from rlrepro.studies.rocket.league.driving import (
    Moves,
    Routine,
    dodge,
    drive,
    fly,
    shortfall,
    steer,
)
from rlrepro.studies.rocket.league.physics import (
    AIR_BOOST,
    BACK_WALL,
    BOOST_PER_SECOND,
    GOAL_HALF_WIDTH,
    GRAVITY,
    SIDE_WALL,
    STEP,
    TICK_SKIP,
    UP,
    Body,
    Car,
    Controls,
    Vec,
    View,
    clip,
    new_arena,
    predict_ball,
)


def rehearse(view: View, routine: Routine) -> bool:
    """Whether a routine works on a copy of the car and the ball.

    Contacts are too sensitive to plan by formula, so a mechanic tries a few timings this way.
    """
    arena = new_arena()
    car = arena.add_car(0)
    arena.ball.set_state(view.ball.state)
    car.set_state(view.car.state)
    copy = View(view.attack, view.goal, Car(car.get_state()), Body(arena.ball.get_state()))
    moves, last_touch = routine(copy), None
    while True:
        try:
            car.set_controls(next(moves))
        except StopIteration as end:
            return end.value
        arena.step(TICK_SKIP)
        copy.car, copy.ball = Car(car.get_state()), Body(arena.ball.get_state())
        hit = copy.car.state.ball_hit_info
        touch = hit.tick_count_when_hit if hit.is_valid else None
        copy.touched, last_touch = touch not in (None, last_touch), touch


# Launch a ball that the car is carrying on its roof: the standard flick, musty and turtle.

BONNET = 57.0  # uu ahead of the car's centre
FOLLOW_THROUGH = 6  # steps after the dodge in which the car can still hit the ball
LONGEST_DRIBBLE = 15  # steps


def offer_flick(view: View) -> Routine | None:
    car, ball = view.car, view.ball
    if not 135 < ball.z < 185 or car.z > 25 or not car.grounded or abs(ball.rise) > 200:
        return None
    gap = (ball.at - car.at) / car.heading
    if not (-40 < gap.real < 75 and abs(gap.imag) < 40) or abs(ball.motion - car.motion) > 200:
        return None
    return turtle if abs(gap.imag) > 14 else standard if gap.real > 5 else musty


def _off_bonnet(view: View) -> tuple[complex, complex]:
    """The ball's place and speed relative to the bonnet."""
    car, ball = view.car, view.ball
    return (ball.at - car.at) / car.heading - BONNET, (ball.motion - car.motion) / car.heading


def _settled(view: View) -> bool:
    error, drift = _off_bonnet(view)
    return error.real > -10 and abs(drift) < 90


def _dribble(view: View) -> Controls:
    """Work the ball forwards onto the bonnet."""
    error, drift = _off_bonnet(view)
    speed = view.car.speed
    push = 30 * error.real + 10 * drift.real + 4 * BONNET  # uu/s²
    return Controls(
        throttle=clip(push / max(1600 - speed, 200), 0.02) if push > -200 else 0.0,
        steer=clip((error.imag + 0.12 * drift.imag) / 100),
        boost=push > 1900 - speed,
    )


def _timing(hold: int, wait: int, stick: float, **tilt: float) -> list[Controls]:
    """Hold jump and then wait, tilting all along, and dodge with the stick at `stick`."""
    jump = [Controls(throttle=1.0, jump=step < hold, **tilt) for step in range(hold + wait)]
    return [*jump, Controls(jump=True, pitch=stick), *[Controls()] * FOLLOW_THROUGH]


def _throw(view: View, timing: Sequence[Controls]) -> Moves:
    before, heading = abs(view.ball.vel), view.car.heading
    struck = False
    for step, controls in enumerate(timing):
        yield controls
        struck |= view.touched and step >= len(timing) - FOLLOW_THROUGH - 1
    ball = view.ball
    apex = ball.z + max(ball.rise, 0) ** 2 / (2 * GRAVITY)
    straight = (ball.motion / heading).real > 0.9 * abs(ball.motion)
    return struck and abs(ball.vel) > before + 450 and apex > 300 and straight


def _flick(view: View, timings: Sequence[Sequence[Controls]]) -> Moves:
    """Dribble until a throw works in rehearsal. If time or the ball runs out, throw anyway."""
    throws = [partial(_throw, timing=timing) for timing in timings]
    for step in range(LONGEST_DRIBBLE + 1):
        last_chance = step == LONGEST_DRIBBLE or view.ball.z < 135
        if last_chance or _settled(view):
            for throw in throws:
                if rehearse(view, throw):
                    return (yield from throw(view))
        if last_chance:
            break
        yield _dribble(view)
    return (yield from throws[0](view))


def standard(view: View) -> Moves:
    """Jump with the ball over the bonnet and flip forwards through it."""
    return _flick(view, [_timing(3, wait, -1) for wait in (2, 1, 3)])


def musty(view: View) -> Moves:
    """Jump, tip the nose down past the vertical, and flip backwards to scoop the ball forwards."""
    timings = ((3, 7), (3, 8), (2, 7), (3, 9), (3, 10))
    return _flick(view, [_timing(hold, wait, 1, pitch=-1) for hold, wait in timings])


def turtle(view: View) -> Moves:
    """Jump, roll onto the back beneath the ball, and dodge so that the underside throws it."""
    timings = [_timing(3, wait, -1, roll=roll) for wait in (5, 7, 9) for roll in (1, -1)]
    return _flick(view, timings)


# Fly into a high shot: predict the ball for 2 s, pick an intercept, and take off fast.

SAVE_HORIZON = 2.0
JUMP = 292.0  # uu/s from a press of jump; holding it for 0.2 s adds as much again
LOWEST_SAVE = 300.0  # a lower ball needs no aerial


def offer_aerial_save(view: View) -> Routine | None:
    car, ball = view.car, view.ball
    closing = -ball.motion.imag * view.attack
    depth = ball.at.imag * view.attack
    if (
        closing < 500
        or depth + BACK_WALL > closing * SAVE_HORIZON
        or car.at.imag * view.attack > depth
    ):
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
        if ball.z > LOWEST_SAVE and steps > 5:
            seconds = steps * STEP
            miss = shortfall(car, _contact(view, ball), seconds)
            for double in (False, True):
                effort = _effort(car, miss - UP * _lift(seconds, double), seconds)
                options.append((effort, steps, double))
    return min(options)


def _contact(view: View, ball: Body) -> Vec:
    return ball.pos - Vec(0, 50 * view.attack, 20)  # on the goal's side of the ball


def aerial_save(view: View) -> Moves:
    path = predict_ball(view.ball, SAVE_HORIZON)
    while True:
        effort, steps, double = _intercept(view, path)
        if not steps or abs(view.ball.pos - path[0].pos) > 450:  # too late, or deflected
            return False
        ball = path[steps - 1]
        flight = partial(_take_off, target=_contact(view, ball), steps=steps, double=double)
        if effort < 0.4 or (effort < 1.5 and rehearse(view, flight)):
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


# Drive up a side wall, launch off it, and strike a ball that hangs beside it.

RAMP_SHORTCUT = 110.0  # the curve between floor and wall is this much shorter than a corner
WALL_JUMP = 560.0  # away from the wall, with jump held
WALL_REACH = 550.0  # from the wall


def offer_wall_shot(view: View) -> Routine | None:
    car, ball = view.car, view.ball
    if abs(ball.at.real) < SIDE_WALL - WALL_REACH or ball.z + max(ball.rise, 0) ** 2 / 1300 < 600:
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
    return 0.1 + max(SIDE_WALL - abs(ball.at.real) - 60, 50) / WALL_JUMP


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
        beside = ball.at.real * side > SIDE_WALL - WALL_REACH and abs(ball.at.imag) < 3900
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
    return (yield from next((plan for plan in plans if rehearse(view, plan)), plans[0])(view))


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
