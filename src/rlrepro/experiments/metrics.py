"""The standard metrics: how each is computed, and what the analysis must know of it.

Any other metric is a number in an episode's last `info`.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

Row = dict[str, Any]
SPANS = 100
RECENT_EPISODES = 100


@dataclass(frozen=True)
class Episodes:
    """Those of one run. Its curve is scored over the declared budget, so that no early end pays."""

    test: Sequence[Row]
    training: Sequence[Row]
    budget: int  # steps
    ended_early: bool
    threshold: float | None

    @cached_property
    def step_at_threshold(self) -> float | None:
        """The first at which the last 100 training episodes average it, which may be infinite."""
        if not self.budget or self.threshold is None:
            return None
        returns = [row["return"] for row in self.training]
        for end in range(RECENT_EPISODES, len(returns) + 1):
            if math.fsum(returns[end - RECENT_EPISODES : end]) >= self.threshold * RECENT_EPISODES:
                return int(self.training[end - 1]["step"])
        return math.inf


def spans(rows: Sequence[Row]) -> Iterable[tuple[int, list[Row]]]:
    """Rows in equal spans of steps, each with the step at which it ends."""
    last = max(rows[-1]["step"], 1) if rows else 1
    for span, members in groupby(rows, key=lambda row: -(-row["step"] * SPANS // last)):
        yield span * last // SPANS, list(members)


def _auc(run: Episodes) -> float | None:
    """The mean height of the training curve over steps. After an early end it keeps its last."""
    area, reached, height = 0.0, 0, 0.0
    for step, rows in spans(run.training):
        height = math.fsum(row["return"] for row in rows) / len(rows)
        area += height * (step - reached)
        reached = step
    if not reached:
        return None
    if run.ended_early and run.budget > reached:
        return (area + height * (run.budget - reached)) / run.budget
    return area / reached


def _steps_to_threshold(run: Episodes) -> float | None:
    step = run.step_at_threshold
    return None if step is None else min(step or run.budget, run.budget)


def _reached_threshold(run: Episodes) -> float | None:
    return None if run.step_at_threshold is None else int(run.step_at_threshold <= run.budget)


@dataclass(frozen=True)
class MetricKind:
    label: str  # of a figure's axis
    # Gives None where the run has none. Without it, the metric is a mean over the episodes played.
    compute: Callable[[Episodes], float | None] | None = None
    from_training: bool = False  # measured on the training curve, and not on played episodes
    needs_threshold: bool = False
    in_returns: bool = False  # in units of return, so that reference returns can scale it
    is_share: bool = False  # from 0 to 1, on every task
    lower_is_better: bool = False
    why_not_searched: str = ""  # if `rlrepro tune` cannot use it


METRICS = {
    "return": MetricKind("Test return", in_returns=True),
    "success_rate": MetricKind("Success rate", is_share=True),
    "length": MetricKind("Episode length (steps)"),
    "auc": MetricKind("Mean training return (auc)", _auc, from_training=True, in_returns=True),
    "steps_to_threshold": MetricKind(
        "Steps to the threshold",
        _steps_to_threshold,
        from_training=True,
        needs_threshold=True,
        lower_is_better=True,
        why_not_searched="it is the same for all trials that fall short; use auc",
    ),
}
# The columns of scores.csv: those, and what only serves to read one of them.
COLUMNS = METRICS | {
    "reached_threshold": MetricKind(
        "Reached the threshold", _reached_threshold, from_training=True, is_share=True
    )
}
FROM_TRAINING = tuple(name for name, kind in METRICS.items() if kind.from_training)


def computed(run: Episodes) -> Row:
    values = {name: kind.compute(run) for name, kind in COLUMNS.items() if kind.compute}
    return {name: value for name, value in values.items() if value is not None}
