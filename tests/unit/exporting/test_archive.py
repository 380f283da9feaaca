import json
import re
import shutil
import subprocess
import zipfile

import pytest

import rlrepro
from rlrepro.analysis.summary import analyse
from rlrepro.experiments.plan import Plan
from rlrepro.experiments.schema import Experiment
from rlrepro.reports.document import Table
from rlrepro.reports.export import latex
from rlrepro.reports.export.archive import check_target, write_archive
from rlrepro.reports.export.effort import efforts
from rlrepro.reports.export.project import project_of
from rlrepro.reports.export.statement import statement
from synthetic_results import write_results

EXPERIMENT = Experiment(arms={"a": None}, seeds=2)
MACHINE = {"cpu": "Abacus", "gpu": None, "build": {"python": "3.12"}, "started": "2026-01-01T00:00"}
DONE = MACHINE | {"ended": "2026-01-01T02:00"}


def test_only_an_earlier_export_is_replaced_and_a_failed_one_leaves_it(tmp_path):
    with zipfile.ZipFile(tmp_path / "mine.zip", "w") as mine:
        mine.writestr("thesis.tex", "")
    for target in (tmp_path / "mine.zip", tmp_path, tmp_path / "mine.zip/a.zip"):
        with pytest.raises(rlrepro.InputError, match="--to"):
            check_target(target)
    target = tmp_path / "new/a.zip"
    write_archive(target, {"a": "1"})
    before = target.read_bytes()
    check_target(target)
    with pytest.raises(FileNotFoundError):
        write_archive(target, {"a": "2", "b": tmp_path / "gone"})
    assert {file: file.read_bytes() for file in target.parent.iterdir()} == {target: before}


def test_the_tables_of_further_stages_are_exported_but_not_another_experiments(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name in ("e", "e-wide"):
        write_results(tmp_path / "results" / name, {"a": 1}, seeds=2, curves=False)
        (stage := tmp_path / "results" / f"{name}-backtest").mkdir()
        (stage / "trades.csv").write_text("profit\n1\n")
    experiment = Experiment(arms={"a": {"env": {"id": "Made-v0"}, "steps": 1}}, seeds=2)
    project = project_of(Plan("e", tmp_path / "e.yaml", (), experiment, {"": {}}), tmp_path)
    assert {name.split("/")[1] for name in project.verbatim} == {"e", "e-backtest"}


def compute(tmp_path, monkeypatch, requests):
    """`requests` gives each experiment's runs in order, each as its attempts."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RLREPRO_HOME", raising=False)
    home, keys = tmp_path / ".rlrepro", (f"{n:024x}-abc" for n in range(99))
    for name, runs in requests.items():
        folders = [next(keys) for _ in runs]
        for folder, attempts in zip(folders, runs, strict=True):
            if attempts:
                (home / "store" / folder).mkdir(parents=True)
                (home / "store" / folder / "provenance.json").write_text(
                    json.dumps({"attempts": attempts})
                )
        file = f"{name.removesuffix('-search')}.yaml"
        request = {"format": 2, "name": name, "file": file, "project": ".", "history": folders}
        request["out"] = "."
        request["runs"] = [{"folder": folder} for folder in folders[:2]]
        (home / "experiments").mkdir(parents=True, exist_ok=True)
        (home / "experiments" / f"{name}.json").write_text(json.dumps(request))
    results = rlrepro.load_results(write_results(tmp_path / "e", {"a": 1}, seeds=2, curves=False))
    plan = Plan("e", tmp_path / "e.yaml", (), EXPERIMENT, {})
    spent = efforts(plan, tmp_path, ["old-tuned"], 2)
    about = {"platform": "linux", "arms": {"a": {"libraries": {"numpy": "2"}}}}
    return statement(analyse(results, EXPERIMENT), about, [], spent, [])


def test_the_hours_count_tuning_failures_and_earlier_settings_and_admit_gaps(tmp_path, monkeypatch):
    hour, killed = DONE | {"cpu_seconds": 3600}, MACHINE | {"ended": None}
    failed = killed | {"cpu_seconds": 1800}
    requests = {
        "e": [[failed, killed, hour], [DONE], [hour], []],
        "e-search": [[hour], [hour, hour]],
        "old-search": [[hour]],
        "unrelated-search": [[hour]],
    }
    text = compute(tmp_path, monkeypatch, requests)["Compute"]
    assert text.startswith(
        "Training took at least 8.5 CPU hours: 3.5 for the reported runs (2 runs), 4 for tuning "
        "(3 runs) and 1 for runs under earlier settings or started afresh (1 run). That counts 2 "
    )
    for gap in ("1 attempt only the time on the clock", "1 killed attempt", "1 further run"):
        assert gap in text


def test_without_a_store_hours_and_hardware_are_called_unknown(tmp_path, monkeypatch):
    paragraphs = compute(tmp_path, monkeypatch, {})
    assert paragraphs["Compute"].startswith("The CPU hours are not known")
    assert paragraphs["Hardware"].startswith("The hardware is not known")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no TeX on the PATH")
def test_tex_sets_any_text_and_any_size_of_table_with_booktabs_alone(tmp_path):
    texts = ["".join(map(chr, range(start, start + 12))) for start in range(32, 0x500, 12)]
    texts += [r"\input{missing}", "[1pt]", "*", "\U0001f680 学 हिन्दी", "a_long.name/" * 9]
    wide = [[f"task{row}", *["-1,234.5 (-2000.1 to -3e-05)"] * 9] for row in range(60)]
    tables = [
        latex.table(Table(texts[0], ["Text", "Twice"], [[text, text] for text in texts]), "a"),
        latex.table(Table("Wide", ["Task", *(f"arm_{n}" for n in range(9))], wide), "b"),
    ]
    body = "\\clearpage\n".join(tables)
    preamble = r"\documentclass{article}\usepackage{booktabs}\setlength{\textwidth}{5.5in}"
    (tmp_path / "t.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}", "ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert not re.findall(r"Overfull \\hbox.*|Float too large.*", done.stdout)
