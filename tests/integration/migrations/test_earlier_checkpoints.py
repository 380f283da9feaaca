"""Checkpoints hold no names of rlrepro's own, and those that earlier releases wrote resume."""

import base64
import json
import shutil
import zipfile

import pytest

from releases import needs_history, python_of, source_of_release
from rlrepro.files import read_json
from rlrepro.migrations.checkpoints import migrate
from rlrepro.store.defaults import changed_settings
from rlrepro.training import checkpoints
from rlrepro.training.loop import train
from toy_runs import ALGORITHMS, STATEFUL, contents, layered, settings_of

TRAIN = """
import json, pathlib, sys
from rlrepro.experiments.settings import Settings
from rlrepro.training.loop import train
for name, settings in json.loads(sys.argv[1]).items():
    pathlib.Path(name).mkdir()
    train(Settings.model_validate(settings), 0, pathlib.Path(name))
"""
PICTURES = {"env": {"kwargs": {"seen": "image"}}, "agent": {"train_freq": 32}}
OF_BOTH = {
    "fused": layered(ALGORITHMS["fused"], STATEFUL),
    "callback": layered(
        ALGORITHMS["ppo"], STATEFUL, {"agent": {"callbacks": ["toy_callbacks:Tally"]}}
    ),
    "dqn": layered(ALGORITHMS["dqn"], {"normalize": {"rewards": True}}),
    "large-arrays": layered(ALGORITHMS["dqn"], PICTURES),
}
ARMS = OF_BOTH | {
    "fused-dqn": layered(ALGORITHMS["fused-dqn"], STATEFUL),
    "objective": layered(ALGORITHMS["ppo"], {"agent": {"objective": "toy_objectives:clip_higher"}}),
    "compiled": layered(
        ALGORITHMS["fused"],
        {"env": {"id": "CartPole-v1", "simulator": "compiled"}},
        {"normalize": STATEFUL["normalize"]},
    ),
}
RELEASED = {"0.1.0": OF_BOTH, "0.2.0": ARMS}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """By release, a folder of runs. The loop alone leaves their last two checkpoints."""
    folders = {release: tmp_path_factory.mktemp("runs") for release in RELEASED}
    for release, arms in RELEASED.items():
        asked = {n: changed_settings(settings_of(a), of_training=False) for n, a in arms.items()}
        source = source_of_release(release, tmp_path_factory)
        python_of(source, folders[release], "-c", TRAIN, json.dumps(asked))
    return folders


def resumes_alike(run, whole, settings):
    checkpoints.newest_first(run)[0].unlink()
    train(settings, 0, run)
    assert read_json(run / "progress.json")["resumed_from"] > 0
    # Since then a callback sees the progress after a rollout, which `model.zip` records.
    unlike = {"model.zip"} if settings.agent.callbacks else set()
    assert {name for name, _ in contents(run).items() ^ contents(whole).items()} == unlike


@needs_history
@pytest.mark.long
@pytest.mark.parametrize(("release", "arm"), [(r, a) for r in RELEASED for a in RELEASED[r]])
def test_an_earlier_checkpoint_resumes_to_the_bytes_of_its_release(written, tmp_path, release, arm):
    run, settings = shutil.copytree(written[release] / arm, tmp_path / arm), settings_of(ARMS[arm])
    migrate(run, settings)
    once = contents(run / "checkpoints")
    assert not any(b"rlrepro." in content for content in once.values())
    migrate(run, settings)
    assert contents(run / "checkpoints") == once
    resumes_alike(run, written[release] / arm, settings)


@needs_history
@pytest.mark.long
def test_a_migration_that_is_killed_loses_nothing(written, tmp_path, monkeypatch):
    whole, settings = written["0.2.0"] / "large-arrays", settings_of(ARMS["large-arrays"])
    run = shutil.copytree(whole, tmp_path / "run")
    assert list(run.glob("checkpoints/*.blocks"))

    def killed(file, content):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "write_atomically", killed)
        migrate(run, settings)
    migrate(run, settings)
    resumes_alike(run, whole, settings)


@pytest.mark.parametrize("arm", ARMS)
def test_no_file_of_a_run_names_a_module_of_rlrepro(tmp_path, arm):
    """A pickle can reach a class only through its module, so any may be moved or renamed."""
    train(settings_of(ARMS[arm]), 0, tmp_path)
    stored = contents(tmp_path, skip=())
    assert any(name.endswith(".ckpt") for name in stored)
    with zipfile.ZipFile(tmp_path / "model.zip") as model:
        stored |= {name: model.read(name) for name in model.namelist()}
    for name, entry in json.loads(stored["data"]).items():
        if isinstance(entry, dict) and ":serialized:" in entry:
            stored[name] = base64.b64decode(entry[":serialized:"])
    assert [name for name, content in stored.items() if b"rlrepro." in content] == []
