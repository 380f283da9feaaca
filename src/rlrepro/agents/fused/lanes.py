"""Fused multiply-add, and vectors of 16 float32 lanes, as numba intrinsics.

LLVM fits a vector to the CPU: one AVX-512 register, two of AVX2 or four of NEON. Each lane is
rounded alone, so the fit changes the speed and nothing else.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

# Callers leave out an intrinsic's first argument, which numba's annotations do not say.
intrinsic: Any = extending.intrinsic

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def padded(width: int) -> int:
    """The width rounded up to whole vectors.

    Rows a multiple of 1 KB apart compete for a few sets of the cache, so those get one more.

    >>> padded(1), padded(16), padded(17), padded(256)
    (16, 16, 32, 272)
    """
    whole = -(-width // LANES) * LANES
    return whole + LANES if whole and whole % 256 == 0 else whole


class _VectorType(types.Type):
    pass


_vector = _VectorType("Lanes")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, array_type: Any, array: Any, *index: Any) -> Any:
    fields = context.make_array(array_type)(context, builder, array)
    item = cgutils.get_item_pointer(context, builder, array_type, fields, index)
    return builder.bitcast(item, _VECTOR.as_pointer())


def _has_float32_rows(matrix: Any) -> bool:
    return (matrix.dtype, matrix.ndim, matrix.layout) == (types.float32, 2, "C")


@intrinsic
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + LANES]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, matrix, *arguments), align=4, typ=_VECTOR)

    if not _has_float32_rows(matrix):
        return None
    return _vector(matrix, types.intp, types.intp), generate


@intrinsic
def add_to(typing: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """matrix[row, column : column + LANES] += vector"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, matrix, *arguments[:3])
        total = builder.fadd(builder.load(address, align=4, typ=_VECTOR), arguments[3])
        builder.store(total, address, align=4)

    if not _has_float32_rows(matrix):
        return None
    return types.void(matrix, types.intp, types.intp, _vector), generate


@intrinsic
def repeat(typing: Any, value: Any) -> Any:
    """The value in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _vector(types.float32), generate


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once, in the type of a."""
    suffix = {types.float32: "f32", types.float64: "f64", _vector: f"v{LANES}f32"}[a]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = arguments[0].type
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(kind, [kind] * 3), f"llvm.fma.{suffix}"
        )
        return builder.call(function, arguments)

    return a(a, a, a), generate
