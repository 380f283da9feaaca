"""Finds the colours that an image is drawn in, and snaps each pixel to one of them."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from rlrepro.studies.logos.v1.images import Pixels

Floats = NDArray[np.float64]
Labels = NDArray[np.int32]
Mask = NDArray[np.bool_]

MAX_COLOURS = 48
# Luma and chroma. JPEG keeps less of the chroma, so that counts for less.
_AXES = np.array([[0.299, 0.587, 0.114], [-0.101, -0.199, 0.3], [0.3, -0.251, -0.049]])
_FROM_AXES = np.linalg.inv(_AXES).round(9)

_BLEED = 1.5  # pixels: the spread of JPEG's chroma, as the deviation of a Gaussian
_WINDOW = 9
_FAINT = 30.0  # a variance of luma that is noise, and says nothing of an edge


class Tolerance(NamedTuple):
    """How much of an image is taken for noise. Distances are between `tones`."""

    same: float  # colours within this distance are one
    blend: float  # how far off the line between two colours a blend of them may lie
    reach: int  # pixels over which an edge is blurred
    speckle: int  # the area of the smallest region, in pixels
    fringe: float  # the width up to which a region may be only the blur of an edge


TOLERANCES = {
    "clean": Tolerance(same=6.0, blend=12.0, reach=2, speckle=4, fringe=1.5),
    "noisy": Tolerance(same=9.0, blend=26.0, reach=3, speckle=6, fringe=3.0),
}


def tones(rgb: Pixels | Floats) -> Floats:
    """Colours along axes in which a blend is still a straight line, and JPEG's noise is small."""
    return np.einsum("...c,ac->...a", rgb.astype(float), _AXES)


def sharpened(tones: Floats) -> Floats:
    """JPEG blurs chroma far more than luma, so a colour bleeds across its edge. Near an edge,
    chroma is a linear function of luma: fit that on blurred luma, and apply it to the sharp one."""
    luma = tones[..., 0]
    blurred = ndimage.gaussian_filter(luma, _BLEED)

    def local(values: Floats) -> Floats:
        return np.asarray(ndimage.uniform_filter(values, _WINDOW))

    mean = local(blurred)
    variance = local(blurred * blurred) - mean**2
    channels = [luma]
    for chroma in (tones[..., 1], tones[..., 2]):
        slope = (local(chroma * blurred) - local(chroma) * mean) / (variance + _FAINT)
        channels.append(chroma + slope * (luma - blurred))
    return np.dstack(channels).round(4)


def as_rgb(colours: Floats) -> Floats:
    return np.einsum("...a,ca->...c", colours, _FROM_AXES)


def length(steps: Floats) -> Floats:
    return np.sqrt(np.einsum("...c,...c", steps, steps))


