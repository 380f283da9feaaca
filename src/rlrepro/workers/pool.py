"""Calls in parallel, on this machine's cores or on a cluster."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from rlrepro.errors import RunError
from rlrepro.experiments.plan import Plan
from rlrepro.experiments.settings import Settings
from rlrepro.processes import cores, expect_children
from rlrepro.training.pins import pins
from rlrepro.workers.supervisor import Call, Failure, Supervisor, call_for


class Pool(Protocol):
    def run(self, calls: Sequence[Call]) -> Iterator[tuple[int, Any]]:
        """Each call's place in `calls` with its result or `Failure`, as it finishes."""

    def width(self) -> int:
        """How many calls can run at once."""

    def close(self) -> None: ...


class LocalPool:
    def __init__(self, workers: int) -> None:
        self._threads, self._supervisor = ThreadPoolExecutor(workers), Supervisor(Path.cwd())
        self._workers = workers

    def width(self) -> int:
        return self._workers

    def run(self, calls: Sequence[Call]) -> Iterator[tuple[int, Any]]:
        places = {self._threads.submit(self._supervisor.perform, t): i for i, t in enumerate(calls)}
        for future in as_completed(places):
            yield places.pop(future), future.result()  # or every result would stay to the end

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._supervisor.kill()
        self._threads.shutdown()
        self._supervisor.close()


@contextmanager
def open_pool(
    plan: Plan, home: Path, workers: int | None = None, cluster: str | None = None
) -> Iterator[Pool]:
    """Workers start when they are first needed, and end with the block."""
    pool: Pool
    if address := cluster or plan.experiment.cluster:
        from rlrepro.workers.cluster import ClusterPool

        pool = ClusterPool(address, plan, home)
    else:
        pool = LocalPool(workers or cores())
    try:
        yield pool
    finally:
        pool.close()


def results_of(pool: Pool, calls: Sequence[Call], labels: Sequence[str], work: str) -> list[Any]:
    """Every call's result in order. No result is given if any call failed."""
    results = [result for _, result in sorted(pool.run(calls), key=lambda done: done[0])]
    failures = [
        f"  {label}: {result.message}"
        for label, result in zip(labels, results, strict=True)
        if isinstance(result, Failure)
    ]
    if failures:
        raise RunError("\n".join([f"{work} failed in {len(failures)} of {len(calls)}:", *failures]))
    return results


def expect(settings: Settings) -> None:
    """Begin the imports of the workers that will train an arm on this machine."""
    call = call_for(settings, "")
    if not (call.on_gpu or call.checkout):
        expect_children(pins(call.kernels), call.preload)
