"""A missing value never flatters an arm."""

import numpy as np
import pandas as pd
import pytest

from rlrepro.analysis.summary import analyse
from rlrepro.experiments.schema import Experiment
from rlrepro.results.readers.combining import combine
from rlrepro.results.readers.discovery import read_paths
from rlrepro.results.readers.foreign_runs import numbered
from scored_results import analysed, claim, results

EPISODES = np.linspace(0, 100, 20)


def judged(lead, lacking_a, lacking_b=0):
    """Each arm lacks the metric in so many of its worst episodes."""
    test = pd.concat(
        pd.DataFrame({"arm": arm, "seed": seed, "episode": range(20), "info.fuel": values})
        for arm, more, lacking in (("a", lead, lacking_a), ("b", 0, lacking_b))
        for seed in range(6)
        for values in [np.where(np.arange(20) < lacking, np.nan, EPISODES + more + seed / 10)]
    )
    means = test.groupby(["arm", "seed"])["info.fuel"].mean()
    made = results({arm: means[arm] for arm in "ab"}, test=test)
    made.scores["info.fuel"] = made.scores["return"]
    target = {"arm": "a", "metric": "fuel", "at_least": 55}
    analysis = analysed(made, hypotheses=claim(metric="fuel"), targets=target)
    return analysis.hypotheses[0], analysis.targets[0], analysis.cautions


def test_an_arm_that_lacks_most_values_has_no_verdict():
    entry, target, cautions = judged(0, 19)
    assert (entry["verdict"], entry["interval"], target["result"]) == ("inconclusive", None, "open")
    assert entry["reason"].startswith("a lacks fuel in 95% of the episodes")
    assert "5% (a) and 100% (b)" in cautions[-1]


def test_a_lead_that_the_missing_values_could_undo_decides_nothing():
    entry, target, _ = judged(0, 6)
    assert entry["interval"][0] > 10
    assert (entry["verdict"], entry["veto"]) == ("inconclusive", target["reason"])
    assert target["reason"] == "the missing values could turn it"


def test_a_lead_that_they_could_not_undo_stands():
    entry, target, cautions = judged(50, 1)
    assert (entry["verdict"], target["result"], len(cautions)) == ("supported", "met", 1)


def test_a_metric_of_the_same_few_episodes_in_every_run_is_not_missing():
    entry, target, cautions = judged(5, 15, 15)
    assert (entry["verdict"], target["measured_share"], cautions) == ("supported", 0.25, [])


def compared(tmp_path, lost, cell, seeds=10):
    rows = [f"b,{seed},{seed}" for seed in range(seeds)]
    rows += [f"a,{seed},{100 + seed}" for seed in range(seeds) if seed not in lost]
    rows += [f"a,{seed},{cell}" for seed in lost if cell is not None]
    (path := tmp_path / "scores.csv").write_text("\n".join(["arm,seed,score", *rows, ""]))
    reading = read_paths([str(path)])
    made = combine("made", reading.parts, numbered(reading.runs), {}, reading.lost)
    return analyse(made, Experiment(arms=dict.fromkeys("ab")))


@pytest.mark.parametrize("cell", ["", "NaN", None])
def test_an_arm_that_lost_most_of_its_seeds_is_not_ranked(tmp_path, cell):
    analysis = compared(tmp_path, (0, 1, 3, 4, 6, 8), cell)
    assert list(analysis.rankings[0].values) == ["b"]
    assert "a has no score for 6 of its 10 seeds" in analysis.cautions[0]


@pytest.mark.parametrize(("lost", "distinct"), [((3,), True), (range(1, 15, 2), False)])
def test_an_arm_that_lost_some_seeds_wins_only_if_they_could_not_matter(tmp_path, lost, distinct):
    analysis = compared(tmp_path, lost, "", seeds=16)
    assert [pair["distinct"] for pair in analysis.pairs] == [distinct]
    assert "ranked as if each had the worst score" in analysis.cautions[0]


def test_an_arm_whose_seeds_end_sooner_has_lost_none(tmp_path):
    analysis = compared(tmp_path, range(7, 16), None, seeds=16)
    assert (analysis.pairs[0]["distinct"], analysis.cautions) == (True, [])
