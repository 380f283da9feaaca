"""A car as its player has it: the game out, and an action or controls in."""

from collections.abc import Callable
from typing import cast

import numpy as np

from rlrepro.studies.rocket.league.arena import Arena, FrameView, pads
from rlrepro.studies.rocket.league.compiled.frame import GROUNDED, JUMP_HELD, PADS, Floats, Frame
from rlrepro.studies.rocket.league.compiled.observations import SIZE, observe, offers
from rlrepro.studies.rocket.league.mechanics import MECHANICS, Performer
from rlrepro.studies.rocket.league.physics import Controls, View

_SIDEWAYS = ("steer", "yaw", "roll")  # positive is towards the ball's side
_MOVES: dict[str, dict[str, float]] = {
    "boost": {"boost": True},
    "boost_towards": {"steer": 1, "yaw": 1, "boost": True},
    "boost_away": {"steer": -1, "yaw": -1, "boost": True},
    "drive": {},
    "drive_towards": {"steer": 1, "yaw": 1},
    "drive_away": {"steer": -1, "yaw": -1},
    "slide_towards": {"steer": 1, "handbrake": True},
    "slide_away": {"steer": -1, "handbrake": True},
    "veer_towards": {"steer": 0.35, "boost": True},
    "veer_away": {"steer": -0.35, "boost": True},
    "coast": {"throttle": 0},
    "reverse": {"throttle": -1},
    "reverse_towards": {"throttle": -1, "steer": 1},
    "reverse_away": {"throttle": -1, "steer": -1},
    "jump": {"jump": True},
    "roll_towards": {"roll": 1},
    "roll_away": {"roll": -1},
    "nose_up": {"pitch": 1},
    "nose_down": {"pitch": -1},
    "climb": {"pitch": 1, "boost": True},
    "dodge": {"jump": True, "pitch": -1},
    "dodge_towards": {"jump": True, "yaw": 1},
    "dodge_away": {"jump": True, "yaw": -1},
    "dodge_diagonally": {"jump": True, "pitch": -1, "yaw": 1},
}
MOVES = (  # each is one move on the ground and another in the air
    *((name, name) for name in list(_MOVES)[:6]),
    ("slide_towards", "roll_towards"),
    ("slide_away", "roll_away"),
    ("veer_towards", "dodge_towards"),
    ("veer_away", "dodge_away"),
    ("coast", "dodge_diagonally"),
    ("reverse", "nose_up"),
    ("reverse_towards", "climb"),
    ("reverse_away", "nose_down"),
    ("jump", "jump"),
    ("jump", "dodge"),
)
ACTIONS = (*MOVES, *((name, name) for name in MECHANICS))


def action_named(name: str) -> int:
    """
    >>> action_named("slide_away"), action_named("roll_away"), action_named("flick")
    (7, 7, 17)
    """
    return [name in names for names in ACTIONS].index(True)


def _controls(name: str, side: int, jump_held: bool) -> Controls:
    if jump_held and name.startswith("dodge"):
        return Controls(throttle=1)  # a dodge takes a new press, so this step lets go
    move = {"throttle": 1} | _MOVES[name]
    return Controls(**{key: side * v if key in _SIDEWAYS else v for key, v in move.items()})


# By whether the view is mirrored, the car is on the ground and jump is held, and then by action.
_CONTROLS = [
    [
        [[_controls(names[not grounded], side, held) for names in MOVES] for held in (False, True)]
        for grounded in (False, True)
    ]
    for side in (1, -1)
]


_MECHANICS = tuple(MECHANICS)
_FIRST_MECHANIC, _FALLBACK = len(MOVES), action_named("drive")


class Seat:
    """`arena` and `goals` are for a player that needs more than the frame, and has a simulator."""

    def __init__(self, frame: Frame, team: int, arena: Arena | None = None) -> None:
        self.frame, self.team, self.arena = frame, team, arena
        self.goals = [0, 0]  # blue, orange
        self.overtime = False
        self.succeeded = False  # whether a mechanic has just ended in success
        view = FrameView(frame, team)
        self.view = cast(View, view)  # always this object, so that a running mechanic stays current
        self._forget, self._mirrored = view.built.clear, False
        self.performer = Performer(self.view)

    @property
    def full_pads(self) -> list[tuple[complex, bool]]:
        """Where each boost pad that can be picked up is, and whether it is a big one."""
        return [pad for pad, full in zip(pads(), self.frame[PADS].tolist(), strict=True) if full]

    def advance(self) -> None:
        """Take in a new frame."""
        self._forget()
        self.succeeded = self.performer.advance()

    def restart(self) -> None:
        """Take in a frame that does not follow from the last, as at a kickoff."""
        self._forget()
        self.performer.stop()

    def observe(self, mechanics: bool = True) -> Floats:
        features, busy = np.empty(SIZE, np.float32), self.performer.controls is not None
        self._mirrored = observe(self.frame, self.team, features, mechanics, busy, self.overtime)
        return features

    def act(self, action: int) -> Controls:
        """A running mechanic overrides the action, and one not on offer drives straight on."""
        if (running := self.performer.controls) is not None:
            return running
        frame, team = self.frame, self.team
        if action >= _FIRST_MECHANIC:
            index = action - _FIRST_MECHANIC
            if offers(frame, team)[index] and (controls := self.performer.call(_MECHANICS[index])):
                return controls
            action = _FALLBACK
        grounded, held = frame.item(team, GROUNDED) > 0, frame.item(team, JUMP_HELD) > 0
        return _CONTROLS[self._mirrored][grounded][held][action]


Player = Callable[[Seat], Controls]
