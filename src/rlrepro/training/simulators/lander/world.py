"""The lander's bodies, and the record that holds one world."""

from typing import Any, NamedTuple

import numpy as np

from rlrepro.training.kernels.compilation import borrowing
from rlrepro.training.kernels.elementary import sin_cos
from rlrepro.training.simulators.copies import records

INTERVAL = 1 / 50  # seconds in a step
PIXEL = 1 / 30  # metres; the task states its sizes in pixels
EDGES, EDGE_WIDTH = 10, 2.0

SKIN = 0.02  # shapes touch while their outlines are this far apart
SLOP = 0.005  # an error of position that is left uncorrected
ANGLE_SLOP = 2 / 180 * np.pi


class _Solid(NamedTuple):
    centre: complex
    inverse_mass: float
    inverse_inertia: float  # about the centre
    outline: Any  # a row for each corner from the centre, anticlockwise, with its side's normal


def _solid(density: float, *corners: complex) -> _Solid:
    """A uniform polygon, as a sum of the triangles that its sides make with the origin."""
    points = [corner * PIXEL for corner in corners]
    sides = list(zip(points, [*points[1:], points[0]], strict=True))
    mass, moment, inertia = 0.0, 0j, 0.0
    for a, b in sides:
        part = density * (a.conjugate() * b).imag / 2
        mass += part
        moment += part * (a + b) / 3
        inertia += part * (a * a.conjugate() + a * b.conjugate() + b * b.conjugate()).real / 6
    centre = moment / mass
    inertia -= mass * (centre * centre.conjugate()).real
    lengths = [np.sqrt(((b - a) * (b - a).conjugate()).real).item() for a, b in sides]
    outline = [(a - centre, -1j * (b - a) / n) for (a, b), n in zip(sides, lengths, strict=True)]
    return _Solid(centre, 1 / mass, 1 / inertia, np.array(outline))


HULL_CENTRE, HULL_LIGHTNESS, HULL_AGILITY, HULL_OUTLINE = _solid(
    5, 17 - 10j, 17, 14 + 17j, -14 + 17j, -17, -17 - 10j
)
_, LEG_LIGHTNESS, LEG_AGILITY, LEG_OUTLINE = _solid(1, -2 - 8j, 2 - 8j, 2 + 8j, -2 + 8j)

# Both hinges are at the hull's origin. Leg 0 is the right one, and leg 1 is its mirror image.
LEG_AWAY, LEG_DOWN = 20 * PIXEL, 18 * PIXEL
NARROWEST, WIDEST = 0.35, 0.85  # the angle that a leg may have to the hull

Record = Any


def _record(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


# A position is that of the centre of mass. `earlier` is where the present sweep began.
_BODY = _record(
    position=complex,
    angle=float,
    velocity=complex,
    spin=float,
    earlier=complex,
    earlier_angle=float,
)
# `feature` names the corners that made the point, so that its impulses carry over to the next step.
_POINT = _record(place=complex, feature=int, push=float, friction=float)
# One side is the reference, and the points are the other shape's. The reference is the edge, or a
# side of the leg if `on_leg`. What belongs to the leg is in the leg's frame.
_CONTACT = _record(
    edge=int, count=int, on_leg=int, normal=complex, anchor=complex, points=(_POINT, 2)
)
# A leg spans at most two edges, so a contact's slot is its edge's number modulo 2. The hinge's
# impulses are `pull`, `motor` and `stop`. `limit` is 1 at its lower limit, and -1 at its upper.
_LEG = _record(
    body=_BODY,
    mirror=float,
    pull=complex,
    motor=float,
    stop=float,
    limit=int,
    grounded=int,
    contacts=(_CONTACT, 2),
)
WORLD = _record(
    hull=_BODY,
    legs=(_LEG, 2),
    heights=(float, EDGES + 1),
    steps=int,
    crashed=int,
    still=int,  # steps for which every body has been nearly at rest
    asleep=int,
    potential=float,  # of the shaped reward
    gust=int,  # the phases of the wind
    eddy=int,
)
world_at = records(WORLD)


@borrowing
def turn(angle: float) -> complex:
    sin, cos = sin_cos(angle)
    return complex(cos, sin)


@borrowing
def dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@borrowing
def cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real


@borrowing
def scaled(a: complex, factor: float) -> complex:
    return complex(a.real * factor, a.imag * factor)


@borrowing
def kick_hull(hull: Record, impulse: complex, angular: float) -> None:
    hull.velocity += scaled(impulse, HULL_LIGHTNESS)
    hull.spin += angular * HULL_AGILITY


@borrowing
def kick_leg(body: Record, impulse: complex, angular: float) -> None:
    body.velocity += scaled(impulse, LEG_LIGHTNESS)
    body.spin += angular * LEG_AGILITY


@borrowing
def hinge_arms(hull: Record, leg: Record) -> tuple[complex, complex, float, float, float]:
    """From each body's centre to the hinge, and the inverse of K, where K impulse = the change in
    the velocity of the leg's end relative to the hull's: its entries xx, xy and yy.
    """
    a = -HULL_CENTRE * turn(hull.angle)
    b = complex(-leg.mirror * LEG_AWAY, LEG_DOWN) * turn(leg.body.angle)
    both = HULL_LIGHTNESS + LEG_LIGHTNESS
    xx = both + HULL_AGILITY * a.imag * a.imag + LEG_AGILITY * b.imag * b.imag
    xy = -HULL_AGILITY * a.real * a.imag - LEG_AGILITY * b.real * b.imag
    yy = both + HULL_AGILITY * a.real * a.real + LEG_AGILITY * b.real * b.real
    inverse = 1 / (xx * yy - xy * xy)
    return a, b, yy * inverse, -xy * inverse, xx * inverse
