"""Get back to speed: land on the wheels, wavedash out of a low fall, or turn by a half-flip."""

from rlrepro.studies.rocket.game.driving import orient
from rlrepro.studies.rocket.game.mechanics.routine import Moves, Routine
from rlrepro.studies.rocket.game.physics import STEP, STEPS_PER_SECOND, Car, Controls, View
from rlrepro.studies.rocket.game.vectors import UP, Vec, direction


def offer(view: View) -> Routine | None:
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
