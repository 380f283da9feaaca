"""Streams curves and alerts to W&B while training, from a thread that alone waits for it."""

import logging
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from rlrepro.experiments.plan import Plan
from rlrepro.tracking.curves import Curves
from rlrepro.tracking.notices import PUBLISH_LATER, Notice, attempt
from rlrepro.tracking.status import Status, Watched
from rlrepro.tracking.wandb_ledger import Entry
from rlrepro.tracking.wandb_runs import connect, describe_run, log_points, wandb_service

if TYPE_CHECKING:
    from wandb import Run

log = logging.getLogger(__name__)
_LEVELS = {logging.INFO: "INFO", logging.WARNING: "WARN", logging.ERROR: "ERROR"}
_MAX_TITLE = 63  # W&B's limits, in characters
_MAX_TEXT = 4000


class LiveRuns:
    def __init__(self, plan: Plan, home: Path, first: Watched) -> None:
        self._plan = plan
        self._home = home
        self._open: dict[Watched, tuple[Run, Curves]] = {}
        self._exit_codes: dict[Watched, int] = {}
        # An alert needs an open run, so the latest one stays open until another takes over.
        self._latest = first
        self._working = True
        self._failed: set[Watched] = set()
        self._waiting: SimpleQueue[Status | Notice | None] = SimpleQueue()
        work = partial(attempt, "W&B", self._stream)
        self._thread = threading.Thread(target=work, name="wandb", daemon=True)
        self._thread.start()

    def send(self, news: Status | Notice) -> None:
        self._waiting.put(news)

    def close(self, seconds: float) -> None:
        self._waiting.put(None)
        self._thread.join(seconds)
        if self._thread.is_alive():
            self._working = False
            log.warning("W&B has not taken the last curves yet. %s", PUBLISH_LATER)

    def _stream(self) -> None:
        with wandb_service():
            while news := self._waiting.get():
                run = news.run or self._latest
                if self._working and run not in self._failed:
                    self._try(run, partial(self._handle, news))
            for run in list(self._open):
                attempt("W&B", partial(self._finish, run), quiet=not self._working)

    def _try(self, run: Watched, work: Callable[[], None]) -> None:
        """A run that fails is left to `publish`. The others go on while the server answers."""
        if not attempt(f"The W&B run {run.name}", work):
            self._failed.add(run)
            self._working = self._working and attempt("W&B", connect, quiet=True)

    def _handle(self, news: Status | Notice) -> None:
        if isinstance(news, Notice):
            opened, _ = self._opened(news.run or self._latest)
            title = f"{news.event}: {self._plan.name}"[:_MAX_TITLE]
            # By default W&B drops an alert whose title it has seen within a minute.
            opened.alert(title, news.text[:_MAX_TEXT], _LEVELS[news.level], wait_duration=0.001)
            return
        opened, curves = self._opened(news.run)
        log_points(opened, curves.rest() if news.state == "finished" else curves.before(news.step))
        if news.ended:
            self._exit_codes[news.run] = int(news.state == "failed")
        self._latest = news.run
        for run in (self._open.keys() & self._exit_codes.keys()) - {self._latest}:
            self._try(run, partial(self._finish, run))

    def _opened(self, run: Watched) -> tuple["Run", Curves]:
        if run not in self._open:
            opened = Entry(self._plan, self._home, "online", describe_run(self._plan, run)).open()
            # The server says where its history ends, however the last attempt died.
            self._open[run] = opened, Curves(run.folder, first_step=opened.step)
        return self._open[run]

    def _finish(self, run: Watched) -> None:
        opened, _ = self._open.pop(run)
        opened.finish(exit_code=self._exit_codes.get(run, 255))  # 255: W&B's code for Ctrl-C
