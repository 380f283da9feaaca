"""Seeded starts: of open play, and a drill for each mechanic, in which it can pay."""

import cmath
import math
from collections.abc import Callable

import RocketSim as rs  # noqa: N813
from numpy.random import Generator

from rlrepro.studies.rocket.league.physics import (
    BACK_WALL,
    BALL_REST,
    CAR_REST,
    GRAVITY,
    SIDE_WALL,
    Body,
    Start,
    Vec,
    clip,
    direction,
)

KICKOFF_SPOTS = rs.RLConst.CAR_SPAWN_LOCATIONS_SOCCAR  # x, y and yaw, for blue
GOAL = BACK_WALL * 1j  # the one that blue attacks


def ball_at(
    at: complex, motion: complex = 0j, z: float = BALL_REST, rise: float = 0.0
) -> rs.BallState:
    if z > BALL_REST and not motion and not rise:
        rise = -1.0  # a ball with no velocity is asleep, and would hang in the air
    return rs.BallState(pos=rs.Vec(at.real, at.imag, z), vel=rs.Vec(motion.real, motion.imag, rise))


def car_at(at: complex, yaw: float, speed: float = 0.0, boost: float = 100 / 3) -> rs.CarState:
    return posed_car(Vec.above(at, CAR_REST), Vec.above(cmath.rect(speed, yaw)), (yaw, 0, 0), boost)


def posed_car(pos: Vec, vel: Vec, angles: tuple[float, float, float], boost: float) -> rs.CarState:
    """A car turned by yaw, pitch and roll."""
    state = rs.CarState(pos=rs.Vec(pos.x, pos.y, pos.z), vel=rs.Vec(vel.x, vel.y, vel.z))
    state.rot_mat = rs.Angle(*angles).as_rot_mat()
    state.boost = boost
    state.is_on_ground = pos.z == CAR_REST
    return state


def point(rng: Generator, width: float, length: float) -> complex:
    return complex(rng.uniform(-width, width), rng.uniform(-length, length))


def angle(rng: Generator) -> float:
    return rng.uniform(-math.pi, math.pi)


def sign(rng: Generator) -> int:
    return 1 if rng.random() < 0.5 else -1


def kickoff(rng: Generator, cars: int) -> Start:
    """One of the game's five kickoffs. Each car is nudged, or there would be only five games."""
    x, y, yaw = KICKOFF_SPOTS[rng.integers(len(KICKOFF_SPOTS))]
    spots = [(complex(x, y), yaw), (-complex(x, y), yaw - math.pi)][:cars]
    return Start(
        ball_at(0j),
        [car_at(at + point(rng, 100, 100), yaw + rng.uniform(-0.1, 0.1)) for at, yaw in spots],
    )


def _car_apart(rng: Generator, taken: list[complex]) -> rs.CarState:
    while True:
        at = point(rng, 3200, 4200)
        if all(abs(at - other) > 400 for other in taken):
            taken.append(at)
            return car_at(at, angle(rng), rng.uniform(0, 1000), rng.uniform(0, 100))


def anywhere(rng: Generator, cars: int) -> Start:
    """The ball and the cars anywhere and moving any way. One ball in four is in the air."""
    at = point(rng, 3000, 3800)
    z = rng.uniform(150, 700) if rng.random() < 0.25 else BALL_REST
    ball = ball_at(at, cmath.rect(rng.uniform(0, 700), angle(rng)), z)
    taken = [at]
    return Start(ball, [_car_apart(rng, taken) for _ in range(cars)])


def behind_ball(rng: Generator, cars: int) -> Start:
    """Blue is close behind a slow ball in the half that it attacks."""
    at = point(rng, 1800, 2000) + 2000j
    line = direction(BACK_WALL * 1j - at) * cmath.rect(1, rng.uniform(-0.9, 0.9))
    spot = at - line * rng.uniform(400, 1600)
    spot = complex(clip(spot.real, -3400, 3400), spot.imag)
    yaw = cmath.phase(line) + rng.uniform(-0.8, 0.8)
    blue = car_at(spot, yaw, rng.uniform(0, 1200), rng.uniform(0, 100))
    ball = ball_at(at, cmath.rect(rng.uniform(0, 300), angle(rng)))
    return Start(ball, [blue, *(_car_apart(rng, [at, spot]) for _ in range(cars - 1))])


