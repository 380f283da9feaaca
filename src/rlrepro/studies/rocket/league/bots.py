"""The bots by name, and outside bots by import path."""

import inspect
import math
import pkgutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

import RocketSim as rs  # noqa: N813

from rlrepro import InputError
from rlrepro.studies.rocket.game import bots as first_bots
from rlrepro.studies.rocket.game.physics import Controls
from rlrepro.studies.rocket.league.compiled.rivals import pursue
from rlrepro.studies.rocket.league.keeper import Keeper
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
    """That of `game.bots`, which asks of a seat only its view and its performer."""
    return first_bots.mechanic(cast(Any, seat), seat.overtime)


# Each makes the player of one game.
BOTS: dict[str, Callable[[], Player]] = {
    "parked": lambda: parked,
    "chaser": partial(Pursuer, aiming=False),
    "aimer": partial(Pursuer, aiming=True),
    "mechanic": lambda: mechanic,
    "keeper": Keeper,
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
