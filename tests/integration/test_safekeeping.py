"""No file of the user's and no finished run is lost, and results judge only their own settings."""

import shutil
import sys

import pytest

from rlrepro.files import read_json
from rlrepro.tracking.activity import activities
from rlrepro.training.checkpoints import newest_first
from toy_runs import ALGORITHMS, contents, write_experiment

RANDOM = {"agent": {"algorithm": "random"}}
SCRIPTED = {"agent": {"algorithm": "scripted", "policy": "toy_envs:toward_middle"}}
ARMS = {"scripted": SCRIPTED, "random": RANDOM}
CLAIM = {"treatment": "scripted", "control": "random"}
ONE = ("--workers", 1)


@pytest.fixture(scope="module")
def made(tmp_path_factory, forked):
    folder = tmp_path_factory.mktemp("made")
    write_experiment(folder, ARMS, hypotheses=[CLAIM])
    forked(folder, "run", "toy.yaml", *ONE)
    return folder


@pytest.fixture
def project(made, tmp_path):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    return tmp_path


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")


def stored(folder):
    return sorted(file.parent.name for file in folder.glob(".rlrepro/store/*/run.json"))


def test_the_users_files_survive_a_run_with_other_settings(project, forked):
    own = [
        "runs/toy/events.out.tfevents.1",
        "runs/toy/random/1/notes.txt",
        "runs/toy/mine/0/model.zip",
    ]
    own += [
        f"reports/toy/{name}"
        for name in ("videos/a.mp4", "figures/a.png", "pdf/a.pdf", "preview/a")
    ]
    own += ["reports/README.md", "results/toy/mine.csv", "plans/toy/mine.json"]
    plant(project, *own)
    output = forked(project, "run", "toy.yaml", "seeds=1", "base.env.kwargs.drift=0.1", *ONE).output
    assert [(project / name).read_text() for name in own] == ["mine"] * len(own)
    assert not (project / "runs/toy/random/1/run.json").exists()
    assert "replaced 4 runs of other settings" in output
    assert "replaced results of other settings: arms.scripted.env.kwargs.drift was absent" in output
    assert "against the nearest stored run: env.kwargs.drift was absent, and is 0.1" in output


@pytest.mark.parametrize(
    "name",
    ["runs/toy/random/0/episodes.jsonl", "results/toy/scores.csv", "reports/toy/README.md"],
)
def test_a_users_file_in_the_way_is_refused_by_name(tmp_path, forked, name):
    write_experiment(tmp_path, ARMS)
    plant(tmp_path, name)
    assert name in forked(tmp_path, "run", "toy.yaml", *ONE, status=2).output
    assert (tmp_path / name).read_text() == "mine"


def test_work_saved_over_a_runs_file_is_kept_and_a_damaged_record_is_mended(project, forked):
    expected = contents(project / "runs")
    plant(project, "runs/toy/random/0/episodes.jsonl")
    (project / "runs/toy/random/1/run.json").write_text('{"format": 1, "ke')
    assert "is not as rlrepro wrote it" in forked(project, "train", "toy.yaml").output
    assert contents(project / "runs") == expected
    assert b"mine" in contents(project / ".rlrepro/altered").values()


def test_a_file_managers_droppings_change_nothing(project, forked):
    """macOS leaves `._NAME` beside every file on a drive that is not its own."""
    home, runs = project / ".rlrepro", stored(project)
    for file in list(home.rglob("*.json")):
        for name in (f"._{file.name}", ".DS_Store"):
            file.with_name(name).write_bytes(b"\0\5\26\7\xff")
    forked(project, "gc")
    assert stored(project) == runs
    assert "4 runs already stored" in forked(project, "train", "toy.yaml", *ONE).output
    assert [record["name"] for record in activities(home)] == ["toy"]


