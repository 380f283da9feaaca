"""The classic control tasks, with the constants, starts and rewards that Gymnasium gives them."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.random import Generator

from rlrepro.training.simulators.interface import Simulator, State


def _box(*high: float, low: tuple[float, ...] = ()) -> spaces.Box:
    upper = np.array(high, np.float32)
    return spaces.Box(np.array(low, np.float32) if low else -upper, upper)


def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def _wrapped(angle: float) -> float:
    """The same direction, from -pi to pi."""
    return angle - 2 * math.pi * np.rint(angle / (2 * math.pi))


def _start_uniformly(state: State, parameters: Any, rng: Generator) -> None:
    for i in range(len(state)):
        state[i] = rng.uniform(parameters.low, parameters.high)


_TRACK, _TILT = 2.4, math.radians(12)


def _step_cart(state: State, action: int, parameters: Any, rng: Generator) -> tuple[float, bool]:
    """A uniform pole on a cart, without friction, by Euler's method."""
    cart, pole, half_length, gravity, interval = 1.0, 0.1, 0.5, 9.8, 0.02
    speed, spin, sin, cos = state[1], state[3], math.sin(state[2]), math.cos(state[2])
    force = (10.0 if action == 1 else -10.0) + pole * half_length * spin * spin * sin
    # Lagrange's equations for (x, angle), the second divided by pole * half_length:
    #   (cart + pole) x'' + pole half_length cos angle'' = force
    #   cos x'' + 4/3 half_length angle'' = gravity sin
    determinant = half_length * (4 / 3 * (cart + pole) - pole * cos * cos)
    state[0] += interval * speed
    state[1] += interval * half_length * (4 / 3 * force - pole * cos * gravity * sin) / determinant
    state[2] += interval * spin
    state[3] += interval * ((cart + pole) * gravity * sin - cos * force) / determinant
    fallen = abs(state[0]) > _TRACK or abs(state[2]) > _TILT
    if parameters.sutton_barto_reward:
        return -1.0 if fallen else 0.0, fallen
    return 1.0, fallen


CART_POLE = Simulator(
    reset=_start_uniformly,
    step=_step_cart,
    observation_space=_box(2 * _TRACK, np.inf, 2 * _TILT, np.inf),
    action_space=spaces.Discrete(2),
    parameters={"sutton_barto_reward": False},
    options={"low": -0.05, "high": 0.05},
)

Four = tuple[float, float, float, float]


def _start_acrobot(state: State, parameters: Any, rng: Generator) -> None:
    for i in range(4):
        state[i] = np.float32(rng.uniform(parameters.low, parameters.high))


def _acrobot_rates(state: State, slope: Four, time: float, torque: float) -> Four:
    """The derivative of (shoulder, elbow, their spins) at `state + time * slope`.

    Both links have unit length, mass and inertia, with their centres half way along.
    """
    shoulder, elbow = state[0] + time * slope[0], state[1] + time * slope[1]
    upper, lower = state[2] + time * slope[2], state[3] + time * slope[3]
    sin, cos = math.sin(elbow), math.cos(elbow)
    whole, shared, outer = 3.5 + cos, 1.25 + cos / 2, 1.25  # the mass matrix
    hanging = 9.8 / 2 * math.sin(shoulder + elbow)
    at_shoulder = sin * lower * (upper + lower / 2) - 9.8 * 1.5 * math.sin(shoulder) - hanging
    at_elbow = torque - sin * upper * upper / 2 - hanging
    determinant = whole * outer - shared * shared
    return (
        upper,
        lower,
        (outer * at_shoulder - shared * at_elbow) / determinant,
        (whole * at_elbow - shared * at_shoulder) / determinant,
    )


def _step_acrobot(state: State, action: int, parameters: Any, rng: Generator) -> tuple[float, bool]:
    """One step of the fourth-order Runge-Kutta method."""
    interval, torque = 0.2, action - 1.0
    first = _acrobot_rates(state, (0.0, 0.0, 0.0, 0.0), 0.0, torque)
    second = _acrobot_rates(state, first, interval / 2, torque)
    third = _acrobot_rates(state, second, interval / 2, torque)
    fourth = _acrobot_rates(state, third, interval, torque)
    for i in range(4):
        state[i] += interval / 6 * (first[i] + 2 * second[i] + 2 * third[i] + fourth[i])
    state[0], state[1] = _wrapped(state[0]), _wrapped(state[1])
    state[2] = _within(state[2], -4 * math.pi, 4 * math.pi)
    state[3] = _within(state[3], -9 * math.pi, 9 * math.pi)
    raised = -math.cos(state[0]) - math.cos(state[0] + state[1]) > 1
    return 0.0 if raised else -1.0, raised


