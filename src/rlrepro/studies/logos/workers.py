"""Spreads work over processes, since neither VTracer nor resvg releases the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, TypeVar

Result = TypeVar("Result")


def spread(
    function: Callable[[Any], Result], items: Iterable[Any], workers: int | None
) -> Iterator[Result]:
    if workers == 1:
        yield from map(function, items)
        return
    with ProcessPoolExecutor(workers, mp_context=get_context("spawn")) as pool:
        yield from pool.map(function, items)
