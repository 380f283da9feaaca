"""`nox -s refresh` in a fresh clone of a small project that holds this source and its tools."""

import json
import re
import shutil

import pytest

from dvc_project import new_project, read
from own_project import ROOT
from rlrepro.experiments.documents import read_mapping
from rlrepro.store import certificate

pytestmark = pytest.mark.long
EXPERIMENT = """\
hypotheses: [{treatment: on, control: off}]
seeds: SEEDS
tracking: {wandb: disabled, tensorboard: false}
base:
  env: {id: "docking:Docking-v0"}
  agent: {algorithm: random}
  steps: 64
  evaluation: {episodes: 2}
arms:
  on: {env: {kwargs: {speedometer: true}}}
  off: {env: {kwargs: {speedometer: false}}}
"""
STUDY = """\
{% extends "stages.yaml.j2" %}
{% set filmed = false %}
{% block first %}
  prepare:
    cmd: python -c "open('made.txt', 'w').write('1')"
    wdir: ../..
    outs: [made.txt]
{% endblock %}
{% block plan_deps %}
        - made.txt
{% endblock %}
"""


def copy_goldens(folder, file, kind, names):
    written = read_mapping(ROOT / file)
    recorded = json.loads((ROOT / file).with_suffix(".json").read_bytes())["goldens"]
    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    (folder / file).write_text(json.dumps(written | {kind: {n: written[kind][n] for n in names}}))
    kept = {"format": 1, "goldens": {name: recorded[name] for name in names}}
    (folder / file).with_suffix(".json").write_text(json.dumps(kept))


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """It has sequential seeds, and a study whose data git lacks. Every stage has run."""
    shell = new_project(tmp_path_factory.mktemp("refresh")).exporting(PYTHONPATH="src")
    folder, clutter = shell.folder, shutil.ignore_patterns("*.egg-info", "studies")
    for part in ("src", "tools", "requirements", "tests/support"):
        shutil.copytree(ROOT / part, folder / part, ignore=clutter)
    shutil.copy(ROOT / "noxfile.py", folder)
    copy_goldens(folder, "tests/golden/core.yaml", "arms", ["fused", "ppo"])
    copy_goldens(folder, "tests/golden/stages/stopping.yaml", "cases", ["typical"])
    files = {
        "src/rlrepro/store/certificate.json": json.dumps({"format": 2, **certificate.snapshot()}),
        "experiments/speedometer.yaml": EXPERIMENT.replace(
            "SEEDS", "{first: 5, batch: 1, at_most: 6}"
        ),
        "experiments/study/own.yaml": EXPERIMENT.replace("SEEDS", "2\ninputs: [made.txt]"),
        "experiments/study/params.yaml": "experiments: [own]\ndefaults: {alpha: 0.05}\n",
        "tools/pipelines/study.yaml.j2": STUDY,
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    shell("python", "tools/pipelines.py")
    shell("dvc", "repro", "-P")
    shell.commit()
    return shell


@pytest.fixture
def clone(origin, tmp_path):
    origin("git", "clone", "-q", ".", tmp_path / "clone")
    return origin.cd(tmp_path / "clone")


def rename_a_private_function(shell, name):
    file = shell.folder / "src" / "rlrepro" / name
    private = re.search(r"^def (_\w+)", file.read_text("utf-8"), re.MULTILINE)[1]
    file.write_text(re.sub(rf"\b{private}\b", "_renamed", file.read_text("utf-8")), "utf-8")


def edited(shell):
    return {line[3:] for line in shell("git", "status", "--short").splitlines()}


def test_one_command_brings_a_refactor_up_to_date_and_trains_nothing(clone):
    renamed = ("training/engines/fused/td3.py", "analysis/typical.py")
    for name in renamed:
        rename_a_private_function(clone, name)
    assert "report (src/rlrepro/analysis" in clone("nox", "-s", "fresh", status=1)
    output = clone("nox", "-s", "refresh")
    assert "2 goldens were replayed" in output  # and not the stock engine's
    assert "Everything is up to date." in output
    assert edited(clone) == {
        *(f"src/rlrepro/{name}" for name in (*renamed, "store/certificate.json")),
        *("dvc.lock", "experiments/study/dvc.lock"),
    }
    assert not [name for name in ("runs", ".rlrepro/store") if (clone.folder / name).exists()]
    # DVC agrees: it would run only what it always runs.
    dry = clone("dvc", "repro", "-P", "--dry", "--allow-missing")
    assert set(re.findall(r"Running stage '(?:.*:)?(\w+)", dry)) == {"plan"}


def test_it_names_what_needs_training_and_goes_on_to_redraw_the_rest(clone):
    clone.edit(
        "experiments/speedometer.yaml",
        "speedometer: true}",
        "speedometer: true}, max_episode_steps: 9",
    )
    clone.edit("src/rlrepro/analysis/summary.py", '"answer": answer,', '"answer": answer + "!",')
    before = read(clone, "receipts/own.json")
    output = clone("nox", "-s", "refresh", status=1)
    assert re.search(r"These need training.*\n  speedometer: train", output)
    assert "report@speedometer failed: error: results/speedometer was made with other" in output
    assert "  own:" not in output
    assert read(clone, "receipts/own.json")["summary"] != before["summary"]
    assert not (clone.folder / "runs").exists()
    clone("nox", "-s", "fresh", "--", "study")
    # Without its data, a plan whose settings have changed cannot be vouched for.
    clone.edit(
        "experiments/study/own.yaml",
        "speedometer: true}",
        "speedometer: true}, max_episode_steps: 9",
    )
    assert "own: plan" in clone("nox", "-s", "refresh", "--", "own", status=1)
