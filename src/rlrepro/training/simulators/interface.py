"""A task as two plain functions, which give a Gymnasium environment and a compiled simulator."""

import math
from collections import namedtuple
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from rlrepro.errors import InputError, suggestion

State = NDArray[np.float64]


def chosen_numbers(defaults: Mapping[str, float], given: Mapping[str, Any]) -> dict[str, float]:
    """`defaults`, changed by `given`. Raises `InputError`, with a message that starts at a key."""
    for name, value in given.items():
        if name not in defaults:
            advice = suggestion(name, defaults) if defaults else "it takes none"
            raise InputError(f"{name}: the simulator has no such setting; {advice}")
        if not (isinstance(value, Real) and math.isfinite(value)):
            raise InputError(f"{name}: a simulator takes numbers, true and false, not {value!r}")
    return {name: float(given.get(name, value)) for name, value in defaults.items()}


@dataclass(frozen=True, kw_only=True, eq=False)
class Simulator:
    """A task written as plain functions on arrays. Pass it to `gymnasium.register`.

    Gymnasium runs the functions as they are, and `env.simulator: compiled` compiles them with
    numba. `state` is a float64 array, `parameters` has an attribute for each parameter and
    option, and `rng` is the episode's `numpy.random.Generator`.
    """

    reset: Callable[[State, Any, np.random.Generator], None]
    """`reset(state, parameters, rng)` fills in `state`, which starts as zeros."""
    step: Callable[[State, Any, Any, np.random.Generator], tuple[float, bool]]
    """`step(state, action, parameters, rng)` changes `state` and returns (reward, terminated)."""
    observation_space: spaces.Box
    """A one-dimensional float32 Box."""
    action_space: spaces.Discrete | spaces.MultiDiscrete | spaces.Box
    """A Discrete action arrives as an integer, and the others as one-dimensional arrays."""
    state_size: int | None = None
    """The length of `state`, if it is not that of an observation."""
    observe: Callable[[State, NDArray[np.float32]], None] | None = None
    """`observe(state, observation)` fills in what the agent sees, if not how `state` starts."""
    parameters: Mapping[str, float] = field(default_factory=dict)
    """The numbers that `env.kwargs` may set, with their defaults."""
    options: Mapping[str, float] = field(default_factory=dict)
    """The numbers that `env.options` may set, with their defaults."""
    info: Callable[[State], dict[str, Any]] | None = None
    """`info(state)` gives a step's `info`. It is never compiled."""
    render: Callable[[State], NDArray[np.uint8]] | None = None
    """`render(state)` gives an RGB frame for videos. It is never compiled."""
    render_fps: int = 30

    def __post_init__(self) -> None:
        seen, actions = self.observation_space, self.action_space
        if not (isinstance(seen, spaces.Box) and len(seen.shape) == 1 and seen.dtype == np.float32):
            raise InputError(f"observation_space must be a one-dimensional float32 Box, not {seen}")
        if isinstance(actions, spaces.Discrete | spaces.MultiDiscrete):
            fits = not np.any(actions.start) and len(actions.shape or ()) < 2
        else:
            fits = isinstance(actions, spaces.Box) and len(actions.shape) == 1
            fits = fits and np.issubdtype(actions.dtype, np.floating)
        if not fits:
            raise InputError(
                "action_space must be Discrete or MultiDiscrete and start at 0, or a "
                f"one-dimensional Box of floats, not {actions}"
            )
        if self.size < (1 if self.observe else seen.shape[0]):
            raise InputError(f"state_size {self.size} is too small; raise it, or give `observe`")
        for name in sorted(self.parameters.keys() & self.options.keys()):
            raise InputError(f"{name} is both a parameter and an option; keep one")
        chosen_numbers(*[{**self.parameters, **self.options}] * 2)
        # A run's key covers the module that an entry point names.
        object.__setattr__(self, "__module__", self.step.__module__)

    @property
    def size(self) -> int:
        return self.observation_space.shape[0] if self.state_size is None else self.state_size

    @property
    def metadata(self) -> dict[str, Any]:
        return {"render_modes": ["rgb_array"] if self.render else [], "render_fps": self.render_fps}

    def __call__(self, render_mode: str | None = None, **parameters: Any) -> gym.Env[Any, Any]:
        """The Gymnasium environment."""
        return SimulatorEnv(self, render_mode, parameters)


class SimulatorEnv(gym.Env[Any, Any]):
    """Runs a `Simulator`'s functions as ordinary Python."""

    def __init__(
        self, simulator: Simulator, render_mode: str | None, parameters: Mapping[str, Any]
    ) -> None:
        self.simulator, self.render_mode, self.metadata = simulator, render_mode, simulator.metadata
        self.observation_space = simulator.observation_space
        self.action_space = simulator.action_space
        self.state = np.zeros(simulator.size)
        try:
            self._constructed = chosen_numbers(simulator.parameters, parameters)
        except InputError as error:
            raise TypeError(str(error)) from None  # as any constructor does
        self._record: Any = namedtuple("Parameters", [*simulator.parameters, *simulator.options])  # type: ignore[misc]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        chosen = chosen_numbers(self.simulator.options, options or {})
        self._parameters = self._record(**self._constructed, **chosen)
        self.state = np.zeros(self.simulator.size)
        self.simulator.reset(self.state, self._parameters, self.np_random)
        return self._observation(), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if isinstance(self.action_space, spaces.Discrete):
            action = int(action)
        else:
            counted = isinstance(self.action_space, spaces.MultiDiscrete)
            action = np.array(action, np.int64 if counted else np.float64)
        reward, ended = self.simulator.step(self.state, action, self._parameters, self.np_random)
        return self._observation(), float(reward), bool(ended), False, self._info()

    def _observation(self) -> NDArray[np.float32]:
        observation = np.zeros(self.simulator.observation_space.shape, np.float32)
        if self.simulator.observe:
            self.simulator.observe(self.state, observation)
        else:
            observation[:] = self.state[: len(observation)]
        return observation

    def _info(self) -> dict[str, Any]:
        return self.simulator.info(self.state.copy()) if self.simulator.info else {}

    def render(self) -> Any:
        return self.simulator.render(self.state.copy()) if self.simulator.render else None
