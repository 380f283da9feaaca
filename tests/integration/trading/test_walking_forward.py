"""The study on Setups-v1, from bars to report."""

import json
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

from rlrepro.errors import InputError
from rlrepro.experiments.reading import read_experiment
from rlrepro.studies.trading.market.bars import MERGE
from rlrepro.studies.trading.market.simulate import simulate
from rlrepro.studies.trading.own_bars import MIN_SESSIONS, declare, fitting_periods
from rlrepro.studies.trading.pipeline import read_study
from rlrepro.studies.trading.prepare import write_advice
from rlrepro.studies.trading.settings import BarSettings, Costs, Simulation, read_market
from rlrepro.studies.trading.setups import split
from rlrepro.toolkit.stages import read_outline
from toy_runs import ROOT, SEARCH_PATH

STUDY = ROOT / "experiments" / "trading"
ENVIRONMENT = os.environ | {"PYTHONPATH": SEARCH_PATH}
MEASURE = """
summary = json.loads(Path("reports/small/summary.json").read_text())
accounts = pd.read_csv("results/small-backtest/accounts.csv").set_index("arm")
daily = pd.read_csv("data/trading/small-daily.csv").query("arm == 'full' and seed == 0")["return"]
measured = {
    "accounts": accounts.to_dict("index"),
    "target": summary["targets"][0],
    "months": results.joined_items["item"].agg(["min", "max", "nunique"]).tolist(),
    "replayed": [252**0.5 * days.mean() / days.std() for days in (daily, daily[90:])],
    "scored": [
        results.per_seed("full", "joined.sharpe")[0],
        results.per_seed("full", "sharpe", "fold-1")[0],
    ],
}
Path("results/small/scores.csv").write_text("other scores")
print(json.dumps(measured | {"stale": sections.performance(results).paragraphs}))
"""


@pytest.fixture(scope="module")
def walkthrough(tmp_path_factory):
    notebook = nbformat.read(ROOT / "notebooks" / "trading.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(MEASURE))
    client = NotebookClient(notebook, startup_timeout=600)
    client.execute(cwd=tmp_path_factory.mktemp("notebook"), env=ENVIRONMENT)
    *_, shown, measured = notebook.cells
    assert "image/png" in shown.outputs[-1].data
    return json.loads(measured.outputs[-1].text)


@pytest.mark.long
def test_the_notebook_learns_a_planted_edge_and_its_tables_agree(walkthrough):
    full, trees, take_all = walkthrough["accounts"].values()
    assert min(full["sharpe"], trees["sharpe"]) > max(take_all["sharpe"], 0) + 2
    assert walkthrough["target"]["measured"] == pytest.approx(full["wins"] / full["trades"])
    assert walkthrough["target"]["result"] == "open"  # two seeds are too few
    assert walkthrough["months"] == [200203, 200211, 9]
    assert walkthrough["replayed"] == pytest.approx(walkthrough["scored"], rel=1e-5)
    assert "not been recorded" in walkthrough["stale"][0]


@pytest.mark.parametrize("name", [file.stem for file in sorted(STUDY.glob("trading-*.yaml"))])
def test_each_experiment_tests_every_fold_of_every_instrument(name):
    outline, market = (
        read_outline(STUDY / f"{name}.yaml"),
        read_market(STUDY / "params.yaml", name),
    )
    given = [arm.test_env.kwargs for arm in outline.settings]
    assert {(kwargs["instrument"], kwargs.get("fold", 0)) for kwargs in given} == {
        (instrument, fold)
        for instrument in market.instruments
        for fold in range(market.periods.folds)
    }
    assert {(kwargs["data"], kwargs["period"]) for kwargs in given} == {
        (f"data/trading/{name}", "test")
    }
    assert {arm.env.kwargs["period"] for arm in outline.settings} == {"training"}
    assert outline.inputs == (Path("data/trading", name),)


def export(file, days):
    bars = simulate(Simulation(days=days))[list(MERGE)]
    bars.tz_localize(None).to_csv(file, sep=";", decimal=",")
    return Path(file)


def declared(path, rule=None, **keys):
    source = BarSettings(file=str(path), timezone="America/New_York", **keys)
    return declare(source, None, rule, Costs(), None)


def test_the_periods_fit_any_history_that_is_long_enough():
    for sessions in range(MIN_SESSIONS, 6000, 7):
        periods = fitting_periods(sessions)
        folds = split(sessions, periods)
        assert folds[0, 0, 1] > 0.25 * sessions
        assert periods.test >= 63
        assert periods.folds == 4 or sessions < 445


def test_a_short_history_is_refused_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"short\.csv: the bars cover 18 sessions, .* need 150"):
        declared(export("short.csv", 20))
    assert list(Path().iterdir()) == [Path("short.csv")]


