import numpy as np
import pandas as pd
import pytest

from rlrepro.studies.trading import backtest, statistics
from rlrepro.studies.trading.statistics import central
from rlrepro.studies.trading.v1.by_month import pseudo_values
from rlrepro.studies.trading.v1.trader.ledger import sharpe

RANDOM = np.random.default_rng(0).normal(size=(400, 20, 250))


def test_the_deflated_ratio_of_the_papers_example():
    """100 trials with a variance of 1/2, and a best of 2.5 over 1,250 days of 250 a year."""
    level = statistics.best_of_luck(100) * (0.5 / 250) ** 0.5
    found = statistics.probability_above(2.5 / 250**0.5, level, 1250, skewness=-3, kurtosis=10)
    assert (level, found) == pytest.approx((0.1132, 0.9004), abs=1e-4)


def test_the_best_of_many_random_strategies_passes_only_if_the_others_are_not_counted():
    best = [tried[sharpe(tried).argmax()] for tried in RANDOM[:100]]
    passed = [sum(statistics.deflated_sharpe(days, n) > 0.95 for days in best) for n in (1, 20)]
    assert passed[0] > 50
    assert passed[1] <= 5
    assert statistics.deflated_sharpe(np.zeros(100), 20) == 0


def test_the_bootstrap_covers_the_luck_of_the_days_and_that_of_the_seeds():
    days, returns = statistics.drawn_days(250), RANDOM[0, 0]
    alike = np.tile(returns, (4, 1))
    # A ratio over one year has a standard error of 1.
    over_time = np.ptp(central(statistics.resampled_sharpe(alike, days, 250)))
    assert over_time == pytest.approx(2 * 1.96, rel=0.25)
    unlike = alike + np.array([[-0.3], [-0.1], [0.1], [0.3]])
    assert np.ptp(central(statistics.resampled_sharpe(unlike, days, 250))) > 1.5 * over_time


def test_more_seeds_on_one_history_narrow_nothing():
    days, returns = statistics.drawn_days(250), RANDOM[0, :1]
    one, five = (statistics.resampled_sharpe(returns.repeat(n, 0), days, 250) for n in (1, 5))
    assert five == pytest.approx(one)


def test_blocks_keep_the_dependence_between_days():
    runs_of_five = RANDOM[0, :1, :50].repeat(5, axis=1)
    assert statistics.resampled_sharpe(runs_of_five, statistics.drawn_days(250), 250).std() > 1.6


def test_the_months_give_the_sharpe_ratios_true_error():
    months = np.repeat(range(13), [5, *[21] * 11, 14])
    errors = [pseudo_values(sharpe, days, months).var(ddof=1) / 13 for days in RANDOM[:200, 0]]
    assert np.mean(errors) ** 0.5 == pytest.approx(sharpe(RANDOM).std(), rel=0.06)


def test_a_portfolio_leaves_an_instruments_share_idle_on_a_day_that_it_lacks():
    rows = [("a", 1, 0.02, 1), ("a", 2, 0.04, 2), ("b", 1, -0.01, 4)]
    days = pd.DataFrame(rows, columns=["instrument", "date", "return", "trades"])
    found = backtest.accounts(days.assign(arm="full", seed=0), portfolio=True)
    assert list(found) == [backtest.PORTFOLIO, "a", "b"]
    together = found[backtest.PORTFOLIO][["return", "trades"]].to_numpy()
    np.testing.assert_allclose(together, [[0.005, 5], [0.02, 2]])