def _falling_to(rng: Generator, at: complex, height: float, seconds: float) -> rs.BallState:
    """A ball in the air that will be at this place and height after `seconds`."""
    motion, z = cmath.rect(rng.uniform(0, 500), angle(rng)), rng.uniform(150, 900)
    return ball_at(at - motion * seconds, motion, z, (height - z) / seconds + GRAVITY / 2 * seconds)


def lofted(rng: Generator, cars: int) -> Start:
    """Each car drives from its own side to where a ball will be within reach of a jump or two.

    Orange is late by up to its own time again, so that the ball is often uncontested.
    """
    at, seconds = point(rng, 2200, 2400), rng.uniform(0.7, 1.5)
    states = []
    for goal, latest in ((GOAL, 1.2), (-GOAL, 2.0))[:cars]:
        line = direction(goal - at) * cmath.rect(1, rng.uniform(-0.7, 0.7))
        speed = rng.uniform(800, 1400)
        spot = at - line * speed * seconds * rng.uniform(1, latest)
        spot = complex(clip(spot.real, -3300, 3300), clip(spot.imag, -4300, 4300))
        yaw = cmath.phase(at - spot) + rng.uniform(-0.2, 0.2)
        states.append(car_at(spot, yaw, speed, rng.uniform(20, 100)))
    return Start(_falling_to(rng, at, rng.uniform(220, 500), seconds), states)


def flying(rng: Generator, cars: int) -> Start:
    """Blue has taken off for a high ball, and will meet it or just miss it if it does nothing."""
    at, height, seconds = point(rng, 2200, 2400), rng.uniform(400, 900), rng.uniform(0.5, 1.0)
    line = direction(GOAL - at) * cmath.rect(1, rng.uniform(-0.7, 0.7))
    motion, z = line * rng.uniform(700, 1300), height * rng.uniform(0.3, 0.7)
    rise = (height - rng.uniform(0, 250) - z) / seconds + GRAVITY / 2 * seconds
    spot = at - motion * seconds + point(rng, 120, 120)
    angles = cmath.phase(line), rng.uniform(0.2, 1.0), 0.0
    blue = posed_car(Vec.above(spot, z), Vec.above(motion, rise), angles, rng.uniform(30, 100))
    others = [_car_apart(rng, [at, spot]) for _ in range(cars - 1)]
    return Start(_falling_to(rng, at, height, seconds), [blue, *others])


def lob(rng: Generator) -> Start:
    """A high shot at the goal in which blue stands."""
    seconds = rng.uniform(1.5, 1.9)
    at, mouth = point(rng, 1500, 500) - 2000j, rng.uniform(-650, 650) - BACK_WALL * 1j
    z, height = rng.uniform(150, 500), rng.uniform(350, 520)
    rise = (height - z) / seconds + GRAVITY / 2 * seconds
    spot = point(rng, 500, 150) - 4900j
    car = car_at(spot, cmath.phase(at - spot) + rng.uniform(-0.6, 0.6), rng.uniform(0, 400), 60)
    return Start(ball_at(at, (mouth - at) / seconds * 1.025, z, rise), [car])


def beside_wall(rng: Generator) -> Start:
    """The ball hangs by a side wall, and blue drives towards it."""
    side = sign(rng)
    at = complex(side * (SIDE_WALL - rng.uniform(170, 330)), rng.uniform(-1000, 1000))
    motion = complex(-side * rng.uniform(0, 60), rng.uniform(0, 300))
    spot = at - complex(side * rng.uniform(700, 1200), rng.uniform(900, 1400))
    yaw = cmath.phase(at - spot) + rng.uniform(-0.2, 0.2)
    ball = ball_at(at, motion, rng.uniform(500, 750), rng.uniform(450, 700))
    return Start(ball, [car_at(spot, yaw, rng.uniform(900, 1400), 70)])


