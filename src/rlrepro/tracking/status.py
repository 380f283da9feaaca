"""How far the runs in the store have got, and how long the rest will take."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median
from typing import Any, Literal

from rlrepro.experiments.plan import RunId
from rlrepro.files import read_json
from rlrepro.formatting import on_task

State = Literal["waiting", "training", "interrupted", "finished", "failed"]


@dataclass(frozen=True)
class Watched:
    """A run and its folder in the store, which may not exist yet."""

    id: RunId
    folder: Path
    budget: int | None = field(default=None, compare=False)  # steps, where they are known

    def __str__(self) -> str:
        return str(self.id)

    @property
    def name(self) -> str:
        """`ARM/SEED`, or in a suite `ARM/TASK/SEED`."""
        return self.id.path.as_posix()


@dataclass(frozen=True)
class Status:
    run: Watched
    state: State = "waiting"
    step: int = 0
    progress: float = 0.0
    rate: float = 0.0  # steps/s
    recent_return: float | None = None

    @property
    def ended(self) -> bool:
        return self.state in ("finished", "failed")

    @property
    def baseline(self) -> bool:
        """Whether it is complete without a step, as the run of an arm that does not learn is."""
        return not self.step and (self.progress == 1 or self.state == "finished")

    @property
    def duration(self) -> float | None:
        """Seconds that the whole budget takes at the present rate."""
        return self.step / self.progress / self.rate if self.progress and self.rate else None

    @property
    def seconds_left(self) -> float | None:
        if self.state != "training" or self.duration is None:
            return None
        return self.duration * (1 - self.progress)


def read_optional(path: Path) -> Any:
    """A JSON file of the store, or None while it is absent or, on Windows, being replaced."""
    try:
        return read_json(path)
    except (FileNotFoundError, PermissionError):
        return None


def read_progress(run: Watched) -> dict[str, Any] | None:
    """It is not forced to the disk, so a power cut may leave it empty until the run goes on."""
    try:
        return read_optional(run.folder / "progress.json")
    except ValueError:
        return None


def status_of(run: Watched, state: State, progress: dict[str, Any] | None) -> Status:
    """`progress` is the content of the run's progress.json, if any."""
    if progress is None:
        return Status(run, state)
    recent = progress["return"] if math.isfinite(progress["return"] or 0) else None
    return Status(run, state, progress["step"], progress["progress"], progress["rate"], recent)


def share_done(statuses: Sequence[Status]) -> float:
    """Of the training. Counting scripted arms as done would start it far above zero."""
    learners = [status for status in statuses if not status.baseline]
    return fmean([1.0 if status.ended else status.progress for status in learners] or [1.0])


def seconds_left(statuses: Sequence[Status]) -> float | None:
    """Until all have ended, or None while nothing that trains has a measured speed.

    Each waiting run goes to the worker that is free first, and takes as long as the measured runs
    of its arm on its task. Without those, it has the speed of its task's runs, or else of all.
    """
    distinct = list({status.run.folder: status for status in statuses}.values())
    measured: dict[tuple[str, ...], list[Status]] = defaultdict(list)
    for status in distinct:
        if status.duration is not None:
            for kin in _kin(status):
                measured[kin].append(status)
    if not measured or not any(status.state == "training" for status in distinct):
        return None
    durations = {kin: median(s.duration or 0 for s in own) for kin, own in measured.items()}
    rates = {kin: median(s.rate for s in own) for kin, own in measured.items()}

    def work(status: Status) -> float:
        kin = next(kin for kin in _kin(status) if kin in measured)
        budget = status.run.budget if len(kin) < 2 else None
        whole = status.duration or (budget / rates[kin] if budget else durations[kin])
        return whole * (1 - status.progress)

    workers = sorted(work(status) for status in distinct if status.state == "training")
    for status in distinct:
        if status.state == "waiting":
            heapq.heapreplace(workers, workers[0] + work(status))
    return max(workers)


def _kin(status: Status) -> list[tuple[str, ...]]:
    """The groups whose speed tells most of a run's, the closest first."""
    return [status.run.id[:2], (status.run.id.task,), ()]


def in_words(seconds: float) -> str:
    """A duration, no more exactly than an estimate deserves.

    >>> [in_words(seconds) for seconds in (0.2, 59.7, 200, 4000)]
    ['0 s', '1 min 0 s', '3 min 20 s', '1 h 6 min']
    """
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def finished_count(states: Sequence[State]) -> str:
    return f"{states.count('finished')} of {len(states)} run{'s' * (len(states) != 1)} finished"


def headline(statuses: Sequence[Status]) -> str:
    """Such as `40%, 3 of 10 runs finished, 2 training, about 1 min 5 s left`."""
    states = [status.state for status in statuses]
    parts = [f"{int(100 * share_done(statuses))}%", finished_count(states)]
    others: tuple[State, ...] = ("training", "interrupted", "failed")
    parts += [f"{states.count(state)} {state}" for state in others if state in states]
    if (left := seconds_left(statuses)) is not None:
        parts.append(f"about {in_words(left)} left")
    return ", ".join(parts)


def progress_report(statuses: Sequence[Status]) -> str:
    """The headline, and a line for each arm on each task."""
    arms = defaultdict(list)
    for status in statuses:
        arms[on_task(*status.run.id[:2])].append(status)
    lines = [headline(statuses)]
    for arm, own in arms.items():
        line = f"  {arm}: {int(100 * share_done(own))}%, {sum(s.step for s in own):,} steps"
        if returns := [s.recent_return for s in own if s.recent_return is not None]:
            line += f", recent training return {fmean(returns):.4g}"
        if len(returns) > 1:
            line += f" ({min(returns):.4g} to {max(returns):.4g} over {len(returns)} seeds)"
        lines.append(line)
    return "\n".join(lines)
