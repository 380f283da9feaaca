import http.client
import json
import random
import shutil
import threading
from contextlib import closing

import imageio_ffmpeg
import numpy as np
import pytest

from rlrepro.cli.watch import open_dashboard
from rlrepro.errors import InputError
from rlrepro.files import file_digest, read_json, write_json
from rlrepro.tracking import overview
from rlrepro.tracking.activity import at_work
from stored_runs import append, episodes, finish, show_progress

ARMS = ("healthy", "collapsing", "broken", "silent", "queued", "diverging")
MARKUP = "<img src=x onerror=alert(1)> raised"


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(overview, "READING_TIME", 1000)
    monkeypatch.setattr(overview, "READING_SHARE", 1000)
    store, noise = tmp_path / ".rlrepro/store", random.Random(0)
    runs = [{"arm": arm, "seed": 0, "folder": arm} for arm in ARMS]
    note = {"format": 1, "name": "demo", "file": "demo.yaml", "runs": runs}
    write_json(tmp_path / ".rlrepro/experiments/demo.json", note)
    for arm, falls_at in (("healthy", 1000), ("collapsing", 500)):
        rows = episodes(range(1, 801), lambda step, end=falls_at: min(step, 300) * (step < end))
        append(store / arm, "episodes", [r | {"return": noise.gauss(r["return"], 9)} for r in rows])
        show_progress(store / arm, 800, messages=["resumed from the checkpoint at step 100"])
    write_json(store / "broken/failure.json", {"format": 1, "message": MARKUP})
    show_progress(store / "silent", 100, age=600)
    finish(store / "diverging", 40, "diverged", "non-finite loss at step 40")
    return store


@pytest.fixture
def dashboard(store, tmp_path):
    with open_dashboard(tmp_path, port=0) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def get(server, path, **headers):
    with closing(http.client.HTTPConnection(*server.server_address)) as connection:
        connection.request("GET", path, headers=headers)
        answer = connection.getresponse()
        return answer.status, answer.read()


def runs_of(server):
    (experiment,) = json.loads(get(server, "/state.json")[1])["experiments"]
    return {run["arm"]: run for run in experiment["runs"]}


def warnings(run):
    return [alert["title"].split()[0] for alert in run["alerts"] if alert["severity"] == "warning"]


def test_each_run_has_its_state_time_left_health_and_alerts(dashboard, store, tmp_path):
    assert runs_of(dashboard)["healthy"]["state"] == "interrupted"
    live = dict.fromkeys(("healthy", "collapsing", "silent"), "training") | {"broken": "failed"}
    with at_work(store.parent, "demo", tmp_path / "demo.yaml", tmp_path) as command:
        command.note(training={"states": live, "headline": "", "progress": 0.5})
        runs = runs_of(dashboard)
    assert [alert["title"] for alert in runs["silent"]["alerts"]] == ["No progress"]
    states = ["training", "training", "failed", "training", "waiting", "diverged"]
    assert [run["state"] for run in runs.values()] == states
    assert (runs["healthy"]["progress"], runs["healthy"]["left"]) == (0.8, "2 s")
    assert runs["healthy"]["curve"][-1] == [800, pytest.approx(300, abs=15)]
    assert runs["healthy"]["health"] > 70 >= runs["collapsing"]["health"]
    assert warnings(runs["healthy"]) == []
    assert "Collapse" in warnings(runs["collapsing"])
    assert (warnings(runs["diverging"]), runs["diverging"]["health"]) == (["Divergence"], 0)
    assert runs["queued"]["health"] is None


def test_it_follows_the_store_and_changes_nothing_in_it(dashboard, store):
    assert runs_of(dashboard)["queued"]["curve"] == []
    append(store / "queued", "episodes", episodes([100]))
    with (store / "queued/episodes.jsonl").open("a") as file:
        file.write('{"step": 1')
    show_progress(store / "queued", 100)

    def contents():
        return {path: path.is_file() and file_digest(path) for path in store.parent.rglob("*")}

    before = contents()
    assert runs_of(dashboard)["queued"]["curve"] == [[100, 100]]
    assert contents() == before


