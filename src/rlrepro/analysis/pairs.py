"""Exploratory comparisons of arms, pair by pair, and the ranking that they allow."""

import math
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from rlrepro.analysis import estimates, fairness, missing, typical
from rlrepro.analysis.claims import judge_arms
from rlrepro.analysis.comparison import TESTS, further_tests
from rlrepro.analysis.rules import Rule
from rlrepro.analysis.scopes import Scope, scope_of
from rlrepro.experiments.claims import CHANCE, TYPICAL
from rlrepro.experiments.schema import Experiment
from rlrepro.files import Json
from rlrepro.results.loading import Results
from rlrepro.results.scales import LOWER_IS_BETTER, why_not_averaged

ALL_PAIRS_UP_TO = 20  # the best arms; each other is compared with the best and with the first


@dataclass(frozen=True)
class Ranking:
    """Of arms that were tested in the same environment."""

    metric: str
    statistic: str
    values: dict[str, float]  # the best first; a probability is the mean against the other arms
    groups: list[list[str]]  # stretches of that order in which no two arms can be told apart
    apart: list[tuple[str, str]]  # the better and the worse arm
    # By arm: its median's interval, and its mean and worst seed. Empty without a common scale.
    arms: dict[str, Json]


def compare_pairs(
    results: Results, experiment: Experiment, metrics: list[str], field: fairness.Field
) -> tuple[list[Json], list[Ranking]]:
    """The pairs, the clearest first, and the rankings by the first metric.

    Holm's correction spans all metrics, and also the pairs that a crowd of arms leaves untested,
    since the scores chose them.
    """
    pairs: list[Json] = []
    possible, leagues = 0, []
    for metric in metrics:
        scope, statistic = scope_of(results, metric), _statistic(results, metric)
        arms = [arm for arm in results.arms if not scope.why_unmeasured(arm)]
        arms = [arm for arm in arms if not missing.why_too_many(scope, [arm], results.arms)]
        found = [_ranked(scope, statistic, league) for league in _leagues(arms, field)]
        tops = [set(list(values)[:ALL_PAIRS_UP_TO]) for values in found]
        tops += [set(arms)] if len(arms) <= ALL_PAIRS_UP_TO else []
        heads = {*arms[:1], *(next(iter(values)) for values in found[:1])}
        for two in combinations(arms, 2):
            if heads.intersection(two) or any(top.issuperset(two) for top in tops):
                pairs.append(_compare(scope, statistic, two, experiment, field))
        possible += math.comb(sum(min(scope.sample(arm).counts) > 1 for arm in arms), 2)
        leagues += [(scope, statistic, values) for values in found if metric == metrics[0]]
    _correct(pairs, possible)
    for pair in pairs:
        holm = pair["p_value_holm"]
        clear = holm is not None and holm < experiment.alpha
        pair["distinct"] = bool(pair["distinct"] and pair["comparable"] and clear)
        winners = [pair["better"]] if pair["distinct"] else []
        arms = [pair["first"], pair["second"]]
        pair["cautions"] = fairness.on_pair(field, arms, pair["metric"], winners)
    pairs.sort(key=clearest_first)
    return pairs, [_ranking(*league, pairs) for league in leagues]


def clearest_first(pair: Json) -> tuple[float, ...]:
    """Arms that do not overlap share one p-value, so the means break ties."""
    values = (pair["p_value"], pair["p_values"]["welch"])
    return not pair["comparable"], *(math.inf if p is None else float(f"{p:.10g}") for p in values)


def _statistic(results: Results, metric: str) -> str:
    return CHANCE if why_not_averaged(results.tasks, metric) else TYPICAL


def _leagues(arms: list[str], field: fairness.Field) -> list[list[str]]:
    if fairness.tested_alike(field, arms):
        return [arms] if arms else []
    leagues: list[list[str]] = []
    for arm in arms:
        for league in leagues:
            if fairness.tested_alike(field, [*league, arm]):
                league.append(arm)
                break
        else:
            leagues.append([arm])
    return leagues


