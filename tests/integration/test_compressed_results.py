"""Results with `compress` hold the same tables, and every command reads them."""

import bz2
import shutil
import zipfile

import pandas as pd
import pytest

import rlrepro
from rlrepro.results.loading import TABLES
from rlrepro.results.table_files import LONG, compress
from toy_runs import ALGORITHMS, contents, write_experiment

ARMS = {"fused": ALGORITHMS["fused"], "random": {"agent": {"algorithm": "random"}}}
ONE = ("--workers", 1)
RESULTS = "results/toy"
BY_ITEM = """
def gains(run):
    return {"gain": [row["return"] for row in run.test]}

def all_gains(runs):
    return gains(runs[0])
"""
SCORED = {"scores": "by_item:gains", "joined": "by_item:all_gains"}


@pytest.fixture(scope="module")
def made(tmp_path_factory, forked):
    """A project that was run without `compress` and then with it, and its first results."""
    folder, plain = tmp_path_factory.mktemp("made"), tmp_path_factory.mktemp("plain")
    (folder / "by_item.py").write_text(BY_ITEM)
    write_experiment(folder, ARMS, **SCORED)
    for stage in ("train", "evaluate"):
        forked(folder, stage, "toy.yaml", *ONE)
    shutil.copytree(folder / RESULTS, plain, dirs_exist_ok=True)
    write_experiment(folder, ARMS, compress=True, **SCORED)
    assert "0 to train" in forked(folder, "run", "toy.yaml", *ONE).output
    return folder, plain


@pytest.fixture
def project(made, tmp_path):
    return shutil.copytree(made[0], tmp_path / "project")


def test_the_long_tables_are_replaced_by_the_same_ones_compressed(made):
    folder, plain = made[0] / RESULTS, made[1]
    for table in LONG:
        assert not (folder / f"{table}.csv").exists()
        content = bz2.decompress((folder / f"{table}.csv.bz2").read_bytes())
        assert content == (plain / f"{table}.csv").read_bytes()
        assert content.count(b"\n") > 1
    both = rlrepro.load_results(folder), rlrepro.load_results(plain)
    for table in (*TABLES, "items"):
        pd.testing.assert_frame_equal(*(getattr(results, table) for results in both))


def test_compressing_stored_results_gives_what_evaluate_writes(made, tmp_path):
    compress(shutil.copytree(made[1], tmp_path, dirs_exist_ok=True))
    assert contents(tmp_path) == contents(made[0] / RESULTS)


def test_turning_it_off_restores_the_plain_tables(made, project, forked):
    forked(project, "evaluate", "toy.yaml", "compress=false", *ONE)
    assert contents(project / RESULTS) == contents(made[1])


def test_a_copy_that_the_user_unpacked_is_neither_read_nor_replaced(project, forked):
    (mine := project / RESULTS / "test.csv").write_text("mine")
    forked(project, "evaluate", "toy.yaml", *ONE)
    assert len(rlrepro.load_results(project / RESULTS).test) > 1
    refused = forked(project, "evaluate", "toy.yaml", "compress=false", *ONE, status=2)
    assert "test.csv" in refused.output
    assert mine.read_text() == "mine"


def test_they_are_verified_and_exported(project, forked):
    assert "Verified: 4 of 4" in forked(project, "verify", "toy.yaml", *ONE).output
    forked(project, "export", "toy.yaml", "--to", "toy.zip")
    with zipfile.ZipFile(project / "toy.zip") as archive:
        archive.extractall(project / "unpacked")
    [exported] = (project / "unpacked").rglob(RESULTS)
    assert rlrepro.load_results(exported).test.equals(rlrepro.load_results(project / RESULTS).test)


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: b"arm,seed\n"])
@pytest.mark.parametrize("command", ["report", "render"])
def test_a_damaged_table_is_refused_by_name(project, forked, damage, command):
    file = project / RESULTS / "test.csv.bz2"
    file.write_bytes(damage(file.read_bytes()))
    assert "test.csv.bz2" in forked(project, command, "toy.yaml", status=2).output
