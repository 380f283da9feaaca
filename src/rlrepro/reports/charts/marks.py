"""What a figure shows, apart from how it is drawn: `static` and `interactive` both draw these.

A mark with an `arm` takes that arm's colour, and is hidden with it on the page.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from rlrepro.errors import InputError, suggestion

Values = Sequence[float] | np.ndarray
CROWD = 6  # arms that one panel can show with all their seeds
NEUTRAL = "#555555"
AGREES = "#E3F1E8"
# Width in points, opacity, and whether it is dashed.
STROKES = {
    "mean": (1.8, 1.0, False),
    "seed": (0.6, 0.3, False),
    "level": (1.4, 1.0, True),
    "bar": (9.0, 1.0, False),
}
# Lengths of strokes and gaps, in line widths. They tell apart the arms that share a colour.
DASHES = ((), (4, 1.5), (1, 1), (4, 1, 1, 1), (2, 2), (7, 1.5), (1, 2.5), (3, 1, 1, 1, 1, 1))


@dataclass(frozen=True)
class Line:
    x: Values
    y: Values
    arm: str | None = None
    stroke: str = "mean"
    hover: str = ""
    z: Values | None = None  # only in a panel with a `z_label`

    @property
    def is_curve(self) -> bool:
        """Not a seed's line, a level, or an interval along a row."""
        return self.stroke == "mean" and (len(self.y) != 2 or self.y[0] != self.y[1])


@dataclass(frozen=True)
class Band:
    x: Values
    low: Values
    high: Values
    arm: str | None = None


@dataclass(frozen=True)
class Points:
    x: Values
    y: Values
    arm: str | None = None
    shape: Literal["seed", "marked", "mean"] = "seed"
    hover: Sequence[str] = ()


@dataclass(frozen=True)
class Rule:
    """A vertical line across the panel."""

    x: float
    text: str = ""
    arm: str | None = None


@dataclass(frozen=True)
class Region:
    """A shaded range of x."""

    low: float
    high: float
    row: int | None = None  # by default it spans the panel


@dataclass(frozen=True)
class Box:
    row: int
    values: Values  # the lowest, the quartiles, and the highest
    arm: str | None = None


@dataclass(frozen=True)
class Heatmap:
    """Coloured from `low` to `high`, and white half-way."""

    values: np.ndarray  # (row, column)
    columns: Sequence[str]
    low: float = -1.0
    high: float = 1.0

    @property
    def style(self) -> str:
        """Of the cells' numbers, in the notation that Python and Plotly share."""
        size = max(abs(self.low), abs(self.high))
        return ".0f" if size >= 100 else ".1f" if size >= 10 else ".2f"


Mark = Line | Band | Points | Rule | Region | Box | Heatmap


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    marks: Sequence[Mark]
    rows: Sequence[str] = ()  # names for y = 0, 1, 2, ..., from the top
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    log_x: bool = False
    log_y: bool = False
    z_label: str = ""
    x_names: Sequence[str] = ()  # names for x = 0, 1, 2, ...

    @property
    def arms(self) -> list[str]:
        named = (getattr(mark, "arm", None) for mark in self.marks)
        return [arm for arm in dict.fromkeys(named) if arm is not None]

    @property
    def column_names(self) -> Sequence[str]:
        return next((m.columns for m in self.marks if isinstance(m, Heatmap)), self.x_names)


@dataclass(frozen=True)
class Chart:
    name: str  # its file's stem
    caption: str
    panels: Sequence[Panel]
    colours: dict[str, str] = field(default_factory=dict)
    columns: int = 2

    @property
    def across(self) -> int:
        """Panels in a row: up to `columns`, and four make a square."""
        return min(self.columns, 2 if len(self.panels) == 4 else len(self.panels))

    @property
    def page_only(self) -> bool:
        """Three dimensions are of use only where the reader can turn them."""
        return any(panel.z_label for panel in self.panels)

    @property
    def legend(self) -> list[str]:
        """The arms that no row's name identifies."""
        named = (panel for panel in self.panels if not self.arms_in_rows(panel))
        drawn = {arm for panel in named for arm in panel.arms}
        return [arm for arm in self.colours if arm in drawn]

    def arms_in_rows(self, panel: Panel) -> bool:
        return bool(panel.rows) and set(panel.rows) <= self.colours.keys()

    def colour(self, arm: str | None) -> str:
        return NEUTRAL if arm is None else self.colours[arm]

    def dashes(self, arm: str | None) -> tuple[float, ...]:
        alike = [other for other, colour in self.colours.items() if colour == self.colour(arm)]
        return DASHES[alike.index(arm) % len(DASHES)] if arm in alike else ()


def check_chart(chart: Chart, colours: dict[str, str]) -> Chart:
    """A section's chart in the arms' colours, with arrays in place of any other sequences."""
    colours = colours | chart.colours
    if not all(isinstance(panel, Panel) for panel in chart.panels) or chart.columns < 1:
        raise InputError("needs a list of Panel, and one column or more")
    panels = [replace(p, marks=[_checked(m, colours) for m in p.marks]) for p in chart.panels]
    panels = [replace(p, rows=[*map(str, p.rows)], x_names=[*map(str, p.x_names)]) for p in panels]
    return replace(chart, panels=panels, colours=colours)


def _checked(mark: Mark, colours: dict[str, str]) -> Mark:
    kind = type(mark).__name__
    if not isinstance(mark, Mark):
        raise InputError(f"has a mark of type {kind}; use those of rlrepro.charts")
    if (arm := getattr(mark, "arm", None)) is not None and arm not in colours:
        raise InputError(
            f"has a {kind} of {arm!r}, which is no arm and has no entry in the chart's colours; "
            f"{suggestion(str(arm), colours)}"
        )
    for key, known in (("stroke", STROKES), ("shape", ("seed", "marked", "mean"))):
        if hasattr(mark, key) and (value := getattr(mark, key)) not in known:
            raise InputError(f"has the {key} {value!r}; {suggestion(str(value), known)}")
    names = {Line: ("x", "y", "z"), Points: ("x", "y"), Band: ("x", "low", "high")}
    names |= {Box: ("values",), Heatmap: ("values",)}
    given = (name for name in names.get(type(mark), ()) if getattr(mark, name) is not None)
    try:
        arrays: dict[str, Any] = {n: np.asarray(getattr(mark, n), dtype=float) for n in given}
    except (TypeError, ValueError) as error:
        raise InputError(f"has a {kind} whose values are not numbers ({error})") from None
    if len({array.shape for array in arrays.values()}) > 1:
        raise InputError(f"has a {kind} whose {' and '.join(arrays)} differ in length")
    return replace(mark, **arrays)


def on_bands(panels: Sequence[Panel], sentence: str) -> str:
    """For a caption. A crowd of arms has no bands, and nor has a single seed."""
    drawn = any(isinstance(mark, Band) for panel in panels for mark in panel.marks)
    return f" {sentence}" if drawn else ""


def shortened(text: str, length: int = 32) -> str:
    """
    >>> shortened("agent.policy_kwargs.net_arch", 15)
    'agent.p…et_arch'
    """
    half = (length - 1) // 2
    return text if len(text) <= length else f"{text[:half]}…{text[-half:]}"
