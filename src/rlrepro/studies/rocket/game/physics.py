"""RocketSim's arena, and the ball and cars as a driver sees them.

Lengths are in the game's unreal units (uu, about a centimetre). Blue attacks towards +y. Dividing
an offset by a car's heading puts it in the car's frame: real is ahead, imaginary is to the right.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import RocketSim as rs  # noqa: N813

from rlrepro.studies.rocket import meshes
from rlrepro.studies.rocket.game.vectors import Vec, direction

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
    __slots__ = ("boost", "grounded", "heading", "last_touch", "speed", "upright")
    state: rs.CarState

    def __init__(self, state: rs.CarState) -> None:
        Body.__init__(self, state)
        nose, _, roof = state.rot_mat.as_tuple()
        self.heading = direction(complex(nose[0], nose[1]))
        self.upright = roof[2]  # 1 on the floor, 0 on a wall, -1 on the roof
        self.speed = self.motion.real * nose[0] + self.motion.imag * nose[1] + self.rise * nose[2]
        self.grounded = state.is_on_ground
        self.boost = state.boost
        hit = state.ball_hit_info
        self.last_touch = hit.tick_count_when_hit if hit.is_valid else -1

    @property
    def forward(self) -> Vec:
        return Vec(*self.state.rot_mat.forward.as_tuple())

    @property
    def right(self) -> Vec:
        return Vec(*self.state.rot_mat.right.as_tuple())

    @property
    def up(self) -> Vec:
        return Vec(*self.state.rot_mat.up.as_tuple())

    @property
    def spin(self) -> Vec:
        return Vec(*self.state.ang_vel.as_tuple())

    def local(self, offset: Vec) -> Vec:
        """`offset` as ahead, right and above."""
        return Vec(offset.dot(self.forward), offset.dot(self.right), offset.dot(self.up))


@dataclass(slots=True)
class View:
    """What one driver sees. The pitch updates it in place, so a running mechanic stays current."""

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


class Pitch:
    """One fresh arena with one or two cars."""

    def __init__(self, start: Start, seed: int = 0) -> None:
        self._arena = new_arena()
        self._cars = [self._arena.add_car(team) for team in range(len(start.cars))]
        self._seed = seed
        self._waited = [0] * len(self._cars)
        self.views = [
            View(attack, attack * BACK_WALL * 1j, Car(state), Body(start.ball))
            for attack, state in zip((1, -1), start.cars, strict=False)
        ]
        self.place(start)

    def place(self, start: Start) -> None:
        self._arena.ball.set_state(start.ball)
        for car, state in zip(self._cars, start.cars, strict=True):
            car.set_state(state)
        self._waited = [0] * len(self._cars)
        self._look()

    def step(self, controls: Sequence[Controls]) -> None:
        for car, chosen in zip(self._cars, controls, strict=True):
            car.set_controls(chosen)
        self._arena.step(TICK_SKIP)
        for team, view in enumerate(self.views):
            if view.car.state.is_demoed:
                self._waited[team] += 1
                if self._waited[team] == RESPAWN_STEPS:
                    self._waited[team] = 0
                    self._cars[team].respawn(seed=(self._seed + self._arena.tick_count) % 2**31)
        self._look()

    def _look(self) -> None:
        ball = Body(self._arena.ball.get_state())
        for view, car in zip(self.views, self._cars, strict=True):
            seen = Car(car.get_state())
            view.touched = seen.last_touch not in (-1, view.car.last_touch)
            view.car, view.ball = seen, ball
        if len(self.views) == 2:
            blue, orange = self.views
            blue.rival = None if orange.car.state.is_demoed else orange.car
            orange.rival = None if blue.car.state.is_demoed else blue.car


def scored(view: View) -> int:
    """1 with the ball in the rival's goal, -1 with it in the driver's own, and otherwise 0."""
    depth = view.ball.at.imag * view.attack
    return (depth > GOAL_LINE) - (depth < -GOAL_LINE)


def predict_ball(ball: Body, seconds: float = 2.0) -> list[Body]:
    """The ball after each coming step if no car touches it, with its bounces."""
    arena = new_arena()
    arena.ball.set_state(ball.state)
    path = []
    for _ in range(round(seconds * STEPS_PER_SECOND)):
        arena.step(TICK_SKIP)
        path.append(Body(arena.ball.get_state()))
    return path
