"""`rlrepro doctor`."""

import importlib.metadata
import json
import shutil
from types import SimpleNamespace

import pytest

from rlrepro.cli import doctor
from rlrepro.experiments.schema import TrackingSettings
from rlrepro.experiments.settings import EnvSettings
from rlrepro.training.environments.determinism import why_it_does_not_repeat
from rlrepro.workers import gpus
from toy_runs import command

CARELESS = "careless_envs:Careless-v0"


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("RLREPRO_HOME", "DVC_ROOT", "WANDB_MODE", *doctor.WANDB_CREDENTIALS):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))


@pytest.mark.parametrize(
    ("fault", "finding"),
    [
        ("unseeded", "differs at step 3: it has chance of its own"),
        ("global", "differs at step 3: it draws on a global generator"),
        ("memory", "differs at reset: it keeps state from earlier episodes"),
    ],
)
def test_the_cause_of_an_episode_that_does_not_repeat_is_named(fault, finding):
    assert finding in why_it_does_not_repeat(EnvSettings(id=CARELESS, kwargs={"fault": fault}))


@pytest.mark.parametrize("env", [CARELESS, "CartPole-v1", "LunarLander-v3", "Blackjack-v1"])
def test_sound_environments_repeat(env):
    assert why_it_does_not_repeat(EnvSettings(id=env)) is None


def test_the_command_checks_each_environment_and_fails_on_a_faulty_one(tmp_path):
    base = {"env": {"id": CARELESS}, "agent": {"algorithm": "random"}}
    arms = {"sound": {"evaluation": {"env": {"kwargs": {"fault": "unseeded"}}}}}
    arms["broken"] = {"env": {"kwargs": {"fault": "raises"}}}
    (tmp_path / "data.csv").write_text("1,2\n")
    (tmp_path / "e.yaml").write_text(json.dumps({"base": base, "arms": arms, "inputs": "data.csv"}))
    output = " ".join(command(tmp_path, "doctor", "e.yaml", status=1).split())
    assert "ok device torch 2." in output
    assert "writes H.264" in output
    assert "ok data data.csv: 4 bytes" in output
    assert f"ok environment {CARELESS} (arm sound) is deterministic" in output
    assert f"FAIL environment {CARELESS} (arm sound, test) is not deterministic" in output
    assert "(arm broken): the environment raised KeyError: 'no such valve'" in output
    assert output.endswith("error: not ready; see environment above")
    assert {file.name for file in tmp_path.iterdir()} == {"data.csv", "e.yaml"}


@pytest.mark.parametrize(
    ("pins", "status", "finding"),
    [
        ("# ours\nTorch==2.13.0 \\\n  --hash=sha256:00\nabsent-extra==1\n", "ok", "1 match"),
        ("numpy==2.4.6\nnumpy==1 ; sys_platform == 'none'\n", "ok", "1 match"),
        ("stable-baselines3==1.0\nrich==1\n", "FAIL", "not 1.0, so stored runs will not be"),
        ("rich==1\n", "note", f"rich is {importlib.metadata.version('rich')}, not 1,"),
        ("", "note", "pins none"),
    ],
)
def test_libraries_are_compared_with_the_lock(tmp_path, pins, status, finding):
    (tmp_path / "requirements.txt").write_text(pins)
    check = doctor._libraries()
    assert check.status == status
    assert finding in check.finding


def test_each_gpu_is_vouched_for_or_has_its_fault_named(monkeypatch):
    found = gpus.Survey((gpus.Gpu("1", "uuid", "H100"),), ("GPU 0 is too old",))
    monkeypatch.setattr(gpus, "survey", lambda: found)
    assert [(check.status, check.finding) for check in doctor._gpus()] == [
        ("ok", "GPU 1 (H100) runs torch's kernels"),
        ("note", "GPU 0 is too old"),
    ]


def test_absent_and_empty_data_fail(tmp_path):
    (tmp_path / "empty").mkdir()
    assert [doctor._data(name).status for name in ("absent", "empty")] == ["FAIL", "FAIL"]


def test_a_full_disk_and_a_file_for_a_folder_fail(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    assert "cannot write" in doctor._disk(tmp_path / "file").finding
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    assert doctor._disk(tmp_path).status == "FAIL"


def test_online_tracking_needs_a_key(tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_BASE_URL", "http://localhost")
    online = TrackingSettings(wandb="online")
    assert doctor._wandb(online).status == "FAIL"
    (tmp_path / "netrc").write_text("machine localhost login user password made-up\n")
    assert doctor._wandb(online).status == "ok"


def test_an_experiment_that_the_pipeline_leaves_out_is_pointed_out(tmp_path):
    (tmp_path / "experiments").mkdir()
    for name in ("dvc.yaml", "experiments/listed.yaml", "experiments/new.yaml"):
        (tmp_path / name).touch()
    (tmp_path / "params.yaml").write_text("experiments: [listed]\n")
    [check] = doctor._pipeline()
    assert "new.yaml; run `rlrepro add" in check.finding
