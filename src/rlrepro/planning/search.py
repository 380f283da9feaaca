"""A search: which settings to try on how many seeds, and each trial's score."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.metrics import FROM_TRAINING
from rlrepro.experiments.plan import RunId
from rlrepro.experiments.schema import Range, Reference, Search
from rlrepro.experiments.settings import Settings
from rlrepro.experiments.tuning import START, Trial, Values, ranked
from rlrepro.files import read_rows, read_versioned
from rlrepro.results import tables
from rlrepro.training.engines.command.policy import own_episodes
from rlrepro.training.environments.episode_rows import Row, means, measured

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

ONE_IN = 3  # of the trials go on to the next seed, as in successive halving (Karnin et al., 2013)
FINALISTS = 2  # the fewest that do


def _distribution(span: Range) -> "BaseDistribution":
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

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


def every_choice(search: Search) -> list[Values]:
    """Empty unless the space is searched in full."""
    if not search.is_in_full:
        return []
    choices = [span.choices for span in search.space.values()]
    return [dict(zip(search.space, point, strict=True)) for point in itertools.product(*choices)]


def further_rounds(trials: int, seeds: int) -> list[tuple[int, int]]:
    """After one seed for every trial: how many go on, and how many seeds those then have.

    >>> further_rounds(16, 3), further_rounds(8, 5), further_rounds(8, 1)
    ([(6, 2), (2, 3)], [(3, 2), (2, 5)], [])
    """
    rounds = {}
    for seed_count in range(2, seeds + 1):
        trials = min(trials, max(FINALISTS, math.ceil(trials / ONE_IN)))
        rounds[trials] = seed_count
    return list(rounds.items())


def _runs_in(rounds: Sequence[tuple[int, int]]) -> int:
    """Where each round's trials are among those of the one before."""
    return sum(n * (seeds - had) for (_, had), (n, seeds) in itertools.pairwise([(0, 0), *rounds]))


def stages_of(search: Search) -> list[tuple[int, int]]:
    """Trials and seeds: first of all the trials, then of those that go on.

    A space so small that all its runs cost no more than a larger one's is not stopped early.
    """
    size = len(every_choice(search)) or search.trials
    allowed = _runs_in([(search.trials, 1), *further_rounds(search.trials, search.seeds)])
    if search.stop_early and size * search.seeds > allowed:
        return [(size, 1), *further_rounds(size, search.seeds)]
    return [(size, search.seeds)]


def most_runs(search: Search) -> int:
    """On each task."""
    return _runs_in(stages_of(search))


class Proposer:
    """Optuna's TPE, asked for a whole batch and then told all its scores in order."""

    def __init__(self, search: Search) -> None:
        import optuna  # `plan`, and a search in full, do without it

        self._search, self._failed = search, optuna.trial.TrialState.FAIL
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
        direction = optuna.study.StudyDirection[
            "MAXIMIZE" if search.direction == "higher" else "MINIMIZE"
        ]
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
            self._study.tell(trial, score, self._failed if score is None else None)


