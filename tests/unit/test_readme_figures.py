"""The README quotes the committed summaries and the benchmark tables, and no other figures.

Each function in `QUOTES` words its part of the README from the source of its figures. After a
result changes, the failure shows what the README must say. After rewording the README, reword the
function.
"""

import json
import re
from decimal import ROUND_HALF_UP, Decimal

import pandas as pd
import pytest

from toy_runs import ROOT

ANSWERS = {"supported": "Yes", "refuted": "No", "inconclusive": "Not shown"}
ANSWERS |= {"met": "Yes", "missed": "No", "open": "Not shown"}


def prose():
    """The README on one line, without its code, its links' addresses and its tags."""
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    return " ".join(re.sub(r"(?s)```.*?```|`.*?`|(?<=\])\(.*?\)|<img .*?>", "", text).split())


def summary(name):
    return json.loads((ROOT / "reports" / name / "summary.json").read_bytes())


def hypothesis(report, treatment, control):
    arms = (treatment, control)
    [found] = (h for h in report["hypotheses"] if (h["treatment"], h["control"]) == arms)
    return found


def mean(report, arm, metric):
    return report["arms"][arm][metric]["mean"]


def percent(share):
    """Halves round up, as a reader expects."""
    return f"{(100 * Decimal(str(share))).quantize(1, ROUND_HALF_UP)}%"


def benchmark_row(start):
    """The cells of a row in docs/performance.md, which is the only record of the benchmarks."""
    lines = (ROOT / "docs" / "performance.md").read_text(encoding="utf-8").splitlines()
    [row] = (line for line in lines if line.startswith(f"| {start}"))
    return [cell.strip() for cell in row.strip("|").split("|")]


def first_number(cell):
    return float(re.search(r"\d[\d,.]*", cell)[0].replace(",", ""))


def lander():
    report = summary("lander-tuned")
    claim = hypothesis(report, "ppo", "a2c")
    [seeds], (low, high) = set(claim["seeds"]), claim["interval"]
    [trials], (ppo, a2c) = {arm["trials"] for arm in report["tuned"].values()}, claim["estimates"]
    [caution] = report["cautions"]
    assert "tuning of a2c ended at the edge" in caution
    return [
        f"**{report['question']} {claim['verdict'].capitalize()}:** each gets a search of {trials} "
        f"trials, and its winner then runs on {seeds} other seeds.",
        f"A typical run returns {ppo:.1f} against A2C's {a2c:.1f}, and the "
        f"{percent(claim['confidence'])} interval of the difference is {low:.1f} to {high:.1f}.",
    ]


def techniques():
    report = summary("techniques-suite")
    whole, *parts = report["hypotheses"]
    refuted = [part for part in parts if part["verdict"] == "refuted"]
    rewards = hypothesis(report, "bundle", "raw-rewards")
    assert (whole["verdict"], rewards["verdict"]) == ("refuted", "inconclusive")
    return [
        f"**{report['question']} Few.** Over {len(report['tasks'])} tasks",
        f"{len(refuted)} of {len(parts)} techniques each add less than {percent(whole['margin'])}",
        "The verdict on normalising rewards is open",
    ]


def speed():
    _, compiled, *_, stock = benchmark_row("LunarLander |")
    _, ours, rejax, _ = benchmark_row("PPO on CartPole")
    *_, seconds = benchmark_row("`ppo-lander` on the compiled simulator")
    return [
        f"PPO is {first_number(compiled) / first_number(stock):.0f} times as fast as Stable-",
        f"reaches a return of 200 in {first_number(seconds)} s",
        f"PPO is {first_number(ours) / first_number(rejax):.1f} times as fast as Rejax",
    ]


def logos():
    report = summary("logos-presets")
    ours, defaults = (percent(mean(report, arm, "success_rate")) for arm in ("ppo-4", "defaults"))
    verdicts = {h["control"]: h["verdict"] for h in report["hypotheses"]}
    assert verdicts["presets-1"] == "supported"
    assert {verdicts[name] for name in ("presets-2", "presets-4", "rule")} == {"inconclusive"}
    return [
        f"{ours} of its traces are close to the source SVG and have few nodes, against {defaults}",
        "beats the best preset, but it is not shown to beat several presets or a small decision",
    ]


def rocket():
    targets = {target["metric"]: target for target in summary("rocket-league")["targets"]}
    keeper, aimer = targets["info.beat_keeper"], targets["info.beat_aimer"]
    return [
        f"never met? {ANSWERS[keeper['result']]}: it wins {percent(keeper['measured'])} of "
        f"decided games against a target of {percent(keeper['at_least'])}, "
        f"and {percent(aimer['measured'])} against a bot that only aims"
    ]


def trading():
    report = summary("trading-walk-forward")
    edge = hypothesis(report, "full", "skip-all")
    seeds = pd.read_csv(ROOT / "results/trading-walk-forward-backtest/seeds.csv")
    ratios = seeds[seeds["trades"] > 0].groupby("arm")["sharpe"].median()
    idle, policies = seeds.loc[seeds["arm"] == "full", ["idle", "policies"]].sum()
    [planted] = (t for t in summary("trading-parts")["targets"] if t["metric"].endswith("sharpe"))
    assert planted["met"]
    return [
        f"have an edge on TQQQ? {ANSWERS[edge['verdict']]}:",
        f"{idle} of its {policies} policies never trade, and the seeds that do have a median "
        f"Sharpe ratio of {ratios['full']:.2f}, against {ratios['buy-and-hold']:.2f} for holding",
        "Where an edge is planted, it meets its target",
    ]


QUOTES = [lander, techniques, speed, logos, rocket, trading]
# The README's numbers that are not measurements.
UNMEASURED = ["Python 3.11 to 3.13", "tuned for 1M steps", "x86-64", "CC BY 4.0"]


@pytest.mark.parametrize("quote", QUOTES)
def test_the_readme_says_what_was_measured(quote):
    readme = prose()
    assert [words for words in quote() if words not in readme] == []


def test_the_readme_has_no_figure_that_goes_unchecked():
    rest = prose()
    for words in [*(words for quote in QUOTES for words in quote()), *UNMEASURED]:
        rest = rest.replace(words, "")
    assert re.findall(r".{0,30}\b\d.{0,30}", rest) == []
