"""Fits each boundary once, with segments that meet at sharp corners, smoothly or at junctions."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rlrepro.studies.logos.v1.tracer.boundaries import OUTSIDE, Boundary, Points
from rlrepro.studies.logos.v1.tracer.palette import Floats
from rlrepro.studies.logos.v1.tracer.segments import (
    TIP,
    best_cut,
    cheapest_cuts,
    fit_curve,
    fit_segment,
    polygon,
    price,
    weights_of,
)

_SMOOTH = 0.85  # the cosine of the sharpest turn at which two segments may be one smooth line
_KINK = 0.15  # radians: a turn so slight is seldom meant, and is smoothed at a higher cost
_REACH = 5.0  # pixels by which a sharp tip may lie beyond the last pixel that shows it
_BLUNT = 3.5  # pixels: the widest end that may be only a tip lost to the pixels

# The two ends of a line, or the four controls of a cubic Bézier curve.
Segment = tuple[complex, ...]


class Tangent(NamedTuple):
    """A segment's end, and the direction in which the segment leaves it."""

    point: complex
    heading: complex
    length: float  # of the segment


@dataclass
class Piece:
    """A segment while it is being fitted."""

    points: Points
    weights: Floats
    controls: list[complex]
    straight: bool
    headings: tuple[complex | None, complex | None] = (None, None)  # where its ends are smooth
    error: float = 0.0

    @property
    def length(self) -> float:
        return abs(self.controls[3] - self.controls[0])

    def tangent(self, end: int) -> Tangent:
        point, handle = self.controls[:1:-1] if end else self.controls[:2]
        return Tangent(point, direction(handle - point), self.length)

    def move(self, end: int, point: complex) -> None:
        self.controls[1 + end] += point - self.controls[3 * end]
        self.controls[3 * end] = point

    def refitted(self, headings: tuple[complex | None, complex | None]) -> "Piece":
        """The best curve between the same ends, which leaves them along any `headings`."""
        if self.straight:
            return self
        controls, moves = np.array(self.controls), []
        for handle, end, heading in zip((1, 2), (0, 3), headings, strict=True):
            if heading:
                controls[handle] = controls[end] + heading * abs(controls[handle] - controls[end])
            moves += [(handle, way) for way in ([heading] if heading else [1 + 0j, 1j])]
        movable, ways = map(np.array, zip(*moves, strict=True))
        error, _ = fit_curve(self.points, self.weights, controls, movable, ways)
        found = controls.tolist() if error < np.inf else self.controls
        return Piece(self.points, self.weights, found, False, headings, error)


def direction(step: complex) -> complex:
    return step / (abs(step) or 1)


def fit_boundaries(boundaries: list[Boundary], tolerance: float) -> list[list[Segment]]:
    """The segments of each boundary. All that end at a junction end at the very same point."""
    cut = [_pieces(boundary, tolerance) for boundary in boundaries]
    _place_junctions(boundaries, cut)
    return [
        _joined(pieces, boundary.ends is None, tolerance)
        for boundary, pieces in zip(boundaries, cut, strict=True)
    ]


def _pieces(boundary: Boundary, tolerance: float) -> list[Piece]:
    """The cheapest segments, each fitted without regard to its neighbours."""
    points, trust, count = boundary.points, boundary.trust, len(boundary.points)
    if boundary.ends and count < 3:
        start, end = boundary.ends
        return [Piece(points, weights_of(trust), [start, end, start, end], True)]
    if boundary.ends:
        longest = count if boundary.ends[0] != boundary.ends[1] else count * 2 // 3 + 1
        cuts = cheapest_cuts(points, trust, tolerance, longest).tolist()
    else:  # three laps, so that the first cut can move like any other
        order = (np.arange(3 * count + 1) + _start_of_loop(points, tolerance)) % count
        points, trust, lap = points[order], trust[order], slice(count + 1)
        longest = count * 3 // 5 + 1
        cuts = (count + cheapest_cuts(points[lap], trust[lap], tolerance, longest)).tolist()
    place = 1
    while place < len(cuts) - bool(boundary.ends):
        wraps = place == len(cuts) - 1
        first, last = cuts[place - 1], cuts[1] + count if wraps else cuts[place + 1]
        run, needed = slice(first, last + 1), last - first >= longest
        if better := best_cut(points[run], trust[run], tolerance, cuts[place] - first, needed):
            cuts[place], place = first + better, place + 1
            if wraps:
                cuts[0] = cuts[-1] - count
        elif wraps:
            cuts = [*cuts[1:-1], last]
        else:
            del cuts[place]
    pieces = []
    for first, last in pairwise(cuts):
        run, controls = slice(first, last + 1), np.empty(4, complex)
        _, straight = fit_segment(points[run], trust[run], tolerance, controls)
        pieces.append(Piece(points[run], weights_of(trust[run]), controls.tolist(), straight))
    if not boundary.ends and len(pieces) == 2:  # two lines would enclose nothing
        pieces[0].straight = pieces[1].straight = False
    return _without_blunt_tips(pieces, boundary.ends is None, tolerance)


