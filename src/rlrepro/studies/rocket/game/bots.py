"""The scripted opponents. Each adds to the skills of the one before it."""

import cmath

from rlrepro.studies.rocket.game.driving import drive, meeting_point
from rlrepro.studies.rocket.game.physics import (
    BACK_WALL,
    GOAL_HALF_WIDTH,
    TOP_SPEED,
    Controls,
    View,
)
from rlrepro.studies.rocket.game.players import Player, Seat
from rlrepro.studies.rocket.game.vectors import clip, direction


def _reachable(view: View, target: complex) -> complex:
    """From inside a goal, the way to anywhere leads between the posts."""
    at = view.car.at
    if abs(at.imag) < BACK_WALL:
        return target
    mouth = GOAL_HALF_WIDTH - 200
    return complex(clip(target.real, -mouth, mouth), clip(target.imag, -4900, 4900))


def chaser(seat: Seat, overtime: bool) -> Controls:
    """Drives at the ball as fast as it can, whichever way that sends it."""
    return drive(seat.view.car, _reachable(seat.view, seat.view.ball.at))


def aimer(seat: Seat, overtime: bool) -> Controls:
    """Leads the ball, and curves round behind it so as to hit it at the goal."""
    view = seat.view
    car, ball = view.car, meeting_point(view.car, view.ball)
    gap = ball - car.at
    off_line = cmath.phase(direction(gap) / direction(view.goal - ball))
    # Aim beside the ball by a share of the distance, and at the last at the side of the ball.
    swing = direction(gap) * cmath.rect(1, -clip(off_line * 2.5, -1.57, 1.57))
    target = ball - swing * (60 + abs(gap) * 0.35 * min(abs(off_line), 1.2))
    target = complex(clip(target.real, -4000, 4000), clip(target.imag, -5050, 5050))
    turn = abs(cmath.phase((target - car.at) / car.heading))
    speed = TOP_SPEED if turn < 0.5 else clip(abs(gap) * 1.2, 500, 1400)
    return drive(car, _reachable(view, target), speed)


def mechanic(seat: Seat, overtime: bool) -> Controls:
    """The aimer, with every mechanic called where it is likely to pay."""
    view, performer = seat.view, seat.performer
    if performer.controls is not None:
        return performer.controls
    for name in ("aerial_save", "flick", "wall_shot", "recovery"):
        if controls := performer.call(name):
            return controls
    if _rival_in_the_way(view) and (controls := performer.call("bump")):
        return controls
    return aimer(seat, overtime)


def _rival_in_the_way(view: View) -> bool:
    car, rival = view.car, view.rival
    if rival is None or car.speed < 1800 or car.boost < 15:
        return False
    return abs(rival.at - car.at) < min(abs(view.ball.at - car.at) - 300, 1200)


BOTS: dict[str, Player] = {"chaser": chaser, "aimer": aimer, "mechanic": mechanic}
