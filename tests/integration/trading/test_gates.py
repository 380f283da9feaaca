"""The properties that make a backtest on Setups-v1 worth trusting."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from rlrepro.errors import InputError
from rlrepro.studies.trading.advisers.risk import outcomes
from rlrepro.studies.trading.features.setups import find_setups
from rlrepro.studies.trading.market.simulate import simulate
from rlrepro.studies.trading.settings import Basket, PeriodSettings, Simulation
from rlrepro.studies.trading.trader import book
from rlrepro.studies.trading.v1 import prepare
from rlrepro.studies.trading.v1.advisers.advice import advise
from rlrepro.studies.trading.v1.trader.advised import MARKET, PORTFOLIO, RECORD, days_record
from rlrepro.studies.trading.v1.trader.env import GatesEnv
from rlrepro.studies.trading.v1.trader.stored import Instrument
from trading_markets import FREE, play

BASKET = Basket(
    instruments={"a": {"simulate": {"days": 90}}},
    periods={"validation": 10, "test": 20, "purge": 2, "folds": 2},
    regime={"width": 8, "batches": 3, "batch_size": 4},
    sizing={"epochs": 2, "learning_rate": 0.2},
)
FIRST_SEED = {"run_seed": 0}


def prepared(data, bars, seeds=(0,)):
    instrument = Instrument(data, "a")
    instrument.bars_file.parent.mkdir()
    bars.to_parquet(instrument.bars_file)
    prepare.setups(BASKET, data)
    for seed in seeds:
        advice = advise(instrument.read_setups(), 0, seed, BASKET, without_regime=True)
        book.write_arrays(instrument.advice_file(0, seed), advice)
    return partial(GatesEnv, data, "a")


@pytest.fixture(scope="module")
def bars():
    whole = simulate(BASKET.instruments["a"].simulate)
    return whole[np.random.default_rng(0).random(len(whole)) > 0.02]  # feeds have holes


@pytest.fixture(scope="module")
def make(bars, tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("market"), bars, seeds=(0, 1))


def test_changing_future_bars_changes_no_earlier_observation_or_advice(bars, make, tmp_path):
    env = make("test")
    setups, test = env.setups, env.setups.within(0, "test")
    day = setups.day[setups.bar]
    # The cut is right after a setup, while an earlier trade of its day may still be open.
    last = next(s for s in test[len(test) // 2 :] if day[s] == day[s - 3])
    other, future = bars.copy(), bars.index[setups.bar[last] + 1 :]
    columns = ["open", "high", "low", "close", "volume"]
    other.loc[future, columns] = simulate(Simulation(days=90, seed=1)).loc[future, columns] * 3
    changed = prepared(tmp_path, other.drop(future[1]))("test")

    ours, theirs = (play(one, lambda observation: 1, FIRST_SEED) for one in (env, changed))
    steps = 2 * (last - test[0] + 1)
    # Batches of other sizes may round the regime vectors differently.
    np.testing.assert_allclose(ours[0][:steps], theirs[0][:steps], atol=1e-4)
    assert ours[0][:steps, RECORD.start :].std(axis=0).all()
    assert ours[2] != theirs[2]
    for name in ("proposals", "proposals_without_regime", "logistic", "trees"):
        before, after = (one.advised.advice[name][: last + 1] for one in (env, changed))
        np.testing.assert_array_equal(before, after)


def test_fills_at_an_open_leave_a_random_walk_no_edge_where_fills_at_the_level_do():
    at_level = find_setups(simulate(Simulation(days=250, edge=0)), PeriodSettings(test=50), FREE)
    at_open = prepare.filled_at_opens(at_level)
    assert np.array_equal(at_open.exit_price, at_open.open[at_open.exit_bar])

    def t_values(setups):
        by_day = np.zeros((250, len(book.STOPS), len(book.TARGETS)))  # a day's trades overlap
        np.add.at(by_day, setups.day[setups.bar], outcomes(setups))
        return by_day.mean(axis=0) / by_day.std(axis=0) * 250**0.5

    assert np.abs(t_values(at_open)).max() < 3
    tightest_stop_and_furthest_target = (outcomes(at_level) - outcomes(at_open))[:, 0, -1]
    assert tightest_stop_and_furthest_target.mean() > 0.02  # percent


def test_the_days_record_counts_only_that_days_closed_proposals():
    setups = SimpleNamespace(bar=np.array([0, 2, 4, 6, 8]), day=np.repeat([0, 1], [8, 2]))
    record = days_record(setups, np.array([2, 7, 5, 7, 9]), np.array([1.0, 1, -1, 1, 1]))
    assert (3 * record).tolist() == [[0, 0], [1, 0], [1, 0], [1, 1], [0, 0]]


def test_each_seed_has_its_own_advisers(make):
    first, second = (make("test").reset(options={"run_seed": seed})[0] for seed in (0, 1))
    assert np.array_equal(first[: MARKET - book.LATENT], second[: MARKET - book.LATENT])
    assert not np.allclose(first, second)
    with pytest.raises(InputError, match=r"seed-2\.npz is missing"):
        make().reset(options={"run_seed": 2})
    with pytest.raises(InputError, match="pass_seed"):
        make().reset()


def test_neither_gate_sees_the_others_inputs(make):
    seen = play(make("test"), lambda observation: 1, FIRST_SEED)[0]
    assert not seen[::2, MARKET:].any()
    assert not seen[1::2, :MARKET].any()
    assert seen[1::2, PORTFOLIO].any()


@pytest.mark.parametrize(
    ("choose", "fate"),
    [
        (lambda seen: 0, "stopped_by_gate_one"),
        (lambda seen: 1 - seen[MARKET], "stopped_by_gate_two"),
    ],
)
def test_either_gate_stops_a_setup(make, choose, fate):
    env = make("test")
    assert play(env, choose, FIRST_SEED)[2:] == (0, {"trades": 0, "sharpe": 0, "max_drawdown": 0})
    assert [decision.fate for decision in env.decisions] == [fate] * len(
        env.setups.within(0, "test")
    )


def test_rewards_add_up_to_the_daily_returns_with_or_without_gate_two(make):
    envs = [make("test", gate_two=on) for on in (True, False)]
    totals = [play(env, lambda observation: 1, FIRST_SEED)[2] for env in envs]
    gain = 100 * (np.prod(1 + envs[0].ledger.daily_returns(envs[0].bars)) - 1)
    assert gain != 0
    assert totals == pytest.approx([gain, gain])


def test_an_arm_without_an_adviser_has_nothing_of_it(make):
    blind, fixed = make(regime=False), make(risk=False)
    assert not play(blind, lambda seen: 0, FIRST_SEED)[0][:, MARKET - book.LATENT : MARKET].any()
    units = [order.units for order in blind.advised.orders]
    assert units == blind.advised.advice["proposals_without_regime"][:, 0].tolist()
    fixed.reset(options=FIRST_SEED)
    assert {order.units for order in fixed.advised.orders} == {3}


def test_buy_and_hold_follows_the_price(make):
    env = make("test", hold=True)
    setups, first, last = env.setups, env.bars[0], env.bars[-1]
    gain = (setups.close[last] - setups.open[first + 1]) / setups.close[first]
    assert play(env, lambda observation: 0, FIRST_SEED)[2] == pytest.approx(100 * gain, abs=0.06)


def test_the_environment_keeps_gymnasiums_contract(make):
    class Seeded(GatesEnv):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=seed, options={"run_seed": None})

    check_env(Seeded(*make.args, window=3), skip_render_check=True)


@pytest.mark.parametrize("wrong", [{"period": "train"}, {"fold": 2}, {"hold": "no"}, {"window": 0}])
def test_wrong_arguments_are_refused(make, wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        make(**wrong)
