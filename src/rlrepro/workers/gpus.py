"""The places for runs on this machine's GPUs."""

import os
from importlib import import_module
from itertools import takewhile

from rlrepro.errors import InputError

RUNS_PER_GPU = 2  # one run seldom fills a GPU, and each takes memory of its own there


def gpu_places() -> list[str]:
    """A value of CUDA_VISIBLE_DEVICES for each place, taking the visible GPUs in turn."""
    each = os.environ.get("RLREPRO_RUNS_PER_GPU", str(RUNS_PER_GPU)).strip()
    if not each.isdecimal() or not 0 < int(each) <= 1024:
        raise InputError(f"RLREPRO_RUNS_PER_GPU is {each!r}; set it to a count, such as 2")
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        gpus = [str(index) for index in range(import_module("torch").cuda.device_count())]
    else:  # CUDA stops reading at the first entry that names no GPU
        entries = [entry.strip() for entry in listed.split(",")]
        gpus = list(takewhile(lambda entry: entry and not entry.startswith("-"), entries))
    return gpus * int(each)
