"""The bots by name, and outside bots by import path."""

import cmath
import inspect
import math
import pkgutil
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import RocketSim as rs  # noqa: N813

from rlrepro import InputError
from rlrepro.studies.rocket.league.compiled.rivals import pursue
from rlrepro.studies.rocket.league.driving import drive, meeting_point
from rlrepro.studies.rocket.league.keeper import Keeper
from rlrepro.studies.rocket.league.network import read_file
from rlrepro.studies.rocket.league.physics import (
    BACK_WALL,
    GOAL_HALF_WIDTH,
    TOP_SPEED,
    Controls,
    View,
    clip,
    direction,
)
from rlrepro.studies.rocket.league.seat import Player, Seat
from rlrepro.toolkit.settings import suggestion


class Pursuer:
    """The chaser, or the aimer."""

    def __init__(self, aiming: bool) -> None:
        self._aiming, self._controls = aiming, Controls()

    def __call__(self, seat: Seat) -> Controls:
        held = self._controls
        held.throttle, held.steer, held.boost, held.handbrake = pursue(
            seat.frame, seat.team, self._aiming
        )
        return held


def parked(seat: Seat) -> Controls:
    """Never moves: the foot of the rating scale."""
    return Controls()


def mechanic(seat: Seat) -> Controls:
    """The aimer, with every mechanic called where it is likely to pay."""
    view, performer = seat.view, seat.performer
    if performer.controls is not None:
        return performer.controls
    for name in ("aerial_save", "flick", "wall_shot", "recovery"):
        if controls := performer.call(name):
            return controls
    if _rival_in_the_way(view) and (controls := performer.call("bump")):
        return controls
    return _aim(view)


def _rival_in_the_way(view: View) -> bool:
    car, rival = view.car, view.rival
    if rival is None or car.speed < 1800 or car.boost < 15:
        return False
    return abs(rival.at - car.at) < min(abs(view.ball.at - car.at) - 300, 1200)


def _aim(view: View) -> Controls:
    """The aimer's way of driving. `pursue` rounds differently, and would play other games."""
    car, ball = view.car, meeting_point(view.car, view.ball)
    gap = ball - car.at
    off_line = cmath.phase(direction(gap) / direction(view.goal - ball))
    # Aim beside the ball by a share of the distance, and at the last at the side of the ball.
    swing = direction(gap) * cmath.rect(1, -clip(off_line * 2.5, -1.57, 1.57))
    target = ball - swing * (60 + abs(gap) * 0.35 * min(abs(off_line), 1.2))
    target = complex(clip(target.real, -4000, 4000), clip(target.imag, -5050, 5050))
    turn = abs(cmath.phase((target - car.at) / car.heading))
    speed = TOP_SPEED if turn < 0.5 else clip(abs(gap) * 1.2, 500, 1400)
    if abs(car.at.imag) >= BACK_WALL:  # the way out of a goal leads between the posts
        mouth = GOAL_HALF_WIDTH - 200
        target = complex(clip(target.real, -mouth, mouth), clip(target.imag, -4900, 4900))
    return drive(car, target, speed)


# Each makes the player of one game.
BOTS: dict[str, Callable[[], Player]] = {
    "parked": lambda: parked,
    "chaser": partial(Pursuer, aiming=False),
    "aimer": partial(Pursuer, aiming=True),
    "mechanic": lambda: mechanic,
    "keeper": Keeper,
    # The policy that release 0.2.0 shipped, as a fixed mark for later ones.
    "veteran": cache(partial(read_file, Path(__file__).with_name("veteran.json"))),
}


def new_bot(name: str) -> Player:
    """A player for one game: one of `BOTS`, or `module:name`."""
    if ":" in name:
        return partial(_checked, name, _outside_bot(name))
    if name.lower() not in BOTS:
        raise InputError(
            f"{name!r} is no bot, nor an outside bot's module:name; {suggestion(name, BOTS)}"
        )
    return BOTS[name.lower()]()


def _outside_bot(path: str) -> Player:
    """A function plays as it is, and a class gives a new player for each game."""
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    try:
        named = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise InputError(f"cannot import the bot {path}: {error}") from error
    if hasattr(named, "get_output"):
        raise InputError(
            f"{path} is an RLBot bot; write `Rival = hosted({path.partition(':')[2]})` in its "
            "module, with `hosted` from rlrepro.studies.rocket.ingame.hosting, and name that"
        )
    player = named() if inspect.isclass(named) else named
    if not callable(player):
        raise InputError(
            f"{path} is not a bot; name a function of the seat, or a class whose instances are "
            "called that way"
        )
    return player


def _checked(path: str, player: Player, seat: Seat) -> Controls:
    """RocketSim would take a NaN, and the game would go on without that car."""
    given = player(seat)
    if not isinstance(given, rs.CarControls):
        raise InputError(f"the bot {path} returned {given!r}; it must return RocketSim.CarControls")
    if not math.isfinite(given.throttle + given.steer + given.pitch + given.yaw + given.roll):
        raise InputError(f"the bot {path} returned a control that is not a finite number")
    return given
