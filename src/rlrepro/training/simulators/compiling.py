"""From a simulator's plain functions to compiled code that runs them over many copies."""

import importlib
import math
import random
import re
from collections.abc import Iterator
from functools import cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from gymnasium import spaces
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from rlrepro.errors import InputError
from rlrepro.training.kernels.compilation import compile_with, kernel
from rlrepro.training.simulators import classic
from rlrepro.training.simulators.catalogue import AnySimulator, BatchSimulator
from rlrepro.training.simulators.copies import Copies, Flags, address_of, parameter_records
from rlrepro.training.simulators.generators import generator_at
from rlrepro.training.simulators.interface import Simulator, State
from rlrepro.training.simulators.mathematics import PORTABLE

# numba would give such a function a generator of its own, which nothing seeds.
_UNSEEDED = "env.simulator: the simulator draws on a global generator; use its argument `rng`"

# `_batch_functions` binds these anew for each simulator.
reset: Any
step: Any
observe: Any
action_of: Any
parameters_at: Any


def _start(copies: Copies, chosen: Flags) -> None:
    for i in range(len(chosen)):
        if chosen[i]:
            state, rng = copies.states[i], generator_at(copies.generators, i)
            reset(state, parameters_at(copies.parameters, i), rng)  # noqa: F821
            copies.observations[i] = 0
            observe(state, copies.observations[i])  # noqa: F821


def _advance(copies: Copies, chosen: Flags) -> None:
    for i in range(len(chosen)):
        if chosen[i]:
            state, rng = copies.states[i], generator_at(copies.generators, i)
            action = action_of(copies.actions[i])  # noqa: F821
            reward, ended = step(state, action, parameters_at(copies.parameters, i), rng)  # noqa: F821
            copies.rewards[i], copies.terminated[i] = reward, ended
            copies.observations[i] = 0
            observe(state, copies.observations[i])  # noqa: F821


def _observe_start(state: State, observation: Any) -> None:
    for i in range(len(observation)):
        observation[i] = state[i]


_ACTION_OF = {
    spaces.Discrete: lambda row: int(row[0]),
    spaces.MultiDiscrete: lambda row: row.astype(np.int64),
    spaces.Box: lambda row: row,
}


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _elementwise(function: Any) -> Any:
    return numba.vectorize(lambda x: function(x))


def _from_numpy(name: str) -> Any:
    if name == "random":
        raise InputError(_UNSEEDED)
    return getattr(np, name)


@cache
def _stand_ins() -> dict[int, Any]:
    """By the identity of the module or function that each replaces."""
    stand_ins: dict[int, Any] = {}
    for module, functions in (
        (math, PORTABLE),
        (np, {name: _elementwise(function) for name, function in PORTABLE.items()}),
    ):
        stand_ins[id(module)] = twin = ModuleType(module.__name__)
        vars(twin).update(vars(module) | functions)
        stand_ins |= {id(getattr(module, name)): value for name, value in functions.items()}
    del stand_ins[id(np)].random
    stand_ins[id(np)].__getattr__ = _from_numpy
    return stand_ins


def _is_global_draw(value: Any) -> bool:
    return isinstance(getattr(value, "__self__", None), random.Random | np.random.RandomState)


class _Compiler:
    """Compiles functions with the plain functions that they call, and portable mathematics."""

    def __init__(self) -> None:
        self._done: dict[FunctionType, Any] = {}

    def __call__(self, value: Any) -> Any:
        if id(value) in _stand_ins():
            return _stand_ins()[id(value)]
        if value is random or value is np.random or _is_global_draw(value):
            raise InputError(_UNSEEDED)
        if not isinstance(value, FunctionType) or value.__module__.startswith(("numpy", "numba")):
            return value
        if value not in self._done:
            cells = tuple(CellType(self(cell.cell_contents)) for cell in value.__closure__ or ())
            scope = dict(value.__globals__)
            twin = FunctionType(value.__code__, scope, value.__name__, value.__defaults__, cells)
            self._done[value] = compile_with(twin, no_cpython_wrapper=True, boundscheck=True)
            for name in _names(value.__code__):
                if name in scope:
                    scope[name] = self(scope[name])
        return self._done[value]


@cache
def _batch_functions(simulator: Simulator) -> list[Any]:
    compiled = _Compiler()
    [action_of] = (f for kind, f in _ACTION_OF.items() if isinstance(simulator.action_space, kind))
    scope = globals() | {
        "reset": compiled(simulator.reset),
        "step": compiled(simulator.step),
        "observe": compiled(simulator.observe or _observe_start),
        "action_of": compiled(action_of),
        "parameters_at": parameter_records(*simulator.parameters, *simulator.options, "_"),
    }
    functions = [FunctionType(template.__code__, scope) for template in (_start, _advance)]
    for name, built_in in vars(classic).items():
        if simulator is built_in:
            for function in functions:
                function.__qualname__ += f"_{name}"
            return [kernel(function) for function in functions]
    # Not cached: numba freezes a user's global values, and they may come from anywhere.
    return [compile_with(function) for function in functions]


def addresses(simulator: AnySimulator) -> dict[str, int]:
    """Those of `Copies`. Raises `InputError` if a function cannot be compiled."""
    if isinstance(simulator, BatchSimulator):
        module = importlib.import_module(simulator.module)
        return {"start": address_of(module.start), "advance": address_of(module.advance)}
    try:
        start, advance = map(address_of, _batch_functions(simulator))
    except (NumbaError, UnsupportedBytecodeError) as error:
        plain = re.sub(r"\x1b\[\d+m", "", str(error))  # numba colours its messages
        raise InputError(
            "env.simulator: numba cannot compile the simulator's functions; change them, or "
            f"write `simulator: gymnasium`.\n{plain}"
        ) from None
    return {"start": start, "advance": advance}
