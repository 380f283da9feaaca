"""The state of an unfinished run, written atomically and checked when it is read.

`STEP.ckpt` holds a title with the format's number, a digest of the rest, a line of JSON that says
where the large arrays are, and a pickle of all else. That pickle holds plain data, and names none
of rlrepro's classes or modules.
"""

import hashlib
import json
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from rlrepro.errors import InputError
from rlrepro.files import write_atomically
from rlrepro.training import blocks
from rlrepro.training.blocks import Block, DamagedError, Stored
from rlrepro.training.logs import log_file
from rlrepro.training.schedules import Clock

_TITLE = b"rlrepro checkpoint "
FORMAT = 3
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
    engine: Any
    generators: dict[str, Any]
    log_sizes: dict[str, int]


def newest_first(run: Path) -> list[Path]:
    numbered = (file for file in (run / "checkpoints").glob("*.ckpt") if file.stem.isdecimal())
    return sorted(numbered, key=lambda file: int(file.stem), reverse=True)


def checked(file: Path) -> tuple[int, bytes]:
    """A checkpoint's format, and what follows its digest."""
    title, _, content = file.read_bytes().partition(b"\n")
    version, digest, payload = title.removeprefix(_TITLE), content[:32], content[32:]
    if not version.isdigit() or hashlib.sha256(payload).digest() != digest:
        raise DamagedError(file)
    if int(version) > FORMAT:
        raise InputError(f"{file} has format {int(version)}; upgrade rlrepro to read it")
    return int(version), payload


def parts(payload: bytes) -> tuple[list[Stored], bytes]:
    """Where a checkpoint's large arrays are, and the pickle that refers to them."""
    index, _, pickled = payload.partition(b"\n")
    arrays = [Stored(size, [b and Block(*b) for b in held]) for size, held in json.loads(index)]
    return arrays, pickled


def _opened(file: Path) -> tuple[list[Stored], bytes]:
    version, payload = checked(file)
    if version != FORMAT:
        raise DamagedError(file)
    return parts(payload)


def _arrays_in(files: list[Path]) -> list[Stored]:
    arrays = []
    for file in files:
        with suppress(DamagedError):  # nothing will resume from it
            arrays += _opened(file)[0]
    return arrays


def write(
    file: Path, content: dict[str, Any], new_blocks: Path, earlier: list[Stored]
) -> list[Stored]:
    """Large arrays, such as a replay buffer's, are not copied, and only their news is written."""
    large = []

    def is_small(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < blocks.BLOCK:
            return True
        large.append(np.frombuffer(buffer.raw(), np.uint8))
        return False

    pickled = cloudpickle.dumps(content, protocol=5, buffer_callback=is_small)
    stored = blocks.write_blocks(new_blocks, large, earlier) if large else []
    payload = json.dumps(stored).encode() + b"\n" + pickled
    write_atomically(
        file, b"%s%d\n%s%s" % (_TITLE, FORMAT, hashlib.sha256(payload).digest(), payload)
    )
    return stored


def save(run: Path, checkpoint: Checkpoint) -> None:
    """Write it, and remove all but the newest few."""
    file = run / "checkpoints" / f"{checkpoint.state.clock.step}.ckpt"
    file.parent.mkdir(exist_ok=True)
    content = vars(checkpoint) | {"state": asdict(checkpoint.state)}
    earlier = _arrays_in(newest_first(run)[: KEPT - 1])
    stored = write(file, content, file.with_suffix(blocks.SUFFIX), earlier)
    for old in newest_first(run)[KEPT:]:
        old.unlink()
    needed = {block.file for block in blocks.blocks_of(stored + earlier)}
    for old in file.parent.glob(f"*{blocks.SUFFIX}"):
        if old.name not in needed:
            old.unlink()


def _loaded(file: Path) -> Checkpoint:
    arrays, pickled = _opened(file)
    content = pickle.loads(pickled, buffers=[blocks.read_blocks(file.parent, a) for a in arrays])
    state = content.pop("state")
    clock, best = Clock(**state.pop("clock")), state.pop("best")
    return Checkpoint(RunState(clock, best=best and Best(**best), **state), **content)


def latest(run: Path, say: Callable[[str], None]) -> Checkpoint | None:
    """The newest sound checkpoint. Damaged ones are named and removed."""
    for file in newest_first(run):
        try:
            checkpoint = _loaded(file)
        except DamagedError as error:
            where = "" if error.args[0] == file else f" in {error.args[0].name}"
            say(f"checkpoint {file} is damaged{where}; going back to the one before it")
        else:
            logs = {log_file(run, name): size for name, size in checkpoint.log_sizes.items()}
            if all(log.exists() and log.stat().st_size >= size for log, size in logs.items()):
                return checkpoint
            say(f"the logs end before checkpoint {file}; going back to the one before it")
            del checkpoint  # or two replay buffers would be in memory
        file.unlink()
    return None
