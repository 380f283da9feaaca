"""Follows runs while they train. It only reads the store, so it cannot change one."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from rlrepro.experiments.plan import Plan, RunId
from rlrepro.tracking.activity import Activity, at_work
from rlrepro.tracking.display import Show, display
from rlrepro.tracking.notices import Milestones, Notice, Webhook, attempt, webhook_address
from rlrepro.tracking.status import (
    State,
    Status,
    Watched,
    finished_count,
    headline,
    in_words,
    progress_report,
    read_optional,
    read_progress,
    share_done,
    status_of,
)
from rlrepro.tracking.wandb_live import LiveRuns
from rlrepro.tracking.wandb_runs import wandb_environment, wandb_mode

log = logging.getLogger(__name__)
POLL_EVERY = 0.5  # seconds
WANDB_WAIT = 60.0  # seconds that W&B gets after the last run
HASTY_WAIT = 3.0  # the same after an interruption


def _at_start(plan: Plan, run: Watched, progress: dict[str, Any] | None) -> Status:
    if not plan.arm(run.id.arm, run.id.task).settings.learns:
        return Status(run, progress=1.0)  # it has no work to do
    afresh = (run.folder / "run.json").exists()
    return status_of(run, "waiting", None if afresh else progress)


class Watcher:
    """Takes the ends of runs from any thread. All other work happens in `follow`'s thread."""

    def __init__(
        self,
        plan: Plan,
        runs: Sequence[Watched],
        home: Path,
        show: Show,
        stored: Sequence[Status],
        title: str,
    ) -> None:
        runs = [replace(run, budget=plan.arm(*run.id[:2]).settings.steps) for run in runs]
        self._title, self._stored = title, len(stored)
        tracking = plan.experiment.tracking
        self._name = plan.name
        self._runs = {run.id: run for run in runs}
        self._show = show
        self._ends: SimpleQueue[tuple[Watched, str | None] | None] = SimpleQueue()
        # What an earlier command left is not news, and does not mean that the run is training.
        self._seen = {run: read_progress(run) for run in runs}
        self._statuses = {run: _at_start(plan, run, seen) for run, seen in self._seen.items()}
        self._statuses |= {status.run: status for status in stored}
        self._messages: dict[Path, list[str]] = {}
        self._unreadable: set[Watched] = set()
        self._milestones = Milestones(plan, list(self._statuses.values()))
        self._start = time.monotonic()
        self._report_every = tracking.report_every
        self._report_due = self._start + tracking.report_every
        self._logs = None
        if tracking.tensorboard:
            from rlrepro.tracking.tensorboard_logs import LiveLogs

            self._logs = LiveLogs(home, plan.name)
        self.wandb: LiveRuns | None = None
        self.webhook: Webhook | None = None

    def finished(self, run: RunId) -> None:
        self._ends.put((self._runs[run], None))

    def failed(self, run: RunId, message: str) -> None:
        self._ends.put((self._runs[run], message))

    def stop(self) -> None:
        self._ends.put(None)

    def follow(self) -> None:
        """Until `stop`, with a last look at every run after it."""
        due = 0.0
        while True:
            try:
                end = self._ends.get(timeout=max(0.0, due - time.monotonic()))
            except Empty:
                self._poll()
                due = time.monotonic() + POLL_EVERY
                continue
            if end is None:
                return self._poll()
            self._end(*end)

    def conclude(self, interrupted: bool) -> None:
        states = [status.state for status in self._statuses.values()]
        failed = states.count("failed")
        text = finished_count(states)
        text += f" and {failed} failed" * bool(failed)
        text += f" in {in_words(time.monotonic() - self._start)}"
        text += f" ({self._stored} of them earlier)" * bool(self._stored)
        if interrupted and not all(status.ended for status in self._statuses.values()):
            self._notify(Notice("interrupted", f"interrupted; {text}", logging.WARNING))
        else:
            level = logging.WARNING if failed else logging.INFO
            whole = f"training for {self._title}" if self._title else "training"
            self._notify(Notice("completed", f"{whole} is over; {text}", level))

    def _poll(self) -> None:
        for status in list(self._statuses.values()):
            if not status.ended:
                self._look(status.run, "training")
        statuses = list(self._statuses.values())
        for notice in self._milestones.of_experiment(statuses):
            self._notify(
                replace(notice, text=f"in {self._title}, " * bool(self._title) + notice.text)
            )
        if time.monotonic() >= self._report_due:
            self._report_due = time.monotonic() + self._report_every
            self._notify(Notice("report", f"progress report: {progress_report(statuses)}"))
        self._show(statuses)

    def _end(self, run: Watched, failure: str | None) -> None:
        if failure is not None:
            self._look(run, "failed")
            log.error("%s: %s failed: %s", self._name, run, failure)
            # The cause stays here, since it quotes whatever the user's code raised or printed.
            self._send(Notice("failed", f"{run} failed", logging.ERROR, run))
            return
        self._look(run, "finished")
        record = read_optional(run.folder / "run.json") or {}
        if record.get("status") == "diverged":
            text = f"{run} diverged: {record['note']}"
            self._send(Notice("diverged", text, logging.WARNING, run))  # the stage logs it
        elif record.get("steps"):
            recent = self._statuses[run].recent_return
            score = "" if recent is None else f", recent training return {recent:.4g}"
            log.info("%s: %s finished at step %s%s", self._name, run, f"{record['steps']:,}", score)

    def _look(self, run: Watched, state: State) -> None:
        """One run's files may be unreadable, and the others are still followed."""
        read = partial(self._read, run, state)
        if not attempt(f"Following {run}", read, quiet=run in self._unreadable):
            self._unreadable.add(run)
            self._statuses[run] = Status(run, state)

    def _read(self, run: Watched, state: State) -> None:
        progress = read_progress(run) or self._seen[run]
        if progress and progress != self._seen[run]:
            self._seen[run] = progress
            self._pass_on(run, progress["messages"])
        elif state == "training":
            return
        self._statuses[run] = status = status_of(run, state, progress)
        for notice in self._milestones.of_run(run):
            self._notify(notice)
        if self._logs and not attempt("TensorBoard", partial(self._logs.follow, status)):
            self._logs = None
        if self.wandb:
            self.wandb.send(status)

    def _pass_on(self, run: Watched, messages: list[str]) -> None:
        """The list grows during an attempt, and starts anew with the next."""
        told = self._messages.get(run.folder, [])
        for message in messages[len(told) :] if messages[: len(told)] == told else messages:
            log.info("%s: %s: %s", self._name, run, message)
        self._messages[run.folder] = messages

    def _notify(self, notice: Notice) -> None:
        log.log(notice.level, "%s: %s", self._name, notice.text)
        self._send(notice)

    def _send(self, notice: Notice) -> None:
        for receiver in (self.webhook, self.wandb):
            if receiver:
                receiver.send(notice)