def _observe_acrobot(state: State, observation: Any) -> None:
    for joint in range(2):
        observation[2 * joint] = math.cos(state[joint])
        observation[2 * joint + 1] = math.sin(state[joint])
        observation[4 + joint] = state[2 + joint]


ACROBOT = Simulator(
    reset=_start_acrobot,
    step=_step_acrobot,
    observe=_observe_acrobot,
    state_size=4,
    observation_space=_box(1, 1, 1, 1, 4 * math.pi, 9 * math.pi),
    action_space=spaces.Discrete(3),
    options={"low": -0.1, "high": 0.1},
)


def _start_pendulum(state: State, parameters: Any, rng: Generator) -> None:
    state[0] = rng.uniform(-parameters.x_init, parameters.x_init)
    state[1] = rng.uniform(-parameters.y_init, parameters.y_init)


def _step_pendulum(
    state: State, action: Any, parameters: Any, rng: Generator
) -> tuple[float, bool]:
    """A rod of unit mass and length, whose inertia is a third. The angle is from upright."""
    angle, spin, torque = _wrapped(state[0]), state[1], _within(action[0], -2.0, 2.0)
    acceleration = 3 * (parameters.g / 2 * math.sin(angle) + torque)
    state[1] = _within(spin + 0.05 * acceleration, -8.0, 8.0)
    state[0] = angle + 0.05 * state[1]
    return -(angle * angle + 0.1 * spin * spin + 0.001 * torque * torque), False


def _observe_pendulum(state: State, observation: Any) -> None:
    observation[0] = math.cos(state[0])
    observation[1] = math.sin(state[0])
    observation[2] = state[1]


PENDULUM = Simulator(
    reset=_start_pendulum,
    step=_step_pendulum,
    observe=_observe_pendulum,
    state_size=2,
    observation_space=_box(1, 1, 8),
    action_space=_box(2),
    parameters={"g": 10},
    options={"x_init": math.pi, "y_init": 1},
)

_WALL, _SUMMIT, _TOP_SPEED = -1.2, 0.6, 0.07


def _start_car(state: State, parameters: Any, rng: Generator) -> None:
    state[0] = rng.uniform(parameters.low, parameters.high)


def _drive(state: State, push: float) -> None:
    """The slope at x is cos 3x, and the wall on the left stops the car dead."""
    speed = _within(state[1] + push - 0.0025 * math.cos(3 * state[0]), -_TOP_SPEED, _TOP_SPEED)
    state[0] = _within(state[0] + speed, _WALL, _SUMMIT)
    state[1] = max(speed, 0.0) if state[0] == _WALL else speed


def _step_car(state: State, action: int, parameters: Any, rng: Generator) -> tuple[float, bool]:
    _drive(state, 0.001 * (action - 1))
    return -1.0, state[0] >= 0.5 and state[1] >= parameters.goal_velocity


def _step_throttle(
    state: State, action: Any, parameters: Any, rng: Generator
) -> tuple[float, bool]:
    _drive(state, 0.0015 * _within(action[0], -1.0, 1.0))
    arrived = state[0] >= 0.45 and state[1] >= parameters.goal_velocity
    return 100 * arrived - 0.1 * action[0] * action[0], arrived


_VALLEY: dict[str, Any] = {
    "reset": _start_car,
    "observation_space": _box(_SUMMIT, _TOP_SPEED, low=(_WALL, -_TOP_SPEED)),
    "parameters": {"goal_velocity": 0},
    "options": {"low": -0.6, "high": -0.4},
}
MOUNTAIN_CAR = Simulator(step=_step_car, action_space=spaces.Discrete(3), **_VALLEY)
CONTINUOUS_CAR = Simulator(step=_step_throttle, action_space=_box(1), **_VALLEY)
