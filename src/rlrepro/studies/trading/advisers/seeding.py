"""Repeatable training that leaves the caller's torch state as it was."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from rlrepro.errors import InputError


@contextmanager
def seeded(seed: int, device: str) -> Iterator[None]:
    """One thread, because sums depend on how many there are."""
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("`device: cuda` needs a GPU, and torch finds none; use `device: cpu`")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