def _facing(at: complex, target: complex, speed: float, boost: float = 0.0) -> rs.CarState:
    return car_at(at, cmath.phase(target - at), speed, boost)


def _breakaway(rng: Generator) -> Start:
    """The rival is about to shoot at an open goal, and blue is coming up fast behind it."""
    at = point(rng, 1200, 400) - 2800j
    line = direction(-GOAL - at)
    spot = at - line * rng.uniform(1300, 1800)
    own = spot - line * cmath.rect(rng.uniform(900, 1400), rng.uniform(-1, 1))
    blue = _facing(own, spot + line * 400, rng.uniform(1500, 2000), 100)
    return Start(ball_at(at), [blue, _facing(spot, at, rng.uniform(300, 700))])


def _challenged(rng: Generator) -> Start:
    """Blue carries the ball towards the goal, and the rival drives out to take it."""
    at = point(rng, 1200, 500) + 2500j
    line = direction(GOAL - at)
    heading, speed = line * cmath.rect(1, rng.uniform(-0.1, 0.1)), rng.uniform(700, 1100)
    spot = at + heading * complex(rng.uniform(-20, 45), rng.uniform(-20, 20))
    ball = ball_at(spot, heading * speed + point(rng, 20, 20), 151)
    post = at + line * rng.uniform(2400, 3000) + point(rng, 150, 0)
    rival = _facing(post, at, rng.uniform(300, 900))
    return Start(ball, [car_at(at, cmath.phase(heading), speed, 60), rival])


def _lobbed(rng: Generator) -> Start:
    """A high shot at blue's goal, with the rival too far upfield to follow it in."""
    start = lob(rng)
    at = Body(start.ball).at
    return Start(start.ball, [*start.cars, _facing(at + point(rng, 800, 400) + 2000j, at, 0)])


def _waiting_by_wall(rng: Generator) -> Start:
    """The ball hangs by a side wall in the rival's half, and the rival waits for it to drop."""
    start = beside_wall(rng)
    for state in (start.ball, *start.cars):
        state.pos.y += 2200
    at = Body(start.ball).at
    inwards = -1 if at.real > 0 else 1
    spot = at + cmath.rect(rng.uniform(2000, 3000), inwards * rng.uniform(-1, 0)) * inwards
    return Start(start.ball, [*start.cars, _facing(spot, at, rng.uniform(0, 500))])


def _tumbling(rng: Generator) -> Start:
    """Blue falls out of control towards a loose ball, with the rival in pursuit."""
    at = point(rng, 1500, 800) + 2500j
    line = direction(GOAL - at)
    above = at - line * rng.uniform(1500, 2200) + point(rng, 200, 0)
    pos = Vec.above(above, rng.uniform(300, 600))
    vel = Vec.above(line * rng.uniform(700, 1100), rng.uniform(0, 200))
    car = posed_car(pos, vel, (angle(rng), rng.uniform(-1.5, 1.5), angle(rng)), 30)
    car.ang_vel.x, car.ang_vel.y, car.ang_vel.z = rng.uniform(-2.5, 2.5, 3).tolist()
    spot = at - line * cmath.rect(rng.uniform(3700, 4500), rng.uniform(-0.4, 0.4))
    return Start(ball_at(at), [car, _facing(spot, at, rng.uniform(0, 400))])


DRILLS: dict[str, Callable[[Generator], Start]] = {
    "bump": _breakaway,
    "flick": _challenged,
    "aerial_save": _lobbed,
    "wall_shot": _waiting_by_wall,
    "recovery": _tumbling,
}
_OPEN_PLAY = {start.__name__: start for start in (kickoff, anywhere, behind_ball, lofted, flying)}
STARTS = (*_OPEN_PLAY, *DRILLS)


def draw_start(name: str, rng: Generator, cars: int) -> Start:
    """Without a rival, a drill is played alone."""
    if name not in DRILLS:
        return _OPEN_PLAY[name](rng, cars)
    start = DRILLS[name](rng)
    return Start(start.ball, start.cars[:cars])