class Searcher:
    """A search's course, apart from how its runs are made. `ask` and `tell` take turns."""

    def __init__(self, search: Search, with_start: bool = False) -> None:
        self._search, self._whole = search, every_choice(search)
        self._proposer = None if self._whole else Proposer(search)
        self._start: dict[str, Values] = {START: {}} if with_start else {}
        self._trials: dict[str, Trial] = {}
        (self.size, seeds), *further = stages_of(search)
        batch = self.size if self._whole else search.batch
        self.rounds = [(min(batch, self.size - n), seeds) for n in range(0, self.size, batch)]
        self.rounds += further
        self.rounds_done = self.proposed = 0

    @property
    def trials(self) -> list[Trial]:
        return list(self._trials.values())

    @property
    def is_over(self) -> bool:
        return self.rounds_done == len(self.rounds)

    @property
    def trials_to_follow(self) -> int:
        """After the coming round."""
        return 0 if self.is_over else max(0, self.size - self.proposed - self.rounds[0][0])

    def ask(self) -> tuple[dict[str, Values], int]:
        """Trials by name, and the number of seeds on which to score them."""
        count, seeds = self.rounds[self.rounds_done]
        if self.proposed < self.size:
            values = self._proposer.ask() if self._proposer else self._whole
            new = {f"trial-{n}": own for n, own in enumerate(values, self.proposed + 1)}
            return ({} if self._trials else self._start) | new, seeds
        best: dict[str, Values] = {}
        for trial in ranked(self.trials, self._search):
            if len(best) < count and trial.name != START and trial.values not in best.values():
                best[trial.name] = trial.values
        return self._start | best, seeds

    def tell(self, trials: Sequence[Trial]) -> None:
        if self.proposed < self.size:
            scores = [trial.score for trial in trials if trial.name != START]
            self.proposed += len(scores)
            if self._proposer:
                self._proposer.tell(scores)
        for trial in trials:
            # One that loses its score on a further seed stays behind, with those that it had.
            earlier = replace(self._trials.get(trial.name, trial), note=trial.note)
            self._trials[trial.name] = trial if trial.scores else earlier
        self.rounds_done += 1


def replayed(search: Search, recorded: Sequence[Trial]) -> list[Trial] | None:
    """The course that the recorded scores give, or None if it asks for a trial that they lack."""
    searcher, known = Searcher(search), {trial.name: trial for trial in recorded}
    while not searcher.is_over:
        batch, seeds = searcher.ask()
        if any(name not in known or known[name].values != own for name, own in batch.items()):
            return None
        searcher.tell([_first_seeds(known[name], seeds) for name in batch])
    return searcher.trials


def _first_seeds(trial: Trial, seeds: int) -> Trial:
    if len(trial.scores) < seeds:  # only a note excuses that
        return Trial(trial.name, trial.values, note=trial.note or "it lacks a seed")
    by_task = {task: scores[:seeds] for task, scores in trial.by_task.items()}
    return replace(trial, by_task=by_task, steps=trial.steps[:seeds])


@dataclass(frozen=True)
class TrialRun:
    id: RunId
    folder: Path
    settings: Settings

    @property
    def validations(self) -> list[Row]:
        return read_rows(self.folder / "validation.jsonl")


def on_scale(value: float, scale: Reference | None) -> float:
    return (value - scale.low) / (scale.high - scale.low) if scale else value


def validated_score(validations: Sequence[Row], metric: str, settings: Settings) -> float | None:
    """`metric` at the validation of the model that would be tested."""
    best = max(reversed(validations), key=lambda row: row["return"])
    return measured(best if settings.evaluation.model == "best" else validations[-1], metric)


def _run_score(run: TrialRun, record: Row, metric: str) -> float | None:
    if metric in FROM_TRAINING:
        episodes = read_rows(run.folder / "episodes.jsonl")
        return tables.scores([], episodes, record, run.settings).get(metric)
    if isinstance(run.settings.agent, CommandSettings):  # it has no validation of rlrepro's
        return measured(means(own_episodes(run.settings, run.folder)), metric)
    validations = run.validations
    return validated_score(validations, metric, run.settings) if validations else None


def scored(
    name: str,
    values: Values,
    runs: Sequence[TrialRun],
    metric: str,
    scales: Mapping[str, Reference | None],
) -> Trial:
    by_task: dict[str, list[float]] = {}
    steps, diverged = Counter[int](), 0
    for run in runs:
        record = read_versioned(run.folder / "run.json")
        steps[run.id.seed] += record["steps"]
        diverged += record["status"] == "diverged"
        if (score := _run_score(run, record, metric)) is not None and math.isfinite(score):
            by_task.setdefault(run.id.task, []).append(on_scale(score, scales.get(run.id.task)))
    notes = [f"{diverged} of {len(runs)} runs diverged"] * bool(diverged)
    if lacking := len(runs) - sum(map(len, by_task.values())):  # leaving them out would flatter
        notes, by_task = [*notes, f"{lacking} of its runs reported no {metric}"], {}
    return Trial(name, values, by_task, list(steps.values()), "; ".join(notes))
