"""RocketSim's arena, and the ball and cars as a driver sees them.

Lengths are in the game's unreal units (uu, about a centimetre). Blue attacks towards +y.
A point on the ground is a complex number, x + iy, which Python does faster than a vector. Dividing
an offset by a car's heading puts it in the car's frame: real is ahead, imaginary is to the right.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import RocketSim as rs  # noqa: N813

from rlrepro.studies.rocket import meshes

TICK_SKIP = 8
STEPS_PER_SECOND = 120 // TICK_SKIP
STEP = 1 / STEPS_PER_SECOND
RESPAWN_STEPS = 3 * STEPS_PER_SECOND

SIDE_WALL, BACK_WALL, CEILING = 4096.0, 5120.0, 2048.0
GOAL_HALF_WIDTH, GOAL_HEIGHT = 893.0, 643.0
BALL_RADIUS, BALL_REST, CAR_REST = 91.25, 93.15, 17.0
GOAL_LINE = 5124.25 + BALL_RADIUS  # the whole ball has to cross
TOP_SPEED = 2300.0
GRAVITY, GROUND_BOOST, AIR_BOOST = 650.0, 991.7, 1058.3  # uu/s²
BOOST_PER_SECOND = 100 / 3

Controls: TypeAlias = rs.CarControls


@dataclass(slots=True)
class Vec:
    x: float
    y: float
    z: float

    @classmethod
    def above(cls, point: complex, z: float = 0.0) -> "Vec":
        return cls(point.real, point.imag, z)

    @property
    def flat(self) -> complex:
        return complex(self.x, self.y)

    def __add__(self, other: "Vec") -> "Vec":
        return Vec(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: "Vec") -> "Vec":
        return Vec(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, factor: float) -> "Vec":
        return Vec(self.x * factor, self.y * factor, self.z * factor)

    def __abs__(self) -> float:
        return math.sqrt(self.dot(self))

    def dot(self, other: "Vec") -> float:
        return self.x * other.x + self.y * other.y + self.z * other.z

    def cross(self, other: "Vec") -> "Vec":
        return Vec(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )

    def unit(self) -> "Vec":
        return self * (1 / (abs(self) or 1.0))


UP = Vec(0.0, 0.0, 1.0)


def direction(offset: complex) -> complex:
    """The unit vector along `offset`, or along x if it has no length.

    >>> direction(3 + 4j), direction(0j)
    ((0.6+0.8j), (1+0j))
    """
    return offset / abs(offset) if offset else 1 + 0j


def clip(value: float, low: float = -1.0, high: float = 1.0) -> float:
    return low if value < low else high if value > high else value


@cache
def _load_meshes() -> None:
    rs.init(str(meshes.find()))


def new_arena() -> rs.Arena:
    """An empty arena. Only a fresh one repeats bit for bit, so none is ever reused."""
    _load_meshes()
    # RocketSim's own broad phase takes 100 times as long to build as Bullet's, and is no faster.
    config = rs.ArenaConfig(
        memory_weight_mode=rs.MemoryWeightMode.LIGHT, use_custom_broadphase=False
    )
    arena = rs.Arena(rs.GameMode.SOCCAR, config=config)
    rules = arena.get_mutator_config()
    rules.respawn_delay = 1e9  # RocketSim would draw the place of a respawn from the clock
    arena.set_mutator_config(rules)
    return arena


class Body:
    """Where something is and how it moves, along the ground and in height."""

    __slots__ = ("at", "motion", "rise", "state", "z")

    def __init__(self, state: rs.BallState | rs.CarState) -> None:
        self.state = state
        x, y, self.z = state.pos.as_tuple()
        self.at = complex(x, y)
        x, y, self.rise = state.vel.as_tuple()
        self.motion = complex(x, y)

    @property
    def pos(self) -> Vec:
        return Vec.above(self.at, self.z)

    @property
    def vel(self) -> Vec:
        return Vec.above(self.motion, self.rise)


class Car(Body):
    __slots__ = ("_axes", "boost", "grounded", "heading", "speed", "upright")
    state: rs.CarState

    def __init__(self, state: rs.CarState) -> None:
        Body.__init__(self, state)
        nose, _, roof = self._axes = state.rot_mat.as_tuple()
        self.heading = direction(complex(nose[0], nose[1]))
        self.upright = roof[2]  # 1 on the floor, 0 on a wall, -1 on the roof
        self.speed = self.motion.real * nose[0] + self.motion.imag * nose[1] + self.rise * nose[2]
        self.grounded = state.is_on_ground
        self.boost = state.boost

    @property
    def forward(self) -> Vec:
        return Vec(*self._axes[0])

    @property
    def right(self) -> Vec:
        return Vec(*self._axes[1])

    @property
    def up(self) -> Vec:
        return Vec(*self._axes[2])

    @property
    def spin(self) -> Vec:
        return Vec(*self.state.ang_vel.as_tuple())

    def local(self, offset: Vec) -> Vec:
        """`offset` as ahead, right and above."""
        return Vec(*[offset.x * x + offset.y * y + offset.z * z for x, y, z in self._axes])


@dataclass(slots=True)
class View:
    """What one driver sees. It is updated in place, so a running mechanic stays current."""

    attack: int  # the sign of y at the goal to score in
    goal: complex  # the centre of that goal; its negative is the driver's own
    car: Car
    ball: Body
    rival: Car | None = None  # None on an empty pitch, and while the rival is demolished
    touched: bool = False  # the car touched the ball in the last step


@dataclass(frozen=True)
class Start:
    ball: rs.BallState
    cars: Sequence[rs.CarState]  # blue, then orange if there is one


def predict_ball(ball: Body, seconds: float = 2.0) -> list[Body]:
    """The ball after each coming step if no car touches it, with its bounces."""
    arena = new_arena()
    arena.ball.set_state(ball.state)
    path = []
    for _ in range(round(seconds * STEPS_PER_SECOND)):
        arena.step(TICK_SKIP)
        path.append(Body(arena.ball.get_state()))
    return path
