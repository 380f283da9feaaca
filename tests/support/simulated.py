"""Simulators of a user's own: the manual's example, and some that go wrong."""

import itertools
import math
import re
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np

import rlrepro

_MANUAL = (Path(__file__).parents[2] / "docs" / "environments.md").read_text(encoding="utf-8")
_EXAMPLE = {"__name__": __name__}
exec(re.search(r"```python\n(.*?)```", _MANUAL, re.DOTALL)[1], _EXAMPLE)
BOAT = _EXAMPLE["BOAT"]


def _start_probe(state, parameters, rng):
    state[0], state[1] = parameters.episode, rng.integers(0, 1000)


def _step_probe(state, action, parameters, rng):
    """Shows its action and some mathematics. A `fault` above 0 strikes at the third step."""
    state[2] += 1
    state[3] = action[0] + 10 * action[1]
    state[4] = np.sin(state[1:3]).sum() + math.tanh(state[2] / 3) + math.log(state[2])
    if state[2] == 3 and parameters.fault == 1:
        return math.nan, False
    if state[2] == 3 and parameters.fault == 2:
        state[0] = math.inf
    if state[2] == 3 and parameters.fault == 3:
        state[int(state[2]) + 2] = 1
    return state[3], state[2] == 4


PROBE = rlrepro.Simulator(
    reset=_start_probe,
    step=_step_probe,
    observation_space=gym.spaces.Box(-np.inf, np.inf, (5,), np.float32),
    action_space=gym.spaces.MultiDiscrete([2, 3]),
    parameters={"fault": 0},
    options={"episode": -1},
    info=lambda state: {"reward_terms": {"steps": state[2]}},
)


def _start_carelessly(state, parameters, rng):
    state[0] = np.random.random()


def _start_with_a_file(state, parameters, rng):
    state[0] = len(Path.cwd().name)


def _long_pole():
    env = gym.make("CartPole-v1").unwrapped
    env.length = 2
    return env


_CALLS = itertools.count(1)


def fails_once(*transition):
    """A shaping term that raises at its 700th call, unless the working folder says that it has."""
    if next(_CALLS) == 700 and not Path("term.failed").exists():
        Path("term.failed").touch()
        raise RuntimeError("a planned failure")
    return 0.01 * float(transition[2][0])


def height(observation, action, following, info):
    return float(following[1] - observation[1])


gym.register("Probe-v0", PROBE)
gym.register("CarelessBoat-v0", replace(BOAT, reset=_start_carelessly))
gym.register("PythonBoat-v0", replace(BOAT, reset=_start_with_a_file))
gym.register("LongPole-v0", _long_pole)
