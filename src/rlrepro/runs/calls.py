"""What a worker process does for the train and evaluate stages."""

import copy
import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlrepro.environments.episode_rows import Row
from rlrepro.environments.randomness import seed_globals
from rlrepro.environments.supervision import STEP, environment_call, shared_counters
from rlrepro.errors import InputError, RunError
from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.imports import imported
from rlrepro.experiments.metrics import METRICS
from rlrepro.experiments.seeds import Stream, derive
from rlrepro.runs import certificate, checks, provenance, store
from rlrepro.runs.finished import FinishedRun
from rlrepro.runs.keys import Job
from rlrepro.training.logs import Logs

_NOTHING_LEARNED = {"status": "finished", "note": "", "exact": True, "steps": 0, "episodes": 0}
_NOTHING_LEARNED |= {"updates": 0, "weights": None, "best_step": None}


class CallServer:
    """The object that a worker process holds."""

    def __init__(self, counters_file: Path) -> None:
        environment_call.counters = shared_counters(counters_file)
        # A ragged last minibatch is legitimate, and the advice would repeat for every seed.
        warnings.filterwarnings("ignore", "You have specified a mini-batch size")

    def perform(self, function: str, args: tuple[Any, ...]) -> Any:
        environment_call.counters[STEP] = 0
        return imported(function)(*args)


def check(job: Job) -> None:
    """Build what the plan could not without torch, so that bad settings train nothing."""
    checks.check(job.settings, job.id.seed, job.source.settings if job.source else None)


def train_run(job: Job, folder: Path, origin: dict[str, Any]) -> dict[str, Any]:
    """Finish `job` in `folder`. If another command is at work on it, wait for that one."""
    with store.run_lock(folder):
        if record := store.finished(folder, job.key):
            return record
        if certificate.uncertified_digest() != job.depends_on.get("uncertified source"):
            raise RunError("rlrepro's source was changed while the command was at work; repeat it")
        sources = [source.confirmed() for source in job.sources]

        def require_planned_sources() -> None:
            for source in sources:
                source.require_untouched()

        if (folder / "run.json").exists():  # it is damaged
            store.set_aside(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "failure.json").unlink(missing_ok=True)
        with provenance.attempt(folder, job, origin):
            if isinstance(job.settings.agent, CommandSettings):
                from rlrepro.trainers import running

                summary = running.train(job.settings, job.id.seed, folder)
            elif job.settings.learns:
                from rlrepro.training.loop import train

                source = _source_folder(job, folder.parents[1])
                summary = train(job.settings, job.id.seed, folder, require_planned_sources, source)
            else:
                Logs(folder, {}).close()
                summary = _NOTHING_LEARNED
        require_planned_sources()
        store.seal(folder, job, summary)
        return summary


def _source_folder(job: Job, home: Path) -> Path | None:
    if job.source is None:
        return None
    folder, record = store.locate(home, job.source.key)
    if record is None:
        raise RunError(f"it starts from {job.source.id}, which has not finished")
    return folder


def play_and_score(run: FinishedRun, functions: Sequence[str]) -> tuple[list[Row], Row, list[Row]]:
    """A run's test episodes, and the scores and items that the functions under `scores` give."""
    test = [dict(row) for row in run.test]
    scores: Row = {}
    items: dict[int, Row] = {}
    measured = {column for row in test for column in row}
    for path in functions:
        seed_globals(derive(run.id.seed, Stream.TEST, env=2))
        numbers = _numbers_by_name(path, imported(path)(copy.deepcopy(run)))
        labels = _item_labels(path, numbers)
        for name, values in numbers.items():
            column = f"info.{name}"
            if name in METRICS or column in scores or (column in measured and values.ndim == 0):
                raise InputError(f"scores: {path} gives {name!r}, which is a metric already")
            for item, value in zip(labels, values.tolist() if values.ndim else (), strict=False):
                items.setdefault(item, {"item": item})[column] = value
            if column not in measured and values.size and np.isfinite(values).all():
                scores[column] = math.fsum(values.flat) / values.size
    return test, scores, list(items.values())


def _item_labels(path: str, numbers: dict[str, NDArray[np.float64]]) -> Sequence[int]:
    """Takes `item` out of `numbers`. Without it the items are numbered from 0."""
    sizes = {values.size for values in numbers.values() if values.ndim}
    if (named := numbers.pop("item", None)) is None:
        return range(max(sizes, default=0))
    whole = named.ndim == 1 and all(label.is_integer() for label in named.tolist())
    if not whole or len(np.unique(named)) < named.size or len(sizes) > 1:
        raise InputError(
            f"scores: {path} must give `item` as different whole numbers, one for each value of "
            "its other lists"
        )
    return [int(label) for label in named]


def _numbers_by_name(path: str, given: Any) -> dict[str, NDArray[np.float64]]:
    with suppress(AttributeError, TypeError, ValueError):
        arrays = {str(name): np.asarray(value) for name, value in given.items()}
        if all(array.ndim < 2 and array.dtype.kind in "biuf" for array in arrays.values()):
            return {name: array.astype(np.float64) for name, array in arrays.items()}
    raise InputError(f"scores: {path} must return numbers by name, not {given!r:.80}")
