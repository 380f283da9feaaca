"""The keeper: a sound beginner, kept for tests. It never flies, dribbles or plays off a wall."""

import cmath
import math
from collections.abc import Iterator
from typing import NamedTuple

from rlrepro.studies.rocket.league.driving import dodge, drive, orient
from rlrepro.studies.rocket.league.physics import (
    BACK_WALL,
    BALL_REST,
    GOAL_HALF_WIDTH,
    GRAVITY,
    TOP_SPEED,
    UP,
    Body,
    Car,
    Controls,
    Vec,
    View,
    clip,
    direction,
)
from rlrepro.studies.rocket.league.seat import Seat

GLANCE = 0.1  # seconds between the points of the ball's path that it considers
ACCELERATION = 1100.0  # uu/s², as a rule of thumb
REACH = 170.0  # the highest ball that it goes for
CLEAR_LEAD = 0.4  # seconds sooner to the ball than the rival, with which a touch is its own
RESERVE = 50.0  # with less boost than this it looks for pads, and spends none on a free ball
DETOUR = 700.0  # the most that it adds to a drive for a pad, in uu
SIDE, END = 4000.0, 5030.0  # as far as the ball's centre goes

Point = tuple[float, complex, float]  # seconds from now, place and height


class Chance(NamedTuple):
    at: complex
    seconds: float


def ball_path(ball: Body) -> Iterator[Point]:
    """As read by eye: a box with no curves, and a ball with no spin."""
    at, motion, z, rise = ball.at, ball.motion, ball.z, ball.rise
    for glance in range(1, 31):
        at += motion * GLANCE
        z += rise * GLANCE - GRAVITY / 2 * GLANCE**2
        rise -= GRAVITY * GLANCE
        motion *= 0.997
        if z < BALL_REST:
            motion *= 0.8 if rise < -300 else 1.0
            z, rise = BALL_REST, -0.6 * rise if rise < -150 else 0.0
        if abs(at.real) > SIDE and at.real * motion.real > 0:
            motion = complex(-0.6 * motion.real, 0.8 * motion.imag)
        if abs(at.imag) > END and at.imag * motion.imag > 0:
            if abs(at.real) < GOAL_HALF_WIDTH and z < 600:
                yield glance * GLANCE, at, BALL_REST  # the last chance, whatever its height
                return
            motion = complex(0.8 * motion.real, -0.6 * motion.imag)
        yield glance * GLANCE, at, z


def travel_time(car: Car, target: complex) -> float:
    gap = (target - car.at) / car.heading
    distance, start = max(abs(gap) - 140, 0.0), max(car.speed, 0.0) if gap.real > 0 else 0.0
    top = max(start, min(max(start, 1100) + car.boost * 25, 2200), 1350)
    speeding_up = (math.sqrt(start * start + 2 * ACCELERATION * distance) - start) / ACCELERATION
    if start + ACCELERATION * speeding_up > top:
        speeding_up = distance / top + (top - start) ** 2 / (2 * ACCELERATION * top)
    return speeding_up + 0.3 * max(abs(cmath.phase(gap)) - 0.3, 0.0)


def first_chance(car: Car, ball: Body, path: list[Point]) -> Chance:
    """The first point of the ball's path that is low enough, and that the car reaches in time."""
    before = ball.at
    for seconds, at, z in path:
        near = z < REACH and abs(at - car.at) < 140 + TOP_SPEED * seconds
        if near and (spare := seconds - travel_time(car, at)) >= 0:
            late = max(travel_time(car, before) - seconds + GLANCE, 0.0)
            back = spare / (spare + late) if late else 0.0  # the share of the last glance
            return Chance(at + (before - at) * back, seconds - GLANCE * back)
        before = at
    return Chance(at, travel_time(car, at))


def _go(car: Car, target: complex, speed: float = TOP_SPEED) -> Controls:
    """Drive there, off the walls, between the posts, and slowly enough to make the turn."""
    target = complex(clip(target.real, -SIDE, SIDE), clip(target.imag, -5100, 5100))
    if abs(car.at.imag) > BACK_WALL:
        target = complex(clip(target.real, -650, 650), clip(target.imag, -4900, 4900))
    gap = (target - car.at) / car.heading
    if abs(cmath.phase(gap)) > 0.5:
        speed = min(speed, clip(abs(gap) * 1.2, 500, 1400))
    controls = drive(car, target, speed)
    controls.boost &= car.speed < 2200
    return controls


