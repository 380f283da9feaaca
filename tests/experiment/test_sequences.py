"""Seeded sequences of edits, commands and kills, and kills at every moment of every stage."""

import random
import shutil

import pytest

from rlrepro.files import read_json
from toy_runs import contents, write_experiment

RANDOM = {"agent": {"algorithm": "random"}}
SCRIPTED = {"agent": {"algorithm": "scripted", "policy": "toy_envs:toward_middle"}}
VERSIONS = [
    {"arms": {"a": SCRIPTED, "b": RANDOM}, "seeds": 2},
    {
        "arms": {"a": RANDOM, "b": SCRIPTED, "c": RANDOM | {"env": {"kwargs": {"drift": 0.1}}}},
        "seeds": 3,
    },
    {
        "arms": {"a": SCRIPTED, "b": RANDOM},
        "seeds": 2,
        "base": {"env": {"kwargs": {"drift": 0.05}}},
    },
]
STAGES = {
    "plan": ["plans"],
    "train": ["runs"],
    "evaluate": ["results"],
    "render": ["reports/toy/videos", "reports/toy/preview"],
    "report": ["reports"],
    "publish": ["receipts"],
}
REGISTRATION = "results/toy/registration.json"  # it is no output of any stage
SIGNALS = ("SIGKILL", "SIGKILL", "SIGTERM", "SIGINT")
PLACES = (
    *("runs/toy", "runs/toy/a/0", "runs/toy/c/2", "results/toy", "plans/toy", "reports/toy"),
    *(f"reports/toy/{name}" for name in ("videos", "figures", "pdf", "preview")),
)


def write_version(folder, version):
    claim = {"treatment": "a", "control": "b"}
    write_experiment(folder, hypotheses=[claim], **version)


def call(forked, folder, command, *options, **how):
    workers = ["--workers", 1] if command in ("run", "train", "evaluate", "render") else []
    file = [] if command == "gc" else ["toy.yaml"]
    return forked(folder, command, *file, *workers, *options, **how)


def outputs(folder, places):
    return {
        f"{place}/{name}": content
        for place in places
        for name, content in contents(folder / place, skip=()).items()
        if "mine" not in name and f"{place}/{name}" != REGISTRATION
    }


def everything(folder):
    staged = outputs(folder, {place for places in STAGES.values() for place in places})
    return staged | {REGISTRATION: (folder / REGISTRATION).read_bytes()}


@pytest.fixture(scope="module")
def clean(tmp_path_factory, forked):
    """A folder in which a version has been run, and nothing else."""
    folders = {}

    def of(place):
        if place not in folders:
            write_version(
                folders.setdefault(place, tmp_path_factory.mktemp("clean")), VERSIONS[place]
            )
            call(forked, folders[place], "run")
        return folders[place]

    return of


def redone(source, folder, forked, command):
    """A copy of a clean folder after `command`, given the questions that `folder` records."""
    copy = folder.with_name(f"{folder.name}-redone")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(source, copy)
    shutil.copyfile(folder / REGISTRATION, copy / REGISTRATION)
    call(forked, copy, command)
    return copy


def finished_keys(folder):
    """Of the runs that exist whole somewhere."""
    records = (*folder.glob(".rlrepro/store/*/run.json"), *folder.glob("runs/toy/*/*/run.json"))
    return {read_json(file)["key"] for file in records}


