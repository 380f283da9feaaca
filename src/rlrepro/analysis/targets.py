"""An experiment's targets, measured against its results."""

from dataclasses import dataclass, replace

import numpy as np

from rlrepro.analysis import missing
from rlrepro.analysis.estimates import Array, Sample, mean
from rlrepro.analysis.items import (
    in_blocks,
    is_rate,
    luck_of,
    values_of,
    why_no_items,
    why_too_few_items,
    with_one_unseen,
)
from rlrepro.analysis.rules import Found, Rule
from rlrepro.analysis.scopes import Scope, scope_of
from rlrepro.analysis.verdicts import why_too_few
from rlrepro.experiments.claims import TYPICAL, Items, Target, fewest_seeds
from rlrepro.experiments.schema import Experiment
from rlrepro.files import Json
from rlrepro.formatting import count, number
from rlrepro.results.loading import Results
from rlrepro.results.scales import OF_TRAINING, bounds_of, lower_is_better, why_not_averaged


@dataclass(frozen=True)
class Measurement:
    value: float | None = None
    interval: tuple[float, float] | None = None
    reason: str = ""  # why there is no value, or no interval
    items: int | None = None  # the shared ones that the interval covers
    episodes: int | None = None  # of the one policy
    rate: bool = False  # whether those are yes or no, so that the value is their share


def measure_target(results: Results, target: Target, experiment: Experiment) -> Json:
    """`met` if all of the interval reaches the level, `missed` if none of it does, else `open`."""
    scope = scope_of(results, target.metric, target.task)
    scope = replace(scope, references={}) if target.per else scope
    items = None if target.metric in OF_TRAINING else experiment.items
    of_runs = target.seed is None
    scope = scope if target.seed is None else replace(scope, seeds=[target.seed])
    # The arm's own scores helped to decide at which look it stopped.
    looks = experiment.looks if of_runs and experiment.is_sequential else ()
    rule = Rule(alpha=experiment.alpha, statistic=target.statistic, looks=looks)
    if not target.per:
        rule = replace(rule, bounds=bounds_of(target, items), floor=bounds_of(target, None))
    unscaled = "" if target.task else why_not_averaged(results.tasks, target.metric)
    found = (
        Measurement(reason=unscaled)
        if unscaled
        else _measure(scope, target.arm, target, rule, items)
    )
    result, reason = result_of(target, found.interval), found.reason
    if found.value is not None and (doubt := _doubt(scope, target, rule, items, result)):
        result, reason = "open", doubt
    idle = None
    if target.unless and found.value is not None:
        idle = _measure(scope, target.unless, target, rule, None).value
    counted = idle is None or not (target.holds(idle) and target.holds(found.value or 0))
    if not counted:
        result, reason = "open", f"{target.unless} reaches it too, with {number(idle)}"
    described = found.value is not None and of_runs and not target.per
    lower = lower_is_better(target.metric, target.at_least is None)
    return target.model_dump() | {
        "statistic": "mean" if found.rate else target.statistic,
        "normalised": bool(scope.references),
        "result": result,
        "met": result == "met",
        "clear": result != "open",
        "measured": found.value,
        "interval": found.interval,
        "confidence": rule.confidence,
        "reason": reason,
        "items": found.items,
        "episodes": found.episodes,
        "measured_share": missing.measured_share(scope, target.arm),
        "arms": [scope.spread(target.arm, lower)] if described else [],
        "idle": idle,
        "counted": counted,
        "cautions": missing.cautions(scope_of(results, target.metric, target.task), [target.arm]),
    }


def result_of(target: Target, interval: tuple[float, float] | None) -> str:
    if interval is None:
        return "open"
    low, high = interval
    if target.holds(low) and target.holds(high):
        return "met"
    below = target.at_least is not None and high < target.at_least
    above = target.at_most is not None and low > target.at_most
    return "missed" if below or above else "open"


def _measure(
    scope: Scope, arm: str, target: Target, rule: Rule, items: Items | None
) -> Measurement:
    """An arm that has no score, such as a win rate without trades, reaches no level."""
    of_cases = replace(scope, metric=target.per or scope.metric)
    if reason := scope.why_unmeasured(arm) or of_cases.why_unmeasured(arm):
        return Measurement(reason=reason)
    if target.per and mean(of_cases.sample(arm)).value <= 0:
        return Measurement(reason=f"{arm} has no {target.per} to pool")
    if target.seed is not None:
        return _of_policy(scope, arm, target, rule, items or Items())
    return _of_runs(scope, arm, target, rule, items, scope.sample(arm))


