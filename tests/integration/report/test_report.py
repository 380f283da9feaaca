import json
import os
import pickle
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import imageio_ffmpeg
import nbformat
import numpy as np
import plotly.graph_objects as go
import pytest
from markdown_it import MarkdownIt
from nbclient import NotebookClient
from PIL import Image
from playwright.sync_api import sync_playwright

import rlrepro
import synthetic_results
from rlrepro.cli.report import report
from rlrepro.experiments.plan import Folders
from rlrepro.experiments.schema import Experiment
from rlrepro.reports.ownership import FIXED
from rlrepro.reports.writing import index_text
from synthetic_results import write_results

SOURCE = Path(rlrepro.__file__).parents[1]
MARKUP = "</script><img src=x onerror=alert(1)> *a* | `b` [c](d) $e$ ${f} {{ 7 * 7 }} &amp; é"
BOLD = "<b>slow</b>"  # only `compare` lets such a name through
LEVELS = {"fast": 280, BOLD: 150, "pilot": 250}
EXPERIMENT = Experiment(
    question=f"Is it so? {MARKUP}",
    notes=f"# Note {MARKUP}",
    hypotheses=[{"claim": MARKUP, "treatment": "fast", "control": BOLD}],
    targets=[
        {"arm": "fast", "at_least": 200},
        {"arm": BOLD, "at_least": 200},
        {"arm": "fast", "metric": "info.tanks", "at_least": 0},
    ],
    seeds=5,
    arms={"fast": None},
    report={"sections": ["report_sections:fuel", "report_sections:charted"], "labels": "fuel"},
)
JUDGED = (
    f"{MARKUP} (Judged as: In a typical run, the return of fast is higher than that of {BOLD}.)"
)
COMMAND = "rlrepro run experiments/made.yaml"
CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
CUT = """() => [...document.querySelectorAll("th, td, .plot text")].filter((text) => {
    const box = text.getBoundingClientRect();
    const frame = text.closest(".plot, .table").getBoundingClientRect();
    const outside = box.left < frame.left - 1 || box.right > frame.right + 1
        || box.top < frame.top - 1 || box.bottom > frame.bottom + 1;
    return box.width > 0 && (outside || text.textContent.includes("…"));
}).map((text) => text.textContent)"""


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    folders = Folders(tmp_path_factory.mktemp("out"), "made")
    write_results(folders.results, LEVELS, seeds=5, scripted=["pilot"], staged=["fast"])
    for name in ("preview", "videos"):
        (folders.report / name).mkdir(parents=True)
    video = {"arm": "fast", "seed": 2, "episode": 7, "length": 200}
    video["return"] = rlrepro.load_results(folders.results).test["return"][2 * 20 + 7]
    videos = [video | {"file": "videos/fast.mp4"}]
    preview = {"format": 1, "videos": videos, "gif": "preview/episodes.gif", "note": ""}
    (folders.report / "preview/videos.json").write_text(json.dumps(preview))
    Image.new("P", (24, 16)).save(folders.report / "preview/episodes.gif")
    writer = imageio_ffmpeg.write_frames(str(folders.report / "videos/fast.mp4"), (32, 32))
    for frame in (None, *(np.full((32, 32, 3), shade, np.uint8) for shade in range(32))):
        writer.send(frame)
    writer.close()
    report(EXPERIMENT, folders, COMMAND)
    return folders


def test_it_writes_its_outputs_and_leaves_the_rest(folders):
    written = {name.split("/")[0] for name in FIXED} | {"figures", "preview", "videos"}
    assert {path.name for path in folders.report.iterdir()} == written
    figures = {path.stem for path in folders.report.glob("figures/*")}
    assert figures == {
        *("learning-curves", "scores", "verdicts", "health", "profiles", "episodes", "stability"),
        *("updates", "schedules", "training-episodes", "actions", "action-correlations"),
        *("setting-variance", "setting-correlations", "section-1-fuel-i-used-i-1"),
        "section-2-thrift-1",
    }
    assert {path.stem for path in folders.report.glob("pdf/*")} == {*figures, "report"}
    assert sum(path.stat().st_size for path in folders.report.glob("figures/*")) < 700_000


