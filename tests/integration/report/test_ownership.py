import errno
import json
import logging
import os
import shutil
from pathlib import Path

import pytest

import rlrepro
from rlrepro.cli.report import analysed, report
from rlrepro.experiments.plan import Folders
from rlrepro.experiments.schema import Experiment
from rlrepro.reports.ownership import check_report_folder, recover_report
from rlrepro.reports.writing import report_files, write_with_index
from synthetic_results import write_results

ARMS = {"a": None, "b": None}
CLAIMED = Experiment(arms=ARMS, seeds=5, hypotheses={"treatment": "a", "control": "b"})
PLAIN = Experiment(arms=ARMS, seeds=5)  # its report has no figure of verdicts
MINE = {"made/figures/mine.png": b"1", "made/pdf/mine.pdf": b"2", "made/notes.txt": b"3"}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folders = Folders(tmp_path_factory.mktemp("first"), "made")
    write_results(folders.results, {"a": 200, "b": 100}, seeds=5, curves=False)
    report(CLAIMED, folders, "rlrepro run made.yaml")
    return folders


@pytest.fixture(scope="module")
def second(first):
    return report_files(analysed(PLAIN, first)[0], "rlrepro run made.yaml", [], {})


@pytest.fixture
def folders(first, tmp_path):
    shutil.copytree(first.out, tmp_path, dirs_exist_ok=True)
    for name, content in MINE.items():
        (tmp_path / "reports" / name).write_bytes(content)
    return Folders(tmp_path, "made")


@pytest.mark.parametrize("first_release", [False, True])
def test_stale_figures_go_and_the_users_files_stay(folders, second, first_release):
    if first_release:
        summary = json.loads((folders.report / "summary.json").read_bytes())
        del summary["files"]
        (folders.report / "summary.json").write_text(json.dumps(summary))
        (folders.report / "verdicts.json").unlink()
    assert (folders.report / "pdf/verdicts.pdf").is_file()
    write_with_index(folders.report, *second)
    after = contents(folders.out / "reports")
    assert set(after) == {"README.md", *MINE, *(f"made/{name}" for name in second[0])}
    assert after.items() >= MINE.items()
    assert "made/figures/verdicts.png" not in after


@pytest.mark.parametrize("name", ["README.md", "summary.json", "verdicts.json", "pdf/report.pdf"])
def test_a_folder_with_someone_elses_file_in_the_way_is_refused(tmp_path, name):
    folders = Folders(tmp_path, "made")
    (folders.report / name).parent.mkdir(parents=True)
    (folders.report / name).write_text('{"mine": 1}')
    with pytest.raises(rlrepro.InputError, match=f"no record of writing .*{Path(name).name}"):
        check_report_folder(folders)


@pytest.mark.parametrize("keeps_table", [False, True])
def test_the_users_own_index_is_left_with_a_warning(folders, second, caplog, keeps_table):
    index = folders.out / "reports/README.md"
    text = (index.read_text(encoding="utf-8") if keeps_table else "") + "\nMy notes\n"
    index.write_text(text, encoding="utf-8")
    with caplog.at_level(logging.WARNING):
        write_with_index(folders.report, *second)
    assert index.read_text(encoding="utf-8") == text
    assert "left alone" in caplog.text
    assert "No hypothesis" in (folders.report / "summary.json").read_text(encoding="utf-8")


def test_videos_of_other_results_are_left_out(folders):
    video = {"arm": "a", "seed": 0, "episode": 0, "return": -1, "length": 1, "file": "videos/a.mp4"}
    (folders.report / "preview").mkdir()
    preview = {"format": 1, "videos": [video], "gif": None, "note": ""}
    (folders.report / "preview/videos.json").write_text(json.dumps(preview))
    report(PLAIN, folders, "")
    text = (folders.report / "summary.txt").read_text(encoding="utf-8")
    assert "The videos are of other results" in text
    assert "a.mp4" not in text


def test_a_disk_that_fills_at_any_file_changes_nothing(folders, second, monkeypatch):
    before = contents(folders.out / "reports")
    for room in range(len(second[0]) + 2):  # the report, the index, and the list of stale files
        left = iter(range(room))

        def fsync(_, left=left):
            if next(left, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match="No space"):
            write_with_index(folders.report, *second)
        assert contents(folders.out / "reports") == before
        assert {path.name for path in folders.report.parent.iterdir()} == {"README.md", "made"}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_rename_ends_in_the_old_report_or_the_new(folders, second, tmp_path_factory):
    reports, seen = folders.out / "reports", []
    old = Path(shutil.copytree(reports, tmp_path_factory.mktemp("old") / "reports"))
    write_with_index(folders.report, *second)
    states = [contents(old), contents(reports)]
    for renames in range(0, 2 * len(second[0]) + 4, 3):
        shutil.rmtree(reports)
        shutil.copytree(old, reports)
        if (child := os.fork()) == 0:
            left, rename = iter(range(renames)), os.replace
            os.replace = lambda *paths, left=left, rename=rename: (
                os._exit(9) if next(left, None) is None else rename(*paths)
            )
            try:
                write_with_index(folders.report, *second)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        recover_report(folders)
        seen.append(states.index(contents(reports)))
    assert seen == sorted(seen)
    assert set(seen) == {0, 1}
