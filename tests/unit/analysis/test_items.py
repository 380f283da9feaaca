from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rlrepro
from rlrepro.analysis.claim_checks import check_claims
from rlrepro.analysis.estimates import Sample
from rlrepro.analysis.rules import Rule
from rlrepro.experiments.claims import STATISTICS
from rlrepro.experiments.settings import Settings
from scored_results import analysed, claim, experiment, results, settings

LUCK = np.random.default_rng(0).normal(0, 1, 40)
LUCK += 0.2 - LUCK.mean()
SEEDS = np.linspace(-0.01, 0.01, 7)


def on_items(values, table="test", **columns):
    """`values` is by arm: an array of (seed, item)."""
    label, metric = ("episode", "return") if table == "test" else ("item", "info.sharpe")
    rows = pd.concat(
        pd.DataFrame({"arm": arm, "seed": seed, label: range(len(run)), metric: run, **columns})
        for arm, runs in values.items()
        for seed, run in enumerate(runs)
    ).reset_index(drop=True)
    made = results({arm: np.nanmean(runs, axis=1) for arm, runs in values.items()}, **{table: rows})
    made.scores["info.sharpe"] = made.scores["auc"] = made.scores["info.drawdown"] = made.scores[
        "return"
    ]
    return made


def lucky(luck=LUCK, **keys):
    return on_items({"a": SEEDS[:, None] + luck, "b": SEEDS[:, None] + 0 * luck}, **keys)


def interval(made, items, **keys):
    return analysed(made, items=items, hypotheses=[claim(**keys)]).hypotheses[0]["interval"]


def test_a_lead_that_is_the_luck_of_the_items_is_not_supported():
    keys = {"hypotheses": [claim()], "targets": [{"arm": "a", "at_least": 0.1}]}
    bare, covered = analysed(lucky(), **keys), analysed(lucky(), items="independent", **keys)
    assert [one.hypotheses[0]["verdict"] for one in (bare, covered)] == [
        "supported",
        "inconclusive",
    ]
    assert [one.targets[0]["clear"] for one in (bare, covered)] == [True, False]
    assert [one.pairs[0]["distinct"] for one in (bare, covered)] == [True, False]
    [entry] = covered.hypotheses
    assert entry["interval_over_seeds"] == bare.hypotheses[0]["interval"]
    assert (entry["items"], entry["seeds_needed"]) == (40, None)
    student = stats.ttest_1samp(LUCK, 0).confidence_interval()
    low, high = covered.targets[0]["interval"]
    assert 4 * student.low - 1 < low < student.low < student.high < high < 4 * student.high


def test_a_lead_on_every_item_is_supported():
    [entry] = analysed(lucky(LUCK + 3), items="independent", hypotheses=[claim()]).hypotheses
    assert entry["verdict"] == "supported"


def test_a_few_items_give_no_verdict():
    [entry] = analysed(lucky(LUCK[:9] + 9), items="independent", hypotheses=[claim()]).hypotheses
    assert entry["reason"] == "9 test items are too few, since it takes at least 10"


@pytest.mark.parametrize(("items", "result"), [(20, "open"), (40, "met")])
def test_success_on_every_item_leaves_room_for_an_unseen_failure(items, result):
    made = on_items({"a": np.ones((7, items))})
    [target] = analysed(made, items="independent", targets={"arm": "a", "at_least": 0.9}).targets
    exact = stats.binomtest(items, items).proportion_ci()
    assert (target["result"], target["interval"]) == (result, pytest.approx(tuple(exact)))


def test_arms_at_a_ceiling_on_ten_items_are_not_called_equivalent():
    made = on_items(dict.fromkeys("ab", np.full((7, 10), 500.0)))
    keys = {"items": "independent", "hypotheses": claim(expect="equivalent", margin=25)}
    assert analysed(made, **keys).hypotheses[0]["verdict"] == "inconclusive"


def test_items_that_are_hard_for_both_arms_cancel():
    made = on_items({"a": SEEDS[:, None] + LUCK + 0.2, "b": SEEDS[:, None] + LUCK})
    low, high = interval(made, "independent")
    assert 0.15 < low < 0.2 < high < 0.25


def test_an_item_that_is_played_twice_counts_once():
    twice = lucky(np.tile(LUCK, 2), **{"info.logo": np.tile(range(40), 2)})
    assert interval(twice, {"by": "logo"}) == pytest.approx(interval(lucky(), "independent"))


def test_a_long_lucky_spell_counts_for_less_in_time_order():
    made = lucky(np.repeat(LUCK[:10], 25), table="items")
    in_time, independent = (
        np.ptp(interval(made, order, metric="sharpe")) for order in ("time", "independent")
    )
    assert in_time > 2 * independent


def test_an_item_without_a_value_moves_nothing():
    gaps = lucky(np.concatenate([LUCK, [np.nan] * 5]))
    assert interval(gaps, "independent") == pytest.approx(
        interval(lucky(), "independent"), rel=0.05
    )


