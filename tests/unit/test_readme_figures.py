"""The README's figures are those of the committed summaries and the benchmark tables.

A passage is a paragraph or a table's row, and is known by a link in it. It must have the numbers
that its source gives, and no others.
"""

import json
import re
from decimal import ROUND_HALF_UP, Decimal

import pandas as pd
import pytest

from toy_runs import ROOT

PASSAGES = re.split(r"\n\n|\n(?=\|)", (ROOT / "README.md").read_text(encoding="utf-8"))
UNMEASURED = {"3.11", "3.13", "4.0"}  # versions of Python, and of a licence


def numbers_in(passage):
    prose = re.sub(r"(?s)```.*?```|`.*?`|(?<=\])\(.*?\)|<img .*?>", "", passage)
    return set(re.findall(r"(?<![\w.-])-?\d+(?:[.,]\d+)*%?", prose))


def summary(name):
    return json.loads((ROOT / "reports" / name / "summary.json").read_bytes())


def percent(share):
    """Halves round up, as a reader expects."""
    return f"{(100 * Decimal(str(share))).quantize(1, ROUND_HALF_UP)}%"


def lander():
    report = summary("lander-tuned")
    [claim] = (h for h in report["hypotheses"] if h["control"] == "a2c")
    assert claim["verdict"] == "supported"
    assert "tuning of a2c ended at the edge" in report["cautions"][0]
    counts = [*claim["seeds"], *(arm["trials"] for arm in report["tuned"].values())]
    returns = [f"{value:.1f}" for value in claim["estimates"] + claim["interval"]]
    return {*map(str, counts), *returns, percent(claim["confidence"])}


def speed():
    """docs/performance.md is the only record of the benchmarks."""
    page = (ROOT / "docs" / "performance.md").read_text(encoding="utf-8")
    stock = re.search(r"\| PPO on LunarLander \| ([\d.]+)", page)[1]
    return {f"{float(stock):.0f}", re.search(r"Rejax: .* ([\d.]+) \|", page)[1]}


def logos():
    report = summary("logos-presets")
    verdicts = {h["control"]: h["verdict"] for h in report["hypotheses"]}
    assert verdicts["presets-1"] == "supported"
    assert {verdicts[name] for name in ("presets-2", "presets-4", "rule")} == {"inconclusive"}
    return {percent(report["arms"][arm]["success_rate"]["mean"]) for arm in ("ppo-4", "defaults")}


def rocket():
    targets = {target["metric"]: target for target in summary("rocket-keeper")["targets"]}
    keeper, aimer = targets["info.beat_keeper"], targets["info.beat_aimer"]
    assert keeper["result"] == "met"
    return set(map(percent, [keeper["measured"], keeper["at_least"], aimer["measured"]]))


def trading():
    [edge] = (
        h for h in summary("trading-walk-forward")["hypotheses"] if h["control"] == "skip-all"
    )
    [planted] = (t for t in summary("trading-parts")["targets"] if t["metric"].endswith("sharpe"))
    assert (edge["verdict"], planted["met"]) == ("inconclusive", True)
    seeds = pd.read_csv(ROOT / "results/trading-walk-forward-backtest/seeds.csv")
    ratios = seeds[seeds["trades"] > 0].groupby("arm")["sharpe"].median()
    counts = seeds.loc[seeds["arm"] == "full", ["idle", "policies"]].sum()
    return {*map(str, counts), *(f"{ratios[arm]:.2f}" for arm in ("full", "buy-and-hold"))}


SOURCES = {
    "(reports/lander-tuned/README.md)": lander,
    "as fast](docs/performance.md)": speed,
    "(docs/studies/logos.md)": logos,
    "(docs/studies/rocket.md)": rocket,
    "(docs/studies/trading.md)": trading,
}


@pytest.mark.parametrize("link", SOURCES)
def test_a_passage_has_the_figures_that_were_measured(link):
    [passage] = (passage for passage in PASSAGES if link in passage)
    assert numbers_in(passage) == SOURCES[link]()


def test_no_other_passage_has_a_figure():
    others = [passage for passage in PASSAGES if not any(link in passage for link in SOURCES)]
    assert numbers_in("\n\n".join(others)) == UNMEASURED
