import io
import sys

import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from rlrepro.errors import InputError
from rlrepro.experiments.plan import RunId
from rlrepro.planning.planner import make_plan
from rlrepro.tracking import monitor as monitoring
from rlrepro.tracking import notices
from rlrepro.tracking.monitor import monitor
from rlrepro.tracking.status import Watched
from stored_runs import append, episodes, finish, show_progress
from toy_runs import wait_for
from tracker_servers import Hook, scalars, serving

EXPERIMENT = """
base: {env: {id: CartPole-v1}, steps: 1000}
arms: {a: {}, b: {evaluation: {episodes: 3}}}
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(monitoring, "POLL_EVERY", 0.01)
    for limit in ("CLOSING_WAIT", "REQUEST_TIMEOUT"):  # or a busy machine would lose notices
        monkeypatch.setattr(notices, limit, 1000)
    (file := tmp_path / "demo.yaml").write_text(EXPERIMENT)

    def started(runs, *overrides, webhook=None):
        if webhook:
            monkeypatch.setenv("LAB_HOOK", webhook)
            overrides += ("tracking.webhook=LAB_HOOK",)
        return monitor(make_plan(file, overrides), runs, tmp_path / "home")

    return started


@pytest.fixture
def runs(tmp_path):
    return [
        Watched(RunId("a", "", seed), tmp_path / "home" / "store" / str(seed)) for seed in (0, 1)
    ]


def complete(watcher, run, **ending):
    finish(run.folder, 1000, **ending)
    watcher.finished(run.id)


def test_a_message_is_logged_once_even_from_a_run_shorter_than_a_poll(
    start, runs, messages, monkeypatch
):
    monkeypatch.setattr(monitoring, "POLL_EVERY", 1000)
    twin = Watched(RunId("b", "", 0), runs[0].folder)
    show_progress(runs[0].folder, 300, messages=["resumed", "of an earlier command"])
    with start([runs[0], twin]) as watcher:
        show_progress(runs[0].folder, 1000, messages=["resumed"])
        complete(watcher, runs[0])
        watcher.finished(RunId("b", "", 0))
    told = [m for m in messages() if "resumed" in m]  # of whichever twin is read first
    assert told in ([f"demo: arm {arm}, seed 0: resumed"] for arm in "ab")
    assert not any("earlier" in message for message in messages())


def test_messages_are_passed_on_as_the_list_grows_and_after_a_new_attempt(start, runs, messages):
    with start(runs):
        for told in (["one"], ["one", "two"], ["three"]):
            show_progress(runs[0].folder, 10, messages=told)
            wait_for(lambda told=told: any(m.endswith(told[-1]) for m in messages()))
    assert [m.split()[-1] for m in messages() if "seed 0:" in m] == ["one", "two", "three"]


def test_the_webhook_hears_of_milestones_failures_and_the_end(start, runs, messages):
    with serving(Hook()) as hook, start(runs, webhook=hook.address) as watcher:
        append(runs[0].folder, "validation", [{"step": s, "return": s} for s in (400, 480, 490)])
        append(runs[0].folder, "stages", [{"stage": "easy", "step": 500, "reason": "thresholds"}])
        show_progress(runs[0].folder, 600)
        wait_for(lambda: len(hook.received) == 3)
        watcher.failed(RunId("a", "", 1), "the environment raised")
        wait_for(lambda: len(hook.received) == 5)
        complete(watcher, runs[0], status="diverged", note="non-finite loss at step 1000")
    heard = [(body["event"], body["seed"], body["text"]) for body in hook.received]
    expected = [
        ("milestone", 0, "validation return 480 reached the threshold 475 at step 480"),
        ("milestone", 0, "passed stage easy at step 500"),
        ("milestone", None, "a quarter done: 30%, 0 of 2 runs finished, 1 training, about 14 s"),
        ("failed", 1, "arm a, seed 1 failed"),
        ("milestone", None, "three quarters done"),
        ("diverged", 0, "non-finite loss at step 1000"),
        ("completed", None, "1 of 2 runs finished and 1 failed"),
    ]
    for (event, seed, text), (wanted_event, wanted_seed, part) in zip(heard, expected, strict=True):
        assert (event, seed) == (wanted_event, wanted_seed)
        assert part in text
        assert text in messages() or event in ("diverged", "failed")
    assert "demo: arm a, seed 1 failed: the environment raised" in messages()
    assert "raised" not in str(hook.received)


def test_progress_is_reported_at_the_set_interval(start, runs, messages):
    with start(runs, "tracking.report_every=0.05"):
        show_progress(runs[0].folder, 200)
        line = "a: 10%, 200 steps, recent training return 12.5"
        wait_for(lambda: sum("progress report" in m and line in m for m in messages()) >= 2)


def test_an_interruption_is_notified_and_passed_on(start, runs, monkeypatch):
    with serving(Hook()) as hook:
        monkeypatch.setenv("RLREPRO_WEBHOOK", hook.address)
        with pytest.raises(KeyboardInterrupt), start(runs):
            raise KeyboardInterrupt
    assert [body["event"] for body in hook.received] == ["interrupted"]


def test_a_webhook_that_never_answers_holds_nothing_up(start, runs, messages, monkeypatch):
    monkeypatch.setattr(notices, "CLOSING_WAIT", 0.05)
    with serving(Hook()) as hook:
        hook.may_answer.clear()
        with start(runs, webhook=hook.address) as watcher:
            watcher.failed(RunId("a", "", 0), "first")
            wait_for(lambda: hook.received)
            complete(watcher, runs[1])
        assert len(hook.received) == 1
        assert "training is over" in messages()[-2]
        assert "The webhook has not answered" in messages()[-1]
        hook.may_answer.set()
        wait_for(lambda: hook.received[-1]["event"] == "completed")


@pytest.mark.parametrize("address", ["", "127.0.0.1/k3y", "http://me:k3y@127.0.0.1/"])
def test_a_webhooks_variable_without_an_address_is_a_warning(
    start, runs, messages, monkeypatch, address
):
    monkeypatch.setenv("LAB_HOOK", address)
    with start(runs, "tracking.webhook=LAB_HOOK"):
        pass
    assert messages()[0].startswith("The variable LAB_HOOK is not")
    assert "k3y" not in str(messages())


def test_a_refusing_webhook_is_one_warning_that_keeps_its_address_secret(start, runs, messages):
    with serving(Hook(500)) as hook, start(runs, webhook=f"{hook.address}/key") as watcher:
        watcher.failed(RunId("a", "", 0), "first")
        watcher.failed(RunId("a", "", 1), "second")
    warnings = [message for message in messages() if "webhook" in message]
    assert len(hook.received) >= 3
    assert len(warnings) == 1
    assert "500" in warnings[0]
    assert "/key" not in warnings[0]


def test_tensorboard_is_written_while_the_run_trains(start, runs, tmp_path):
    logs = tmp_path / "home/tensorboard/demo/a/0"
    with start(runs):
        append(runs[0].folder, "episodes", episodes([10, 20, 70]))
        show_progress(runs[0].folder, 70)
        wait_for(lambda: scalars(logs).get("train/return") == [(16, 10), (64, 20)])


def test_a_tensorboard_that_is_already_open_follows_a_resume(start, runs, tmp_path):
    append(runs[0].folder, "episodes", episodes(range(10, 500, 10)))
    board = EventAccumulator(str(tmp_path / "home/tensorboard/demo/a/0"), {"tensors": 0})
    for step, shown in ((200, [16, 64, 144]), (450, [16, 64, 144, 256, 400])):
        with start(runs):
            show_progress(runs[0].folder, step)
        assert [event.step for event in board.Reload().Tensors("train/return")] == shown


def test_a_broken_tracker_or_damaged_log_is_one_warning_each(start, runs, messages, tmp_path):
    append(runs[1].folder, "validation", [{"no": "step"}])
    (runs[1].folder / "progress.json").touch()
    (tmp_path / "home/tensorboard").write_text("a file where the folder should be")
    with start(runs) as watcher:
        for run in runs:
            show_progress(run.folder, 1000)
            complete(watcher, run)
    assert sum(m.startswith("TensorBoard failed") for m in messages()) == 1
    assert sum(m.startswith("Following arm a, seed 1 failed") for m in messages()) == 1
    assert "2 of 2 runs finished" in messages()[-1]


def test_a_terminal_gets_live_bars_and_anything_else_no_escape_codes(start, runs, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    for step, is_terminal in ((100, True), (200, False)):
        stream = io.StringIO()
        stream.isatty = lambda answer=is_terminal: answer
        monkeypatch.setattr(sys, "stderr", stream)
        with start(runs):
            show_progress(runs[0].folder, step)
        assert ("about 19 s left" in stream.getvalue()) == is_terminal
        assert ("\x1b" in stream.getvalue()) == is_terminal


def test_an_unknown_wandb_mode_is_bad_input(start, runs, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "onlin")
    with pytest.raises(InputError, match="WANDB_MODE is 'onlin'"), start(runs):
        pass
