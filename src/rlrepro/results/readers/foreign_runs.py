"""One run of another tool, and its place among the others."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from rlrepro.errors import InputError
from rlrepro.experiments.plan import RunId
from rlrepro.experiments.schema import MAX_RUNS
from rlrepro.formatting import on_task


class TooManyRunsError(InputError):
    """No option settles it, so the rest of a file need not be read."""


@dataclass(frozen=True, eq=False)
class ForeignRun:
    arm: str
    seed: int | None  # where the source states one
    source: Path
    score: float
    scored_by: str  # in words
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # rows of test, training, ...
    task: str = ""
    environment: str | None = None  # where the source names it
    steps: int = 0  # the last that the source has, if any
    metric: str = "return"
    unlabelled: bool = False  # a row of a table that has no seeds, steps or episodes

    @property
    def lost(self) -> bool:
        """Whether a table lists it, but without a score."""
        return bool(np.isnan(self.score))


def episode_table(returns: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"episode": range(len(returns)), "return": returns})


def still_standing(steps: np.ndarray) -> np.ndarray:
    """Which points, in the order of their logging, no later restart went back over.

    >>> still_standing(np.array([1, 2, 3, 2, 2])).tolist()
    [True, False, False, True, True]
    """
    restarts = np.where(np.diff(steps) < 0, steps[1:], np.inf)
    return np.asarray(steps < np.minimum.accumulate(np.append(restarts, np.inf)[::-1])[::-1])


def check_count(runs: int, place: str = "") -> None:
    if runs > MAX_RUNS:
        raise TooManyRunsError(
            f"there are at least {runs:,} runs {place}and the limit is {MAX_RUNS:,}. If the rows "
            "of a table are episodes, give it a column `episode`, and `seed` for several runs"
        )


def lost_seeds(runs: list[ForeignRun], lost: list[ForeignRun]) -> dict[tuple[str, str], int]:
    """By arm and task: runs without a score, and gaps where another arm has all the same seeds
    and more. An arm whose seeds just end sooner has lost none."""
    stated: dict[tuple[str, str], set[int | None]] = {}
    for run in (*runs, *lost):
        stated.setdefault((run.arm, run.task), set()).add(run.seed)
    found = Counter((run.arm, run.task) for run in lost)
    numbers = {
        place: tuple(sorted(seed for seed in seeds if seed is not None))
        for place, seeds in stated.items()
        if None not in seeds
    }
    lists = {(task, seeds) for (_, task), seeds in numbers.items()}
    for (arm, task), own in numbers.items():
        fuller = [seeds for on, seeds in lists if on == task and set(own) < set(seeds)]
        if fuller and all(seeds[: len(own)] != own for seeds in fuller):
            found[arm, task] += min(map(len, fuller)) - len(own)
    return found


def numbered(runs: list[ForeignRun]) -> dict[RunId, ForeignRun]:
    """Each run with its seed, or with its position if a run of its arm and task states none."""
    check_count(len(runs))
    groups: dict[tuple[str, str], list[ForeignRun]] = {}
    for run in runs:
        groups.setdefault((run.arm, run.task), []).append(run)
    named: dict[RunId, ForeignRun] = {}
    for (arm, task), own in groups.items():
        stated: dict[int, ForeignRun] = {}
        for run in own:
            if run.seed is not None and (twin := stated.setdefault(run.seed, run)) is not run:
                raise InputError(
                    f"seed {run.seed} of {on_task(arm, task)} is in both "
                    f"{twin.source} and {run.source}, with other scores; leave one out, "
                    "name two arms as ARM=PATH, or if the files are tasks give --layout '{task}'"
                )
        seeds = sorted(stated.items()) if len(stated) == len(own) else enumerate(own)
        named |= {RunId(arm, task, seed): run for seed, run in seeds}
    return named
