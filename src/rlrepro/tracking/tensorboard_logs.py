"""TensorBoard logs, in `tensorboard/NAME/ARM/[TASK/]SEED/` under the state folder.

Every writer starts a new event file from the run's first step and empties the one before, so
neither a resume nor a kill in the middle of a record doubles or drops a step.
"""

import io
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from rlrepro.experiments.plan import with_variant
from rlrepro.files import value_digest, write_atomically
from rlrepro.tracking.curves import Curves, Point, TestedRun
from rlrepro.tracking.status import Status, Watched

# Other writers put a host's name where ours have a label.
_OURS = re.compile(r"events\.out\.tfevents\.\d{19}\.(live|[0-9a-f]{16})")


def logs_folder(home: Path, experiment: str) -> Path:
    return home / "tensorboard" / with_variant(experiment)


class LiveLogs:
    """Appends the points of runs in training."""

    def __init__(self, home: Path, experiment: str) -> None:
        self._root = logs_folder(home, experiment)
        self._open: dict[Watched, tuple[Curves, Path]] = {}

    def follow(self, status: Status) -> None:
        run = status.run
        if run not in self._open:
            file = _start_file(self._root / run.id.path, "live", [])
            self._open[run] = Curves(run.folder), file
        curves, file = self._open.pop(run) if status.ended else self._open[run]
        if points := curves.rest() if status.state == "finished" else curves.before(status.step):
            with file.open("ab") as stream:
                stream.write(_records(map(_event, points)))


def publish_logs(home: Path, experiment: str, tested_runs: Sequence[TestedRun]) -> None:
    """Write the curves and test scores of exactly these runs, unless they are there already."""
    root = logs_folder(home, experiment)
    folders = {root / tested.id.path: tested for tested in tested_runs}
    for file in list(root.rglob("events.*")):
        if _OURS.fullmatch(file.name) and file.parent not in folders:
            file.unlink()
            with suppress(OSError):  # as far up as the folders are empty
                for parent in file.relative_to(root).parents[:-1]:
                    (root / parent).rmdir()
    for folder, tested in folders.items():
        label = value_digest([tested.record, tested.scores])[:16]
        if [file.suffix for file in _filled(folder)] != [f".{label}"]:
            test = Point(tested.record["steps"], tested.scores)
            _start_file(folder, label, [*Curves(tested.folder).rest(), test])


def _filled(folder: Path) -> list[Path]:
    return [f for f in folder.glob("events.*") if _OURS.fullmatch(f.name) and f.stat().st_size]


def _start_file(folder: Path, label: str, points: Sequence[Point]) -> Path:
    earlier = _filled(folder)
    file = folder / f"events.out.tfevents.{time.time_ns()}.{label}"
    opening = [
        Event(wall_time=time.time(), file_version="brain.Event:2"),
        # Makes a TensorBoard that is running forget what it read from the earlier file.
        Event(wall_time=time.time(), step=0, session_log=SessionLog(status=SessionLog.START)),
    ]
    # TensorBoard's Python loader stops following a run for good if a file that it reads vanishes,
    # so no name with "tfevents" in it is temporary, and earlier files stay.
    draft = folder / f"{label}.draft"
    write_atomically(draft, _records([*opening, *map(_event, points)]))
    draft.replace(file)
    for old in earlier:
        old.write_bytes(b"")
    return file


def _event(point: Point) -> Event:
    values = [Summary.Value(tag=name, simple_value=value) for name, value in point.values.items()]
    return Event(wall_time=time.time(), step=point.step, summary=Summary(value=values))


def _records(events: Iterable[Event]) -> bytes:
    buffer = io.BytesIO()
    writer = RecordWriter(buffer)
    for event in events:
        writer.write(event.SerializeToString())
    return buffer.getvalue()