def test_only_numbered_files_are_checkpoints(tmp_path):
    names = "9.ckpt", "10.ckpt", "._10.ckpt", "10 copy.ckpt"
    plant(tmp_path / "checkpoints", *names)
    assert [file.name for file in newest_first(tmp_path)] == ["10.ckpt", "9.ckpt"]


def test_a_namesake_is_announced_and_gc_keeps_the_runs_of_both(project, forked):
    (project / "week2").mkdir()
    write_experiment(project / "week2", ARMS, base={"env": {"kwargs": {"drift": 0.2}}})
    assert "has the name of" in forked(project, "train", "week2/toy.yaml", *ONE).output
    assert "Removed 0 of 8 runs" in forked(project, "gc").output


def test_gc_frees_only_its_own_projects_runs_in_a_shared_store(tmp_path, forked):
    home = {"RLREPRO_HOME": str(tmp_path / "home")}
    for name, drifts in (("first", (0.1, 0.2)), ("second", (0.3, 0.4))):
        (tmp_path / name).mkdir()
        for drift in drifts:
            base = {"env": {"kwargs": {"drift": drift}}}
            write_experiment(tmp_path / name, {"a": RANDOM}, "main", base, seeds=1)
            forked(tmp_path / name, "train", "main.yaml", **home)
    (tmp_path / "first").rename(tmp_path / "unmounted")
    assert "Removed 1 of 4 runs" in forked(tmp_path / "second", "gc", **home).output
    drifts = [
        read_json(f)["settings"]["env"]["kwargs"]["drift"]
        for f in tmp_path.glob("home/store/*/run.json")
    ]
    assert sorted(drifts) == [0.1, 0.2, 0.4]
    assert "Removed 2 of 3" in forked(tmp_path / "second", "gc", "--unclaimed", **home).output


def test_a_quick_try_in_a_copy_without_a_store_loses_no_run(project, forked):
    shutil.rmtree(project / ".rlrepro")
    write_experiment(project, ARMS, base={"env": {"kwargs": {"drift": 0.1}}}, seeds=1)
    forked(project, "train", "toy.yaml", *ONE)
    assert "Kept 4 runs that no experiment has claimed" in forked(project, "gc").output
    write_experiment(project, ARMS)
    assert "4 runs already stored, 0 to train" in forked(project, "train", "toy.yaml").output


def test_runs_keep_their_origin_so_another_build_and_the_image_train_their_own(project, forked):
    for folder in project.glob(".rlrepro/store/*"):
        folder.rename(folder.with_name(f"{folder.name[:24]}-0a0a0a"))
    output = forked(project, "train", "toy.yaml", *ONE).output
    assert "0 runs already stored, 4 to train" in output
    assert "another build" in output
    shutil.rmtree(project / ".rlrepro")
    assert "4 runs already stored" in forked(project, "train", "toy.yaml").output
    assert all(name.endswith("-pulled") for name in stored(project))
    output = forked(project, "train", "toy.yaml", *ONE, RLREPRO_IMAGE="sha256:0").output
    assert "0 runs already stored, 4 to train" in output


@pytest.mark.parametrize("again", [(), ("--fresh",)])
def test_a_fresh_start_is_remembered_and_resumed_with_or_without_the_flag(project, forked, again):
    def attempts():
        own = (
            f for f in project.glob(".rlrepro/store/*/provenance.json") if "replaced" not in str(f)
        )
        return {file: file.stat().st_mtime_ns for file in own}

    old = attempts()
    # Killed when it has set aside only some of the old runs.
    for moment in range(3, 40):
        forked(project, "train", "toy.yaml", "--fresh", kill_at=moment)
        if len(attempts()) < 4:
            break
    assert 0 < len(attempts()) < 4
    # A command for fewer seeds goes on with it, and the others stay set aside.
    forked(project, "train", "toy.yaml", "seeds=1", *ONE, *again)
    assert len(attempts()) == 2
    output = forked(project, "train", "toy.yaml", *ONE).output
    assert "2 runs already stored, 2 to train" in output
    assert not attempts().items() & old.items()
    assert "Removed 4 of 8 runs" in forked(project, "gc").output


