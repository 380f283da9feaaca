"""The verdict on a claim, from one score per training seed."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from rlrepro.analysis.estimates import Sample, mean
from rlrepro.analysis.rules import Found, Rule
from rlrepro.errors import InputError
from rlrepro.experiments.claims import CHANCE, TYPICAL, fewest_seeds, statistic_name
from rlrepro.formatting import count, exact, listing

Verdict = Literal["supported", "refuted", "inconclusive"]
Scores = Iterable[float] | Mapping[Any, Iterable[float]]
# Adds the luck of shared test items to the difference between two samples.
Widening = Callable[[Found, Sample, Sample], Found]
# For so many seeds, the samples as they could be if no value were missing.
Filling = Callable[[int], Iterable[tuple[Sample, Sample]]]
VERDICTS: dict[int, Verdict] = {1: "supported", -1: "refuted", 0: "inconclusive"}
POWER = 0.8
MAX_SEEDS = 10_000


@dataclass(frozen=True)
class Look:
    seeds: int
    difference: float
    interval: tuple[float, float] | None  # none with too few seeds
    verdict: Verdict


@dataclass(frozen=True)
class Judgement:
    claim: str
    verdict: Verdict
    difference: float | None  # treatment minus control
    interval: tuple[float, float] | None  # holds over all looks
    p_value: float | None  # two-sided, against a difference of zero, for this look alone
    seeds_needed: int | None = None  # per arm and task, for a fresh experiment to settle it
    reason: str = ""  # why there is no interval
    seeds_used: int = 0  # per arm and task; the most, where they differ
    estimates: tuple[float, float] | None = None  # the arms' statistics, or a probability and 0.5
    looks: tuple[Look, ...] = ()  # those taken
    too_few: bool = False  # whether the `reason` is that no scores of so few seeds could decide
    veto: str = ""  # why it is inconclusive although the interval would decide


def judge(
    treatment: Scores,
    control: Scores,
    expect: str = "higher",
    margin: float = 0.0,
    alpha: float = 0.05,
    statistic: str | None = None,
    bounds: tuple[float, float] | None = None,
    looks: Iterable[int] | None = None,
) -> Judgement:
    """Judge a claim about treatment minus control. Pass one score per training seed, in order.

    The claim is `supported` if all of the interval agrees with it, `refuted` if none of it does,
    and otherwise `inconclusive`. For one of k hypotheses, pass `alpha / k`.

    `statistic` is `typical` (the default), `mean`, `iqm` or `probability_of_improvement`, whose
    difference is from one half. `bounds=(low, high)` clips the scores, for a test of the mean that
    assumes nothing else. `looks=[10, 20, 40]` judges the first 10 seeds, then the first 20, and
    stops at a decision. For a suite, pass mappings from task to scores, normalised to one scale.

    >>> judge([281, 279, 283, 277, 280], [250, 262, 255, 259, 248]).verdict
    'supported'
    >>> judge([1, 1], [0, 0]).reason
    '2 seeds per arm are too few, since it takes at least 5'
    >>> judge(range(100, 140), range(40), looks=[10, 20, 40]).seeds_used
    10
    """
    if statistic is None:
        statistic = TYPICAL if bounds is None else "mean"
    expect, statistic = str(expect).strip().lower(), statistic_name(str(statistic))
    rule = Rule(expect, margin, alpha, statistic, _bounds(bounds), _looks(looks))
    first, second = _samples(treatment, control)
    if rule.looks and (fewest := min(first.counts + second.counts)) < rule.looks[0]:
        raise InputError(
            f"the first look is at {rule.looks[0]} seeds, but there is a list of only "
            f"{count(fewest, 'score')}; add seeds"
        )
    claim = worded("score", "the treatment", "the control", rule)
    return replace(apply(rule, first, second), claim=claim)


def apply(
    rule: Rule,
    treatment: Sample,
    control: Sample,
    widen: Widening = lambda found, *_: found,
    fill: Filling = lambda _: (),
    advise: bool = True,
) -> Judgement:
    """Take the looks that the seeds allow, up to the first that decides.

    `advise` asks for the seeds that would settle an inconclusive result, which is slow.
    """
    counts = treatment.counts + control.counts
    taken: list[Look] = []
    for seeds in [look for look in rule.looks if look <= min(counts)] or [max(counts)]:
        samples = treatment.first(seeds), control.first(seeds)
        found, values = rule.compare(*samples)
        difference, estimates = float(found.value), (float(values[0]), float(values[1]))
        if not rule.has_enough(found, *samples):
            taken.append(Look(seeds, difference, None, "inconclusive"))
            continue
        found = widen(found, *samples)
        (low, high), side = rule.interval(found), int(rule.decide(found))
        veto = "the means do not agree" if rule.side(low, high) and not side else ""
        could_be = (widen(rule.compare(*two)[0], *two) for two in fill(seeds))
        if side and any(rule.decide(other) != side for other in could_be):
            side, veto = 0, "the missing values could turn it"
        taken.append(Look(seeds, difference, (float(low), float(high)), VERDICTS[side]))
        if side:
            break
    last = taken[-1]
    judgement = Judgement(
        "", last.verdict, difference, last.interval, None, None, "", seeds, estimates, tuple(taken)
    )
    fewest = fewest_seeds(rule.alpha, treatment.family_sizes)
    if last.interval is None:
        reason = why_too_few(min(seeds, *counts), fewest, len(treatment.tasks))
        return replace(judgement, seeds_needed=fewest, reason=reason, too_few=True)
    needed = _seeds_needed(found, rule, fewest) if advise and not side else None
    return replace(judgement, p_value=found.p_value(), seeds_needed=needed, veto=veto)


def why_too_few(seeds: int, fewest: int, tasks: int = 1) -> str:
    """An early look may be too early although one look at as many seeds would do."""
    unit = "per arm and task" if tasks > 1 else "per arm"
    told = f"{seeds} seeds {unit} are" if seeds > 1 else f"one seed {unit} is"
    why = f", since it takes at least {fewest}" if seeds < fewest else " for one of several looks"
    return f"{told} too few{why}"


def worded(metric: str, treatment: str, control: str, rule: Rule, where: str = "") -> str:
    """`where` is empty, or such as " on lander"."""
    expect, margin = rule.expect, exact(rule.margin)
    if rule.statistic == CHANCE:
        side = "lower" if expect == "lower" else "higher"
        level = f"above {exact(0.5 + rule.margin)}"
        level = f"within {margin} of 0.5" if expect == "equivalent" else level
        return (
            f"The chance that a run of {treatment} has a {side} {metric} than one of "
            f"{control}{where} is {level}."
        )
    if rule.statistic == TYPICAL:
        subject = f"In a typical run, the {metric} of {treatment}{where}"
    else:
        statistic = "mean" if rule.statistic == "mean" else "IQM of the"
        subject = f"The {statistic} {metric} of {treatment}{where}"
    if expect == "equivalent":
        return f"{subject} is within {margin} of that of {control}."
    by = f" by more than {margin}" if rule.margin else ""
    return f"{subject} is {expect} than that of {control}{by}."


def mean_interval(scores: list[float], alpha: float = 0.05) -> tuple[float, float] | None:
    """Student's interval for one arm's mean."""
    if len(scores) < 2:
        return None
    low, high = mean(Sample([np.array(scores, dtype=float)])).interval(alpha)
    return float(low), float(high)


def unseen_rate(seeds: int) -> float:
    """The rate of collapse at which all `seeds` runs would still look fine one time in twenty.

    >>> round(unseen_rate(10), 2)
    0.26
    """
    return float(1 - 0.05 ** (1 / seeds))


def _seeds_needed(found: Found, rule: Rule, fewest: int) -> int | None:
    """The fixed number of seeds that decides with the chance POWER, were the truth as observed."""
    value, margin = float(found.value), rule.margin
    edges = {
        "higher": [margin],
        "lower": [-margin],
        "equivalent": [-margin, margin] if abs(value) < margin else [math.copysign(margin, value)],
    }[rule.expect]

    def enough(seeds: int) -> bool:
        sides = ((edge, 1 if edge < value else -1) for edge in edges)
        return sum(found.chance_of_missing(*side, rule.alpha, seeds) for side in sides) <= 1 - POWER

    seeds = bisect_left(range(MAX_SEEDS + 1), True, lo=fewest, key=enough)
    return seeds if seeds <= MAX_SEEDS else None


def _bounds(bounds: Any) -> tuple[float, float] | None:
    if bounds is None:
        return None
    try:
        low, high = map(float, [] if isinstance(bounds, str) else bounds)
    except (TypeError, ValueError) as error:
        raise InputError(f"bounds is {bounds!r}; give two numbers, (low, high)") from error
    return low, high


def _looks(looks: Any) -> tuple[int, ...]:
    if looks is None:
        return ()
    advice = f"looks is {looks!r}; give rising numbers of seeds from 2 up, such as [10, 20, 40]"
    try:
        seeds = [float(look) for look in ([] if isinstance(looks, str) else looks)]
    except (TypeError, ValueError) as error:
        raise InputError(advice) from error
    if not seeds or not all(b > a and b.is_integer() for a, b in pairwise([1.0, *seeds])):
        raise InputError(advice)
    return tuple(map(int, seeds))


def _samples(treatment: Scores, control: Scores) -> tuple[Sample, Sample]:
    first, second = _by_task(treatment, "treatment"), _by_task(control, "control")
    if (None in first) != (None in second):
        raise InputError("one arm is a mapping of tasks and the other a list; pass both alike")
    if odd := [task for task in first | second if (task in first) != (task in second)]:
        raise InputError(f"only one arm has the task {listing(odd)}; give both the same tasks")
    return Sample(list(first.values())), Sample([second[task] for task in first])


def _by_task(scores: Scores, role: str) -> dict[Any, np.ndarray]:
    if not isinstance(scores, Mapping):
        return {None: _scores(scores, role)}
    if not scores:
        raise InputError(f"{role} has no tasks; pass a list of scores for each")
    return {task: _scores(values, f"{role}[{task!r}]") for task, values in scores.items()}


def _scores(values: Any, role: str) -> np.ndarray:
    if isinstance(values, str | bytes | Mapping | int | float):
        raise InputError(f"{role} is a {type(values).__name__}; pass a list of scores")
    try:
        scores = [float(value) for value in values]
    except (TypeError, ValueError) as error:
        raise InputError(f"{role} must be a list of numbers, one per seed ({error})") from error
    if not scores:
        raise InputError(f"{role} has no scores; pass one per seed")
    if not all(map(math.isfinite, scores)):
        raise InputError(f"{role} has a score that is not finite; score a failed run, too")
    return np.array(scores)