def _of_runs(
    scope: Scope, arm: str, target: Target, rule: Rule, items: Items | None, sample: Sample
) -> Measurement:
    metrics = [scope.metric, *filter(None, [target.per])]
    cases = replace(scope, metric=metrics[-1]).sample(arm)
    found = ratio(sample, cases, rule) if target.per else rule.measure(sample)
    value, shared = float(found.value), None
    if not rule.has_enough(found, sample, sample):
        fewest = fewest_seeds(rule.alpha, sample.family_sizes)
        return Measurement(value, reason=why_too_few(min(sample.counts), fewest, len(scope.tasks)))
    if items:
        if (luck := luck_of(scope, [arm], items, metrics)) is None:
            return Measurement(value, reason=why_no_items(" or ".join(metrics), items))
        moves = luck[0].of(sample, rule.statistic)
        if target.per:
            moves = (moves - value * luck[1].of(cases, "mean")) / mean(cases).value
        if reason := why_too_few_items(shared := len(moves), rule.alpha):
            return Measurement(value, reason=reason)
        limits = (0.0, 1.0) if is_rate(scope, [arm]) else None
        found = rule.with_items(found, [moves], items.order, limits)
    return Measurement(value, _floats(rule.interval(found)), items=shared)


def ratio(hits: Sample, cases: Sample, rule: Rule) -> Found:
    """A ratio of totals, with the error of (hits - ratio * cases) / mean cases (Cochran, 1977)."""
    size = mean(cases).value
    value = mean(hits).value / size
    pairs = zip(hits.tasks, cases.tasks, strict=True)
    residuals = [(hit - value[..., None] * case) / size[..., None] for hit, case in pairs]
    return replace(mean(Sample(residuals, hits.labels)), value=value, allowance=rule.allowance)


def _of_policy(scope: Scope, arm: str, target: Target, rule: Rule, items: Items) -> Measurement:
    """Its test items take the place of seeds, and in time order blocks of them do."""
    [(task, results)] = scope.tasks.items()
    metrics, fewest = [scope.metric, *filter(None, [target.per])], fewest_seeds(rule.alpha)
    columns = []
    for metric in metrics:
        if (values := values_of(results, arm, metric, items)) is None:
            return Measurement(reason=f"{metric} has no value for each test episode")
        columns.append(values.loc[target.seed].groupby(level=0).mean())
    table = np.column_stack(columns)
    table = table[np.isfinite(table).all(axis=1)].T
    episodes = table.shape[-1]
    rate = rule.statistic == TYPICAL and is_rate(scope, [arm])
    share = float(table[0].mean())
    if items.order == "time":
        table = in_blocks(table, fewest)
    sample = Sample([scope.scaled(task, table[0])])
    found = ratio(sample, Sample([table[1]]), rule) if target.per else rule.measure(sample)
    told = Measurement(share if rate else float(found.value), episodes=episodes, rate=rate)
    if episodes < fewest:
        reason = f"{count(episodes, 'test episode')} cannot show it; it takes at least {fewest}"
        return replace(told, reason=reason)
    ends = with_one_unseen(table[0], (0, 1), rule.alpha) if rate else rule.interval(found)
    return replace(told, interval=_floats(ends))


def _doubt(scope: Scope, target: Target, rule: Rule, items: Items | None, result: str) -> str:
    """Why values that the arm lacks and another has leave the target open, if they do."""
    arm, rivals = target.arm, [of for own in scope.tasks.values() for of in own.arms]
    if reason := missing.why_too_many(scope, [arm], rivals):
        return reason
    if result == "open" or target.seed is not None or not missing.any_missing(scope, [arm], rivals):
        return ""
    samples = (missing.filled(scope, arm, rivals, end) for end in missing.ENDS)
    could_be = (_of_runs(scope, arm, target, rule, items, sample) for sample in samples)
    turned = any(result_of(target, found.interval) != result for found in could_be)
    return "the missing values could turn it" * turned


def _floats(interval: tuple[Array, Array]) -> tuple[float, float]:
    return float(interval[0]), float(interval[1])