def _ranked(scope: Scope, statistic: str, arms: list[str]) -> dict[str, float]:
    worst: missing.End = "max" if scope.metric in LOWER_IS_BETTER else "min"
    samples = {arm: missing.filled(scope, arm, arms, worst) for arm in arms}

    def value(arm: str) -> float:
        if statistic != CHANCE:
            return float(typical.of_one_arm(samples[arm]).value)
        rivals = [other for other in arms if other != arm] or [arm]
        wins = [estimates.improvement(samples[arm], samples[other]).value for other in rivals]
        return 0.5 + float(np.mean(wins))

    sign = 1 if scope.metric in LOWER_IS_BETTER else -1
    return dict(sorted(((arm, value(arm)) for arm in arms), key=lambda item: sign * item[1]))


def _compare(
    scope: Scope,
    statistic: str,
    arms: tuple[str, str],
    experiment: Experiment,
    field: fairness.Field,
) -> Json:
    first, second = map(scope.sample, arms)
    rule = Rule(statistic=statistic)
    rule = replace(rule, expect="lower") if rule.compare(first, second)[0].value < 0 else rule
    judgement, items = judge_arms(scope, arms, rule, experiment.items, advise=False)
    assert judgement.difference is not None
    first_leads = (judgement.difference >= 0) != (scope.metric in LOWER_IS_BETTER)
    pair: Json = {
        "metric": scope.metric,
        "first": arms[0],
        "second": arms[1],
        "exploratory": True,
        "task": None,
        "statistic": statistic,
        "difference": judgement.difference,
        "interval": judgement.interval,
        "confidence": rule.confidence,
        "items": items,
        "distinct": judgement.verdict == "supported",  # until the correction for all pairs
        "better": arms[0] if first_leads else arms[1],
        "comparable": fairness.tested_alike(field, arms),
        "effect_size": None,
        "probability_of_improvement": None,
        "p_value": judgement.p_value,
        "p_value_holm": None,
        "p_values": dict.fromkeys(TESTS),
        "p_values_holm": dict.fromkeys(TESTS),
    }
    if min(first.counts + second.counts) > 1 and (judgement.interval or judgement.too_few):
        pair["probability_of_improvement"] = 0.5 + float(estimates.improvement(first, second).value)
        if len(scope.tasks) == 1:
            pair |= further_tests(first.tasks[0], second.tasks[0])
    return pair


def _correct(pairs: list[Json], possible: int) -> None:
    def holm(raw: list[float]) -> list[float]:
        # Not statsmodels' multipletests, whose every call collects the process's garbage.
        order, corrected = np.argsort(raw), np.empty(len(raw))
        scaled = np.take(raw, order) * (possible - np.arange(len(raw)))
        corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1)
        return list(corrected)

    tested = [pair for pair in pairs if pair["p_value"] is not None]
    for pair, value in zip(tested, holm([pair["p_value"] for pair in tested]), strict=True):
        pair["p_value_holm"] = value
    for test in TESTS:
        tested = [pair for pair in pairs if pair["p_values"][test] is not None]
        for pair, value in zip(tested, holm([p["p_values"][test] for p in tested]), strict=True):
            pair["p_values_holm"][test] = value


def _described(scope: Scope, arm: str) -> Json:
    sample, rule = scope.sample(arm), Rule()
    found = rule.measure(sample)
    interval = rule.interval(found) if rule.has_enough(found, sample, sample) else None
    spread = scope.spread(arm, scope.metric in LOWER_IS_BETTER)
    return spread | {"interval": interval and tuple(map(float, interval))}


def _ranking(scope: Scope, statistic: str, values: dict[str, float], pairs: list[Json]) -> Ranking:
    metric = scope.metric
    apart = [
        (pair["better"], pair["second" if pair["better"] == pair["first"] else "first"])
        for pair in pairs
        if pair["distinct"]
        and pair["metric"] == metric
        and {pair["first"], pair["second"]} <= set(values)
    ]
    differing, order = set(map(frozenset, apart)), list(values)
    groups: list[list[str]] = []
    end = 0
    for start in range(len(order)):
        reached = end
        while end < len(order) and not any({a, order[end]} in differing for a in order[start:end]):
            end += 1
        if end > reached:
            groups.append(order[start:end])
    arms = {arm: _described(scope, arm) for arm in values if statistic == TYPICAL}
    return Ranking(metric, statistic, values, groups, apart, arms)
