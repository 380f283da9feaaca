"""The copies of a simulator as arrays, and how a kernel calls the code that steps them.

That code is reached by its address, so a kernel that uses it is compiled once for all simulators.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import typeof, types
from numba.core import cgutils
from numba.np.numpy_support import from_dtype
from numpy.typing import NDArray

from rlrepro.training.kernels.compilation import kernel
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.kernels.lanes import intrinsic
from rlrepro.training.simulators.generators import WORDS, Words

Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Copies(NamedTuple):
    """A row for each copy. The two functions take (copies, chosen), and change the chosen rows."""

    start: int  # fills in a state of zeros, and observes it
    advance: int  # takes the action, and fills in the last three
    states: Doubles
    parameters: Doubles
    generators: Words
    actions: Doubles
    observations: Floats
    rewards: Doubles
    terminated: Flags


def blank_copies(count: int, state: int, parameters: int, action: int, observation: int) -> Copies:
    """From the widths of their rows."""
    return Copies(
        start=0,
        advance=0,
        states=np.zeros((count, state)),
        parameters=np.zeros((count, parameters)),
        generators=np.zeros((count, WORDS), np.int64),
        actions=np.zeros((count, action)),
        observations=np.zeros((count, observation), np.float32),
        rewards=np.zeros(count),
        terminated=np.zeros(count, np.bool_),
    )


_ARGUMENTS = (typeof(blank_copies(2, 2, 2, 2, 2)), types.boolean[::1])


def address_of(function: Any) -> int:
    """Compile a simulator's function. The address holds for as long as `function` lives."""
    function.compile(_ARGUMENTS)
    compiled = function.overloads[_ARGUMENTS]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


@intrinsic
def call(typing: Any, address: Any, copies: Any, chosen: Any) -> Any:
    """Call the function at `address` as numba would, so that its exceptions get through."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        convention = context.call_conv
        kind = convention.get_function_type(types.none, _ARGUMENTS).as_pointer()
        function = builder.inttoptr(arguments[0], kind)
        status, _ = convention.call_function(
            builder, function, types.none, _ARGUMENTS, arguments[1:]
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)

    return types.void(types.intp, *_ARGUMENTS), generate


@kernel
def apply(address: int, copies: Copies, chosen: Flags) -> None:
    call(address, copies, chosen)


def records(dtype: np.dtype[Any]) -> Any:
    """An intrinsic `(matrix, row)` that gives the row as a record, without copying it."""
    record = from_dtype(dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, (matrix, row) = signature.args[0], arguments
        array = context.make_array(kind)(context, builder, matrix)
        first = cgutils.get_item_pointer(context, builder, kind, array, (row, row.type(0)))
        return builder.bitcast(first, context.get_value_type(record))

    @intrinsic
    def record_at(typing: Any, matrix: Any, row: Any) -> Any:
        return record(matrix, types.intp), generate

    return record_at


def parameter_records(*names: str) -> Any:
    return records(np.dtype([(name, np.float64) for name in names], align=True))
