import json
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import rlrepro
from rlrepro.analysis.summary import analyse
from rlrepro.cli.report import report
from rlrepro.experiments.plan import Folders
from rlrepro.experiments.schema import Experiment
from rlrepro.reports.charts.marks import Band, Chart, Line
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
    names = ("verdicts", "effects-by-task", "scores", "aggregates", "profiles")
    names += ("aggregate-over-training", "learning-curves")
    assert summary["figures"] == [f"figures/{name}.png" for name in names]
    assert "disagree" not in summary["answer"]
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


@pytest.mark.parametrize("arms", [2, 7])
def test_a_caption_speaks_of_bands_only_where_they_are_drawn(arms, tmp_path):
    levels = {f"arm-{place}": 200 + place for place in range(arms)}
    found = charts(write_suite(tmp_path / "suite", levels, TASKS, seeds=2))[1]
    banded = {
        name
        for name, chart in found.items()
        if any(isinstance(mark, Band) for panel in chart.panels for mark in panel.marks)
    }
    assert len(banded) == (3 if arms == 2 else 0)
    assert {name for name, chart in found.items() if "band" in chart.caption.lower()} == banded


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")
def test_the_first_screen_names_the_findings_and_effects_that_cancel(tmp_path):
    folders, levels = Folders(tmp_path, "suite"), {"mine": 200, "ppo": 200, "poor": 50}
    path = write_suite(folders.results, levels, TASKS, seeds=6, curves=False) / "scores.csv"
    scores = pd.read_csv(path)
    scores["return"] += (scores["arm"] == "mine") * scores["task"].map({"near": 40, "far": -80})
    scores.to_csv(path, index=False)
    claims = [{"treatment": "mine", "control": arm, "margin": 0.15} for arm in ("ppo", "poor")]
    tasks = {task: {} for task in TASKS}
    experiment = Experiment(arms=dict.fromkeys(levels), seeds=6, hypotheses=claims, tasks=tasks)
    summary = report(experiment, folders, "")
    assert summary["answer"] == (
        "Supported (1 of 2): in a typical run, the normalised return of mine is over 0.15 higher "
        "than that of poor. Refuted (1 of 2): the same comparison with ppo. The tasks disagree on "
        "hypothesis 1: mine is higher on near, but lower on far."
    )
    far = summary["hypotheses"][0]["tasks"]["far"]["difference"]
    assert far == pytest.approx(-80 / 900, abs=0.02)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1300, "height": 800}, offline=True)
        page.set_default_timeout(120_000)
        page.goto((folders.report / "index.html").as_uri())
        page.wait_for_selector("#verdicts .ytick")
        rows = page.locator("#verdicts .ytick").all_text_contents()
        assert rows == ["1. mine vs ppo: refuted", "2. mine vs poor: supported"]
        assert page.evaluate("document.querySelector('.plot').layout.shapes[0].x0") == 0.15
        limits = page.locator("main > ul").bounding_box()
        assert limits["y"] + limits["height"] < 800
        assert page.get_by_role("cell", name="refuted (tasks disagree)").is_visible()
        assert page.get_by_role("cell", name=f"{900 * far:.3g} (").is_visible()
        assert "p" not in page.locator("main > .table th").all_text_contents()
        assert page.locator("main > h2").all_text_contents() == ["The effect on each task"]
