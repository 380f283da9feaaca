"""The scripted mechanics, which the policy calls as actions and the mechanic bot uses.

A mechanic is an offer, and a routine that holds the controls until it is over. The bump and the
recovery are here, and those that strike the ball are in `strikes`.
"""

from collections import Counter
from collections.abc import Callable

from rlrepro.studies.rocket.league.driving import Moves, Routine, drive, orient
from rlrepro.studies.rocket.league.physics import (
    BOOST_PER_SECOND,
    GROUND_BOOST,
    STEP,
    STEPS_PER_SECOND,
    TOP_SPEED,
    UP,
    Car,
    Controls,
    Vec,
    View,
    direction,
)
from rlrepro.studies.rocket.league.strikes import offer_aerial_save, offer_flick, offer_wall_shot

# The variant that suits the situation, if one does. `compiled.observations.offers` has the same
# conditions, for the policy's every step.
Offer = Callable[[View], Routine | None]


# Drive into the rival, aiming at where it will be. At supersonic speed that demolishes it.

BUMP_REACH = 2500.0


def offer_bump(view: View) -> Routine | None:
    car, rival = view.car, view.rival
    if rival is None or car.speed < 900 or car.z > 40 or rival.z > 100 or not car.grounded:
        return None
    gap = (rival.at - car.at) / car.heading
    return bump if abs(gap) < BUMP_REACH and gap.real > 2 * abs(gap.imag) else None


def lead(car: Car, rival: Car) -> complex:
    """The first point of the rival's present arc that the car can reach in time."""
    turn = complex(1, rival.state.ang_vel.z * STEP)
    turn /= abs(turn)
    at, motion, speed, covered = rival.at, rival.motion, car.speed, 80.0
    for step in range(2 * STEPS_PER_SECOND):
        if covered >= abs(at - car.at):
            break
        if step * STEP < car.boost / BOOST_PER_SECOND:
            speed = min(speed + GROUND_BOOST * STEP, TOP_SPEED)
        covered += speed * STEP
        motion *= turn
        at += motion * STEP
    return at


def bump(view: View) -> Moves:
    for _ in range(round(2.5 * STEPS_PER_SECOND)):
        car, rival = view.car, view.rival
        if rival is None or ((rival.at - car.at) / car.heading).real < -100:
            return False
        yield drive(car, lead(car, rival), 2 * TOP_SPEED)
        if view.car.state.car_contact_cooldown_timer > car.state.car_contact_cooldown_timer:
            return True
    return False


# Get back to speed: land on the wheels, wavedash out of a low fall, or turn by a half-flip.


def offer_recovery(view: View) -> Routine | None:
    car = view.car
    if not car.grounded:
        if car.state.is_flipping:
            return None
        can_dash = car.upright > 0.7 and car.z < 250 and car.state.has_flip_or_jump()
        return wavedash if can_dash else land
    if car.speed < 100 and car.upright > 0.99:
        gap = (view.ball.at - car.at) / car.heading
        if gap.real < -1000 - 2 * abs(gap.imag):
            return half_flip
    return None


def _travel(car: Car) -> complex:
    return direction(car.motion) if abs(car.motion) > 200 else car.heading


def land(view: View) -> Moves:
    """Wheels down and nose along the flight, so that no speed is lost on landing."""
    for step in range(3 * STEPS_PER_SECOND):
        car = view.car
        if car.grounded:
            return step > 5 and car.upright > 0.9
        controls = orient(car, Vec.above(_travel(car)), UP)
        # On its roof a car rights itself with a press of jump.
        controls.jump = car.upright < -0.7 and car.z < 60 and step % 2 == 1
        yield controls
    return False


def wavedash(view: View) -> Moves:
    """Land tail first and dodge forwards: the floor stops the flip, and the speed stays."""
    before = abs(view.car.motion)
    for _ in range(2 * STEPS_PER_SECOND):
        car = view.car
        if car.grounded:
            return False
        if car.rise < 0 and car.z + car.rise * STEP < 35:
            break
        yield orient(car, Vec.above(_travel(car), 0.35), UP)
    yield Controls(throttle=1.0, jump=True, pitch=-1.0)
    for _ in range(3):
        yield Controls(throttle=1.0)
    return view.car.grounded and abs(view.car.motion) > before + 300


def half_flip(view: View) -> Moves:
    """Flip backwards, cancel the flip when upside down, and roll onto the wheels."""
    back = -view.car.heading
    for _ in range(6):
        if view.car.speed < -350:
            break
        yield Controls(throttle=-1.0)
    yield Controls(throttle=-1.0, jump=True)
    yield Controls(throttle=-1.0)
    yield Controls(throttle=-1.0, jump=True, pitch=1.0)
    for _ in range(4):
        yield Controls(pitch=1.0)
    for _ in range(round(1.5 * STEPS_PER_SECOND)):
        car = view.car
        if car.grounded:
            return (car.heading / back).real > 0.8
        controls = orient(car, Vec.above(back), UP)
        if car.state.is_flipping:
            controls.pitch = -1.0
        controls.boost = (car.forward.flat / back).real > 0.8
        yield controls
    return False


MECHANICS: dict[str, Offer] = {
    "bump": offer_bump,
    "flick": offer_flick,
    "aerial_save": offer_aerial_save,
    "wall_shot": offer_wall_shot,
    "recovery": offer_recovery,
}


class Performer:
    """Runs one car's mechanics, one at a time, and counts them."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._name = ""
        self._moves: Moves | None = None
        self.controls: Controls | None = None  # for the next step, while a mechanic is running
        self.calls: Counter[str] = Counter()
        self.successes: Counter[str] = Counter()

    @property
    def running(self) -> str | None:
        return self._name if self._moves else None

    def call(self, name: str) -> Controls | None:
        """Start a mechanic and give its first controls, or None if it cannot be done from here."""
        routine = MECHANICS[name](self._view)
        if routine is None:
            return None
        self._name, self._moves = name, routine(self._view)
        self.advance()
        self.calls[name] += self.controls is not None
        return self.controls

    def advance(self) -> bool:
        """After a step, plan the next. True if a mechanic has just ended in success."""
        if self._moves is None:
            return False
        if self._view.car.state.is_demoed:
            self.stop()
            return False
        try:
            self.controls = next(self._moves)
        except StopIteration as end:
            self.stop()
            self.successes[self._name] += end.value
            return end.value
        return False

    def stop(self) -> None:
        self._moves = self.controls = None
