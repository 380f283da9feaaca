"""The matrix product, in tiles whose sums stay in registers.

Each entry is summed in the order of its terms, `_BLOCK` at a time, whatever tile it falls in. So
the tiles can suit the CPU, and a row does not depend on its batch.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from rlrepro.training.kernels.compilation import borrowing, subkernel
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.kernels.lanes import (
    LANES,
    VECTOR,
    builtin,
    intrinsic,
    load,
    repeat,
    spread,
    store,
)

_BLOCK = 128  # terms summed at a time, so that their rows stay in the cache

# AVX-512 has 32 registers of a vector each. AVX2's hold 8 vectors in all.
_ROOMY = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
_WIDE_ROWS, _NARROW_ROWS = (4, 8) if _ROOMY else (1, 6)
_WIDE = THIN_ROWS = 4 * LANES

# What a sum is added to: nothing, the row of `b` after its terms, or what `out` holds.
ZERO, BIAS, HELD = range(3)
# What happens to a finished sum on its way out of the registers: nothing, ReLU, or the derivative
# of the ReLU or the tanh that gave `gate`. As passes of their own, ReLU's two compile to masked
# stores, which on AMD's CPUs cost a third as much as a product 64 wide. With a derivative, the rows
# are also added, in order, to the row of `b` after its terms.
AS_IT_IS, RECTIFIED, RELU_SLOPE, TANH_SLOPE = range(4)

_MATRIX = types.Array(types.float32, 2, "C")


class _Matrix:
    """Emits the loads and stores of a two-dimensional array."""

    def __init__(self, context: Any, builder: Any, value: Any) -> None:
        self._context, self._builder = context, builder
        self._array = context.make_array(_MATRIX)(context, builder, value)

    def item(self, row: Any, column: Any) -> Any:
        where = (self._context, self._builder, _MATRIX, self._array)
        return cgutils.get_item_pointer(*where, (row, column))

    def _vector(self, row: Any, column: Any, place: int) -> Any:
        first = self._builder.bitcast(self.item(row, column), VECTOR.as_pointer())
        return self._builder.gep(first, [row.type(place)], source_etype=VECTOR)

    def load(self, row: Any, column: Any, place: int = 0) -> Any:
        return self._builder.load(self._vector(row, column, place), align=4, typ=VECTOR)

    def store(self, vector: Any, row: Any, column: Any, place: int = 0) -> None:
        self._builder.store(vector, self._vector(row, column, place), align=4)


def _finished(builder: Any, way: int, x: Any, gate: Any) -> Any:
    zero = VECTOR(None)
    if way == RECTIFIED:
        return builder.select(builder.fcmp_ordered("<", x, zero), zero, x)
    if way == RELU_SLOPE:
        return builder.select(builder.fcmp_ordered(">", gate, zero), x, zero)
    return builder.fmul(x, builtin(builder, "fma", builder.fneg(gate), gate, VECTOR([1] * LANES)))


def _limit_unrolling(latch: Any) -> None:
    """Left alone, LLVM unrolls a tile's loop far, which slows both compiling and short sums."""
    module, count = latch.module, ir.IntType(32)(1 if _ROOMY else 2)
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = loop, module.add_metadata(["llvm.loop.unroll.count", count])
    latch.terminator.set_metadata("llvm.loop", loop)


