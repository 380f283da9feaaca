"""The rules of a game: the clock, the score, kickoffs after goals, and overtime."""

from collections.abc import Callable, Sequence

from numpy.random import Generator

from rlrepro.studies.rocket.league.arena import Arena
from rlrepro.studies.rocket.league.physics import STEPS_PER_SECOND, Controls, Start
from rlrepro.studies.rocket.league.seat import Player, Seat
from rlrepro.studies.rocket.league.starts import kickoff


class Match:
    """`seconds` of play and then, if the score is level, up to `overtime` of sudden death."""

    def __init__(
        self, start: Start, rng: Generator, seconds: float, overtime: float, first_goal: bool
    ) -> None:
        self.arena = Arena(start, seed=int(rng.integers(2**30)))
        self.seats = [Seat(self.arena.frame, team, self.arena) for team in range(len(start.cars))]
        self.steps = 0
        self.goals = [0, 0]  # blue, orange
        for seat in self.seats:
            seat.goals = self.goals
        self.goal = 0  # in the last step: 1 for blue, -1 for orange
        self.over = False
        self._rng, self._first_goal = rng, first_goal
        self.full_time = round(seconds * STEPS_PER_SECOND)
        self._limit = self.full_time + round(overtime * STEPS_PER_SECOND)

    def step(self, controls: Sequence[Controls]) -> None:
        self.goal = self.arena.step(controls)
        self.steps += 1
        for seat in self.seats:
            seat.advance()
        if self.goal:
            self.goals[self.goal < 0] += 1
            self.over = self._first_goal
        if self.steps >= self.full_time:
            self.over = self.steps >= self._limit or self.goals[0] != self.goals[1]
            for seat in self.seats:
                seat.overtime |= not self.over

    def place(self, start: Start) -> None:
        self.arena.place(start)
        for seat in self.seats:
            seat.restart()

    def kick_off(self) -> None:
        """Restart after a goal that has not ended the game."""
        self.place(kickoff(self._rng, len(self.seats)))

    def play(
        self, players: Sequence[Player], watch: Callable[["Match"], None] | None = None
    ) -> None:
        """`watch` sees the match after every step."""
        while not self.over:
            if self.goal:
                self.kick_off()
            self.step([play(seat) for play, seat in zip(players, self.seats, strict=True)])
            if watch:
                watch(self)
