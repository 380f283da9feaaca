"""Cuts an image into regions of one fill each, and finds their edges to a fraction of a pixel."""

import heapq
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rlrepro.studies.logos.v1.tracer.fills import SAMPLES, Fill, fit_gradient
from rlrepro.studies.logos.v1.tracer.palette import Floats, Labels, Mask, Tolerance, length
from rlrepro.studies.logos.v1.tracer.patches import CLEAR, Patches, borders_of

_SOFT = 0.6  # of the difference between two patches' colours, the most that a soft border shows
_MIN_SAMPLES = 24

Box = tuple[slice, slice]


class Regions(NamedTuple):
    """Numbered from 1, in the order of painting: a region comes before those that it encloses."""

    labels: Labels
    fills: list[Fill]  # by label
    other: Labels  # the region that shares each pixel
    share: Floats  # how much of the pixel that one covers


def regions(
    image: Floats, opacity: Floats, found: Patches, tolerance: Tolerance, gradients: bool
) -> Regions:
    """Patches with no edge between them become one region, if one fill suits them all.

    So the bands of a gradient become that gradient, and JPEG's blotches join their surroundings.
    """
    labels = found.labels
    groups = _soft_groups(image, found, tolerance)
    group_of = np.zeros(len(found.colours), np.int32)
    for number, group in enumerate(groups, 1):
        group_of[group] = number
    grouped = group_of[labels]
    inner = _inner(grouped, tolerance.reach - 1)
    areas = np.bincount(labels.ravel())
    region_of, fills = np.zeros_like(group_of), [Fill(found.colours[:1])]

    def fitted(members: list[int], mask: Mask, box: Box) -> tuple[Fill, bool]:
        """A fill for some patches, and whether it does about as well as their own colours."""
        fill = Fill(found.colours[[max(members, key=lambda patch: areas[patch])]])
        y, x = np.nonzero(mask & inner[box])
        if len(y) < _MIN_SAMPLES:
            return fill, True
        # Steps of the golden ratio fall into step with no width of region.
        picked = (np.arange(min(len(y), SAMPLES)) * 0.6180339887 % 1 * len(y)).astype(int)
        y, x = y[picked] + box[0].start, x[picked] + box[1].start
        points, colours = np.column_stack([x, y]) + 0.5, image[y, x]
        error = fill.error(points, colours)
        if gradients and error > tolerance.same / 4:
            gradient = fit_gradient(points, colours)
            if (left := gradient.error(points, colours)) < min(
                0.6 * error, error - tolerance.same / 6
            ):
                fill, error = gradient, left
        apart = np.sqrt((length(found.colours[labels[y, x]] - colours) ** 2).mean())
        return fill, error < apart + tolerance.same / 4

    for number, box in enumerate(ndimage.find_objects(grouped), 1):
        group = groups[number - 1]
        fill, suits = fitted(group, grouped[box] == number, box)
        if suits or len(group) == 1:
            region_of[group] = len(fills)
            fills.append(fill)
            continue
        for patch in group:
            region_of[patch] = len(fills)
            fills.append(fitted([patch], labels[box] == patch, box)[0])
    return _with_edges(image, opacity, *_in_painting_order(region_of[labels], fills))


def _soft_groups(image: Floats, found: Patches, tolerance: Tolerance) -> list[list[int]]:
    """Joins patches across soft borders, the softest first. A border is judged whole, also after
    joins have made it longer, so one gap in an edge does not join its two sides."""
    borders: dict[int, dict[int, Floats]] = defaultdict(dict)
    queue: list[tuple[float, int, int]] = []

    def softness(totals: Floats) -> float:
        pixels, step, contrast = totals.tolist()
        return round(step / min(_SOFT * contrast + 1e-9, 2 * tolerance.same * pixels), 6)

    def add(one: int, other: int, totals: Floats) -> None:
        totals = borders[one][other] = borders[other][one] = borders[one].get(other, 0) + totals
        if softness(totals) < 1:
            heapq.heappush(queue, (softness(totals), one, other))

    for (one, other), totals in borders_of(image, found).items():
        add(one, other, totals)
    groups = {patch: [patch] for patch in range(1, len(found.colours))}
    while queue:
        queued, one, other = heapq.heappop(queue)
        if other in borders[one] and softness(borders[one][other]) == queued:
            one, other = sorted((one, other), key=lambda patch: -len(borders[patch]))
            groups[one] += groups.pop(other)
            for neighbour, totals in borders.pop(other).items():
                del borders[neighbour][other]
                if neighbour != one:
                    add(one, neighbour, totals)
    return list(groups.values())


def _inner(labels: Labels, depth: int) -> Mask:
    """The pixels with no other label within `depth` steps."""
    inner = np.ones(labels.shape, bool)
    for step in range(1, depth + 1):
        for mask, values in ((inner, labels), (inner.T, labels.T)):
            same = values[step:] == values[:-step]
            mask[step:] &= same
            mask[:-step] &= same
    return inner


def _in_painting_order(labels: Labels, fills: list[Fill]) -> tuple[Labels, list[Fill]]:
    sizes = [labels[box].size for box in ndimage.find_objects(labels)]
    order = [CLEAR, *(1 + np.argsort(np.negative(sizes), kind="stable"))]
    return np.argsort(order).astype(np.int32)[labels], [fills[region] for region in order]


def _with_edges(image: Floats, opacity: Floats, labels: Labels, fills: list[Fill]) -> Regions:
    """Reads each pixel of a border as a blend of its own fill and of a neighbour's."""
    y, x = np.nonzero(~_inner(labels, 1))
    own, points = labels[y, x], np.column_stack([x + 0.5, y + 0.5]).astype(float)
    padded = np.pad(labels, 1, "edge")
    around = np.array(
        [padded[y, x + 1], padded[y + 2, x + 1], padded[y + 1, x], padded[y + 1, x + 2]]
    )
    flat = np.array([fill.stops[0] for fill in fills])
    candidates = np.concatenate([own[None], around])
    painted = flat[candidates]
    for region, fill in enumerate(fills):
        if len(fill.stops) > 1:
            side, pixel = np.nonzero(candidates == region)
            painted[side, pixel] = fill.at(points[pixel])
    span, offset = painted[1:] - painted[0], image[y, x] - painted[0]
    shares = ((span * offset).sum(axis=2) / (length(span) ** 2 + 1e-9)).clip(0, 1)
    misfit = length(offset - shares[..., None] * span)
    shares[length(span) < 12] = 0  # between like colours noise would decide
    shares = np.where(around == CLEAR, 1 - opacity[y, x], shares)
    shares = np.where(own == CLEAR, opacity[y, x], shares)
    misfit[around == CLEAR] = -1
    misfit[around == own] = np.inf
    best = misfit.round(6).argmin(axis=0), np.arange(len(y))
    other, share = labels.copy(), np.zeros(labels.shape)
    other[y, x], share[y, x] = around[best], shares[best]
    return Regions(labels, fills, other, share)
