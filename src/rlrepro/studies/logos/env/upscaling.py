"""Doubles an image and keeps its edges hard.

VTracer makes a layer of every band of colour. Plain interpolation widens the anti-aliased rim of
a shape into such a band, and the trace comes out with ragged slivers along its edges.
"""

import numba
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

Pixels = NDArray[np.uint8]

BLUR = 0.7  # without it diagonal edges keep two-pixel steps, which VTracer takes for corners
MIN_CONTRAST = 24  # RGB distance below which a neighbourhood is flat, a gradient or noise
MAX_DETOUR = 1.15  # how far off the line between two colours a blend of them may lie


def upscale(rgb: Pixels) -> Pixels:
    """Smooth interpolation, after which a blend of two colours becomes the nearer of them."""
    return _harden(np.array(rgb), interpolate(rgb))


def interpolate(pixels: Pixels) -> Pixels:
    size = (2 * pixels.shape[1], 2 * pixels.shape[0])
    doubled = Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC)
    return np.array(doubled.filter(ImageFilter.GaussianBlur(BLUR)))


@numba.njit(cache=True, inline="always")
def _squared_distance(one: Pixels, y: int, x: int, other: Pixels, j: int, i: int) -> int:
    total = np.int64(0)
    for channel in range(3):
        total += (np.int64(one[y, x, channel]) - np.int64(other[j, i, channel])) ** 2
    return int(total)


@numba.njit(cache=True)
def _farthest(
    small: Pixels, top: int, left: int, image: Pixels, y: int, x: int
) -> tuple[int, int, int]:
    """The pixel in a 4x4 window of `small` that is least like `image[y, x]`, and its distance."""
    best = (0, 0, -1)
    for j in range(max(top, 0), min(top + 4, small.shape[0])):
        for i in range(max(left, 0), min(left + 4, small.shape[1])):
            distance = _squared_distance(image, y, x, small, j, i)
            if distance > best[2]:
                best = (j, i, distance)
    return best


@numba.njit(cache=True)
def _amid_one_colour(small: Pixels, y: int, x: int) -> bool:
    """Whether the four pixels of `small` around pixel (y, x) of its double are equal."""
    for j in range(max((y - 1) // 2, 0), min((y + 3) // 2, small.shape[0])):
        for i in range(max((x - 1) // 2, 0), min((x + 3) // 2, small.shape[1])):
            if _squared_distance(small, y // 2, x // 2, small, j, i):
                return False
    return True


@numba.njit(cache=True)
def _harden(small: Pixels, large: Pixels) -> Pixels:
    for y in range(large.shape[0]):
        for x in range(large.shape[1]):
            if _amid_one_colour(small, y, x):
                for channel in range(3):
                    large[y, x, channel] = small[y // 2, x // 2, channel]
                continue
            top, left = (y - 3) // 2, (x - 3) // 2
            far_y, far_x, to_far = _farthest(small, top, left, large, y, x)
            near_y, near_x, span = _farthest(small, top, left, small, far_y, far_x)
            to_near = _squared_distance(large, y, x, small, near_y, near_x)
            detour = np.sqrt(to_far) + np.sqrt(to_near)
            if span >= MIN_CONTRAST**2 and detour < MAX_DETOUR * np.sqrt(span):
                for channel in range(3):
                    large[y, x, channel] = small[near_y, near_x, channel]
    return large
