"""A run's logs and test results as the points that trackers show.

Episodes and updates are averaged over spans that end at fixed steps, and a span is given out only
once the run has passed it. A resumed run writes the same rows again, so a tracker that remembers
its last step gets every point exactly once.
"""

import json
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from rlrepro.experiments.plan import RunId
from rlrepro.files import read_json

SECTIONS = {"episodes.jsonl": "train", "updates.jsonl": "update", "validation.jsonl": "validation"}
Row = dict[str, Any]


@dataclass(frozen=True)
class Point:
    step: int
    values: dict[str, float]


def span_end(step: int) -> int:
    """The first of the steps 16 k^2 at or after `step`.

    The grid needs no budget, is shared by all runs, and has 250 points in a million steps.

    >>> [span_end(step) for step in (1, 16, 17, 400_000)]
    [16, 16, 64, 404496]
    """
    return 16 * (math.isqrt(max(step - 1, 0) // 16) + 1) ** 2


class Tail:
    """Follows a JSON Lines log that a resume may cut back and write again."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._last_line = b""
        self.rows: list[Row] = []  # the caller may drop those that it is done with

    def read(self) -> list[Row]:
        """Add the new rows to `rows`. After a cut, start again from the first row."""
        if not self._path.exists():
            return self.rows
        with self._path.open("rb") as file:
            file.seek(self._offset - len(self._last_line))
            if file.read(len(self._last_line)) != self._last_line:
                self._offset, self._last_line, self.rows = 0, b"", []
                file.seek(0)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                self.rows.append(json.loads(line))
                self._offset += len(line)
                self._last_line = line
        return self.rows


class Curves:
    """Gives out each point of the run in `folder` once, in order of step."""

    def __init__(self, folder: Path, first_step: int = 0) -> None:
        self._folder = folder
        self._tails = {section: Tail(folder / log) for log, section in SECTIONS.items()}
        self._next_step = first_step
        self._newest_row = 0

    def before(self, step: int) -> list[Point]:
        """New points of a run in training, whose logs are complete below `step`."""
        self._read()
        return self._take(min(step, self._newest_row), last_step=math.inf)

    def rest(self) -> list[Point]:
        """The remaining points of a finished run. The last span ends where the run did."""
        self._read()
        steps = read_json(self._folder / "run.json")["steps"]
        return self._take(steps + 1, last_step=steps)

    def _read(self) -> None:
        logs = [tail.read() for tail in self._tails.values()]
        self._newest_row = max((rows[-1]["step"] for rows in logs if rows), default=0)

    def _take(self, limit: int, last_step: float) -> list[Point]:
        samples: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for section, tail in self._tails.items():
            waiting = []
            for row in tail.rows:
                step = row["step"] if section == "validation" else span_end(row["step"])
                step = int(min(step, last_step))
                if step >= limit:
                    waiting.append(row)
                elif step >= self._next_step:
                    for name, value in numbers(row).items():
                        if name not in ("step", "update"):
                            samples[step][f"{section}/{name}"].append(value)
            tail.rows = waiting
        self._next_step = max(self._next_step, limit)
        return [
            Point(step, {name: fmean(values) for name, values in samples[step].items()})
            for step in sorted(samples)
        ]


def numbers(row: Row) -> dict[str, float]:
    """The finite numbers in `row`.

    >>> numbers({"return": 3, "success": True, "stage": "hover", "loss": math.nan})
    {'return': 3.0, 'success': 1.0}
    """
    return {
        name: float(value)
        for name, value in row.items()
        if isinstance(value, int | float) and math.isfinite(value)
    }


@dataclass(frozen=True)
class Video:
    file: Path
    caption: str


@dataclass(frozen=True)
class TestedRun:
    """One finished and tested run."""

    id: RunId
    folder: Path  # under runs/
    stored: Path  # in the store, which may no longer hold it
    record: dict[str, Any]  # run.json
    scores: dict[str, float]  # by the names that trackers show
    video: Video | None  # of the arm's median seed on this task


@dataclass(frozen=True)
class Findings:
    """The experiment as a whole."""

    summary: dict[str, Any]  # summary.json
    figures: tuple[Path, ...]
