"""The rules of a game: the clock, the score, kickoffs after goals, and overtime."""

from collections.abc import Sequence

from numpy.random import Generator

from rlrepro.studies.rocket.game.physics import STEPS_PER_SECOND, Controls, Pitch, Start, scored
from rlrepro.studies.rocket.game.players import Player, Seat
from rlrepro.studies.rocket.game.starts import kickoff


class Match:
    """`seconds` of play and then, if the score is level, up to `overtime` of sudden death."""

    def __init__(
        self, start: Start, rng: Generator, seconds: float, overtime: float, first_goal: bool
    ) -> None:
        self.pitch = Pitch(start, seed=int(rng.integers(2**30)))
        self.seats = [Seat(view) for view in self.pitch.views]
        self.steps = 0
        self.goals = [0, 0]  # blue, orange
        self.goal = 0  # in the last step: 1 for blue, -1 for orange
        self.succeeded = [False] * len(self.seats)  # whose mechanic came off in the last step
        self._rng = rng
        self._first_goal = first_goal
        self.full_time = round(seconds * STEPS_PER_SECOND)
        self._limit = self.full_time + round(overtime * STEPS_PER_SECOND)

    @property
    def overtime(self) -> bool:
        return self.full_time <= self.steps and self.full_time < self._limit

    @property
    def decided(self) -> bool:
        return self.goals[0] != self.goals[1] and (self._first_goal or self.steps >= self.full_time)

    @property
    def over(self) -> bool:
        return self.steps >= self._limit or self.decided

    def step(self, controls: Sequence[Controls]) -> None:
        self.pitch.step(controls)
        self.steps += 1
        self.succeeded = [seat.performer.advance() for seat in self.seats]
        self.goal = scored(self.pitch.views[0])
        if self.goal:
            self.goals[self.goal < 0] += 1

    def kick_off(self) -> None:
        """Restart after a goal that has not ended the game."""
        self.pitch.place(kickoff(self._rng, len(self.seats)))
        for seat in self.seats:
            seat.performer.stop()

    def play(self, players: Sequence[Player]) -> None:
        while not self.over:
            if self.goal:
                self.kick_off()
            overtime = self.overtime
            self.step(
                [play(seat, overtime) for play, seat in zip(players, self.seats, strict=True)]
            )
