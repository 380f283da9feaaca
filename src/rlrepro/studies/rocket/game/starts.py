"""Seeded positions from which play starts."""

import cmath
import math
from collections.abc import Callable

import RocketSim as rs  # noqa: N813
from numpy.random import Generator

from rlrepro.studies.rocket.game.physics import BACK_WALL, BALL_REST, CAR_REST, Start
from rlrepro.studies.rocket.game.vectors import Vec, clip, direction

KICKOFF_SPOTS = rs.RLConst.CAR_SPAWN_LOCATIONS_SOCCAR  # x, y and yaw, for blue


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


STARTS: dict[str, Callable[[Generator, int], Start]] = {
    "kickoff": kickoff,
    "anywhere": anywhere,
    "behind_ball": behind_ball,
}
