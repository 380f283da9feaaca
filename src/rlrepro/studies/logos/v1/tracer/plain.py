"""VTracer by itself, on an image as it is or doubled with its edges kept hard.

VTracer makes a layer of every band of colour. Plain interpolation widens the anti-aliased rim of
a shape into such a band, and the trace comes out with ragged slivers along its edges.
"""

import io
from typing import Any

import numba
import numpy as np
import vtracer
from PIL import Image, ImageFilter

from rlrepro import InputError
from rlrepro.studies.logos.v1.images import Pixels, Raster

PATH_PRECISION = 1  # decimals in path data; VTracer's 8 more than double the file for nothing
BLUR = 0.7  # without it diagonal edges keep two-pixel steps, which VTracer takes for corners
MIN_CONTRAST = 24  # RGB distance below which a neighbourhood is flat, a gradient or noise
MAX_DETOUR = 1.15  # how far off the line between two colours a blend of them may lie


def trace(
    raster: Raster, upscale: int = 1, path_precision: int | None = PATH_PRECISION, **arguments: Any
) -> str:
    """An SVG document of the raster's own size. `upscale` is 1 or 2; the rest is for VTracer."""
    rgb, alpha = raster.rgb, raster.alpha
    height, width, _ = rgb.shape
    if upscale == 2:
        rgb, alpha = doubled(rgb), None if alpha is None else _interpolated(alpha)
    try:
        document = vtracer.convert_raw_image_to_svg(
            _encoded(rgb, alpha), "png", path_precision=path_precision, **arguments
        )
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Rust's; not an Exception, nor importable
            raise
        raise InputError(f"VTracer gave up ({error})") from error
    # Binary mode draws only the black, so an opaque image would lose its white.
    paper = arguments.get("colormode") == "binary" and alpha is None
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {upscale * width} {upscale * height}">'
        + '\n<rect width="100%" height="100%" fill="#FFFFFF"/>' * paper
        + document.partition("<svg")[2].partition(">")[2]
    )


def _encoded(rgb: Pixels, alpha: Pixels | None) -> bytes:
    pixels = rgb
    if alpha is not None:
        # VTracer knows only clear and opaque, ignores alpha in binary mode (hence white), and
        # leaves clear pixels out only if it finds many in a few rows, the last among them.
        clear = np.array([255, 255, 255, 0], np.uint8)
        pixels = np.full((len(rgb) + 1, rgb.shape[1], 4), clear)
        solid = alpha >= 128
        pixels[:-1][solid] = np.insert(rgb[solid], 3, 255, axis=1)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png", compress_level=0)
    return file.getvalue()


def doubled(rgb: Pixels) -> Pixels:
    """Smooth interpolation, after which a blend of two colours becomes the nearer of them."""
    return _harden(np.array(rgb), _interpolated(rgb))


def _interpolated(pixels: Pixels) -> Pixels:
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
