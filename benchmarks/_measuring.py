"""Processes under measurement, and the tables that report on them."""

import contextlib
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import psutil

from rlrepro.processes import Child
from rlrepro.training.pins import pins

ONE_THREAD = {name: value for name, value in pins().items() if name.endswith("THREADS")} | {
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
}


def has_avx512() -> bool:
    from llvmlite.binding import get_host_cpu_features

    return bool(get_host_cpu_features().get("avx512f"))


@dataclass
class Usage:
    wall: float = 0.0  # seconds
    cpu: float = 0.0  # seconds, of all descendants together
    peak: float = 0.0  # resident megabytes, of the largest


@contextlib.contextmanager
def watched(*roots: psutil.Process) -> Iterator[Usage]:
    """Sample the processes and their descendants ten times a second."""
    usage, done, spent = Usage(), threading.Event(), {}

    def sample() -> None:
        for root in roots:
            with contextlib.suppress(psutil.NoSuchProcess):
                for process in (root, *root.children(recursive=True)):
                    spent[process.pid] = sum(process.cpu_times()[:2])
                    usage.peak = max(usage.peak, process.memory_info().rss / 1e6)

    def keep_sampling() -> None:
        while not done.wait(0.1):
            sample()

    start, sampler = time.perf_counter(), threading.Thread(target=keep_sampling)
    sampler.start()
    try:
        yield usage
    finally:
        usage.wall = time.perf_counter() - start
        done.set()
        sampler.join()
        sample()
        usage.cpu = sum(spent.values())


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Keep this process, and those that it starts, to one core where the system can."""
    process = psutil.Process()
    if not hasattr(process, "cpu_affinity"):  # macOS
        yield
        return
    cores = process.cpu_affinity()
    process.cpu_affinity(cores[-1:])
    try:
        yield
    finally:
        process.cpu_affinity(cores)


class Contender(Child):
    """A class of `_contenders` in its own process, which stays up between its turns."""

    def __init__(self, kind: str, *args: Any, environ: dict[str, str] | None = None) -> None:
        super().__init__(f"_contenders:{kind}", *args, environ=ONE_THREAD | (environ or {}))
        self.receive()
        self.process = psutil.Process(self._process.pid)

    def __enter__(self) -> "Contender":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def measure(self, method: str, *args: Any) -> tuple[Any, float]:
        """The method's result, and the peak memory while it ran."""
        with watched(self.process) as usage:
            result = self.call(method, *args)
        return result, usage.peak


def run_together(*commands: Sequence[str], **options: Any) -> Usage:
    processes = [psutil.Popen(c, stdout=subprocess.DEVNULL, **options) for c in commands]
    with watched(*processes) as usage:
        statuses = [process.wait() for process in processes]
    if any(statuses):
        raise RuntimeError(f"{commands} ended with {statuses}")
    return usage


def show(title: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Print a Markdown table."""
    lines = [columns, ["---"] * len(columns), *rows]
    table = "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
    print(f"\n{title}\n\n{table}", flush=True)
