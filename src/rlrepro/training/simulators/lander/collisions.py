"""Where and when a body touches the ground."""

import math
from typing import Any

from rlrepro.training.kernels.compilation import borrowing
from rlrepro.training.simulators.lander.world import (
    EDGE_WIDTH,
    EDGES,
    LEG_OUTLINE,
    SKIN,
    SLOP,
    Record,
    dot,
    scaled,
    turn,
)

HULL_REACH, LEG_REACH = 0.75, 0.3  # from the centre to the farthest corner, with the skin
_TOLERANCE = SLOP / 4  # of the gap at an impact


@borrowing
def edges_near(world: Record, a: complex, b: complex, reach: float) -> tuple[int, int]:
    """The range of edges that a body might touch while its centre goes from a to b."""
    first = max(int((min(a.real, b.real) - reach) / EDGE_WIDTH), 0)
    stop = min(int((max(a.real, b.real) + reach) / EDGE_WIDTH) + 1, EDGES)
    for corner in range(first, stop + 1 if first < stop else first):
        if world.heights[corner] + reach > min(a.imag, b.imag):
            return first, stop
    return 0, 0


@borrowing
def _edge(world: Record, edge: int) -> tuple[complex, complex, complex]:
    """Its left end, its right end and its upward normal."""
    left, right = world.heights[edge], world.heights[edge + 1]
    rise = right - left
    normal = scaled(complex(-rise, EDGE_WIDTH), 1 / math.sqrt(rise * rise + EDGE_WIDTH**2))
    return complex(edge * EDGE_WIDTH, left), complex((edge + 1) * EDGE_WIDTH, right), normal


@borrowing
def _gaps(outline: Any, a: complex, b: complex, normal: complex) -> tuple[float, float, int]:
    """The polygon's gap from the line of the edge from a to b, and the edge's widest gap from a
    side of the polygon, with that side. All is in the polygon's frame. An overlap is negative.
    """
    from_edge, from_side, widest = math.inf, -math.inf, 0
    for i in range(len(outline)):
        corner, outward = outline[i, 0], outline[i, 1]
        from_edge = min(from_edge, dot(normal, corner - a))
        gap = min(dot(outward, a - corner), dot(outward, b - corner))
        # A side that faces away from the ground has a gap only once the body has gone through.
        if gap > from_side and dot(outward, normal) < 0.7:
            from_side, widest = gap, i
    return from_edge, from_side, widest


@borrowing
def gap_at(world: Record, edge: int, body: Record, outline: Any, share: float) -> float:
    """The gap between body and edge, after a share of the body's sweep."""
    position = body.earlier + scaled(body.position - body.earlier, share)
    back = turn(-(body.earlier_angle + (body.angle - body.earlier_angle) * share))
    a, b, normal = _edge(world, edge)
    gaps = _gaps(outline, (a - position) * back, (b - position) * back, normal * back)
    return max(gaps[0], gaps[1])


@borrowing
def first_impact(world: Record, body: Record, outline: Any, reach: float) -> float:
    """The share of its sweep after which the body comes within `SLOP` of the ground, or 1."""
    earliest = 1.0
    first, stop = edges_near(world, body.earlier, body.position, reach)
    for edge in range(first, stop):
        low, high = 0.0, 1.0
        before = gap_at(world, edge, body, outline, low) - SLOP
        if before < _TOLERANCE:
            earliest = 0.0 if before > -SLOP else earliest  # an overlap is past catching
            continue
        after = gap_at(world, edge, body, outline, high) - SLOP
        if after > -_TOLERANCE:
            continue
        share = 1.0
        for attempt in range(50):  # bisection and false position, in turn
            share = low + (high - low) * (before / (before - after) if attempt % 2 else 0.5)
            gap = gap_at(world, edge, body, outline, share) - SLOP
            if abs(gap) < _TOLERANCE:
                break
            if gap > 0:
                low, before = share, gap
            else:
                high, after = share, gap
        earliest = min(earliest, share)
    return earliest


