"""What release 0.2.0 really writes, taken into a registration. It needs the history of git."""

import logging
import shutil
from pathlib import Path

import pytest

from releases import needs_history, python_of, source_of_release
from rlrepro.cli.verify import Choice, verify
from shared_project import Written, shared_project
from toy_runs import write_experiment

ARMS = {
    name: {"agent": {"algorithm": "random"}, "env": {"kwargs": {"pay": pay}}}
    for name, pay in (("a", 2), ("b", 1))
}
BASE = {"env": {"id": "toy_envs:Counter-v0"}}
CLAIM = {"treatment": "a", "control": "b", "margin": 3}
DESIGNS = {
    # That release stops at two seeds, which are now too few.
    "batches": {"hypotheses": [CLAIM], "seeds": {"first": 2, "batch": 6, "at_most": 14}},
    "unnamed": {"hypotheses": [CLAIM | {"margin": margin} for margin in (1, 2, 3)]},
}
pytestmark = [pytest.mark.long, needs_history]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    source, folder = source_of_release("0.2.0", tmp_path_factory), tmp_path_factory.mktemp("p")
    for name, keys in DESIGNS.items():
        file = write_experiment(folder, ARMS, name, BASE, **keys)
        file.write_text(file.read_text().replace('"seeds": 2, ', ""))
        python_of(source, folder, "-m", "rlrepro", "run", file.name, "--out=old", "--workers=1")
    with shared_project(folder):
        yield


@pytest.fixture
def opened(stored, tmp_path):
    shutil.copytree("old", tmp_path, dirs_exist_ok=True)
    return lambda name: Written(Path(f"{name}.yaml"), tmp_path)


def judged(written, *overrides):
    [found, *_] = written.run("report", overrides=overrides).summary()["hypotheses"]
    return found["verdict"], found["statistic"], found["attempt"]


def test_the_new_default_is_no_change_and_no_attempt_and_verify_replays_the_old_rule(
    opened, caplog
):
    written = opened("batches")
    assert written.summary()["hypotheses"][0]["verdict"] == "supported"
    assert judged(written) == ("inconclusive", "typical", 1)
    assert "stopped at 2 seeds under an earlier rule" in written.summary()["cautions"][0]
    with caplog.at_level(logging.INFO):
        verify(written.plan(), written.out, Choice(sample=1))
    assert "the looks stop at the seeds that the results hold" in caplog.text
    assert "recorded before" not in caplog.text
    assert judged(written.run()) == ("supported", "typical", 1)
    assert judged(written, "hypotheses.0.statistic=mean") == ("supported", "mean", 1)


def test_a_question_that_changed_before_the_upgrade_is_noticed(opened):
    assert judged(opened("batches").run(), "hypotheses.0.margin=1")[0] == "exploratory"


def test_a_limit_that_was_raised_before_the_upgrade_is_noticed(opened):
    written, raised = opened("batches"), ["seeds.at_most=40"]
    written.run(overrides=raised).run("report", overrides=raised)
    [earlier] = written.summary()["hypotheses"][0]["other_attempts"]
    assert (earlier["seeds"], earlier["outcome"]) == ([0, 1], "supported")


def test_five_unnamed_seeds_are_reported_and_verified_where_the_file_now_gets_six(opened):
    written = opened("unnamed")
    verify(written.plan(), written.out, Choice())
    assert judged(written) == ("inconclusive", "typical", 1)
    assert judged(written.run()) == ("supported", "typical", 1)
