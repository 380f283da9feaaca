"""The starts of `game.starts`, and a drill for each mechanic: a start in which it can pay."""

import cmath
from collections.abc import Callable

import RocketSim as rs  # noqa: N813
from numpy.random import Generator

from rlrepro.studies.rocket.game import starts as first_starts
from rlrepro.studies.rocket.game.physics import BACK_WALL, Body, Start
from rlrepro.studies.rocket.game.starts import angle, ball_at, car_at, point, posed_car
from rlrepro.studies.rocket.game.vectors import Vec, direction
from rlrepro.studies.rocket.scenarios import SCENARIOS

GOAL = BACK_WALL * 1j  # the one that blue attacks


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


def _lob(rng: Generator) -> Start:
    """A high shot at blue's goal, with the rival too far upfield to follow it in."""
    start = SCENARIOS["aerial_save"].start(rng)
    at = Body(start.ball).at
    return Start(start.ball, [*start.cars, _facing(at + point(rng, 800, 400) + 2000j, at, 0)])


def _beside_wall(rng: Generator) -> Start:
    """The ball hangs by a side wall in the rival's half, and the rival waits for it to drop."""
    start = SCENARIOS["wall_shot"].start(rng)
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
    "aerial_save": _lob,
    "wall_shot": _beside_wall,
    "recovery": _tumbling,
}
STARTS = (*first_starts.STARTS, *DRILLS)


def draw_start(name: str, rng: Generator, cars: int) -> Start:
    """Without a rival, a drill is played alone."""
    if name not in DRILLS:
        return first_starts.STARTS[name](rng, cars)
    start = DRILLS[name](rng)
    return Start(start.ball, start.cars[:cars])
