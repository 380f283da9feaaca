"""Cuts a boundary's points into straight lines and cubic Bézier curves, as few as explain them.

A cut costs `LINE` or `CURVE` for each segment, plus the points' weighted squared distances in units
of `price`. Dynamic programming finds the cheapest. Only arithmetic and square roots are
used, so that every CPU gives the same bits.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from rlrepro.studies.logos.v1.tracer.boundaries import Points
from rlrepro.studies.logos.v1.tracer.palette import Floats

Places = NDArray[np.int64]

LINE, CURVE = 1.0, 1.8
_ROUNDING = 0.5  # what a curve costs more for each point of a corner that it rounds off
TIP = 0.3  # pixels by which the point at a sharp corner may lie off its two sides
_FARTHEST = 2.0  # tolerances by which a point of full weight may miss its segment
_CORNER = 3  # points at each end of a segment that a corner may have spoilt
_STEPPED = 0.004  # the variance of an edge that a renderer has placed in quarters of a pixel
_ROUNDS = 3
_SLIDE = 0.003  # the weight of a distance along the curve, which keeps the equations regular

kernel = numba.njit(cache=True, error_model="numpy")


@kernel
def price(tolerance: float, count: int) -> float:
    """The sum of squared distances over `count` points that is worth one more node. It is lower
    for a short segment, so that small lettering keeps its shape."""
    return tolerance * tolerance * (3 + count / 10)


@kernel
def _dot(one: complex, other: complex) -> float:
    return one.real * other.real + one.imag * other.imag


@kernel
def _unit(step: complex) -> complex:
    return step * (1 / np.sqrt(_dot(step, step) + 1e-18))


@kernel
def _fit_line(points: Points, weights: Floats, tolerance: float, controls: Points) -> float:
    """Sets `controls` by total least squares, and gives the error, which is infinite if a point is
    too far off. A line that may as well be horizontal or vertical is made so."""
    total, centre, moment = 1e-12, 0j, 0j
    for n in range(len(points)):
        total, centre = total + weights[n], centre + weights[n] * (points[n] - points[0])
    centre = points[0] + centre * (1 / total)
    for n in range(len(points)):
        moment += weights[n] * (points[n] - centre) * (points[n] - centre)
    # The moment has twice the line's angle.
    size = np.sqrt(_dot(moment, moment))
    along = _unit(moment + size) if moment.real >= 0 else 1j * _unit(size - moment)
    if size - abs(moment.real) < min(0.3 * price(tolerance, len(points)), 0.002 * size):
        along = 1 + 0j if moment.real >= 0 else 1j
    start, end = _dot(points[0] - centre, along), _dot(points[-1] - centre, along)
    for n in range(4):
        controls[n] = centre + along * (start + (end - start) * n / 3)
    error = worst = 0.0
    for n in range(len(points)):
        place = (points[n] - centre) * along.conjugate()
        beyond = max(place.real - max(start, end), min(start, end) - place.real, 0.0)
        squared = weights[n] * (place.imag * place.imag + beyond * beyond)
        error, worst = error + squared, max(worst, squared)
    error = max(error - _STEPPED * total, error / 4)
    return error if worst <= (_FARTHEST * tolerance) ** 2 else np.inf


@kernel
def _solve(system: Floats, size: int) -> None:
    """Gauss's elimination on the upper half of a symmetric system. Its last column is solved."""
    for row in range(size):
        for below in range(row + 1, size):
            factor = system[row, below] / system[row, row]
            for column in range(below, size):
                system[below, column] -= factor * system[row, column]
            system[below, -1] -= factor * system[row, -1]
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            system[row, -1] -= system[row, column] * system[column, -1]
        system[row, -1] /= system[row, row]


