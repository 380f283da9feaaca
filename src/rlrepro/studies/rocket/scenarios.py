"""The mechanics stage: each variant's rate of success in seeded scenarios, beside plain driving's.

Success is judged by what the simulator did, never by what a mechanic says of itself.
"""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.random import Generator

from rlrepro.studies.rocket.league.arena import Arena
from rlrepro.studies.rocket.league.driving import drive
from rlrepro.studies.rocket.league.physics import (
    GOAL_LINE,
    STEPS_PER_SECOND,
    Car,
    Controls,
    Start,
    Vec,
    View,
)
from rlrepro.studies.rocket.league.seat import Seat
from rlrepro.studies.rocket.league.starts import (
    angle,
    ball_at,
    beside_wall,
    car_at,
    lob,
    point,
    posed_car,
    sign,
)
from rlrepro.toolkit.files import write_json, write_table
from rlrepro.toolkit.stages import unseen_seed

Trace = list[View]  # the start, and the state after each step
Starter = Callable[[Generator], Start]
UPFIELD = math.pi / 2


def _crossing(rng: Generator, speed: float, distance: float) -> Start:
    at, side = point(rng, 500, 500) - 2500j, sign(rng)
    spot = at + cmath.rect(distance, UPFIELD + side * rng.uniform(0, 0.35))
    rival = car_at(spot, UPFIELD - side * rng.uniform(1.1, 2.2), rng.uniform(900, 1400))
    return Start(ball_at(4000j), [car_at(at, UPFIELD, speed, 100), rival])


def _bump(rng: Generator) -> Start:
    return _crossing(rng, rng.uniform(950, 1200), rng.uniform(900, 1400))


def _demolition(rng: Generator) -> Start:
    return _crossing(rng, rng.uniform(1700, 2100), rng.uniform(1800, 2400))


def _demolished(trace: Trace) -> bool:
    return any(view.rival is None for view in trace)


def _bumped(trace: Trace) -> bool:
    return _demolished(trace) or any(
        abs(b.rival.vel - a.rival.vel) > 500 and abs(b.rival.at - b.car.at) < 400
        for a, b in pairwise(trace)
        if a.rival and b.rival
    )


def _carrying(ahead: tuple[float, float], aside: tuple[float, float]) -> Starter:
    def start(rng: Generator) -> Start:
        at, yaw = point(rng, 1500, 1000) - 1000j, UPFIELD + rng.uniform(-0.4, 0.4)
        speed, heading = rng.uniform(600, 1100), cmath.rect(1, yaw)
        spot = at + heading * complex(rng.uniform(*ahead), sign(rng) * rng.uniform(*aside))
        ball = ball_at(spot, heading * speed + point(rng, 20, 20), 151)
        return Start(ball, [car_at(at, yaw, speed, 60)])

    return start


def _flicked(trace: Trace) -> bool:
    """The ball flies on above head height, within 30° of the car's course and 400 uu/s faster."""
    first = trace[0].ball
    return any(
        view.ball.z > 300
        and abs(view.ball.vel) > abs(first.vel) + 400
        and abs(cmath.phase(view.ball.motion / trace[0].car.heading)) < math.pi / 6
        for view in trace
    )


def _flicked_from(pose: Callable[[Car], bool]) -> Callable[[Trace], bool]:
    """Flicked by a touch during a dodge, with the car in `pose` as that began."""

    def succeeded(trace: Trace) -> bool:
        for index, view in enumerate(trace):
            if view.car.state.is_flipping:
                touched = any(later.touched for later in trace[index : index + 7])
                return touched and pose(view.car) and _flicked(trace)
        return False

    return succeeded


def _front_flip(car: Car) -> bool:
    return car.upright > 0 and car.state.flip_rel_torque.y > 0


def _backflip_past_vertical(car: Car) -> bool:
    return car.upright < 0 and car.forward.z < 0 and car.state.flip_rel_torque.y < 0


def _on_its_back(car: Car) -> bool:
    return car.upright < -0.6 and (car.heading / car.motion).real > 0


def _saved(trace: Trace) -> bool:
    aerial = any(view.touched and not view.car.grounded and view.ball.z > 300 for view in trace)
    return aerial and all(view.ball.at.imag >= -GOAL_LINE for view in trace)


def _struck_off_wall(trace: Trace) -> bool:
    """From the wall through the air into the ball, which gains 500 uu/s towards the goal's end."""
    on_wall = False
    for index, view in enumerate(trace[:-1]):
        on_wall |= view.car.grounded and view.car.upright < 0.3
        if view.touched:
            gain = trace[index + 1].ball.motion.imag - trace[index - 1].ball.motion.imag
            return on_wall and not view.car.grounded and view.ball.z > 300 and gain > 500
    return False


def _tumbling(rng: Generator) -> Start:
    motion = cmath.rect(rng.uniform(600, 1200), angle(rng))
    angles = (angle(rng), rng.uniform(-1.5, 1.5), angle(rng))
    pos = Vec.above(point(rng, 800, 1500), rng.uniform(400, 900))
    car = posed_car(pos, Vec.above(motion, rng.uniform(0, 400)), angles, 0)
    car.ang_vel.x, car.ang_vel.y, car.ang_vel.z = rng.uniform(-2.5, 2.5, 3).tolist()
    return Start(ball_at(pos.flat + motion / abs(motion) * 3000), [car])


