"""Lets a supervisor see, from another process, that a call into an environment does not return.

Two integers in a shared file: a count of entries and exits, odd while inside, and the step.
"""

import mmap
import traceback
from pathlib import Path
from types import FrameType, TracebackType

from rlrepro.errors import EnvironmentFaultError, InputError, RunError

SIZE = 16
CALLS, STEP = 0, 1
# A compiled simulator's code leaves no frame of its own, so its callers stand for it.
_ENVIRONMENTS = ("rlrepro.studies.", "rlrepro.training.environments.compiled")


def shared_counters(path: Path) -> memoryview:
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), SIZE)).cast("q")


def _is_the_harness(frame: FrameType) -> bool:
    """Or NumPy, which it calls."""
    module = frame.f_globals.get("__name__", "")
    return module.startswith(("rlrepro.", "numpy.")) and not module.startswith(_ENVIRONMENTS)


class EnvironmentCall:
    """Wraps each call into an environment, and blames the environment for what its code raises."""

    def __init__(self) -> None:
        self.counters = memoryview(bytearray(SIZE)).cast("q")

    def __enter__(self) -> None:
        self.counters[CALLS] += 1

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.counters[CALLS] += 1
        if error is None or isinstance(error, KeyboardInterrupt | InputError | RunError):
            return
        if all(_is_the_harness(frame) for frame, _ in traceback.walk_tb(trace)):
            return
        raise EnvironmentFaultError(
            f"the environment raised {type(error).__name__}: {error}"
        ) from error


environment_call = EnvironmentCall()
