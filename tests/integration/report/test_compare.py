import csv
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import rlrepro
from foreign_files import monitor, write
from rlrepro.analysis.summary import summary_json
from rlrepro.cli.compare import compare
from rlrepro.reports import comparison
from synthetic_results import write_results, write_suite


def test_the_command_reports_on_a_table_and_keeps_formulas_out_of_its_csv(tmp_path):
    (tmp_path / "t.csv").write_text("=1+1;$\\oops$\n-1,5;10\n-2,5;11\n-3,5;15\n")
    launcher = Path(rlrepro.__file__).parents[1]
    command = [sys.executable, launcher, "rlrepro", "compare", "t.csv", "--out", "out"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "-2.5" in done.stdout
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["hypotheses"] == []
    assert summary["comparisons"][0]["difference"] == -13.5
    assert "exploratory" in (tmp_path / "out/README.md").read_text(encoding="utf-8")
    with (tmp_path / "out/scores.csv").open() as file:
        assert list(csv.reader(file))[1] == ["'=1+1", "0", "-1.5", "t.csv"]


def test_experiments_and_logs_stand_side_by_side(tmp_path):
    for name in ("old", "new"):
        write_results(tmp_path / "results" / name, {"a": 100}, seeds=3, curves=False)
    (tmp_path / "zoo").mkdir()
    (tmp_path / "zoo/0.monitor.csv").write_text("#{}\nr,l,t\n1,9,1\n2,9,2\n6,9,3\n")
    summary = compare([str(tmp_path / "results"), str(tmp_path / "zoo")], tmp_path / "out")
    seeds = {arm: metrics["return"]["seeds"] for arm, metrics in summary["arms"].items()}
    assert seeds == {"new/a": 3, "old/a": 3, "zoo": 1}
    assert summary["test_episodes"]["zoo"]["episodes"] == 3
    assert [pair["p_values"]["welch"] for pair in summary["comparisons"]] == [1, None, None]


def test_a_metric_that_is_no_return_is_reported_under_its_own_name(tmp_path):
    rows = [
        f"{arm},{s},{t},{t * s + len(arm)}\n" for arm in ("a", "bb") for s in (1, 2) for t in (1, 2)
    ]
    table = write(tmp_path / "t.csv", "arm,seed,step,loss\n" + "".join(rows))
    summary = compare([str(table)], tmp_path / "out")
    assert summary["arms"]["a"]["loss"]["mean"] == 4
    assert [pair["metric"] for pair in summary["comparisons"]] == ["loss"]
    assert "loss" in summary["answer"]
    assert "return" not in summary["answer"]


def test_other_files_are_not_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    (tmp_path / "t.csv").write_text("A\n1\n")
    with pytest.raises(rlrepro.InputError, match=r"no record of writing .*README\.md"):
        compare([str(tmp_path / "t.csv")], tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"


def test_bad_paths_are_refused_before_anything_is_written(tmp_path):
    for path, message in ((tmp_path / "no", "no file or folder"), (tmp_path, "holds no results")):
        with pytest.raises(rlrepro.InputError, match=message):
            compare([str(path)], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_second_comparison_replaces_its_own_files_and_no_others(tmp_path):
    (table := tmp_path / "t.csv").write_text("A\n1\n")
    compare([str(table)], out := tmp_path / "out")
    for name in ("figures/mine.png", "pdf/mine.pdf"):
        (out / name).write_text("mine")
    table.write_text("A\n7\n")
    command = compare([str(table)], out, column=["A=score"])["command"]
    assert shlex.split(command)[3:] == ["--column", "A=score", "--out", out.as_posix()]
    assert "A,0,7" in (out / "scores.csv").read_text()
    assert (out / "figures/mine.png").read_text() == (out / "pdf/mine.pdf").read_text() == "mine"
    (out / "summary.json").write_text('{"command": "rlrepro run e.yaml"}')
    with pytest.raises(rlrepro.InputError, match="report of an experiment"):
        compare([str(table)], out)


@pytest.fixture
def summarise(tmp_path, monkeypatch):
    """`compare` without the pages, which take most of its time."""

    def numbers_only(out, analysis, command, *_):
        return summary_json(analysis, "", command, [])

    monkeypatch.setattr(comparison, "write_report", numbers_only)
    return lambda *paths, **options: compare(list(map(str, paths)), tmp_path / "out", **options)


def test_arms_that_were_tested_in_different_environments_are_not_ranked(summarise):
    results = Path(__file__).parents[3] / "results"
    summary = summarise(results / "lander-discount", results / "lander-wind")
    across = [p for p in summary["comparisons"] if not p["comparable"]]
    assert across
    assert not any(pair["distinct"] for pair in across)
    assert any("environment" in caution for caution in summary["cautions"])


@pytest.mark.parametrize("where", [[], ["task=hop"]])
def test_code_that_differs_is_shown_for_one_task_of_a_suite_too(tmp_path, where):
    for name in ("old", "new"):
        folder = write_suite(tmp_path / name, {"a": 1}, ["hop", "walk"], seeds=2, curves=False)
        about = folder / "experiment.json"
        sources = f'"sources": {{"world.py": "{name}"}}'
        about.write_text(about.read_text().replace('"sources": {}', sources))
    compare([str(tmp_path / "old"), str(tmp_path / "new")], tmp_path / "out", where=where)
    assert "code.world.py" in (tmp_path / "out/README.md").read_text(encoding="utf-8")


def test_logs_of_different_environments_get_the_same_caution(summarise, tmp_path):
    for arm, env in (("a", "Hop-v4"), ("b", "Walk-v4")):
        for seed in range(2):
            monitor(tmp_path / f"logs/{arm}/{seed}/monitor.csv", [seed], env=env)
    (pair,) = summarise(tmp_path / "logs")["comparisons"]
    assert not pair["comparable"]


def test_a_table_of_tasks_is_averaged_only_on_its_reference_scores(summarise, tmp_path):
    rows = [f"A,Pong,{seed},{10 + seed}\nA,Up n Down,{seed},{300 + 100 * seed}" for seed in (0, 2)]
    table = write(tmp_path / "t.csv", "\n".join(["algo,game,seed,score", *rows]))
    assert not summarise(table)["suite"]
    file = write(tmp_path / "r.csv", "Task;Low;High\npong;10;14\nup_n_down;0;400\nother;;\n")
    summary = summarise(table, reference=file)
    assert summary["suite"]["A"]["mean"]["value"] == (0.25 + 1) / 2
    assert summary["tasks"]["Pong"]["arms"]["A"]["return"]["mean"] == 11
    for text, message in (
        ("task,low,high\npong,0,1\n", "no reference scores for Up n Down"),
        ("task,low,high\npong,1,1\n", "line 2: pong needs a low, and a high above it"),
        ("task,a,b\npong,0,1\n", "needs the columns task, low and high"),
    ):
        with pytest.raises(rlrepro.InputError, match=message):
            summarise(table, reference=write(file, text))
    with pytest.raises(rlrepro.InputError, match="--column NAME=task"):
        summarise(write(table, "A\n1\n"), reference=file)


@pytest.mark.skipif("RLREPRO_PUBLIC_DATA" not in os.environ, reason="there is no public data")
def test_the_aggregates_of_atari_100k_equal_rliables(summarise):
    suites = Path(os.environ["RLREPRO_PUBLIC_DATA"]) / "suites"
    summary = summarise(suites / "atari100k.csv", reference=suites / "atari100k-reference.csv")
    names = ("mean", "median", "iqm", "optimality_gap")
    assert {a: [round(s[n]["value"], 4) for n in names] for a, s in summary["suite"].items()} == {
        "dreamerv3": [1.2380, 0.4340, 0.4739, 0.5089],
        "ppo": [0.0985, 0.0188, 0.0212, 0.9215],
    }


def test_a_lone_arm_on_tasks_without_references_is_given_no_chance_of_winning(tmp_path):
    (tmp_path / "t.csv").write_text("arm,task,seed,return\nA,x,0,1\nA,x,1,2\nA,y,0,50\nA,y,1,60\n")
    compare([str(tmp_path / "t.csv")], tmp_path / "out")
    assert "chance of a higher" not in (tmp_path / "out/README.md").read_text(encoding="utf-8")
