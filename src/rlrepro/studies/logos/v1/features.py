"""What the agent sees of an image: a few numbers, each roughly between 0 and 1."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from rlrepro.studies.logos.v1.images import Pixels
from rlrepro.studies.logos.v1.similarity import Floats, pixel_colour_error

NAMES = (
    "elongation",  # 0 for a square
    "ink",  # share that is not the commonest colour
    "edges",  # length of outline per area
    "contrast",  # strength of the typical edge
    "curved",  # share of the outline that bends smoothly
    "upright",  # share of the outline that is horizontal or vertical
    "colours",  # how many flat colours there are
    "shading",  # share that changes gently, as a gradient does
    "noise",  # share that is slightly rough, as JPEG leaves it
    "colourful",  # the colour error of turning it black and white
    "parts",  # how many separate flat regions there are
    "finest",  # size of the smallest of them
    "side",  # 0 up to 256 pixels, and 1 from 512
    "grain",  # share of the pixels beside an edge that ripple, as JPEG leaves them
)
_THUMBNAIL = 128  # its longer side
_REACH = 4  # pixels along an edge, each way, over which its turn is measured

Features = dict[str, float]


def describe(rgb: Pixels) -> Features:
    side = min(max(math.log2(max(rgb.shape) / 256), 0), 1)
    values = (*(round(float(value), 3) for value in _of_thumbnail(rgb)), round(side, 3))
    return dict(zip(NAMES, (*values, _grain(rgb)), strict=True))


def _grain(rgb: Pixels) -> float:
    green = rgb[..., 1].astype(np.int16)
    edge = ndimage.morphological_gradient(green, size=3) >= 24
    beside = ndimage.maximum_filter(edge, 7) & ~edge
    ripples = np.abs(ndimage.laplace(green)[beside]) > 3
    return round(float(ripples.sum() / max(len(ripples), 1)), 3)


def _of_thumbnail(rgb: Pixels) -> tuple[float, ...]:
    """All the features but the last two, which a thumbnail loses."""
    thumbnail = Image.fromarray(rgb)
    thumbnail.thumbnail((_THUMBNAIL, _THUMBNAIL), Image.Resampling.BOX, reducing_gap=None)
    pixels = np.array(thumbnail)
    image = pixels.astype(float)
    height, width, _ = pixels.shape
    strength, direction = _gradient(image)
    edge = strength > max(4.0, 0.3 * strength.max())
    weight = strength * edge / max((strength * edge).sum(), 1.0)
    spread = ndimage.morphological_gradient(image, size=(3, 3, 1)).max(axis=2)
    roughness = np.abs(image - ndimage.uniform_filter(image, (3, 3, 1))).max(axis=2)
    flat = spread < 24
    palette = np.bincount((pixels // 16).reshape(-1, 3) @ np.array([256, 16, 1]))
    areas = np.bincount(ndimage.label(flat)[0].ravel())[1:]
    black_and_white = np.repeat(np.where(pixels[..., :1] < 128, 0, 255).astype(np.uint8), 3, axis=2)
    return (
        1 - min(height, width) / max(height, width),
        1 - palette.max() / flat.size,
        2 * edge.mean(),
        (weight * strength).sum() / 128,
        (weight * _bends(direction)).sum(),
        (weight * (np.abs(np.sin(2 * direction)) < 0.1)).sum(),
        np.log2(max((palette > 0.01 * flat.size).sum(), 1)) / 4,
        2 * (flat & (spread > 0) & (roughness < 0.9)).mean(),
        4 * (flat & (roughness > 1.5)).mean(),
        np.log1p(pixel_colour_error(pixels, black_and_white)) / 4,
        np.log2(1 + len(areas)) / 6,
        np.log2(1 + areas.min(initial=flat.size)) / 12,
    )


def _gradient(image: Floats) -> tuple[Floats, Floats]:
    """The strength and direction of colour change, from the structure tensor (Di Zenzo, 1986)."""
    down = ndimage.gaussian_filter(image, (1, 1, 0), order=(1, 0, 0))
    across = ndimage.gaussian_filter(image, (1, 1, 0), order=(0, 1, 0))
    xx, yy, xy = (across**2).sum(axis=2), (down**2).sum(axis=2), (across * down).sum(axis=2)
    xx, yy, xy = (ndimage.gaussian_filter(part, 1.0) for part in (xx, yy, xy))
    return np.sqrt(xx + yy), np.arctan2(2 * xy, xx - yy) / 2


def _bends(direction: Floats) -> NDArray[np.bool_]:
    """Where an edge turns steadily on both sides. A straight edge turns on neither, and an edge
    near a corner on one."""
    y, x = np.indices(direction.shape)
    along_y, along_x = _REACH * np.cos(direction), -_REACH * np.sin(direction)
    turns = []
    for side in (1, -1):
        there = [y + side * along_y, x + side * along_x]
        sine, cosine = (
            ndimage.map_coordinates(wave(2 * direction), there, order=1, mode="nearest")
            for wave in (np.sin, np.cos)
        )
        doubled = np.arctan2(sine, cosine) - 2 * direction
        turns.append(side * np.degrees((doubled + np.pi) % (2 * np.pi) - np.pi) / 2)
    gentler, sharper = np.sort(np.abs(turns), axis=0)
    return (turns[0] * turns[1] > 0) & (gentler > 1) & (sharper < 3 * gentler) & (sharper < 40)
