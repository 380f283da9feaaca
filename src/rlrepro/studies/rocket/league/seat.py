"""A car as its player has it: the game out, and controls in."""

from collections.abc import Callable

import numpy as np

from rlrepro.studies.rocket.game.mechanics import MECHANICS, Performer
from rlrepro.studies.rocket.game.physics import Controls, View
from rlrepro.studies.rocket.league.actions import MOVES, TABLE, action_named
from rlrepro.studies.rocket.league.arena import Arena, pads
from rlrepro.studies.rocket.league.compiled.frame import GROUNDED, JUMP_HELD, PADS, Floats, Frame
from rlrepro.studies.rocket.league.compiled.observations import SIZE, observe
from rlrepro.studies.rocket.league.compiled.offers import offers
from rlrepro.studies.rocket.league.views import view_of

_MECHANICS = tuple(MECHANICS)
_MOVES, _FALLBACK = len(MOVES), action_named("drive")


class Seat:
    """`arena` and `goals` are for a player that needs more than the frame, and has a simulator."""

    def __init__(self, frame: Frame, team: int, arena: Arena | None = None) -> None:
        self.frame, self.team, self.arena = frame, team, arena
        self.goals = [0, 0]  # blue, orange
        self.overtime = False
        self._view = view_of(frame, team)
        self._stale = self._mirrored = False
        self.performer = Performer(self._view)

    @property
    def view(self) -> View:
        """Always the same object, so that a running mechanic stays current."""
        view = self._view
        if self._stale:
            now, self._stale = view_of(self.frame, self.team), False
            view.car, view.ball, view.rival = now.car, now.ball, now.rival
            view.touched = now.touched
        return view

    @property
    def full_pads(self) -> list[tuple[complex, bool]]:
        """Where each boost pad that can be picked up is, and whether it is a big one."""
        return [pad for pad, full in zip(pads(), self.frame[PADS].tolist(), strict=True) if full]

    def advance(self) -> bool:
        """Take in a new frame. True if a mechanic has just ended in success."""
        self._stale = True
        if self.performer.controls is None:
            return False
        _ = self.view
        return self.performer.advance()

    def restart(self) -> None:
        """Take in a frame that does not follow from the last, as at a kickoff."""
        self._stale = True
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
        if action >= _MOVES:
            if offers(frame, team)[action - _MOVES]:
                _ = self.view
                if controls := self.performer.call(_MECHANICS[action - _MOVES]):
                    return controls
            action = _FALLBACK
        grounded, held = frame.item(team, GROUNDED) > 0, frame.item(team, JUMP_HELD) > 0
        return TABLE[self._mirrored][grounded][held][action]


Player = Callable[[Seat], Controls]
