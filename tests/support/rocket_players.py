"""Games and players for the tests of Rocket-v1, some of them written as a user's would be."""

import gymnasium
import numpy as np
import RocketSim

from rlrepro.studies.rocket.league.bots import new_bot
from rlrepro.studies.rocket.league.match import Match
from rlrepro.studies.rocket.league.mechanics import MECHANICS
from rlrepro.studies.rocket.league.physics import Start
from rlrepro.studies.rocket.league.seat import ACTIONS, MOVES, action_named
from rlrepro.studies.rocket.league.starts import draw_start

COAST = action_named("coast")


def make(**kwargs):
    return gymnasium.make("rlrepro.studies.rocket.league:Rocket-v1", **kwargs).unwrapped


def started(seed=0, **fixture):
    env = make()
    env.reset(seed=seed, options={"fixtures": [fixture]})
    return env


def staged(ball, *cars, **fixture):
    """A second car is parked, unless the fixture names a rival."""
    env = started(**{"rival": "parked" if len(cars) == 2 else "none"} | fixture)
    env.match.place(Start(ball, cars))
    env.match.seats[0].observe()  # an action is mirrored as the last observation was
    return env


def finish(env, action=COAST):
    steps = [env.step(action)]
    while not any(steps[-1][2:4]):
        steps.append(env.step(action))
    return steps


def new_match(start, seed, seconds, *, cars=2, overtime=0, first_goal=True):
    rng = np.random.default_rng(seed)
    return Match(draw_start(start, rng, cars), rng, seconds, overtime, first_goal)


def moments(start, seeds, seconds):
    """A match after each step of varied play."""
    for seed in range(seeds):
        match, players = new_match(start, seed, seconds), (Restless(), Restless())
        while not match.over:
            match.step([play(seat) for play, seat in zip(players, match.seats, strict=True)])
            yield match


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
