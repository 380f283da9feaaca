"""An experiment's hypotheses, judged against its results."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from rlrepro.analysis.estimates import Estimate, Sample
from rlrepro.analysis.formatting import count
from rlrepro.analysis.items import luck_of, why_no_items
from rlrepro.analysis.results import Results
from rlrepro.analysis.rules import Rule
from rlrepro.analysis.scales import OF_TRAINING, why_items_are_not_covered, why_not_averaged
from rlrepro.analysis.scopes import Scope, scope_of
from rlrepro.analysis.verdicts import Judgement, apply, unseen_rate, worded
from rlrepro.experiments.claims import CHANCE, Hypothesis, Items
from rlrepro.experiments.schema import Experiment, SequentialSeeds

Json = dict[str, Any]


def rule_of(hypothesis: Hypothesis, experiment: Experiment) -> Rule:
    """Bonferroni's correction: the hypotheses share `alpha` equally."""
    return Rule(
        hypothesis.expect,
        hypothesis.margin,
        experiment.alpha / len(experiment.hypotheses),
        hypothesis.statistic,
        hypothesis.bounds,
        experiment.looks if isinstance(experiment.seeds, SequentialSeeds) else (),
    )


def judge_hypothesis(
    results: Results,
    hypothesis: Hypothesis,
    experiment: Experiment,
    seeds: Sequence[int] | None = None,
) -> Json:
    """On all the runs, or on those of `seeds`."""
    metric, arms = hypothesis.metric, (hypothesis.treatment, hypothesis.control)
    rule = rule_of(hypothesis, experiment)
    scope = replace(scope_of(results, metric, hypothesis.task), seeds=seeds)
    held = [min(len(scope.scores(arm, task)) for task in scope.tasks) for arm in arms]
    unscaled = not hypothesis.task and (rule.statistic != CHANCE or rule.bounds)
    if reason := why_not_averaged(results.tasks, metric, bool(rule.bounds)) if unscaled else "":
        judgement, items = _unjudged(reason, (rule.looks or held)[0]), None
    else:
        judgement, items = judge_arms(scope, arms, rule, experiment.items)
        # A score that a later seed lacks does not undo an earlier look.
        for look in (look for look in rule.looks if judgement.reason and look <= min(held)):
            earlier = replace(scope, seeds=experiment.seed_list[:look])
            found = judge_arms(earlier, arms, rule, experiment.items)
            if found[0].reason or found[0].verdict != "inconclusive":
                judgement, items = found
                break
    used = [min(count, judgement.seeds_used) for count in held]
    narrow = "" if items else _narrow(scope, arms, rule, judgement)
    where = f" on {hypothesis.task}" if hypothesis.task else " over the suite" * bool(results.tasks)
    return {
        **asdict(judgement),
        **hypothesis.model_dump(),
        "claim": hypothesis.claim or worded(metric, *arms, rule, where),
        "confidence": 1 - rule.alpha,
        "seeds": used,
        "normalised": bool(scope.references) and rule.statistic != CHANCE,
        "items": items,
        "interval_over_seeds": _over_seeds(scope, arms, rule, judgement) if items else None,
        "rule": rule.worded(len(scope.tasks), items),
        "limit": "" if judgement.reason else _limit(rule, min(used)) + narrow,
    }


def judge_arms(
    scope: Scope, arms: tuple[str, str], rule: Rule, items: Items | None
) -> tuple[Judgement, int | None]:
    """The judgement, and the number of shared items that it covers."""
    treatment, control = map(scope.sample, arms)
    if reason := scope.why_unmeasured(arms[0]) or scope.why_unmeasured(arms[1]):
        return _unjudged(reason, max(treatment.counts + control.counts)), None
    if items is None or scope.metric in OF_TRAINING:
        return apply(rule, treatment, control), None
    luck = (
        None
        if why_items_are_not_covered(rule.statistic, rule.bounds)
        else luck_of(scope, arms, items)
    )
    if luck is None:
        found, (first, second) = rule.compare(treatment, control)
        reason = why_items_are_not_covered(rule.statistic, rule.bounds) or why_no_items(
            scope.metric, items
        )
        unjudged = _unjudged(reason, max(treatment.counts + control.counts))
        estimates = (float(first), float(second))
        return replace(unjudged, difference=float(found.value), estimates=estimates), None

    def widen(found: Estimate, first: Sample, second: Sample) -> Estimate:
        moves = luck[0].of(first, rule.statistic) - luck[1].of(second, rule.statistic)
        return rule.with_items(found, moves, items.order)

    return apply(rule, treatment, control, widen), luck[0].tasks[0].shape[-1]


def _unjudged(reason: str, seeds: int) -> Judgement:
    return Judgement("", "inconclusive", None, None, None, reason=reason, seeds_used=seeds)


def _over_seeds(
    scope: Scope, arms: tuple[str, str], rule: Rule, judgement: Judgement
) -> tuple[float, float] | None:
    """The interval that would leave out the luck of the items."""
    if judgement.interval is None:
        return None
    samples = (scope.sample(arm).first(judgement.seeds_used) for arm in arms)
    low, high = rule.compare(*samples)[0].interval(rule.level)
    return float(low), float(high)


def _narrow(scope: Scope, arms: tuple[str, str], rule: Rule, judgement: Judgement) -> str:
    """Welch's interval has no allowance for lopsided scores, so say where one would matter."""
    if judgement.verdict == "inconclusive" or not rule.is_welch(len(scope.tasks)):
        return ""
    found = rule.compare(*map(scope.sample, arms))[0]
    if any(rule.decide(*replace(found, allowance=rule.allowance).interval(rule.level))):
        return ""
    return (
        " This verdict is narrow and the arms differ in spread, where Welch's interval errs too "
        "often if scores are skewed or two-peaked."
    )


def _limit(rule: Rule, seeds: int) -> str:
    """Rare collapses move neither the middle half nor, by much, the chance of a win."""
    if rule.bounds:
        return ""
    line = (
        f"{count(seeds, 'seed')} cannot rule out a collapse that strikes up to "
        f"{unseen_rate(seeds):.0%} of an arm's runs, even if none shows it."
    )
    if rule.statistic != "mean":
        return line
    stopping = ", and stopping early makes that likelier" if len(rule.looks) > 1 else ""
    return f"{line} It could turn the verdict{stopping}. A hypothesis with bounds allows for it."
