"""A region's fill: one colour, or a linear or radial gradient fitted to its pixels."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlrepro.studies.logos.v1.tracer.palette import Floats, as_rgba, length

SAMPLES = 400
_UNSEEN = 4  # of 255: alpha this near to clear or to opaque is taken for that
STOPS = (2, 3, 5, 9)
_SEARCH_STOPS = 5
_WORTH = 0.3  # the fall in error for which a more elaborate gradient is taken


class Fill(NamedTuple):
    """`stops` are tones, evenly spaced from `start` to `end`. Those are distances along the unit
    vector `anchor`, or if `radial` from the point `anchor`. One stop is a flat colour."""

    stops: Floats
    radial: bool = False
    anchor: tuple[float, float] = (1.0, 0.0)
    start: float = 0.0
    end: float = 1.0

    def at(self, points: Floats) -> Floats:
        """The tones at rows of (x, y)."""
        places = np.linspace(self.start, self.end, len(self.stops))
        along = _along(points, self.radial, self.anchor)
        return np.column_stack([np.interp(along, places, axis) for axis in self.stops.T])

    def error(self, points: Floats, colours: Floats) -> float:
        return _root_mean_square(self.at(points) - colours)

    @property
    def opaque(self) -> bool:
        return bool(self.stops[:, 3].min() >= 255 - _UNSEEN)

    @property
    def clear(self) -> bool:
        return bool(self.stops[:, 3].max() <= _UNSEEN)

    def element(self, tag: str, geometry: str) -> str:
        """A shape with this fill, after the gradient that it refers to, if any."""
        if len(self.stops) == 1:
            return f"<{tag} {self._paints('fill', 'fill-opacity')[0]} {geometry}/>"
        (x, y), start, end = self.anchor, self.start, self.end
        if self.radial:
            kind, first, place = "radialGradient", start / end, {"cx": x, "cy": y, "r": end}
        else:
            kind, first = "linearGradient", 0.0
            place = {"x1": x * start, "y1": y * start, "x2": x * end, "y2": y * end}
        attributes = " ".join(f'{key}="{value:.1f}"' for key, value in place.items())
        offsets = np.linspace(first, 1, len(self.stops)).round(3)
        stops = "".join(
            f'<stop offset="{offset:.3g}" {paint}/>'
            for offset, paint in zip(
                offsets, self._paints("stop-color", "stop-opacity"), strict=True
            )
        )
        # Named by its content, so that two SVGs pasted into one page cannot clash.
        name = "g" + hashlib.sha256((attributes + stops).encode()).hexdigest()[:8]
        return (
            f'<{kind} id="{name}" gradientUnits="userSpaceOnUse" {attributes}>{stops}</{kind}>'
            f'<{tag} fill="url(#{name})" {geometry}/>'
        )

    def _paints(self, colour: str, opacity: str) -> list[str]:
        """The attributes of each stop. One too faint to show a colour takes its neighbour's."""
        rgba = as_rgba(self.stops).round().astype(np.uint8)
        shown = np.flatnonzero(rgba[:, 3] >= rgba[:, 3].max() / 8)
        return [
            f'{colour}="#{bytes(rgba[shown[np.abs(shown - place).argmin()], :3]).hex()}"'
            + f' {opacity}="{alpha / 255:.3g}"' * (not self.opaque)
            for place, alpha in enumerate(rgba[:, 3].tolist())
        ]


def fit_gradient(points: Floats, colours: Floats) -> Fill:
    """The simplest gradient that comes within `_WORTH` of the best, by least squares."""
    centre, size = points.mean(axis=0), float(np.ptp(points, axis=0).max())
    direction, focus = _first_guesses((points - centre) / size, colours)

    def linear(turn: Floats, stops: int = _SEARCH_STOPS) -> tuple[float, Fill]:
        turned = direction + turn[0] * np.array([-direction[1], direction[0]])
        return _with_stops(points, colours, False, turned / length(turned), stops)

    def radial(place: Floats, stops: int = _SEARCH_STOPS) -> tuple[float, Fill]:
        return _with_stops(points, colours, True, centre + size * place, stops)

    turn = _descend(lambda turn: linear(turn)[0], np.zeros(1))
    fits = [linear(turn, stops) for stops in STOPS]
    if fits[-1][0] > 2 * _WORTH:
        start = min(focus, np.zeros(2), key=lambda place: radial(place)[0])
        place = _descend(lambda place: radial(place)[0], start)
        fits += [radial(place, stops) for stops in STOPS]
    least = min(error for error, _ in fits)
    return next(fill for error, fill in fits if error <= least + _WORTH)


def _first_guesses(points: Floats, colours: Floats) -> tuple[Floats, Floats]:
    """From the slopes of a cubic surface through the colours: the direction that they share most,
    and the point at which the lines along them come nearest to meeting."""
    x, y = points.T
    powers = [(i, j) for i in range(4) for j in range(4 - i)]
    weights = _solve(np.column_stack([x**i * y**j for i, j in powers]), colours, 1e-6)
    across = np.column_stack([i * x ** max(i - 1, 0) * y**j for i, j in powers]) @ weights
    down = np.column_stack([j * x**i * y ** max(j - 1, 0) for i, j in powers]) @ weights
    angle = np.arctan2(2 * (across * down).sum(), (across**2 - down**2).sum()) / 2
    normals = np.column_stack([-down.ravel(), across.ravel()])
    focus = _solve(normals, (normals * points.repeat(colours.shape[1], axis=0)).sum(axis=1), 1e-3)
    # Rounded, like the errors, so that the last bits of a platform's BLAS decide nothing.
    return np.array([np.cos(angle), np.sin(angle)]).round(4), focus.clip(-3, 3).round(3)


def _descend(error: Callable[[Floats], float], place: Floats) -> Floats:
    """A compass search, in steps from an eighth down to a 256th."""
    least, step = error(place), 1 / 8
    moves = np.concatenate([np.eye(len(place)), -np.eye(len(place))])
    for _ in range(24):
        errors = [error(place + step * move) for move in moves]
        if min(errors) < least - 0.005:
            least, place = min(errors), place + step * moves[np.argmin(errors)]
        elif (step := step / 2) < 1 / 256:
            break
    return place


def _with_stops(
    points: Floats, colours: Floats, radial: bool, anchor: Floats, count: int
) -> tuple[float, Fill]:
    x, y = anchor.tolist()
    along = _along(points, radial, (x, y))
    # The points keep clear of the region's rim, and the gradient must reach it.
    start, end = float(along.min()) - 2, float(along.max()) + 2
    start = max(start, 0.0) if radial else start
    position = (along - start) / (end - start) * (count - 1)
    shares = np.maximum(1 - np.abs(position[:, None] - np.arange(count)), 0)
    mean = colours.mean(axis=0)
    stops = (mean + _solve(shares, colours - mean, 1e-3)).round(3)
    return _root_mean_square(shares @ stops - colours), Fill(stops, radial, (x, y), start, end)


def _along(points: Floats, radial: bool, anchor: tuple[float, float]) -> Floats:
    if radial:
        return length(points - anchor)
    return points[:, 0] * anchor[0] + points[:, 1] * anchor[1]


def _solve(terms: Floats, values: Floats, ridge: float) -> Floats:
    normal = terms.T @ terms + ridge * np.eye(terms.shape[1])
    return np.asarray(np.linalg.solve(normal, terms.T @ values), float)


def _root_mean_square(steps: Floats) -> float:
    return round(float(np.sqrt((steps * steps).sum() / len(steps))), 4)
