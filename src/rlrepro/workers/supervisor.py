"""Worker processes under supervision, so that a crash or a stall costs only the call in hand."""

import logging
import tempfile
import threading
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import LifoQueue
from typing import Any

from filelock import BaseFileLock

from rlrepro.errors import InputError, RunError, SpentError
from rlrepro.experiments import secrets
from rlrepro.experiments.agent_settings import LearnerSettings
from rlrepro.experiments.revisions import Checkout, checkout
from rlrepro.experiments.settings import Settings
from rlrepro.processes import Child
from rlrepro.training.engines.table import ENGINES, START_NUMBA
from rlrepro.training.environments.supervision import CALLS, SIZE, STEP, shared_counters
from rlrepro.training.pins import pins
from rlrepro.workers import gpus

log = logging.getLogger(__name__)
MAX_GROWTH = 64 * 2**20  # bytes


@dataclass(frozen=True)
class Call:
    function: str  # an import path, so that the parent need not import torch
    args: tuple[Any, ...]
    stall_timeout: float
    kernels: str = "pinned"  # which pins its worker needs
    on_gpu: bool = False
    checkout: Checkout | None = None  # where it runs, if not in the working folder
    preload: tuple[str, ...] = ()  # what its worker should have imported before it is forked


def preload_for(settings: Settings) -> tuple[str, ...]:
    names = ["rlrepro.workers.calls", "rlrepro.results.testing"]
    if isinstance(agent := settings.agent, LearnerSettings):
        names += ["rlrepro.training.loop", *ENGINES[agent.engine].preload(agent)]
    if settings.uses_compiled_simulator:
        names += ["rlrepro.training.environments.compiled_training", START_NUMBA]
    return tuple(names)


def call_for(settings: Settings, function: str, *args: Any) -> Call:
    """A call that trains or plays an arm, in a worker that is set up as the arm asks."""
    kernels = getattr(settings.agent, "kernels", "pinned")
    return Call(
        function,
        args,
        settings.stall_timeout,
        kernels,
        getattr(settings.agent, "device", "") == "cuda",
        checkout(settings.revision) if settings.revision else None,
        preload_for(settings),
    )


@dataclass(frozen=True)
class Failure:
    message: str
    details: str = ""  # the traceback
    bad_input: bool = False


class Worker:
    def __init__(self, cwd: Path, stopped: threading.Event, gpu: str | None = None) -> None:
        self._cwd, self._stopped = cwd, stopped
        self._visible = {} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu}
        self._usual_memory: dict[str, int] = {}  # after the first call of each function
        self._child: Child | None = None
        self._set_up: tuple[str, Checkout | None] | None = None
        self._preloaded: set[str] = set()
        self._stalled = False

    def _ready(self, call: Call) -> Child:
        """torch reads the pins once, so other pins need another process. So does other code."""
        kernels, then = call.kernels, call.checkout
        preload = () if self._visible else call.preload  # CUDA does not survive a fork
        child, lacking = self._child, set(preload) - self._preloaded
        is_usable = child and child.alive and (kernels, then) == self._set_up
        if child and is_usable and not (lacking and child.is_fork):  # another fork is quicker
            return child
        self.close()
        self._preloaded.update(preload)
        self._set_up, self._usual_memory = (kernels, then), {}
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            file = Path(scratch, "counters")
            file.write_bytes(bytes(SIZE))
            self._counters = shared_counters(file)
            start = then.child if then else partial(Child, cwd=self._cwd)
            self._child = start(
                "rlrepro.workers.calls:CallServer",
                file,
                environ={**pins(kernels), **self._visible, **secrets.for_workers()},
                preload=preload,
            )
            self._child.receive()
        return self._child

    def _watch(self, child: Child, timeout: float, done: threading.Event) -> None:
        """It adds up its own pauses, since the clock runs on while the command is suspended."""
        calls, waited, pause = -1, 0.0, min(1.0, timeout / 4)
        while not done.wait(pause):
            waited += pause
            if self._counters[CALLS] != calls:
                calls, waited = self._counters[CALLS], 0.0
            elif calls % 2 and waited >= timeout:
                self._stalled = True
                child.kill()

    def _replace_if_grown(self, child: Child, function: str) -> None:
        """What an environment leaks must not pile up from run to run."""
        limit = self._usual_memory.setdefault(function, child.memory) + MAX_GROWTH
        if child.memory > limit:
            child.call("perform", "gc:collect", ())
            if child.memory > limit:
                self.close()

    def perform(self, call: Call, again: bool = False) -> Any:
        """The call's result, or a `Failure`."""
        done, self._stalled = threading.Event(), False
        try:
            child = self._ready(call)
            if self._stopped.is_set():  # while it was starting
                raise RunError("the command was stopped")
            watch = (child, call.stall_timeout, done)
            threading.Thread(target=self._watch, args=watch, daemon=True).start()
            result = child.call("perform", call.function, call.args)
            self._replace_if_grown(child, call.function)
            return result
        except SpentError:
            self.close()
            done.set()
            if again:
                return Failure("a new worker had read the project's files before its first run")
            return self.perform(call, again=True)
        except (InputError, RunError) as error:
            message = str(error)
            if self._stalled:
                message = (
                    f"the environment stalled for over {call.stall_timeout:g} s; "
                    "raise stall_timeout if it is only slow"
                )
            step = f"at step {self._counters[STEP]:,}, " if self._counters[STEP] else ""
            self.close()  # whatever went wrong must not reach the next call
            details = "".join(getattr(error, "__notes__", ()))
            message, details = secrets.masked(step + message), secrets.masked(details)
            return Failure(message, details, isinstance(error, InputError))
        finally:
            done.set()

    def kill(self) -> None:
        if child := self._child:
            child.kill()

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            child.close()