@borrowing
def _clipped(
    p: complex, q: complex, start: complex, end: complex
) -> tuple[bool, complex, complex, int, int]:
    """The part of the segment from p to q that lies beside the one from start to end.

    Says whether there is one, gives its ends, and for each 0, or 1 or 2 where it was cut.
    """
    along = end - start
    length = dot(along, along)
    u, v = dot(p - start, along), dot(q - start, along)
    if max(u, v) <= 0 or min(u, v) >= length:
        return False, p, q, 0, 0
    p_cut, q_cut = (u < 0) + 2 * (u > length), (v < 0) + 2 * (v > length)
    near = p + scaled(q - p, (length * (p_cut - 1) - u) / (v - u)) if p_cut else p
    far = p + scaled(q - p, (length * (q_cut - 1) - u) / (v - u)) if q_cut else q
    return True, near, far, p_cut, q_cut


@borrowing
def _touch(world: Record, edge: int, body: Record, contact: Record) -> None:
    """Find the points at which a leg touches an edge. Those that persist keep their impulses."""
    old, other = contact.points[0], contact.points[1]
    kept = contact.count if contact.edge == edge else 0
    known = (old.feature, old.push, old.friction), (other.feature, other.push, other.friction)
    contact.edge, contact.count = edge, 0

    facing = turn(body.angle)
    left, right, upward = _edge(world, edge)
    if dot(upward, body.position - left) < 0:  # an edge has two faces
        left, right, upward = right, left, -upward
    back = facing.conjugate()
    a, b, normal = (left - body.position) * back, (right - body.position) * back, upward * back
    from_edge, from_side, side = _gaps(LEG_OUTLINE, a, b, normal)
    if max(from_edge, from_side) > SKIN:
        return
    contact.on_leg = from_side > 0.98 * from_edge + 0.001  # the edge wins a near tie
    if contact.on_leg:
        anchor, normal = LEG_OUTLINE[side, 0], LEG_OUTLINE[side, 1]
        contact.anchor, contact.normal = anchor, normal
        found, p, q, p_cut, q_cut = _clipped(a, b, anchor, LEG_OUTLINE[(side + 1) % 4, 0])
    else:
        anchor, contact.anchor, contact.normal = a, left, upward
        for i in range(4):
            if dot(LEG_OUTLINE[i, 1], normal) < dot(LEG_OUTLINE[side, 1], normal):
                side = i
        ends = LEG_OUTLINE[side, 0], LEG_OUTLINE[(side + 1) % 4, 0]
        found, p, q, p_cut, q_cut = _clipped(ends[0], ends[1], a, b)

    for end in range(2 if found else 0):
        place, cut = (q, q_cut) if end else (p, p_cut)
        if dot(normal, place - anchor) > SKIN:
            continue
        point = contact.points[contact.count]
        contact.count += 1
        point.place = body.position + place * facing if contact.on_leg else place
        corner = end if contact.on_leg else (side + end) % 4
        point.feature = contact.on_leg + 2 * (4 + 4 * cut + side if cut else corner)
        point.push = point.friction = 0.0
        for i in range(kept):
            if known[i][0] == point.feature:
                point.push, point.friction = known[i][1], known[i][2]


@borrowing
def update_contacts(world: Record, leg: Record) -> bool:
    """Say whether the leg touches the ground.

    As in Gymnasium, `grounded` follows the latest change: a leg that leaves one of two edges
    counts as in the air.
    """
    first, stop = edges_near(world, leg.body.position, leg.body.position, LEG_REACH)
    arrived = left = touching = False
    for slot in range(2):
        contact = leg.contacts[slot]
        before = contact.edge if contact.count else -1
        edge = first + (first + slot) % 2
        if edge < stop:
            _touch(world, edge, leg.body, contact)
        else:
            contact.count = 0
        after = contact.edge if contact.count else -1
        arrived |= after >= 0 and after != before
        left |= before >= 0 and after != before
        touching |= after >= 0
    leg.grounded = (leg.grounded != 0 or arrived) and not left
    return touching


@borrowing
def locate(contact: Record, index: int, body: Record) -> tuple[complex, complex, float]:
    """A point from the leg's centre, the normal into the leg, and how far the skins are apart."""
    facing, place = turn(body.angle), contact.points[index].place
    if contact.on_leg:
        arm, outward = place - body.position, contact.normal * facing
        return arm, -outward, dot(arm - contact.anchor * facing, outward) - SKIN
    arm = place * facing
    return arm, contact.normal, dot(body.position + arm - contact.anchor, contact.normal) - SKIN
