"""The store's small records as release 0.1.0 wrote them, put into today's form as they are read."""

import os
from datetime import datetime
from pathlib import Path

from rlrepro.files import Json


def request(stored: Json, home: Path, project: Path) -> Json:
    """Format 1 named only the file. In a shared store it is `project`'s if the file lies there."""
    stored.pop("kept_engine", None)
    if stored["format"] > 1:
        return stored
    file, is_shared = home.parent / stored["file"], bool(os.environ.get("RLREPRO_HOME"))
    owner = file.parent if is_shared and not file.is_relative_to(project) else project
    places = {"project": str(owner), "out": str(owner if is_shared else home.parent)}
    return stored | places | {"history": [run["folder"] for run in stored["runs"]]}


def attempt(stored: Json) -> Json:
    """One of `provenance.json`, which said only when it began and ended."""
    if "cpu_seconds" in stored or stored["ended"] is None:
        return stored
    started, ended = (datetime.fromisoformat(stored[key]) for key in ("started", "ended"))
    return stored | {"cpu_seconds": (ended - started).total_seconds(), "by_the_clock": True}


def why_unusable(record: Json) -> str | None:
    """A `run.json` that no key took over does not say what it depended on."""
    if "depends_on" in record:
        return None
    return "rlrepro 0.1.0 trained it, with other code, inputs or libraries"


def report_files(summary: Json) -> list[str]:
    """Those that a report's `summary.json` owns. It listed only its PNGs."""
    if "files" in summary:
        return list(map(str, summary["files"]))
    pages = ("README.md", "summary.txt", "index.html", "pdf/report.pdf")
    documents = ("summary.json", "convergence.json", "anomalies.json")
    pdfs = [f"pdf/{Path(name).stem}.pdf" for name in summary["figures"]]
    scores = ["scores.csv"] if summary["command"].startswith("rlrepro compare ") else []
    return [*pages, *documents, *summary["figures"], *pdfs, *scores]
