"""One step of the chosen worlds."""

import math

import numpy as np

from rlrepro.training.kernels.compilation import borrowing, subkernel
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.kernels.lanes import LANES
from rlrepro.training.kernels.product import aligned_empty
from rlrepro.training.simulators.copies import Doubles, Flags
from rlrepro.training.simulators.lander import velocities
from rlrepro.training.simulators.lander.collisions import (
    HULL_REACH,
    LEG_REACH,
    edges_near,
    first_impact,
    gap_at,
    update_contacts,
)
from rlrepro.training.simulators.lander.positions import correct, lift_out, sweep
from rlrepro.training.simulators.lander.velocities import ITERATIONS, RIGHT_LEG, ROWS
from rlrepro.training.simulators.lander.world import (
    HULL_OUTLINE,
    INTERVAL,
    LEG_OUTLINE,
    SKIN,
    SLOP,
    Record,
    dot,
    scaled,
    world_at,
)

_REST_SPEED, _REST_SPIN, _REST_STEPS = 0.01, math.radians(2), 25
_IMPACTS = 9  # of one leg in one step
_IMPACT_ITERATIONS = 16  # one body alone settles quickly


@borrowing
def _clear(sheet: Floats) -> None:
    for row in range(ROWS):
        for lane in range(LANES):
            sheet[row, lane] = 0


@borrowing
def _at_rest(body: Record) -> bool:
    return dot(body.velocity, body.velocity) <= _REST_SPEED**2 and abs(body.spin) <= _REST_SPIN


@borrowing
def _catch(world: Record, leg: Record, sheet: Floats) -> None:
    """Stop a leg where it would have gone into the ground, and spend the rest of the step there.

    The leg is taken alone. Its hinge pulls the hull along in the next step.
    """
    body, time = leg.body, INTERVAL
    for _ in range(_IMPACTS):
        share = first_impact(world, body, LEG_OUTLINE, LEG_REACH)
        if share >= 1:
            return
        position, angle = body.position, body.angle
        body.position = body.earlier + scaled(position - body.earlier, share)
        body.angle = body.earlier_angle + (angle - body.earlier_angle) * share
        if not update_contacts(world, leg):
            body.position, body.angle = position, angle
            return
        for _ in range(20):
            if lift_out(leg, 0.75) <= 1.5 * SLOP:
                break
        _clear(sheet)
        contacts = velocities.write_contacts(sheet, RIGHT_LEG, 0, leg, False)
        velocities.write_motion(sheet, RIGHT_LEG, 0, body)
        velocities.solve(sheet, _IMPACT_ITERATIONS, False, contacts)
        velocities.read_motion(sheet, RIGHT_LEG, 0, body)
        time *= 1 - share
        sweep(body, time)


@borrowing
def _find_contacts(world: Record) -> None:
    """The hull needs no points: the episode is over once it touches."""
    hull = world.hull
    first, stop = edges_near(world, hull.position, hull.position, HULL_REACH)
    for edge in range(first, stop):
        world.crashed |= gap_at(world, edge, hull, HULL_OUTLINE, 1.0) <= SKIN
    for i in range(2):
        update_contacts(world, world.legs[i])


@borrowing
def _move(world: Record, sheet: Floats) -> None:
    hull, right, left = world.hull, world.legs[0].body, world.legs[1].body
    sweep(hull, INTERVAL)
    sweep(right, INTERVAL)
    sweep(left, INTERVAL)
    corrected = correct(world)
    world.still = world.still + 1 if _at_rest(hull) and _at_rest(right) and _at_rest(left) else 0
    if corrected and world.still >= _REST_STEPS:
        world.asleep, hull.velocity, hull.spin = 1, 0j, 0.0
        return
    world.crashed |= first_impact(world, hull, HULL_OUTLINE, HULL_REACH) < 1
    for i in range(2):
        _catch(world, world.legs[i], sheet)


@subkernel
def step_worlds(states: Doubles, chosen: Flags) -> None:
    """Gravity and the engines have already changed the velocities."""
    sheet, members = aligned_empty(ROWS, LANES), np.empty(LANES, np.intp)
    following = 0
    while following < len(chosen):
        count = contacts = 0
        _clear(sheet)
        while following < len(chosen) and count < LANES:
            if chosen[following]:
                world = world_at(states, following)
                _find_contacts(world)
                contacts = max(contacts, velocities.write_world(sheet, count, world))
                members[count] = following
                count += 1
            following += 1
        velocities.solve(sheet, ITERATIONS if count else 0, True, contacts)
        for lane in range(count):
            velocities.read_world(sheet, lane, world_at(states, members[lane]))
        for lane in range(count):
            _move(world_at(states, members[lane]), sheet)