def _tile(height: int, vectors: int) -> Any:
    """The terms from `start` to `stop` of `product`, for `height` rows by `vectors` from (i, j).

    Term k of row r is `down` * r + `across` * k entries into `a`. In a tile of one vector, rows
    beyond `last` repeat that one.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        a, b, gate, out = (_Matrix(context, builder, value) for value in arguments[:4])
        place = cgutils.unpack_tuple(builder, arguments[4])
        i, j, last, down, across, start, stop, terms, base, finish = place
        rows = [builder.add(i, i.type(r)) for r in range(height)]
        if vectors == 1:
            rows = [builder.select(builder.icmp_signed("<", r, last), r, last) for r in rows]
        cells = [(row, v) for row in rows for v in range(vectors)]
        sums = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in cells]
        with cgutils.for_range(builder, stop, start) as loop:
            columns = [b.load(loop.index, j, v) for v in range(vectors)]
            for (row, v), total in zip(cells, sums, strict=True):
                if v == 0:
                    entry = builder.add(builder.mul(row, down), builder.mul(loop.index, across))
                    factor = spread(builder, builder.load(a.item(i.type(0), entry)))
                added = builtin(builder, "fma", factor, columns[v], builder.load(total))
                builder.store(added, total)
            latch = builder.block
        _limit_unrolling(latch)

        def change(condition: Any, way: int, changed: Callable[[Any, Any, int], Any]) -> None:
            with builder.if_then(builder.icmp_signed("==", condition, condition.type(way))):
                for cell, total in zip(cells, sums, strict=True):
                    builder.store(changed(builder.load(total), *cell), total)

        change(base, ZERO, lambda x, *_: builder.fadd(VECTOR(None), x))  # which turns -0 into 0
        change(base, BIAS, lambda x, _, v: builder.fadd(b.load(terms, j, v), x))
        change(base, HELD, lambda x, row, v: builder.fadd(out.load(row, j, v), x))
        for way in (RECTIFIED, RELU_SLOPE, TANH_SLOPE):
            change(finish, way, lambda x, r, v: _finished(builder, way, x, gate.load(r, j, v)))  # noqa: B023
        with builder.if_then(builder.icmp_signed(">=", finish, finish.type(RELU_SLOPE))):
            for v in range(vectors):
                column = b.load(terms, j, v)
                for r in range(height):
                    is_new = builder.icmp_signed("==", rows[r], builder.add(i, i.type(r)))
                    slope = builder.load(sums[r * vectors + v])
                    column = builder.fadd(column, builder.select(is_new, slope, VECTOR(None)))
                b.store(column, terms, j, v)
        # All were read before any is written, since a repeated row must not be added twice.
        for (row, v), total in zip(cells, sums, strict=True):
            out.store(builder.load(total), row, j, v)

    @intrinsic
    def tile(typing: Any, a: Any, b: Any, gate: Any, out: Any, place: Any) -> Any:
        return types.void(*[_MATRIX] * 4, types.UniTuple(types.intp, 10)), generate

    return tile


_wide_tile, _narrow_tile, _row_tile = _tile(_WIDE_ROWS, 4), _tile(_NARROW_ROWS, 1), _tile(1, 4)


@borrowing
def product(
    a: Floats,
    transposed: bool,
    b: Floats,
    out: Floats,
    shape: tuple[int, int, int],
    base: int,
    finish: int,
    gate: Floats,
) -> None:
    """out = finish(base + a @ b), or with a's transpose, for a `shape` of (rows, terms, columns).

    Columns are written in whole vectors, and the rest of `out` is left as it is.
    """
    rows, terms, columns = shape
    down, across = (1, a.shape[1]) if transposed else (a.shape[1], 1)
    wide = (columns + LANES - 1) // _WIDE * _WIDE if _ROOMY or rows < 3 else 0
    tiled = rows - rows % _WIDE_ROWS
    for start in range(0, terms, _BLOCK):
        stop = min(start + _BLOCK, terms)
        ends = HELD if start else base, finish if stop == terms else AS_IT_IS
        shared = rows - 1, down, across, start, stop, terms, *ends
        for j in range(0, wide, _WIDE):
            for i in range(0, tiled, _WIDE_ROWS):
                _wide_tile(a, b, gate, out, (i, j, *shared))
            for i in range(tiled, rows):
                _row_tile(a, b, gate, out, (i, j, *shared))
        for j in range(wide, columns, LANES):
            for i in range(0, rows, _NARROW_ROWS):
                _narrow_tile(a, b, gate, out, (i, j, *shared))


def _square(whole: bool) -> Any:
    """out[column + c, row + r] = source[row + r, column + c], for r and c below `LANES`.

    Unless the square is `whole`, rows of `source` beyond `last` count as zeros.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, out = (_Matrix(context, builder, value) for value in arguments[:2])
        i, j, last = arguments[2:]
        vectors = []
        for r in range(LANES):
            row = builder.add(i, i.type(r))
            inside = cgutils.true_bit if whole else builder.icmp_signed("<=", row, last)
            vector = source.load(builder.select(inside, row, last), j)
            vectors.append(builder.select(inside, vector, VECTOR(None)))
        # Swap the off-diagonal blocks of size 8, then those of 4 within each, and so on.
        order = ir.VectorType(ir.IntType(32), LANES)
        for size in (8, 4, 2, 1):
            low = order([c - size + LANES if c & size else c for c in range(LANES)])
            high = order([c + LANES if c & size else c + size for c in range(LANES)])
            for r in (r for r in range(LANES) if not r & size):
                pair = vectors[r], vectors[r + size]
                vectors[r] = builder.shuffle_vector(*pair, low)
                vectors[r + size] = builder.shuffle_vector(*pair, high)
        for c, vector in enumerate(vectors):
            out.store(vector, builder.add(j, j.type(c)), i)

    @intrinsic
    def square(typing: Any, source: Any, out: Any, row: Any, column: Any, last: Any) -> Any:
        return types.void(_MATRIX, _MATRIX, *[types.intp] * 3), generate

    return square


