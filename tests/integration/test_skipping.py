"""`run` leaves out a stage only while doing it again would change nothing."""

import logging
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from rlrepro.cli import skipping
from rlrepro.experiments.plan import Folders
from rlrepro.reports.regenerating import regenerating_command
from rlrepro.tracking.activity import STAGES
from shared_project import experiment, shared_project
from toy_runs import contents

OWN = """
import gymnasium, os
from toy_envs import Walk

class Own(Walk):
    def step(self, action):
        seen, reward, *rest = super().step(action)
        with open("bonus.txt") as file:
            return seen, reward + float(file.read()), *rest

gymnasium.register("Own-v0", Own, max_episode_steps=20)

def scores(run):
    with open(os.path.join(os.path.dirname(__file__), ".played"), "a") as file:
        file.write("x")
    return {"undefined": [float("nan"), 1.0]}
"""
ALL = {"evaluate", "render", "report"}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    with shared_project(tmp_path_factory.mktemp("project")):
        for name, text in {"own.py": OWN, "bonus.txt": "1", "sprite.png": "."}.items():
            Path(name).write_text(text)
        arms = {"a": {"agent": {"algorithm": "random"}, "env": {"id": "own:Own-v0"}}}
        written = experiment("toy", arms, Path(), scores=["own:scores"]).run(*STAGES)
        yield written


def due(written, *overrides):
    command = regenerating_command("run", written.file, (), written.out)
    known = skipping.Skipping(written.plan(*overrides), Folders(written.out, "toy"), command)
    return {stage for stage in ALL if not known.is_done(stage)}


@contextmanager
def changed(name, remove):
    file = Path(name)
    before = file.read_bytes()
    file.unlink() if remove else file.write_bytes(before + b"0")
    yield
    file.write_bytes(before)


def test_the_same_command_again_gives_the_answer_and_writes_no_output(done, caplog):
    outputs = [file for name in ("results", "reports") for file in Path(name).rglob("*.*")]
    times = [file.stat().st_mtime_ns for file in outputs]
    with caplog.at_level(logging.INFO):
        done.run(*STAGES)
    assert caplog.text.count("has nothing to do") == 3
    assert done.summary()["answer"] in caplog.text
    assert [file.stat().st_mtime_ns for file in outputs] == times


@pytest.mark.parametrize("remove", [False, True])
@pytest.mark.parametrize(
    ("name", "stages"),
    [
        ("results/toy/scores.csv", ALL),
        ("results/toy/registration.json", {"evaluate", "report"}),
        ("runs/toy/a/0/run.json", ALL),
        ("reports/toy/videos/a.mp4", {"render", "report"}),
        ("reports/toy/figures/scores.png", {"report"}),
        ("reports/README.md", {"report"}),
    ],
)
def test_an_edited_or_deleted_output_is_made_again(done, name, stages, remove):
    with changed(name, remove):
        assert due(done) == stages
    assert due(done) == set()


def test_another_question_needs_no_new_film(done):
    assert due(done, "question=Why?") == {"evaluate", "report"}
    assert due(done, "tracking.report_every=3") == set()


def test_a_report_with_sections_of_the_users_is_always_drawn(done):
    plan, folders = done.plan("report.sections=[own:scores]"), Folders(Path("other"), "toy")
    known = skipping.Skipping(plan, folders, "")
    known.note_done("report")
    assert not known.is_done("report")


def test_an_edit_to_the_harness_or_another_library_leaves_nothing_out(done, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(skipping, "_harness", lambda: "edited")
        assert due(done) == ALL
    (tmp_path / "matplotlib-99.dist-info").mkdir()
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    assert due(done) == ALL


def test_any_file_beside_the_projects_code_may_be_in_its_frames(done):
    Path("sprite.png").write_text("..")
    assert due(done) == {"render"}


def test_episodes_are_played_again_only_if_their_code_or_data_changes(done):
    def plays():
        before = len(Path(".played").read_text())
        done.run()
        return len(Path(".played").read_text()) - before

    first = contents(Path("results"))
    Path("results/toy/test.csv").unlink()
    assert plays() == 0
    assert contents(Path("results")) == first
    length, earned = (float(done.rows("scores", "a")[0][name]) for name in ("length", "return"))
    Path("bonus.txt").write_text("3")
    assert "evaluate" in due(done)
    assert plays() == 2
    assert float(done.rows("scores", "a")[0]["return"]) == pytest.approx(earned + 2 * length)
    Path("own.py").write_text(OWN.replace("1.0]", "2.0]"))
    assert plays() == 2
