import io
import time
from pathlib import Path

import pytest
from rich.console import Console

from rlrepro.experiments.plan import RunId
from rlrepro.files import read_json
from rlrepro.tracking.display import MAX_BARS, bars
from rlrepro.tracking.status import Status, Watched, headline, progress_report, seconds_left
from rlrepro.training.logs import Progress


def status(arm, seed, state="waiting", progress=0.0, rate=0.0, score=None):
    run = Watched(RunId(arm, "", seed), Path(f"{arm}{seed}"))
    return Status(run, state, int(1000 * progress), progress, rate, score)


def test_time_left_shares_the_waiting_runs_among_the_workers():
    # A run takes 10 s. The workers are free after 2 s and 5 s, then take two runs and one.
    training = [status("a", 0, "training", 0.8, 100), status("a", 1, "training", 0.5, 100)]
    assert seconds_left(training + [status("a", s) for s in (2, 3, 4)]) == pytest.approx(22)


def test_time_left_uses_each_arms_own_speed():
    measured = [status("slow", 0, "finished", 1, 10), status("fast", 0, "training", 0.5, 100)]
    assert seconds_left([*measured, status("slow", 1)]) == pytest.approx(105)


def test_a_task_that_has_not_started_takes_its_own_budget_at_the_known_speed():
    short = Status(Watched(RunId("a", "short", 0), Path("s"), 1000), "training", 500, 0.5, 100)
    long = Status(Watched(RunId("a", "long", 0), Path("l"), 9000))
    assert seconds_left([short, long]) == pytest.approx(95)
    assert "a on long: 0%" in progress_report([short, long])


def test_a_slow_start_gives_no_speed_and_does_not_count_later(tmp_path, monkeypatch):
    now = 0.0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    progress, rates = Progress(tmp_path), []
    for now, step in enumerate([0, *[None] * 19, 8, 1008, 2008, 3008]):  # noqa: B007
        if step is not None:
            progress.write(step, 0, step / 240_000, [])
            rates.append(read_json(tmp_path / "progress.json")["rate"])
    assert rates == [0, 0, 0, 0, 1000]


def test_arms_that_share_a_folder_count_once():
    twin = Status(Watched(RunId("b", "", 1), Path("a1")))
    runs = [status("a", 0, "training", 0.5, 100), status("a", 1), twin]
    assert seconds_left(runs) == pytest.approx(15)


def test_no_time_is_promised_before_a_speed_is_known():
    assert headline([status("a", 0, "training")]) == "0%, 0 of 1 run finished, 1 training"


def test_baselines_do_not_count_as_training_done():
    baselines = [
        Status(Watched(RunId("b", "", 0), Path("b0")), progress=1.0),
        status("b", 1, "finished"),
    ]
    assert headline([status("a", 0, "training", 0.25), *baselines]).startswith("25%, 1 of 3 runs")


def test_the_report_gives_each_arm_a_line():
    runs = [status("a", 0, "finished", 1, 100, 30), status("a", 1, "training", 0.5, 100, 10)]
    assert progress_report([*runs, status("b", 0, "failed")]).splitlines() == [
        "83%, 1 of 3 runs finished, 1 training, 1 failed, about 5 s left",
        "  a: 75%, 1,500 steps, recent training return 20 (10 to 30 over 2 seeds)",
        "  b: 100%, 0 steps",
    ]


def test_the_bars_fit_a_terminal_however_many_runs_train():
    console = Console(file=io.StringIO(), width=80)
    console.print(bars("x", [status("a", s, "training", 0.25, 50, -1.5) for s in range(100)]))
    lines = console.file.getvalue().splitlines()
    assert len(lines) == MAX_BARS + 3
    assert lines[2].endswith("step 250  50/s  return -1.5  15 s")
    assert lines[-1].strip() == "and 84 more"
