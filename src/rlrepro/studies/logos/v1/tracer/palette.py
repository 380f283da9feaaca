"""Finds the colours that an image is drawn in, and snaps each pixel to one of them."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from rlrepro.studies.logos.v1.images import Raster

Floats = NDArray[np.float64]
Labels = NDArray[np.int32]
Mask = NDArray[np.bool_]
Tone = tuple[float, float, float, float]

MAX_COLOURS = 48
# Luma and chroma. JPEG keeps less of the chroma, so that counts for less.
_AXES = np.array([[0.299, 0.587, 0.114], [-0.101, -0.199, 0.3], [0.3, -0.251, -0.049]])
_FROM_AXES = np.linalg.inv(_AXES).round(9)

_BLEED = 1.5  # pixels: the spread of JPEG's chroma, as the deviation of a Gaussian
_WINDOW = 9
_FAINT = 30.0  # a variance of luma that is noise, and says nothing of an edge


class Noise(NamedTuple):
    """How much of an image is taken for noise. Distances are between `tones`."""

    same: float  # colours within this distance are one
    blend: float  # how far off the line between two colours a blend of them may lie
    reach: int  # pixels over which an edge is blurred
    speckle: int  # the area of the smallest region, in pixels
    fringe: float  # the width up to which a region may be only the blur of an edge
    bleed: int  # pixels over which the colour of a region stains its neighbours
    step: float  # the change of colour between neighbouring pixels that may be no edge


NOISES = {
    "clean": Noise(same=6.0, blend=12.0, reach=2, speckle=4, fringe=1.5, bleed=1, step=0.0),
    "noisy": Noise(same=9.0, blend=26.0, reach=3, speckle=6, fringe=3.0, bleed=4, step=12.0),
}


def tones(raster: Raster) -> Floats:
    """Luma, two chromas and alpha. The first three are multiplied by the opacity, so that a blend
    of two colours is a straight line also where one of them is transparent."""
    image = np.full((*raster.rgb.shape[:2], 4), 255.0)
    image[..., :3] = np.einsum("...c,ac->...a", raster.rgb.astype(float), _AXES)
    if raster.alpha is not None:
        image *= raster.alpha[..., None] / 255
    return image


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
    return np.dstack([*channels, tones[..., 3]]).round(4)


def as_rgba(colours: Floats) -> Floats:
    """Rows of tones as red, green, blue and alpha, from 0 to 255."""
    alpha = colours[:, 3:].clip(0, 255)
    rgb = np.einsum("na,ca->nc", colours[:, :3], _FROM_AXES) * 255 / alpha.clip(1)
    return np.hstack([rgb.clip(0, 255), alpha])


def length(steps: Floats) -> Floats:
    return np.sqrt(np.einsum("...c,...c", steps, steps))


def snap(image: Floats, noise: Noise) -> tuple[Floats, Labels]:
    """The palette of an image of `tones`, and each pixel's place in it.

    Flat areas give the palette. Thin strokes have none, so their ridges add any colour that is no
    blend of those. A gradient becomes a row of colours.
    """
    flat, ridge = _flat_and_ridge(image, noise.same)
    palette = _commonest(image[flat] if flat.any() else image[0], noise.same, noise.speckle)
    strokes = image[ridge & ~flat]
    strokes = strokes[:: 1 + len(strokes) // 20_000]
    while len(palette) < MAX_COLOURS:
        strokes = strokes[off_every_blend(strokes, palette) > noise.blend]
        if len(strokes) < 2 * noise.speckle:
            break
        colour = _commonest(strokes, noise.same, 0, most=1)
        near = length(strokes - colour) <= noise.blend
        if near.sum() >= 2 * noise.speckle:
            palette = np.concatenate([palette, colour])
        elif near.sum() < noise.speckle:
            break
        strokes = strokes[~near]
    return palette, _assign(image, flat, palette, noise.reach, noise.blend)


def _commonest(pixels: Floats, same: float, least: int, most: int = MAX_COLOURS - 8) -> Floats:
    """The commonest colour, then the commonest that is not the `same` as one so far, and so on."""
    pixels = pixels[:: 1 + len(pixels) // 500_000 * 2]
    keys = np.einsum("nc,c", (pixels / 3 + 64).astype(np.int32), 1 << np.arange(0, 32, 8))
    runs = np.flatnonzero(np.diff(keys, prepend=-1))  # far fewer to sort than pixels
    _, cell = np.unique(keys[runs], return_inverse=True)
    counts = np.bincount(cell, np.diff(runs, append=len(keys)))
    sums = np.add.reduceat(pixels, runs)
    means = np.column_stack([np.bincount(cell, axis) / counts for axis in sums.T]).round(4)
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


@numba.njit(cache=True)
def _tone(values: Floats, row: int) -> Tone:
    """A tuple, which unlike a slice costs nothing to make."""
    return values[row, 0], values[row, 1], values[row, 2], values[row, 3]


@numba.njit(cache=True)
def _apart(one: Tone, other: Tone) -> float:
    a, b, c, d = one[0] - other[0], one[1] - other[1], one[2] - other[2], one[3] - other[3]
    return a * a + b * b + c * c + d * d


@numba.njit(cache=True)
def _as_blend(pixel: Tone, one: Tone, other: Tone) -> tuple[float, float]:
    """The share of `other` in the blend that is nearest to `pixel`, and its squared distance."""
    span, to_one = _apart(one, other), _apart(pixel, one)
    along = (to_one + span - _apart(pixel, other)) / 2
    share = min(max(along / (span + 1e-9), 0.0), 1.0)
    return share, to_one - 2 * share * along + share * share * span


@numba.njit(cache=True)
def _flat_and_ridge(image: Floats, same: float) -> tuple[Mask, Mask]:
    """Pixels that are like their four neighbours, and pixels that lie between no two of them."""
    height, width, _ = image.shape
    pixels = image.reshape(-1, 4)
    flat, ridge = np.ones((height, width), np.bool_), np.ones((height, width), np.bool_)
    for y in range(height):
        for x in range(width):
            pixel = _tone(pixels, y * width + x)
            for down in range(2):
                before = _tone(pixels, max(y - down, 0) * width + max(x - 1 + down, 0))
                after = _tone(
                    pixels, min(y + down, height - 1) * width + min(x + 1 - down, width - 1)
                )
                back, on = _apart(pixel, before), _apart(pixel, after)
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
                least = min(
                    least, _as_blend(_tone(pixels, n), _tone(palette, a), _tone(palette, b))[1]
                )
        nearest[n] = np.sqrt(max(least, 0.0))
    return nearest


@numba.njit(cache=True)
def _assign(image: Floats, flat: Mask, palette: Floats, reach: int, blend: float) -> Labels:
    """A flat pixel takes the nearest colour. Any other is read as a blend of two, and takes the
    larger part. The colours of flat pixels close by are preferred: otherwise the rim of black on
    white would snap to any grey that the logo has elsewhere."""
    height, width, _ = image.shape
    pixels = image.reshape(-1, 4)
    nearest = np.zeros((height, width), np.int32)
    for y in range(height):
        for x in range(width):
            least = np.inf
            for a in range(len(palette)):
                distance = _apart(_tone(pixels, y * width + x), _tone(palette, a))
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
                    cost = _apart(_tone(pixels, j * width + i), _tone(palette, a)) + blend * blend
                    absent[a] = 0.0 if flat[j, i] else min(absent[a], cost)
            least, pixel = np.inf, _tone(pixels, y * width + x)
            for a in range(len(palette)):
                for b in range(a + 1 if absent[a] < least else 0):
                    if absent[a] + absent[b] < least:
                        share, cost = _as_blend(pixel, _tone(palette, a), _tone(palette, b))
                        if cost + absent[a] + absent[b] < least:
                            least = cost + absent[a] + absent[b]
                            labels[y, x] = b if share > 0.5 else a
    return labels
