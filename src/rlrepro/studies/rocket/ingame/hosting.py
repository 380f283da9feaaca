"""An RLBot bot as one of the study's players, with RocketSim in the place of the game."""

import inspect
from collections.abc import Callable
from functools import cached_property

from rlbot import flat
from rlbot.interface import SocketRelay
from rlbot.managers import Bot

from rlrepro.studies.rocket.ingame.packets import (
    ball_prediction,
    controls_of,
    field_info,
    game_packet,
)
from rlrepro.studies.rocket.league.arena import Arena
from rlrepro.studies.rocket.league.physics import Controls
from rlrepro.studies.rocket.league.seat import Seat


class _Prediction:
    """Takes as long as 50 steps to make, so it is made only for a bot that reads it."""

    def __init__(self, arena: Arena) -> None:
        self._arena = arena

    @cached_property
    def slices(self) -> list[flat.PredictionSlice]:
        return list(ball_prediction(self._arena).slices)


def _unplug(bot: Bot) -> None:
    """Drop whatever it sends, such as drawings and chat, since there is no server."""
    relay = bot._game_interface
    relay.send_bytes = lambda data: None  # type: ignore[method-assign]
    # RLBot keeps the handlers on the class, where they would hold on to every game's bot.
    for name, handlers in vars(SocketRelay).items():
        if name.endswith("_handlers"):
            handlers[:] = [each for each in handlers if getattr(each, "__self__", None) is not bot]


class Host:
    """The player of one game. Its bot gets a packet at every step, which is every eighth tick."""

    def __init__(self, bot: Bot) -> None:
        _unplug(bot)
        self._bot = bot
        self._goals: list[int] | None = None

    def __call__(self, seat: Seat) -> Controls:
        bot, arena = self._bot, seat.arena
        assert arena is not None
        if self._goals is None:
            bot.index = bot.team = bot.player_id = seat.team
            bot.name, bot.field_info = ("blue", "orange")[seat.team], field_info(arena)
            bot.initialize()
        bot.ball_prediction = _Prediction(arena)  # type: ignore[assignment]
        if self._goals != seat.goals:
            self._goals = list(seat.goals)
            bot.get_output(game_packet(arena, seat, flat.MatchPhase.Countdown))
        ball = seat.view.ball
        phase = flat.MatchPhase.Active if ball.at or ball.motion else flat.MatchPhase.Kickoff
        return Controls(**controls_of(bot.get_output(game_packet(arena, seat, phase))))


def hosted(new_bot: Callable[..., Bot]) -> type[Host]:
    """A rival to name by its import path, from a subclass of RLBot's `Bot` or a maker of one."""
    wants_id = inspect.isclass(new_bot) and new_bot.__init__ is Bot.__init__

    class Hosted(Host):
        def __init__(self) -> None:
            super().__init__(new_bot("rlrepro/rival") if wants_id else new_bot())

    return Hosted
