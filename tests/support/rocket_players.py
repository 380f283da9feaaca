"""Players for the tests of Rocket-v1, some of them written as a user's would be."""

import numpy as np
import RocketSim

from rlrepro.studies.rocket.game.mechanics import MECHANICS
from rlrepro.studies.rocket.league.actions import ACTIONS, MOVES
from rlrepro.studies.rocket.league.bots import new_bot
from rlrepro.studies.rocket.league.match import Match
from rlrepro.studies.rocket.league.starts import draw_start


def new_match(start, seed, seconds, *, cars=2, overtime=0, first_goal=True):
    rng = np.random.default_rng(seed)
    return Match(draw_start(start, rng, cars), rng, seconds, overtime, first_goal)


class Restless:
    """The aimer, with mechanics and random moves thrown in. It logs what it sees."""

    def __init__(self):
        self.seen, self._rng, self._aimer = [], np.random.default_rng(0), new_bot("aimer")

    def __call__(self, seat):
        self.seen.append(seat.observe())
        offered = np.flatnonzero(self.seen[-1][-len(MECHANICS) :])
        if len(offered) and self._rng.random() < 0.3:
            return seat.act(len(MOVES) + int(offered[0]))
        if seat.performer.running or len(self.seen) % 60 > 45:
            return seat.act(int(self._rng.integers(len(ACTIONS))))
        return self._aimer(seat)


def reverse(seat):
    return RocketSim.CarControls(throttle=-1)


def silent(seat):
    return None


def lost(seat):
    return RocketSim.CarControls(steer=float("nan"))


class Tiring:
    """Drives for the first second of a game."""

    steps = 0

    def __call__(self, seat):
        self.steps += 1
        return RocketSim.CarControls(throttle=float(self.steps <= 15))
