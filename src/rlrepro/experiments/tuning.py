"""An arm's tuning: what is searched and on which seeds, and the trials that came of it."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from rlrepro.experiments.schema import Range, Search
from rlrepro.files import Json
from rlrepro.formatting import count

Values = dict[str, Any]  # by dotted key
START = "start"  # the arm as it is written, which `rlrepro tune` trains beside the first batch
EDGE = 0.1  # the share of a range, at each end, that counts as its edge


@dataclass(frozen=True)
class Trial:
    """Its sequences are by seed. They are short if it was stopped early, or empty if unscored."""

    name: str
    values: Values
    by_task: dict[str, list[float]] = field(default_factory=dict)
    steps: list[int] = field(default_factory=list)  # on all tasks together
    note: str = ""

    @property
    def scores(self) -> list[float]:
        return [fmean(of_seed) for of_seed in zip(*self.by_task.values(), strict=True)]

    @property
    def score(self) -> float | None:
        return fmean(self.scores) if self.scores else None


def ranked(trials: Sequence[Trial], search: Search) -> list[Trial]:
    """The scored trials, best first. One that was stopped early is behind all that went on.

    Of equals the earlier leads, so a tie changes nothing.
    """
    sign = -1 if search.direction == "higher" else 1
    scored = (trial for trial in trials if trial.scores)
    return sorted(scored, key=lambda trial: (-len(trial.scores), sign * fmean(trial.scores)))


@dataclass(frozen=True)
class Tuning:
    search: Search  # the file's, with this arm's space, and with nothing left open
    seeds: tuple[int, ...]
    tasks: tuple[str, ...]  # those that are searched on
    scaled: bool  # its scores are shares of the way between each task's references
    # Empty until it has run. By task if each has its own search, and otherwise under "".
    trials: dict[str, list[Trial]] = field(default_factory=dict)

    @property
    def parts(self) -> dict[str, tuple[str, ...]]:
        """The tasks of each of its searches, under the key of that search's trials."""
        return {task: (task,) for task in self.tasks} if self.search.per_task else {"": self.tasks}

    def winner(self, task: str = "") -> Trial:
        return ranked(self.trials[task if self.search.per_task else ""], self.search)[0]

    def values_on(self, task: str) -> Values:
        """The winner's, or none before the search has run."""
        is_known = (task if self.search.per_task else "") in self.trials
        return self.winner(task).values if is_known else {}

    @property
    def question(self) -> Json:
        """What was asked, without what was found."""
        return self.search.model_dump(mode="json") | {"on": [*self.tasks], "seeded": [*self.seeds]}

    @property
    def runs(self) -> int:
        return sum(len(t.steps) * len(self.parts[p]) for p, of in self.trials.items() for t in of)

    @property
    def steps(self) -> int:
        return sum(sum(trial.steps) for trials in self.trials.values() for trial in trials)

    def edges(self, task: str) -> dict[str, Any]:
        """The winner's values that lie at an end of their range."""
        values = self.values_on(task)
        return {key: v for key, v in values.items() if _is_at_edge(v, self.search.space[key])}


Tunings = Mapping[str, Tuning]  # by arm


def to_json(tunings: Tunings) -> Json:
    return dict(TypeAdapter(dict[str, Tuning]).dump_python(dict(tunings), mode="json"))


def from_json(stored: Json) -> dict[str, Tuning]:
    return TypeAdapter(dict[str, Tuning]).validate_python(stored) if stored else {}


def budget_in_words(search: Search) -> str:
    budget = f"{count(search.trials, 'trial')} on {count(search.seeds, 'seed')}"
    return budget + " for each task" * bool(search.per_task)


def search_seeds(search: Search, taken: Collection[int]) -> tuple[int, ...]:
    """The training seeds that all trials share, none of them in `taken`."""
    first = 1_000_000 + int(np.random.SeedSequence(search.seed).generate_state(1)[0]) % 10**9
    free = (seed for seed in itertools.count(first) if seed not in taken)
    return tuple(itertools.islice(free, search.seeds))


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_at_edge(value: Any, span: Range) -> bool:
    """An end at zero, or a count that starts at one, cannot be moved, and so is no edge.

    >>> [_is_at_edge(value, Range(low=1e-4, high=1.0, log=True)) for value in (2e-4, 0.01, 0.5)]
    [True, False, True]
    >>> [_is_at_edge(value, Range(choices=(0, 0.01, 0.1))) for value in (0, 0.01, 0.1)]
    [False, False, True]
    """
    ends: Any = span.choices or (span.low, span.high)
    if not all(map(is_number, ends)) or (low := min(ends)) == (high := max(ends)):
        return False
    start, place, end = np.log([low, value, high]) if span.log and low > 0 else (low, value, high)
    room = 0 if span.choices else EDGE * (end - start)
    is_floor = low == 0 or (low == 1 and isinstance(low, int))
    return bool(place >= end - room or (place <= start + room and not is_floor))
