"""The boundaries between regions, as points placed to a fraction of a pixel.

A point is a complex number x + yj, with y running down. A crack is the side that two pixels of
different regions share.
"""

from itertools import pairwise
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from rlrepro.studies.logos.v1.tracer.palette import Floats, Labels, length
from rlrepro.studies.logos.v1.tracer.regions import Regions

Points = NDArray[np.complex128]

OUTSIDE = -1  # the label beyond the image's edge
_STEPS = np.array([1, 1j, -1, -1j])  # east, south, west and north
_DEPTH = 3  # pixels that are read on each side of a crack
_FAINT = 12.0  # the contrast at which a point has half its weight
_DOUBTFUL = 0.1  # the weight of a point at a corner or a junction


class Boundary(NamedTuple):
    """All that lies between two regions from one junction to the next, or else a whole loop."""

    left: int
    right: int
    beside: tuple[complex, complex]  # the centres of a pixel on its left and of one on its right
    ends: tuple[complex, complex] | None  # the junctions, as corners of pixels
    points: Points
    trust: Floats  # rows of two weights up to 1: of a point amid a segment, and near its end


def boundaries(image: Floats, found: Regions) -> list[Boundary]:
    cracks, starts, open_count = _walk(np.pad(found.labels, 1, constant_values=OUTSIDE))
    corners, steps = cracks[:, 0] + 1j * cracks[:, 1], _STEPS[cracks[:, 2]]
    middles, leftwards = corners + steps / 2, -1j * steps
    sides, shifts, weights = _edges(image, found, middles, leftwards)
    points, chains = middles + shifts * leftwards, []
    for number, (first, last) in enumerate(pairwise(starts.tolist())):
        ends = None
        if number < open_count:
            ends = complex(corners[first]), complex(corners[last - 1] + steps[last - 1])
        run = slice(first, last)
        kept = _reliable(points[run], weights[run], steps[run], ends is None)
        middle, half = complex(middles[first]), complex(leftwards[first]) / 2
        left, right = sides[:, first].tolist()
        chains.append(Boundary(left, right, (middle + half, middle - half), ends, *kept))
    return chains


def _edges(
    image: Floats, found: Regions, middles: Points, leftwards: Points
) -> tuple[Labels, Floats, Floats]:
    """For each crack: its two regions, how far to its left the true edge lies, and a weight.

    An anti-aliased pixel is a blend of two fills in the proportion of their areas. So the distance
    is the area that the right fill has in the pixels on the left, less the converse.
    """
    height, width = found.labels.shape
    depths = np.multiply.outer([1, -1], np.arange(_DEPTH) + 0.5)  # by side, then by depth
    centres = middles + depths[..., None] * leftwards
    y, x = np.floor(centres.imag).astype(int), np.floor(centres.real).astype(int)
    within = y.clip(0, height - 1), x.clip(0, width - 1)
    labels = np.where((y == within[0]) & (x == within[1]), found.labels[within], OUTSIDE)
    sides = labels[:, 0]
    own = np.array([fill.stops[0] for fill in found.fills])[sides]
    for region, fill in enumerate(found.fills):
        if len(fill.stops) > 1:
            side, crack = np.nonzero(sides == region)
            own[side, crack] = fill.at(np.column_stack([middles.real, middles.imag])[crack])
    span, contrast = (own[::-1] - own)[:, None], length(own[0] - own[1]) + 1e-6
    offset = image[within[0][:, :2], within[1][:, :2]] - own[:, None]
    foreign = ((offset * span).sum(axis=-1) / contrast**2).clip(0, 1)
    misfit = length(offset - foreign[..., None] * span)[:, 0].max(axis=0)
    # In a stroke one pixel wide, what is missing belongs to the side where none spills over.
    spill, far_spill = foreign[::-1, 0], 1 - foreign[:, 1]
    share = np.where(labels[:, 1] != sides, (far_spill + 0.02) / (spill + far_spill + 0.04), 1)
    # A blurred edge reaches the second pixel, which tells of it only if no other edge is near.
    roomy = (labels == sides[:, None]).all(axis=(0, 1))
    areas = share * foreign[:, 0] + roomy * foreign[:, 1]
    weights = contrast**2 / (contrast**2 + _FAINT**2 + (4 * misfit) ** 2)
    rim = (sides == OUTSIDE).any(axis=0)
    return sides, np.where(rim, 0, areas[0] - areas[1]).round(4), np.where(rim, 1, weights).round(4)


