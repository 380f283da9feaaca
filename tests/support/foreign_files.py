"""Files as other tools write them, and the scores that `compare` reads from them."""

import re
import shlex

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from rlrepro.results.readers.discovery import read_paths
from rlrepro.results.readers.foreign_runs import numbered
from rlrepro.results.readers.hints import parse_hints


def read(*paths, **hints):
    listed = {
        name: [hints.pop(name)]
        for name in ("column", "row", "where")
        if isinstance(hints.get(name), str)
    }
    return read_paths(list(map(str, paths)), parse_hints(**hints, **listed))


def scores(*paths, **hints):
    """By arm, or by `ARM on TASK`."""
    by_arm = {}
    for name, run in numbered(read(*paths, **hints).runs).items():
        by_arm.setdefault(" on ".join(filter(None, name[:2])), []).append(run.score)
    return by_arm


def advised(message, flag, nth=0):
    """The value that a message gives this option, copied as it stands, for `read`."""
    (value,) = shlex.split(re.findall(rf"{flag} ('[^']*'|[^\s,;]+)", str(message))[nth])
    return {flag[2:]: int(value) if value.isdecimal() else value}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def monitor(path, returns, start=1.5, env="Made-v0"):
    rows = "".join(f"{value},100,{time + 0.5}\n" for time, value in enumerate(returns))
    return write(path, f'#{{"t_start": {start}, "env_id": "{env}"}}\nr,l,t\n' + rows)


def events(folder, scalars):
    """By tag: values, which are logged 100 steps apart, or pairs of a step and a value."""
    writer = EventFileWriter(str(folder))
    for tag, values in scalars.items():
        for number, point in enumerate(values, 1):
            step, value = point if isinstance(point, tuple) else (100 * number, point)
            summary = Summary(value=[Summary.Value(tag=tag, simple_value=value)])
            writer.add_event(Event(step=step, summary=summary))
    writer.close()
