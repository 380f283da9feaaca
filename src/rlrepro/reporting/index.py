"""The index of all reports in one folder."""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rlrepro.analysis.results import FORMAT
from rlrepro.errors import InputError
from rlrepro.files import read_versioned
from rlrepro.reporting import formats, wording

log = logging.getLogger(__name__)
Json = dict[str, Any]
NAME = "README.md"


def is_free(reports: Path) -> bool:
    """Whether the index's place holds nothing but an earlier index. If not, it warns."""
    path = reports / NAME
    if not os.path.lexists(path):
        return True
    with suppress(OSError, ValueError):
        if _prose(path.read_text(encoding="utf-8")) == _prose(_rendered([])):
            return True
    log.warning(
        "%s has text that rlrepro did not write, so it is left alone. Move it away to get an "
        "index of the reports there.",
        path,
    )
    return False


def index_text(reports: Path, coming: Mapping[str, Json]) -> str:
    """`coming` holds, by name, the summaries that take the place of those on the disk."""
    rows = {name: _row(summary) for name, summary in coming.items()}
    for path in reports.glob("*/summary.json"):
        try:
            if path.parent.name not in coming:
                rows[path.parent.name] = _row(read_versioned(path, FORMAT))
        except (OSError, ValueError, KeyError, TypeError, InputError) as error:
            log.warning("The index leaves out %s, which it cannot read: %r", path, error)
    return _rendered([{"name": name, **rows[name]} for name in sorted(rows)])


def _rendered(rows: list[Json]) -> str:
    return formats.render("index.md.j2", rows=rows)


def _prose(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip() and not line.startswith("|")]


def _row(report: Json) -> Json:
    verdicts = [
        f"{wording.with_attempt(wording.verdict_label(h).capitalize(), h)}: "
        + " ".join([wording.claim_with_statement(h), *wording.beside(h.get("arms", []))])
        for h in report["hypotheses"]
    ]
    met = [target["met"] for target in report["targets"]]
    still_open = sum(target.get("result") == "open" for target in report["targets"])
    return {
        "question": report["question"],
        "verdicts": (verdicts or [report["answer"]])
        + [f"Caution: {caution}" for caution in report.get("cautions", ())],
        "targets": f"{sum(met)} of {len(met)} met" * bool(met)
        + f", {still_open} open" * bool(still_open),
    }
