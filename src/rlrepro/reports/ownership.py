"""Which files in a report's folder an earlier report wrote. All others are the user's."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from rlrepro.experiments.plan import Folders, state_folder
from rlrepro.files import read_json, value_digest
from rlrepro.migrations import notes
from rlrepro.outputs import recover, refuse_foreign

LABEL = "report"
FIXED = (  # what every report writes
    *("README.md", "summary.txt", "index.html", "pdf/report.pdf"),
    *("summary.json", "convergence.json", "anomalies.json", "verdicts.json"),
)
_UNREADABLE = (OSError, ValueError, KeyError, TypeError, AttributeError)


def written_before(folder: Path) -> list[str]:
    """The record is `summary.json`, if that is a report's."""
    with suppress(*_UNREADABLE):
        summary = read_json(folder / "summary.json")
        if {"format", "answer", "hypotheses", "figures", "command"} <= summary.keys():
            return notes.report_files(summary)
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
