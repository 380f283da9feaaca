"""Which mechanics are on offer: the conditions of `game.mechanics`, on a frame."""

from rlrepro.studies.rocket.game.mechanics.aerial_save import HORIZON
from rlrepro.studies.rocket.game.mechanics.bump import REACH
from rlrepro.studies.rocket.game.mechanics.wall_shot import FARTHEST
from rlrepro.studies.rocket.game.physics import BACK_WALL, GOAL_HALF_WIDTH, GRAVITY, SIDE_WALL
from rlrepro.studies.rocket.league.compiled import kernel, subkernel
from rlrepro.studies.rocket.league.compiled.frame import (
    BALL,
    BOOST,
    FLIPPING,
    FORWARD,
    GROUNDED,
    POS,
    PRESENT,
    UP,
    VEL,
    Frame,
)
from rlrepro.studies.rocket.league.compiled.geometry import dot, flat, heading, length


@subkernel
def _high_shot(frame: Frame, car: int, attack: int) -> bool:
    ball, motion = flat(frame, BALL, POS), flat(frame, BALL, VEL)
    closing, depth = -motion.imag * attack, ball.imag * attack
    if closing < 500 or depth + BACK_WALL > closing * HORIZON:
        return False
    seconds = (depth + BACK_WALL) / closing
    height = frame[BALL, POS + 2] + frame[BALL, VEL + 2] * seconds - GRAVITY / 2 * seconds**2
    on_target = abs(ball.real + motion.real * seconds) < GOAL_HALF_WIDTH + 100
    return on_target and height > 200 and frame[car, POS + 1] * attack <= depth


@kernel
def offers(frame: Frame, car: int) -> tuple[bool, bool, bool, bool, bool]:
    """In the order of `MECHANICS`."""
    if not frame[car, GROUNDED]:
        return False, False, False, False, frame[car, FLIPPING] == 0
    attack, rival, own = 1 - 2 * car, 1 - car, heading(frame, car).conjugate()
    at, z, upright = flat(frame, car, POS), frame[car, POS + 2], frame[car, UP + 2]
    ball, ball_z, rise = flat(frame, BALL, POS), frame[BALL, POS + 2], frame[BALL, VEL + 2]
    speed, gap = dot(frame, car, VEL, FORWARD), (ball - at) * own

    to_rival = (flat(frame, rival, POS) - at) * own
    bump = frame[rival, PRESENT] > 0 and speed >= 900 and z <= 40 and frame[rival, POS + 2] <= 100
    bump = bump and length(to_rival) < REACH and to_rival.real > 2 * abs(to_rival.imag)

    flick = 135 < ball_z < 185 and z <= 25 and abs(rise) <= 200
    flick = flick and -40 < gap.real < 75 and abs(gap.imag) < 40
    flick = flick and length(flat(frame, BALL, VEL) - flat(frame, car, VEL)) <= 200

    save = upright > 0.9 and frame[car, BOOST] > 15 and _high_shot(frame, car, attack)

    wall = abs(ball.real) >= SIDE_WALL - FARTHEST and abs(ball.imag) < 3500 and rise > -200
    wall = wall and ball_z + max(rise, 0.0) ** 2 / 1300 >= 600 and speed > 500
    wall = wall and (ball - at).imag * attack > 200 and 0.7 * length(gap) < gap.real
    wall = wall and length(gap) < 2600

    half_flip = speed < 100 and upright > 0.99 and gap.real < -1000 - 2 * abs(gap.imag)
    return bump, flick, save, wall, half_flip
