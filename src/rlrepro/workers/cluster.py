"""A pool on a Dask cluster. Each Dask thread supervises a worker process, as a local one does."""

import importlib.metadata
import logging
import os
import pickle
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from filelock import FileLock, Timeout

from rlrepro.errors import InputError, RunError
from rlrepro.experiments import secrets
from rlrepro.experiments.plan import Plan
from rlrepro.files import value_digest
from rlrepro.store.certificate import source_digests
from rlrepro.store.keys import build
from rlrepro.workers.supervisor import Call, Failure, Supervisor

log = logging.getLogger(__name__)
CONNECT_TIMEOUT = 10  # seconds
LOOK_EVERY = 5.0  # seconds between looks at whether any worker, or the command, is left
# On a Dask worker, by the token of the command that they serve.
_supervisors: dict[Path, Supervisor] = {}


def _fingerprint(libraries: Sequence[str]) -> dict[str, str]:
    found = {"rlrepro's code": value_digest(source_digests(whole=True))[:16], **build()}
    for name in libraries:
        try:
            found[name] = importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            found[name] = "absent"
    return found


def _is_held(token: Path) -> bool:
    """A command holds the lock of its token for as long as it lives."""
    with suppress(Timeout), FileLock(token).acquire(timeout=0):
        return False
    return True


def _objection(
    token: Path, cwd: Path, variables: list[str], libraries: list[str], wanted: dict[str, str]
) -> str:
    """Why this Dask worker must not take the command's calls, or nothing."""
    if not token.exists():
        return f"it cannot see the store in {token.parents[1]}; put it on a shared file system"
    try:
        if not _is_held(token):
            return f"file locks do not work in {token.parent}: it took one that is held here"
    except (OSError, NotImplementedError) as error:
        return f"file locks do not work in {token.parent}: {error}"
    if not cwd.is_dir():
        return f"it cannot see the working folder {cwd}"
    if unset := [name for name in variables if name not in os.environ]:
        return f"it lacks the secret {', '.join(unset)}; set that where the worker is started"
    found = _fingerprint(libraries)
    return "; ".join(
        f"{name} is {found[name]} there and {version} here"
        for name, version in wanted.items()
        if found[name] != version
    )


def _in_words(reason: str | Exception) -> str:
    if isinstance(reason, ImportError):
        return f"it lacks rlrepro or one of its libraries ({reason}); install the same there"
    return str(reason)


def _perform(call: Call, token: Path, cwd: Path, variables: list[str], *demands: Any) -> Any:
    secrets.declare(variables)
    if token not in _supervisors:
        if objection := _objection(token, cwd, variables, *demands):  # a worker that joined late
            return Failure(f"a cluster worker is refused: {objection}")
        if _supervisors.setdefault(token, new := Supervisor(cwd)) is new:
            threading.Thread(target=_dismiss_once_abandoned, args=[token], daemon=True).start()
    return _supervisors[token].perform(call)


def _dismiss(token: Path) -> None:
    if supervisor := _supervisors.pop(token, None):
        supervisor.kill()


def _dismiss_once_abandoned(token: Path) -> None:
    """A command that is killed cannot end its processes here.

    One look would not do, since another worker holds the lock for a moment while it looks too.
    """
    while token in _supervisors:
        time.sleep(LOOK_EVERY)
        with suppress(OSError):  # a shared file system may be away for a while
            if not (token.exists() and _is_held(token)):
                _dismiss(token)


class ClusterPool:
    def __init__(self, address: str, plan: Plan, home: Path) -> None:
        if find_spec("distributed") is None:
            raise InputError("a cluster needs Dask; install rlrepro with its `cluster` extra")
        self._address = address
        self._client: Any = None
        self._token = home / "locks" / f"{uuid.uuid4().hex}.token"
        self._lock = FileLock(self._token, thread_local=False)
        libraries = sorted(
            {name for arm in plan.every_arm() for name in arm.libraries | arm.test_libraries}
        )
        # Only their names are sent, since Dask's traffic is not encrypted.
        variables = [name for name in plan.experiment.secrets if name in os.environ]
        self._terms = (self._token, Path.cwd(), variables, libraries, _fingerprint(libraries))

    def _connected(self) -> Any:
        """The client, which connects and vets the workers at its first use."""
        from distributed import Client

        if self._client:
            return self._client
        try:
            self._client = client = Client(
                self._address, timeout=CONNECT_TIMEOUT, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"cluster: no Dask scheduler answers at {self._address}: {error}"
            ) from error
        self._token.parent.mkdir(parents=True, exist_ok=True)
        self._lock.acquire()  # each worker must find it taken
        if not client.nthreads():
            log.info("Waiting for a worker to join the cluster at %s.", self._address)
            client.wait_for_workers(1)
        objections = client.run(_objection, *self._terms, on_error="return")
        if refused := [
            f"  {worker}: {_in_words(reason)}" for worker, reason in objections.items() if reason
        ]:
            raise InputError("\n".join(["cluster: these workers are refused:", *refused]))
        return client

    def width(self) -> int:
        return int(sum(self._connected().nthreads().values()))

    def run(self, calls: Sequence[Call]) -> Iterator[tuple[int, Any]]:
        from distributed import KilledWorker

        if not calls:
            return
        client = self._connected()
        done: SimpleQueue[str] = SimpleQueue()
        waiting = {}

        # Being nested, it is sent by value, so the scheduler needs no rlrepro to unpack it.
        def unpack(payload: bytes) -> Any:
            function, *args = pickle.loads(payload)
            return function(*args)

        for place, call in enumerate(calls):
            payload = pickle.dumps((_perform, call, *self._terms))
            future = client.submit(unpack, payload, pure=False, priority=-place)
            future.add_done_callback(lambda ended: done.put(ended.key))
            waiting[future.key] = (place, future)
        while waiting:
            place, future = waiting.pop(self._next(done, len(waiting)))
            try:
                result = future.result()
            except KilledWorker as error:  # Dask has already tried it on several workers
                result = Failure(str(error))
            except CancelledError as error:
                raise RunError(f"cluster: lost the scheduler at {self._address}") from error
            future.release()  # or Dask would run it again when the worker that holds it dies
            yield place, result

    def _next(self, done: "SimpleQueue[str]", left: int) -> str:
        """Waits for a call to end, and says so whenever the cluster is left without workers."""
        had_workers = True
        while True:
            with suppress(Empty):
                return done.get(timeout=LOOK_EVERY)
            has_workers = self._client.status != "running" or bool(self._client.nthreads())
            if had_workers and not has_workers:
                log.warning(
                    "The cluster at %s has no workers, and %d runs are waiting. They go on when "
                    "one joins; or stop with Ctrl-C, and repeat the command later.",
                    *(self._address, left),
                )
            had_workers = has_workers

    def close(self) -> None:
        self._lock.release()
        self._token.unlink(missing_ok=True)
        if self._client:
            if self._client.status == "running":
                with suppress(OSError):  # a lost scheduler must not hide how the work ended
                    self._client.run(_dismiss, self._token, on_error="ignore")
            self._client.close()
