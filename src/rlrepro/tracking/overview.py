"""What the dashboard shows: each experiment's command, stages and runs at this moment."""

import json
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

from rlrepro.experiments.plan import Folders
from rlrepro.files import Json, value_digest
from rlrepro.results.loading import PALETTE
from rlrepro.store.requests import remembered
from rlrepro.tracking.activity import activities
from rlrepro.tracking.live_diagnosis import diagnosis_of
from rlrepro.tracking.status import (
    RunSnapshot,
    Status,
    headline,
    in_words,
    share_done,
    snapshot_of,
    unreadable,
    will_train,
)

READING_TIME = 1.0  # seconds of reading logs per request; the rest waits for the next one
READING_SHARE = 0.05  # of the time, at most, goes to reading one run's logs again


@dataclass(frozen=True)
class Reading:
    """What a run's logs showed when they were last read."""

    stamp: object = None
    due: float = 0.0  # monotonic seconds
    view: Json = field(default_factory=lambda: {"curve": [], "health": None, "alerts": []})


@dataclass(frozen=True)
class Followed:
    request: Json  # its `name`, `file`, and since format 2 its `out`
    command: Json | None
    runs: list[RunSnapshot]

    @property
    def last_seen(self) -> float:
        return max([(self.command or {}).get("started", 0.0), *(run.time for run in self.runs)])


class Overview:
    """Reads the store and never writes to it."""

    def __init__(self, home: Path, out: Path, name: str | None = None) -> None:
        self._home, self._out, self._name = home, out, name
        self._readings: dict[Path, Reading] = defaultdict(Reading)
        self._lock = threading.Lock()

    def snapshot(self) -> Json:
        """Every experiment, with the one that was at work most recently first."""
        with self._lock:
            deadline = time.monotonic() + READING_TIME
            followed = sorted(self._followed(), key=lambda one: -one.last_seen)
            everything = [run for one in followed for run in one.runs]
            for run in sorted(everything, key=lambda run: self._readings[run.folder].due):
                if time.monotonic() < deadline:
                    self._refresh(run)
            return {"format": 1, "experiments": list(map(self._experiment, followed))}

    def report_folder(self, wanted: str) -> Path | None:
        """Of the experiment with this id."""
        requests = (request for request, _ in self._paired(activities(self._home)))
        return next((self._report(request) for request in requests if _id(request) == wanted), None)

    def _report(self, request: Json) -> Path:
        return Folders(Path(request.get("out") or self._out), request["name"]).report

    def _paired(self, commands: list[Json]) -> list[tuple[Json, Json | None]]:
        """Each request with its last command. A command may not have asked for runs yet."""
        requests = list(remembered(self._home))
        requests += [
            command | {"runs": []}
            for command in commands
            if command["outcome"] != "finished" and not any(_is_of(command, r) for r in requests)
        ]
        ranked = sorted(commands, key=lambda c: (c["outcome"] != "working", -c["started"]))
        return [
            (request, next((command for command in ranked if _is_of(command, request)), None))
            for request in requests
            if self._name in (None, request["name"])
        ]

    def _followed(self) -> list[Followed]:
        commands = activities(self._home)
        live = {
            folder: state
            for command in commands
            if will_train(command) and command["training"]
            for folder, state in command["training"]["states"].items()
        }
        return [
            Followed(
                request,
                command,
                [snapshot_of(self._home, e, command, live) for e in request["runs"]],
            )
            for request, command in self._paired(commands)
        ]

    def _refresh(self, run: RunSnapshot) -> None:
        last, start = self._readings[run.folder], time.monotonic()
        stamp = (run.time, run.status.state)
        if not run.time and not run.record and run.status.state == "waiting":
            self._readings[run.folder] = Reading(stamp)
        elif stamp != last.stamp and (start >= last.due or run.status.ended):
            try:
                view = diagnosis_of(run)
            except json.JSONDecodeError as error:
                view = last.view | {"alerts": [unreadable(run.folder, error)]}
            due = start + (time.monotonic() - start) / READING_SHARE
            self._readings[run.folder] = Reading(stamp, due, view)

    def _experiment(self, followed: Followed) -> Json:
        request, command = followed.request, followed.command
        statuses = [run.status for run in followed.runs]
        figures = {"headline": headline(statuses), "progress": share_done(statuses)}
        if command and will_train(command) and command["training"]:
            figures = {name: command["training"][name] for name in figures}
        elif not statuses:
            figures = {"headline": "no run has started", "progress": 0.0}
        arms = dict.fromkeys(status.run.id.arm for status in statuses)
        has_report = (self._report(request) / "index.html").is_file()
        stages = _stages(command) if command else []
        stale = any(s["state"] != "done" for s in stages if s["name"] != "publish")
        return {
            "id": _id(request),
            "name": request["name"],
            "file": request["file"],
            **figures,
            "state": command and command["outcome"],
            "stages": stages,
            "advice": _advice(command, statuses) if command else "",
            "report": f"reports/{_id(request)}/index.html" if has_report else None,
            "report_is_earlier": stale or not all(status.ended for status in statuses),
            "colours": dict(zip(arms, cycle(PALETTE), strict=False)),
            "runs": list(map(self._run, followed.runs)),
        }

    def _run(self, run: RunSnapshot) -> Json:
        status, view = run.status, self._readings[run.folder].view
        return {
            **view,
            **status.run.id._asdict(),
            "state": run.record.get("status", status.state),
            "step": status.step,
            "progress": 1.0 if run.record else 0.0 if status.baseline else status.progress,
            "rate": (status.rate or None) if status.state == "training" else None,
            "return": status.recent_return,
            "left": None if status.seconds_left is None else in_words(status.seconds_left),
            "health": None if status.state == "failed" else view["health"],
            "alerts": [*run.alerts, *view["alerts"]],
        }


def _id(request: Json) -> str:
    return value_digest([request.get(key) for key in ("name", "file", "out")])[:12]


def _is_of(command: Json, request: Json) -> bool:
    outs = {command["out"], request.get("out")} - {None}
    return all(command[key] == request[key] for key in ("name", "file")) and len(outs) < 2


def _stages(command: Json) -> list[Json]:
    """Each of the command's stages, as `done`, `waiting`, or the command's own outcome."""
    names, reached = command["stages"], command["stages"].index(command["stage"])
    last = "done" if command["outcome"] == "finished" else command["outcome"]
    states = ["done"] * reached + [last] + ["waiting"] * (len(names) - reached - 1)
    return [{"name": name, "state": state} for name, state in zip(names, states, strict=True)]


def _advice(command: Json, statuses: list[Status]) -> str:
    kept = "Repeat it: finished runs are kept, and the others continue from their last checkpoints."
    if command["outcome"] == "interrupted":
        return f"The command was interrupted during {command['stage']}. {kept}"
    if command["outcome"] == "failed":
        return f"The command failed during {command['stage']}: {command['message']}"
    if any(status.state == "interrupted" for status in statuses):
        return f"An earlier command was interrupted while it trained. {kept}"
    return ""
