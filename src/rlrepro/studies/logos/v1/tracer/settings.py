"""The ways to trace that an agent chooses from."""

from itertools import product
from typing import NamedTuple


class Setting(NamedTuple):
    """One way to trace. With no palette VTracer does all the work, on its default settings."""

    palette: str = "none"
    gradients: bool = False
    tolerance: float = 0.0  # pixels

    def __str__(self) -> str:
        if self.palette == "none":
            return "VTracer's defaults"
        return " ".join(f"{name}={value}".lower() for name, value in self._asdict().items())


DEFAULTS = Setting()
TOLERANCES = (0.1, 0.2, 0.4)
# An action is a place in this list, and so is a setting in a table of results.
SETTINGS = (DEFAULTS, *map(Setting._make, product(("clean", "noisy"), (False, True), TOLERANCES)))
