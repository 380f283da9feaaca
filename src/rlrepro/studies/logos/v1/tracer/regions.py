"""Cuts an image into regions of one fill each."""

import heapq
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from rlrepro.studies.logos.v1.tracer.fills import SAMPLES, Fill, fit_gradient
from rlrepro.studies.logos.v1.tracer.palette import Floats, Labels, Mask, Noise, length
from rlrepro.studies.logos.v1.tracer.patches import Patches, borders_of

_SOFT = 0.6  # of the difference between two patches' colours, the most that a soft border shows
_MIN_SAMPLES = 24
_MAX_SPLITS = 60  # of groups that no fill suits. A photograph has thousands, and gains nothing.

Samples = NDArray[np.int64]  # the rows of some pixels, and their columns


class Regions(NamedTuple):
    """In the order of painting: a region comes before those that it encloses."""

    labels: Labels
    fills: list[Fill]  # by label


class Group(NamedTuple):
    """Patches with no edge between them, and the two groups that were joined to make it."""

    patches: list[int]
    parts: tuple["Group", ...] = ()


def regions(image: Floats, found: Patches, noise: Noise, gradients: bool) -> Regions:
    """Patches with no edge between them become one region, if one fill suits them all. If none
    does, they are parted where their border is hardest, and each part is tried again.

    So the bands of a gradient become that gradient, and JPEG's blotches join their surroundings.
    """
    labels = found.labels
    areas, boxes = np.bincount(labels.ravel()), ndimage.find_objects(labels + 1)
    corners = np.array([[y.start, x.start, y.stop, x.stop] for y, x in boxes])
    region_of, splits = np.zeros(len(areas), np.int32), 0
    fills: list[Fill] = []
    slivers = []
    waiting = sorted(
        _soft_groups(image, found, noise), key=lambda group: areas[group.patches].sum()
    )
    while waiting:
        members, parts = waiting.pop()
        fill = Fill(found.colours[[max(members, key=lambda patch: areas[patch])]])
        start, stop = corners[members, :2].min(axis=0), corners[members, 2:].max(axis=0)
        mask = np.isin(np.arange(len(areas)), members)[labels[*map(slice, start, stop)]]
        inner, suits = _samples(mask, noise.reach - 1) + start[:, None], True
        if inner.size:
            if gradients:
                deep = _samples(mask, noise.bleed) + start[:, None]
                fill = _shaded(fill, image, inner, deep, noise)
            apart = np.sqrt((length(found.colours[labels[*inner]] - image[*inner]) ** 2).mean())
            # A gradient can mimic the step between two flat colours, so there it gets no slack.
            slack = noise.same / 4 * (len(fill.stops) == 1 or len(members) > 2)
            suits = fill.error(_centres(inner), image[*inner]) < apart + slack
        if suits or not parts:
            if gradients and not inner.size:
                slivers.append((members, np.array(np.nonzero(mask)) + start[:, None]))
            region_of[members] = len(fills)
            fills.append(fill)
        elif gradients and (splits := splits + 1) <= _MAX_SPLITS:
            waiting += parts
        else:
            waiting += [Group([patch]) for patch in members]
    for members, pixels in slivers:  # the last band of a gradient may be cut off by an edge's blur
        beside = np.hstack([pixels + np.c_[step] for step in ([0, 1], [1, 0], [0, -1], [-1, 0])])
        for region in np.unique(region_of[labels[*beside.clip(0, np.c_[[*labels.shape]] - 1)]]):
            fill = fills[region]
            if len(fill.stops) > 1 and fill.error(_centres(pixels), image[*pixels]) < noise.same:
                region_of[members] = region
    used, numbers = np.unique(region_of, return_inverse=True)
    return _in_painting_order(numbers.astype(np.int32)[labels], [fills[region] for region in used])


def _samples(mask: Mask, depth: int) -> Samples:
    """Some pixels that are over `depth` steps inside, or none if few are."""
    inner = np.pad(mask, 1)
    for _ in range(depth):
        inner[1:-1, 1:-1] &= inner[2:, 1:-1] & inner[:-2, 1:-1] & inner[1:-1, 2:] & inner[1:-1, :-2]
    places = np.flatnonzero(inner[1:-1, 1:-1])
    count = min(len(places), SAMPLES) if len(places) >= _MIN_SAMPLES else 0
    # Steps of the golden ratio fall into step with no width of region.
    picked = (np.arange(count) * 0.6180339887 % 1 * len(places)).astype(int)
    return np.array(np.divmod(places[picked], mask.shape[1]))


def _centres(pixels: Samples) -> Floats:
    return np.asarray(pixels[::-1].T + 0.5, float)


def _shaded(flat: Fill, image: Floats, inner: Samples, deep: Samples, noise: Noise) -> Fill:
    """A gradient, if it explains the region better than noise does: it must account for most of a
    variation that is too large for noise, also `deep` inside where no neighbour's colour bleeds,
    run for longer than a blotch does, and rest on many pixels for each stop."""
    judged = deep if deep.size else inner
    points, colours = _centres(judged), image[*judged]
    spread = Fill(colours.mean(axis=0)[None]).error(points, colours)
    if spread < max(noise.same / 4, noise.step / (4 if deep.size else 2)):
        return flat
    gradient = fit_gradient(_centres(inner), image[*inner])
    explains = gradient.error(points, colours) < min(0.6 * spread, spread - noise.same / 6)
    long = gradient.end - gradient.start > 6 * noise.bleed
    return gradient if explains and long and inner.shape[1] >= 16 * len(gradient.stops) else flat


def _soft_groups(image: Floats, found: Patches, noise: Noise) -> list[Group]:
    """Joins patches across soft borders, the softest first. A border is judged whole, also after
    joins have made it longer, so one gap in an edge does not join its two sides."""
    borders: dict[int, dict[int, Floats]] = defaultdict(dict)
    queue: list[tuple[float, int, int]] = []

    def softness(totals: Floats) -> float:
        pixels, step, contrast = totals.tolist()
        allowed = min(max(_SOFT * contrast, noise.step * pixels), 2 * noise.same * pixels)
        return round(step / (allowed + 1e-9), 6)

    def add(one: int, other: int, totals: Floats) -> None:
        totals = borders[one][other] = borders[other][one] = borders[one].get(other, 0) + totals
        if softness(totals) < 1:
            heapq.heappush(queue, (softness(totals), one, other))

    for (one, other), totals in borders_of(image, found, steep=not noise.step).items():
        add(one, other, totals)
    groups = {patch: Group([patch]) for patch in range(len(found.colours))}
    while queue:
        queued, one, other = heapq.heappop(queue)
        if other in borders[one] and softness(borders[one][other]) == queued:
            one, other = sorted((one, other), key=lambda patch: -len(borders[patch]))
            parts = groups[one], groups.pop(other)
            groups[one] = Group(parts[0].patches + parts[1].patches, parts)
            for neighbour, totals in borders.pop(other).items():
                del borders[neighbour][other]
                if neighbour != one:
                    add(one, neighbour, totals)
    return list(groups.values())


def _in_painting_order(labels: Labels, fills: list[Fill]) -> Regions:
    sizes = [labels[box].size for box in ndimage.find_objects(labels + 1)]
    order = np.argsort(np.negative(sizes), kind="stable")
    return Regions(np.argsort(order).astype(np.int32)[labels], [fills[region] for region in order])
