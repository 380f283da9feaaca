"""The properties that make the backtest worth trusting."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import PPO

from rlrepro.errors import InputError
from rlrepro.studies.trading import prepare
from rlrepro.studies.trading.advisers.risk import expected_sortino, outcomes
from rlrepro.studies.trading.market.simulate import simulate
from rlrepro.studies.trading.settings import Market, Simulation
from rlrepro.studies.trading.trader import book
from rlrepro.studies.trading.trader.env import FATES, BuyAndHoldEnv, SetupsEnv
from rlrepro.studies.trading.trader.policy import GatedPolicy
from trading_markets import play, store

PERIODS = {"validation": 10, "test": 25, "purge": 2}
MARKET = Market(
    bars={"simulate": {"days": 70}},
    regime={"width": 8, "batches": 3, "batch_size": 4},
    risk={"epochs": 1},
)


def prepared(folder, bars):
    store(folder, bars, **PERIODS)
    prepare.regime(MARKET, folder)
    prepare.risk(MARKET, folder)
    return folder


@pytest.fixture(scope="module")
def bars():
    whole = simulate(MARKET.bars.simulate)
    return whole[np.random.default_rng(0).random(len(whole)) > 0.02]  # feeds have holes


@pytest.fixture(scope="module")
def data(bars, tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("market"), bars)


def trained(data, **arguments):
    env = SetupsEnv(data, window=16)
    model = PPO(GatedPolicy, env, n_steps=64, n_epochs=1, seed=0, policy_kwargs=arguments)
    return model.learn(64)


def test_changing_future_bars_changes_no_earlier_feature_weight_or_decision(bars, data, tmp_path):
    setups = book.read_setups(data)
    test = setups.within(0, "test")
    # The cut is right after a setup, inside a half hour, and before the setup's own entry.
    last = next(s for s in test[len(test) // 2 :] if bars["minute"].iloc[setups.bar[s]] % 30 < 20)
    other, future = bars.copy(), bars.index[setups.bar[last] + 1 :]
    columns = ["open", "high", "low", "close", "volume"]
    other.loc[future, columns] = simulate(Simulation(days=70, seed=1)).loc[future, columns] * 3
    changed = prepared(tmp_path, other.drop(future[1]))

    episodes, count = [], last - test[0] + 1
    for folder in (data, changed):
        policy = trained(folder).policy

        def choose(observation, policy=policy):
            chances = policy.probabilities(torch.tensor(observation[None]))[0].detach().numpy()
            return (1e4 * chances).astype(int) % 4 > 0  # trades often, and shows any change

        episodes.append(play(SetupsEnv(folder, "test"), choose))
    (seen, decided, total, _), (other_seen, other_decided, other_total, _) = episodes
    # Batches of other sizes may round the regime vectors differently.
    np.testing.assert_allclose(seen[:count], other_seen[:count], atol=1e-5)
    np.testing.assert_array_equal(decided[:count], other_decided[:count])
    np.testing.assert_array_equal(
        setups.context[: last + 1], book.read_setups(changed).context[: last + 1]
    )
    assert seen[:count, book.PARTS["portfolio"]].std(axis=0).all()
    assert total != other_total
    for adviser in ("regime", "risk"):
        ours, theirs = (book.read_arrays(book.advice_file(f, adviser, 0)) for f in (data, changed))
        weights = [key for key in ours if "." in key]
        assert weights
        assert all(np.array_equal(ours[key], theirs[key]) for key in weights)


def test_no_trade_reaches_the_next_period(data):
    setups = book.read_setups(data)
    for earlier, later in (("training", "validation"), ("validation", "test")):
        end = setups.exit_bar[setups.within(0, earlier)].max()
        assert setups.day[end] + PERIODS["purge"] <= setups.days(0, later).start


def test_a_random_walk_shows_no_edge_even_without_costs(tmp_path):
    setups = store(tmp_path, simulate(Simulation(days=250, edge=0)), **PERIODS)
    # Trades of one day overlap, so days are the independent units.
    by_day = np.zeros((250, len(book.STOPS), len(book.TARGETS)))
    np.add.at(by_day, setups.day[setups.bar], outcomes(setups))
    assert np.abs(by_day.mean(axis=0) / by_day.std(axis=0) * 250**0.5).max() < 3


def test_the_environment_keeps_gymnasiums_contract(data):
    check_env(SetupsEnv(data, window=8), skip_render_check=True)


def test_rewards_add_up_to_the_daily_returns(data):
    env = SetupsEnv(data, "test", risk=False)
    _, actions, total, info = play(env, lambda observation: [1, 1])
    assert total == pytest.approx(100 * (np.prod(1 + env.ledger.daily_returns(env.bars)) - 1))
    assert sum(info[fate] for fate in FATES) == len(actions)
    assert info["win_rate"] == np.mean([trade.profit > 0 for trade in env.ledger.trades])
    assert all(t.order.entry == env.setups.open[t.order.bar + 1] for t in env.ledger.trades)


@pytest.mark.parametrize(
    ("action", "fate"), [([0, 1], "stopped_by_gate_one"), ([1, 0], "stopped_by_gate_two")]
)
def test_either_gate_stops_a_setup(data, action, fate):
    _, actions, total, info = play(SetupsEnv(data, "test"), lambda observation: action)
    assert (info[fate], total, info["sharpe"]) == (len(actions), 0, 0)
    assert info["accuracy"] == info["accuracy_of_skipping"]
    assert "win_rate" not in info
    assert info.get("gate_agreement") == (0 if action[0] else None)


def test_an_arm_without_an_adviser_sees_nothing_of_it(data):
    env = SetupsEnv(data, "test", regime=False)
    assert not play(env, lambda observation: [0, 0])[0][:, book.PARTS["regime"]].any()
    blind = book.read_arrays(book.advice_file(data, "risk", 0))["proposals_without_regime"]
    assert np.array_equal(env.proposals, blind)
    assert len(np.unique(SetupsEnv(data, risk=False).proposals, axis=0)) == 1


def test_buy_and_hold_follows_the_price(data):
    env = BuyAndHoldEnv(data, "test")
    setups, first, last = env.setups, env.bars[0], env.bars[-1]
    gain = (setups.close[last] - setups.open[first + 1]) / setups.close[first]
    assert play(env, lambda observation: [0, 0])[2] == pytest.approx(100 * gain)


def test_gate_one_needs_the_mean_of_fifty_seeded_passes_to_reach_its_level(data):
    policy = trained(data).policy
    observation = torch.tensor(SetupsEnv(data).reset(seed=0)[0][None]).repeat(50, 1)
    observation[:, book.PARTS["draw"].start] = (torch.arange(50) + 0.5) / 512
    with torch.no_grad():
        passes = policy.get_distribution(observation).distribution[0].probs[:, 1]
        assert passes.std() > 0
        assert policy.probabilities(observation)[:, 0] == pytest.approx(float(passes.mean()))
        policy.mlp_extractor.gate_one.weight.zero_()
        for chance, vote in ((0.64, 0), (0.66, 1)):
            policy.mlp_extractor.gate_one.bias.copy_(torch.tensor([1 - chance, chance]).log())
            assert policy.predict(observation[0].numpy(), deterministic=True)[0][0] == vote


def test_the_risk_objective_is_the_sortino_ratio():
    returns = torch.tensor([3.0, -1, 2, -2])[:, None, None].expand(4, 6, 5)
    choices = [torch.eye(6)[[1, 2, 1, 0]], torch.eye(6)[[0] * 4], torch.eye(5)[[0] * 4]]
    # The sized returns are 3, -2, 2 and 0.
    assert expected_sortino(choices, returns) == pytest.approx(0.75 / 1)


def test_advice_for_other_setups_is_refused(data, tmp_path):
    setups = book.read_setups(data)
    book.write_arrays(tmp_path / "setups.npz", vars(replace(setups, bar=setups.bar[1:])))
    with pytest.raises(InputError, match="prepare"):
        SetupsEnv(tmp_path)
    book.write_arrays(book.advice_file(tmp_path, "risk", 0), {"proposals": np.zeros((1, 3))})
    with pytest.raises(InputError, match="other setups"):
        SetupsEnv(tmp_path)


@pytest.mark.parametrize("wrong", [{"period": "train"}, {"fold": 1}, {"risk": "no"}, {"window": 0}])
def test_wrong_arguments_are_refused(data, wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        SetupsEnv(data, **wrong)