@kernel
def fit_curve(
    points: Points, weights: Floats, controls: Points, movable: Places, ways: Points
) -> tuple[float, float]:
    """Moves control `movable[k]` along `ways[k]`, for all k, until the curve is nearest to the
    points. Gives the sum and the largest of the weighted squared distances.

    After the first round only the distance across the curve counts, which converges in a few
    rounds where the distance to a fixed foot takes dozens (Wang, Pottmann and Liu, 2006).
    """
    count, size = len(points), len(movable)
    times, system, terms = np.empty(count), np.empty((size, size + 1)), np.empty_like(ways)
    span = np.sqrt(_dot(points[0] - controls[0], points[0] - controls[0]))
    for n in range(count):
        step = (points[n + 1] if n + 1 < count else controls[3]) - points[n]
        times[n], span = span, span + np.sqrt(_dot(step, step))
    for n in range(count):
        times[n] /= span + 1e-9
    error = worst = 0.0
    for done in range(_ROUNDS + 1):
        start, a = controls[0], 3 * (controls[1] - controls[0])
        b = 3 * (controls[2] - controls[1]) - a
        c = controls[3] - start - a - b
        slide = _SLIDE if done else 1.0
        system[:] = 0.0
        for n in range(0, count, 1 if done == _ROUNDS else 1 + count // 40):
            t = times[n]
            for _ in range(done):  # Newton's steps towards the point's foot
                speed = a + t * (2 * b + 3 * t * c)
                miss = points[n] - start - t * (a + t * (b + t * c))
                t += min(max(_dot(miss, speed) / (_dot(speed, speed) + 1e-9), -0.1), 0.1)
                t = min(max(t, 0.0), 1.0)
            times[n], miss = t, points[n] - start - t * (a + t * (b + t * c))
            if done == _ROUNDS:
                squared = weights[n] * _dot(miss, miss)
                error, worst = error + squared, max(worst, squared)
                continue
            frame, s = _unit(a + t * (2 * b + 3 * t * c)).conjugate(), 1 - t
            shares, miss = (s * s * s, 3 * s * s * t, 3 * s * t * t, t * t * t), miss * frame
            for k in range(size):
                terms[k] = shares[movable[k]] * (ways[k] * frame)
            for k in range(size):
                term = weights[n] * complex(slide * terms[k].real, terms[k].imag)
                system[k, size] += _dot(term, miss)
                for other in range(k, size):
                    system[k, other] += _dot(term, terms[other])
        if done < _ROUNDS:
            for k in range(size):
                system[k, k] += 2e-4
            _solve(system, size)
            for k in range(size):
                controls[movable[k]] += system[k, size] * ways[k]
    # Between its points a curve must not loop, nor hook back at an end.
    lead = min(count - 1, 2 + count // 6)
    for handle, heading in (
        (controls[1] - controls[0], points[lead] - points[0]),
        (controls[2] - controls[3], points[-1 - lead] - points[-1]),
    ):
        if _dot(handle, handle) > 0.7 * span * span or _dot(_unit(handle), _unit(heading)) < 0.3:
            return np.inf, np.inf
    return error, worst


@kernel
def _free_curve(points: Points, weights: Floats, tolerance: float, controls: Points) -> float:
    """As `_fit_line`, for a curve whose ends may move sideways."""
    if len(points) < 4:
        return np.inf
    for n in range(4):
        controls[n] = points[0] + (points[-1] - points[0]) * (n / 3)
    ways = np.empty(6, np.complex128)
    ways[0], ways[1] = 1j * _unit(points[2] - points[0]), 1j * _unit(points[-1] - points[-3])
    ways[2], ways[3], ways[4], ways[5] = 1, 1j, 1, 1j
    error, worst = fit_curve(points, weights, controls, np.array((0, 3, 1, 1, 2, 2)), ways)
    return error if worst <= (_FARTHEST * tolerance) ** 2 else np.inf


@kernel
def weights_of(trust: Floats) -> Floats:
    """The weights of one segment's points."""
    weights = np.empty(len(trust))
    for n in range(len(trust)):
        weights[n] = trust[n, 1 if min(n, len(trust) - 1 - n) < _CORNER else 0]
    weights[0] *= 0.02  # it is the last of the segment before, which may lie round a corner
    return weights


@kernel
def _overshoot(points: Points, trust: Floats, controls: Points) -> float:
    """An end may miss its point by what pixels take off a sharp corner. More is a round corner
    that is being drawn as a spike, and counts in full."""
    error = 0.0
    for place, end, handle in ((1, 0, 1), (-1, 3, 2)):
        across = 1j * _unit(controls[handle] - controls[end])
        miss = abs(_dot(points[place] - controls[end], across))
        error += 3 * trust[place, 0] * max(miss - TIP, 0.0) ** 2
    return error


@kernel
def fit_segment(
    points: Points, trust: Floats, tolerance: float, controls: Points
) -> tuple[float, bool]:
    """Sets `controls` to the cheaper of a line and a curve. Gives its cost, and if it is a line."""
    weights, worth, curve = weights_of(trust), price(tolerance, len(points)), CURVE
    error = _fit_line(points, weights, tolerance, controls)
    line = LINE + (error + _overshoot(points, trust, controls)) / worth
    for n in range(_CORNER, len(points) - _CORNER):
        curve += _ROUNDING * (trust[n, 1] < trust[n, 0] / 2)
    if line <= curve:
        return line, True
    bent = np.empty_like(controls)
    error = _free_curve(points, weights, tolerance, bent)
    if error == np.inf:
        return line, True
    curve += (error + _overshoot(points, trust, bent)) / worth
    if line <= curve:
        return line, True
    for n in range(4):
        controls[n] = bent[n]
    return curve, False


@kernel
def polygon(points: Points, tolerance: float) -> Places:
    """The vertices of a polygon that stays within the tolerance (Douglas and Peucker, 1973)."""
    kept = np.zeros(len(points), np.int64)
    first, last = 0, len(points) - 1
    kept[last], count, vertices = 1, 1, np.zeros(len(points), np.int64)
    while first < len(points) - 1:
        chord, farthest, place = points[last] - points[first], tolerance * tolerance, 0
        for n in range(first + 1, last):
            step = points[n] - points[first]
            step -= chord * min(max(_dot(step, chord) / (_dot(chord, chord) + 1e-12), 0.0), 1.0)
            if _dot(step, step) > farthest:
                farthest, place = _dot(step, step), n
        if place:
            kept[place], last = 1, place
            continue
        vertices[count], count, first, last = last, count + 1, last, last + 1
        while last < len(points) and not kept[last]:
            last += 1
    return vertices[:count]


@kernel
def cheapest_cuts(points: Points, trust: Floats, tolerance: float, longest: int) -> Places:
    """The places at which segments of up to `longest` points meet, among a polygon's vertices."""
    allowed = np.zeros(len(points), np.bool_)
    for vertex in polygon(points, min(max(tolerance, 0.15), 0.3)):
        allowed[vertex] = True
        if vertex and trust[vertex, 1] < trust[vertex, 0]:  # it may be the first after a corner
            allowed[vertex - 1] = True
    places = np.nonzero(allowed)[0]
    count, controls = len(places), np.empty(4, np.complex128)
    best, previous = np.zeros(count), np.zeros(count, np.int64)
    # A longer segment fits no better, so the last cost from each start bounds the next.
    floor = np.full(count, LINE)
    for end in range(1, count):
        best[end], previous[end], failures = best[end - 1] + 100 * CURVE, end - 1, 0
        for start in range(end - 1, -1, -1):
            first, last = places[start], places[end] + 1
            if failures > 1 or last - first > longest:
                break
            if best[start] + floor[start] >= best[end]:
                continue
            cost = fit_segment(points[first:last], trust[first:last], tolerance, controls)[0]
            if cost == np.inf:
                failures += 1
                continue
            floor[start] = LINE + 0.6 * (cost - CURVE)
            if best[start] + cost < best[end]:
                best[end], previous[end] = best[start] + cost, start
    cuts, place, end = np.empty(count, np.int64), count, count - 1
    while True:
        place -= 1
        cuts[place] = places[end]
        if end == 0:
            return cuts[place:]
        end = previous[end]


@kernel
def best_cut(points: Points, trust: Floats, tolerance: float, cut: int, needed: bool) -> int:
    """Where two segments that span the points had best meet, searching from `cut`. Unless it is
    `needed`, the answer is 0 if one segment is cheaper."""
    controls, least = np.empty(4, np.complex128), np.inf
    step, move = max(1, min(cut, len(points) - 1 - cut) // 4), 0
    while step:
        place, cost = cut + move * step, np.inf
        if 0 < place < len(points) - 1:
            cost = fit_segment(points[: place + 1], trust[: place + 1], tolerance, controls)[0]
            if cost + LINE < least:
                cost += fit_segment(points[place:], trust[place:], tolerance, controls)[0]
            else:
                cost = np.inf
        if move == 0:
            least, move = cost, 1
        elif cost < least - 0.01:
            least, cut = cost, place
        elif move == 1:
            move = -1
        else:
            step, move = step // 2, 1
    whole = np.inf if needed else fit_segment(points, trust, tolerance, controls)[0]
    return 0 if whole < least else cut
