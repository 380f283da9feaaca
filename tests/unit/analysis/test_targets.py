import numpy as np
import pandas as pd
import pytest

from rlrepro.experiments.claims import Target
from rlrepro.reporting import opening
from scored_results import analysed, results

POOLED = {"arm": "a", "metric": "wins", "per": "trades", "at_least": 0.55}


def trading(wins, trades, **tables):
    """Both are by arm, and in a suite then by task."""
    made = results(wins, tasks={"x": {}, "y": {}}, **tables)
    made.scores["info.wins"] = made.scores["return"]
    made.scores["info.trades"] = results(trades).scores["return"]
    return made


def test_pooling_counts_every_trade_alike_over_seeds_and_tasks():
    wins, trades = {"a": {"x": [1, 2], "y": [40, 47]}}, {"a": {"x": [1, 2], "y": [97, 100]}}
    [target] = analysed(trading(wins, trades), targets=[POOLED]).targets
    # The mean of the runs' own rates would be 0.72.
    assert (target["measured"], target["met"]) == (pytest.approx(90 / 200), False)


def test_a_rate_that_every_run_shares_has_no_error_however_their_trades_vary():
    made = trading({"a": [6, 60, 600]}, {"a": [10, 100, 1000]})
    assert analysed(made, targets=[POOLED]).targets[0]["interval"] == pytest.approx((0.6, 0.6))


def test_the_interval_of_a_pooled_rate_covers_the_luck_of_shared_months():
    random, covered, bare = np.random.default_rng(0), 0, 0
    for _ in range(40):
        trades = random.integers(1, 60, (3, 24))
        wins = random.binomial(trades, random.uniform(0.2, 0.8, 24))
        seed, item = np.indices(trades.shape).reshape(2, -1)
        by_month = {"info.wins": 24 * wins.ravel(), "info.trades": 24 * trades.ravel()}
        items = pd.DataFrame({"arm": "a", "seed": seed, "item": item} | by_month)
        made = trading({"a": wins.sum(axis=1)}, {"a": trades.sum(axis=1)}, items=items)
        ends = [analysed(made, items=i, targets=[POOLED]).targets[0] for i in ("independent", None)]
        widths = [np.ptp(target["interval"]) for target in ends]
        covered += ends[0]["interval"][0] < 0.5 < ends[0]["interval"][1]
        bare += widths[1] < widths[0]
        assert widths[0] < 0.25
    assert covered >= 36
    assert bare > 20


def test_a_pooled_rate_of_no_trades_is_missed_with_the_reason():
    [target] = analysed(trading({"a": [0, 0]}, {"a": [0, 0]}), targets=[POOLED]).targets
    assert (target["met"], target["reason"]) == (False, "a has no trades to pool")


@pytest.mark.parametrize(
    ("own", "idle", "result"),
    [
        (0.7, 0.5, "met"),
        (0.7, 0.65, "not counted: b reaches it too, with 0.65"),
        (0.5, 0.65, "missed"),
    ],
)
def test_a_target_that_doing_nothing_meets_does_not_count(own, idle, result):
    made = results({"a": [own] * 2, "b": [idle] * 2})
    analysis = analysed(made, targets=[{"arm": "a", "at_least": 0.6, "unless": "b"}])
    [row] = opening.targets(analysis).rows
    assert (row[1], row[-1], analysis.targets[0]["met"]) == (result, f"{idle} (b)", result == "met")


def test_an_idle_arm_without_the_score_reaches_no_level():
    made = trading({"a": [6, 7], "b": [0, 0]}, {"a": [10, 10], "b": [0, 0]})
    [target] = analysed(made, targets=[POOLED | {"unless": "b"}]).targets
    assert (target["met"], target["idle"]) == (True, None)


@pytest.mark.parametrize(
    ("keys", "message"), [({"statistic": "iqm"}, "IQM"), ({"unless": "a"}, "own arm")]
)
def test_a_target_that_makes_no_sense_is_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        Target(**POOLED | keys)