def test_a_damaged_run_is_named_and_the_others_are_still_shown(dashboard, store):
    (store / "healthy/episodes.jsonl").write_text("not JSON\n")
    (store / "silent/run.json").write_text("")
    runs = runs_of(dashboard)
    assert warnings(runs["healthy"]) == warnings(runs["silent"]) == ["Unreadable"]
    assert runs["collapsing"]["curve"]


def test_a_failed_run_has_no_health_and_waits_again_once_it_is_retried(dashboard, store, tmp_path):
    shutil.copy(store / "healthy/episodes.jsonl", store / "broken")
    assert runs_of(dashboard)["broken"]["health"] is None
    with at_work(store.parent, "demo", tmp_path / "demo.yaml", tmp_path):
        retried = runs_of(dashboard)["broken"]
    assert (retried["state"], warnings(retried)) == ("waiting", [])


def test_a_failed_commands_message_shows_no_secret(dashboard, store, tmp_path, monkeypatch):
    monkeypatch.setenv("RLREPRO_SECRETS", "LAB_LOGIN")
    monkeypatch.setenv("LAB_LOGIN", "open sesame")
    with pytest.raises(InputError), at_work(store.parent, "demo", tmp_path / "demo.yaml", tmp_path):
        raise InputError("open sesame was refused")
    assert dashboard.snapshot()["experiments"][0]["advice"].endswith(": <secret> was refused")


def test_old_runs_do_not_count_when_a_fresh_start_begins(dashboard, store, tmp_path):
    with at_work(store.parent, "demo", tmp_path / "demo.yaml", tmp_path, ["plan", "train"], True):
        (experiment,) = dashboard.snapshot()["experiments"]
    assert experiment["headline"] == "0%, 0 of 6 runs finished"
    assert not any(run["curve"] for run in experiment["runs"])


def test_a_run_that_has_solved_its_task_raises_no_alert(dashboard, store):
    rows = episodes(range(1, 1001), lambda step: 20 if 500 < step < 600 else min(2 * step, 500))
    append(store / "queued", "episodes", rows)
    finish(store / "queued", 1000)
    assert "Collapse" in warnings(runs_of(dashboard)["queued"])
    attempt = {"settings": {"evaluation": {"threshold": 475}}}
    for arm in ("queued", "collapsing"):
        write_json(store / arm / "provenance.json", {"attempts": [attempt]})
        show_progress(store / arm, 1000)
    append(store / "collapsing", "validation", [{"step": 400, "return": 500}])
    runs = runs_of(dashboard)
    assert (runs["queued"]["alerts"], runs["queued"]["health"]) == ([], 100)
    assert "Collapse" in warnings(runs["collapsing"])


def test_it_serves_a_report_and_nothing_beside_it(dashboard, tmp_path):
    (tmp_path / "reports/demo").mkdir(parents=True)
    for name in ("demo/index.html", "private.txt"):
        (tmp_path / "reports" / name).write_text(name)
    link = dashboard.snapshot()["experiments"][0]["report"]
    assert get(dashboard, f"/{link}") == (200, b"demo/index.html")
    assert get(dashboard, f"/{link}".replace("index.html", "%2e%2e/private.txt"))[0] == 404


def test_it_serves_only_its_own_files_under_its_own_name(dashboard):
    assert dashboard.server_address[0] == "127.0.0.1"
    assert get(dashboard, "/", Host="localhost:9000")[0] == 200
    assert get(dashboard, "/state.json", Host="elsewhere.test")[0] == 403
    assert get(dashboard, "/../dashboard.py")[0] == 404


def test_it_can_start_before_anything_has_trained(tmp_path):
    with open_dashboard(tmp_path / "absent", "demo", port=0) as server:
        assert server.snapshot()["experiments"] == []
    assert list(tmp_path.iterdir()) == []


