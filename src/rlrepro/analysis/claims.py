"""An experiment's hypotheses, judged against its results."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import permutations

from rlrepro.analysis import missing
from rlrepro.analysis.estimates import Sample
from rlrepro.analysis.items import is_rate, luck_of, why_no_items, why_too_few_items
from rlrepro.analysis.rules import Found, Rule
from rlrepro.analysis.scopes import Scope, scope_of
from rlrepro.analysis.training_scores import scored_alike
from rlrepro.analysis.verdicts import Judgement, apply, worded
from rlrepro.experiments.claims import CHANCE, Hypothesis, Items, is_joined
from rlrepro.experiments.schema import Experiment, SequentialSeeds
from rlrepro.files import Json
from rlrepro.results.loading import Results
from rlrepro.results.scales import (
    OF_TRAINING,
    bounds_of,
    lower_is_better,
    why_items_are_not_covered,
    why_not_averaged,
)


def rule_of(hypothesis: Hypothesis, experiment: Experiment) -> Rule:
    """Bonferroni's correction: the hypotheses share `alpha` equally."""
    return Rule(
        hypothesis.expect,
        hypothesis.margin,
        experiment.alpha / len(experiment.hypotheses),
        hypothesis.statistic,
        bounds_of(hypothesis, experiment.items),
        experiment.looks if isinstance(experiment.seeds, SequentialSeeds) else (),
        floor=bounds_of(hypothesis, None),
    )


def judge_hypothesis(
    results: Results,
    hypothesis: Hypothesis,
    experiment: Experiment,
    seeds: Sequence[int] | None = None,
) -> Json:
    """On all the runs, or on those of `seeds`."""
    metric, arms = hypothesis.metric, hypothesis.arms
    results, rule = scored_alike(results, arms), rule_of(hypothesis, experiment)
    scope = replace(scope_of(results, metric, hypothesis.task), seeds=seeds)
    held = [min(len(scope.scores(arm, task)) for task in scope.tasks) for arm in arms]
    unscaled = "" if hypothesis.task else why_not_averaged(results.tasks, metric, bool(rule.bounds))
    if reason := unscaled if rule.statistic != CHANCE or rule.bounds else "":
        judgement, items = _unjudged(reason, (rule.looks or held)[0]), None
    else:
        judgement, items = judge_arms(scope, arms, rule, experiment.items)
        # A score that a later seed lacks does not undo an earlier look.
        for look in (look for look in rule.looks if judgement.reason and look <= min(held)):
            earlier = replace(scope, seeds=experiment.seed_list[:look])
            found = judge_arms(earlier, arms, rule, experiment.items)
            if not is_open(asdict(found[0])):
                judgement, items = found
                break
    used = [min(count, judgement.seeds_used) for count in held]
    lower = lower_is_better(metric, hypothesis.expect == "lower")
    described = arms if judgement.difference is not None and not unscaled else ()
    averaged = bool(results.tasks) and not is_joined(metric)
    where = f" on {hypothesis.task}" if hypothesis.task else " over the suite" * averaged
    normalised = bool(scope.references) and rule.statistic != CHANCE
    return {
        **asdict(judgement),
        **hypothesis.model_dump(),
        "claim": hypothesis.claim
        or worded("normalised " * normalised + metric, *arms, rule, where),
        "bounds": rule.bounds,
        "confidence": rule.confidence,
        "arms": [scope.spread(arm, lower, judgement.seeds_used) for arm in described],
        "seeds": used,
        "normalised": normalised,
        "items": items,
        "interval_over_seeds": _over_seeds(scope, arms, rule, judgement) if items else None,
        "rule": rule.worded(len(scope.tasks), items),
        "cautions": missing.cautions(scope, arms),
    }


def is_open(entry: Json) -> bool:
    """Whether a further look could decide a judged hypothesis."""
    return bool(entry["verdict"] == "inconclusive" and (entry["too_few"] or not entry["reason"]))


def judge_arms(
    scope: Scope, arms: tuple[str, str], rule: Rule, items: Items | None, advise: bool = True
) -> tuple[Judgement, int | None]:
    """The judgement, and the number of shared items that it covers."""
    treatment, control = map(scope.sample, arms)
    seeds = max(treatment.counts + control.counts)
    if reason := scope.why_unmeasured(arms[0]) or scope.why_unmeasured(arms[1]):
        return _unjudged(reason, seeds), None
    if reason := missing.why_too_many(scope, arms, arms):
        return _unjudged(reason, seeds), None

    def fill(look: int) -> list[tuple[Sample, Sample]]:
        seen = scope
        if rule.looks:
            seen = replace(
                scope, seeds=list(scope.scores(arms[0], next(iter(scope.tasks))).index[:look])
            )
        if not missing.any_missing(seen, arms, arms):
            return []
        return [
            (missing.filled(seen, arms[0], arms, one), missing.filled(seen, arms[1], arms, other))
            for one, other in permutations(missing.ENDS)
        ]

    if items is None or scope.metric in OF_TRAINING:
        return apply(rule, treatment, control, fill=fill, advise=advise), None
    reason = why_items_are_not_covered(rule.statistic, rule.bounds)
    luck = None if reason else luck_of(scope, arms, items)
    shared = luck[0].tasks[0].shape[-1] if luck else 0
    if luck is None or (reason := why_too_few_items(shared, rule.alpha)):
        found, (first, second) = rule.compare(treatment, control)
        unjudged = _unjudged(reason or why_no_items(scope.metric, items), seeds)
        estimates = (float(first), float(second))
        return replace(unjudged, difference=float(found.value), estimates=estimates), None

    limits = (-1.0, 1.0) if is_rate(scope, arms) else None

    def widen(found: Found, first: Sample, second: Sample) -> Found:
        moves = luck[0].of(first, rule.statistic), luck[1].of(second, rule.statistic)
        return rule.with_items(found, moves, items.order, limits)

    return apply(rule, treatment, control, widen, fill, advise), shared


def _unjudged(reason: str, seeds: int) -> Judgement:
    return Judgement("", "inconclusive", None, None, None, reason=reason, seeds_used=seeds)


def _over_seeds(
    scope: Scope, arms: tuple[str, str], rule: Rule, judgement: Judgement
) -> tuple[float, float] | None:
    """The interval that would leave out the luck of the items."""
    if judgement.interval is None:
        return None
    samples = (scope.sample(arm).first(judgement.seeds_used) for arm in arms)
    low, high = rule.interval(rule.compare(*samples)[0])
    return float(low), float(high)
