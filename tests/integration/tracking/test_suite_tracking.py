"""One real suite with sequential seeds, followed in a browser through a kill, and published."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pytest
from filelock import FileLock

import rlrepro
from rlrepro.cli.compare import compare
from rlrepro.cli.watch import open_dashboard
from rlrepro.files import read_json
from toy_runs import kill_all
from tracker_servers import WandbServer, scalars, serving

ENVIRONMENT = """
import time
from pathlib import Path

import gymnasium


class Held(gymnasium.Wrapper):
    steps = 0

    def step(self, action):
        self.steps += 1
        while self.steps > 600 and Path("hold").exists():
            time.sleep(0.05)
        time.sleep(0.01 * (400 < self.steps <= 600 and Path("hold").exists()))
        return super().step(action)
"""
EXPERIMENT = """
hypotheses: {treatment: learner, control: chance, task: short, bounds: [0, 5]}
seeds: {first: 2, batch: 1, at_most: 3}
base:
  env: {id: CartPole-v1, wrappers: ["held_cart:Held"]}
  agent: {algorithm: a2c, n_steps: 20}
  steps: 800
  evaluation: {episodes: 2, validation_episodes: 1}
tasks:
  short: {env: {max_episode_steps: 5}, reference: {low: 0, high: 5}}
  long: {env: {max_episode_steps: 30}, reference: {low: 0, high: 30}}
arms: {learner: {}, chance: {agent: {algorithm: random}}}
"""
RUN = [sys.executable, str(Path(rlrepro.__file__).parents[1]), "rlrepro", "run", "demo.yaml"]


def comes_to_show(page, line):
    """Whether the page agrees with a line of the log. The run may have gone on since."""
    from playwright.sync_api import TimeoutError

    share = line.partition("demo, look 1 of 2: ")[2].split()[0]
    # The four runs of the baseline wait too, and have nothing to learn.
    headline = f".headline:has-text('look 1 of 2: {share} 0 of 8 runs finished')"
    with suppress(TimeoutError):
        return page.wait_for_selector(headline, timeout=10_000)
    return False


@pytest.mark.long
def test_a_suite_is_followed_through_a_kill_and_published(tmp_path, page):
    (tmp_path / "held_cart.py").write_text(ENVIRONMENT)
    (tmp_path / "demo.yaml").write_text(EXPERIMENT)
    (tmp_path / "hold").touch()
    out, run = tmp_path / "out", [*RUN, "--out", "out", "--workers", "1"]
    with open_dashboard(out, port=0) as dashboard, serving(WandbServer()) as server:
        threading.Thread(target=dashboard.serve_forever, daemon=True).start()
        page.goto(dashboard.address)
        page.wait_for_selector("#empty:visible")

        first = subprocess.Popen(run, cwd=tmp_path, stdout=subprocess.PIPE, text=True)
        try:
            lines = (line for line in first.stdout if "1 training" in line and ": 0%" not in line)
            assert any(comes_to_show(page, line) for line in islice(lines, 12))
            assert "more seeds follow: at most 2 runs" in page.inner_text(".round")
            assert page.inner_text(".stages .working") == "▶ train"
            assert page.locator("tbody tr").count() == 4
        finally:
            kill_all(first)
            first.communicate()
        assert dashboard.snapshot()["experiments"][0]["state"] == "interrupted"
        page.wait_for_selector("td.interrupted")
        assert "Repeat it" in page.inner_text(".stopped-short")

        (tmp_path / "hold").unlink()
        online = os.environ | server.environment() | {"WANDB_MODE": "online"}
        with FileLock(out / ".rlrepro/wandb/demo.lock"):  # holds `publish` until the page shows it
            second = subprocess.Popen(run, cwd=tmp_path, env=online)
            page.wait_for_selector(".stages .working:has-text('publish')", timeout=600_000)
            assert page.locator(".stages .done").count() == 5
        assert second.wait() == 0
        page.wait_for_selector(".stages .done:has-text('publish')")
        assert "This is look 2 of 2. No more seeds follow." in page.inner_text(".round")
        page.select_option("select", "long")
        assert page.locator("td.finished").count() == 4
        page.click("text=Open the report")
        page.wait_for_selector(".js-plotly-plot")
        dashboard.shutdown()

    seeds = {"short": 3, "long": 2}  # no run can fail on the short task, so it stays undecided
    names = [f"{a}/{t}/{s}" for a in ("learner", "chance") for t in seeds for s in range(seeds[t])]
    assert sorted(run["displayName"] for run in server.runs.values()) == sorted([*names, "summary"])
    assert (
        json.loads(server.runs[server.ids()["learner/long/1"]]["config"])["task"]["value"] == "long"
    )
    summary = server.summaries[server.ids()["summary"]]
    assert (summary["table/seeds"]["nrows"], summary["table/suite"]["nrows"]) == (10, 8)
    assert "video/learner/long" in summary
    assert scalars(out / ".rlrepro/tensorboard/demo/learner/short/2")["test/return"] == [(800, 5)]
    assert read_json(out / "receipts/demo.json")["runs"][0]["task"] == "short"

    compared = compare([str(out / "results/demo")], tmp_path / "comparison")
    assert compared["suite"] == read_json(out / "reports/demo/summary.json")["suite"]