def test_repeating_a_fresh_command_that_was_killed_trains_nothing_twice(
    project, forked, tmp_path_factory
):
    twin = shutil.copytree(project, tmp_path_factory.mktemp("twin"), dirs_exist_ok=True)
    whole = forked(twin, "train", "toy.yaml", "--fresh", *ONE).changes
    forked(project, "train", "toy.yaml", "--fresh", *ONE, kill_at=whole - 4)
    assert "4 runs already stored" in forked(project, "train", "toy.yaml", "--fresh").output
    assert "4 to train" in forked(project, "train", "toy.yaml", "--fresh", *ONE).output


EDITS_ITS_INPUT = """
import os, pathlib, gymnasium
from toy_envs import Walk

class Careless(Walk):
    def step(self, action):
        if self.steps == 100 and "RLREPRO_WORKER" in os.environ and os.environ.get("EDIT"):
            pathlib.Path("data.txt").write_text("2")
        return super().step(action)

gymnasium.register("Careless-v1", Careless, max_episode_steps=20)
"""


@pytest.mark.long
def test_no_run_or_checkpoint_is_stored_under_the_key_of_data_that_it_did_not_see(tmp_path, forked):
    (tmp_path / "edits.py").write_text(EDITS_ITS_INPUT)
    (tmp_path / "data.txt").write_text("1")
    base = {"env": {"id": "edits:Careless-v1"}}
    write_experiment(tmp_path, {"a": ALGORITHMS["fused"]}, base=base, inputs=["data.txt"])
    output = forked(tmp_path, "train", "toy.yaml", *ONE, status=1, EDIT="1").output
    assert output.count("data.txt was changed while the command was at work") >= 2
    assert stored(tmp_path) == []
    assert max(int(file.stem) for file in tmp_path.glob(".rlrepro/store/*/*/*.ckpt")) == 192


@pytest.mark.parametrize(
    ("override", "said"),
    [
        (
            "arms.random.agent=" + str(SCRIPTED["agent"] | {"policy_kwargs": {"limit": 1}}),
            "arms.random.agent.algorithm was random",
        ),
        ("base.evaluation.episodes=5", "evaluation.episodes was 4, and is 5"),
        ("base.evaluation.threshold=3", "evaluation.threshold was 12.0, and is 3"),
        ("+arms.third.agent.algorithm=random", "arms.third was added"),
        ("seeds=3", "other seeds"),
    ],
)
def test_results_judge_only_the_settings_that_made_them(project, forked, override, said):
    before = contents(project / "reports")
    assert said in forked(project, "report", "toy.yaml", override, status=2).output
    assert contents(project / "reports") == before


@pytest.mark.parametrize("table", ["scores", "test", "runs"])
@pytest.mark.parametrize("whole_lines", [True, False])
def test_a_truncated_table_is_refused_by_name(project, forked, table, whole_lines):
    file = project / f"results/toy/{table}.csv"
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(lines[:-1]) if whole_lines else "".join(lines)[:-3])
    for command in ("report", "verify"):
        assert f"{table}.csv" in forked(project, command, "toy.yaml", status=2).output


@pytest.mark.skipif(sys.platform != "linux", reason="compares folders' times")
def test_verify_and_a_dry_gc_write_nothing_into_the_project(project, forked):
    def state():
        return {path: path.stat().st_mtime_ns for path in (project, *project.rglob("*"))}

    forked(project, "train", "toy.yaml", "seeds=3", *ONE)
    forked(project, "train", "toy.yaml")
    shutil.rmtree(project / ".rlrepro/locks")
    before = state()
    assert "Verified: 4 of 4" in forked(project, "verify", "toy.yaml", *ONE).output
    assert "Would remove 2 of 6" in forked(project, "gc", "--dry-run").output
    assert state() == before
