"""Moving the bodies, and correcting the errors that their velocities leave."""

import math

from rlrepro.training.kernels.compilation import borrowing
from rlrepro.training.simulators.lander.collisions import locate
from rlrepro.training.simulators.lander.world import (
    ANGLE_SLOP,
    HULL_AGILITY,
    HULL_LIGHTNESS,
    LEG_AGILITY,
    LEG_LIGHTNESS,
    NARROWEST,
    SLOP,
    WIDEST,
    Record,
    cross,
    dot,
    hinge_arms,
    scaled,
)

_PASSES = 60
# The most that one correction may move and turn a body, and the most that one step may.
_NUDGE, _TWIST = 0.2, math.radians(8)
_STRIDE, _SWING = 2.0, math.pi / 2


@borrowing
def sweep(body: Record, time: float) -> None:
    body.earlier, body.earlier_angle = body.position, body.angle
    squared = dot(body.velocity, body.velocity) * time * time
    if squared > _STRIDE * _STRIDE:
        body.velocity = scaled(body.velocity, _STRIDE / math.sqrt(squared))
    if abs(body.spin) * time > _SWING:
        body.spin = math.copysign(_SWING / time, body.spin)
    body.position += scaled(body.velocity, time)
    body.angle += body.spin * time


@borrowing
def lift_out(leg: Record, share: float) -> float:
    """Undo a share of each point's overlap with the ground, and give the deepest before that."""
    body, deepest = leg.body, 0.0
    for slot in range(2):
        contact = leg.contacts[slot]
        for index in range(contact.count):
            arm, normal, gap = locate(contact, index, body)
            deepest = max(deepest, -gap)
            lever = cross(arm, normal)
            wanted = min(max(-share * (gap + SLOP), 0.0), _NUDGE)
            push = wanted / (LEG_LIGHTNESS + LEG_AGILITY * lever * lever)
            body.position += scaled(normal, LEG_LIGHTNESS * push)
            body.angle += LEG_AGILITY * lever * push
    return deepest


@borrowing
def limits(leg: Record) -> tuple[float, float]:
    """The least and the most that the leg's angle may exceed the hull's by."""
    return (NARROWEST, WIDEST) if leg.mirror > 0 else (-WIDEST, -NARROWEST)


@borrowing
def _close_hinge(hull: Record, leg: Record) -> bool:
    """Turn the leg back to its limit, then bring its end to the hull's. Say if both were near."""
    body, beyond = leg.body, 0.0
    if leg.limit:
        beyond = leg.limit * (limits(leg)[int(leg.limit < 0)] - (body.angle - hull.angle))
        twist = leg.limit * min(max(beyond - ANGLE_SLOP, 0.0), _TWIST)
        hull.angle -= twist * (HULL_AGILITY / (HULL_AGILITY + LEG_AGILITY))
        body.angle += twist * (LEG_AGILITY / (HULL_AGILITY + LEG_AGILITY))
    a, b, xx, xy, yy = hinge_arms(hull, leg)
    error = hull.position + a - body.position - b
    pull = complex(xx * error.real + xy * error.imag, xy * error.real + yy * error.imag)
    hull.position -= scaled(pull, HULL_LIGHTNESS)
    hull.angle -= HULL_AGILITY * cross(a, pull)
    body.position += scaled(pull, LEG_LIGHTNESS)
    body.angle += LEG_AGILITY * cross(b, pull)
    return dot(error, error) <= SLOP * SLOP and beyond <= ANGLE_SLOP


@borrowing
def correct(world: Record) -> bool:
    """Say whether the errors came within their tolerances."""
    for _ in range(_PASSES):
        near = True
        for i in range(2):
            near &= lift_out(world.legs[i], 0.2) <= 3 * SLOP
        for i in range(1, -1, -1):
            near &= _close_hinge(world.hull, world.legs[i])
        if near:
            return True
    return False