_whole_square, _cut_square = _square(True), _square(False)


@borrowing
def transpose(source: Floats, rows: int, columns: int, out: Floats) -> None:
    """out = source[:rows, :columns].T, in whole squares of `LANES`, with zeros for further rows."""
    whole = rows - rows % LANES
    for i in range(0, whole, LANES):
        for j in range(0, columns, LANES):
            _whole_square(source, out, i, j, rows - 1)
    for j in range(0, columns if whole < rows else 0, LANES):
        _cut_square(source, out, whole, j, rows - 1)


def _matrix(context: Any, builder: Any, data: Any, shape: Any, owner: Any) -> Any:
    matrix, size = context.make_array(_MATRIX)(context, builder), shape[1].type(4)
    data = builder.bitcast(data, matrix.data.type)
    populate_array(matrix, data, shape, [builder.mul(shape[1], size), size], size, owner)
    return matrix._getvalue()


@intrinsic
def aligned_empty(typing: Any, rows: Any, columns: Any) -> Any:
    """A matrix that starts a cache line, so that no vector straddles two."""

    def generate(context: Any, builder: Any, signature: Any, shape: Any) -> Any:
        size = builder.mul(builder.mul(*shape), shape[0].type(4))
        owner = context.nrt.meminfo_alloc_aligned(builder, size, 4 * LANES)
        return _matrix(context, builder, context.nrt.meminfo_data(builder, owner), shape, owner)

    return _MATRIX(types.intp, types.intp), generate


@intrinsic
def matrix_at(typing: Any, array: Any, start: Any, rows: Any, columns: Any) -> Any:
    """A view of the entries from `start`. It counts no reference, so `array` must outlive it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        first = builder.gep(data, [arguments[1]], source_etype=ir.FloatType())
        return _matrix(context, builder, first, arguments[2:], None)

    if (array.dtype, array.layout) != (types.float32, "C"):
        return None
    return _MATRIX(array, types.intp, types.intp, types.intp), generate


@borrowing
def clear(matrix: Floats) -> None:
    for j in range(0, matrix.size, LANES):
        store(matrix, 0, j, repeat(0.0))


@subkernel
def zeros(rows: int, columns: int) -> Floats:
    """For a row of whole vectors."""
    matrix = aligned_empty(rows, columns)
    clear(matrix)
    return matrix


@subkernel
def rows_of(matrix: Floats, chosen: NDArray[np.int64]) -> Floats:
    """matrix[chosen], where a row is a whole number of vectors."""
    rows = aligned_empty(len(chosen), matrix.shape[1])
    for j in range(0, matrix.shape[1], LANES):
        for i in range(len(chosen)):
            store(rows, i, j, load(matrix, chosen[i], j))
    return rows


@borrowing
def thin_product(
    x: Floats, a: Floats, transposed: bool, out: Floats, terms: int, columns: int, spare: Floats
) -> None:
    """out[:, :columns] = x @ a.T, or if `transposed` a[terms] + x @ a[:terms], for a few columns.

    It multiplies the transposes, so that the lanes hold rows and not the columns' padding.
    `spare` has room for `THIN_ROWS` times the columns of x and of the result.
    """
    width = x.shape[1]
    flipped = matrix_at(spare, 0, width, THIN_ROWS)
    sums = matrix_at(spare, flipped.size, columns, THIN_ROWS)
    for first in range(0, len(x), THIN_ROWS):
        count = min(THIN_ROWS, len(x) - first)
        transpose(matrix_at(x, first * width, count, width), count, terms, flipped)
        for c in range(columns):
            for j in range(0, THIN_ROWS, LANES):
                store(sums, c, j, repeat(a[terms, c] if transposed else np.float32(0)))
        product(a, transposed, flipped, sums, (columns, terms, count), HELD, AS_IT_IS, sums)
        rows = matrix_at(out, first * out.shape[1], count, out.shape[1])
        for c in range(columns):
            for i in range(count):
                rows[i, c] = sums[c, i]
