"""`progress.json`, through which displays and trackers follow a run without touching it."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

INTERVAL = 1.0  # seconds


class Progress:
    def __init__(self, run: Path) -> None:
        self._file = run / "progress.json"
        self._file.unlink(missing_ok=True)
        self._messages: list[str] = []
        self._written = -INTERVAL
        self.start(None)

    def start(self, resumed_from: int | None) -> None:
        self._resumed_from, self._started = resumed_from, time.monotonic()

    def say(self, message: str) -> None:
        self._messages.append(message)
        self._written = -INTERVAL

    @property
    def due(self) -> bool:
        return time.monotonic() - self._written >= INTERVAL

    def write(self, step: int, episodes: int, share: float, returns: Sequence[float]) -> None:
        self._written = time.monotonic()
        elapsed = max(self._written - self._started, 1e-3)
        state = {
            "format": 1,
            "step": step,
            "episodes": episodes,
            "progress": share,
            "rate": (step - (self._resumed_from or 0)) / elapsed,
            "return": sum(returns) / len(returns) if returns else None,
            "resumed_from": self._resumed_from,
            "messages": self._messages,
            "time": time.time(),
        }
        partial = self._file.with_suffix(".partial")
        partial.write_text(json.dumps(state), encoding="utf-8")
        with suppress(PermissionError):  # Windows, while a display is reading it
            partial.replace(self._file)