def test_the_summary_keeps_its_contract(folders):
    summary = json.loads((folders.report / "summary.json").read_bytes())
    results = rlrepro.load_results(folders.results)
    fast = results.per_seed("fast")
    expected = rlrepro.judge(fast, results.per_seed(BOLD))
    (hypothesis,) = summary["hypotheses"]
    assert (summary["format"], hypothesis["claim"], hypothesis["verdict"]) == (
        1,
        MARKUP,
        "supported",
    )
    for key in ("difference", "interval", "p_value"):
        assert hypothesis[key] == pytest.approx(getattr(expected, key))
    assert [target["met"] for target in summary["targets"]] == [True, False, True]
    tanks = results.per_seed("fast", "fuel").median() / 40
    assert summary["targets"][2]["measured"] == pytest.approx(tanks)
    assert summary["targets"][0]["measured"] == pytest.approx(fast.median())
    assert summary["arms"]["fast"]["return"]["per_seed"] == {str(s): v for s, v in fast.items()}
    assert "auc" not in summary["arms"]["pilot"]
    assert "fuel" not in summary["arms"]["fast"]


@pytest.mark.parametrize(
    ("section", "message"), [("clashing", "is a metric already"), ("by_arm", "one number per run")]
)
def test_a_sections_scores_must_be_new_and_per_run(folders, section, message):
    experiment = Experiment(
        seeds=5, arms={"fast": None}, report={"sections": [f"report_sections:{section}"]}
    )
    with pytest.raises(rlrepro.InputError, match=message):
        report(experiment, folders, COMMAND)


def test_markdown_opens_with_the_answer_and_shows_markup_as_text(folders):
    text = (folders.report / "README.md").read_text(encoding="utf-8")
    tokens = MarkdownIt("js-default", {"html": True}).parse(text)
    inline = [token.children for token in tokens if token.type == "inline"]
    lines = ["".join(child.content for child in children) for children in inline]
    assert lines[0] == EXPERIMENT.question
    assert lines[1].startswith("Supported: in a typical run, the return of fast is ")
    assert {JUDGED, EXPERIMENT.notes, BOLD, "Fuel <i>used</i>", "missed"} <= set(lines)
    filmed = rlrepro.load_results(folders.results).test["return"][2 * 20 + 7]
    assert f"fast: seed 2, test episode 7, return {filmed:.1f} in 200 steps" in lines
    assert COMMAND in text
    children = [child for children in inline for child in children]
    html = {t.content.strip() for t in (*tokens, *children) if t.type.startswith("html")}
    assert html == {"<details><summary>Show</summary>", "</details>"}
    first_screen = text.partition("\n## ")[0]
    means = json.loads((folders.report / "summary.json").read_bytes())["hypotheses"][0]["estimates"]
    assert f"| fast: {means[0]:.1f} (mean " in first_screen
    assert f"| &lt;b&gt;slow&lt;/b&gt;: {means[1]:.1f} (mean " in first_screen
    assert "(pdf/report.pdf)" in first_screen
    assert "(summary.json)" in first_screen
    assert "Each seed's tanks." in lines
    for child in children:
        if target := child.attrs.get("href") or child.attrs.get("src"):
            assert (folders.report / target).is_file()


def test_every_plot_is_valid_plotly(folders):
    page = (folders.report / "index.html").read_text(encoding="utf-8")
    found = re.findall(r'<script type="application/json">(.*?)</script>', page)
    kinds = {trace.type for plot in found for trace in go.Figure(json.loads(plot)).data}
    assert kinds == {"scatter", "scatter3d", "box", "heatmap"}


