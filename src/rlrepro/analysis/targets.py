"""An experiment's targets, measured against its results."""

from dataclasses import replace
from typing import Any, NamedTuple

from rlrepro.analysis.estimates import Array, Estimate, Sample, mean
from rlrepro.analysis.formatting import number
from rlrepro.analysis.items import luck_of, why_no_items, widened
from rlrepro.analysis.results import Results
from rlrepro.analysis.rules import ESTIMATORS, level_per_look
from rlrepro.analysis.scales import OF_TRAINING, why_not_averaged
from rlrepro.analysis.scopes import Scope, scope_of
from rlrepro.experiments.claims import Items, Target
from rlrepro.experiments.schema import Experiment

Json = dict[str, Any]


class Measurement(NamedTuple):
    found: Estimate  # with the error over seeds
    seeds: int
    moves: Array | None  # how far each shared item moved it


def measure_target(results: Results, target: Target, experiment: Experiment) -> Json:
    """A target is met by the statistic, and `clear` if its whole interval lies on the same side."""
    scope = scope_of(results, target.metric, target.task)
    scope = replace(scope, references={}) if target.per else scope
    entry = target.model_dump() | {"normalised": bool(scope.references), "items": None}
    entry |= {"measured": None, "interval": None, "met": False, "clear": False, "reason": ""}
    entry |= {"idle": None, "counted": True}
    items = None if target.metric in OF_TRAINING else experiment.items
    measured = _measure(scope, target.arm, target, items)
    if isinstance(measured, str):
        return entry | {"reason": measured}
    if not target.task and (reason := why_not_averaged(results.tasks, target.metric)):
        return entry | {"reason": reason}
    value = float(measured.found.value)
    entry |= {"measured": value, "met": target.holds(value)}
    return entry | _interval(measured, target, experiment, items) | _if_idle(scope, target, value)


def _measure(scope: Scope, arm: str, target: Target, items: Items | None) -> Measurement | str:
    """Or the reason why there is nothing to measure."""
    if reason := scope.why_unmeasured(arm):
        return reason
    sample = scope.sample(arm)
    if target.per:
        return _pooled(scope, arm, target.per, items)
    luck = luck_of(scope, [arm], items) if items else None
    moves = luck[0].of(sample, target.statistic) if luck else None
    return Measurement(ESTIMATORS[target.statistic](sample), min(sample.counts), moves)


def _pooled(scope: Scope, arm: str, per: str, items: Items | None) -> Measurement | str:
    """A ratio of totals, with the error of (hits - ratio * cases) / mean cases (Cochran, 1977)."""
    of_cases = replace(scope, metric=per)
    if reason := of_cases.why_unmeasured(arm):
        return reason
    hits, cases = scope.sample(arm), of_cases.sample(arm)
    if (size := float(mean(cases).value)) <= 0:
        return f"{arm} has no {per} to pool"
    ratio = float(mean(hits).value) / size
    pairs = zip(hits.tasks, cases.tasks, strict=True)
    residuals = Sample([(hit - ratio * case) / size for hit, case in pairs], hits.labels)
    found, moves = replace(mean(residuals), value=mean(hits).value / size), None
    if items and (luck := luck_of(scope, [arm], items, [scope.metric, per])):
        moves = (luck[0].of(hits, "mean") - ratio * luck[1].of(cases, "mean")) / size
    return Measurement(found, min(hits.counts), moves)


def _interval(
    measured: Measurement, target: Target, experiment: Experiment, items: Items | None
) -> Json:
    found, covered = measured.found, {}
    if items:
        if measured.moves is None:
            named = f"{target.metric} or {target.per}" if target.per else target.metric
            return {"reason": why_no_items(named, items)}
        found, covered = widened(found, measured.moves, items.order), {"items": len(measured.moves)}
    if measured.seeds < 2:
        return covered
    # The arm's own scores helped to decide at which look it stopped.
    low, high = map(float, found.interval(level_per_look(experiment.alpha, experiment.looks)))
    bounds = [bound for bound in (target.at_least, target.at_most) if bound is not None]
    return covered | {"interval": (low, high), "clear": not any(low < b < high for b in bounds)}


def _if_idle(scope: Scope, target: Target, value: float) -> Json:
    """An arm that has no score, such as a win rate without trades, reaches no level."""
    idle = _measure(scope, target.unless, target, None) if target.unless else ""
    if isinstance(idle, str):
        return {}
    score = float(idle.found.value)
    if not (target.holds(value) and target.holds(score)):
        return {"idle": score}
    reason = f"{target.unless} reaches it too, with {number(score)}"
    return {"idle": score, "met": False, "counted": False, "reason": reason}
