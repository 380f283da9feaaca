"""A program on Setups-v0, from bars to the report's sections. It prints what it measures."""

import contextlib
import json
import tempfile
from pathlib import Path

import rlrepro
from rlrepro.studies.trading import prepare
from rlrepro.studies.trading.backtest import write_backtest
from rlrepro.studies.trading.report import sections
from rlrepro.studies.trading.settings import Market
from rlrepro.toolkit.stages import run_stages

scratch = tempfile.TemporaryDirectory()
data = Path(scratch.name) / "market"

market = Market(
    bars={"simulate": {"days": 330, "edge": 0.6, "regime_days": 20, "seed": 1}},
    periods={"validation": 60, "test": 80, "purge": 5},
    regime={"width": 16, "batches": 80, "learning_rate": 1e-2},
    risk={"epochs": 8, "learning_rate": 5e-3},
)
prepare.bars(market, data)
prepare.setups(market, data)
prepare.regime(market, data)
regime = json.loads((data / "regime" / "checks.json").read_text())["folds"][0]
prepare.risk(market, data)

take_all = {"algorithm": "scripted", "policy": "rlrepro.studies.trading.trader.baselines:take_all"}
experiment = {
    "seeds": 1,
    "inputs": ["market"],
    "tracking": {"wandb": "disabled", "tensorboard": False},
    "base": {"use": {"trading": "cpu"}, "env": {"kwargs": {"data": "market"}}, "steps": 10_240},
    "arms": {
        "full": {},
        "no-risk": {"env": {"kwargs": {"risk": False}}},
        "take-all": {"env": {"kwargs": {"risk": False, "gates": False}}, "agent": take_all},
    },
}
with contextlib.chdir(scratch.name):
    file = Path("walkthrough.yaml")
    file.write_text(json.dumps(experiment))
    run_stages(("train", "evaluate"), file, workers=1)
    write_backtest(file, workers=1)
results = rlrepro.load_results(Path(scratch.name) / "results" / "walkthrough")

drawn = (sections.performance, sections.decisions, sections.advisers)
figures = sum(len(section(results).figures) for section in drawn)

sharpe = {arm: results.per_seed(arm, "sharpe")[0] for arm in results.arms}
recorded = sections.read_backtest(results)
replayed = {arm: sections.scores.sharpe(r.to_numpy())[0] for arm, r in recorded.returns.items()}
with contextlib.chdir(scratch.name):
    keys = ["items=time", "scores=[rlrepro.studies.trading.by_day:scores_by_day]"]
    run_stages(("evaluate",), file, keys, workers=1)
days = rlrepro.load_results(results.folder).items.query("arm == 'full'")
daily = recorded.returns["full"].to_numpy()[0]
best, sharpe_of = int(daily.argmax()), sections.scores.sharpe
without_best = sharpe_of(daily[[day != best for day in range(len(daily))]])
by_day = {
    "days": [len(days), len(daily)],
    "best day": [
        days["info.sharpe"].iloc[best],
        len(daily) * sharpe_of(daily) - (len(daily) - 1) * without_best,
    ],
    "shares": {
        name: [days[f"info.{name}"].mean(), results.per_seed("full", name)[0]]
        for name in ("accuracy", "win_rate", "gate_agreement")
    },
}
(results.folder / "scores.csv").write_text("other scores")
stale = sections.performance(results).paragraphs
measured = {"regime": regime, "sharpe": sharpe, "replayed": replayed, "stale": stale}
print(json.dumps(measured | by_day | {"figures": figures}))
