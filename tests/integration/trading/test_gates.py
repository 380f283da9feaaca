"""The properties that make a backtest on Setups-v1 worth trusting."""

import shutil
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from scipy.cluster.vq import vq
from stable_baselines3 import PPO

from rlrepro.errors import InputError
from rlrepro.studies.trading import prepare
from rlrepro.studies.trading.advisers import advise
from rlrepro.studies.trading.advisers.regime import regime_vectors, train_engine
from rlrepro.studies.trading.market.simulate import simulate
from rlrepro.studies.trading.settings import (
    Market,
    PeriodSettings,
    RegimeSettings,
    Simulation,
    SizingSettings,
)
from rlrepro.studies.trading.setups import find_setups
from rlrepro.studies.trading.v1.trader.advised import MARKET, PORTFOLIO, RECORD, days_record
from rlrepro.studies.trading.v1.trader.env import GatesEnv
from rlrepro.studies.trading.v1.trader.stored import (
    LATENT,
    STOPS,
    TARGETS,
    Instrument,
    write_arrays,
)
from trading_markets import FREE, play

SETTINGS = Market(
    instruments={"a": {"simulate": {"days": 90}}},
    periods={"validation": 10, "test": 20, "purge": 2, "folds": 2},
    regime={"width": 8, "batches": 3, "batch_size": 4},
    sizing={"epochs": 2, "learning_rate": 0.2},
)
FIRST_SEED = {"run_seed": 0}


class Seeded(GatesEnv):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed, options={"run_seed": None})


def prepared(data, bars, seeds=(0,)):
    instrument = Instrument(data, "a")
    instrument.bars_file.parent.mkdir()
    bars.to_parquet(instrument.bars_file)
    prepare.write_setups(SETTINGS, data)
    for seed in seeds:
        advice = advise(instrument.read_setups(), 0, seed, SETTINGS, without_regime=True)
        write_arrays(instrument.advice_file(0, seed), advice)
    return partial(GatesEnv, data, "a")


@pytest.fixture(scope="module")
def bars():
    whole = simulate(SETTINGS.instruments["a"].simulate)
    return whole[np.random.default_rng(0).random(len(whole)) > 0.02]  # feeds have holes


@pytest.fixture(scope="module")
def make(bars, tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("market"), bars, seeds=(0, 1))


