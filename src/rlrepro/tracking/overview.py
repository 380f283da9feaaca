"""What the dashboard shows: each experiment's command, stages and runs at this moment."""

import csv
import json
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

from rlrepro.experiments.plan import Folders, RunId
from rlrepro.files import Json, value_digest
from rlrepro.results.colours import ON_DARK
from rlrepro.results.loading import PALETTE
from rlrepro.store.requests import remembered
from rlrepro.tracking.activity import activities
from rlrepro.tracking.snapshots import (
    RunSnapshot,
    diagnosis_of,
    snapshot_of,
    unreadable,
    will_train,
)
from rlrepro.tracking.status import Status, headline, in_words, share_done

READING_TIME = 1.0  # seconds of reading logs per request; the rest waits for the next one
AFTER_PLAN = 120.0  # seconds for which an experiment that is only planned is shown
READING_SHARE = 0.05  # of the time, at most, goes to reading one run's logs again


@dataclass(frozen=True)
class Reading:
    """What a run's logs showed when they were last read."""

    stamp: object = None
    due: float = 0.0  # monotonic seconds
    view: Json = field(default_factory=lambda: {"curve": [], "health": None, "alerts": []})


@dataclass(frozen=True)
class Followed:
    request: Json  # or the command's record, until it has asked for runs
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
        return next((self._folders(r).report for r in requests if _id(r) == wanted), None)

    def _folders(self, request: Json) -> Folders:
        return Folders(Path(request.get("out") or self._out), request["name"])

    def _paired(self, commands: list[Json]) -> list[tuple[Json, Json | None]]:
        """Each request with its last command. A command may not have asked for runs yet."""
        requests = [request | (request.get("furthest") or {}) for request in remembered(self._home)]
        requests += [
            command | {"runs": []}
            for command in commands
            if _may_go_on(command) and not any(_is_of(command, r) for r in requests)
        ]
        ranked = sorted(commands, key=lambda c: (c["outcome"] != "working", -c["started"]))
        return [
            (request, next((command for command in ranked if _is_of(command, request)), None))
            for request in requests
            if self._name in (None, request["name"], request["name"].removesuffix("-search"))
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
        told = command["training"] if command and will_train(command) else None
        if told and "training" in told["states"].values():  # else it may be of the round before
            figures = {name: told[name] for name in figures}
        elif not statuses:
            figures = {"headline": "no run has started", "progress": 0.0}
        arms = dict.fromkeys(status.run.id.arm for status in statuses)
        folders = self._folders(request)
        has_report = (folders.report / "index.html").is_file()
        stages = _stages(command) if command else []
        stale = any(s["state"] != "done" for s in stages if s["name"] != "publish")
        stale |= bool(command and command.get("asked") != command.get("reported"))
        return {
            "id": _id(request),
            "name": request["name"],
            "file": request["file"],
            **figures,
            "state": command and command["outcome"],
            "stages": stages,
            "advice": _advice(command, statuses) if command else "",
            "report": f"reports/{_id(request)}/index.html" if has_report else None,
            "report_is_earlier": has_report and (stale or not _are_tested(followed.runs, folders)),
            "round": request.get("round"),
            "colours": dict(zip(arms, cycle(PALETTE), strict=False)),
            "dark_colours": dict(zip(arms, cycle(ON_DARK.values()), strict=False)),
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


def _may_go_on(command: Json) -> bool:
    """Under DVC, `plan` has finished a moment before `train` starts."""
    just_planned = command["stage"] == "plan" and time.time() < command["started"] + AFTER_PLAN
    return bool(command["outcome"] != "finished" or just_planned)


def _is_of(command: Json, request: Json) -> bool:
    outs = {command["out"], request.get("out")} - {None}
    return all(command[key] == request[key] for key in ("name", "file")) and len(outs) < 2


def _are_tested(runs: list[RunSnapshot], folders: Folders) -> bool:
    """Whether the results are those of these very runs."""
    try:
        with (folders.results / "runs.csv").open(encoding="utf-8", newline="") as file:
            tested = {RunId.of_row(row): row["weights"] for row in csv.DictReader(file)}
    except (OSError, KeyError):
        return False
    # Runs that others only start from are not tested.
    return all(
        run.record and tested[run.status.run.id] == (run.record.get("weights") or "")
        for run in runs
        if run.status.run.id in tested or not run.record
    )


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
