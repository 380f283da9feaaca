"""Numbers and lists as every report writes them."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

MISSING = "n/a"


def number(value: float | None) -> str:
    """Three significant digits, and from 100 up all the whole ones.

    >>> [number(value) for value in (279.14, 4543.4, -0.012345, 3.0, 400_000, 2e-7, None)]
    ['279.1', '4543.4', '-0.0123', '3', '400,000', '2e-07', 'n/a']
    """
    if value is None or math.isnan(value):
        return MISSING
    if 10_000 <= abs(value) < 1e13:
        return f"{value:,.0f}"
    if 100 <= abs(value) < 10_000:
        return f"{value:.{0 if value % 1 == 0 else 1}f}"
    return f"{value + 0.0:.3g}"


def exact(value: float) -> str:
    """A number that the user wrote, or that must not be rounded across a bound."""
    return f"{value:,.10g}" if abs(value) >= 10_000 else f"{value:.10g}"


def span(interval: Sequence[float] | None) -> str:
    return MISSING if interval is None else f"{number(interval[0])} to {number(interval[1])}"


def p_value(value: float | None) -> str:
    return MISSING if value is None else "under 0.0001" if value < 1e-4 else f"{value:.2g}"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def written(value: Any) -> str:
    """A setting's value, as a file would have it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def on_task(name: str, task: str | None) -> str:
    return f"{name} on {task}" if task else name


def listing(items: Sequence[object], limit: int = 10) -> str:
    """
    >>> listing([1, 2, 3]), listing(range(9), limit=2)
    ('1, 2 and 3', '0, 1 and 7 more')
    """
    words = [str(item) for item in items[:limit]]
    if len(items) > limit:
        words.append(f"{len(items) - limit} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def rounded(value: Any, digits: int = 10) -> Any:
    """JSON data, without the last digits that differ between processors and without NaN.

    >>> rounded({"a": (0.1 + 0.2, float("nan")), "b": np.int64(3)})
    {'a': [0.3, None], 'b': 3}
    """
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return float(f"{value:.{digits}g}") + 0.0 if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): rounded(item, digits) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [rounded(item, digits) for item in value]
    return value
