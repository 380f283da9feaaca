"""Vectors of 16 float32 lanes with their arithmetic, and fused multiply-add, as numba intrinsics.

LLVM fits a vector to the CPU: one AVX-512 register, two of AVX2 or four of NEON. Each lane is
rounded alone, so the fit changes the speed and nothing else.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

# Callers leave out an intrinsic's first argument, which numba's annotations do not say.
intrinsic: Any = extending.intrinsic

LANES = 16
VECTOR = ir.VectorType(ir.FloatType(), LANES)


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


_vector, _mask = _VectorType("Lanes"), _VectorType("LaneMask")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        held = VECTOR if numba_type == _vector else ir.VectorType(ir.IntType(1), LANES)
        super().__init__(manager, numba_type, held)


def _address(context: Any, builder: Any, array_type: Any, array: Any, *index: Any) -> Any:
    fields = context.make_array(array_type)(context, builder, array)
    item = cgutils.get_item_pointer(context, builder, array_type, fields, index)
    return builder.bitcast(item, VECTOR.as_pointer())


def _has_float32_rows(matrix: Any) -> bool:
    return (matrix.dtype, matrix.ndim, matrix.layout) == (types.float32, 2, "C")


@intrinsic
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + LANES]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, matrix, *arguments), align=4, typ=VECTOR)

    if not _has_float32_rows(matrix):
        return None
    return _vector(matrix, types.intp, types.intp), generate


def loading(count: int) -> Any:
    """An intrinsic `(matrix, row)` that gives the first vector of `count` rows from that one."""
    result = types.UniTuple(_vector, count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, (matrix, first) = signature.args[0], arguments
        rows = (builder.add(first, first.type(i)) for i in range(count))
        addresses = (_address(context, builder, kind, matrix, row, row.type(0)) for row in rows)
        vectors = [builder.load(address, align=4, typ=VECTOR) for address in addresses]
        return context.make_tuple(builder, result, vectors)

    @intrinsic
    def load_rows(typing: Any, matrix: Any, row: Any) -> Any:
        return (result(matrix, types.intp), generate) if _has_float32_rows(matrix) else None

    return load_rows


@intrinsic
def add_to(typing: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """matrix[row, column : column + LANES] += vector"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, matrix, *arguments[:3])
        total = builder.fadd(builder.load(address, align=4, typ=VECTOR), arguments[3])
        builder.store(total, address, align=4)

    if not _has_float32_rows(matrix):
        return None
    return types.void(matrix, types.intp, types.intp, _vector), generate


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """matrix[row, column : column + LANES] = vector"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, matrix, *arguments[:3]), align=4)

    if not _has_float32_rows(matrix):
        return None
    return types.void(matrix, types.intp, types.intp, _vector), generate


def spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def repeat(typing: Any, value: Any) -> Any:
    """The value in every lane."""
    return _vector(types.float32), lambda context, builder, _, given: spread(builder, given[0])


def builtin(builder: Any, name: str, *arguments: Any) -> Any:
    """Call one of LLVM's own functions, all of whose arguments have the type of its result."""
    kind = arguments[0].type
    suffix = f"v{LANES}f32" if kind == VECTOR else kind.intrinsic_name
    signature = ir.FunctionType(kind, [kind] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, arguments)


def _converted(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    if wanted == _vector and given != _vector:
        return spread(builder, context.cast(builder, value, given, types.float32))
    return context.cast(builder, value, given, wanted)


def _elementwise(emit: Callable[..., Any], kinds: tuple[Any, ...], result: Any = None) -> Any:
    """An intrinsic's signature and code. With a vector among them, numbers fill every lane."""
    kind = _vector if _vector in kinds else kinds[0]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return emit(builder, *(_converted(context, builder, *pair, kind) for pair in pairs))

    return (result or kind)(*kinds), generate


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once, in the type of a."""
    return _elementwise(lambda builder, *terms: builtin(builder, "fma", *terms), (a, b, c))


@intrinsic
def magnitude(typing: Any, x: Any) -> Any:
    return _elementwise(lambda builder, x: builtin(builder, "fabs", x), (x,))


@intrinsic
def copysign(typing: Any, x: Any, sign: Any) -> Any:
    return _elementwise(lambda builder, *pair: builtin(builder, "copysign", *pair), (x, sign))


@intrinsic
def power_of_two(typing: Any, x: Any) -> Any:
    """2^n in float32, for the whole number n that the lowest bits of x hold."""

    def emit(builder: Any, x: Any) -> Any:
        whole = ir.VectorType(ir.IntType(32), LANES) if x.type == VECTOR else ir.IntType(32)
        exponent = builder.add(builder.bitcast(x, whole), ir.Constant(whole, 127))
        return builder.bitcast(builder.shl(exponent, ir.Constant(whole, 23)), x.type)

    return _elementwise(emit, (x,))


@intrinsic
def where(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no`, for numbers or lane by lane."""
    kind = _vector if condition == _mask else yes

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments[1:], signature.args[1:], strict=True)
        return builder.select(
            arguments[0], *(_converted(context, builder, *p, kind) for p in pairs)
        )

    return kind(condition, yes, no), generate


def _define(operation: Any, emit: Callable[..., Any], operand: Any, result: Any) -> None:
    """Give vectors one of Python's binary operators."""
    type_callable(operation)(lambda _: lambda a, b: result if operand in (a, b) else None)
    generate = _elementwise(emit, (operand,))[1]
    for pair in ((_VectorType,) * 2, (_VectorType, types.Number), (types.Number, _VectorType)):
        lower_builtin(operation, *pair)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _define(_operator, getattr(ir.IRBuilder, _instruction), _vector, _vector)
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _define(
        getattr(operator, _name),
        lambda builder, a, b, sign=_sign: builder.fcmp_ordered(sign, a, b),
        _vector,
        _mask,
    )
_define(operator.and_, ir.IRBuilder.and_, _mask, _mask)
type_callable(operator.neg)(lambda _: lambda x: _vector if x == _vector else None)
lower_builtin(operator.neg, _VectorType)(_elementwise(ir.IRBuilder.fneg, (_vector,))[1])
