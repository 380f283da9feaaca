"""One fresh RocketSim arena that keeps a frame up to date, and a frame as a driver's view."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import RocketSim as rs  # noqa: N813

from rlrepro.studies.rocket.league.compiled.frame import (
    BALL,
    BEFORE,
    BOOST,
    CAN_DODGE,
    FLIPPING,
    FORWARD,
    GROUNDED,
    JUMP_HELD,
    PITCH,
    POS,
    PRESENT,
    RIGHT,
    SPIN,
    TOUCHED,
    UP,
    VEL,
    Frame,
    new_frame,
    read_arena,
    remember,
)
from rlrepro.studies.rocket.league.physics import (
    BACK_WALL,
    RESPAWN_STEPS,
    TICK_SKIP,
    Body,
    Car,
    Controls,
    Start,
    new_arena,
)


@cache
def pads() -> list[tuple[complex, bool]]:
    """Where each boost pad is and whether it is a big one, in the order of a frame's columns."""
    arena = new_arena()
    places = [(pad.get_pos(), pad.is_big) for pad in arena.get_boost_pads()]
    return [(complex(at.x, at.y), big) for at, big in places]


@cache
def _blank() -> Frame:
    return new_frame(pads())


class Arena:
    def __init__(self, start: Start, seed: int = 0) -> None:
        self.simulator = new_arena()
        self.cars = [self.simulator.add_car(team) for team in range(len(start.cars))]
        self.frame = _blank().copy()
        self._seed = seed
        self.place(start)

    def place(self, start: Start) -> None:
        self.simulator.ball.set_state(start.ball)
        for car, state in zip(self.cars, start.cars, strict=True):
            car.set_state(state)
        self.waited = [0] * len(self.cars)  # steps since each car was demolished
        self._look(0b11)
        self.frame[:2, TOUCHED] = 0
        remember(self.frame)

    def step(self, controls: Sequence[Controls]) -> int:
        """1 if blue has scored, -1 if orange has, and otherwise 0."""
        jumping = 0
        for team, car in enumerate(self.cars):
            car.set_controls(controls[team])
            jumping |= controls[team].jump << team
        self.simulator.step(TICK_SKIP)
        if any(self.waited):
            self._respawn()
        return self._look(jumping)

    def car(self, team: int) -> Car:
        """As the simulator has it, with what a frame leaves out, such as the last controls."""
        return Car(self.cars[team].get_state())

    def _respawn(self) -> None:
        for team, car in enumerate(self.cars):
            if self.waited[team] == RESPAWN_STEPS:
                self.waited[team] = 0
                car.respawn(seed=(self._seed + self.simulator.tick_count) % 2**31)

    def _look(self, jumping: int) -> int:
        frame, state = self.frame, self.simulator.get_gym_state()
        goal, aloft = read_arena(frame, state[1], state[2], state[3], state[-1])
        if unsettled := aloft | jumping:
            for team, car in enumerate(self.cars):
                if unsettled >> team & 1:
                    self._look_closer(team, car.get_state())
        return goal

    def _look_closer(self, team: int, state: rs.CarState) -> None:
        if state.is_demoed:
            self.waited[team] += 1
            return
        row = self.frame[team]
        row[JUMP_HELD] = state.last_controls.jump
        # A packet gives one state at a time: jumping, on the ground, or dodging.
        if state.is_jumping:
            row[GROUNDED] = 0
        elif not state.is_on_ground:
            row[CAN_DODGE], row[FLIPPING] = state.has_flip_or_jump(), state.is_flipping


Row = list[float]
_JUMP = rs.CarControls(jump=True)


def _moving(state: Any, row: Row) -> Any:
    state.pos, state.vel = rs.Vec(*row[POS:VEL]), rs.Vec(*row[VEL:SPIN])
    state.ang_vel = rs.Vec(*row[SPIN:PITCH])
    return state


def _car(row: Row) -> Car:
    state = _moving(rs.CarState(), row)
    state.rot_mat = rs.RotMat(*row[FORWARD:RIGHT], *row[RIGHT:UP], *row[UP : UP + 3])
    state.boost, state.is_demoed = row[BOOST], not row[PRESENT]
    state.is_on_ground, state.is_flipping = bool(row[GROUNDED]), bool(row[FLIPPING])
    state.has_flipped = not row[CAN_DODGE]
    if row[JUMP_HELD]:
        state.last_controls = _JUMP
    return Car(state)


def _struck(car: Row, rival: Row, before: Row) -> bool:
    """Whether the car has just hit its rival. A packet shows only the effect of that."""
    if not before[PRESENT] or math.dist(car[POS:VEL], rival[POS:VEL]) > 400:
        return False
    return not rival[PRESENT] or math.dist(rival[VEL:SPIN], before[VEL:SPIN]) > 500


class FrameView:
    """A `View` that builds each part when it is first looked at. Most drivers need only some."""

    def __init__(self, frame: Frame, team: int) -> None:
        self._frame, self._team, self.attack = frame, team, 1 - 2 * team
        self.goal = self.attack * BACK_WALL * 1j
        self.built: dict[str, Any] = {}  # to be emptied when the frame changes

    def _row(self, row: int) -> Row:
        return self._frame[row].tolist()

    @property
    def car(self) -> Car:
        if "car" not in self.built:
            own, rival = self._row(self._team), 1 - self._team
            car = self.built["car"] = _car(own)
            if _struck(own, self._row(rival), self._row(BEFORE + rival)):
                car.state.car_contact_cooldown_timer = 1  # the bump ends when this timer rises
        return self.built["car"]

    @property
    def ball(self) -> Body:
        if "ball" not in self.built:
            self.built["ball"] = Body(_moving(rs.BallState(), self._row(BALL)))
        return self.built["ball"]

    @property
    def rival(self) -> Car | None:
        if "rival" not in self.built:
            row = self._row(1 - self._team)
            self.built["rival"] = _car(row) if row[PRESENT] else None
        return self.built["rival"]

    @property
    def touched(self) -> bool:
        return bool(self._frame.item(self._team, TOUCHED))
