"""What the policy sees: the game in its car's frame, mirrored to make left and right alike."""

import math

from rlrepro.studies.rocket.league.compiled import kernel, subkernel
from rlrepro.studies.rocket.league.compiled.frame import (
    BALL,
    BOOST,
    CAN_DODGE,
    FLIPPING,
    FORWARD,
    GROUNDED,
    JUMP_HELD,
    PAD_COUNT,
    PAD_IS_BIG,
    PAD_X,
    PAD_Y,
    PADS,
    POS,
    PRESENT,
    RIGHT,
    SPIN,
    UP,
    VEL,
    Floats,
    Frame,
    clip,
    direction,
    dot,
    flat,
    heading,
    length,
    meeting,
    threat,
)
from rlrepro.studies.rocket.league.mechanics import BUMP_REACH
from rlrepro.studies.rocket.league.physics import (
    BACK_WALL,
    BALL_REST,
    GOAL_HALF_WIDTH,
    GRAVITY,
    SIDE_WALL,
    TOP_SPEED,
)
from rlrepro.studies.rocket.league.strikes import SAVE_HORIZON, WALL_REACH

SIZE = 72
LIMIT = 10.0
PAIRS = 22  # come first, each as (ahead, right), so that a mirror conjugates them
OFFERS = SIZE - 5  # come last
BOUNCE = 0.6  # of the ball's vertical speed


@subkernel
def _high_shot(frame: Frame, car: int, attack: int) -> bool:
    ball, motion = flat(frame, BALL, POS), flat(frame, BALL, VEL)
    closing, depth = -motion.imag * attack, ball.imag * attack
    if closing < 500 or depth + BACK_WALL > closing * SAVE_HORIZON:
        return False
    seconds = (depth + BACK_WALL) / closing
    height = frame[BALL, POS + 2] + frame[BALL, VEL + 2] * seconds - GRAVITY / 2 * seconds**2
    on_target = abs(ball.real + motion.real * seconds) < GOAL_HALF_WIDTH + 100
    return on_target and height > 200 and frame[car, POS + 1] * attack <= depth


@kernel
def offers(frame: Frame, car: int) -> tuple[bool, bool, bool, bool, bool]:
    """Which of `MECHANICS` are on offer, by the conditions of each one's `offer`."""
    if not frame[car, GROUNDED]:
        return False, False, False, False, frame[car, FLIPPING] == 0
    attack, rival, own = 1 - 2 * car, 1 - car, heading(frame, car).conjugate()
    at, z, upright = flat(frame, car, POS), frame[car, POS + 2], frame[car, UP + 2]
    ball, ball_z, rise = flat(frame, BALL, POS), frame[BALL, POS + 2], frame[BALL, VEL + 2]
    speed, gap = dot(frame, car, VEL, FORWARD), (ball - at) * own

    to_rival = (flat(frame, rival, POS) - at) * own
    bump = frame[rival, PRESENT] > 0 and speed >= 900 and z <= 40 and frame[rival, POS + 2] <= 100
    bump = bump and length(to_rival) < BUMP_REACH and to_rival.real > 2 * abs(to_rival.imag)

    flick = 135 < ball_z < 185 and z <= 25 and abs(rise) <= 200
    flick = flick and -40 < gap.real < 75 and abs(gap.imag) < 40
    flick = flick and length(flat(frame, BALL, VEL) - flat(frame, car, VEL)) <= 200

    save = upright > 0.9 and frame[car, BOOST] > 15 and _high_shot(frame, car, attack)

    wall = abs(ball.real) >= SIDE_WALL - WALL_REACH and abs(ball.imag) < 3500 and rise > -200
    wall = wall and ball_z + max(rise, 0.0) ** 2 / 1300 >= 600 and speed > 500
    wall = wall and (ball - at).imag * attack > 200 and 0.7 * length(gap) < gap.real
    wall = wall and length(gap) < 2600

    half_flip = speed < 100 and upright > 0.99 and gap.real < -1000 - 2 * abs(gap.imag)
    return bump, flick, save, wall, half_flip


@subkernel
def _nearest_pad(frame: Frame, car: int, big: bool) -> complex:
    """From the car to the full pad that is nearest to where it will be in half a second."""
    at = flat(frame, car, POS)
    soon, best, least = at + flat(frame, car, VEL) * 0.5, 0j, math.inf
    for pad in range(PAD_COUNT):
        if frame[PADS, pad] and frame[PAD_IS_BIG, pad] == big:
            place = complex(frame[PAD_X, pad], frame[PAD_Y, pad])
            square = (place - soon).real ** 2 + (place - soon).imag ** 2
            if square < least:
                best, least = place - at, square
    return best * (1 / max(length(best), 1000.0))