def _show(in_terminal: Show, activity: Activity, statuses: Sequence[Status]) -> None:
    """The dashboard takes its figures from here, and so agrees with the terminal."""
    in_terminal(statuses)
    states = {s.run.folder.name: s.state for s in statuses if s.state in ("training", "failed")}
    shown = {"headline": headline(statuses), "progress": round(share_done(statuses), 3)}
    activity.note(training=shown | {"states": states})


@contextmanager
def monitor(
    plan: Plan, runs: Sequence[Watched], home: Path, stored: Sequence[Status] = (), title: str = ""
) -> Iterator[Watcher]:
    """Show progress, notify and stream curves for the one or more `runs` that the block trains.

    The experiment's `stored` runs count as finished. `title` is that of the round, if any.
    """
    tracking = plan.experiment.tracking
    mode = wandb_mode(tracking)
    interrupted = True
    with ExitStack() as stack:
        activity = stack.enter_context(at_work(home, plan.name, plan.file))
        name = f"{plan.name}, {title}" if title else plan.name
        show = partial(_show, stack.enter_context(display(name)), activity)
        watcher = Watcher(plan, runs, home, show, stored, title)
        if mode == "online":
            stack.enter_context(wandb_environment(home, mode))
            watcher.wandb = live = LiveRuns(plan, home, runs[0])
            stack.callback(lambda: live.close(HASTY_WAIT if interrupted else WANDB_WAIT))
        if address := webhook_address(tracking):
            watcher.webhook = Webhook(address, plan.name)
            stack.callback(watcher.webhook.close)
        work = partial(attempt, "The progress display", watcher.follow)
        thread = threading.Thread(target=work, name="monitor", daemon=True)
        thread.start()
        try:
            yield watcher
            interrupted = False
        finally:
            watcher.stop()
            thread.join()
            watcher.conclude(interrupted)
