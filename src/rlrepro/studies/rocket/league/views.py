"""A frame as the objects that the scripted bots and the mechanics read."""

import math

import RocketSim as rs  # noqa: N813

from rlrepro.studies.rocket.game.physics import BACK_WALL, Body, Car, View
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
)

Row = list[float]
_JUMP = rs.CarControls(jump=True)


def _moving(state: rs.BallState | rs.CarState, row: Row) -> None:
    state.pos, state.vel = rs.Vec(*row[POS:VEL]), rs.Vec(*row[VEL:SPIN])
    state.ang_vel = rs.Vec(*row[SPIN:PITCH])


def _car(row: Row) -> Car:
    state = rs.CarState()
    _moving(state, row)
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


def view_of(frame: Frame, team: int) -> View:
    rows = frame[: 2 * BEFORE].tolist()
    own, other, attack = rows[team], rows[1 - team], 1 - 2 * team
    ball, car = rs.BallState(), _car(own)
    _moving(ball, rows[BALL])
    # The bump ends when this timer rises.
    car.state.car_contact_cooldown_timer = _struck(own, other, rows[BEFORE + 1 - team])
    rival = _car(other) if other[PRESENT] else None
    return View(attack, attack * BACK_WALL * 1j, car, Body(ball), rival, bool(own[TOUCHED]))
