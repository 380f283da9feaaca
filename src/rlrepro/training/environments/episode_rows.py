"""What a finished episode is worth, in training, validation and test alike."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlrepro.errors import EnvironmentFaultError

Row = dict[str, Any]
_SUCCESS_KEYS = ("is_success", "success")


def episode_row(total: float, length: int, info: Mapping[str, Any], threshold: float | None) -> Row:
    """An episode's row, from its return and its last `info`."""
    row: Row = {"return": total, "length": length}
    if told := [info[key] for key in _SUCCESS_KEYS if key in info]:
        row["success"] = int(bool(told[0]))
    elif threshold is not None:
        row["success"] = int(total >= threshold)
    for key, value in info.items():
        is_number = isinstance(value, Real | np.bool_) or (
            isinstance(value, np.ndarray) and value.shape == () and value.dtype.kind in "biuf"
        )
        # A number that is not finite is how environments say "not measured in this episode".
        if is_number and math.isfinite(value):
            row[f"info.{key}"] = float(value)
    return row


def means(rows: Iterable[Row]) -> dict[str, float]:
    """The mean of each measure over the episodes that have it."""
    columns: dict[str, list[float]] = {}
    for row in rows:
        for key, value in row.items():
            if key not in ("step", "stage", "episode"):
                columns.setdefault("success_rate" if key == "success" else key, []).append(value)
    return {key: math.fsum(values) / len(values) for key, values in columns.items()}


def measured(measures: Mapping[str, float], metric: str) -> float | None:
    """A metric as experiment files name it: `win` finds `info.win`."""
    return measures.get(metric, measures.get(f"info.{metric}"))


def all_finite(array: NDArray[Any]) -> bool:
    """Quick for the small arrays of one step, on which NumPy's own overhead is most of the time."""
    if array.dtype.kind != "f" or (array.size <= 32 and math.isfinite(sum(array.ravel().tolist()))):
        return True
    return np.count_nonzero(np.isfinite(array)) == array.size


def require_finite(value: Any, quantity: str) -> None:
    if isinstance(value, dict):
        for key, part in value.items():
            require_finite(part, f"{quantity} {key!r}")
    elif isinstance(value, tuple):
        for part in value:
            require_finite(part, quantity)
    elif not all_finite(array := np.asarray(value)):
        found = array[~np.isfinite(array)].flat[0]
        raise EnvironmentFaultError(f"the environment returned a non-finite {quantity} ({found})")
