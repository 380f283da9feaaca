"""The matrix product, in tiles whose sums stay in registers.

Each entry is summed in the order of its terms, `_BLOCK` at a time, whatever tile it falls in. So
the tiles can suit the CPU, and a row does not depend on its batch.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from rlrepro.training.kernels.compilation import borrowing, subkernel
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.kernels.lanes import LANES, VECTOR, builtin, intrinsic, spread

_BLOCK = 128  # terms summed at a time, so that their rows stay in the cache

# AVX-512 has 32 registers of a vector each. AVX2's hold 8 vectors in all.
_ROOMY = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
_WIDE_ROWS, _NARROW_ROWS = (4, 8) if _ROOMY else (1, 6)
_WIDE = 4 * LANES

# What happens to a finished sum on its way out of the registers: nothing, ReLU, or ReLU's
# derivative, which keeps it where `gate` is positive. As passes of their own, these two compile to
# masked stores, which on AMD's CPUs cost a third as much as a product 64 wide.
AS_IT_IS, RECTIFIED, GATED = range(3)


class _Matrix:
    """Emits the loads and stores of a two-dimensional array."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self._context, self._builder, self._kind = context, builder, kind
        self._array = context.make_array(kind)(context, builder, value)

    def item(self, row: Any, column: Any) -> Any:
        where = (self._context, self._builder, self._kind, self._array)
        return cgutils.get_item_pointer(*where, (row, column))

    def _vector(self, row: Any, column: Any, place: int) -> Any:
        first = self._builder.bitcast(self.item(row, column), VECTOR.as_pointer())
        return self._builder.gep(first, [row.type(place)], source_etype=VECTOR)

    def load(self, row: Any, column: Any, place: int = 0) -> Any:
        return self._builder.load(self._vector(row, column, place), align=4, typ=VECTOR)

    def store(self, vector: Any, row: Any, column: Any, place: int = 0) -> None:
        self._builder.store(vector, self._vector(row, column, place), align=4)


def _tile(height: int, vectors: int) -> Any:
    """out = base + a[:, start:stop] @ b[start:stop], for `height` rows by `vectors` from (i, j).

    Row r starts from base[first + r * step]. Rows beyond `last` repeat that one.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        a, b, base, gate, out = (
            _Matrix(context, builder, *pair)
            for pair in zip(signature.args[:5], arguments[:5], strict=True)
        )
        i, j, last, start, stop, first, step, finish = cgutils.unpack_tuple(builder, arguments[5])
        rows = [builder.add(i, i.type(r)) for r in range(height)]
        rows = [builder.select(builder.icmp_signed("<", r, last), r, last) for r in rows]
        cells = [(row, v) for row in rows for v in range(vectors)]
        sums = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in cells]
        with cgutils.for_range(builder, stop, start) as loop:
            terms = [b.load(loop.index, j, v) for v in range(vectors)]
            for (row, v), total in zip(cells, sums, strict=True):
                if v == 0:
                    factor = spread(builder, builder.load(a.item(row, loop.index)))
                builder.store(builtin(builder, "fma", factor, terms[v], builder.load(total)), total)
        # All are read before any is written, since a repeated row must not be added twice.
        results = [
            builder.fadd(
                base.load(builder.add(first, builder.mul(row, step)), j, v), builder.load(s)
            )
            for (row, v), s in zip(cells, sums, strict=True)
        ]
        zero = VECTOR(None)
        for way in (AS_IT_IS, RECTIFIED, GATED):
            with builder.if_then(builder.icmp_signed("==", finish, finish.type(way))):
                for (row, v), x in zip(cells, results, strict=True):
                    if way == RECTIFIED:
                        x = builder.select(builder.fcmp_ordered("<", x, zero), zero, x)
                    elif way == GATED:
                        is_open = builder.fcmp_ordered(">", gate.load(row, j, v), zero)
                        x = builder.select(is_open, x, zero)
                    out.store(x, row, j, v)

    @intrinsic
    def tile(typing: Any, a: Any, b: Any, base: Any, gate: Any, out: Any, place: Any) -> Any:
        return types.void(a, b, base, gate, out, types.UniTuple(types.intp, 8)), generate

    return tile


_wide_tile, _narrow_tile, _row_tile = _tile(_WIDE_ROWS, 4), _tile(_NARROW_ROWS, 1), _tile(1, 4)


@borrowing
def product(
    a: Floats,
    b: Floats,
    base: Floats,
    first: int,
    step: int,
    out: Floats,
    rows: int,
    terms: int,
    finish: int,
    gate: Floats,
) -> None:
    """out[r] = finish(base[first + r * step] + a[r, :terms] @ b[:terms]), for r below `rows`."""
    width, last = out.shape[1], rows - 1
    wide = width - width % _WIDE if _ROOMY or rows < 3 else 0
    tiled = rows if rows % _WIDE_ROWS > 2 else rows - rows % _WIDE_ROWS
    for start in range(0, terms, _BLOCK):
        stop = min(start + _BLOCK, terms)
        shared = last, start, stop, first, step, finish if stop == terms else AS_IT_IS
        for j in range(0, wide, _WIDE):
            for i in range(0, tiled, _WIDE_ROWS):
                _wide_tile(a, b, base, gate, out, (i, j, *shared))
            for i in range(tiled, rows):
                _row_tile(a, b, base, gate, out, (i, j, *shared))
        for j in range(wide, width, LANES):
            for i in range(0, rows, _NARROW_ROWS):
                _narrow_tile(a, b, base, gate, out, (i, j, *shared))
        base, first, step = out, 0, 1


@borrowing
def add_product(a: Floats, b: Floats, out: Floats, rows: int, terms: int) -> None:
    """out[:rows] += a[:rows, :terms] @ b[:terms]"""
    product(a, b, out, 0, 1, out, rows, terms, AS_IT_IS, out)


@intrinsic
def transpose_square(typing: Any, source: Any, row: Any, column: Any, last: Any, out: Any) -> Any:
    """out[column + c, row + r] = source[row + r, column + c], for r and c below `LANES`.

    Rows of `source` beyond `last` count as zeros.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        read = _Matrix(context, builder, source, arguments[0])
        written = _Matrix(context, builder, out, arguments[4])
        i, j, limit = arguments[1:4]
        vectors = []
        for r in range(LANES):
            place = builder.add(i, i.type(r))
            inside = builder.icmp_signed("<=", place, limit)
            vector = read.load(builder.select(inside, place, limit), j)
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
            written.store(vector, builder.add(j, j.type(c)), i)

    return types.void(source, types.intp, types.intp, types.intp, out), generate


@subkernel
def aligned_empty(rows: int, columns: int) -> Floats:
    """A matrix that starts a cache line, so that no vector straddles two."""
    spare = np.empty(rows * columns + LANES, np.float32)
    start = -np.intp(spare.ctypes.data) // 4 % LANES
    return spare[start : start + rows * columns].reshape(rows, columns)