def snap(image: Floats, solid: Mask, tolerance: Tolerance) -> tuple[Floats, Labels]:
    """The palette of the `solid` pixels of an image of `tones`, and each pixel's place in it.

    Flat areas give the palette. Thin strokes have none, so their ridges add any colour that is no
    blend of those. A gradient becomes a row of colours.
    """
    flat, ridge = _flat_and_ridge(image, tolerance.same)
    flat &= solid
    palette = _commonest(image[flat if flat.any() else solid], tolerance.same, tolerance.speckle)
    strokes = image[ridge & solid & ~flat]
    strokes = strokes[:: 1 + len(strokes) // 20_000]
    while len(palette) < MAX_COLOURS:
        strokes = strokes[off_every_blend(strokes, palette) > tolerance.blend]
        if len(strokes) < 2 * tolerance.speckle:
            break
        colour = _commonest(strokes, tolerance.same, 0, most=1)
        near = length(strokes - colour) <= tolerance.blend
        if near.sum() >= 2 * tolerance.speckle:
            palette = np.concatenate([palette, colour])
        elif near.sum() < tolerance.speckle:
            break
        strokes = strokes[~near]
    return palette, _assign(image, flat, palette, tolerance.reach, tolerance.blend)


def _commonest(pixels: Floats, same: float, least: int, most: int = MAX_COLOURS - 8) -> Floats:
    """The commonest colour, then the commonest that is not the `same` as one so far, and so on."""
    cells = (pixels / 3 + 32).astype(np.int32)
    keys = (cells[:, 0] * 64 + cells[:, 1]) * 64 + cells[:, 2]
    counts = np.bincount(keys)
    used = np.flatnonzero(counts)
    counts = counts[used]
    means = np.column_stack([np.bincount(keys, axis)[used] / counts for axis in pixels.T])
    while True:
        palette: list[Floats] = []
        left = counts.copy()
        while left.any() and len(palette) <= most:
            colour = means[left.argmax()]
            near = length(means - colour) <= same
            if not palette or left[near].sum() >= least:
                palette.append(colour)
            left[near] = 0
        if len(palette) <= most or most == 1:
            return np.array(palette[:most])
        same *= 1.3  # an image of more colours than that gets them further apart


@numba.njit(cache=True, inline="always")
def _apart(one: Floats, other: Floats) -> float:
    return (one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2 + (one[2] - other[2]) ** 2


@numba.njit(cache=True, inline="always")
def _as_blend(pixel: Floats, one: Floats, other: Floats) -> tuple[float, float]:
    """The share of `other` in the blend that is nearest to `pixel`, and its squared distance."""
    span, to_one = _apart(one, other), _apart(pixel, one)
    along = (to_one + span - _apart(pixel, other)) / 2
    share = min(max(along / (span + 1e-9), 0.0), 1.0)
    return share, to_one - 2 * share * along + share * share * span


@numba.njit(cache=True)
def _flat_and_ridge(image: Floats, same: float) -> tuple[Mask, Mask]:
    """Pixels that are like their four neighbours, and pixels that lie between no two of them."""
    height, width, _ = image.shape
    flat, ridge = np.ones((height, width), np.bool_), np.ones((height, width), np.bool_)
    for y in range(height):
        for x in range(width):
            for down in range(2):
                before = image[max(y - down, 0), max(x - 1 + down, 0)]
                after = image[min(y + down, height - 1), min(x + 1 - down, width - 1)]
                back, on = _apart(image[y, x], before), _apart(image[y, x], after)
                if max(back, on) > same * same:
                    flat[y, x] = False
                    if _apart(before, after) - back - on > 2 * same * same:
                        ridge[y, x] = False
    return flat, ridge


@numba.njit(cache=True)
def off_every_blend(pixels: Floats, palette: Floats) -> Floats:
    nearest = np.empty(len(pixels))
    for n in range(len(pixels)):
        least = np.inf
        for a in range(len(palette)):
            for b in range(a + 1):
                least = min(least, _as_blend(pixels[n], palette[a], palette[b])[1])
        nearest[n] = np.sqrt(max(least, 0.0))
    return nearest


@numba.njit(cache=True)
def _assign(image: Floats, flat: Mask, palette: Floats, reach: int, blend: float) -> Labels:
    """A flat pixel takes the nearest colour. Any other is read as a blend of two, and takes the
    larger part. The colours of flat pixels close by are preferred: otherwise the rim of black on
    white would snap to any grey that the logo has elsewhere."""
    height, width, _ = image.shape
    nearest = np.zeros((height, width), np.int32)
    for y in range(height):
        for x in range(width):
            least = np.inf
            for a in range(len(palette)):
                distance = _apart(image[y, x], palette[a])
                if distance < least:
                    least, nearest[y, x] = distance, a
    labels = nearest.copy()
    absent = np.empty(len(palette))  # the cost of using each colour at one pixel
    for y in range(height):
        for x in range(width):
            if flat[y, x]:
                continue
            for a in range(len(palette)):
                absent[a] = 2 * blend * blend
            for j in range(max(y - reach, 0), min(y + reach + 1, height)):
                for i in range(max(x - reach, 0), min(x + reach + 1, width)):
                    a = nearest[j, i]
                    cost = 0.0 if flat[j, i] else blend * blend + _apart(image[j, i], palette[a])
                    absent[a] = min(absent[a], cost)
            least = np.inf
            for a in range(len(palette)):
                for b in range(a + 1):
                    if absent[a] + absent[b] < least:
                        share, cost = _as_blend(image[y, x], palette[a], palette[b])
                        if cost + absent[a] + absent[b] < least:
                            least = cost + absent[a] + absent[b]
                            labels[y, x] = b if share > 0.5 else a
    return labels
