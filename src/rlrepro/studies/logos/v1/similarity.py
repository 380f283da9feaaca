"""How alike a trace and its reference look, in structure and in colour, and what counts as close.

Both images are cut into windows of 8x8 pixels, one every 4. Windows that show plain background in
both are left out, so that a wide margin cannot hide a poor trace.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rlrepro.studies.logos.v1.images import Pixels, Raster, draw

Floats = NDArray[np.float64]

NOTICEABLE = 2.3  # the CIE76 difference that is just noticeable
PLAIN = 10.0  # a CIE76 difference that is seen at a glance
MIN_STRUCTURE = 0.95
MAX_WRONG = 0.01

_STRIDE = 4
_C2 = (0.03 * 255) ** 2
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
    """Means over the windows of the logo."""

    ssim: float  # colour SSIM: structure / (1 + (colour error / PLAIN)²)
    structure: float  # SSIM's contrast and structure terms (Wang et al., 2004), on luma
    colour_error: float  # CIE76, between the windows' mean colours
    wrong: float  # the share of windows whose colour error is over PLAIN

    def faults(self) -> list[str]:
        """Why the trace is not close to its reference. A success has none."""
        checks = {
            f"its shapes are off (structure {self.structure:.3f}, under {MIN_STRUCTURE})": (
                self.structure < MIN_STRUCTURE
            ),
            f"its colours are off (colour error {self.colour_error:.1f}, over {NOTICEABLE})": (
                self.colour_error > NOTICEABLE
            ),
            f"{self.wrong:.1%} of the logo has a plainly wrong colour": self.wrong > MAX_WRONG,
        }
        return [fault for fault, found in checks.items() if found]


class Windows(NamedTuple):
    """What a comparison needs of one image."""

    luma: NDArray[np.int32]  # of each pixel
    mean: Floats
    variance: Floats
    lab: Floats
    background: Floats  # in CIELAB: the median of the image's rim


def windows(rgb: Pixels) -> Windows:
    height, width, _ = rgb.shape
    whole = np.pad(rgb, ((0, -height % _STRIDE), (0, -width % _STRIDE), (0, 0)), "edge")
    image = Image.fromarray(whole)
    luma = np.array(image.convert("L"), np.int32)
    mean = _window_means(luma)
    colours = _in_fours(np.array(image.reduce(_STRIDE), float))
    rim = np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]])
    variance = _window_means(luma * luma) - mean**2
    return Windows(luma, mean, variance, lab(colours), lab(np.median(rim, axis=0)))


def drawn(svg: str, raster: Raster) -> Windows:
    height, width, _ = raster.rgb.shape
    return windows(draw(svg, width, height, raster.backdrop))


def similarity(trace: Windows, reference: Windows) -> Similarity:
    covariance = _window_means(trace.luma * reference.luma) - trace.mean * reference.mean
    structure = (2 * covariance + _C2) / (trace.variance + reference.variance + _C2)
    error = _distance(trace.lab, reference.lab)
    ink = np.maximum(*(_distance(each.lab, reference.background) for each in (trace, reference)))
    logo = ink > NOTICEABLE
    if logo.any():  # a blank image is judged whole
        structure, error = structure[logo], error[logo]
    parts = (structure / (1 + (error / PLAIN) ** 2), structure, error, error > PLAIN)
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


def _window_means(values: NDArray[np.int32]) -> Floats:
    rows = sum(values[start::_STRIDE] for start in range(_STRIDE))
    blocks = sum(np.asarray(rows)[:, start::_STRIDE] for start in range(_STRIDE))
    return _in_fours(np.asarray(blocks) / _STRIDE**2)


def _in_fours(blocks: Floats) -> Floats:
    return (blocks[:-1, :-1] + blocks[:-1, 1:] + blocks[1:, :-1] + blocks[1:, 1:]) / 4