@pytest.mark.long
def test_it_regenerates_byte_for_byte_elsewhere_without_torch_or_videos(folders, tmp_path):
    again = Folders(tmp_path, "made")
    shutil.copytree(folders.results, again.results)
    shutil.copytree(folders.report / "preview", again.report / "preview")
    (tmp_path / "matplotlibrc").write_text("lines.linewidth: 9\nsavefig.bbox: tight\n")
    script = (
        "import pickle, sys; from rlrepro.cli.report import report;"
        "report(*pickle.load(sys.stdin.buffer)); assert 'torch' not in sys.modules"
    )
    simd = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(SOURCE), str(Path(synthetic_results.__file__).parent)]),
        "PYTHONHASHSEED": "7",
        "NPY_DISABLE_CPU_FEATURES": " ".join(simd),
        "TZ": "Asia/Tokyo",
    }
    arguments = pickle.dumps((EXPERIMENT, again, COMMAND))
    subprocess.run(
        [sys.executable, "-c", script], input=arguments, cwd=tmp_path, env=environment, check=True
    )
    first, second = contents(folders.out / "reports"), contents(tmp_path / "reports")
    assert [name for name in first if first[name] != second.get(name)] == ["made/videos/fast.mp4"]


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("there is no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@contextmanager
def opened(browser, file, **options):
    page, errors = browser.new_page(offline=True, **options), []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("request", lambda asked: re.match("https?:", asked.url) and errors.append(asked.url))
    page.goto(file.as_uri())
    yield page
    page.close()
    assert errors == []


def drawn(page, figure):
    plot = page.locator(f"#{figure} .plot").first
    plot.scroll_into_view_if_needed()
    plot.locator(".xtick").first.wait_for(state="attached")
    return plot


def test_the_page_works_offline_in_chromium(browser, folders):
    with opened(browser, folders.report / "index.html") as page:
        assert page.inner_text("h1") == EXPERIMENT.question
        assert page.get_by_role("cell", name=JUDGED, exact=True).count() == 1
        assert "land" in drawn(page, "learning-curves").text_content()
        assert BOLD in drawn(page, "scores").locator(".ytick").all_text_contents()
        assert page.locator("main b, main img[src=x]").count() == 0
        sharing = ".modebar-btn[data-title*=loud], .modebar-btn[data-title*=hare]"
        assert page.locator(sharing).count() == 0

        assert page.locator("#updates").is_hidden()
        page.get_by_role("link", name="Inside training").click()
        assert "Policy loss" in drawn(page, "updates").text_content()

        page.evaluate("document.querySelector('video').play()")
        page.wait_for_function("document.querySelector('video').currentTime > 0")
        assert page.locator("#alone:visible, #no-videos:visible").count() == 0


def test_hiding_an_arm_rescales_keeps_the_zoom_and_agrees_with_the_legend(browser, folders):
    with opened(browser, folders.report / "index.html") as page:
        plot = drawn(page, "learning-curves")
        axis = lambda name: plot.evaluate(f"plot => plot.layout.{name}axis.range")  # noqa: E731
        legend = page.locator("#learning-curves").get_by_role("button", name="fast")
        whole = axis("x"), axis("y")
        box = plot.locator(".nsewdrag").bounding_box()
        middle = box["y"] + box["height"] / 2
        page.mouse.move(box["x"] + box["width"] * 0.5, middle)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * 0.9, middle, steps=4)
        page.mouse.up()
        page.wait_for_function("document.querySelector('.plot').layout.xaxis.range[0] > 40000")
        zoomed = axis("x")

        page.get_by_label("pilot").uncheck()
        legend.click()
        assert set(plot.evaluate("plot => plot.data.map(trace => trace.meta)")) == {BOLD}
        assert axis("x") == zoomed
        assert 150 < axis("y")[1] < 200 < 280 < whole[1][1]
        assert not page.get_by_label("fast").is_checked()
        assert legend.get_attribute("aria-pressed") == "false"
        assert drawn(page, "scores").locator(".ytick").all_text_contents() == [BOLD]

        for arm in ("fast", "pilot"):
            page.get_by_label(arm).check()
        plot.scroll_into_view_if_needed()
        page.wait_for_function("document.querySelector('.plot').layout.yaxis.range[1] > 280")
        assert axis("x") == zoomed
        plot.locator(".nsewdrag").dblclick(delay=50)
        page.wait_for_function("document.querySelector('.plot').layout.xaxis.range[0] < 40000")
        assert axis("y") == whole[1]


