"""What runs at every step, compiled with numba."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from rlrepro.toolkit.files import file_digest, value_digest

Function = TypeVar("Function", bound=Callable[..., Any])
_SOURCES = value_digest(sorted(map(file_digest, Path(__file__).parents[1].rglob("*.py"))))[:8]


def kernel(function: Function) -> Function:
    """Compile on the first call, and cache on disk."""
    # numba watches only a function's own file, and would keep another's stale callee or constant.
    function.__qualname__ += f"_{_SOURCES}"
    return cast(Function, numba.njit(function, cache=True, error_model="numpy"))


def subkernel(function: Function) -> Function:
    """Compile into the kernels that call it. It makes no array, and Python cannot call it."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(function, error_model="numpy", **options))
