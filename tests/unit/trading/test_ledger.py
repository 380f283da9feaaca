import numpy as np
import pandas as pd
import pytest

from rlrepro.studies.trading.setups import exits, minutes_to_trade
from rlrepro.studies.trading.v1.trader.ledger import Ledger, Order, max_drawdown, sharpe
from rlrepro.studies.trading.v1.trader.stored import REASONS
from trading_markets import bars_of

# The signal's bar reaches both levels and closes elsewhere than the entry, and neither may matter.
SIGNAL, ENTRY = (99, 110, 90, 99), (100, 101, 99.5, 100)


def exit_of(bars, direction=1):
    """With a stop 1 and a target 2 away from the entry at 100."""
    bar, price, reason = exits(bars, *np.array([[0], [direction], [1], [2]]))
    return bar[0], price[0], REASONS[reason[0]]


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("third", "bar", "price", "reason"),
    [
        pytest.param((100, 101, 98, 101), 3, 100.25, "stop", id="stop"),
        pytest.param((100, 103, 99.5, 100), 3, 100.25, "target", id="target"),
        pytest.param((100, 103, 98, 103), 3, 100.25, "stop", id="the stop wins a tie"),
        pytest.param((97, 103, 96, 103), 2, 97, "stop", id="a gap through the stop"),
        pytest.param((103, 103, 98, 98), 2, 103, "target", id="a gap through the target"),
        pytest.param((100, 101, 99.5, 100), 3, 100.5, "time", id="the data ends"),
    ],
)
def test_exits_match_worked_examples(direction, third, bar, price, reason):
    bars = bars_of(SIGNAL, ENTRY, third, (100.25, 101, 100, 100.5))
    if direction < 0:
        bars[["open", "low", "high", "close"]] = 200 - bars[["open", "high", "low", "close"]].values
    assert exit_of(bars, direction) == (bar, 100 + direction * (price - 100), reason)


def test_a_stop_can_be_hit_in_the_bar_of_entry():
    assert exit_of(bars_of(SIGNAL, (100, 100, 98, 99), ENTRY)) == (2, 100, "stop")


def test_a_trade_is_closed_at_the_first_open_of_the_last_quarter_of_an_hour():
    bars = bars_of(SIGNAL, ENTRY, (100.5, 105, 95, 96), (100.25, 101, 100, 100), left=25)
    assert exit_of(bars) == (2, 100.5, "time")
    assert exit_of(bars.drop(index=2)) == (2, 100.25, "time")


def test_closing_starts_as_early_as_two_of_the_sessions_before_have_ended():
    ends = [5, 60, 5, 45, 5, 90, *[5] * 41]
    rows = [(day, left) for day, end in enumerate(ends) for left in (390, end)]
    bars = pd.DataFrame(rows, columns=["day", "left"])
    closing = 390 - minutes_to_trade(bars)[::2]
    assert closing[:7].tolist() == [15, 15, 15, 15, 45, 45, 60]
    assert closing[-6:].tolist() == [60, 45, 45, 15, 15, 15]


def test_with_no_bar_left_it_bears_the_overnight_gap():
    bars = bars_of(SIGNAL, ENTRY, (90, 91, 89, 90)).assign(day=[0, 0, 1])
    assert exit_of(bars) == (2, 90, "stop")


def test_costs_are_paid_on_both_fills():
    ledger = Ledger(np.array([50.0, 101, 110]), np.zeros(3), np.array([0.001, 0.01]))
    ledger.advance(0)
    # Half the equity at the last close of 50 is 0.01 shares.
    long = ledger.place(Order(0, 1, 5, entry=100, exit_bar=2, exit=110))
    short = ledger.place(Order(0, -1, 5, entry=100, exit_bar=2, exit=110))
    assert long.profit == pytest.approx(0.01 * (108.9 - 0.1089 - 101 - 0.101))
    assert short.profit == pytest.approx(0.01 * (99 - 0.099 - 111.1 - 0.1111))


def test_the_account_follows_a_worked_example():
    close, day = np.array([100.0, 104, 110, 110, 99]), np.array([0, 0, 0, 1, 1])
    ledger = Ledger(close, day, np.zeros(2))
    ledger.advance(0)
    ledger.place(Order(0, 1, 5, entry=100, exit_bar=2, exit=108))
    ledger.advance(1)
    assert (ledger.equity, ledger.room) == (pytest.approx(1.02), 5)
    assert ledger.portfolio() == pytest.approx((0.5 / 1.02, 0.52 / 1.02, 2 / 1.02, 0, 0.2))
    ledger.advance(2)
    assert ledger.portfolio() == pytest.approx((1, 0, 0, 4 / 1.04, 0.2))
    ledger.advance(3)
    assert ledger.portfolio() == (1, 0, 0, 0, 0)
    ledger.place(Order(3, -1, 10, entry=110, exit_bar=9, exit=121))
    assert ledger.room == 0
    # The short is ahead at the last close, and its later loss belongs to no other period.
    assert ledger.daily_returns(range(5)) == pytest.approx([0.04, -0.1])


def test_a_trade_that_is_held_overnight_is_valued_at_each_close():
    ledger = Ledger(np.array([100.0, 110, 99, 99]), np.array([0, 0, 1, 2]), np.zeros(2))
    ledger.advance(0)
    ledger.place(Order(0, 1, 10, entry=100, exit_bar=3, exit=198))
    assert ledger.daily_returns(range(4)) == pytest.approx([0.1, -0.1, 1])


@pytest.mark.parametrize(
    ("first", "ratio", "drawdown"),
    [(-0.05, 1.88767922, 0.0816039203), (0.05, 3.37882896, 0.0674090338)],
)
def test_scores_match_empyrical(first, ratio, drawdown):
    """The values are those of empyrical-reloaded 0.7.1."""
    returns = np.array([first, *np.random.default_rng(0).normal(0.001, 0.01, 100)])
    assert sharpe(returns) == pytest.approx(ratio)
    assert max_drawdown(returns) == pytest.approx(drawdown)


def test_an_account_that_never_trades_scores_zero():
    assert sharpe(np.zeros(9)) == 0
