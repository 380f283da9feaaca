import numpy as np
import pandas as pd
import pytest

from rlrepro.errors import InputError
from rlrepro.studies.trading import backtest, statistics
from rlrepro.studies.trading.v1 import sections
from rlrepro.studies.trading.v1.by_month import pseudo_values
from rlrepro.studies.trading.v1.playback import Playback, joined
from rlrepro.studies.trading.v1.trader.ledger import sharpe
from rlrepro.toolkit.sections import mean_interval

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


def width(returns):
    return np.ptp(statistics.sharpe_interval(returns, statistics.drawn_days(250), 250))


def test_the_interval_holds_that_over_the_days_and_that_over_the_seeds():
    one = RANDOM[0, :1]
    # A ratio over one year has a standard error of 1, and more seeds on one history narrow nothing.
    assert width(one) == pytest.approx(2 * 1.96, rel=0.25)
    assert width(one.repeat(5, axis=0)) == pytest.approx(width(one))
    two = one + np.array([[-0.05], [0.05]])
    assert width(two) > np.ptp(mean_interval(sharpe(two, 250).tolist())) > 4 * width(one)


def test_blocks_keep_the_dependence_between_days():
    assert width(RANDOM[0, :1, :50].repeat(5, axis=1)) > 1.6 * 2 * 1.96


def test_the_months_give_the_sharpe_ratios_true_error():
    months = np.repeat(range(13), [5, *[21] * 11, 14])
    errors = [pseudo_values(sharpe, days, months).var(ddof=1) / 13 for days in RANDOM[:200, 0]]
    assert np.mean(errors) ** 0.5 == pytest.approx(sharpe(RANDOM).std(), rel=0.06)


def played(name, first, returns, positions, overnight=()):
    dates = pd.date_range(f"2024-01-{first}", periods=len(returns), name="date")
    columns = {"return": returns, "positions": positions, "in_market": 0.5, "exposure": 0.25}
    return Playback(name, 0.0, pd.DataFrame(columns, dates), 252, list(overnight))


def test_a_portfolio_leaves_an_instruments_share_idle_on_a_day_that_it_lacks():
    days = joined([played("a", 1, [0.02, 0.04], [1, 2]), played("b", 1, [-0.01], [4])])
    np.testing.assert_allclose(days, [[0.005, 5, 0.5, 0.25], [0.02, 2, 0.25, 0.125]])
    with pytest.raises(InputError, match="just one task"):
        joined([played("a", 1, [0.0], [0])] * 2)


def test_the_headline_counts_the_policies_and_seeds_that_never_trade():
    idle, later = played("a", 1, [0.0, 0.0], [0, 0]), played("a", 3, [0.0, 0.0], [0, 0])
    losing = played("a", 3, [-0.1, 0.0], [3, 0], overnight=[-0.118])
    seeds = [[idle, losing], [idle, later]]
    rows = pd.DataFrame(backtest.of_seed("full", n, joined(p), p) for n, p in enumerate(seeds))
    ratio = -(252**0.5) / 2  # the joined days are 0, 0, -0.1 and 0
    assert rows["sharpe"].tolist() == pytest.approx([ratio, 0])
    assert sections._in_words("a", rows) == (
        f"Walking forward through a, full has a Sharpe ratio of {ratio:.2f}, a largest drawdown of "
        "10.0%, an exposure of 25.0% and 3 trades, as medians over the seeds that trade: 1 of 2. "
        "Policies that never trade: 3 of 4. The verdicts count a seed that never trades as a ratio "
        f"of 0, which makes the median {ratio / 2:.2f}. Trades held overnight: 1 of 3."
    )
    assert sections._headline(rows)["Held overnight, all seeds"] == "1 (worst -11.8%)"
