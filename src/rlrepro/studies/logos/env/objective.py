"""What is measured of a trace, and the one number that is made of it."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from rlrepro.studies.logos.env.actions import Setting
from rlrepro.studies.logos.env.similarity import colour_error, ssim
from rlrepro.studies.logos.env.tracing import Raster, draw
from rlrepro.studies.logos.env.upscaling import Pixels

COLOUR_WEIGHT = 0.02  # per unit of CIE76 error
SIZE_WEIGHT = 0.005  # per doubling of the file
FACET_WEIGHT = 0.04  # for drawing an outline that is all curves with straight segments
SMALL_GAP = 0.005
SUCCESS = 0.75


class Likeness(NamedTuple):
    """A trace against one reference image."""

    ssim: float
    lenient_ssim: float  # K1 = 0.1
    colour_error: float
    size: int  # bytes


def compare(drawn: Pixels, reference: Pixels, svg: str) -> Likeness:
    plain, lenient = ssim(drawn, reference)
    error = colour_error(drawn, reference)
    return Likeness(round(plain, 6), round(lenient, 6), round(error, 5), len(svg))


def draw_doubled(svg: str, raster: Raster) -> Pixels:
    height, width, _ = raster.rgb.shape
    return draw(svg, 2 * width, 2 * height, raster.backdrop)


def against_input(doubled: Pixels, raster: Raster, svg: str) -> Likeness:
    """All that can be known of a trace without the vector source."""
    return compare(np.array(Image.fromarray(doubled).reduce(2)), raster.seen, svg)


def objective(likeness: Likeness, setting: Setting, curved: float, default_size: int = 1) -> float:
    """Higher is better. `curved` is the share of the reference's outline that is curved.

    `default_size` moves all scores of one image alike, so it can be left out to rank traces.
    """
    return round(
        likeness.lenient_ssim
        - COLOUR_WEIGHT * likeness.colour_error
        - SIZE_WEIGHT * math.log2(likeness.size / default_size)
        - FACET_WEIGHT * curved * (setting.mode == "polygon"),
        7,
    )


def gap_closed(score: float, default: float, oracle: float) -> float:
    """The share of the way from the defaults to the oracle, at most 1 and with no lower limit.

    A gap under `SMALL_GAP` counts as `SMALL_GAP`, measured down from the oracle.

    >>> round(gap_closed(0.93, default=0.90, oracle=0.94), 3)
    0.75
    >>> round(gap_closed(0.90, default=0.90, oracle=0.901), 3)
    0.8
    """
    return min(1.0, 1 - (oracle - score) / max(oracle - default, SMALL_GAP))
