"""Which environments have a compiled simulator, and what its runs depend on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from rlrepro.experiments.imports import imported
from rlrepro.training.simulators import classic
from rlrepro.training.simulators.interface import Simulator, State

BEHAVIOUR = 1  # raise it when the same settings give other bits; see tests/golden
LIBRARIES = ("llvmlite", "numba")  # the distributions whose versions its bits depend on


@dataclass(frozen=True, eq=False)
class BatchSimulator:
    """A simulator whose own kernels step many copies at once."""

    module: str  # it has `start`, `advance` and the `SIZE` of a state
    parameters: Mapping[str, float]
    options: Mapping[str, float] = field(default_factory=dict)
    info: Callable[[State], dict[str, Any]] | None = None

    @property
    def size(self) -> int:
        return imported(f"{self.module}:SIZE")


LANDER = BatchSimulator(
    "rlrepro.training.simulators.lander.task",
    {
        "continuous": False,
        "gravity": -10,
        "enable_wind": False,
        "wind_power": 15,
        "turbulence_power": 1.5,
    },
)

AnySimulator = Simulator | BatchSimulator

# By Gymnasium's class, so that an id which registers one with other arguments is covered too.
_CLASSIC = "gymnasium.envs.classic_control"
_BUILT_IN: dict[str, AnySimulator] = {
    "gymnasium.envs.box2d.lunar_lander:LunarLander": LANDER,
    f"{_CLASSIC}.acrobot:AcrobotEnv": classic.ACROBOT,
    f"{_CLASSIC}.cartpole:CartPoleEnv": classic.CART_POLE,
    f"{_CLASSIC}.continuous_mountain_car:Continuous_MountainCarEnv": classic.CONTINUOUS_CAR,
    f"{_CLASSIC}.mountain_car:MountainCarEnv": classic.MOUNTAIN_CAR,
    f"{_CLASSIC}.pendulum:PendulumEnv": classic.PENDULUM,
}


def _entry_point(env: gym.Env[Any, Any]) -> Any:
    """Not the class of `env`, since a function that makes one may have changed it."""
    assert env.unwrapped.spec is not None
    entry = env.unwrapped.spec.entry_point
    return load_env_creator(entry) if isinstance(entry, str) else entry


def built_in(env: gym.Env[Any, Any]) -> AnySimulator | None:
    """The simulator that stands for `env`, if that is one of Gymnasium's own."""
    entry = _entry_point(env)
    return _BUILT_IN.get(f"{entry.__module__}:{getattr(entry, '__qualname__', '')}")


def simulator_of(env: gym.Env[Any, Any]) -> AnySimulator | None:
    entry = _entry_point(env)
    return entry if isinstance(entry, Simulator) else built_in(env)
