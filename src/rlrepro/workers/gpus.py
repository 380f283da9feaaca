"""Which GPUs can run torch's kernels, and on which of them a new worker goes."""

import importlib.metadata
import os
import shutil
import tempfile
import warnings
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import count
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from rlrepro.errors import InputError, RunError
from rlrepro.processes import Child

RUNS_PER_GPU = 2  # one run seldom fills a GPU, and each takes memory of its own there


@dataclass(frozen=True)
class Gpu:
    entry: str  # what names it in CUDA_VISIBLE_DEVICES
    uuid: str  # under a scheduler, each job has an entry 0
    name: str


@dataclass(frozen=True)
class Survey:
    usable: tuple[Gpu, ...] = ()
    faults: tuple[str, ...] = ()  # why the machine's other GPUs cannot be used


def _without_cuda(version: str) -> Survey:
    fault = f"torch {version} is a build without CUDA, so it cannot use this machine's GPU"
    return Survey(faults=(fault,) if shutil.which("nvidia-smi") else ())


def _first_line(error: object) -> str:
    return str(error).strip().partition("\n")[0].partition(" (Triggered internally")[0]


class Trial:
    """Runs kernels on each visible GPU. torch lists a card even if it has no code for it."""

    def survey(self) -> Survey:
        torch = import_module("torch")  # by name, since planning imports this module
        if not torch.backends.cuda.is_built():
            return _without_cuda(torch.__version__)
        with warnings.catch_warnings(record=True) as said:  # of an old driver, torch only warns
            warnings.simplefilter("always")
            if not torch.cuda.is_available():
                build = f"torch {torch.__version__} cannot start CUDA {torch.version.cuda}"
                return Survey(faults=tuple(f"{build}: {_first_line(w.message)}" for w in said))
        listed, usable, faults = os.environ.get("CUDA_VISIBLE_DEVICES"), [], []
        for index in range(torch.cuda.device_count()):
            entry = listed.split(",")[index].strip() if listed else str(index)
            card = torch.cuda.get_device_properties(index)
            try:
                ones = torch.ones(64, 64, device=f"cuda:{index}")
                ones.matmul(ones).tanh().sum().item()  # reading it waits for the kernels
                usable.append(Gpu(entry, str(card.uuid), card.name))
            except RuntimeError as error:
                faults.append(
                    f"GPU {entry} ({card.name}, sm_{card.major}{card.minor}) cannot run torch "
                    f"{torch.__version__}, which is built for "
                    f"{', '.join(torch.cuda.get_arch_list())}: {_first_line(error)}"
                )
        return Survey(tuple(usable), tuple(faults))


@cache
def _surveyed(visible: str | None) -> Survey:
    if visible is not None and visible.strip() in ("", "-1"):
        return Survey()
    if (version := importlib.metadata.version("torch")).endswith("+cpu"):
        return _without_cuda(version)
    # In a process of its own, since CUDA keeps memory on each card until its process ends.
    with closing(Child(f"{__name__}:Trial")) as child:
        try:
            child.receive()
            return child.call("survey")
        except RunError as error:
            return Survey(faults=(f"trying the GPUs failed: {_first_line(error)}",))


def survey() -> Survey:
    return _surveyed(os.environ.get("CUDA_VISIBLE_DEVICES"))


def runs_per_gpu() -> int:
    each = os.environ.get("RLREPRO_RUNS_PER_GPU", str(RUNS_PER_GPU)).strip()
    if not each.isdecimal() or not 0 < int(each) <= 1024:
        raise InputError(f"RLREPRO_RUNS_PER_GPU is {each!r}; set it to a count, such as 2")
    return int(each)


def take_place(gpus: Sequence[Gpu]) -> tuple[Gpu, BaseFileLock]:
    """A GPU with the fewest of this user's workers, and the lock that counts one more on it.

    The locks are the machine's, so that other commands and other Dask workers count too.
    """
    user = os.getuid() if hasattr(os, "getuid") else ""  # on Windows, the folder is the user's
    for place in count():
        turn, index = divmod(place, len(gpus))
        file = Path(tempfile.gettempdir(), f"rlrepro-{user}-{gpus[index].uuid}-{turn}.lock")
        lock = FileLock(file, thread_local=False)
        with suppress(Timeout):
            lock.acquire(timeout=0)
            break
    return gpus[index], lock