def test_a_metric_without_items_has_no_verdict_unless_it_is_of_training():
    analysis = analysed(
        lucky(),
        items="time",
        hypotheses=[claim(metric="drawdown"), claim(metric="auc")],
        targets=[{"arm": "a", "metric": "drawdown", "at_most": 1}],
    )
    unknown, training = analysis.hypotheses
    assert (unknown["interval"], unknown["difference"]) == (None, pytest.approx(0.2))
    assert "drawdown has no values for two or more items" in unknown["reason"]
    assert (training["verdict"], training["items"]) == ("supported", None)
    [target] = analysis.targets
    assert (target["result"], target["reason"]) == ("open", unknown["reason"])


def test_a_suites_items_are_in_units_of_its_references():
    one = lucky()
    test = pd.concat(
        one.test.assign(task=task, **{"return": one.test["return"] * unit})
        for task, unit in (("x", 1), ("y", 100))
    )
    scores = {arm: {"x": one.per_seed(arm), "y": 100 * one.per_seed(arm)} for arm in "ab"}
    made = results(
        scores,
        {"x": (0, 1), "y": (0, 100)},
        tasks={"x": {}, "y": {"steps": 5}},
        test=test.reset_index(drop=True),
    )
    assert interval(made, "independent") == pytest.approx(interval(one, "independent"))


def test_one_test_episode_needs_a_function_that_splits_it_into_items():
    one = {"": {"a": Settings(**settings({"evaluation": {"episodes": 1}}))}}
    check_claims(experiment(lucky(), items="time", scores="mine:daily"), one)
    with pytest.raises(rlrepro.InputError, match="items: a run has one test episode"):
        check_claims(experiment(lucky(), items="time"), one)


def holds(outer, inner):
    slack = 1e-9 * np.abs(inner).max()
    return bool(np.all(outer[0] <= inner[0] + slack) and np.all(outer[1] >= inner[1] - slack))


@pytest.mark.parametrize("statistic", ["typical", "mean", "iqm"])
@pytest.mark.parametrize(("seeds", "items"), [(5, 10), (5, 200), (7, 39), (40, 12)])
def test_allowing_for_more_luck_never_narrows_an_interval(statistic, seeds, items):
    """On 300 draws at once, whose items hold from far less to far more luck than the seeds."""
    rng, rule = np.random.default_rng([seeds, items]), Rule(statistic=statistic)
    scales = 10 ** rng.uniform(-2, 1, (3, 300, 1))
    first, second = (Sample([s * rng.standard_t(3, (300, seeds))]) for s in scales[:2])
    moves = scales[2] * rng.standard_t(3, (300, items)) / items
    moves -= moves.mean(axis=-1, keepdims=True)
    for found in (rule.compare(first, second)[0], rule.measure(first)):
        steps = [found, *(rule.with_items(found, [m * moves], "independent") for m in (0.3, 1, 3))]
        steps.append(rule.with_items(found, [3 * moves], "time"))
        for less, more in pairwise(steps):
            assert holds(rule.interval(more), rule.interval(less))
            assert np.all((rule.decide(more) == 0) | (rule.decide(more) == rule.decide(less)))


@pytest.mark.parametrize("statistic", STATISTICS)
def test_more_hypotheses_or_looks_never_narrow_an_interval(statistic):
    rng = np.random.default_rng(0)
    samples = [Sample([rng.standard_t(3, (50, 12))]) for _ in range(2)]
    designs = [(0.05, ()), (0.05, (8, 12)), (0.05, (4, 8, 12)), (0.02, (4, 8, 12))]
    rules = [Rule(statistic=statistic, alpha=alpha, looks=looks) for alpha, looks in designs]
    intervals = [rule.interval(rule.compare(*samples)[0]) for rule in rules]
    assert all(holds(more, less) for less, more in pairwise(intervals))


@pytest.mark.parametrize("statistic", ["typical", "mean", "iqm"])
def test_declaring_items_narrows_no_claim_about_a_success_rate(statistic):
    rng = np.random.default_rng(0)
    made = on_items({"a": rng.random((6, 200)) < 0.9, "b": rng.random((6, 200)) < 0.5})
    made.test["success"], made.scores["success_rate"] = made.test["return"], made.scores["return"]
    terms = {"metric": "success_rate", "statistic": statistic}
    keys = {"hypotheses": [claim(**terms)], "targets": [{"arm": "a", "at_least": 0.8} | terms]}
    less, more = (analysed(made, items=items, **keys) for items in (None, "independent"))
    for kind in ("hypotheses", "targets"):
        [without], [covering] = getattr(less, kind), getattr(more, kind)
        assert holds(covering["interval"], without["interval"])
        assert covering.get("p_value", 1) >= without.get("p_value", 0)
