"""Which command is at work on an experiment, on which stage, and whether it is still alive.

A command keeps a record in `activity/` under the state folder, and holds a lock beside it. The
system frees the lock however the command ends, so a record that is unfinished and unlocked is that
of a command that was killed.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from rlrepro.experiments.secrets import masked
from rlrepro.files import Json, read_versioned, value_digest, write_json
from rlrepro.store.requests import portable

STAGES = ("plan", "train", "evaluate", "render", "report", "publish")
_current: ContextVar["Activity | None"] = ContextVar("activity", default=None)


class Activity:
    """A command's record. Its `outcome` is `working`, `finished`, `failed` or `interrupted`."""

    def __init__(self, file: Path, record: Json) -> None:
        self._file, self._record, self._turn = file, record, threading.Lock()

    def begin(self, stage: str) -> None:
        self.note(stage=stage)

    def reported(self) -> None:
        """The report now answers whatever `train` was last `asked`."""
        self.note(reported=self._record["asked"])

    def note(self, **changes: Any) -> None:
        with self._turn, suppress(OSError):  # a full disk is for the stages to report
            if any(self._record.get(name) != value for name, value in changes.items()):
                self._record |= changes
                write_json(self._file, self._record)


@contextmanager
def at_work(
    home: Path,
    name: str,
    file: Path,
    out: Path | None = None,
    stages: Sequence[str] = ("train",),
    fresh: bool = False,
) -> Iterator[Activity]:
    """Keep the record of the block. Within another such block, give that one's."""
    if outer := _current.get():
        yield outer
        return
    where = {"file": portable(home, file), "out": out and portable(home, out)}
    path = home / "activity" / f"{name}-{value_digest(where)[:8]}.json"
    record = {"format": 1, "name": name, **where, "fresh": fresh}
    record |= {"stage": stages[0], "training": None} | _carried_over(path, stages)
    activity = Activity(path, record)
    with ExitStack() as stack:
        with suppress(OSError):  # a read-only folder; or a twin, after the timeout
            stack.enter_context(FileLock(path.with_suffix(".lock"), timeout=2))
        stack.callback(_current.reset, _current.set(activity))
        activity.note(outcome="working", started=time.time())
        try:
            yield activity
        except Exception as error:
            activity.note(outcome="failed", message=masked(str(error)) or type(error).__name__)
            raise
        except BaseException:
            activity.note(outcome="interrupted")
            raise
        activity.note(outcome="finished")


def _carried_over(path: Path, stages: Sequence[str]) -> Json:
    """From the command before. Under DVC each stage is a command, and they show as one."""
    last: Json = {}
    with suppress(OSError, ValueError):
        last = read_versioned(path)
    before = STAGES[: STAGES.index(stages[0])] if stages[0] in STAGES else ()
    done = last["stages"] if last.get("outcome") == "finished" else []
    kept = {key: last.get(key) for key in ("asked", "reported")}
    return kept | {"stages": [*(stage for stage in done if stage in before), *stages]}


def activities(home: Path) -> list[Json]:
    """The last command's record for each experiment, with whole paths and its true outcome."""
    records = []
    for path in sorted((home / "activity").glob("[!.]*.json")):
        with suppress(FileNotFoundError, PermissionError):  # Windows, while it is replaced
            record = read_versioned(path)
            if record["outcome"] == "working":
                with (
                    suppress(Timeout, PermissionError),
                    FileLock(path.with_suffix(".lock"), timeout=0),
                ):
                    record = read_versioned(path)  # it may have ended just now
                    record["outcome"] = record["outcome"].replace("working", "interrupted")
            paths = {key: record[key] and str(home.parent / record[key]) for key in ("file", "out")}
            records.append(record | paths)
    return records
