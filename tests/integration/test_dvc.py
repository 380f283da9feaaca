"""What an edit makes DVC train again. Random arms go through the same stages without torch."""

import csv
import shutil

import pytest

from dvc_project import EXPERIMENT, FILE, make_tiny, new_project, read, stages_run

pytestmark = pytest.mark.long
TRAIN = ("dvc", "repro", "train@speedometer")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    shell = make_tiny(new_project(tmp_path_factory.mktemp("dvc")), "{algorithm: random}")
    assert "0 runs already stored, 4 to train" in shell(*TRAIN)
    return shell


@pytest.fixture
def shell(trained, tmp_path):
    shutil.copytree(trained.folder, tmp_path / "copy")
    return trained.cd(tmp_path / "copy")


def test_an_edited_claim_trains_nothing_and_an_unlisted_file_is_pointed_out(shell):
    shell.edit(FILE, "Seeing helps.", "'It pays ${price}.'")
    shutil.copy(shell.folder / FILE, shell.folder / "experiments" / "forgotten.yaml")
    output = shell(*TRAIN)
    assert stages_run(output) == ["plan"]
    assert "Run `rlrepro add experiments/forgotten.yaml`" in output


def test_one_more_seed_trains_only_that_seed(shell):
    shell.edit(FILE, "seeds: 2", "seeds: 3")
    assert "4 runs already stored, 2 to train" in shell(*TRAIN)


def test_tables_that_dvc_would_miss_are_refused_until_compress_and_the_outputs_agree(shell):
    evaluate = ("dvc", "repro", "evaluate@speedometer")
    shell.edit(FILE, "seeds: 2", "seeds: 2\ncompress: true")
    refused = shell(*evaluate, status=255)
    assert stages_run(refused) == ["plan"]
    assert "expects test.csv, training.csv and updates.csv; end those in .csv.bz2" in refused

    for table in ("test", "training", "updates"):
        shell.edit("dvc.yaml", f"/{table}.csv:", f"/{table}.csv.bz2:")
    assert stages_run(shell(*evaluate)) == ["plan", "evaluate"]
    assert (shell.folder / "results/speedometer/test.csv.bz2").is_file()

    shell.edit(FILE, "compress: true", "compress: false")
    assert "`compress` is false, but dvc.yaml expects test.csv.bz2" in shell(*evaluate, status=255)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("docking.py", "THRUST = 0.01", "THRUST = 0.02"), ("data.txt", "1", "2")],
)
def test_edited_environment_code_or_input_retrains(shell, file, old, new):
    shell.edit(file, old, new)
    assert "0 runs already stored, 4 to train" in shell(*TRAIN)


def test_a_changed_read_is_noticed_on_the_first_try_and_a_clone_stays_clean(tmp_path):
    shell, evaluate = new_project(tmp_path), ("dvc", "repro", "evaluate@speedometer")
    shell.edit("docking.py", "THRUST = 0.01", 'THRUST = float(open("thrust.txt").read())')
    (shell.folder / "thrust.txt").write_text("0.01")
    make_tiny(shell, "{algorithm: random}")
    pipeline = (shell.folder / "dvc.yaml").read_bytes()
    for thrust in ("0.01", "0.02"):
        (shell.folder / "thrust.txt").write_text(thrust)
        assert stages_run(shell(*evaluate)) == ["plan", "train", "evaluate"]
        shell.commit()
        assert stages_run(shell(*evaluate)) == ["plan"]
        assert shell("git", "status", "--short") == ""
    assert (shell.folder / "dvc.yaml").read_bytes() == pipeline
    shell("git", "clone", "-q", ".", tmp_path / "clone")
    clone = shell.cd(tmp_path / "clone")
    assert stages_run(clone(*evaluate, "--dry", "--allow-missing")) == ["plan"]
    clone("dvc", "repro", "plan@speedometer")
    assert clone("git", "status", "--short") == ""


def test_a_first_local_preset_that_hides_a_packaged_one_is_noticed(shell):
    shell.edit(FILE, "agent: {algorithm: random}", "use: {agent: zoo-ppo-cartpole}")
    shell("dvc", "repro", "plan@speedometer")
    (shell.folder / "presets" / "agent").mkdir(parents=True)
    (shell.folder / "presets/agent/zoo-ppo-cartpole.yaml").write_text("algorithm: random\n")
    shell("dvc", "repro", "plan@speedometer")
    settings = read(shell, "plans/speedometer/test.json")["arms"]["on"]["settings"]
    assert settings["agent"]["algorithm"] == "random"


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    """A new project whose user has run an experiment of their own, and never the example."""
    shell = new_project(tmp_path_factory.mktemp("own"))
    own = EXPERIMENT.replace("AGENT", "{algorithm: random}").replace("inputs: [data.txt]\n", "")
    own = own.replace("seeds: 2", "seeds: 5")  # the fewest that give an interval
    (shell.folder / "experiments" / "own.yaml").write_text(own)
    shell("python", "-m", "rlrepro", "add", "experiments/own.yaml")
    shell("dvc", "repro", "report@own")
    shell("dvc", "remote", "add", "--default", "folder", shell.folder.parent / "remote")
    shell.commit()
    return shell


def test_a_user_who_ran_only_their_own_experiment_can_push_clone_and_pull(reported, tmp_path):
    reported("dvc", "push")
    reported("git", "clone", "-q", ".", tmp_path / "clone")
    assert "ERROR" not in reported.cd(tmp_path / "clone")("dvc", "pull")
    for file in ("runs/own/on/1/run.json", "reports/own/index.html", "reports/own/videos/on.mp4"):
        assert (tmp_path / "clone" / file).read_bytes() == (reported.folder / file).read_bytes()


def test_exp_show_has_each_verdict_and_its_interval(reported):
    lines = reported("dvc", "exp", "show", "--csv").strip().splitlines()
    row = next(csv.DictReader(lines))
    [hypothesis] = read(reported, "reports/own/summary.json")["hypotheses"]
    assert row["hypothesis1.verdict"] == hypothesis["verdict"]
    assert [float(row[f"hypothesis1.{end}"]) for end in ("low", "high")] == hypothesis["interval"]


def test_a_users_files_among_the_outputs_survive_every_stage(reported, tmp_path):
    shell = reported.cd(shutil.copytree(reported.folder, tmp_path / "copy"))
    report = [f"reports/own/{name}" for name in (".", "figures", "pdf", "preview", "videos")]
    mine = [shell.folder / folder / "notes.txt" for folder in ("runs/own", "results/own", *report)]
    for file in mine:
        file.write_text("mine")
    shell.edit("experiments/own.yaml", "seeds: 5", "seeds: 6")
    ran = stages_run(shell("dvc", "repro", "report@own"))
    assert ran == ["plan", "train", "evaluate", "render", "report"]
    assert [file for file in mine if not file.is_file()] == []