def follow_sequence(folder, forked, clean, seed, length):
    chance, version, planted, done = random.Random(seed), 0, [], []
    shutil.copytree(clean(version), folder, dirs_exist_ok=True)
    for step in range(length):
        if chance.random() < 0.5:
            version = chance.randrange(len(VERSIONS))
            write_version(folder, VERSIONS[version])
        planted.append(
            folder
            / chance.choice(PLACES)
            / f"mine-{step}.{chance.choice(['png', 'pdf', 'mp4', 'csv'])}"
        )
        planted[-1].parent.mkdir(parents=True, exist_ok=True)
        planted[-1].write_text("mine")
        if chance.random() < 0.15:  # as in a copy that was made without it
            shutil.rmtree(folder / ".rlrepro", ignore_errors=True)
        wanted = finished_keys(folder) & finished_keys(clean(version))
        command = chance.choice(
            ["run", "train", "train --fresh", "evaluate", "report", "gc"]
        ).split()
        kill_at = chance.randrange(1, 90) if chance.random() < 0.5 else None
        how = {"kill_at": kill_at, "sent": chance.choice(SIGNALS), "status": None}
        ended = call(forked, folder, *command, **how)
        done.append((version, command, kill_at, ended.status))
        assert all(file.read_text() == "mine" for file in planted), done
        assert wanted <= finished_keys(folder), done
        if ended.status == 0 and command[0] in ("run", "report"):
            alike = redone(clean(version), folder, forked, "report")
            made, expected = (read_json(f / "reports/toy/summary.json") for f in (folder, alike))
            assert made == expected, done
    call(forked, folder, "run")
    assert everything(folder) == everything(redone(clean(version), folder, forked, "run")), done
    assert all(file.read_text() == "mine" for file in planted), done


@pytest.mark.long
@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 8))]
)
def test_no_sequence_loses_a_file_or_a_run_or_changes_a_report(tmp_path, forked, clean, seed):
    follow_sequence(tmp_path, forked, clean, seed, length=10)


def kill_each_stage(folder, forked, clean, kills):
    """Version 1 replaces version 0, stage by stage, and each stage is killed on its way."""
    chance, before, struck = random.Random(kills), folder / "before", 0
    shutil.copytree(clean(0), before)
    write_version(before, VERSIONS[1])
    for stage, places in STAGES.items():
        after = shutil.copytree(before, folder / stage)
        moments = call(forked, after, stage).changes
        old, new = outputs(before, places), outputs(after, places)
        assert old != new
        for kill in range(kills):
            killed = shutil.copytree(before, folder / "killed")
            moment, sent = chance.randint(1, moments), SIGNALS[kill % len(SIGNALS)]
            struck += call(forked, killed, stage, kill_at=moment, sent=sent).status != 0
            if sent == "SIGKILL":  # any later command clears up after it
                call(forked, killed, "plan" if stage != "plan" else "evaluate", status=None)
            assert outputs(killed, places) in (old, new), (stage, moment, sent)
            if kill % 4 == 0:
                call(forked, killed, stage)
                assert everything(killed) == everything(after), (stage, moment, sent)
            shutil.rmtree(killed)
        before = after
    assert everything(before) == everything(redone(clean(1), before, forked, "run"))
    return struck


@pytest.mark.long
def test_a_killed_stage_leaves_all_its_old_outputs_or_all_its_new_ones(tmp_path, forked, clean):
    assert kill_each_stage(tmp_path, forked, clean, kills=1) == len(STAGES)


@pytest.mark.long
def test_no_kill_leaves_an_old_verdict_beside_new_scores(tmp_path, forked, clean):
    before = shutil.copytree(clean(0), tmp_path / "before")
    write_version(before, VERSIONS[1])
    call(forked, before, "train")
    after = shutil.copytree(before, tmp_path / "after")
    moments = call(forked, after, "evaluate").changes
    for moment in (moments, moments - 8):
        killed = shutil.copytree(before, tmp_path / str(moment))
        assert call(forked, killed, "evaluate", kill_at=moment).status != 0
        assert read_json(killed / "reports/toy/verdicts.json") == {
            "hypothesis1": {"verdict": "outdated"}
        }
        call(forked, killed, "evaluate")
        assert everything(killed) == everything(after)


@pytest.mark.slow
def test_the_same_holds_for_174_kills(tmp_path, forked, clean):
    assert kill_each_stage(tmp_path, forked, clean, kills=29) == 174
