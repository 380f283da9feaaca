"""A report's files, which change together with each other and with the index."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rlrepro.analysis import summary
from rlrepro.analysis.formatting import rounded
from rlrepro.analysis.summary import Analysis
from rlrepro.files import write_atomically, write_json
from rlrepro.outputs import recover, replacing
from rlrepro.reporting import formats, index, opening
from rlrepro.reporting.outline import compose
from rlrepro.reporting.ownership import LABEL, written_before
from rlrepro.reporting.pdf import pdf
from rlrepro.reporting.section import Section
from rlrepro.visualization.static import report_style

Json = dict[str, Any]
Files = dict[str, bytes | str | Json]  # by path from the report's folder


def write_report(
    folder: Path,
    analysis: Analysis,
    command: str,
    sections: Sequence[Section],
    preview: Json,
    extra: Mapping[str, bytes | str] | None = None,
) -> Json:
    """Write a report that no index lists, with its `extra` files, and return its summary."""
    files, numbers = report_files(analysis, command, sections, preview, extra)
    recover(folder, LABEL)
    _replace(folder, files, written_before(folder))
    return numbers


def write_with_index(folder: Path, files: Files, numbers: Json) -> None:
    """The caller must hold the lock of the folder above, which all its reports share."""
    reports = folder.parent
    recover(reports, LABEL)
    placed = {f"{folder.name}/{name}": content for name, content in files.items()}
    owned = [f"{folder.name}/{name}" for name in written_before(folder)]
    if index.is_free(reports):
        placed[index.NAME] = index.index_text(reports, {folder.name: numbers})
        owned.append(index.NAME)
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
    numbers = rounded(
        summary.summary_json(analysis, opening.headline(analysis), command, [*figures])
    )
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
