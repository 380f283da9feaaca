"""How alike a trace and its reference look, in outline and in colour, and what counts as close.

Both are cut into windows of 8x8 pixels, one every 4. If they are drawn at a multiple of the input's
size, outlines are compared at that size, and colours still in windows of 8x8 of the input's pixels.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from rlrepro.studies.logos.v1.images import Pixels, Raster, draw

Floats = NDArray[np.float64]

NOTICEABLE = 2.3  # the CIE76 difference that is just noticeable
PLAIN = 10.0  # a CIE76 difference that is seen at a glance
ENLARGED = 4  # the multiple of the input's size at which a trace is compared with a source SVG
MAX_OUTLINE_ERROR = 0.5  # pixels, at the size at which they are compared
MAX_WRONG = 0.01

_STRIDE = 4
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_TO_XYZ = (
    np.array([0.4124564, 0.3575761, 0.1804375]) / 0.95047,
    np.array([0.2126729, 0.7151522, 0.0721750]),
    np.array([0.0193339, 0.1191920, 0.9503041]) / 1.08883,
)
# Tables, rounded so that the last bits of a platform's `pow` cannot reach an observation.
_codes, _SHARES = np.arange(256) / 255, np.arange(4098) / 4096
_LINEAR = np.where(_codes > 0.04045, ((_codes + 0.055) / 1.055) ** 2.4, _codes / 12.92).round(9)
_ROOTS = np.where(_SHARES > 216 / 24389, np.cbrt(_SHARES), _SHARES * 841 / 108 + 4 / 29).round(9)


class Similarity(NamedTuple):
    """All but the first leave out plain background, so that a wide margin hides nothing."""

    ssim: float  # of luma, over the whole image (Wang et al., 2004)
    colour_ssim: float  # SSIM's contrast and structure terms / (1 + (colour error / PLAIN)²)
    outline_error: float  # the mean distance between the outlines, in pixels of the input
    colour_error: float  # CIE76, between the windows' mean colours
    wrong: float  # the share of windows whose colour error is over PLAIN

    def faults(self, scale: int = 1) -> list[str]:
        """Why the trace is not close to its reference. A success has none."""
        limit = MAX_OUTLINE_ERROR / scale
        checks = {
            f"its outlines are off (by {self.outline_error:.2f} pixels, over {limit})": (
                self.outline_error > limit
            ),
            f"its colours are off (colour error {self.colour_error:.1f}, over {NOTICEABLE})": (
                self.colour_error > NOTICEABLE
            ),
            f"{self.wrong:.1%} of the logo has a plainly wrong colour": self.wrong > MAX_WRONG,
        }
        return [fault for fault, found in checks.items() if found]


class Windows(NamedTuple):
    """What a comparison needs of one image."""

    scale: int  # its pixels to one of the input's, each way
    luma: Pixels  # of each pixel
    mean: Floats
    variance: Floats
    lab: Floats
    background: Floats  # in CIELAB: the median of the image's rim


def windows(rgb: Pixels, scale: int = 1) -> Windows:
    height, width, _ = rgb.shape
    side = _STRIDE * scale
    whole = np.pad(rgb, ((0, -height % side), (0, -width % side), (0, 0)), "edge")
    luma, blocks = _luma_and_blocks(whole)
    mean, power = _in_fours(blocks[3]), _in_fours(blocks[4])
    colours = np.dstack([_in_fours(_pooled(channel, scale)) for channel in blocks[:3]])
    rim = np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]])
    return Windows(scale, luma, mean, power - mean**2, lab(colours), lab(np.median(rim, axis=0)))


def drawn(svg: str, raster: Raster, scale: int = 1) -> Windows:
    height, width, _ = raster.rgb.shape
    return windows(draw(svg, scale * width, scale * height, raster.backdrop), scale)


def similarity(trace: Windows, reference: Windows) -> Similarity:
    product, difference, slope = map(_in_fours, _compared_blocks(trace.luma, reference.luma))
    means = trace.mean * reference.mean
    structure = (2 * (product - means) + _C2) / (trace.variance + reference.variance + _C2)
    ssim = structure * (2 * means + _C1) / (trace.mean**2 + reference.mean**2 + _C1)
    # Along an edge, the difference sums to the area between the outlines and the slope to their
    # length, both times the contrast.
    edge = np.maximum(trace.variance, reference.variance) > _C2
    outline = difference[edge].sum() / max(slope[edge].sum(), 255.0) / reference.scale
    if reference.scale > 1:
        structure = _in_fours(_pooled(np.pad(structure, (0, 1), "edge"), reference.scale))
    error = _distance(trace.lab, reference.lab)
    ink = np.maximum(*(_distance(each.lab, reference.background) for each in (trace, reference)))
    logo = ink > NOTICEABLE
    if logo.any():  # a blank image is judged whole
        structure, error = structure[logo], error[logo]
    parts = (ssim, structure / (1 + (error / PLAIN) ** 2), outline, error, error > PLAIN)
    return Similarity(*(round(float(part.mean()), 5) for part in parts))


def lab(rgb: Floats) -> Floats:
    """CIELAB (D65) of sRGB values from 0 to 255, along the last axis."""
    linear = np.where(rgb > 10.31475, ((rgb / 255 + 0.055) / 1.055) ** 2.4, rgb / 255 / 12.92)
    shares = np.array([np.einsum("...c,c", linear, row) for row in _TO_XYZ])
    x, y, z = np.where(shares > 216 / 24389, np.cbrt(shares), shares * 841 / 108 + 4 / 29)
    # Rounded, so that the last bits of a platform's `pow` do not reach a reward.
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1).round(4)


def pixel_colour_error(one: Pixels, other: Pixels) -> float:
    """The mean CIE76 difference of single pixels, where `similarity` has that of windows."""

    def roots(rgb: Pixels) -> Floats:
        shares = np.einsum("...c,ac->a...", _LINEAR[rgb], _TO_XYZ)
        return np.asarray(np.interp(shares, _SHARES, _ROOTS))

    x, y, z = roots(one) - roots(other)
    return float(np.sqrt((116 * y) ** 2 + (500 * (x - y)) ** 2 + (200 * (y - z)) ** 2).mean())


def _distance(one: Floats, other: Floats) -> Floats:
    step = one - other
    return np.sqrt(np.einsum("...c,...c", step, step))


@numba.njit(cache=True)
def _luma_and_blocks(rgb: Pixels) -> tuple[Pixels, Floats]:
    """Also the means in blocks of 4x4 pixels: of red, green, blue, luma and its square."""
    luma = np.empty(rgb.shape[:2], np.uint8)
    means = np.empty((5, rgb.shape[0] // _STRIDE, rgb.shape[1] // _STRIDE))
    for row in range(means.shape[1]):
        for column in range(means.shape[2]):
            reds = greens = blues = lumas = squares = 0
            for y in range(_STRIDE * row, _STRIDE * row + _STRIDE):
                for x in range(_STRIDE * column, _STRIDE * column + _STRIDE):
                    red, green, blue = rgb[y, x, 0], rgb[y, x, 1], rgb[y, x, 2]
                    value = (19595 * red + 38470 * green + 7471 * blue + 32768) >> 16  # BT.601
                    reds, greens, blues = reds + red, greens + green, blues + blue
                    luma[y, x], lumas, squares = value, lumas + value, squares + value * value
            for kind, total in enumerate((reds, greens, blues, lumas, squares)):
                means[kind, row, column] = total / _STRIDE**2
    return luma, means


@numba.njit(cache=True)
def _compared_blocks(trace: Pixels, reference: Pixels) -> Floats:
    """Means in blocks of 4x4 pixels: of the product, the difference and the reference's slope."""
    height, width = reference.shape
    sums = np.zeros((3, height // _STRIDE, width // _STRIDE))
    for y in range(height):
        for x in range(width):
            one, other = np.int64(trace[y, x]), np.int64(reference[y, x])
            down = reference[min(y + 1, height - 1), x] - other
            across = reference[y, min(x + 1, width - 1)] - other
            sums[0, y // _STRIDE, x // _STRIDE] += one * other
            if one != other or down or across:
                sums[1, y // _STRIDE, x // _STRIDE] += abs(one - other)
                sums[2, y // _STRIDE, x // _STRIDE] += np.sqrt(down * down + across * across)
    return sums / _STRIDE**2


def _pooled(values: Floats, side: int) -> Floats:
    rows = sum(values[start::side] for start in range(side))
    return np.asarray(sum(np.asarray(rows)[:, start::side] for start in range(side))) / side**2


def _in_fours(blocks: Floats) -> Floats:
    return (blocks[:-1, :-1] + blocks[:-1, 1:] + blocks[1:, :-1] + blocks[1:, 1:]) / 4
