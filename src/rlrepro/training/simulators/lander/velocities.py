"""The impulses at the hinges and contacts, for sixteen worlds at once.

Each impulse depends on the one before it, so a world alone would leave the CPU waiting. A sheet
has a column for each world, and its rows are vectors. No lane's result depends on another's.
"""

import math
from typing import Any

from rlrepro.training.kernels.compilation import borrowing
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.kernels.lanes import add_to, fma, loading, store, where
from rlrepro.training.simulators.lander.collisions import locate
from rlrepro.training.simulators.lander.positions import limits
from rlrepro.training.simulators.lander.world import (
    HULL_AGILITY,
    HULL_LIGHTNESS,
    INTERVAL,
    LEG_AGILITY,
    LEG_LIGHTNESS,
    SKIN,
    Record,
    cross,
    hinge_arms,
    kick_hull,
    kick_leg,
    scaled,
)

# The motors gain only a little torque in each iteration, so the count sets how soft the legs are.
ITERATIONS = 180
_MOTOR_SPEED, _MOTOR_IMPULSE = 0.3, 40 * INTERVAL
_MOTOR_INERTIA = 1 / (HULL_AGILITY + LEG_AGILITY)
_FRICTION = math.sqrt(0.1 * 0.2)  # the geometric mean of the ground's and a leg's

# The hull's three rows of motion come first. A leg's are followed by its hinge and its contacts.
# Those start with four rows of impulses.
_HINGE_ROWS, _CONTACT_ROWS = 17, 20
_HINGE, _CONTACTS = 3, 3 + _HINGE_ROWS
_LEG_ROWS = _CONTACTS + 2 * _CONTACT_ROWS
RIGHT_LEG, LEFT_LEG, ROWS = 3, 3 + _LEG_ROWS, 3 + 2 * _LEG_ROWS
_three, _four, _thirteen = loading(3), loading(4), loading(13)

Motion = tuple[Any, Any, Any]  # velocity along x and y, and spin


@borrowing
def _write(sheet: Floats, row: int, lane: int, numbers: tuple[float, ...]) -> None:
    for i in range(len(numbers)):
        sheet[row + i, lane] = numbers[i]


@borrowing
def write_motion(sheet: Floats, row: int, lane: int, body: Record) -> None:
    _write(sheet, row, lane, (body.velocity.real, body.velocity.imag, body.spin))


@borrowing
def read_motion(sheet: Floats, row: int, lane: int, body: Record) -> None:
    body.velocity, body.spin = complex(sheet[row, lane], sheet[row + 1, lane]), sheet[row + 2, lane]


@borrowing
def _write_hinge(sheet: Floats, row: int, lane: int, hull: Record, leg: Record) -> None:
    """Also applies the last step's impulses, from which this one's start."""
    angle, (lower, upper) = leg.body.angle - hull.angle, limits(leg)
    limit = (angle <= lower) - (angle >= upper)
    if limit != leg.limit:
        leg.limit, leg.stop = limit, 0.0
    a, b, xx, xy, yy = hinge_arms(hull, leg)
    kick_hull(hull, -leg.pull, -(cross(a, leg.pull) + leg.motor + leg.stop))
    kick_leg(leg.body, leg.pull, cross(b, leg.pull) + leg.motor + leg.stop)

    # A unit impulse at the stop moves the leg's end by `drift`, and the hinge answers with -`echo`.
    drift = 1j * (scaled(a, HULL_AGILITY) + scaled(b, LEG_AGILITY))
    echo_x, echo_y = xx * drift.real + xy * drift.imag, xy * drift.real + yy * drift.imag
    inertia = 1 / (HULL_AGILITY + LEG_AGILITY - drift.real * echo_x - drift.imag * echo_y)
    least, most = -math.inf if limit < 0 else 0.0, math.inf if limit > 0 else 0.0
    _write(sheet, row, lane, (leg.pull.real, leg.pull.imag, leg.motor, leg.stop))
    _write(sheet, row + 4, lane, (a.real, a.imag, b.real, b.imag))
    _write(sheet, row + 8, lane, (xx, xy, yy))
    _write(sheet, row + 11, lane, (echo_x, echo_y, inertia))
    _write(sheet, row + 14, lane, (least, most, -leg.mirror * _MOTOR_SPEED))


@borrowing
def _between(x: Any, least: Any, most: Any) -> Any:
    x = where(x < least, least, x)
    return where(x > most, most, x)