@subkernel
def _height_after(frame: Frame, seconds: float) -> float:
    """Of the ball above its rest, with at most one bounce."""
    z, rise = max(frame[BALL, POS + 2] - BALL_REST, 0.0), frame[BALL, VEL + 2]
    impact = math.sqrt(rise * rise + 2 * GRAVITY * z)
    landing = (rise + impact) / GRAVITY
    if seconds > landing:
        z, rise, seconds = 0.0, BOUNCE * impact, seconds - landing
    return max(z + rise * seconds - GRAVITY / 2 * seconds**2, 0.0)


@kernel
def observe(
    frame: Frame, car: int, features: Floats, offering: bool, busy: bool, overtime: bool
) -> bool:
    """Fill in the features. True if they are mirrored, as they are with the ball to the left."""
    attack, rival = 1 - 2 * car, 1 - car
    goal, upfield = attack * BACK_WALL * 1j, -1j * attack
    at, motion = flat(frame, car, POS), flat(frame, car, VEL)
    ball, ball_motion = flat(frame, BALL, POS), flat(frame, BALL, VEL)
    own = heading(frame, car).conjugate()
    gap = (ball - at) * own
    distance = length(gap)
    contact, seconds = meeting(frame, car)
    approach = (contact - at) * own
    bearing, shot = direction(approach), direction(goal - contact) * own
    place, ball_place = at * upfield, ball * upfield
    present = frame[rival, PRESENT]
    to_rival, chase = (flat(frame, rival, POS) - at) * own, ball - flat(frame, rival, POS)
    pairs = (
        bearing * 2,
        gap * (1 / 2000),
        gap * (2 / max(distance, 400.0)),  # fine detail near the ball
        shot,
        bearing * shot.conjugate() * 2,  # how far round the ball the car still has to go
        direction(contact + goal) * own * bearing.conjugate(),  # the same, from its own goal
        (ball_motion - motion) * own * (1 / 1500),
        ball_motion * upfield * (1 / 1500),
        motion * own * (1 / 1200),
        own.conjugate() * upfield,
        complex(place.real / BACK_WALL, place.imag / SIDE_WALL) * 1.5,
        complex(ball_place.real / BACK_WALL, ball_place.imag / SIDE_WALL) * 1.5,
        direction(-goal - at) * own,
        complex(frame[car, UP + 2] - 1, frame[car, RIGHT + 2]),
        complex(frame[car, FORWARD + 2], dot(frame, car, SPIN, UP) / 2.5),
        complex(dot(frame, car, SPIN, RIGHT) / 4, dot(frame, car, SPIN, FORWARD) / 4),
        _nearest_pad(frame, car, True) * own * 0.5,
        _nearest_pad(frame, car, False) * own * 0.5,
        to_rival * (present / max(length(to_rival), 1000.0)),
        chase * upfield * (present / max(length(chase), 1500.0)),
        flat(frame, rival, VEL) * upfield * (present / TOP_SPEED),
        heading(frame, rival) * upfield * (present / 2),
    )
    mirrored = approach.imag < 0
    for index in range(PAIRS):
        features[2 * index] = pairs[index].real
        features[2 * index + 1] = -pairs[index].imag if mirrored else pairs[index].imag
    aloft = 1 - frame[car, GROUNDED]
    singles = (
        500 / (distance + 250),
        min(abs(bearing.imag) * 6, 2.0),
        min(length(approach) / 1000, 3.0),
        (frame[BALL, POS + 2] - BALL_REST) / 400,
        frame[BALL, VEL + 2] / 800,
        min(_height_after(frame, seconds) / 200, 2.0),
        threat(frame, BALL, goal),
        threat(frame, BALL, -goal),
        (frame[car, POS + 2] - 17) / 400,
        frame[car, VEL + 2] / 800,
        frame[car, BOOST] / 50 - 1,
        1.0 * (frame[car, BOOST] > 0),
        aloft,
        aloft * frame[car, CAN_DODGE],
        frame[car, JUMP_HELD],
        1 - frame[car, PRESENT],
        present,
        present * clip((length(chase) - distance) / 1500, -1.5, 1.5),  # who is nearer the ball
        present * clip(chase.imag * -attack / 1500, -1.5, 1.5),  # the rival is on its goal's side
        present * frame[rival, BOOST] / 100,
        present * min(frame[rival, POS + 2] / 400, 1.0),
        1.0 * overtime,
        1.0 * busy,
    )
    for index in range(OFFERS - 2 * PAIRS):
        features[2 * PAIRS + index] = singles[index]
    offered = offers(frame, car)
    for index in range(SIZE - OFFERS):
        features[OFFERS + index] = offering and not busy and offered[index]
    for index in range(SIZE):
        features[index] = clip(features[index], -LIMIT, LIMIT)
    return mirrored