def _start_of_loop(points: Points, tolerance: float) -> int:
    """A likely node: the sharpest corner, or else the end of the longest straight side."""
    places = np.arange(len(points))
    ahead, behind = (points.take(places + step, mode="wrap") - points for step in (3, -3))
    sharpness = (ahead * behind.conjugate()).real.round(6)
    if sharpness.max() > -6:
        return int(sharpness.argmax())
    vertices = polygon(points, tolerance)
    return int(vertices[np.diff(vertices).argmax() + 1])


def _without_blunt_tips(pieces: list[Piece], closed: bool, tolerance: float) -> list[Piece]:
    """Pixels cut the tip off a corner. Its two sides are left to meet without the piece between."""
    for place in range(len(pieces) - 1 - (not closed), -closed, -1):
        piece = pieces[place]
        if piece.length > _BLUNT or len(pieces) <= 2 + closed:
            continue
        sides = [pieces[place - 1].tangent(1), pieces[(place + 1) % len(pieces)].tangent(0)]
        tip = _meeting(sides, (sides[0].point + sides[1].point) / 2)
        off = [min(abs(point - _foot(point, side)) for side in sides) for point in piece.points]
        if max(off) < TIP + tolerance and all(abs(tip - _foot(tip, s)) < 0.1 for s in sides):
            del pieces[place]
    return pieces


def _meeting(tangents: list[Tangent], near: complex) -> complex:
    """The point that is closest to all the tangents, and close to `near` if they leave it open."""
    total, moment, pull = 0.008, 0j, 0j
    for point, heading, length in tangents:
        weight, across = min(length / 6, 1) ** 2, 1j * heading
        total, moment = total + weight, moment + weight * across * across
        pull += 2 * weight * across * ((point - near) * across.conjugate()).real
    # The normal equations are total * z + moment * conj(z) = pull.
    step = (total * pull - moment * pull.conjugate()) / (total**2 - abs(moment) ** 2)
    reach = min(_REACH, 1 + min(tangent.length for tangent in tangents) / 3)
    return near + direction(step) * min(abs(step), reach)


def _place_junctions(boundaries: list[Boundary], cut: list[list[Piece]]) -> None:
    """Two junctions a pixel or two apart are one that the pixels have pulled apart."""
    merged: dict[complex, complex] = {}
    for boundary in boundaries:
        ends, inland = boundary.ends, OUTSIDE not in (boundary.left, boundary.right)
        if inland and ends and len(boundary.points) < 3 and not merged.keys() & ends:
            merged |= dict.fromkeys(ends, sum(ends) / 2)
    meetings: dict[complex, list[tuple[Piece, int, bool]]] = defaultdict(list)
    for boundary, pieces in zip(boundaries, cut, strict=True):
        for end, corner in enumerate(boundary.ends or ()):
            on_rim = OUTSIDE in (boundary.left, boundary.right)
            meetings[merged.get(corner, corner)].append((pieces[-end], end, on_rim))
    for corner, met in meetings.items():
        tangents = [piece.tangent(end) for piece, end, _ in met if len(piece.points) > 2]
        point = _meeting(tangents, corner) if tangents else corner
        for piece, end, on_rim in met:
            if on_rim:
                point = _foot(point, piece.tangent(end))
        for piece, end, _ in met:
            piece.move(end, point)


def _foot(point: complex, line: Tangent) -> complex:
    return line.point + line.heading * ((point - line.point) * line.heading.conjugate()).real


def _joined(pieces: list[Piece], closed: bool, tolerance: float) -> list[Segment]:
    """Neighbours meet where their tangents cross. If they hardly turn there, they are given one
    tangent, unless that costs more than a node is worth."""
    smooth: dict[int, complex] = {}
    nodes = {}
    for place in range(not closed, len(pieces)):
        before, after = pieces[place - 1], pieces[place]
        back, on = before.tangent(1), after.tangent(0)
        node = (back.point + on.point) / 2
        gentle = -(back.heading * on.heading.conjugate()).real > _SMOOTH
        if not gentle or (before.straight and after.straight):
            node = _meeting([back, on], node)
        elif before.straight:
            node, smooth[place] = back.point, -back.heading
        elif after.straight:
            node, smooth[place] = on.point, on.heading
        else:
            smooth[place] = direction(on.heading - back.heading)
        nodes[place] = node
    for place, node in nodes.items():
        pieces[place - 1].move(1, node)
        pieces[place].move(0, node)
    pieces = [piece.refitted((None, None)) for piece in pieces]
    for place, heading in smooth.items():
        before, after = pieces[place - 1], pieces[place]
        one = before.refitted((before.headings[0], -heading))
        other = after.refitted((heading, after.headings[1]))
        worth = price(tolerance, len(before.points) + len(after.points))
        worth *= 4 if abs(before.tangent(1).heading + after.tangent(0).heading) < _KINK else 1
        if one.error + other.error < before.error + after.error + worth:
            pieces[place - 1], pieces[place] = one, other
    return [tuple(piece.controls[:: 3 if piece.straight else 1]) for piece in pieces]
