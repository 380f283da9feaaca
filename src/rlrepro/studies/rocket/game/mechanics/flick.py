"""Launch a ball that the car is carrying on its roof: the standard flick, musty and turtle."""

from collections.abc import Sequence
from functools import partial

from rlrepro.studies.rocket.game.mechanics.routine import Moves, Routine, rehearse
from rlrepro.studies.rocket.game.physics import GRAVITY, Controls, View
from rlrepro.studies.rocket.game.vectors import clip

BONNET = 57.0  # uu ahead of the car's centre
FOLLOW_THROUGH = 6  # steps after the dodge in which the car can still hit the ball
LONGEST_DRIBBLE = 15  # steps


def offer(view: View) -> Routine | None:
    car, ball = view.car, view.ball
    if not 135 < ball.z < 185 or car.z > 25 or not car.grounded or abs(ball.rise) > 200:
        return None
    gap = (ball.at - car.at) / car.heading
    if not (-40 < gap.real < 75 and abs(gap.imag) < 40) or abs(ball.motion - car.motion) > 200:
        return None
    return turtle if abs(gap.imag) > 14 else standard if gap.real > 5 else musty


def _off_bonnet(view: View) -> tuple[complex, complex]:
    """The ball's place and speed relative to the bonnet."""
    car, ball = view.car, view.ball
    return (ball.at - car.at) / car.heading - BONNET, (ball.motion - car.motion) / car.heading


def _settled(view: View) -> bool:
    error, drift = _off_bonnet(view)
    return error.real > -10 and abs(drift) < 90


def _dribble(view: View) -> Controls:
    """Work the ball forwards onto the bonnet."""
    error, drift = _off_bonnet(view)
    speed = view.car.speed
    push = 30 * error.real + 10 * drift.real + 4 * BONNET  # uu/s²
    return Controls(
        throttle=clip(push / max(1600 - speed, 200), 0.02) if push > -200 else 0.0,
        steer=clip((error.imag + 0.12 * drift.imag) / 100),
        boost=push > 1900 - speed,
    )


def _timing(hold: int, wait: int, stick: float, **tilt: float) -> list[Controls]:
    """Hold jump and then wait, tilting all along, and dodge with the stick at `stick`."""
    jump = [Controls(throttle=1.0, jump=step < hold, **tilt) for step in range(hold + wait)]
    return [*jump, Controls(jump=True, pitch=stick), *[Controls()] * FOLLOW_THROUGH]


def _throw(view: View, timing: Sequence[Controls]) -> Moves:
    before, heading = abs(view.ball.vel), view.car.heading
    struck = False
    for step, controls in enumerate(timing):
        yield controls
        struck |= view.touched and step >= len(timing) - FOLLOW_THROUGH - 1
    ball = view.ball
    apex = ball.z + max(ball.rise, 0) ** 2 / (2 * GRAVITY)
    straight = (ball.motion / heading).real > 0.9 * abs(ball.motion)
    return struck and abs(ball.vel) > before + 450 and apex > 300 and straight


def _flick(view: View, timings: Sequence[Sequence[Controls]]) -> Moves:
    """Dribble until a throw works in rehearsal. If time or the ball runs out, throw anyway."""
    throws = [partial(_throw, timing=timing) for timing in timings]
    for step in range(LONGEST_DRIBBLE + 1):
        last_chance = step == LONGEST_DRIBBLE or view.ball.z < 135
        if last_chance or _settled(view):
            for throw in throws:
                if rehearse(view, throw)[0]:
                    return (yield from throw(view))
        if last_chance:
            break
        yield _dribble(view)
    return (yield from throws[0](view))


def standard(view: View) -> Moves:
    """Jump with the ball over the bonnet and flip forwards through it."""
    return _flick(view, [_timing(3, wait, -1) for wait in (2, 1, 3)])


def musty(view: View) -> Moves:
    """Jump, tip the nose down past the vertical, and flip backwards to scoop the ball forwards."""
    timings = ((3, 7), (3, 8), (2, 7), (3, 9), (3, 10))
    return _flick(view, [_timing(hold, wait, 1, pitch=-1) for hold, wait in timings])


def turtle(view: View) -> Moves:
    """Jump, roll onto the back beneath the ball, and dodge so that the underside throws it."""
    timings = [_timing(3, wait, -1, roll=roll) for wait in (5, 7, 9) for roll in (1, -1)]
    return _flick(view, timings)
