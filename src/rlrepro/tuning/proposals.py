"""Which settings to try. The same search and the same scores always give the same proposals."""

import itertools
import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.study import StudyDirection

from rlrepro.experiments.schema import Range, Search

Values = dict[str, Any]  # by dotted key


def search_seeds(search: Search, taken: Collection[int]) -> tuple[int, ...]:
    """The training seeds that all trials share, none of them in `taken`."""
    first = 1_000_000 + int(np.random.SeedSequence(search.seed).generate_state(1)[0]) % 10**9
    free = (seed for seed in itertools.count(first) if seed not in taken)
    return tuple(itertools.islice(free, search.seeds))


def _distribution(span: Range) -> BaseDistribution:
    if span.low is None or span.high is None:
        # By place, since a choice may be a list or a mapping, which Optuna does not take.
        return CategoricalDistribution(range(len(span.choices)))
    if isinstance(span.low, int) and isinstance(span.high, int):
        return IntDistribution(span.low, span.high, log=span.log)
    return FloatDistribution(span.low, span.high, log=span.log)


def _value(span: Range, drawn: Any) -> Any:
    """Rounded to about a thousandth of the range, so that a preset reads well.

    >>> _value(Range(low=0.99, high=0.9999), 0.99512345), _value(Range(low=0.0, high=1.0), 2 / 3)
    (0.99512, 0.667)
    """
    if span.low is None or span.high is None:
        return span.choices[drawn]
    if isinstance(drawn, int):
        return drawn
    size = max(abs(span.low), abs(span.high))
    digits = 3 + round(math.log10(size / (span.high - span.low)))
    return float(min(max(float(f"{drawn:.{digits}g}"), span.low), span.high))


class Proposer:
    """Optuna's TPE, asked for a whole batch and then told all its scores in order."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._distributions = {
            key: _distribution(search.space[key]) for key in sorted(search.space)
        }
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(
            seed=search.seed,
            # A fixed number, so that a search with more trials begins with those of a shorter one.
            n_startup_trials=8,
            multivariate=True,
            constant_liar=True,  # keeps a batch's proposals apart
        )
        direction = StudyDirection["MAXIMIZE" if search.direction == "higher" else "MINIMIZE"]
        self._study = optuna.create_study(sampler=sampler, direction=direction)
        self._asked: list[optuna.Trial] = []

    def ask(self) -> list[Values]:
        """The next batch, which is empty once the search has had all its trials."""
        count = min(self._search.batch, self._search.trials - len(self._study.trials))
        self._asked = [self._study.ask(self._distributions) for _ in range(count)]
        return [
            {key: _value(span, trial.params[key]) for key, span in self._search.space.items()}
            for trial in self._asked
        ]

    def tell(self, scores: Sequence[float | None]) -> None:
        """None stands for values that could not be trained."""
        for trial, score in zip(self._asked, scores, strict=True):
            state = optuna.trial.TrialState.FAIL if score is None else None
            self._study.tell(trial, score, state)
