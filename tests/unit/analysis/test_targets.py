import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rlrepro import InputError
from rlrepro.analysis.claim_checks import check_claims
from rlrepro.experiments.claims import Target
from rlrepro.experiments.settings import Settings
from rlrepro.reports import opening
from scored_results import analysed, experiment, results, settings

POOLED = {"arm": "a", "metric": "wins", "per": "trades", "at_least": 0.55}


def trading(wins, trades, **tables):
    """Both are by arm, and in a suite then by task."""
    made = results(wins, tasks={"x": {}, "y": {}}, **tables)
    made.scores["info.wins"] = made.scores["return"]
    made.scores["info.trades"] = results(trades).scores["return"]
    return made


def measured(made, **keys):
    return analysed(made, targets={"arm": "a"} | keys).targets[0]


@pytest.mark.parametrize(
    ("scores", "keys", "result"),
    [
        ([500] * 5, {"at_least": 500}, "met"),
        ([500] * 4, {"at_least": 400}, "open"),
        ([500] * 4 + [499], {"at_least": 500}, "open"),
        ([499] * 5, {"at_least": 500}, "missed"),
        ([500] * 9 + [0], {"at_least": 500}, "met"),
        ([500] * 8 + [0] * 2, {"at_least": 500}, "open"),
        ([1, 2, 3, 4, 5], {"at_most": 5}, "met"),
        ([1, 2, 3, 4, 5], {"at_least": 1, "at_most": 4}, "open"),
        ([1, 2, 3, 4, 5], {"at_least": -1, "at_most": 0}, "missed"),
        ([1, 2, 3, 4, 5], {"at_least": 2.9, "statistic": "mean"}, "open"),
        ([500] * 4, {"at_least": 400, "statistic": "mean"}, "open"),
    ],
)
def test_a_target_is_met_missed_or_open(scores, keys, result):
    target = measured(results({"a": scores}), **keys)
    assert (target["result"], target["met"]) == (result, result == "met")


def test_the_mean_of_a_success_rate_has_its_bounds():
    found = []
    for seeds in (10, 40):
        made = results({"a": [1] * seeds})
        made.scores["success_rate"] = 1.0
        found.append(measured(made, metric="success_rate", statistic="mean", at_least=0.8))
    assert [target["result"] for target in found] == ["open", "met"]


def test_a_target_for_one_policy_is_over_its_test_episodes():
    test = pd.DataFrame({"arm": "a", "seed": np.repeat([0, 1], 100), "episode": [*range(100)] * 2})
    test["return"], test["info.win"] = test["episode"] * 1.0, 1.0 * (test["episode"] < 65)
    test.loc[test["seed"] == 0, ["return", "info.win"]] = 0.0
    made = results({"a": [0, 49.5]}, test=test)
    made.scores["info.win"] = [0, 0.65]
    rate = measured(made, metric="win", seed=1, at_least=0.6)
    exact = stats.binomtest(65, 100).proportion_ci(0.9)
    assert (rate["result"], rate["measured"]) == ("open", 0.65)
    assert rate["interval"] == pytest.approx(tuple(exact))
    analysis = analysed(made, targets={"arm": "a", "seed": 1, "at_least": 40})
    assert opening.targets(analysis).rows[0][:3] == [
        "a seed 1: return of a typical test episode at least 40",
        "met",
        "49.5\n(over 100 test episodes)",
    ]


@pytest.mark.parametrize(
    ("keys", "message"), [({"seed": 7}, "7 is not among"), ({"metric": "auc"}, "remove `seed`")]
)
def test_a_policy_that_will_have_no_episodes_is_refused(keys, message):
    posed = experiment(results({"a": [0]}), targets={"arm": "a", "seed": 0, "at_least": 1} | keys)
    with pytest.raises(InputError, match=message):
        check_claims(posed, {"": {"a": Settings(**settings())}})


def test_pooling_counts_every_trade_alike_over_seeds_and_tasks():
    wins, trades = {"a": {"x": [1, 2], "y": [40, 47]}}, {"a": {"x": [1, 2], "y": [97, 100]}}
    [target] = analysed(trading(wins, trades), targets=[POOLED]).targets
    # The mean of the runs' own rates would be 0.72.
    assert (target["measured"], target["met"]) == (pytest.approx(90 / 200), False)


def test_a_rate_that_every_run_shares_has_no_error_however_their_trades_vary():
    made = trading({"a": [6, 60, 600] * 2}, {"a": [10, 100, 1000] * 2})
    assert analysed(made, targets=[POOLED]).targets[0]["interval"] == pytest.approx((0.6, 0.6))


def test_the_interval_of_a_pooled_rate_covers_the_luck_of_shared_months():
    random, covered, bare = np.random.default_rng(0), 0, 0
    for _ in range(40):
        trades = random.integers(1, 60, (5, 24))
        wins = random.binomial(trades, random.uniform(0.2, 0.8, 24))
        seed, item = np.indices(trades.shape).reshape(2, -1)
        by_month = {"info.wins": 24 * wins.ravel(), "info.trades": 24 * trades.ravel()}
        items = pd.DataFrame({"arm": "a", "seed": seed, "item": item} | by_month)
        made = trading({"a": wins.sum(axis=1)}, {"a": trades.sum(axis=1)}, items=items)
        ends = [analysed(made, items=i, targets=[POOLED]).targets[0] for i in ("independent", None)]
        widths = [np.ptp(target["interval"]) for target in ends]
        covered += ends[0]["interval"][0] < 0.5 < ends[0]["interval"][1]
        bare += widths[1] < widths[0]
        assert widths[0] < 0.35  # it allows for a month unlike those seen, and still says something
    assert covered >= 36
    assert bare > 20


def test_a_pooled_rate_of_no_trades_is_open_with_the_reason():
    [target] = analysed(trading({"a": [0, 0]}, {"a": [0, 0]}), targets=[POOLED]).targets
    assert (target["result"], target["reason"]) == ("open", "a has no trades to pool")


@pytest.mark.parametrize(
    ("own", "idle", "result"),
    [
        (0.7, 0.5, "met"),
        (0.7, 0.65, "not counted: b reaches it too, with 0.65"),
        (0.5, 0.65, "missed"),
    ],
)
def test_a_target_that_doing_nothing_meets_does_not_count(own, idle, result):
    made = results({"a": [own] * 5, "b": [idle] * 5})
    analysis = analysed(made, targets=[{"arm": "a", "at_least": 0.6, "unless": "b"}])
    [row] = opening.targets(analysis).rows
    assert (row[1], row[-1], analysis.targets[0]["met"]) == (result, f"{idle} (b)", result == "met")


def test_an_idle_arm_without_the_score_reaches_no_level():
    made = trading({"a": [7] * 5, "b": [0] * 5}, {"a": [10] * 5, "b": [0] * 5})
    [target] = analysed(made, targets=[POOLED | {"unless": "b"}]).targets
    assert (target["met"], target["idle"]) == (True, None)


@pytest.mark.parametrize(
    ("keys", "message"), [({"statistic": "iqm"}, "iqm does not"), ({"unless": "a"}, "own arm")]
)
def test_a_target_that_makes_no_sense_is_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        Target(**POOLED | keys)
