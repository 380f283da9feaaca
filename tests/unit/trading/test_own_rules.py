"""A user's rule: what it may answer, and the ways of looking ahead that are refused."""

import numpy as np
import pytest

from rlrepro.errors import InputError
from rlrepro.studies.trading import own_rules
from rlrepro.studies.trading.market.simulate import simulate
from rlrepro.studies.trading.own_rules import checked_setups
from rlrepro.studies.trading.settings import PeriodSettings, Simulation
from rlrepro.studies.trading.setups import find_setups, minutes_to_trade
from trading_markets import FREE

START = """import numpy as np

def rule(bars):
    close = bars["close"]
    up = close > bars["high"].shift().rolling(20).max()
    return """


@pytest.fixture(scope="module")
def bars():
    return simulate(Simulation(days=60, edge=0))


@pytest.fixture
def rule(tmp_path, monkeypatch):
    monkeypatch.setattr(own_rules, "CUTS", 12)

    def written(answer):
        (tmp_path / "mine.py").write_text(START + answer)
        return f"{tmp_path / 'mine.py'}:rule"

    return written


@pytest.mark.parametrize(
    "answer", ["up", "list(up * 1)", "up[up]", "(up * 1.0).where(up)", "up.to_numpy() * 1"]
)
def test_the_forms_of_one_answer_give_the_same_setups(rule, bars, answer):
    up = bars["close"] > bars["high"].shift().rolling(20).max()
    assert checked_setups(rule(answer), bars).tolist() == up.astype(int).tolist()


PEEKS = {
    "the next bar": "up & (close.shift(-1) > close)",
    "dropping the losers": "up & ~(close.shift(-6) < close)",
    "the next volume": "up & (bars['volume'].shift(-1) > bars['volume'])",
    "a centred window": "up & (close > close.rolling(9, center=True).mean())",
    "the day's close": "up & (close.groupby(bars['day']).transform('last') > close)",
    "an unfinished hour": "close < close.resample('1h').last().reindex(bars.index, method='ffill')",
    "a backward fill": "close < close.where(bars['minute'] % 30 == 0).bfill()",
    "a statistic of all bars": "bars['volume'] > bars['volume'].quantile(0.9)",
    "only in the last weeks": "up & ((bars['day'] < '2001-03-01') | (close.shift(-1) > close))",
}


@pytest.mark.parametrize("answer", PEEKS.values(), ids=PEEKS)
def test_a_rule_that_peeks_is_refused(rule, bars, answer):
    with pytest.raises(InputError, match=r"looks ahead: at 2001-.* once the bars after 2001-"):
        checked_setups(rule(answer), bars)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("bars['regime'] == 1", r"KeyError: 'regime' \(line 6\)"),  # the simulator's secret
        ("up * 2", "or 0 for each of its bars, and gave 2 at 2001-"),
        ("up.map({True: 'buy'})", "and gave 'buy'"),
        ("up.to_numpy()[1:]", r"shape \(4679,\) for 4,680 bars"),
        ("bars", "gave a DataFrame"),
        ("None", "gave a NoneType"),
        ("up.shift(1, freq='1min')", "times that are not among its bars"),
        ("up & False", "finds no setup"),
        ("np.random.default_rng().integers(2, size=len(bars))", "other setups each time"),
        ("(", "cannot load the rule .* SyntaxError"),
    ],
)
def test_a_broken_rule_is_told_why(rule, bars, answer, message):
    with pytest.raises(InputError, match=message):
        checked_setups(rule(answer), bars)


def test_a_rule_that_is_not_there_is_named(rule, bars):
    name = rule("up")
    wrong = {f"{name}s": "did you mean .rule", name[:-5]: "names no function"}
    for given, message in (wrong | {"no.py:rule": "not exist", "no:rule": "cannot import"}).items():
        with pytest.raises(InputError, match=message):
            checked_setups(given, bars)


def test_a_rules_trades_enter_and_end_in_their_session_although_last_bars_are_missing(rule, bars):
    holes = bars[(bars["left"] > 10) | (bars["day"].dt.day % 3 > 0)]
    holes = holes[~((holes["day"] == "2001-02-14") & (holes["left"] < 100))]  # an outage
    periods = PeriodSettings(validation=10, test=10, purge=1)
    setups = find_setups(holes, periods, FREE, rule("(bars['minute'] % 10 == 5) * -1"))
    assert set(setups.direction) == {-1}
    assert (setups.day[setups.bar + 1] == setups.day[setups.bar]).all()
    assert minutes_to_trade(holes)[setups.bar].min() == 20
    late = setups.day[setups.exit_bar].max(axis=(1, 2)) > setups.day[setups.bar]
    assert set(np.datetime_as_string(setups.dates[setups.day[setups.bar[late]]])) == {"2001-02-14"}
