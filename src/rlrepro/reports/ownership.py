"""Which files in a report's folder an earlier report wrote. All others are the user's."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from rlrepro.experiments.plan import Folders, state_folder
from rlrepro.files import read_json, value_digest
from rlrepro.outputs import recover, refuse_foreign

LABEL = "report"
_FIXED_IN_FIRST_RELEASE = (
    *("README.md", "summary.txt", "index.html", "pdf/report.pdf"),
    *("summary.json", "convergence.json", "anomalies.json"),
)
FIXED = (*_FIXED_IN_FIRST_RELEASE, "verdicts.json")  # what every report writes
_UNREADABLE = (OSError, ValueError, KeyError, TypeError, AttributeError)


def written_before(folder: Path) -> list[str]:
    """The record is `summary.json`, if that is a report's."""
    with suppress(*_UNREADABLE):
        summary = read_json(folder / "summary.json")
        if {"format", "answer", "hypotheses", "figures", "command"} <= summary.keys():
            if "files" in summary:
                return list(map(str, summary["files"]))
            # Release 0.1.0 listed only its PNGs.
            pdfs = [f"pdf/{Path(name).stem}.pdf" for name in summary["figures"]]
            scores = ["scores.csv"] if summary["command"].startswith("rlrepro compare ") else []
            return [*_FIXED_IN_FIRST_RELEASE, *summary["figures"], *pdfs, *scores]
    # Before the stage runs, a dvc.yaml made by 0.1.0 removes every output but this one.
    with suppress(*_UNREADABLE):
        verdicts = read_json(folder / "verdicts.json").items()
        if all(re.fullmatch(r"hypothesis\d+", key) and "verdict" in of for key, of in verdicts):
            return ["verdicts.json"]
    return []


@contextmanager
def alone_in_reports(folders: Folders) -> Iterator[None]:
    """The experiments of one folder share an index, so their reports take turns to move in."""
    place = value_digest(str(folders.out.resolve()))[:8]
    with FileLock(state_folder(folders.out) / "locks" / f".reports-{place}.lock"):
        yield


def recover_report(folders: Folders) -> None:
    """Finish or discard what a killed report left, whichever experiment's it was."""
    with alone_in_reports(folders):
        recover(folders.report.parent, LABEL)


def check_report_folder(folders: Folders) -> None:
    """Raise if a file that every report writes is someone else's. It is cheap, so ask early."""
    with alone_in_reports(folders):
        recover(folders.report.parent, LABEL)
        wanted = [*FIXED, "figures/scores.png", "pdf/scores.pdf"]
        refuse_foreign(folders.report, wanted, written_before(folders.report))