class Supervisor:
    """Workers that are kept, so that torch is imported once, and not once a run.

    Each thread has its own for each revision. Calls for a GPU share theirs, and another starts only
    when all are busy and the GPUs have room.
    """

    def __init__(self, cwd: Path) -> None:
        self._cwd, self._stopped = cwd, threading.Event()
        self._workers: dict[tuple[int, Checkout | None, bool], Worker] = {}
        self._survey: gpus.Survey | None = None
        self._on_gpus: dict[Worker, BaseFileLock] = {}
        self._idle_on_gpus: LifoQueue[Worker] = LifoQueue()
        self._starting = threading.Lock()

    def perform(self, call: Call) -> Any:
        found = self._surveyed() if call.on_gpu else gpus.Survey()
        if found.usable:
            worker = self._worker_on(found.usable)
            try:
                return worker.perform(call)
            finally:
                self._idle_on_gpus.put(worker)
        hidden = bool(found.faults)  # or torch would test a GPU's runs on a card that cannot run
        new = Worker(self._cwd, self._stopped, "" if hidden else None)
        key = (threading.get_ident(), call.checkout, hidden)
        return self._workers.setdefault(key, new).perform(call)

    def _surveyed(self) -> gpus.Survey:
        with self._starting:
            if self._survey is None:
                self._survey = gpus.survey()
                for fault in self._survey.faults:
                    log.warning("%s.", fault.rstrip("."))
                if places := len(self._survey.usable) * gpus.runs_per_gpu():
                    log.info("Up to %d runs use the GPUs at a time.", places)
            return self._survey

    def _worker_on(self, usable: tuple[gpus.Gpu, ...]) -> Worker:
        with self._starting:
            has_room = len(self._on_gpus) < len(usable) * gpus.runs_per_gpu()
            if not (has_room and self._idle_on_gpus.empty()):
                return self._idle_on_gpus.get()
            gpu, lock = gpus.take_place(usable)
            worker = Worker(self._cwd, self._stopped, gpu.entry)
            self._on_gpus[worker] = lock
            return worker

    def _everyone(self) -> list[Worker]:
        return [*self._workers.values(), *self._on_gpus]

    def kill(self) -> None:
        self._stopped.set()
        for worker in self._everyone():
            worker.kill()
        for lock in list(self._on_gpus.values()):
            lock.release()

    def close(self) -> None:
        for worker in self._everyone():
            worker.close()
