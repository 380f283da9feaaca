"""The registration in a real project: what the stages record, and what a report then says."""

import logging
import re
import shutil
from pathlib import Path

import pytest

from dvc_project import FILE, new_project, read, stages_run
from rlrepro.cli.report import analysed
from rlrepro.cli.verify import Choice, verify
from rlrepro.errors import InputError, RunError
from rlrepro.experiments.plan import Folders
from rlrepro.experiments.reading import read_experiment
from rlrepro.files import read_json, write_json
from rlrepro.reports.attempts import remarks
from shared_project import Written, experiment, shared_project
from toy_runs import ALGORITHMS, contents

COUNTING = {"env": {"id": "toy_envs:Counter-v0"}, "evaluation": {"episodes": 2}}
CLAIM = {"claim": "Over 3 points.", "treatment": "a", "control": "b", "margin": 3}
LOWERED = "hypotheses.0.margin=1"


def paid(pay):
    """Every run scores four times `pay`."""
    return {"agent": {"algorithm": "random"}, "env": {"kwargs": {"pay": pay}}}


def asked(name, **keys):
    keys = {"base": COUNTING, "seeds": 6, "hypotheses": [CLAIM]} | keys
    return experiment(name, {"a": paid(2), "b": paid(1)}, **keys)


def analysis(written, *overrides):
    folders = Folders(written.out, written.file.stem)
    return analysed(read_experiment(written.file, overrides), folders)[0]


def outcome(written, *overrides):
    """Of the first hypothesis, after a run."""
    found = analysis(written.run(overrides=overrides), *overrides).hypotheses[0]
    return found["verdict"], found["attempt"]


def record_of(written):
    return written.out / "results" / written.file.stem / "registration.json"


@pytest.fixture(scope="module", autouse=True)
def project(tmp_path_factory):
    with shared_project(tmp_path_factory.mktemp("project")):
        yield


def test_a_lowered_margin_is_exploratory_on_every_page_and_verify_does_not_vouch(caplog):
    written = asked("margin", targets=[{"arm": "a", "at_least": 9}]).run()
    changes = [LOWERED, "targets.0.at_least=5"]
    summary = written.run("report", overrides=changes).summary()
    [hypothesis], [target] = summary["hypotheses"], summary["targets"]
    assert (hypothesis["verdict"], hypothesis["interval"]) == ("exploratory", [4, 4])
    assert (target["result"], target["met"]) == ("open", False)
    for page in ("README.md", "margin/README.md", "margin/index.html", "margin/summary.txt"):
        text = " ".join((written.out / "reports" / page).read_text().split())
        assert not re.search(r"\bSupported: [A-Za-z]", text)  # Plotly has "Supported: 1"
        assert "margin was 3, and is 1. For a verdict, undo that" in text
        assert "by more than 1" in text
    with caplog.at_level(logging.INFO):
        verify(written.plan(*changes), written.out, Choice(sample=1))
    assert "Hypothesis 1 is exploratory" in caplog.text
    assert "recorded before" not in caplog.text


def test_a_dropped_seed_or_another_test_is_exploratory_until_it_is_undone():
    written = asked("undone")
    assert outcome(written) == ("supported", 1)
    before = contents(written.out / "results")
    assert outcome(written, "seeds=[0, 1, 2, 4, 5]") == ("exploratory", 1)
    assert outcome(written, "base.evaluation.episodes=1") == ("exploratory", 1)
    assert outcome(written, "hypotheses.0.claim=Other words.") == ("supported", 1)
    assert contents(written.out / "results") == before


def test_deleting_a_hypothesis_leaves_the_other_its_share():
    written = asked("deleted", hypotheses=[CLAIM, CLAIM | {"metric": "length"}]).run()
    before = analysis(written).hypotheses[0]
    after = analysis(asked("deleted").run())
    assert after.hypotheses == [before]
    assert remarks(after)[0].startswith("2 hypotheses were stated for these runs")


def test_a_further_attempt_steers_the_looks_and_the_report_lists_them_all(caplog):
    written, seeds = asked("again", seeds=2), "seeds={start: %d, first: 7, batch: 1, at_most: 12}"
    written.run()
    used = []
    for start in (0, 20, 40, 60):
        [found] = analysis(written.run(overrides=[seeds % start]), seeds % start).hypotheses
        used.append((found["verdict"], found["attempt"], found["seeds_used"]))
    assert [attempt[:2] for attempt in used] == [("supported", n) for n in (1, 2, 3, 4)]
    assert used[0][2] == 7 < used[-1][2]
    summary = written.run("plan", "report", overrides=[seeds % 60]).summary()
    assert "attempt 4 on its arms, so its alpha is 0.00625" in caplog.text
    assert summary["answer"].startswith("Supported at attempt 4")
    page = (written.out / "reports/again/README.md").read_text()
    assert "| 0 and 1 | none spent | no verdict |" in page
    assert "| 2 | 20 to 26 | 0.025 | supported |" in page