@borrowing
def _solve_hinge(sheet: Floats, row: int, hull: Motion, leg: Motion) -> tuple[Motion, Motion]:
    """The motor, and then the pin together with the stop."""
    _, _, motor, stop = _four(sheet, row)
    ax, ay, bx, by, xx, xy, yy, echo_x, echo_y, inertia, least, most, speed = _thirteen(
        sheet, row + 4
    )
    total = fma(speed - (leg[2] - hull[2]), _MOTOR_INERTIA, motor)
    total = _between(total, -_MOTOR_IMPULSE, _MOTOR_IMPULSE)
    store(sheet, row + 2, 0, total)
    hull_spin = fma(total - motor, -HULL_AGILITY, hull[2])
    leg_spin = fma(total - motor, LEG_AGILITY, leg[2])

    # What the pin must undo, and the spin that would be left if it did so alone.
    x = fma(leg_spin, by, fma(hull_spin, -ay, hull[0] - leg[0]))
    y = fma(leg_spin, -bx, fma(hull_spin, ax, hull[1] - leg[1]))
    left = fma(echo_x, x, fma(echo_y, y, leg_spin - hull_spin))
    total = _between(fma(left, -inertia, stop), least, most)
    store(sheet, row + 3, 0, total)
    twist = total - stop
    px, py = fma(twist, -echo_x, fma(xx, x, xy * y)), fma(twist, -echo_y, fma(xy, x, yy * y))
    add_to(sheet, row, 0, px)
    add_to(sheet, row + 1, 0, py)
    return (
        fma(px, -HULL_LIGHTNESS, hull[0]),
        fma(py, -HULL_LIGHTNESS, hull[1]),
        fma(fma(ax, py, fma(-ay, px, twist)), -HULL_AGILITY, hull_spin),
    ), (
        fma(px, LEG_LIGHTNESS, leg[0]),
        fma(py, LEG_LIGHTNESS, leg[1]),
        fma(fma(bx, py, fma(-by, px, twist)), LEG_AGILITY, leg_spin),
    )


@borrowing
def _levers(contact: Record, index: int, body: Record) -> tuple[complex, float, float]:
    """The normal, and the levers of a point's push and friction, half way between the shapes."""
    arm, normal, gap = locate(contact, index, body)
    arm += scaled(normal, (gap + SKIN) / (2 if contact.on_leg else -2))
    return normal, cross(arm, normal), cross(arm, -1j * normal)


@borrowing
def _response(a: float, b: float) -> float:
    """The speed that a unit impulse with lever a gives to a point with lever b."""
    return LEG_LIGHTNESS + LEG_AGILITY * a * b


@borrowing
def write_contacts(sheet: Floats, leg_row: int, lane: int, leg: Record, warm: bool) -> int:
    """Fill in a lane of zeros, and count its contacts. If `warm`, apply their last impulses."""
    body, count = leg.body, 0
    for slot in range(2):
        contact = leg.contacts[slot]
        if not contact.count:
            continue
        row = leg_row + _CONTACTS + count * _CONTACT_ROWS
        count += 1
        normal, push_0, slide_0 = _levers(contact, 0, body)
        _, push_1, slide_1 = _levers(contact, contact.count - 1, body)
        k00, k01 = _response(push_0, push_0), _response(push_0, push_1)
        k11 = _response(push_1, push_1)
        determinant = k00 * k11 - k01 * k01
        points = 2 if k00 * k00 < 1000 * determinant else 1  # two that nearly coincide act as one
        _write(sheet, row + 4, lane, (normal.real, normal.imag, 1 / k00))
        _write(sheet, row + 7, lane, (push_0, slide_0, 1 / _response(slide_0, slide_0)))
        if points == 2:
            _write(sheet, row + 10, lane, (push_1, slide_1, 1 / _response(slide_1, slide_1)))
            _write(sheet, row + 13, lane, (k00, k01, k11, 1 / k11))
            _write(
                sheet, row + 17, lane, (k11 / determinant, -k01 / determinant, k00 / determinant)
            )
        else:
            sheet[row + 13, lane], sheet[row + 17, lane] = k00, 1 / k00
        for index in range(points if warm else 0):
            push, friction = contact.points[index].push, contact.points[index].friction
            sheet[row + index, lane], sheet[row + 2 + index, lane] = push, friction
            angular = (
                push * push_1 + friction * slide_1 if index else push * push_0 + friction * slide_0
            )
            kick_leg(body, normal * complex(push, -friction), angular)
    return count


@borrowing
def _rub(leg: Motion, nx: Any, ny: Any, lever: Any, mass: Any, push: Any, friction: Any) -> Any:
    """One point's friction: the leg's new motion, and the new impulse."""
    sliding = fma(leg[2], lever, fma(leg[0], ny, leg[1] * -nx))
    total = _between(fma(sliding, -mass, friction), push * -_FRICTION, push * _FRICTION)
    change = total - friction
    x, y = fma(change, ny * LEG_LIGHTNESS, leg[0]), fma(change, nx * -LEG_LIGHTNESS, leg[1])
    return (x, y, fma(change, lever * LEG_AGILITY, leg[2])), total


