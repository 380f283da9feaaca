"""VTracer's settings, and the levels of each that an agent chooses from."""

from collections.abc import Iterable
from itertools import product
from typing import Any, NamedTuple


class Setting(NamedTuple):
    """One way to trace. All but `upscale` have VTracer's own names and defaults."""

    upscale: int = 1
    colormode: str = "color"
    hierarchical: str = "stacked"
    filter_speckle: int = 4
    color_precision: int = 6
    layer_difference: int = 16
    mode: str = "spline"
    corner_threshold: int = 60
    length_threshold: float = 4.0
    splice_threshold: int = 45

    def ignored(self) -> tuple[str, ...]:
        """The fields that have no effect, given the colour mode and the curve mode."""
        colour = ("hierarchical", "color_precision", "layer_difference")
        spline = ("corner_threshold", "length_threshold", "splice_threshold")
        return colour * (self.colormode == "binary") + spline * (self.mode != "spline")

    def canonical(self) -> "Setting":
        """The same trace with ignored fields at their defaults, so that equal traces are equal."""
        return self._replace(**{name: self._field_defaults[name] for name in self.ignored()})

    def __str__(self) -> str:
        shown = (name for name in self._fields if name not in self.ignored())
        return " ".join(f"{name}={getattr(self, name)}" for name in shown)


DEFAULTS = Setting()
CURVE_FIELDS = ("mode", "corner_threshold", "length_threshold", "splice_threshold")

# Only listed values reach VTracer. It panics on `color_precision=0`, can run away on a low
# `length_threshold`, and takes an unknown string for its default. Pixel mode (`mode="none"`) is
# left out because it copies the raster, which flatters SSIM.
LEVELS: dict[str, tuple[Any, ...]] = {
    "upscale": (1, 2),
    "colormode": ("color", "binary"),
    "hierarchical": ("stacked", "cutout"),
    "filter_speckle": (4, 8, 12),
    "color_precision": (4, 5, 6, 8),
    "layer_difference": (16, 32, 64),
    "mode": ("spline", "polygon"),
    "corner_threshold": (30, 60, 90),
    "length_threshold": (4.0, 7.0, 10.0),
    "splice_threshold": (20, 45),
}


def decode(action: Iterable[int]) -> Setting:
    chosen = zip(LEVELS.values(), action, strict=True)
    return Setting(*(levels[index] for levels, index in chosen)).canonical()


def encode(setting: Setting) -> list[int]:
    return [levels.index(value) for levels, value in zip(LEVELS.values(), setting, strict=True)]


def number_of(setting: Setting) -> int:
    """A setting as one number for a table of results: a 1, then a digit for each field's level.

    >>> number_of(DEFAULTS), numbered(10000200101) == DEFAULTS
    (10000200101, True)
    """
    return int("".join(map(str, [1, *encode(setting)])))


def numbered(number: int) -> Setting:
    return decode(map(int, str(number)[1:]))


def variations(setting: Setting, fields: Iterable[str]) -> list[Setting]:
    """Every distinct setting that differs from `setting` in `fields` at most."""
    names = tuple(fields)
    grid = product(*(LEVELS[name] for name in names))
    changes = (dict(zip(names, values, strict=True)) for values in grid)
    return list(dict.fromkeys(setting._replace(**change).canonical() for change in changes))