def test_the_question_is_recorded_before_any_test_and_a_changed_arm_is_free():
    written = asked("early").run("train")
    assert outcome(written, LOWERED) == ("exploratory", 1)
    other = [LOWERED, "arms.a.env.kwargs.pay=3"]
    assert outcome(written, *other) == ("supported", 1)
    assert analysis(written, *other).variants == {"a": 2, "b": 1}


def test_an_edit_that_changes_no_weight_makes_no_new_arm():
    arms = {"a": ALGORITHMS["ppo"], "b": {"agent": {"algorithm": "random"}}}
    written = experiment("idle", arms, seeds=1, hypotheses=[CLAIM]).run()
    idle = [LOWERED, "arms.a.agent.target_kl=1e9"]
    assert written.keys("a", *idle) != written.keys("a")
    assert outcome(written, *idle) == ("exploratory", 1)


def test_a_training_that_finishes_no_run_has_asked_nothing():
    fault = {"env": {"kwargs": {"fault": "raise", "at": 40}}}
    written = experiment("failing", {"a": ALGORITHMS["ppo"] | fault}, seeds=1)
    with pytest.raises(RunError):
        written.run("train")
    assert not (written.out / "results").exists()


def test_a_clone_agrees_and_work_in_another_folder_leaves_the_record_alone():
    written = asked("cloned", seeds=5).run().run(overrides=["seeds=6"])
    before = record_of(written).read_bytes()
    clone = Written(written.file, Path("clone"))
    shutil.copytree(written.out / "results", clone.out / "results")
    assert outcome(clone) == ("exploratory", 1)
    assert outcome(clone, "seeds=6") == ("supported", 2)
    assert outcome(Written(written.file, Path("elsewhere")), LOWERED) == ("supported", 1)
    written.run(overrides=["seeds=6"], fresh=True)
    assert record_of(written).read_bytes() == record_of(clone).read_bytes() == before


def test_a_damaged_record_is_refused_and_a_lost_one_vouches_for_nothing():
    written = asked("lost").run()
    record_of(written).write_text("<<<<<<< HEAD")
    with pytest.raises(InputError, match=r"registration\.json is damaged"):
        written.run()
    write_json(record_of(written), {"format": 2})
    with pytest.raises(InputError, match="upgrade"):
        written.run()
    record_of(written).unlink()
    assert outcome(written) == ("exploratory", 1)
    assert read_json(record_of(written))["entries"][0]["claims"] == []


def test_an_edit_to_a_scoring_function_counts_only_once_it_changes_scores_that_were_seen():
    def judged(formula):
        code = f"def score(run):\n    return {{'mine': {formula}}}\n"
        Path("scoring.py").write_text(code)
        with shared_project(Path.cwd()):  # a worker imports it anew
            return outcome(written)[0]

    written = asked("scored", scores="scoring:score", hypotheses=[CLAIM | {"metric": "mine"}])
    with pytest.raises(RunError, match="ZeroDivision"):
        judged("1 / 0")
    assert judged("1 * (run.id.arm == 'a')") == "refuted"
    assert judged("float(run.id.arm == 'a')") == "refuted"
    assert judged("9 * (run.id.arm == 'a')") == "exploratory"


@pytest.mark.slow
def test_dvc_never_removes_the_record_and_a_temporary_experiment_leaves_it_alone(tmp_path):
    shell, record = new_project(tmp_path), "results/speedometer/registration.json"
    arms = {"a": {"agent": {"algorithm": "random"}}}
    arms["b"] = arms["a"] | {"env": {"kwargs": {"speedometer": False}}}
    base = {"env": {"id": "docking:Docking-v0"}, "evaluation": {"episodes": 1}}
    write_json(shell.folder / FILE, {"seeds": 5, "base": base, "arms": arms, "hypotheses": [CLAIM]})
    shell("dvc", "repro", "evaluate@speedometer")
    shell.commit()
    [first] = read(shell, record)["entries"]
    more = ("evaluate@speedometer", "-S", f"{FILE}:seeds=6")
    assert "attempt 2" in shell("dvc", "exp", "run", "--temp", *more)
    assert shell("git", "status", "--short") == ""
    shell("dvc", "exp", "run", *more)
    assert read(shell, record)["entries"][0] == first
    assert len(read(shell, record)["entries"]) == 2
    assert "train" not in stages_run(shell("dvc", "repro", "evaluate@speedometer"))
