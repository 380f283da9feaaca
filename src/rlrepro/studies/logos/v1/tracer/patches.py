"""An image as connected areas of its palette's colours, without speckles and fringes."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rlrepro.studies.logos.v1.tracer.palette import (
    Floats,
    Labels,
    Noise,
    length,
    off_every_blend,
    snap,
)

MAX_PATCHES = 3000
_STAIN = 0.4  # the most of its neighbours' chroma that a patch gains, or loses by sharpening
_EIGHT = np.ones((3, 3), bool)


class Patches(NamedTuple):
    """Connected areas of one palette colour."""

    labels: Labels
    colours: Floats  # by label


def patches(image: Floats, noise: Noise) -> Patches:
    """The image snapped to its palette. Speckles go to the nearest larger patch."""
    palette, snapped = snap(image, noise)
    labels = np.zeros(snapped.shape, np.int32)
    colours: list[Floats] = []
    for place, box in enumerate(ndimage.find_objects(snapped + 1)):
        if box:
            parts, count = ndimage.label(snapped[box] == place, _EIGHT)
            labels[box] += np.where(parts, parts + len(colours) - 1, 0)
            colours += [palette[place]] * count
    areas = np.bincount(labels.ravel())
    kept = np.zeros(len(areas), bool)
    largest = np.argsort(-areas, kind="stable")[:MAX_PATCHES]
    kept[largest] = areas[largest] >= min(noise.speckle, areas[largest[0]])
    if not kept.all():
        speckle = ~kept[labels]
        nearest = ndimage.distance_transform_cdt(speckle, "taxicab", False, True)
        labels = labels[tuple(nearest)]
    found = Patches((np.cumsum(kept, dtype=np.int32) - 1)[labels], np.array(colours)[kept])
    found = _without_fringes(image, found, noise)
    return _without_stains(image, found, noise) if noise.bleed > 1 else found


def _without_stains(image: Floats, found: Patches, noise: Noise) -> Patches:
    """JPEG stains all of a narrow patch with its neighbours' chroma. It takes the colour of a wide
    patch that is as light as it is, if the difference is such a stain."""
    areas, colours = np.bincount(found.labels.ravel()), found.colours.copy()
    perimeters, around = np.full(len(areas), 1e-9), np.zeros_like(colours)
    for (one, other), totals in borders_of(image, found).items():
        perimeters[[one, other]] += totals[0]
        around[[one, other]] += totals[0] * colours[[other, one]]
    narrow = areas < (noise.bleed + 1) * perimeters
    wide = np.unique(colours[~narrow], axis=0)
    for patch in np.flatnonzero(narrow & ~narrow.all()):
        stains, source = colours[patch] - wide, around[patch] / perimeters[patch] - wide
        source[:, [0, 3]] = 0
        share = ((stains * source).sum(axis=1) / (length(source) ** 2 + 1e-9)).clip(-_STAIN, _STAIN)
        unexplained = length(stains - share[:, None] * source).round(6)
        if unexplained.min() < noise.step:
            colours[patch] = wide[unexplained.argmin()]
    return Patches(found.labels, colours)


def _without_fringes(image: Floats, found: Patches, noise: Noise) -> Patches:
    """A thin patch whose colour is a blend of its larger neighbours' is only the edge between
    them, and joins the one that it is more like."""
    areas = np.bincount(found.labels.ravel(), minlength=len(found.colours)).tolist()
    borders: dict[int, Counter[int]] = defaultdict(Counter)
    for (one, other), totals in borders_of(image, found).items():
        borders[one][other] = borders[other][one] = int(totals[0])
    owner = np.arange(len(areas), dtype=np.int32)
    for patch in sorted(borders, key=lambda patch: areas[patch]):
        larger = [other for other in borders[patch] if areas[other] >= areas[patch]]
        if not larger or 2 * areas[patch] > noise.fringe * borders[patch].total():
            continue
        colour, around = found.colours[[patch]], found.colours[larger]
        if off_every_blend(colour, around)[0] <= noise.blend:
            into = larger[length(around - colour).round(6).argmin()]
            owner[owner == patch] = into
            areas[into] += areas[patch]
            for other, pixels in borders.pop(patch).items():
                del borders[other][patch]
                if other != into:
                    borders[other][into] = borders[into][other] = borders[into][other] + pixels
    kept, numbers = np.unique(owner, return_inverse=True)
    return Patches(numbers.astype(np.int32)[found.labels], found.colours[kept])


def borders_of(image: Floats, found: Patches, steep: bool = False) -> dict[tuple[int, int], Floats]:
    """For each pair of neighbours, sums along their border: of 1, of the image's change across
    three pixels, and of the difference between their colours. With `steep`, the change leaves out
    what a gradient explains, which is for images whose edges are not blurred into gradients."""
    keys, steps, count = [], [], len(found.colours)
    for labels, pixels in ((found.labels, image), (found.labels.T, image.transpose(1, 0, 2))):
        y, x = np.nonzero(labels[:-1] != labels[1:])
        low, high = np.sort([labels[y, x], labels[y + 1, x]], axis=0)
        row = pixels[(y + np.arange(-2, 4)[:, None]).clip(0, len(labels) - 1), x]
        far, near, slope = row[4] - row[1], row[3] - row[2], (row[1] - row[0] + row[5] - row[4]) / 2
        # Across a thin stroke the far pixels are alike, and only the near ones differ.
        step = np.maximum(length(far), length(near))
        if steep:  # a gradient changes as much beside the border as across it
            step = np.minimum(step, np.maximum(length(far - 3 * slope), length(near - slope)))
        # Where a border ends at a third colour, the far pixels show that edge and not this one.
        step = np.minimum(step, length(found.colours[low] - found.colours[high]))
        keys.append(low * count + high)
        steps.append(step)
    pairs, which, lengths = np.unique(np.concatenate(keys), return_inverse=True, return_counts=True)
    low, high = np.divmod(pairs, count)
    contrast = lengths * length(found.colours[low] - found.colours[high])
    totals = np.column_stack([lengths, np.bincount(which, np.concatenate(steps)), contrast])
    return dict(zip(zip(low.tolist(), high.tolist(), strict=True), totals, strict=True))
