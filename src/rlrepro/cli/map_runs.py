"""A user's function, called in worker processes: on finished runs, or on items of any kind."""

import logging
import os
import pickle
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from rlrepro.cli.evaluate import finished_runs
from rlrepro.errors import InputError, RunError
from rlrepro.experiments.plan import RunId, state_folder
from rlrepro.experiments.seeds import Stream, derive
from rlrepro.planning.planner import make_plan
from rlrepro.planning.tuning import as_trained
from rlrepro.results.testing import FinishedRun
from rlrepro.training.environments.randomness import seed_globals
from rlrepro.workers.devices import with_devices
from rlrepro.workers.pool import LocalPool, Pool, cores, open_pool
from rlrepro.workers.supervisor import Call, Failure, call_for

log = logging.getLogger(__name__)
Item = TypeVar("Item")
Result = TypeVar("Result")
STALL_TIMEOUT = 600.0  # seconds, for one call to an environment that the harness plays
PROGRESS_EVERY = 50  # calls


def _packed(function: Callable[..., Any]) -> bytes:
    """By value where it has no import path, as in a notebook or a script."""
    if not callable(function):
        raise InputError(f"give a function first, not {function!r:.80}")
    try:
        return bytes(cloudpickle.dumps(function))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"{_name(function)} cannot be sent to a worker ({error}); make that object inside it"
        ) from None


def _name(function: Callable[..., Any]) -> str:
    return str(getattr(getattr(function, "func", function), "__name__", "the function"))


def apply(function: bytes, item: bytes) -> bytes:
    """The worker's side."""
    return bytes(cloudpickle.dumps(pickle.loads(function)(pickle.loads(item))))


def apply_to_run(function: bytes, run: FinishedRun) -> bytes:
    """The worker's side. Its global generators must not depend on the calls that it made before."""
    unpacked = pickle.loads(function)
    seed_globals(derive(run.id.seed, Stream.TEST, env=2))
    return bytes(cloudpickle.dumps(unpacked(run)))


def _results(pool: Pool, calls: Sequence[Call], labels: Sequence[str], name: str) -> list[Any]:
    """In order. If every failure was an `InputError`, so is the one raised here."""
    results: dict[int, Any] = {}
    for place, result in pool.run(calls):
        results[place] = result
        if len(results) % PROGRESS_EVERY == 0:
            log.info("%d of %d done.", len(results), len(calls))
    ordered = [results[place] for place in range(len(calls))]
    failed = [pair for pair in zip(labels, ordered, strict=True) if isinstance(pair[1], Failure)]
    if failed:
        lines = [f"  {label}: {failure.message}" for label, failure in failed]
        kind = InputError if all(failure.bad_input for _, failure in failed) else RunError
        error = kind("\n".join([f"{name} failed in {len(failed)} of {len(calls)}:", *lines]))
        error.add_note(failed[0][1].details)  # the first one's traceback
        raise error
    return [pickle.loads(result) for result in ordered]


def map_in_workers(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    workers: int | None = None,
    label: Callable[[Item], str] = str,
) -> list[Result]:
    """`function` of each item, in order, from processes with the numeric settings of training.

    If any call fails, the error gives the `label` of each item that did, and why.
    """
    packed = _packed(function)
    calls = [
        Call(f"{__name__}:apply", (packed, cloudpickle.dumps(item)), STALL_TIMEOUT)
        for item in items
    ]
    with closing(LocalPool(workers or cores())) as pool:
        return _results(pool, calls, [*map(label, items)], _name(function))


def map_runs(
    function: Callable[[FinishedRun], Result],
    path: str | os.PathLike[str],
    overrides: Sequence[str] = (),
    out: str | os.PathLike[str] = ".",
    *,
    workers: int | None = None,
) -> dict[RunId, Result]:
    """`function` of every finished run of the experiment in `path`, by (arm, task, seed).

    The calls run in parallel, where and as the test episodes do. Raises `RunError` if a run is
    missing or is not the one that the file describes, and if a call fails.
    """
    packed, folder = _packed(function), Path(out)
    changes = [overrides] if isinstance(overrides, str) else list(overrides)
    plan = with_devices(as_trained(make_plan(Path(path), changes, folder), folder), folder)
    runs = finished_runs(plan, folder)
    calls = [call_for(run.settings, f"{__name__}:apply_to_run", packed, run) for run in runs]
    with open_pool(plan, state_folder(folder), workers) as pool:
        results = _results(pool, calls, [str(run.id) for run in runs], _name(function))
    return {run.id: result for run, result in zip(runs, results, strict=True)}
