"""A report's files, which change together with each other and with the index."""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from rlrepro.analysis import summary
from rlrepro.analysis.summary import Analysis
from rlrepro.errors import InputError
from rlrepro.files import Json, read_versioned, write_atomically, write_json
from rlrepro.formatting import rounded
from rlrepro.outputs import recover, replacing
from rlrepro.reports import formats, opening, wording
from rlrepro.reports.charts.static import report_style
from rlrepro.reports.document import Section
from rlrepro.reports.outline import compose
from rlrepro.reports.ownership import LABEL, written_before
from rlrepro.reports.pdf import pdf
from rlrepro.results.loading import FORMAT

Files = dict[str, bytes | str | Json]  # by path from the report's folder
log = logging.getLogger(__name__)
NAME = "README.md"


def write_report(
    folder: Path,
    analysis: Analysis,
    command: str,
    sections: Sequence[Section],
    extra: Mapping[str, bytes | str],
) -> Json:
    """Write a report that no index lists, with its `extra` files, and return its summary."""
    files, numbers = report_files(analysis, command, sections, preview={}, extra=extra)
    recover(folder, LABEL)
    _replace(folder, files, written_before(folder))
    return numbers


def write_with_index(folder: Path, files: Files, numbers: Json) -> None:
    """The caller must hold the lock of the folder above, which all its reports share."""
    reports = folder.parent
    recover(reports, LABEL)
    placed = {f"{folder.name}/{name}": content for name, content in files.items()}
    owned = [f"{folder.name}/{name}" for name in written_before(folder)]
    if is_free(reports):
        placed[NAME] = index_text(reports, {folder.name: numbers})
        owned.append(NAME)
    _replace(reports, placed, owned)


def report_files(
    analysis: Analysis,
    command: str,
    sections: Sequence[Section],
    preview: Json,
    extra: Mapping[str, bytes | str] | None = None,
) -> tuple[Files, Json]:
    """The content of every file, and the summary."""
    with report_style():
        document = compose(analysis, sections, preview, command)
    figures = {f"figures/{picture.name}.png": picture.png for picture in document.pictures}
    leads = [line for section in sections if section.leads for line in section.paragraphs[:1]]
    answer = " ".join([opening.headline(analysis), *leads])
    numbers = rounded(summary.summary_json(analysis, answer, command, [*figures]))
    files: Files = {
        **figures,
        **{f"pdf/{picture.name}.pdf": picture.pdf for picture in document.pictures},
        "pdf/report.pdf": pdf(document),
        "README.md": formats.markdown(document),
        "summary.txt": formats.plain_text(document),
        "index.html": formats.page(document),
        "convergence.json": rounded(summary.convergence_json(analysis)),
        "anomalies.json": rounded(summary.anomalies_json(analysis)),
        "verdicts.json": _verdicts_for_dvc(numbers["hypotheses"]),
        **(extra or {}),
    }
    numbers["files"] = sorted([*files, "summary.json"])
    return files | {"summary.json": numbers}, numbers


def _replace(folder: Path, files: Files, owned: Sequence[str]) -> None:
    with replacing(folder, LABEL, owned) as new:
        for name, content in files.items():
            if isinstance(content, dict):
                write_json(new / name, content)
            else:
                write_atomically(new / name, content)


def _verdicts_for_dvc(hypotheses: Sequence[Json]) -> Json:
    """DVC makes a column of every key, and skips lists such as those of the summary."""
    columns = {}
    for place, hypothesis in enumerate(hypotheses, 1):
        low, high = hypothesis["interval"] or (None, None)
        shown = {key: hypothesis[key] for key in ("verdict", "difference")}
        columns[f"hypothesis{place}"] = shown | {"low": low, "high": high}
    return columns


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
