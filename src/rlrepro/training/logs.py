"""What a run writes as it goes: its logs, and `progress.json` for those who follow it."""

import json
import math
import os
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from rlrepro.training.environments.episode_rows import Row
from rlrepro.training.environments.spaces import Space

NAMES = ("episodes", "updates", "validation", "stages", "checkpoints")
MAX_ACTION_COLUMNS = 128
INTERVAL = 1.0  # seconds
_REMEMBERED = 600  # writes over which the speed is measured, at most


def log_file(run: Path, name: str) -> Path:
    return run / f"{name}.jsonl"


class Logs:
    def __init__(self, run: Path, sizes: Mapping[str, int]) -> None:
        self._files = {name: log_file(run, name).open("ab") for name in NAMES}
        for name, file in self._files.items():
            file.truncate(sizes.get(name, 0))
            file.seek(0, os.SEEK_END)

    def append(self, name: str, rows: Iterable[Row]) -> None:
        self._files[name].writelines(json.dumps(row).encode() + b"\n" for row in rows)

    def flush(self) -> None:
        for file in self._files.values():
            file.flush()

    def secure(self) -> dict[str, int]:
        """Put every row on the disk, and give the logs' sizes."""
        self.flush()
        for file in self._files.values():
            os.fsync(file.fileno())
        return {name: file.tell() for name, file in self._files.items()}

    def close(self) -> None:
        for file in self._files.values():
            file.close()


def action_summary(space: Space, batches: Sequence[NDArray[Any]]) -> Row:
    """How often each choice was taken, or the mean and deviation of each dimension."""
    if not batches:
        return {}
    actions = np.concatenate(batches)
    columns = actions.reshape(len(actions), -1).T[:MAX_ACTION_COLUMNS]
    row: Row = {}
    for place, column in enumerate(columns):
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            single = isinstance(space, spaces.Discrete)
            size = space.n if isinstance(space, spaces.Discrete) else space.nvec[place]
            shares = (np.bincount(column, minlength=size) / len(column)).tolist()
            prefix = "action" if single else f"action.{place}"
            row |= {f"{prefix}.{choice}": share for choice, share in enumerate(shares)}
        else:
            values = column.astype(np.float64)
            mean = float(values.sum()) / len(values)  # NumPy's own two take three times as long
            squares = float(np.square(values - mean).sum())
            row[f"action.{place}.mean"] = mean
            row[f"action.{place}.std"] = math.sqrt(squares / len(values))
    return dict(list(row.items())[:MAX_ACTION_COLUMNS])


def speed(marks: Sequence[tuple[float, int]], ended: bool = False) -> float:
    """Steps a second from (time, step) `marks`, or 0 while they are too few to tell.

    A run starts slowly while its kernels compile, or quickly while it only fills a buffer. So the
    first interval is left out, and later the first half of them, and the slowest of the first few.

    >>> marks = [(0, 0), (20, 10), (21, 110), (39, 120), (40, 220)]
    >>> speed(marks[:3]), speed(marks)
    (0.0, 100.0)
    """
    gaps = [(later[0] - mark[0], later[1] - mark[1]) for mark, later in pairwise(marks)]
    if len(gaps) < 4 and not ended:
        return 0.0
    kept = gaps[max(1, min(len(gaps) // 2, len(gaps) - 3)) :] or gaps
    if 2 < len(kept) < 10:
        kept.remove(min(kept, key=lambda gap: gap[1] / max(gap[0], 1e-3)))
    return sum(steps for _, steps in kept) / max(sum(seconds for seconds, _ in kept), 1e-3)


class Progress:
    def __init__(self, run: Path) -> None:
        self._file = run / "progress.json"
        self._file.unlink(missing_ok=True)
        self._messages: list[str] = []
        self._written = -INTERVAL
        self.start(None)

    def start(self, resumed_from: int | None) -> None:
        self._resumed_from = resumed_from
        self._marks = deque([(time.monotonic(), resumed_from or 0)], maxlen=_REMEMBERED)

    def say(self, message: str) -> None:
        self._messages.append(message)
        self._written = -INTERVAL

    @property
    def due(self) -> bool:
        """Also right after the first update, so that its time can be told from the rest."""
        return len(self._marks) < 2 or time.monotonic() - self._written >= INTERVAL

    def write(self, step: int, episodes: int, share: float, returns: Sequence[float]) -> None:
        self._written = time.monotonic()
        if step > self._marks[-1][1]:
            self._marks.append((self._written, step))
        state = {
            "format": 1,
            "step": step,
            "episodes": episodes,
            "progress": share,
            "rate": speed(self._marks, ended=share >= 1),
            "return": sum(returns) / len(returns) if returns else None,
            "resumed_from": self._resumed_from,
            "messages": self._messages,
            "time": time.time(),
        }
        partial = self._file.with_suffix(".partial")
        partial.write_text(json.dumps(state), encoding="utf-8")
        with suppress(PermissionError):  # Windows, while a display is reading it
            partial.replace(self._file)