def test_bad_arguments_are_refused_with_the_fix(dashboard, tmp_path):
    with pytest.raises(InputError, match="did you mean 'demo'"):
        open_dashboard(tmp_path, "dmeo")
    with pytest.raises(InputError, match="not a folder"):
        open_dashboard(tmp_path / ".rlrepro/experiments/demo.json")
    with pytest.raises(InputError, match="choose another port"):
        open_dashboard(tmp_path, port=dashboard.server_port)


def test_the_page_updates_shows_markup_as_text_and_asks_nothing_of_outside(dashboard, store, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    append(store / "diverging", "episodes", episodes([10, 20], lambda _: -3.4e38))
    show_progress(store / "diverging", 40)
    progress = read_json(store / "diverging/progress.json")
    write_json(store / "diverging/progress.json", progress | {"return": -3.4e38})
    page.goto(dashboard.address)
    page.wait_for_selector(".chart .trace")
    assert page.locator("tbody tr").count() == len(ARMS)
    assert MARKUP in page.inner_text(".alerts")
    assert "-3.40e+38" in page.inner_text("tr:has-text('diverging')")
    assert page.evaluate("document.querySelector('.chart').layout.yaxis.range[0]") > -100
    finish(store / "queued", 1234)
    page.wait_for_selector("tr:has-text('queued'):has-text('finished'):has-text('1,234')")
    assert all(url.startswith(dashboard.address) for url in requests)


def test_the_page_fits_a_phone_and_follows_a_dark_theme(dashboard, page):
    page.set_viewport_size({"width": 400, "height": 800})
    page.emulate_media(color_scheme="dark")
    page.goto(dashboard.address)
    page.wait_for_selector(".chart .trace")
    edges = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    assert max(page.eval_on_selector_all("td, li, .chart text", edges)) <= 400
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(13, 17, 23)"


def test_an_arm_has_its_mean_and_stays_hidden_when_a_seed_starts(dashboard, store, tmp_path, page):
    note = read_json(file := tmp_path / ".rlrepro/experiments/demo.json")
    runs = [{"arm": arm, "seed": n, "folder": f"{arm}{n}"} for arm in "ab" for n in range(3)]
    write_json(file, note | {"runs": runs})

    def start(folder, level):
        append(store / folder, "episodes", episodes([100, 200], lambda _: level))
        show_progress(store / folder, 200)

    for folder, level in {"a0": 10, "a1": 30, "b0": 5}.items():
        start(folder, level)
    page.goto(dashboard.address)
    page.wait_for_selector(".legendtoggle")
    means = "document.querySelector('.chart').data.filter(t => t.customdata).map(t => t.y.at(-1))"
    assert page.evaluate(means) == [20, 5]
    page.locator(".legendtoggle").last.click()
    page.wait_for_function("() => document.querySelectorAll('.scatterlayer .trace').length == 3")
    start("a2", 50)
    start("b1", 7)
    page.wait_for_function("() => document.querySelector('.chart').data.length == 7")
    shown = "document.querySelector('.chart').data.filter(t => t.visible === true).map(t => t.name)"
    assert (page.evaluate(shown), page.evaluate(means)) == (["a"] * 4, [30, 6])


def test_a_video_in_a_report_can_be_scrubbed(dashboard, tmp_path, page):
    (folder := tmp_path / "reports/demo").mkdir(parents=True)
    html = '<link rel="icon" href="data:,"><video src="a.mp4"></video>'
    (folder / "index.html").write_text(html)
    writer = imageio_ffmpeg.write_frames(str(folder / "a.mp4"), (32, 32), fps=16)
    for frame in (None, *(np.full((32, 32, 3), shade, np.uint8) for shade in range(64))):
        writer.send(frame)
    writer.close()
    page.goto(dashboard.address + dashboard.snapshot()["experiments"][0]["report"])
    page.wait_for_function("() => document.querySelector('video').readyState > 0")
    page.evaluate("document.querySelector('video').currentTime = 3")
    page.wait_for_function("() => !document.querySelector('video').seeking")
    assert page.evaluate("document.querySelector('video').currentTime") == 3
