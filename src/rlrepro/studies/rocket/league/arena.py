"""One fresh RocketSim arena, which keeps a frame up to date."""

from collections.abc import Sequence
from functools import cache

import RocketSim as rs  # noqa: N813

from rlrepro.studies.rocket.game.physics import RESPAWN_STEPS, TICK_SKIP, Controls, Start, new_arena
from rlrepro.studies.rocket.league.compiled.frame import (
    CAN_DODGE,
    FLIPPING,
    GROUNDED,
    JUMP_HELD,
    TOUCHED,
    Frame,
    new_frame,
    read_arena,
    remember,
)


@cache
def pads() -> list[tuple[complex, bool]]:
    """Where each boost pad is and whether it is a big one, in the order of a frame's columns."""
    arena = new_arena()
    places = [(pad.get_pos(), pad.is_big) for pad in arena.get_boost_pads()]
    return [(complex(at.x, at.y), big) for at, big in places]


@cache
def _blank() -> Frame:
    return new_frame(pads())


class Arena:
    def __init__(self, start: Start, seed: int = 0) -> None:
        self.simulator = new_arena()
        self.cars = [self.simulator.add_car(team) for team in range(len(start.cars))]
        self.frame = _blank().copy()
        self._seed = seed
        self.place(start)

    def place(self, start: Start) -> None:
        self.simulator.ball.set_state(start.ball)
        for car, state in zip(self.cars, start.cars, strict=True):
            car.set_state(state)
        self.waited = [0] * len(self.cars)  # steps since each car was demolished
        self._look(0b11)
        self.frame[:2, TOUCHED] = 0
        remember(self.frame)

    def step(self, controls: Sequence[Controls]) -> int:
        """1 if blue has scored, -1 if orange has, and otherwise 0."""
        jumping = 0
        for team, car in enumerate(self.cars):
            car.set_controls(controls[team])
            jumping |= controls[team].jump << team
        self.simulator.step(TICK_SKIP)
        if any(self.waited):
            self._respawn()
        return self._look(jumping)

    def _respawn(self) -> None:
        for team, car in enumerate(self.cars):
            if self.waited[team] == RESPAWN_STEPS:
                self.waited[team] = 0
                car.respawn(seed=(self._seed + self.simulator.tick_count) % 2**31)

    def _look(self, jumping: int) -> int:
        frame, state = self.frame, self.simulator.get_gym_state()
        goal, aloft = read_arena(frame, state[1], state[2], state[3], state[-1])
        if unsettled := aloft | jumping:
            for team, car in enumerate(self.cars):
                if unsettled >> team & 1:
                    self._look_closer(team, car.get_state())
        return goal

    def _look_closer(self, team: int, state: rs.CarState) -> None:
        if state.is_demoed:
            self.waited[team] += 1
            return
        row = self.frame[team]
        row[JUMP_HELD] = state.last_controls.jump
        # A packet gives one state at a time: jumping, on the ground, or dodging.
        if state.is_jumping:
            row[GROUNDED] = 0
        elif not state.is_on_ground:
            row[CAN_DODGE], row[FLIPPING] = state.has_flip_or_jump(), state.is_flipping