def test_sent_alone_to_a_dark_phone_the_page_is_whole_and_cuts_nothing(browser, folders, tmp_path):
    alone = Path(shutil.copy(folders.report / "index.html", tmp_path))
    phone = {"viewport": {"width": 400, "height": 800}, "color_scheme": "dark"}
    with opened(browser, alone, **phone) as page:
        page.locator("#alone").wait_for()
        assert "videos" in page.inner_text("#alone")
        page.locator("#no-videos").wait_for()
        assert page.locator("video:visible").count() == 0
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert widths == [24, 900]  # the GIF, and the section's own figure

        paper = drawn(page, "learning-curves").locator(".main-svg").first
        for surface in (paper, page.locator("body")):
            colour = surface.evaluate("element => getComputedStyle(element).backgroundColor")
            assert max(map(int, re.findall(r"\d+", colour))) < 40

        page.evaluate("dispatchEvent(new Event('beforeprint'))")  # opens and draws everything
        page.wait_for_function("document.querySelector('details .records')")
        assert page.locator(".plot:empty").count() == 0
        assert page.evaluate(CUT) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_the_index_lists_every_report_that_it_can_read(folders, tmp_path):
    for name in ("b", "a", "damaged"):
        (tmp_path / name).mkdir()
        shutil.copy(folders.report / "summary.json", tmp_path / name)
    (tmp_path / "damaged/summary.json").write_text("<<<<<<<")
    rows = index_text(tmp_path, {}).splitlines()[6:]
    assert [row.split(" | ")[0] for row in rows] == ["| [a](a/README.md)", "| [b](b/README.md)"]
    assert "| Supported: " in rows[0]
    assert rows[0].endswith("| 2 of 3 met |")


def test_results_of_other_seeds_or_arms_leave_the_report_as_it_was(folders):
    before = contents(folders.report)
    with pytest.raises(rlrepro.InputError, match="other seeds"):
        report(Experiment(arms={"fast": None}, seeds=6), folders, COMMAND)
    with pytest.raises(rlrepro.InputError, match="did you mean 'fast'"):
        report(Experiment(arms={"fats": None}, targets={"arm": "fats", "at_least": 0}), folders, "")
    assert contents(folders.report) == before


def test_twenty_arms_of_one_seed_get_a_report_and_no_verdict(tmp_path):
    folders = Folders(tmp_path, "wide")
    levels = {f"arm-{index}": 200 + index for index in range(20)}
    write_results(folders.results, levels, seeds=1)
    claim = {"treatment": "arm-19", "control": "arm-0"}
    summary = report(Experiment(arms=dict.fromkeys(levels), seeds=1, hypotheses=claim), folders, "")
    assert summary["answer"].startswith("No verdict: one seed")
    assert sum(path.stat().st_size for path in folders.report.glob("figures/*")) < 700_000


def test_the_notebook_runs(folders, monkeypatch):
    monkeypatch.setenv("RLREPRO_RESULTS", str(folders.results))
    monkeypatch.setenv("PYTHONPATH", str(SOURCE))
    notebook = nbformat.read(SOURCE.parent / "notebooks/explore.ipynb", as_version=4)
    NotebookClient(notebook, startup_timeout=300).execute()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())
    ]
    assert any("verdict='supported'" in data.get("text/plain", "") for data in shown)
    assert sum("image/png" in data for data in shown) == 2