@numba.njit(cache=True)
def _reliable(
    points: Points, weights: Floats, steps: Points, closed: bool
) -> tuple[Points, Floats]:
    """Areas place an edge exactly where it runs within 45 degrees of its crack, so the other
    points are left out. A pixel at a corner holds two edges, so its points count for little in
    the segments that end there. A curve that cuts the corner still pays for them in full."""
    count, kept = len(points), 0
    chosen, trust = np.empty_like(points), np.empty((count, 2))
    for n in range(count):
        before = (n - 2) % count if closed else max(n - 2, 0)
        after = (n + 2) % count if closed else min(n + 2, count - 1)
        heading = (points[after] - points[before]) * steps[n].conjugate()
        at_end = not closed and (n == 0 or n == count - 1)
        if at_end or count < 12 or abs(heading.real) >= 0.8 * abs(heading.imag):
            chosen[kept], trust[kept, 0] = points[n], weights[n]
            trust[kept, 1] = weights[n] * (_DOUBTFUL if at_end else 1.0)
            kept += 1
    chosen, trust = chosen[:kept], trust[:kept]
    for n in range(0 if closed else 2, kept if closed else kept - 2):
        turn = (chosen[(n + 2) % kept] - chosen[n]) * (chosen[n] - chosen[n - 2]).conjugate()
        cosine = turn.real / np.sqrt(turn.real * turn.real + turn.imag * turn.imag + 1e-12)
        trust[n, 1] *= min(max((cosine - 0.45) / 0.35, _DOUBTFUL), 1.0)
    return chosen, trust


@numba.njit(cache=True)
def _around(labels: Labels, x: int, y: int) -> tuple[int, int, int, int]:
    """The labels at a corner. A crack in direction d has the dth on its left, and then the next."""
    return labels[y, x + 1], labels[y + 1, x + 1], labels[y + 1, x], labels[y, x]


@numba.njit(cache=True)
def _is_junction(around: tuple[int, int, int, int]) -> bool:
    a, b, c, d = around
    return (a != b) + (b != c) + (c != d) + (d != a) > 2 and not (a == c and b == d)


@numba.njit(cache=True)
def _walk(labels: Labels) -> tuple[Labels, Labels, int]:
    """Every crack of padded labels as (x, y, direction), boundary by boundary. Also the place at
    which each boundary starts, and how many have junctions: those come first."""
    height, width = labels.shape[0] - 1, labels.shape[1] - 1
    total = 0
    for row in range(height):
        for column in range(width):
            a, b, c, _ = _around(labels, column, row)
            total += (a != b) + (b != c)
    seen = np.zeros((height, width, 4), np.bool_)
    cracks, starts = np.empty((total, 3), np.int32), np.zeros(total + 1, np.int32)
    count = chains = open_count = 0
    for loops in range(2):
        open_count = chains
        for row in range(height):
            for column in range(width):
                here = _around(labels, column, row)
                if here[0] == here[1] == here[2] == here[3] or not (loops or _is_junction(here)):
                    continue
                for first in range(4):
                    left, right = here[first], here[(first + 1) % 4]
                    x, y, way = column, row, first
                    if left == right or seen[y, x, way]:
                        continue
                    while not seen[y, x, way]:
                        cracks[count, 0], cracks[count, 1], cracks[count, 2] = x, y, way
                        seen[y, x, way], count = True, count + 1
                        x, y = x + (1, 0, -1, 0)[way], y + (0, 1, 0, -1)[way]
                        seen[y, x, (way + 2) % 4] = True
                        there = _around(labels, x, y)
                        if _is_junction(there):
                            break
                        # Where two regions cross at a corner, the later one stays in one piece.
                        to_right, to_left = there[(way + 1) % 4] == left, there[way] == right
                        if to_right and (left > right or not to_left):
                            way = (way + 1) % 4
                        elif to_left:
                            way = (way + 3) % 4
                    chains += 1
                    starts[chains] = count
    return cracks, starts[: chains + 1], open_count
