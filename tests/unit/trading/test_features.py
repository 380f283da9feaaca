import numpy as np
import pandas as pd
import pytest

from rlrepro.errors import InputError
from rlrepro.studies.trading import indicators
from rlrepro.studies.trading.indicators import signature, tactical_rows
from rlrepro.studies.trading.market.simulate import simulate
from rlrepro.studies.trading.settings import PeriodSettings, Simulation
from rlrepro.studies.trading.setups import detect, split
from trading_markets import bars_of


def test_the_signature_of_a_corner_is_known():
    # One along x and then two along y: the word x^a y^b has 2^b / (a! b!), and all others 0.
    terms = signature(np.array([[[0.5, 0], [0.5, 0], [0, 2]]]))[0]
    assert terms == pytest.approx([1, 2, 1 / 2, 2, 0, 2, 1 / 6, 1, 0, 2, 0, 0, 0, 8 / 6])


def test_a_gap_is_returned_into_once():
    bars = bars_of(
        *[(9, 10, 9, 10), (10, 14, 10, 14), (14, 15, 12, 14)],  # a gap from 10 to 12
        *[(14, 15, 13, 13), (13, 14, 11, 13), (13, 14, 11, 13)],
    )
    rows = tactical_rows(bars, pd.Series(2.0, bars.index))
    assert rows["bullish"].tolist() == [0, 0, 1, 1, 1, 0]
    assert rows["returned"].tolist() == [0, 0, 0, 0, 1, 0]
    assert rows.loc[4, ["distance", "age", "width"]].tolist() == [1, 2 / 30, 1]


def test_the_night_makes_no_gap():
    bars = bars_of((9, 10, 9, 10), (9, 10, 9, 10), (20, 21, 20, 21)).assign(day=[0, 0, 1])
    assert not tactical_rows(bars, pd.Series(1.0, bars.index))["bullish"].any()


def test_a_setup_needs_a_return_and_both_indicators_on_its_side():
    tactical = pd.DataFrame(
        {"bullish": [1, 0, 1, 1, 1], "bearish": [0, 1, 0, 0, 0], "returned": [1, 1, 0, 1, 1]}
    )
    slow = pd.DataFrame({"vote": [1, -1, 1, -1, 1], "kernel_slope": [1, -1, 1, 1, -1]})
    assert detect(tactical, slow).tolist() == [1, -1, 0, 0, 0]


def test_a_half_hour_is_visible_only_once_it_is_over():
    bars = simulate(Simulation(days=1))[:13]
    assert indicators.latest_closed(indicators.half_hours(bars), bars).tolist() == (
        [-1] * 5 + [0] * 6 + [1] * 2
    )
    # That its last bar will be missing cannot be known earlier.
    holed = bars.drop(bars.index[5])
    assert indicators.latest_closed(indicators.half_hours(holed), holed)[4:6].tolist() == [-1, 0]


def test_the_vote_foresees_a_cycle():
    close = pd.Series(100 + np.sin(np.arange(900) / 7))
    rose = np.sign(close.diff(4).shift(-4))[600:-4]
    assert np.mean(np.sign(indicators.momentum_vote(close)[600:-4]) == rose) > 0.9


def test_the_kernel_weighs_past_bars_by_the_rational_quadratic():
    response = indicators.kernel_average(np.eye(120)[60])
    assert not response[:60].any()
    assert response[68] / response[60] == pytest.approx((1 + 1 / 16) ** -8)


def test_the_low_volume_level_lies_between_two_busy_prices():
    price = np.linspace(100, 110, 400)
    levels, strengths = indicators.low_volume_levels(price, 1 + np.abs(price - 104.125))
    assert levels == pytest.approx([104.125])
    assert 0.7 < strengths[0] < 0.8


def test_too_few_sessions_are_refused():
    with pytest.raises(InputError, match="cover 100 sessions, and these periods need 452"):
        split(100, PeriodSettings())