@pytest.fixture(scope="module")
def futures(bars, make, tmp_path_factory):
    """Two markets that differ only after a test setup's bar, and that setup."""
    setups = make().setups
    test, day = setups.within(0, "test"), setups.day[setups.bar]
    early = bars["minute"].to_numpy()[setups.bar] % 30 < 20
    # The cut is inside a half hour, while an earlier trade of the day may still be open.
    last = next(s for s in test[len(test) // 2 :] if day[s] == day[s - 3] and early[s])
    other, future = bars.copy(), bars.index[setups.bar[last] + 1 :]
    columns = ["open", "high", "low", "close", "volume"]
    other.loc[future, columns] = simulate(Simulation(days=90, seed=1)).loc[future, columns] * 3
    return (make, prepared(tmp_path_factory.mktemp("changed"), other.drop(future[1]))), last


def test_changing_future_bars_changes_no_earlier_observation_or_advice(futures):
    markets, last = futures
    envs = [make("test") for make in markets]
    ours, theirs = (play(env, lambda observation: 1, FIRST_SEED) for env in envs)
    steps = 2 * (last - envs[0].setups.within(0, "test")[0] + 1)
    # Batches of other sizes may round the regime vectors differently.
    np.testing.assert_allclose(ours[0][:steps], theirs[0][:steps], atol=1e-4)
    assert ours[0][:steps, RECORD.start :].std(axis=0).all()
    assert ours[2] != theirs[2]
    for name in ("proposals", "proposals_without_regime", "logistic", "trees"):
        np.testing.assert_array_equal(*(env.advised.advice[name][: last + 1] for env in envs))
    for name in ("structure", "tactical", "levels", "context"):
        np.testing.assert_array_equal(*(getattr(env.setups, name)[: last + 1] for env in envs))


def test_changing_future_bars_changes_no_weight(futures):
    def weights(make):
        engine = train_engine(make().setups, 0, SETTINGS.regime, seed=0)
        model = PPO("MlpPolicy", Seeded(*make.args, window=5), n_steps=128, n_epochs=1, seed=0)
        return engine.state_dict() | model.learn(128).policy.state_dict()

    torch.testing.assert_close(*map(weights, futures[0]), rtol=0, atol=0)


@pytest.mark.parametrize("fold", [0, 1])
def test_no_trade_reaches_the_next_period(make, fold):
    setups = make().setups
    for earlier, later in (("training", "validation"), ("validation", "test")):
        end = setups.exit_bar[setups.within(fold, earlier)].max()
        assert setups.day[end] + SETTINGS.periods.purge <= setups.days(fold, later).start


def test_a_random_walk_shows_no_edge_even_without_costs():
    setups = find_setups(simulate(Simulation(days=250, edge=0)), PeriodSettings(test=50), FREE)
    assert np.array_equal(setups.exit_price, setups.open[setups.exit_bar])
    by_day = np.zeros((250, len(STOPS), len(TARGETS)))  # a day's trades overlap
    np.add.at(by_day, setups.day[setups.bar], setups.outcomes())
    assert np.abs(by_day.mean(axis=0) / by_day.std(axis=0) * 250**0.5).max() < 3


def test_the_regime_engine_is_alive_stable_and_finds_the_planted_regimes():
    bars = simulate(Simulation(days=330, edge=0.6, regime_days=20, seed=1))
    setups = find_setups(bars, PeriodSettings(validation=60, test=80, purge=5), FREE)
    vectors = regime_vectors(train_engine(setups, 0, RegimeSettings(), seed=0), setups)
    training, unseen = setups.within(0, "training"), setups.within(0, "validation")
    # A unit is in use above this variance (Burda et al., arXiv:1509.00519).
    assert (vectors[unseen].var(axis=0) > 0.01).sum() >= 3
    assert np.diff(vectors[unseen], axis=0).var() < 0.2 * vectors[unseen].var(axis=0).mean()
    centres = [vectors[training][setups.planted[training] == n].mean(axis=0) for n in range(3)]
    planted, guessed = setups.planted[unseen], vq(vectors[unseen], np.array(centres))[0]
    assert np.mean(guessed == planted) > np.bincount(planted).max() / len(planted) + 0.2


def test_the_days_record_counts_only_that_days_closed_proposals():
    setups = SimpleNamespace(bar=np.array([0, 2, 4, 6, 8]), day=np.repeat([0, 1], [8, 2]))
    record = days_record(setups, np.array([2, 7, 5, 7, 9]), np.array([1.0, 1, -1, 1, 1]))
    assert (3 * record).tolist() == [[0, 0], [1, 0], [1, 0], [1, 1], [0, 0]]


def test_each_seed_has_its_own_advisers(make):
    first, second = (make("test").reset(options={"run_seed": seed})[0] for seed in (0, 1))
    assert np.array_equal(first[: MARKET - LATENT], second[: MARKET - LATENT])
    assert not np.allclose(first, second)
    with pytest.raises(InputError, match=r"seed-2\.npz is missing"):
        make().reset(options={"run_seed": 2})
    with pytest.raises(InputError, match="pass_seed"):
        make().reset()


def test_advisers_are_looked_for_once_and_must_fit_the_setups(make, tmp_path):
    shutil.copytree(make.args[0], tmp_path, dirs_exist_ok=True)
    env = GatesEnv(tmp_path, "a")
    first = env.reset(options=FIRST_SEED)[0]
    write_arrays(env.instrument.advice_file(0, 0), {"vectors": np.zeros((1, LATENT))})
    assert np.array_equal(env.reset(options=FIRST_SEED)[0], first)
    with pytest.raises(InputError, match="other setups"):
        GatesEnv(tmp_path, "a").reset(options=FIRST_SEED)


def test_advice_is_trained_again_only_if_what_it_came_from_has_changed(make, tmp_path, monkeypatch):
    shutil.copytree(make.args[0] / "setups", tmp_path / "setups")
    trained = []

    def here(function, requests, workers):
        trained.append([request.seed for request in requests])
        list(map(function, requests))

    monkeypatch.setattr(prepare, "map_in_workers", here)
    arm = SimpleNamespace(env=SimpleNamespace(kwargs={"instrument": "a"}))
    other = SETTINGS.model_copy(update={"sizing": SizingSettings(epochs=1)})
    for market, seeds in ((SETTINGS, [0]), (SETTINGS, [0, 1]), (other, [1])):
        prepare.write_advice(market, tmp_path, SimpleNamespace(settings=[arm], seeds=seeds))
    assert trained == [[0], [1], [1]]
    assert [file.name for file in tmp_path.glob("advice/a/*")] == ["fold-0-seed-1.npz"]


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
    trades = envs[0].ledger.trades
    assert all(t.order.entry == envs[0].setups.open[t.order.bar + 1] for t in trades)
    won = [decision.profitable for decision in envs[0].decisions if decision.fate == "trades"]
    assert won == [trade.profit > 0 for trade in trades]


def test_an_arm_without_an_adviser_has_nothing_of_it(make):
    blind, fixed = make(regime=False), make(risk=False)
    assert not play(blind, lambda seen: 0, FIRST_SEED)[0][:, MARKET - LATENT : MARKET].any()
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
    check_env(Seeded(*make.args, window=3), skip_render_check=True)


@pytest.mark.parametrize("wrong", [{"period": "train"}, {"fold": 2}, {"hold": "no"}, {"window": 0}])
def test_wrong_arguments_are_refused(make, wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        make(**wrong)
