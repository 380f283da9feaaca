"""How the kernels are compiled and cached."""

import ast
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from filelock import FileLock
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.types import unliteral

from rlrepro.files import file_digest, value_digest

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[3]
_COMPILED = (
    "rlrepro.training.engines.fused",
    "rlrepro.training.kernels",
    "rlrepro.training.simulators",
)


@cache
def _imports(file: Path) -> list[Path]:
    """The files of the compiled packages that `file` imports."""

    def modules() -> Iterator[str]:
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.ImportFrom):
                yield from (str(node.module), *(f"{node.module}.{n.name}" for n in node.names))
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)

    files = (_ROOT / f"{m.replace('.', '/')}.py" for m in modules() if m.startswith(_COMPILED))
    return [file for file in files if file.is_file()]


@cache
def _reach(file: Path) -> str:
    """A digest of `file` and of every file whose kernels or constants it can use."""
    files = [file]
    for known in files:
        files += [other for other in dict.fromkeys(_imports(known)) if other not in files]
    return value_digest([file_digest(path) for path in files])[:8]


def start_numba() -> None:
    """What numba does before it loads its first kernel."""
    cpu_target.target_context.refresh()


def compile_with(function: Any, **options: Any) -> Any:
    # Division by zero gives inf or nan, as in torch. Python's exception would stop vectorising.
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(function, **options)
    # numba would compile it again for each constant that a kernel passes to it.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda given, named: resolve(tuple(map(unliteral, given)), named)
    return compiled


def kernel(function: Function) -> Function:
    """Compile on the first call, and cache on disk."""
    # numba watches only a function's own file, so it would keep a stale copy of a callee from
    # another. Cache files are named after the function: this ties them to all that it can call.
    function.__qualname__ += f"_{_reach(Path(function.__code__.co_filename))}"
    compiled = compile_with(function, cache=True, nogil=True)
    compile_now, folder = compiled.compile, compiled.stats.cache_path

    def compile_once(signature: Any) -> Any:
        """Processes take turns, so the first compiles and the others load.

        Two that saved at once could also give one's code the other's signature.
        """
        file = Path(folder, f"{function.__qualname__}.lock")
        with global_compiler_lock, FileLock(file, mode=0o666, is_singleton=True):
            return compile_now(signature)

    compiled.compile = compile_once
    return compiled


def subkernel(function: Function) -> Function:
    """Compile into the kernels that call it. Python cannot call it."""
    return compile_with(function, no_cpython_wrapper=True)


def borrowing(function: Function) -> Function:
    """A subkernel that makes and returns no array, and so need not count references to them."""
    return compile_with(function, no_cpython_wrapper=True, _nrt=False)


def prepare(function: Any, *arguments: Any) -> Any:
    """Compile a kernel for arguments like these now, and not during a call that is timed.

    What it gives takes arguments of the same types alone, and does not check them.
    """
    return function.compile(tuple(map(numba.typeof, arguments)))


def bound(function: Any, *fixed: Any) -> Callable[..., Any]:
    """Like `partial`, for a kernel whose arguments will always have the types of its first call.

    Otherwise numba works out their types at every call, which can take longer than the kernel.
    """
    entry = None

    def call(*rest: Any) -> Any:
        nonlocal entry
        entry = entry or prepare(function, *fixed, *rest)
        return entry(*fixed, *rest)

    return call
