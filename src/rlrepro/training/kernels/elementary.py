"""exp, log, tanh, sin and cos from arithmetic that IEEE 754 fixes to the last bit.

The C library, NumPy and torch each choose among several versions of these by CPU.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlrepro.training.kernels.compilation import borrowing, kernel, subkernel
from rlrepro.training.kernels.lanes import copysign, fma, magnitude, power_of_two, where

Floats = NDArray[np.float32]

LN_2 = 0.6931471805599453
_LN_2_REST = 2.3190468138462996e-17  # what float64 leaves out of it
_HALF_PI_REST = 6.123233995736766e-17

# Series from the highest power down, cut where a term is below the precision.
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(12, -1, -1))
_EXPM1_SERIES = tuple(np.float32(1 / math.factorial(n)) for n in range(7, 0, -1))
_ATANH_SERIES = tuple(1 / n for n in range(19, 0, -2))
_SIN_SERIES = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(7, -1, -1))
_COS_SERIES = tuple((-1) ** n / math.factorial(2 * n) for n in range(8, -1, -1))


@subkernel
def _polynomial(x: Any, coefficients: tuple[Any, ...]) -> Any:
    total = fma(x, coefficients[0], coefficients[1])
    for coefficient in coefficients[2:]:
        total = fma(total, x, coefficient)
    return total


@kernel
def exp(x: float) -> float:
    """e^x = 2^n e^r, with |r| <= ln(2) / 2. It is 0 below -708, and infinite above 709."""
    # Adding 1.5 * 2^52 rounds to a whole number, which the lowest bits then hold.
    shifted = x * (1 / LN_2) + 1.5 * 2.0**52
    n = shifted - 1.5 * 2.0**52
    r = fma(n, -_LN_2_REST, fma(n, -LN_2, x))
    power = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
    within = power * _polynomial(r, _EXP_SERIES)
    return where(x < -708, 0.0, where(x <= 709, within, x * np.inf))


@kernel
def log(x: float) -> float:
    """ln x = n ln 2 + 2 atanh((m - 1) / (m + 1)), for a positive normal x = 2^n m, m near 1."""
    n = (np.float64(x * math.sqrt(2.0)).view(np.int64) >> 52) - 1023
    m = np.int64(np.float64(x).view(np.int64) - (n << 52)).view(np.float64)
    z = (m - 1) / (m + 1)
    return where(x < np.inf, np.int32(n) * LN_2 + 2 * z * _polynomial(z * z, _ATANH_SERIES), x)


@borrowing
def exp_each(x: NDArray[np.float64]) -> None:
    """In place. A loop of its own is vectorised, since neither function has a branch."""
    for i in range(len(x)):
        x[i] = exp(x[i])


@borrowing
def log_each(x: NDArray[np.float64]) -> None:
    for i in range(len(x)):
        x[i] = log(x[i])


@subkernel
def tanh(x: Any) -> Any:
    """tanh x = (e^2x - 1) / (e^2x + 1), of a float32 or of a vector of them."""
    one, limit = np.float32(1), np.float32(20)
    y = magnitude(x + x)
    y = where(y > limit, limit, y)
    # Adding 1.5 * 2^23 rounds to a whole number, which the lowest bits then hold.
    shifted = fma(y, np.float32(1 / LN_2), np.float32(12582912))
    n = shifted - np.float32(12582912)
    power = power_of_two(shifted)
    r = fma(n, np.float32(-LN_2), y)
    expm1 = fma(power, r * _polynomial(r, _EXPM1_SERIES), power - one)
    return copysign(expm1 / (expm1 + (one + one)), x)


@subkernel
def sin_cos(x: float) -> tuple[float, float]:
    """Both, from x = n pi / 2 + r with |r| <= pi / 4. They are accurate for |x| up to 1e9."""
    n = np.rint(x * (2 / math.pi))
    r = fma(n, -_HALF_PI_REST, fma(n, -math.pi / 2, x))
    sin, cos = r * _polynomial(r * r, _SIN_SERIES), _polynomial(r * r, _COS_SERIES)
    quarter = np.int64(n) if abs(n) < 1e18 else 0
    if quarter & 1:
        sin, cos = cos, -sin
    return (-sin, -cos) if quarter & 2 else (sin, cos)


@kernel
def standard_normal(generator: np.random.Generator, count: int) -> NDArray[np.float64]:
    """Marsaglia's polar method. NumPy's own sampler calls the C library's exp and log."""
    draws, squares = np.empty(count), np.empty(count)
    done = 0
    while done < count:
        u, v = 2 * generator.random() - 1, 2 * generator.random() - 1
        draws[done], squares[done] = u, u * u + v * v
        done += (squares[done] > 0) & (squares[done] < 1)
    for i in range(count):
        draws[i] *= math.sqrt(-2 * log(squares[i]) / squares[i])
    return draws
