"""The lander's start, engines, wind, observation and reward, as Gymnasium defines them."""

import math

from numpy.random import Generator

from rlrepro.training.kernels.compilation import borrowing, kernel, subkernel
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.simulators.catalogue import LANDER
from rlrepro.training.simulators.copies import Copies, Flags, parameter_records
from rlrepro.training.simulators.generators import generator_at
from rlrepro.training.simulators.lander.physics import step_worlds
from rlrepro.training.simulators.lander.world import (
    EDGES,
    HULL_CENTRE,
    INTERVAL,
    LEG_AWAY,
    LEG_DOWN,
    PIXEL,
    WORLD,
    Record,
    cross,
    kick_hull,
    scaled,
    turn,
    world_at,
)
from rlrepro.training.simulators.mathematics import sin, tanh

SIZE = WORLD.itemsize // 8
_WIDTH, _HEIGHT = 600 * PIXEL, 400 * PIXEL
_PAD = _HEIGHT / 4
_parameters_at = parameter_records(*LANDER.parameters)


@subkernel
def _build(world: Record, parameters: Record, rng: Generator) -> None:
    """Each corner of the ground is nearly the mean of three levels. The first borrows the last."""
    heights = world.heights
    for i in range(EDGES + 2):
        level = _HEIGHT / 2 * rng.random()
        level = _PAD if abs(i - EDGES // 2) <= 2 else level
        for corner in range(max(i - 1, 0), min(i + 2, EDGES + 1)):
            heights[corner] += 0.33 * level
        if i == EDGES + 1:
            heights[0] += 0.33 * level

    top = complex(_WIDTH / 2, _HEIGHT)
    world.hull.position = top + HULL_CENTRE
    force_x, force_y = 2000 * rng.random() - 1000, 2000 * rng.random() - 1000
    kick_hull(world.hull, scaled(complex(force_x, force_y), INTERVAL), 0.0)
    if parameters.enable_wind:
        world.gust = rng.integers(-9999, 9999)
        world.eddy = rng.integers(-9999, 9999)
    # The legs start too high for their hinges, and the first step pulls them into place.
    for i in range(2):
        leg = world.legs[i]
        leg.mirror = 1 - 2 * i
        leg.body.position, leg.body.angle = top + leg.mirror * LEG_AWAY, -0.05 * leg.mirror


@borrowing
def _wind(phase: int) -> float:
    return tanh(sin(0.02 * phase) + sin(math.pi * 0.01 * phase))


@borrowing
def _drive(world: Record, parameters: Record, rng: Generator, main: float, side: float) -> None:
    """Apply gravity, the wind and the engines. `side` is negative for the left engine."""
    hull, fall = world.hull, complex(0, parameters.gravity * INTERVAL)
    hull.velocity += fall
    for i in range(2):
        world.legs[i].body.velocity += fall
    if parameters.enable_wind and not (world.legs[0].grounded or world.legs[1].grounded):
        gust = _wind(world.gust) * parameters.wind_power
        eddy = _wind(world.eddy) * parameters.turbulence_power
        kick_hull(hull, complex(gust * INTERVAL, 0), eddy * INTERVAL)
        world.gust += 1
        world.eddy += 1

    # An engine pushes back along its offset from the hull's origin, which scatters a little.
    along, across = (2 * rng.random() - 1) * PIXEL, (2 * rng.random() - 1) * PIXEL
    facing = turn(hull.angle)
    origin = -HULL_CENTRE * facing
    offset = facing * complex(-across, -(4 * PIXEL + 2 * along))
    impulse = scaled(offset, -13 * main)
    kick_hull(hull, impulse, cross(origin + offset, impulse))
    offset = facing * complex(-(3 * across + math.copysign(12 * PIXEL, side)), -along)
    mount = complex(-17 * PIXEL * facing.imag, 14 * PIXEL * facing.real)
    impulse = scaled(offset, -0.6 * abs(side))
    kick_hull(hull, impulse, cross(origin + mount + offset, impulse))


@borrowing
def _observe(world: Record, observations: Floats, row: int) -> tuple[float, bool]:
    """Gives the gain in potential since the last call, and whether the hull is off the screen."""
    hull, right, left = world.hull, world.legs[0].grounded, world.legs[1].grounded
    origin = hull.position - HULL_CENTRE * turn(hull.angle)
    x, y = origin.real / (_WIDTH / 2) - 1, (origin.imag - _PAD - LEG_DOWN) / (_HEIGHT / 2)
    u = hull.velocity.real * (_WIDTH / 2 * INTERVAL)
    v = hull.velocity.imag * (_HEIGHT / 2 * INTERVAL)
    seen = x, y, u, v, hull.angle, 20 * INTERVAL * hull.spin, float(right), float(left)
    for i in range(len(seen)):
        observations[row, i] = seen[i]
    errors = math.sqrt(x * x + y * y) + math.sqrt(u * u + v * v) + abs(hull.angle)
    before, world.potential = world.potential, 10 * (right + left) - 100 * errors
    return world.potential - before, abs(x) >= 1


@kernel
def advance(copies: Copies, chosen: Flags) -> None:
    """A world of zeros is built, and takes a first step in which no engine fires."""
    states, actions, rewards = copies.states, copies.actions, copies.rewards
    for i in range(len(chosen)):
        if not chosen[i]:
            continue
        world, parameters = world_at(states, i), _parameters_at(copies.parameters, i)
        rng = generator_at(copies.generators, i)
        main = side = 0.0
        if not world.steps:
            _build(world, parameters, rng)
        elif parameters.continuous:
            main = (min(actions[i, 0], 1.0) + 1) / 2 if actions[i, 0] > 0 else 0.0
            side = min(max(actions[i, 1], -1.0), 1.0) if abs(actions[i, 1]) > 0.5 else 0.0
        elif actions[i, 0]:
            main, side = 1.0 if actions[i, 0] == 2 else 0.0, actions[i, 0] - 2
        _drive(world, parameters, rng, main, side)
        if world.steps:
            rewards[i] = -0.3 * main - 0.03 * abs(side)
    step_worlds(states, chosen)
    for i in range(len(chosen)):
        if chosen[i]:
            world = world_at(states, i)
            gain, outside = _observe(world, copies.observations, i)
            world.steps += 1
            if world.steps > 1:
                lost = world.crashed != 0 or outside
                rewards[i] = 100.0 if world.asleep else -100.0 if lost else rewards[i] + gain
                copies.terminated[i] = lost or world.asleep != 0


start = advance
