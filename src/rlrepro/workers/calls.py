"""What a worker process does to check an arm and to train a run."""

import logging
import random
import shutil
import warnings
from pathlib import Path
from typing import Any

from rlrepro.errors import RunError, SpentError
from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.imports import imported
from rlrepro.store import certificate, provenance, stored_runs
from rlrepro.store.keys import Job
from rlrepro.training.environments.randomness import seed_globals
from rlrepro.training.environments.supervision import STEP, environment_call, shared_counters
from rlrepro.training.logs import Logs
from rlrepro.training.reads import lists
from rlrepro.training.reads.recording import Known, Recording, in_project, recorder
from rlrepro.workers import checks

log = logging.getLogger(__name__)
_NOTHING_LEARNED = {"status": "finished", "note": "", "exact": True, "steps": 0, "episodes": 0}
_NOTHING_LEARNED |= {"updates": 0, "weights": None, "best_step": None}


class CallServer:
    """The object that a worker process holds."""

    def __init__(self, counters_file: Path) -> None:
        environment_call.counters = shared_counters(counters_file)
        # A ragged last minibatch is legitimate, and the advice would repeat for every seed.
        warnings.filterwarnings("ignore", "You have specified a mini-batch size")
        seed_globals(random.SystemRandom().getrandbits(32))  # forks start with the same state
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
    with stored_runs.run_lock(folder):
        if record := stored_runs.finished(folder, job.key):
            if not stored_runs.changed_reads(record):
                return record
            stored_runs.shelve(folder)
        if certificate.uncertified_digest() != job.depends_on.get(certificate.UNCERTIFIED):
            raise RunError("rlrepro's source was changed while the command was at work; repeat it")
        sources = [source.confirmed() for source in job.sources]

        known = Known(job.sources, frozenset(job.depends_on["libraries"]))
        recording = Recording(folder, job.settings, job.id.seed, known, (folder.parent,))

        def before_saving() -> None:
            for source in sources:
                source.require_untouched()
            recording.settle()

        if (folder / "run.json").exists():  # it is damaged
            stored_runs.set_aside(folder)
        if edited := recording.resume():
            _start_again(folder, edited)
        folder.mkdir(parents=True, exist_ok=True)
        source, inherited = _source(job, folder.parents[1])
        (folder / "failure.json").unlink(missing_ok=True)
        with provenance.attempt(folder, job, origin), recorder().watching(recording):
            if isinstance(job.settings.agent, CommandSettings):
                from rlrepro.training.engines.command import running

                summary = running.train(job.settings, job.id.seed, folder, recording.settle)
            elif job.settings.learns:
                from rlrepro.migrations import checkpoints
                from rlrepro.training.loop import train

                checkpoints.migrate(folder, job.settings)
                summary = train(job.settings, job.id.seed, folder, before_saving, source)
            else:
                Logs(folder, {}).close()
                summary = _NOTHING_LEARNED
        before_saving()
        summary = summary | {"reads": lists.united([inherited, recording.finish()])}
        stored_runs.seal(folder, job, summary)
        recording.discard()
        return summary


def _start_again(folder: Path, edited: list[str]) -> None:
    """Drop the work of earlier attempts, and keep the record that they were made."""
    for path in folder.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif path.name not in (stored_runs.FRESH, "provenance.json"):
            path.unlink()
    log.warning("A run starts again, since %s changed after it was interrupted.", ", ".join(edited))


@in_project()
def _source(job: Job, home: Path) -> tuple[Path | None, lists.Reads]:
    """The folder of the run that it starts from, and that run's reads, which are its own too."""
    if job.source is None:
        return None, {}
    folder, record = stored_runs.locate(home, job.source.key)
    if record is None:
        raise RunError(f"it starts from {job.source.id}, which has not finished")
    return folder, record.get("reads", {})
