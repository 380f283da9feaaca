"""The study on Setups-v0, from bars to report."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest

from rlrepro.studies.trading.market.bars import MERGE
from rlrepro.studies.trading.market.simulate import simulate
from rlrepro.studies.trading.settings import Simulation
from toy_runs import SEARCH_PATH

STUDY = "rlrepro.studies.trading"


@pytest.fixture(scope="module")
def walkthrough(tmp_path_factory):
    printed = subprocess.check_output(
        [sys.executable, "-m", "trading_v0_program"],
        cwd=tmp_path_factory.mktemp("program"),
        env=os.environ | {"PYTHONPATH": SEARCH_PATH},
    )
    return json.loads(printed.splitlines()[-1])


@pytest.mark.long
def test_the_sections_draw_every_figure(walkthrough):
    assert walkthrough["figures"] == 5


@pytest.mark.long
def test_the_regime_engine_is_alive_stable_and_finds_the_planted_regimes(walkthrough):
    checks = walkthrough["regime"]
    assert checks["active_units"] >= 3
    assert checks["error"] < 0.95 * checks["error_with_constant_vector"]
    assert checks["error"] < 0.95 * checks["error_with_shuffled_vectors"]
    assert checks["stability"] > 0.95
    assert checks["planted_recovered"] > checks["planted_commonest"] + 0.2


@pytest.mark.long
def test_a_planted_edge_is_learned(walkthrough):
    sharpe = walkthrough["sharpe"]
    assert min(sharpe["full"], sharpe["no-risk"]) > max(sharpe["take-all"], 0) + 2


@pytest.mark.long
def test_the_recorded_days_give_the_scores(walkthrough):
    assert walkthrough["replayed"] == pytest.approx(walkthrough["sharpe"], rel=1e-4)


@pytest.mark.long
def test_each_day_has_its_part_in_the_scores(walkthrough):
    assert walkthrough["days"] == [80, 80]
    measured, expected = walkthrough["best day"]
    assert measured == pytest.approx(expected, rel=1e-3)
    for by_day, whole in walkthrough["shares"].values():
        assert by_day == pytest.approx(whole, abs=0.01)  # the jackknife's estimate of its bias


@pytest.mark.long
def test_a_backtest_of_other_scores_is_not_shown(walkthrough):
    assert "not been recorded" in walkthrough["stale"][0]


@pytest.mark.slow
def test_a_users_export_is_walked_forward_to_a_report(tmp_path):
    bars = simulate(Simulation(days=100))[list(MERGE)]
    bars.tz_localize(None).to_csv(tmp_path / "mine.csv", sep=";", decimal=",")
    market = {
        "bars": {"file": "mine.csv", "timezone": "America/New_York"},
        "periods": {"validation": 10, "test": 20, "purge": 2, "folds": 2},
        "regime": {"width": 8, "epochs": 1},
        "risk": {"epochs": 1},
    }
    grid = {"grid": {"env.kwargs.fold": [0, 1]}}
    hold = {
        "env": {"id": f"{STUDY}.trader:BuyAndHold-v0", "kwargs": {"regime": False, "risk": False}},
        "agent": {"algorithm": "scripted", "policy": f"{STUDY}.trader.baselines:take_all"},
    }
    sections = ("performance", "decisions", "advisers")
    experiment = {
        "seeds": 2,
        "inputs": ["data/trading/mine"],
        "tracking": {"wandb": "disabled", "tensorboard": False},
        "report": {"sections": [f"{STUDY}.report.sections:{name}" for name in sections]},
        "base": {
            "use": {"trading": "cpu"},
            "env": {"kwargs": {"data": "data/trading/mine"}},
            "steps": 1024,
        },
        "arms": {"full": grid, "hold": hold | grid},
    }
    (tmp_path / "params.yaml").write_text(json.dumps({"markets": {"mine": market}}))
    (tmp_path / "mine.yaml").write_text(json.dumps(experiment))
    command = [sys.executable, "-m", "rlrepro.studies.trading", "run", "mine.yaml", "--workers=1"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": SEARCH_PATH}, check=True)

    daily = pd.read_csv(tmp_path / "results" / "mine-backtest" / "daily.csv")
    first, second = (daily.loc[daily["arm"] == f"full-{fold}", "date"] for fold in (0, 1))
    assert (first.nunique(), second.nunique()) == (20, 20)
    assert first.max() < second.min()
    assert "Sharpe ratio of full minus" in (tmp_path / "reports/mine/README.md").read_text("utf-8")
