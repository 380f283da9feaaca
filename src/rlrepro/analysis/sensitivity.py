"""How scores vary with the settings of a grid or a search, and what tuning each task would add."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from statistics import fmean
from typing import Any

import numpy as np

from rlrepro.analysis.scopes import scope_of
from rlrepro.experiments.metrics import FROM_TRAINING
from rlrepro.experiments.schema import Range, Search
from rlrepro.experiments.tuning import START, Trial, Tuning, Tunings, is_number
from rlrepro.files import Json
from rlrepro.results.differences import canonical, differences
from rlrepro.results.loading import Results
from rlrepro.results.scales import LOWER_IS_BETTER, why_not_averaged

MAX_BINS, TRIALS_IN_A_BIN = 6, 4


@dataclass(frozen=True)
class Family:
    """The trials of one search, or the arms of one grid as if they were trials."""

    name: str
    arm: str  # one that has its colour
    task: str  # unless its scores are means over the tasks
    space: dict[str, Range]
    trials: Sequence[Trial]  # those that have scores, in the order in which they ran
    measure: str
    direction: str
    winner: Trial | None = None  # of a search


def spans_decades(values: Sequence[float]) -> bool:
    return 0 < 30 * min(values) <= max(values)


def wants_log(values: Sequence[float]) -> bool:
    """Whether they lie more evenly on a log axis.

    >>> wants_log([16, 32, 64]), wants_log([1, 2, 3, 4]), wants_log([0, 0.01, 1])
    (True, False, False)
    """
    ordered = np.unique(values)
    if ordered[0] <= 0 or ordered[-1] < 4 * ordered[0]:
        return False
    plain, logged = (np.diff(x).max() / np.ptp(x) for x in (ordered, np.log(ordered)))
    return bool(logged < plain) or spans_decades(values)


def measure_of(search: Search) -> str:
    return f"{'training' if search.metric in FROM_TRAINING else 'validation'} {search.metric}"


def _as_drawn(search: Search) -> dict[str, Range]:
    """A sample has too few trials for each of many numbers, so such choices count as a range."""
    space = dict(search.space)
    if not search.is_in_full:
        for key, span in search.space.items():
            if all(map(is_number, span.choices)) and len(set(span.choices)) > TRIALS_IN_A_BIN:
                low, high = min(span.choices), max(span.choices)
                space[key] = Range(low=low, high=high, log=wants_log(span.choices))
    return space


def searched_families(tuned: Tunings) -> list[Family]:
    return [
        Family(
            arm,
            arm,
            part,
            _as_drawn(tuning.search),
            [trial for trial in trials if trial.scores],
            "normalised " * tuning.scaled + measure_of(tuning.search),
            tuning.search.direction,
            tuning.winner(part),
        )
        for arm, tuning in tuned.items()
        for part, trials in tuning.trials.items()
    ]


def grid_families(results: Results, metric: str) -> list[Family]:
    """Where a suite's scores cannot be averaged, a grid gives one for each task."""
    grids: dict[tuple[str, ...], dict[str, Json]] = {}
    for arm, traits in next(iter(results.by_task.values())).traits.items():
        if grid := traits.get("grid"):
            grids.setdefault((grid["family"], *grid["point"]), {})[arm] = grid["point"]
    parts = list(results.tasks) if grids and why_not_averaged(results.tasks, metric) else [""]
    families = []
    for (name, *_), points in grids.items():
        first = next(iter(points))
        axes = {key: _distinct([point[key] for point in points.values()]) for key in points[first]}
        space = {key: Range(choices=tuple(values)) for key, values in axes.items()}
        for part in parts:
            trials = [_as_trial(results, metric, part, *entry) for entry in points.items()]
            measure = "normalised " * bool(scope_of(results, metric, part).references) + metric
            scored = [trial for trial in trials if trial.scores]
            families.append(Family(name, first, part, space, scored, measure, _direction(metric)))
    return [family for family in families if len(family.trials) > 1]


def _direction(metric: str) -> str:
    return "lower" if metric in LOWER_IS_BETTER else "higher"


def _distinct(values: Sequence[Any]) -> list[Any]:
    return list({canonical(value): value for value in values}.values())


def _as_trial(results: Results, metric: str, task: str, arm: str, values: Json) -> Trial:
    if (scope := scope_of(results, metric, task)).why_unmeasured(arm):
        return Trial(arm, values)
    sample = scope.sample(arm)
    scores = (own.tolist() for own in sample.first(min(sample.counts)).tasks)
    return Trial(arm, values, dict(zip(scope.tasks, scores, strict=True)))