@pytest.mark.parametrize("name", ["params", "DVC"])
def test_a_name_that_a_pipelines_own_file_has_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="another --name"):
        declared(export(f"{name}.csv", 20))


@pytest.mark.long
def test_sparse_bars_are_refused_unless_the_file_allows_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = export("thin.csv", 160).read_text().splitlines(keepends=True)
    Path("thin.csv").write_text("".join(line for n, line in enumerate(lines) if n % 4 != 1))
    with pytest.raises(InputError, match=r"7\d% of the .* the limit is 80%.*allow_sparse"):
        declared("thin.csv")
    assert not Path("experiments").exists()
    market = read_study(declared("thin.csv", allow_sparse=True))[0]
    assert market.instruments["thin"].allow_sparse


@pytest.mark.long
def test_a_users_experiment_asks_what_the_study_does_and_keeps_their_edits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bars = export("${x}: my #1.csv", 160)
    file = declared(bars)
    own, study = read_experiment(file), read_experiment(STUDY / "trading-walk-forward.yaml")
    for key in ("hypotheses", "targets", "arms", "items", "joined", "report"):
        assert getattr(own, key) == getattr(study, key)
    assert read_outline(file).seeds == tuple(range(7))  # the fewest for five hypotheses
    assert (file.stem, bars.name in own.question) == ("x-my-1", True)
    assert declared(bars) == file

    edited = file.read_text().replace("instrument: x-my-1", "instrument: x-my-2")
    file.write_text(edited)
    with pytest.raises(InputError, match="another --name"):
        declared(bars)
    assert file.read_text() == edited
    with pytest.raises(InputError, match="no instrument 'x-my-2'; did you mean"):
        write_advice(*read_study(file))


@pytest.mark.long
def test_one_command_takes_a_users_file_to_a_report(tmp_path):
    export(tmp_path / "Mine.csv", 170)
    manual = (ROOT / "docs/studies/trading.md").read_text("utf-8")
    (tmp_path / "rules.py").write_text(manual.split("```python")[1].split("```")[0])
    options = ["--timezone=America/New_York", "--seeds=2", "--slippage=3", "--workers=1"]
    options += ["--rule=rules.py:breakout", "--name=Mine"]
    command = [sys.executable, "-m", "rlrepro.studies.trading", "study", "Mine.csv", *options]
    subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, check=True)

    report = (tmp_path / "reports/Mine/README.md").read_text("utf-8")
    assert "Mine.csv" in report.splitlines()[0]
    assert "and 3 of slippage" in report
    assert "those of rules.py:breakout" in report
    assert report.index("Policies that never trade") < report.index("| Hypothesis")
    assert not any(word in report for word in ("TQQQ", "piekstra"))
    accounts = pd.read_csv(tmp_path / "results/Mine-backtest/accounts.csv").set_index("arm")
    assert accounts.loc["skip-all", ["sharpe", "trades"]].tolist() == [0, 0]
    assert accounts.loc["take-all", "stopped_by_gate_one"] == 0
    seeds = pd.read_csv(tmp_path / "results/Mine-backtest/seeds.csv").groupby("arm").mean(True)
    assert seeds.loc[["skip-all", "take-all"], "idle"].tolist() == [1, 0]
    assert seeds.loc[["take-all", "buy-and-hold"], "overnight"].tolist() == [0, 1]
    assert seeds.loc["buy-and-hold", "exposure"] == pytest.approx(1, abs=0.001)
