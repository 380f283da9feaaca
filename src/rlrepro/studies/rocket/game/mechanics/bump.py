"""Drive into the rival, aiming at where it will be. At supersonic speed that demolishes it."""

from rlrepro.studies.rocket.game.driving import drive
from rlrepro.studies.rocket.game.mechanics.routine import Moves, Routine
from rlrepro.studies.rocket.game.physics import (
    BOOST_PER_SECOND,
    GROUND_BOOST,
    STEP,
    STEPS_PER_SECOND,
    TOP_SPEED,
    Car,
    View,
)

REACH = 2500.0


def offer(view: View) -> Routine | None:
    car, rival = view.car, view.rival
    if rival is None or car.speed < 900 or car.z > 40 or rival.z > 100 or not car.grounded:
        return None
    gap = (rival.at - car.at) / car.heading
    return bump if abs(gap) < REACH and gap.real > 2 * abs(gap.imag) else None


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