def levels(
    trials: Sequence[Trial], key: str, span: Range, most: int = MAX_BINS
) -> list[tuple[Any, list[Trial]]]:
    """The trials at each value of a setting, in order. A range's are put in bins."""
    if span.choices:
        choices = _distinct(span.choices)
        choices = sorted(choices) if all(map(is_number, choices)) else choices
        found = [
            (c, [t for t in trials if canonical(t.values[key]) == canonical(c)]) for c in choices
        ]
        return [(choice, own) for choice, own in found if own]
    ordered = sorted((t for t in trials if t.name != START), key=lambda trial: trial.values[key])
    values = np.array([trial.values[key] for trial in ordered], dtype=float)
    starts = np.unique(values)
    if len(starts) > (count := min(most, max(len(values) // TRIALS_IN_A_BIN, 2))):
        even = [part[0] for part in np.array_split(values, count)]
        starts = np.unique(even) if even[0] < even[-1] else starts[:2]
    bins = np.searchsorted(starts, values, side="right")  # equal values stay together
    return [
        (
            float(np.exp(np.log(values[own]).mean()) if span.log else values[own].mean()),
            [ordered[place] for place in own],
        )
        for own in (np.flatnonzero(bins == number) for number in np.unique(bins))
    ]


def evidence(family: Family, trials: Sequence[Trial]) -> list[float]:
    """Independent scores of some of its trials together: a grid's by seed, a search's by trial."""
    if family.winner and len(trials) > 1:
        return [fmean(trial.scores) for trial in trials]
    return [fmean(of_seed) for of_seed in zip(*(trial.scores for trial in trials), strict=False)]


def best_so_far(family: Family) -> list[tuple[int, float]]:
    """The steps spent, and the leading trial's score. Further seeds take luck out of the latter."""
    best = max if family.direction == "higher" else min
    first = min(len(trial.scores) for trial in family.trials)
    spent = np.cumsum([sum(trial.steps[:first]) for trial in family.trials]).tolist()
    scores = [fmean(trial.scores[:first]) for trial in family.trials]
    course = [(steps, best(scores[: place + 1])) for place, steps in enumerate(spent)]
    for seeds in sorted({len(trial.scores) for trial in family.trials})[1:]:
        going = (fmean(t.scores[:seeds]) for t in family.trials if len(t.scores) >= seeds)
        course.append((sum(sum(trial.steps[:seeds]) for trial in family.trials), best(going)))
    return course


def gaps(results: Results, metric: str) -> list[Json]:
    """The sensitivity of Adkins et al. (2024): a suite's score if tuned per task, less if once."""
    if len(results.tasks) < 2:
        return []
    families = [family for family in grid_families(results, metric) if not family.task]
    for family in searched_families(results.tuned):
        tuning = results.tuned[family.arm]
        averaged = tuning.scaled or not why_not_averaged(results.tasks, tuning.search.metric)
        if averaged and len(tuning.tasks) > 1 and family.task == next(iter(tuning.parts)):
            families.append(replace(family, trials=_on_all_tasks(tuning)))
    found = [_gap_within(family) for family in families if len(family.trials) > 1]
    return [*_gaps_between_arms(results, metric), *found]


def _on_all_tasks(tuning: Tuning) -> list[Trial]:
    """The values that were tried on every task, on the seeds that all of them had."""
    tried: dict[str, dict[str, list[float]]] = {}
    for trial in (trial for trials in tuning.trials.values() for trial in trials):
        tried.setdefault(canonical(trial.values), {}).update(trial.by_task)
    whole = [by_task for by_task in tried.values() if len(by_task) == len(tuning.tasks)]
    seeds = min((len(scores) for by_task in whole for scores in by_task.values()), default=0)
    return [
        Trial("", {}, {task: by_task[task][:seeds] for task in tuning.tasks}) for by_task in whole
    ]


def _gap(name: str, source: str, measure: str, once: float, per_task: float, way: str) -> Json:
    gap = (per_task - once) * (1 if way == "higher" else -1)
    scores = {"once": once, "per_task": per_task, "gap": gap}
    return {"arm": name, "source": source, "measure": measure, **scores}


def _gap_within(family: Family) -> Json:
    best = np.max if family.direction == "higher" else np.min
    table = np.array([list(map(fmean, trial.by_task.values())) for trial in family.trials])
    once, per_task = float(best(table.mean(axis=1))), float(best(table, axis=0).mean())
    source = "search" if family.winner else "grid"
    return _gap(family.name, source, family.measure, once, per_task, family.direction)


def _gaps_between_arms(results: Results, metric: str) -> Iterator[Json]:
    """Of two arms that differ only in that one is tuned for each task, on their test scores."""
    if why_not_averaged(results.tasks, metric):
        return
    measure = "normalised " * bool(scope_of(results, metric).references) + metric
    for once, each in permutations(results.tuned, 2):
        first, second = (results.tuned[arm].search for arm in (once, each))
        if first.per_task or not second.per_task or first.space != second.space:
            continue
        scores = [_as_trial(results, metric, "", arm, {}).score for arm in (once, each)]
        if (
            scores[0] is not None
            and scores[1] is not None
            and _alike(results, once, each, first.space)
        ):
            name = f"{each} and {once}"
            yield _gap(name, "arms", measure, scores[0], scores[1], _direction(metric))


def _alike(results: Results, one: str, other: str, space: Mapping[str, Range]) -> bool:
    differing = (
        f"{key}."
        for of in results.by_task.values()
        for key in differences({arm: of.settings[arm] for arm in (one, other)})
    )
    tuned = [f"{key}." for key in space]
    return all(any(k.startswith(t) or t.startswith(k) for t in tuned) for k in differing)


def tuned_json(tuning: Tuning) -> Json:
    """An arm's entry under `tuned` in the summary."""
    search, values = tuning.search, {part: tuning.values_on(part) for part in tuning.parts}
    return {
        "values": values if search.per_task else values[""],
        "trials": len(next(iter(tuning.trials.values()))),
        "per_task": search.per_task,
        "space": {
            key: span.model_dump(exclude_defaults=True) for key, span in search.space.items()
        },
        "seeds": tuning.seeds,
        "runs": tuning.runs,
        "steps": tuning.steps,
        "history": [
            ({"task": part} if part else {})
            | {"name": t.name, "values": t.values, "score": t.score, "per_seed": t.scores}
            | {"note": t.note}
            for part, trials in tuning.trials.items()
            for t in trials
        ],
    }
