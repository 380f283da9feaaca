import json

import pytest

import rlrepro
from rlrepro.analysis.summary import analyse
from rlrepro.cli.report import report
from rlrepro.experiments.plan import Folders
from rlrepro.experiments.schema import Experiment
from rlrepro.reports.charts.marks import Chart, Line
from rlrepro.reports.outline import main_drafts
from synthetic_results import write_suite

LEVELS, TASKS = {"mine": 250, "ppo": 150}, ["near", "far"]
ARMS = dict.fromkeys(LEVELS)


def charts(folder):
    analysis = analyse(rlrepro.load_results(folder), Experiment(arms=ARMS, seeds=3))
    items = (item for draft in main_drafts(analysis) for item in draft.items)
    return analysis, {item.name: item for item in items if isinstance(item, Chart) and item.panels}


def test_a_suite_has_aggregates_a_panel_per_task_and_every_seed(tmp_path):
    folders = Folders(tmp_path, "suite")
    results = rlrepro.load_results(write_suite(folders.results, LEVELS, TASKS, seeds=3))
    filmed = results.of_task("far").test.set_index(["arm", "seed", "episode"])["return"][
        "ppo", 1, 2
    ]
    video = {"arm": "ppo", "task": "far", "seed": 1, "episode": 2, "return": filmed, "length": 4}
    preview = {"format": 1, "gif": None, "videos": [video | {"file": "videos/ppo/far.mp4"}]}
    (folders.report / "preview").mkdir(parents=True)
    (folders.report / "preview/videos.json").write_text(json.dumps(preview))
    claim = {"treatment": "mine", "control": "ppo", "statistic": "iqm"}
    experiment = Experiment(arms=ARMS, seeds=3, hypotheses=claim, tasks={"near": {}, "far": {}})
    summary = report(experiment, folders, "")
    assert summary["answer"].startswith("Supported: the IQM of the normalised return of mine is ")
    names = ("aggregates", "verdicts", "profiles", "aggregate-over-training", "learning-curves")
    assert summary["figures"] == [f"figures/{name}.png" for name in (*names, "scores")]
    text = (folders.report / "README.md").read_text(encoding="utf-8")
    assert f"| mine | {summary['suite']['mine']['iqm']['value']:.3g} (" in text
    assert f"| far | {results.per_seed('mine', task='far').mean():.1f} (" in text
    seeds = " | ".join(f"{score:.1f}" for score in results.per_seed("ppo", task="far"))
    assert f"| far | ppo | {seeds} |" in text
    assert (
        f"far: seed 1, test episode 2, return {filmed:.1f} in 4 steps](videos/ppo/far.mp4)" in text
    )
    assert [panel.title for panel in charts(folders.results)[1]["learning-curves"].panels] == TASKS


def test_a_sweep_without_references_shows_score_against_condition_and_averages_nothing(tmp_path):
    tasks, winds = ["gale", "calm", "breeze"], [20, 0, 5]
    folder = write_suite(tmp_path / "sweep", LEVELS, tasks, 3, references=False, winds=winds)
    analysis, found = charts(folder)
    assert set(found) == {"robustness", "learning-curves", "scores"}
    (panel,) = found["robustness"].panels
    line = next(mark for mark in panel.marks if isinstance(mark, Line) and mark.arm == "ppo")
    means = [analysis.results.per_seed("ppo", task=t).mean() for t in ("calm", "breeze", "gale")]
    assert (panel.x_label, list(line.x)) == ("env.kwargs.wind", [0, 5, 20])
    assert line.y == pytest.approx(means)
    assert len(found["learning-curves"].panels) == 1
