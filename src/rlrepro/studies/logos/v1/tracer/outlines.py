"""Puts fitted boundaries together as each region's path, so that no seam shows between regions.

Two anti-aliased shapes that merely touch let the background through. So a region runs on under the
opaque ones that are painted later: across a whole hole, or by a pixel along a shared boundary.
"""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rlrepro.studies.logos.v1.tracer.boundaries import OUTSIDE, Boundary
from rlrepro.studies.logos.v1.tracer.curves import Segment, direction
from rlrepro.studies.logos.v1.tracer.palette import Labels, Mask
from rlrepro.studies.logos.v1.tracer.regions import Regions

_UNDERLAPS = (1.0, 0.5, 0.25)  # pixels: the first that stays hidden is taken
_LONG = 12.0  # pixels of a segment, from which it gets a node more to pass under its neighbour


class Side(NamedTuple):
    """A boundary as part of one region's outline, which has the region on its left."""

    boundary: int
    backwards: bool
    hidden: bool  # by the region on its right


class Layers(NamedTuple):
    """What is painted, whatever the tolerance."""

    canvas: bool  # whether the first region fills the whole image
    sides: dict[int, list[Side]]  # by region, in the order of painting
    cover: Labels  # the label of each pixel that an opaque region paints, and elsewhere 0


def layers(found: Regions, boundaries: list[Boundary]) -> Layers:
    opaque = np.array([fill.opaque for fill in found.fills])
    canvas = bool(opaque.all())
    painted = np.array([not fill.clear for fill in found.fills])
    if canvas:
        painted[[0, *_counters(found, boundaries)]] = False
    covers = opaque & painted
    cover = (covers * np.arange(len(covers), dtype=np.int32))[found.labels]
    around: dict[int, list[tuple[Side, complex]]] = defaultdict(list)
    for number, (left, right, beside, *_) in enumerate(boundaries):
        for backwards, own, other in ((False, left, right), (True, right, left)):
            if own != OUTSIDE and painted[own]:
                side = Side(number, backwards, other > own and bool(covers[other]))
                around[own].append((side, beside[not backwards]))
    boxes, sides = ndimage.find_objects(found.labels + 1), {}
    for region, members in sorted(around.items()):
        box, filled = boxes[region], None
        if any(side.hidden for side, _ in members):
            filled = _covered_holes(found.labels[box] == region, cover[box] > region)
        origin = complex(box[1].start - 1, box[0].start - 1)
        sides[region] = [
            side
            for side, pixel in members
            if filled is None or not (side.hidden and filled[_index(pixel - origin)])
        ]
    return Layers(canvas, sides, cover)


def _counters(found: Regions, boundaries: list[Boundary]) -> set[int]:
    """Regions of the canvas's colour in a shape that lies on the canvas, as the inside of an O.
    They are left as holes, which stay right when a designer changes the background."""
    pairs = {(each.left, each.right) for each in boundaries}
    pairs |= {(other, one) for one, other in pairs}
    paper = found.fills[0].stops
    return {
        one
        for one, other in pairs
        if OUTSIDE not in (one, other)
        and (0, other) in pairs
        and len(paper) == 1
        and np.array_equal(found.fills[one].stops, paper)
    }


def _covered_holes(inside: Mask, covered: Mask) -> Mask:
    """The holes of a shape that are wholly covered, with a margin of one pixel around its box."""
    gaps, count = ndimage.label(~np.pad(inside, 1), np.ones((3, 3)))
    filled = np.ones(count + 1, bool)
    filled[gaps[~np.pad(covered, 1)]] = False
    return np.asarray(filled[gaps])


def _index(point: complex) -> tuple[int, int]:
    return int(point.imag), int(point.real)


def path_data(region: int, found: Layers, fitted: list[list[Segment]]) -> str:
    leaving: dict[complex, list[list[Segment]]] = defaultdict(list)
    for side in found.sides[region]:
        run = fitted[side.boundary]
        if side.backwards:
            run = [segment[::-1] for segment in reversed(run)]
        leaving[run[0][0]].append(_tucked_under(run, region, found.cover) if side.hidden else run)
    loops = []
    for start, runs in leaving.items():
        while runs:
            loop = list(runs.pop())
            while loop[-1][-1] != start:
                loop += leaving[loop[-1][-1]].pop()
            loops.append(_written(loop))
    return "".join(loops)


def _tucked_under(run: list[Segment], region: int, cover: Labels) -> list[Segment]:
    """The segments moved to their right, between the same two ends."""
    height, width = cover.shape

    def shift(point: complex, heading: complex) -> complex:
        for depth in _UNDERLAPS:
            y, x = _index(point + 1j * heading * (2 * depth + 0.2))
            if 0 <= y < height and 0 <= x < width and cover[y, x] > region:
                return 1j * heading * depth
        return 0j

    if _span(run[0]) > _LONG:
        run = [*_split(run[0], 3 / _span(run[0])), *run[1:]]
    if _span(run[-1]) > _LONG:
        run = [*run[:-1], *_split(run[-1], 1 - 3 / _span(run[-1]))]
    headings = [(direction(each[1] - each[0]), direction(each[-1] - each[-2])) for each in run]
    shifts = [
        shift(run[place][0], direction(headings[place - 1][1] + headings[place][0]))
        for place in range(1, len(run))
    ]
    moved: list[Segment] = []
    for segment, first, last in zip(run, [0j, *shifts], [*shifts, 0j], strict=True):
        handles = []
        if len(segment) == 4:  # these move so that the curve's middle moves as its ends do
            middle = _split(segment, 0.5)[1]
            rest = (shift(middle[0], direction(middle[1] - middle[0])) - (first + last) / 2) / 0.75
            handles = [segment[1] + first + rest, segment[2] + last + rest]
        moved.append((segment[0] + first, *handles, segment[-1] + last))
    return moved


def _span(segment: Segment) -> float:
    return abs(segment[-1] - segment[0])


def _split(segment: Segment, time: float) -> tuple[Segment, Segment]:
    """De Casteljau's construction."""
    rows = [segment]
    while len(row := rows[-1]) > 1:
        rows.append(tuple(a + time * (b - a) for a, b in pairwise(row)))
    return tuple(row[0] for row in rows), tuple(row[-1] for row in reversed(rows))


def _written(loop: list[Segment]) -> str:
    def pair(point: complex) -> str:
        return f"{round(point.real, 2) + 0:g} {round(point.imag, 2) + 0:g}"

    loop = [segment for segment in loop if len(set(segment)) > 1]
    if sum(len(segment) - 1 for segment in loop) < 3:  # it encloses nothing
        return ""
    drawn = loop[:-1] if len(loop[-1]) == 2 else loop  # Z draws the last line
    steps = ("LC"[len(each) == 4] + " ".join(map(pair, each[1:])) for each in drawn)
    return f"M{pair(loop[0][0])}{''.join(steps)}Z"
