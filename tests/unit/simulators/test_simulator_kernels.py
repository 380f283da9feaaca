import math

import numpy as np
import pytest

from rlrepro.experiments.seeds import Stream, derive
from rlrepro.training.kernels.compilation import compile_with
from rlrepro.training.simulators.generators import (
    WORDS,
    derived,
    entropy_of,
    generator_at,
    seed_generator,
)
from rlrepro.training.simulators.mathematics import PORTABLE, cos, exp, log, sin, tan, tanh


@pytest.mark.parametrize("seed", [0, 1, 2**31, 2**40 + 7, 2**130])
def test_a_kernel_derives_the_seeds_that_python_does(seed):
    for stream in Stream:
        entropy = entropy_of(seed, stream)
        for env, episode in (0, 0), (3, 1), (4095, 10**9):
            assert derived(entropy, env, episode) == derive(seed, stream, env, episode)


def draws(rng):
    # An odd number of 32-bit draws leaves half of a 64-bit one for later.
    return rng.random(), rng.integers(-9999, 9999), rng.uniform(-2, 3), rng.integers(0, 7)


def test_a_row_draws_what_numpys_generator_does():
    compiled = compile_with(draws)
    from_row = compile_with(lambda rows: compiled(generator_at(rows, 1)))
    rows = np.zeros((2, WORDS), np.int64)
    for seed in 0, 5, 2**31 - 1, 2**50:
        seed_generator(rows, 1, seed)
        rng = np.random.default_rng(seed)
        assert [from_row(rows) for _ in range(50)] == [draws(rng) for _ in range(50)]
    assert not rows[0].any()


def test_the_portable_functions_are_accurate():
    every = compile_with(lambda x: (sin(x), cos(x), tan(x), exp(x), log(x), tanh(x)))
    rng = np.random.default_rng(0)
    for x in [*rng.uniform(-700, 700, 2000), *rng.normal(size=2000), 1e-5, 1e-310, 0.0]:
        with np.errstate(all="ignore"):
            exact = [getattr(np, name)(x) for name in PORTABLE]
        assert every(x) == pytest.approx(exact, rel=1e-12, abs=0, nan_ok=True)
    assert every(1e9)[:2] == pytest.approx((math.sin(1e9), math.cos(1e9)), abs=1e-15)
    assert all(map(math.isnan, every(math.nan)))
