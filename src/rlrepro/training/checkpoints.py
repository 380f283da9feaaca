"""The state of an unfinished run, written atomically and checked when it is read."""

import hashlib
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle

from rlrepro.agents.schedules import Clock
from rlrepro.files import write_atomically
from rlrepro.training.logs import log_file

_HEADER = b"rlrepro checkpoint 1\n"
KEPT = 2


@dataclass
class Best:
    score: float
    step: int
    files: dict[str, bytes]


@dataclass
class RunState:
    """What the loop itself remembers."""

    clock: Clock = field(default_factory=Clock)
    marks: dict[str, int] = field(default_factory=dict)  # intervals passed, by periodic job
    validated: int | None = None  # the step of the last validation
    best: Best | None = None
    recent_returns: list[float] = field(default_factory=list)
    exact: bool = True


@dataclass(frozen=True)
class Checkpoint:
    state: RunState
    envs: Any
    engine: bytes
    generators: dict[str, Any]
    log_sizes: dict[str, int]


def _newest_first(run: Path) -> list[Path]:
    return sorted((run / "checkpoints").glob("*.ckpt"), key=lambda f: int(f.stem), reverse=True)


def save(run: Path, checkpoint: Checkpoint) -> None:
    payload = cloudpickle.dumps(checkpoint)
    file = run / "checkpoints" / f"{checkpoint.state.clock.step}.ckpt"
    write_atomically(file, _HEADER + hashlib.sha256(payload).digest() + payload)
    for old in _newest_first(run)[KEPT:]:
        old.unlink()


def latest(run: Path, say: Callable[[str], None]) -> Checkpoint | None:
    """The newest sound checkpoint. Damaged ones are named and removed."""
    for file in _newest_first(run):
        content = file.read_bytes().removeprefix(_HEADER)
        digest, payload = content[:32], content[32:]
        if hashlib.sha256(payload).digest() != digest:
            say(f"checkpoint {file} is damaged; going back to the one before it")
        else:
            checkpoint: Checkpoint = pickle.loads(payload)
            logs = {log_file(run, name): size for name, size in checkpoint.log_sizes.items()}
            if all(log.exists() and log.stat().st_size >= size for log, size in logs.items()):
                return checkpoint
            say(f"the logs end before checkpoint {file}; going back to the one before it")
        file.unlink()
    return None
