"""One of the study's players as an RLBot bot."""

from collections.abc import Callable
from typing import Any

import numpy as np
from rlbot import flat
from rlbot.managers import Bot

from rlrepro.studies.rocket.game.physics import TICK_SKIP
from rlrepro.studies.rocket.game.starts import kickoff
from rlrepro.studies.rocket.ingame.packets import Reader
from rlrepro.studies.rocket.league.match import Match
from rlrepro.studies.rocket.league.seat import Player, Seat

AGENT_ID = "rlrepro/rocket"
IN_PLAY = (flat.MatchPhase.Kickoff, flat.MatchPhase.Active)
_CONTROLS = ("throttle", "steer", "pitch", "yaw", "roll", "jump", "boost", "handbrake")


def controls_of(given: Any) -> dict[str, Any]:
    """RocketSim's controls and RLBot's have the same names and signs."""
    return {name: getattr(given, name) for name in _CONTROLS}


class StudyBot(Bot):
    """Decides every 8 ticks, as in training, and holds its controls in between."""

    def __init__(self, new_player: Callable[[], Player]) -> None:
        super().__init__(AGENT_ID)
        self._new_player = new_player

    def initialize(self) -> None:
        # RLBot waits for this, so the kernels compile here and not during the kickoff.
        rng = np.random.default_rng(0)
        Match(kickoff(rng, 1), rng, 1, 0, True).play([self._new_player()])
        self._reader = Reader(self.field_info, self.index)
        self._seat, self._player = Seat(self._reader.frame, self.team), self._new_player()
        self._decided: int | None = None  # the tick of the last decision since play last stopped
        self._held = flat.ControllerState()

    def get_output(self, packet: flat.GamePacket) -> flat.ControllerState:
        info, seat = packet.match_info, self._seat
        if info.match_phase not in IN_PLAY or not packet.balls:
            self._decided = None
            return flat.ControllerState()
        if self._decided is not None and 0 <= info.frame_num - self._decided < TICK_SKIP:
            return self._held
        follows, self._decided = self._decided is not None, info.frame_num
        self._reader.read(packet, follows)
        if follows:
            seat.advance()
        else:
            seat.restart()
        seat.overtime = info.is_overtime
        self._held = flat.ControllerState(**controls_of(self._player(seat)))
        return self._held
