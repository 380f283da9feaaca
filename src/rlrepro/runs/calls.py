"""What a worker process does for the train and evaluate stages."""

import copy
import logging
import math
import shutil
import tempfile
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
from rlrepro.errors import InputError, RunError, SpentError
from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.imports import imported
from rlrepro.experiments.metrics import METRICS
from rlrepro.experiments.seeds import Stream, derive
from rlrepro.reads import lists
from rlrepro.reads.recording import Known, Recording, in_project, recorder
from rlrepro.runs import certificate, checks, provenance, store
from rlrepro.runs.finished import FinishedRun
from rlrepro.runs.keys import Job
from rlrepro.training.logs import Logs

log = logging.getLogger(__name__)
_NOTHING_LEARNED = {"status": "finished", "note": "", "exact": True, "steps": 0, "episodes": 0}
_NOTHING_LEARNED |= {"updates": 0, "weights": None, "best_step": None}


class CallServer:
    """The object that a worker process holds."""

    def __init__(self, counters_file: Path) -> None:
        environment_call.counters = shared_counters(counters_file)
        # A ragged last minibatch is legitimate, and the advice would repeat for every seed.
        warnings.filterwarnings("ignore", "You have specified a mini-batch size")
        self._recorder = recorder()

    def perform(self, function: str, args: tuple[Any, ...]) -> Any:
        environment_call.counters[STEP] = 0
        try:
            return imported(function)(*args)
        except Exception as error:
            if self._recorder.may_have_caused(error) and not environment_call.counters[STEP]:
                raise SpentError from error
            raise


def check(job: Job) -> None:
    """Build what the plan could not without torch, so that bad settings train nothing."""
    checks.check(job.settings, job.id.seed, job.source.settings if job.source else None)


def train_run(job: Job, folder: Path, origin: dict[str, Any]) -> dict[str, Any]:
    """Finish `job` in `folder`. If another command is at work on it, wait for that one."""
    with store.run_lock(folder):
        if record := store.finished(folder, job.key):
            if not store.changed_reads(record):
                return record
            store.shelve(folder)
        if certificate.uncertified_digest() != job.depends_on.get("uncertified source"):
            raise RunError("rlrepro's source was changed while the command was at work; repeat it")
        sources = [source.confirmed() for source in job.sources]

        known = Known(job.sources, frozenset(job.depends_on["libraries"]))
        recording = Recording(folder, job.settings, job.id.seed, known, (folder.parent,))

        def before_saving() -> None:
            for source in sources:
                source.require_untouched()
            recording.settle()

        if (folder / "run.json").exists():  # it is damaged
            store.set_aside(folder)
        if edited := recording.resume():
            _start_again(folder, edited)
        folder.mkdir(parents=True, exist_ok=True)
        source, inherited = _source(job, folder.parents[1])
        (folder / "failure.json").unlink(missing_ok=True)
        with provenance.attempt(folder, job, origin), recorder().watching(recording):
            if isinstance(job.settings.agent, CommandSettings):
                from rlrepro.trainers import running

                summary = running.train(job.settings, job.id.seed, folder, recording.settle)
            elif job.settings.learns:
                from rlrepro.training.loop import train

                summary = train(job.settings, job.id.seed, folder, before_saving, source)
            else:
                Logs(folder, {}).close()
                summary = _NOTHING_LEARNED
        before_saving()
        summary = summary | {"reads": lists.united([inherited, recording.finish()])}
        store.seal(folder, job, summary)
        recording.discard()
        return summary


def _start_again(folder: Path, edited: list[str]) -> None:
    """Drop the work of earlier attempts, and keep the record that they were made."""
    for path in folder.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif path.name not in (store.FRESH, "provenance.json"):
            path.unlink()
    log.warning("A run starts again, since %s changed after it was interrupted.", ", ".join(edited))


@in_project()
def _source(job: Job, home: Path) -> tuple[Path | None, lists.Reads]:
    """The folder of the run that it starts from, and that run's reads, which are its own too."""
    if job.source is None:
        return None, {}
    folder, record = store.locate(home, job.source.key)
    if record is None:
        raise RunError(f"it starts from {job.source.id}, which has not finished")
    return folder, record.get("reads", {})


def score_run(run: FinishedRun, functions: Sequence[str], known: Known) -> tuple[Any, lists.Reads]:
    """What `play_and_score` gives, and what that read."""
    with tempfile.TemporaryDirectory() as scratch:
        own = (run.folder, Path(scratch))
        recording = Recording(Path(scratch), run.settings, run.id.seed, known, own, testing=True)
        with recorder().watching(recording):
            tests = play_and_score(run, functions)
        return tests, recording.finish()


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
