"""Who holds a car's controls: a scripted bot, or a policy choosing from the table of actions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlrepro.studies.rocket.game.mechanics import MECHANICS, Performer
from rlrepro.studies.rocket.game.observations import observe
from rlrepro.studies.rocket.game.physics import Controls, View

# The stick steers on the ground and yaws in the air.
_MOVES: dict[str, dict[str, float]] = {
    "boost": {"throttle": 1, "boost": True},
    "boost_towards": {"throttle": 1, "steer": 1, "boost": True},
    "boost_away": {"throttle": 1, "steer": -1, "boost": True},
    "drive": {"throttle": 1},
    "drive_towards": {"throttle": 1, "steer": 1},
    "drive_away": {"throttle": 1, "steer": -1},
    "slide_towards": {"throttle": 1, "steer": 1, "handbrake": True},
    "slide_away": {"throttle": 1, "steer": -1, "handbrake": True},
    "reverse": {"throttle": -1, "pitch": 1},
    "reverse_towards": {"throttle": -1, "steer": 1},
    "reverse_away": {"throttle": -1, "steer": -1},
    "jump": {"throttle": 1, "jump": True},
    "dodge": {"throttle": 1, "jump": True, "pitch": -1},
    "climb": {"throttle": 1, "pitch": 1, "boost": True},
}
ACTIONS = (*_MOVES, *MECHANICS)


def _controls(move: dict[str, float], side: int) -> Controls:
    turn = side * move.get("steer", 0)
    return Controls(**{**move, "steer": turn, "yaw": turn})


_TABLE = [[_controls(move, side) for move in _MOVES.values()] for side in (1, -1)]
_FALLBACK = ACTIONS.index("drive")


class Seat:
    """A car as a policy drives it: observations out, actions in."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.performer = Performer(view)
        self._mirrored = False

    def observe(self, overtime: bool) -> NDArray[np.float32]:
        view, busy = self.view, self.performer.controls is not None
        offers = [not busy and offer(view) is not None for offer in MECHANICS.values()]
        features, self._mirrored = observe(view, [*offers, busy, overtime])
        return features

    def act(self, action: int) -> Controls:
        """A running mechanic overrides the action, and one not on offer drives straight on."""
        if self.performer.controls is not None:
            return self.performer.controls
        if action < len(_MOVES):
            return _TABLE[self._mirrored][action]
        return self.performer.call(ACTIONS[action]) or _TABLE[0][_FALLBACK]


Player = Callable[[Seat, bool], Controls]  # the second argument says whether it is overtime


def policy_player(policy: Callable[[NDArray[np.float32]], Any]) -> Player:
    return lambda seat, overtime: seat.act(int(policy(seat.observe(overtime))))
