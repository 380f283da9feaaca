"""What stands in for the functions of `math` whose last bit depends on the CPU."""

import numpy as np

from rlrepro.training.kernels import elementary
from rlrepro.training.kernels.compilation import subkernel


@subkernel
def sin(x: float) -> float:
    return elementary.sin_cos(np.float64(x))[0]


@subkernel
def cos(x: float) -> float:
    return elementary.sin_cos(np.float64(x))[1]


@subkernel
def tan(x: float) -> float:
    return sin(x) / cos(x)


@subkernel
def exp(x: float) -> float:
    return elementary.exp(np.float64(x))


@subkernel
def log(x: float) -> float:
    if x < 1e-300:  # the kernel takes only normal numbers
        return elementary.log(x * 2.0**100) - 100 * elementary.LN_2 if x > 0 else _pole(x)
    return elementary.log(np.float64(x))


@subkernel
def _pole(x: float) -> float:
    return -np.inf if x == 0 else np.nan


@subkernel
def tanh(x: float) -> float:
    if abs(x) < 1e-3:  # where the difference below would lose its digits
        return x * (1 - x * x * (1 / 3 - 2 / 15 * x * x))
    return 1 - 2 / (exp(2.0 * x) + 1)


PORTABLE = {"sin": sin, "cos": cos, "tan": tan, "exp": exp, "log": log, "tanh": tanh}