class Keeper:
    """One is made for each game."""

    def __init__(self) -> None:
        self._dodging = 0  # steps since it jumped for a dodge
        self._at_ball = False  # or else the dodge is for speed

    def __call__(self, seat: Seat) -> Controls:
        view = seat.view
        car, ball = view.car, view.ball
        if self._dodging:
            self._dodging = (self._dodging + 1) % 3
            aim = (ball.at + ball.motion * 0.1 - car.at - car.motion * 0.05) / car.heading
            return Controls(throttle=1.0) if self._dodging else dodge(aim if self._at_ball else 1)
        if not car.grounded:
            return self._land(car)
        if not ball.at and not ball.motion:
            return self._take_kickoff(view)
        path = list(ball_path(ball))
        chance = first_chance(car, ball, path)
        theirs = first_chance(view.rival, ball, path) if view.rival else Chance(chance.at, 99.0)
        lead = theirs.seconds - chance.seconds
        cover, distance = _cover(view, chance.at), abs(ball.at - car.at)
        danger = abs(chance.at + view.goal) < 2200
        if lead > CLEAR_LEAD and (cover > -0.3 or (lead > 1.5 and not danger)):
            detour = min(lead, 1.5) * DETOUR / 3
            if (
                car.boost < RESERVE
                and not danger
                and (pad := _pad_on_the_way(seat, chance.at, detour))
            ):
                return _go(car, pad)
            controls = self._strike(view, chance, min(lead, 1.0))
            controls.boost &= car.boost > RESERVE or danger or distance < 1200
            return controls
        in_line = _cover(view, ball.at) > 0.7 and cover > 0.3
        if (in_line and (lead > -CLEAR_LEAD or distance < 2000)) or (danger and cover > -0.3):
            return self._strike(view, chance, 0.0)
        return self._defend(seat, theirs if lead < 0 else chance)

    def _hurry(self, car: Car, target: complex) -> Controls:
        """Out of boost, a dodge is the way to gain speed."""
        gap = (target - car.at) / car.heading
        straight = gap.real > 1.1 * (car.speed + 500) and abs(gap.imag) < 0.1 * gap.real
        if straight and car.boost < 1 and 1000 < car.speed < 2000 and car.upright > 0.99:
            return self._jump(at_ball=False)
        return _go(car, target)

    def _land(self, car: Car) -> Controls:
        if car.state.is_flipping:
            return Controls(throttle=1.0)
        course = direction(car.motion) if abs(car.motion) > 200 else car.heading
        controls = orient(car, Vec.above(course), UP)
        controls.jump = car.upright < -0.7 and car.z < 60 and not car.state.last_controls.jump
        return controls

    def _jump(self, at_ball: bool = True) -> Controls:
        self._dodging, self._at_ball = 1, at_ball
        return Controls(throttle=1.0, jump=True)

    def _take_kickoff(self, view: View) -> Controls:
        """Boost at the ball from its own goal's side, and dodge into it."""
        distance = abs(view.car.at)
        if distance < 250 + 0.22 * view.car.speed:
            return self._jump()
        return drive(view.car, -1j * view.attack * (30 + 0.1 * distance))

    def _defend(self, seat: Seat, touch: Chance) -> Controls:
        """Get between the next touch and the goal, clear of the ball, and wait there."""
        view = seat.view
        car, ball, to_goal = view.car, view.ball, -view.goal - touch.at
        spot = touch.at + to_goal * (0.55 if abs(to_goal) > 3500 else 0.9)
        behind = abs(car.at + view.goal) > abs(to_goal) - 500
        if car.boost < RESERVE:
            detour = 80 if behind or abs(to_goal) < 4500 else DETOUR
            if pad := _pad_on_the_way(seat, spot, detour):
                return self._hurry(car, pad) if behind else _go(car, pad, 1400)
        if _cover(view, touch.at) > 0.95 and abs(touch.at - car.at) > abs(to_goal) * 0.35:
            return _go(car, touch.at, 900)
        course = direction(spot - car.at)
        passing = (ball.at - car.at) / course
        if 0 < passing.real < min(abs(spot - car.at), 1200) and abs(passing.imag) < 250:
            return _go(car, ball.at + course * (-300j if passing.imag > 0 else 300j))
        return self._hurry(car, spot) if behind else _go(car, spot, 1400)

    def _strike(self, view: View, chance: Chance, leisure: float) -> Controls:
        """Shoot or, near its own goal, clear. With `leisure`, up to 1, it curves round to aim."""
        car, ball = view.car, view.ball
        gap = chance.at - car.at
        aim = direction(direction(view.goal - chance.at) * 2500 - ball.motion * 0.6)
        if abs(chance.at + view.goal) < 2500:
            away = direction(chance.at + view.goal * 1.1)
            aim = away * cmath.rect(1, clip(cmath.phase(gap / away), -0.9, 0.9))
        off_line = cmath.phase(direction(gap) / aim)
        curve = max(abs(gap) - 300, 0.0) * 0.4 * leisure * clip(off_line, -1.2, 1.2)
        target = chance.at + direction(gap) * 1j * (curve + 70 * clip(off_line * 1.6))
        lined_up = abs(cmath.phase((target - car.at) / car.heading)) < 0.25 and car.upright > 0.9
        due = 0.14 < chance.seconds < 0.24 and abs(gap) < 170 + 0.25 * car.speed
        if due and lined_up and abs(off_line) < 0.7:
            return self._jump()
        early = travel_time(car, chance.at) < chance.seconds - 0.12
        return _go(car, target, (abs(gap) - 140) / chance.seconds if early else TOP_SPEED)


def _cover(view: View, ball: complex) -> float:
    """1 with the car straight between the ball and its own goal, and -1 beyond the ball."""
    return (direction(ball - view.car.at) / direction(ball + view.goal * 1.1)).real


def _pad_on_the_way(seat: Seat, target: complex, detour: float) -> complex | None:
    """The pad ahead that adds least to the drive, if that is under `detour`: thrice, if big."""
    car = seat.view.car
    direct = abs(target - car.at)
    costs = {
        at: (abs(at - car.at) + abs(target - at) - direct) / (3 if big else 1)
        for at, big in seat.full_pads
        if ((at - car.at) / car.heading).real > 0.7 * abs(at - car.at)
    }
    best = min(costs, key=costs.__getitem__, default=None)
    return best if best is not None and costs[best] < detour else None
