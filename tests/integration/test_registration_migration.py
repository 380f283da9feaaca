"""What release 0.2.0 really writes, taken into a registration. It needs the history of git."""

import logging
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rlrepro.cli.verify import Choice, verify
from shared_project import SUPPORT, Written, shared_project
from toy_runs import ROOT, write_experiment

RELEASE = "51dd4e4"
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
pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(
        subprocess.run(
            ["git", "cat-file", "-e", RELEASE], cwd=ROOT, capture_output=True
        ).returncode,
        reason=f"needs commit {RELEASE}",
    ),
]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    extract = runpy.run_path(str(ROOT / "tools" / "goldens.py"))["extract_source"]
    source, folder = extract(RELEASE, tmp_path_factory.mktemp("old")), tmp_path_factory.mktemp("p")
    environ = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (source, SUPPORT)))}
    for name, keys in DESIGNS.items():
        file = write_experiment(folder, ARMS, name, BASE, **keys)
        file.write_text(file.read_text().replace('"seeds": 2, ', ""))
        command = [sys.executable, "-m", "rlrepro", "run", file.name, "--out", "old"]
        subprocess.run([*command, "--workers", "1"], cwd=folder, env=environ, check=True)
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
