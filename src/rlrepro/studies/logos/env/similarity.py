"""How alike two RGB images are: SSIM of their luma, and their mean CIE76 colour difference."""

import numba
import numpy as np
from numpy.typing import NDArray

from rlrepro.studies.logos.env.upscaling import Pixels

WINDOW = 7
_STEPS = 4096

# Tables, rounded so that the last bits of a platform's `pow` cannot reach a reward.
_codes = np.arange(256) / 255
_LINEAR = np.where(_codes > 0.04045, ((_codes + 0.055) / 1.055) ** 2.4, _codes / 12.92).round(9)
_shares = np.arange(_STEPS + 2) / _STEPS
_ROOT = np.where(_shares > 216 / 24389, np.cbrt(_shares), _shares * 841 / 108 + 4 / 29).round(9)


@numba.njit(cache=True)
def ssim(one: Pixels, other: Pixels) -> tuple[float, float]:
    """Mean SSIM (Wang et al., 2004) over all 7x7 windows: with K1 = 0.01, and with K1 = 0.1.

    The usual 0.01 makes near-black against black look like a large error. Sums are of integers.
    """
    height, width, _ = one.shape
    sums = np.zeros((height + 1, width + 1, 4), np.int64)
    for y in range(height):
        row_a = row_b = row_squares = row_products = 0
        for x in range(width):
            a, b = _luma(one, y, x), _luma(other, y, x)
            row_a += a
            row_b += b
            row_squares += a * a + b * b
            row_products += a * b
            for k, value in enumerate((row_a, row_b, row_squares, row_products)):
                sums[y + 1, x + 1, k] = sums[y, x + 1, k] + value
    n = WINDOW * WINDOW
    plain_c1, lenient_c1 = (0.01 * 255 * n) ** 2, (0.1 * 255 * n) ** 2
    c2 = (0.03 * 255) ** 2 * n * (n - 1)
    plain = lenient = 0.0
    for y in range(height - WINDOW + 1):
        for x in range(width - WINDOW + 1):
            a, b = _window(sums, y, x, 0), _window(sums, y, x, 1)
            cross, power = 2 * a * b, a * a + b * b
            covariance = 2 * n * _window(sums, y, x, 3) - cross
            structure = (covariance + c2) / (n * _window(sums, y, x, 2) - power + c2)
            plain += structure * (cross + plain_c1) / (power + plain_c1)
            lenient += structure * (cross + lenient_c1) / (power + lenient_c1)
    windows = (height - WINDOW + 1) * (width - WINDOW + 1)
    return plain / windows, lenient / windows


@numba.njit(cache=True)
def colour_error(one: Pixels, other: Pixels) -> float:
    """The mean distance in CIELAB (D65). About 2.3 is just noticeable."""
    total = distance = 0.0
    previous = (-1, -1)
    for y in range(one.shape[0]):
        for x in range(one.shape[1]):
            pair = (_packed(one, y, x), _packed(other, y, x))
            if pair != previous:  # logos are mostly long runs of one colour
                l1, a1, b1 = _lab(pair[0])
                l2, a2, b2 = _lab(pair[1])
                distance = np.sqrt((l1 - l2) ** 2 + (a1 - a2) ** 2 + (b1 - b2) ** 2)
                previous = pair
            total += distance
    return total / (one.shape[0] * one.shape[1])


@numba.njit(cache=True, inline="always")
def _luma(image: Pixels, y: int, x: int) -> int:
    return (299 * image[y, x, 0] + 587 * image[y, x, 1] + 114 * image[y, x, 2] + 500) // 1000


@numba.njit(cache=True, inline="always")
def _window(sums: NDArray[np.int64], y: int, x: int, k: int) -> int:
    bottom, right = y + WINDOW, x + WINDOW
    return sums[bottom, right, k] - sums[y, right, k] - sums[bottom, x, k] + sums[y, x, k]


@numba.njit(cache=True, inline="always")
def _packed(image: Pixels, y: int, x: int) -> int:
    return 65536 * image[y, x, 0] + 256 * image[y, x, 1] + image[y, x, 2]


@numba.njit(cache=True, inline="always")
def _root(share: float) -> float:
    position = share * _STEPS
    index = int(position)
    return _ROOT[index] + (position - index) * (_ROOT[index + 1] - _ROOT[index])


@numba.njit(cache=True)
def _lab(packed: int) -> tuple[float, float, float]:
    red, green, blue = _LINEAR[packed >> 16], _LINEAR[packed >> 8 & 255], _LINEAR[packed & 255]
    x = _root((0.4124564 * red + 0.3575761 * green + 0.1804375 * blue) / 0.95047)
    y = _root(0.2126729 * red + 0.7151522 * green + 0.0721750 * blue)
    z = _root((0.0193339 * red + 0.1191920 * green + 0.9503041 * blue) / 1.08883)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)