@borrowing
def _solve_contact(sheet: Floats, row: int, leg: Motion) -> Motion:
    """Friction at each point, and then the two pushes together."""
    old_0, old_1, friction_0, friction_1 = _four(sheet, row)
    nx, ny, mass_0 = _three(sheet, row + 4)
    push_0, slide_0, slide_mass_0 = _three(sheet, row + 7)
    push_1, slide_1, slide_mass_1 = _three(sheet, row + 10)
    k00, k01, k11, mass_1 = _four(sheet, row + 13)
    inverse_00, inverse_01, inverse_11 = _three(sheet, row + 17)
    leg, friction_0 = _rub(leg, nx, ny, slide_0, slide_mass_0, old_0, friction_0)
    leg, friction_1 = _rub(leg, nx, ny, slide_1, slide_mass_1, old_1, friction_1)

    # How fast each point would sink without any push. Both, either or neither must then push.
    rising = fma(leg[0], nx, leg[1] * ny)
    sink_0 = fma(leg[2], -push_0, fma(k00, old_0, k01 * old_1) - rising)
    sink_1 = fma(leg[2], -push_1, fma(k01, old_0, k11 * old_1) - rising)
    both_0 = fma(inverse_00, sink_0, inverse_01 * sink_1)
    both_1 = fma(inverse_01, sink_0, inverse_11 * sink_1)
    only_0, only_1 = mass_0 * sink_0, mass_1 * sink_1
    both = (both_0 >= 0) & (both_1 >= 0)
    first = (only_0 >= 0) & (k01 * only_0 >= sink_1)
    new_0 = where(both, both_0, where(first, only_0, 0))
    new_1 = where(both, both_1, where(first, 0, where(only_1 > 0, only_1, 0)))

    store(sheet, row, 0, new_0)
    store(sheet, row + 1, 0, new_1)
    store(sheet, row + 2, 0, friction_0)
    store(sheet, row + 3, 0, friction_1)
    change_0, change_1 = new_0 - old_0, new_1 - old_1
    return (
        fma(change_0 + change_1, nx * LEG_LIGHTNESS, leg[0]),
        fma(change_0 + change_1, ny * LEG_LIGHTNESS, leg[1]),
        fma(change_1, push_1 * LEG_AGILITY, fma(change_0, push_0 * LEG_AGILITY, leg[2])),
    )


@borrowing
def write_world(sheet: Floats, lane: int, world: Record) -> int:
    """Fill in a lane of zeros. Gives the most contacts that a leg has."""
    most = 0
    for i in range(2):
        row, leg = RIGHT_LEG + i * _LEG_ROWS, world.legs[i]
        most = max(most, write_contacts(sheet, row, lane, leg, True))
        _write_hinge(sheet, row + _HINGE, lane, world.hull, leg)
        write_motion(sheet, row, lane, leg.body)
    write_motion(sheet, 0, lane, world.hull)
    return most


@borrowing
def solve(sheet: Floats, iterations: int, hinged: bool, contacts: int) -> None:
    hull, right, left = _three(sheet, 0), _three(sheet, RIGHT_LEG), _three(sheet, LEFT_LEG)
    for _ in range(iterations):
        if hinged:
            hull, left = _solve_hinge(sheet, LEFT_LEG + _HINGE, hull, left)
            hull, right = _solve_hinge(sheet, RIGHT_LEG + _HINGE, hull, right)
        for row in range(_CONTACTS, _CONTACTS + contacts * _CONTACT_ROWS, _CONTACT_ROWS):
            left = _solve_contact(sheet, LEFT_LEG + row, left)
            right = _solve_contact(sheet, RIGHT_LEG + row, right)
    for i in range(3):
        store(sheet, i, 0, hull[i])
        store(sheet, RIGHT_LEG + i, 0, right[i])
        store(sheet, LEFT_LEG + i, 0, left[i])


@borrowing
def read_world(sheet: Floats, lane: int, world: Record) -> None:
    read_motion(sheet, 0, lane, world.hull)
    for i in range(2):
        row, leg = RIGHT_LEG + i * _LEG_ROWS, world.legs[i]
        read_motion(sheet, row, lane, leg.body)
        row += _HINGE
        leg.pull = complex(sheet[row, lane], sheet[row + 1, lane])
        leg.motor, leg.stop = sheet[row + 2, lane], sheet[row + 3, lane]
        row += _HINGE_ROWS
        for slot in range(2):
            contact = leg.contacts[slot]
            for index in range(contact.count):
                point = contact.points[index]
                point.push, point.friction = sheet[row + index, lane], sheet[row + 2 + index, lane]
            row += _CONTACT_ROWS if contact.count else 0
