"""What a figure shows, apart from how it is drawn: `static` and `interactive` both draw these.

A mark with an `arm` takes that arm's colour, and is hidden with it on the page.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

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


@dataclass(frozen=True)
class Line:
    x: Values
    y: Values
    arm: str | None = None
    stroke: str = "mean"
    hover: str = ""
    z: Values | None = None  # only in a panel with a `z_label`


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
        marks = [mark for panel in self.panels if not panel.rows for mark in panel.marks]
        drawn = {getattr(mark, "arm", None) for mark in marks}
        return [arm for arm in self.colours if arm in drawn]

    def colour(self, arm: str | None) -> str:
        return NEUTRAL if arm is None else self.colours[arm]


def shortened(text: str, length: int = 32) -> str:
    """
    >>> shortened("agent.policy_kwargs.net_arch", 15)
    'agent.p…et_arch'
    """
    half = (length - 1) // 2
    return text if len(text) <= length else f"{text[:half]}…{text[-half:]}"