def _after_coming_down(trace: Trace, height: float) -> Car | None:
    """The car 0.2 s after it first drops below `height`."""
    pairs = zip(trace, trace[3:], strict=False)
    return next((later.car for view, later in pairs if view.car.z < height), None)


def _landed(trace: Trace) -> bool:
    """On its wheels within 0.2 s of coming down, and rolling on at 80% of its speed."""
    car = _after_coming_down(trace, 60)
    return car is not None and car.grounded and car.speed > 0.8 * abs(trace[0].car.motion)


def _dropping(rng: Generator) -> Start:
    yaw = angle(rng)
    motion = cmath.rect(rng.uniform(800, 1400), yaw)
    pos = Vec.above(point(rng, 800, 1500), rng.uniform(90, 220))
    angles = (yaw + rng.uniform(-0.2, 0.2), rng.uniform(-0.2, 0.3), rng.uniform(-0.3, 0.3))
    car = posed_car(pos, Vec.above(motion, rng.uniform(-50, 200)), angles, 0)
    return Start(ball_at(pos.flat + motion / abs(motion) * 3000), [car])


def _dashed(trace: Trace) -> bool:
    """On its wheels 0.2 s after coming down, 400 uu/s faster without boost, and never tipped."""
    car = _after_coming_down(trace, 40)
    if car is None or any(view.car.upright < 0.5 for view in trace):
        return False
    return car.grounded and car.speed > abs(trace[0].car.motion) + 400


def _facing_away(rng: Generator) -> Start:
    at, yaw = point(rng, 500, 1200), angle(rng)
    ball = ball_at(at - cmath.rect(3000, yaw + rng.uniform(-0.15, 0.15)))
    return Start(ball, [car_at(at, yaw, rng.uniform(-900, -200), 30)])


def _turned(trace: Trace) -> bool:
    """On its wheels and driving the other way at 1,200 uu/s, having strayed under 250 uu aside."""
    first = trace[0].car
    for car in (view.car for view in trace):
        if abs(((car.at - first.at) / first.heading).imag) > 250:
            return False
        if car.grounded and (car.heading / first.heading).real < -0.9 and car.speed > 1200:
            return True
    return False


@dataclass(frozen=True)
class Scenario:
    mechanic: str
    start: Starter
    succeeded: Callable[[Trace], bool]
    seconds: float


SCENARIOS = {
    "bump": Scenario("bump", _bump, _bumped, 1.6),
    "demolition": Scenario("bump", _demolition, _demolished, 2.0),
    "standard_flick": Scenario(
        "flick", _carrying((10, 45), (0, 12)), _flicked_from(_front_flip), 2.4
    ),
    "musty_flick": Scenario(
        "flick", _carrying((-25, 0), (0, 12)), _flicked_from(_backflip_past_vertical), 2.4
    ),
    "turtle_flick": Scenario(
        "flick", _carrying((0, 40), (15, 25)), _flicked_from(_on_its_back), 2.4
    ),
    "aerial_save": Scenario("aerial_save", lob, _saved, 4.0),
    "wall_shot": Scenario("wall_shot", beside_wall, _struck_off_wall, 2.8),
    "landing": Scenario("recovery", _tumbling, _landed, 3.0),
    "wavedash": Scenario("recovery", _dropping, _dashed, 1.8),
    "half_flip": Scenario("recovery", _facing_away, _turned, 2.0),
}


def play(scenario: Scenario, seed: int, with_mechanic: bool) -> Trace:
    """Call the mechanic once, as a policy would. Otherwise, and afterwards, drive at the target."""
    rng = np.random.default_rng(seed)
    arena = Arena(scenario.start(rng))
    rivals = [Controls(throttle=1.0, steer=rng.uniform(-0.15, 0.15))] * (len(arena.cars) - 1)
    seat = Seat(arena.frame, 0)
    view, performer = seat.view, seat.performer

    def now() -> View:
        return View(view.attack, view.goal, arena.car(0), view.ball, view.rival, view.touched)

    trace = [now()]
    for _ in range(round(scenario.seconds * STEPS_PER_SECOND)):
        if with_mechanic and not performer.calls.total():
            performer.call(scenario.mechanic)
        arena.step([performer.controls or drive(view.car, (view.rival or view.ball).at), *rivals])
        seat.advance()
        trace.append(now())
    return trace


def successes(variant: str, trials: int, with_mechanic: bool) -> int:
    """The seeds are of the test stream, which no mechanic was tuned on."""
    scenario = SCENARIOS[variant]
    seeds = (unseen_seed(0, trial, lane=0) for trial in range(trials))
    return sum(scenario.succeeded(play(scenario, seed, with_mechanic)) for seed in seeds)


def measure(out: Path, trials: int) -> list[dict[str, str | int]]:
    rows: list[dict[str, str | int]] = [
        {
            "mechanic": scenario.mechanic,
            "variant": variant,
            "trials": trials,
            "successes": successes(variant, trials, with_mechanic=True),
            "plain_successes": successes(variant, trials, with_mechanic=False),
        }
        for variant, scenario in SCENARIOS.items()
    ]
    folder = out / "results" / "rocket-mechanics"
    write_table(folder / "rates.csv", rows, 7, ())
    write_json(folder / "trials.json", {"format": 1, "trials": trials})
    return rows
