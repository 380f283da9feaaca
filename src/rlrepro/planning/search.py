"""A search: which settings to try, each trial's score, and the winner as a preset."""

import itertools
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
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

from rlrepro.errors import InputError
from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.documents import yaml_text
from rlrepro.experiments.interpolation import escaped
from rlrepro.experiments.metrics import FROM_TRAINING
from rlrepro.experiments.reading import assigned
from rlrepro.experiments.schema import Range, Reference, Search
from rlrepro.experiments.settings import Settings
from rlrepro.files import read_rows, read_versioned
from rlrepro.results import tables
from rlrepro.training.engines.command.policy import own_episodes
from rlrepro.training.environments.episode_rows import Row, means, measured

Values = dict[str, Any]  # by dotted key
START = "start"  # the arm as it is written, trained beside the first batch
_HEADER = "# @package _global_\n# Written by `rlrepro tune`, which replaces it.\n"
# How an agent is trained. The task, the budget and the test stay with the experiment.
_RECIPE = ("env.n_envs", "env.pairs", "agent", "normalize", "reward", "curriculum")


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


@dataclass(frozen=True)
class Trial:
    name: str
    values: dict[str, Any]  # by dotted key
    scores: Sequence[float] = ()  # by seed; none if it could not be scored
    curves: Sequence[Sequence[Row]] = ()  # each seed's validation log
    note: str = ""
    scaled: bool = False  # its returns are shares of the way between each task's references

    @property
    def score(self) -> float | None:
        return fmean(self.scores) if self.scores else None


@dataclass(frozen=True)
class TrialRun:
    seed: int
    folder: Path
    settings: Settings
    reference: Reference | None = None  # puts its returns on the scale of a suite

    def scaled(self, value: float) -> float:
        scale = self.reference
        return (value - scale.low) / (scale.high - scale.low) if scale else value


def validated_score(validations: Sequence[Row], metric: str, settings: Settings) -> float | None:
    """`metric` at the validation of the model that would be tested."""
    best = max(reversed(validations), key=lambda row: row["return"])
    return measured(best if settings.evaluation.model == "best" else validations[-1], metric)


def _run_score(run: TrialRun, validations: Sequence[Row], metric: str) -> float | None:
    if metric in FROM_TRAINING:
        episodes = read_rows(run.folder / "episodes.jsonl")
        record = read_versioned(run.folder / "run.json")
        score = tables.scores([], episodes, record, run.settings).get(metric)
    elif isinstance(run.settings.agent, CommandSettings):  # it has no validation of rlrepro's
        score = measured(means(own_episodes(run.settings, run.folder)), metric)
    else:
        score = validated_score(validations, metric, run.settings) if validations else None
    return None if score is None else run.scaled(score)


def scored(name: str, values: dict[str, Any], runs: Sequence[TrialRun], metric: str) -> Trial:
    """A seed's score is its mean over the tasks."""
    logs = [read_rows(run.folder / "validation.jsonl") for run in runs]
    by_seed: dict[int, list[float]] = {}
    for run, validations in zip(runs, logs, strict=True):
        if (score := _run_score(run, validations, metric)) is not None:
            by_seed.setdefault(run.seed, []).append(score)
    if lacking := len(runs) - sum(map(len, by_seed.values())):  # leaving them out would flatter
        return Trial(name, values, note=f"{lacking} of its runs reported no {metric}")
    statuses = [read_versioned(run.folder / "run.json")["status"] for run in runs]
    diverged = statuses.count("diverged")
    note = f"{diverged} of {len(runs)} runs diverged" if diverged else ""
    curves = [
        [row | {"return": run.scaled(row["return"])} for row in validations]
        for run, validations in zip(runs, logs, strict=True)
    ]
    scaled = any(run.reference for run in runs)
    return Trial(name, values, [fmean(s) for s in by_seed.values()], curves, note, scaled)


def ranked(trials: Sequence[Trial], search: Search) -> list[Trial]:
    """The scored trials, best first. Of equals the earlier leads, so a tie changes nothing."""
    sign = -1 if search.direction == "higher" else 1
    return sorted((t for t in trials if t.scores), key=lambda trial: sign * fmean(trial.scores))


def value_at(settings: Any, key: str) -> Any:
    """The value at a dotted key, or None.

    >>> value_at({"curriculum": [{"window": 5}]}, "curriculum.0.window"), value_at({}, "a.b")
    (5, None)
    """
    for part in key.split("."):
        if isinstance(settings, list):
            settings = {str(place): item for place, item in enumerate(settings)}
        settings = settings.get(part) if isinstance(settings, dict) else None
    return settings


def preset_text(settings: dict[str, Any], searched: Iterable[str]) -> str:
    """The recipe in `settings`, with any other key that was searched."""
    preset: dict[str, Any] = {}
    for key in (*_RECIPE, *searched):
        parts = key.split(".")
        # A list is taken whole, since a preset cannot change one of its items.
        places = (n for n, part in enumerate(parts) if part.isdecimal())
        key = ".".join(parts[: next(places, None)])
        if (value := value_at(settings, key)) is not None or key not in _RECIPE:
            preset = assigned(preset, key, value)
    return _HEADER + yaml_text(escaped(preset))


def check_replaceable(file: Path) -> None:
    if file.suffix != ".yaml":
        raise InputError(f"{file}: a preset's name must end in .yaml")
    ours = file.is_file() and file.read_bytes().replace(b"\r", b"").startswith(_HEADER.encode())
    if file.exists() and not ours:
        raise InputError(f"{file} was not written by `rlrepro tune`; name another with --preset")
