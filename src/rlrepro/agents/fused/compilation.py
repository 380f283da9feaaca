"""How the kernels are compiled and cached."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba

from rlrepro.files import file_digest, value_digest

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = value_digest([file_digest(path) for path in sorted(Path(__file__).parent.glob("*.py"))])


def _compile(function: Any, **options: Any) -> Any:
    # Division by zero gives inf or nan, as in torch. Python's exception would stop vectorising.
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    return numba.njit(function, **options)


def kernel(function: Function) -> Function:
    """Compile on the first call, and cache on disk."""
    # numba watches only a function's own file, so it would keep a stale copy of a callee from
    # another. Cache files are named after the function: this ties them to the whole package.
    function.__qualname__ += f"_{_SOURCES[:8]}"
    return _compile(function, cache=True)


def subkernel(function: Function) -> Function:
    """Compile into the kernels that call it. Python cannot call it."""
    return _compile(function, no_cpython_wrapper=True)
