"""NumPy's seeding and default generator inside kernels, so that a seed draws the same numbers.

A generator is a row of `WORDS` integers: the 128-bit state and increment of PCG64 (O'Neill 2014),
and the half of a draw that a 32-bit one left over.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import typeof, types
from numba.core import cgutils
from numpy.typing import NDArray

from rlrepro.training.kernels.compilation import borrowing, kernel
from rlrepro.training.kernels.lanes import intrinsic

Words = NDArray[np.int64]

WORDS = 5
_LOW = 0xFFFFFFFF
_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_I32, _I64, _I128 = (ir.IntType(bits) for bits in (32, 64, 128))
_GENERATOR = typeof(np.random.default_rng(0))
_BITS = types.NumPyRandomBitGeneratorType("bit_generator")


def _field(builder: Any, row: Any, word: int, kind: Any) -> Any:
    return builder.inttoptr(builder.add(row, _I64(8 * word)), kind.as_pointer())


def _next_uint64(builder: Any, row: Any) -> Any:
    state, increment = (builder.load(_field(builder, row, w, _I128), align=8) for w in (0, 2))
    state = builder.add(builder.mul(state, _I128(_MULTIPLIER)), increment)
    builder.store(state, _field(builder, row, 0, _I128), align=8)
    high = builder.trunc(builder.lshr(state, _I128(64)), _I64)
    folded, turn = builder.xor(high, builder.trunc(state, _I64)), builder.lshr(high, _I64(58))
    back = builder.and_(builder.neg(turn), _I64(63))
    return builder.or_(builder.lshr(folded, turn), builder.shl(folded, back))


def _next_uint32(builder: Any, row: Any) -> Any:
    place = _field(builder, row, 4, _I64)
    spare = builder.load(place)
    with builder.if_then(builder.icmp_unsigned("!=", spare, _I64(0))):
        builder.store(_I64(0), place)
        builder.ret(builder.trunc(spare, _I32))
    draw = _next_uint64(builder, row)
    builder.store(builder.or_(builder.lshr(draw, _I64(32)), _I64(1 << 32)), place)
    return builder.trunc(draw, _I32)


def _next_double(builder: Any, row: Any) -> Any:
    bits = builder.uitofp(builder.lshr(_next_uint64(builder, row), _I64(11)), ir.DoubleType())
    return builder.fmul(bits, ir.DoubleType()(2.0**-53))


def _row(context: Any, builder: Any, kind: Any, rows: Any, index: Any) -> Any:
    array = context.make_array(kind)(context, builder, rows)
    first = cgutils.get_item_pointer(context, builder, kind, array, (index, index.type(0)))
    return builder.ptrtoint(first, _I64)


@intrinsic
def generator_at(typing: Any, rows: Any, index: Any) -> Any:
    """A `numpy.random.Generator` that draws from rows[index]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = cgutils.create_struct_proxy(_BITS)(context, builder)
        bits.state = _row(context, builder, rows, *arguments)
        sources = {_next_uint64: _I64, _next_uint32: _I32, _next_double: ir.DoubleType()}
        for emit, result in sources.items():
            kind, name = ir.FunctionType(result, [_I64]), emit.__name__
            function = cgutils.get_or_insert_function(builder.module, kind, f"rlrepro{name}")
            if function.is_declaration:
                function.linkage = "internal"
                body = ir.IRBuilder(function.append_basic_block())
                body.ret(emit(body, function.args[0]))
            setattr(bits, f"fnptr{name}", builder.ptrtoint(function, _I64))
        generator = cgutils.create_struct_proxy(_GENERATOR)(context, builder)
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()

    return _GENERATOR(rows, types.intp), generate


@intrinsic
def _begin(typing: Any, rows: Any, index: Any) -> Any:
    """Turn a row that holds a seed and a stream into the generator that they start."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        row = _row(context, builder, rows, *arguments)
        places = [_field(builder, row, word, _I128) for word in (0, 2)]
        seed, stream = (builder.load(place, align=8) for place in places)
        increment = builder.or_(builder.shl(stream, _I128(1)), _I128(1))
        builder.store(builder.add(seed, increment), places[0], align=8)
        builder.store(increment, places[1], align=8)
        _next_uint64(builder, row)

    return types.void(rows, types.intp), generate


@borrowing
def _hashed(value: int, key: int, multiplier: int) -> tuple[int, int]:
    """The hash of a 32-bit word, and the next key."""
    following = key * multiplier & _LOW
    value = (value ^ key) * following & _LOW
    return value ^ value >> 16, following


@borrowing
def _pool(entropy: Words, count: int, pool: Words) -> None:
    """`SeedSequence`'s pool of four words, from the first `count` (at least four) of `entropy`."""
    key = 0x43B0D7E5
    for i in range(4):
        pool[i], key = _hashed(entropy[i], key, 0x931E8875)
    for source in range(count):
        for i in range(4):
            if i != source:
                word = pool[source] if source < 4 else entropy[source]
                word, key = _hashed(word, key, 0x931E8875)
                mixed = (0xCA01F9DD * pool[i] - 0x4973F715 * word) & _LOW
                pool[i] = mixed ^ mixed >> 16


@kernel
def seed_generator(rows: Words, index: int, seed: int) -> None:
    """Make rows[index] equal to `numpy.random.default_rng(seed)`, for a seed below 2^63."""
    pool = np.zeros(4, np.int64)
    pool[0], pool[1] = seed & _LOW, seed >> 32
    _pool(pool, 4, pool)
    key = 0x8B51F9DD
    for word in range(4):
        low, key = _hashed(pool[2 * word % 4], key, 0x58F38DED)
        high, key = _hashed(pool[(2 * word + 1) % 4], key, 0x58F38DED)
        rows[index, word ^ 1] = low | high << 32  # NumPy draws the upper 64 bits first
    rows[index, 4] = 0
    _begin(rows, index)


def entropy_of(run_seed: int, stream: int) -> Words:
    """What `derived` takes: the seed's words and the stream, with room for two more."""
    shifts = range(0, max(128, run_seed.bit_length()), 32)
    return np.array([*(run_seed >> shift & _LOW for shift in shifts), stream, 0, 0], np.int64)


@kernel
def derived(entropy: Words, env: int, episode: int) -> int:
    """`rlrepro.experiments.seeds.derive`"""
    pool = np.zeros(4, np.int64)
    entropy[-2], entropy[-1] = env, episode
    _pool(entropy, len(entropy), pool)
    return entropy[-3] << 29 | _hashed(pool[0], 0x8B51F9DD, 0x58F38DED)[0] >> 3
