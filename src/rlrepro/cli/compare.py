"""`rlrepro compare`: read finished experiments and other tools' output, and report on them."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError
from rlrepro.results.readers.combining import combine
from rlrepro.results.readers.discovery import read_paths
from rlrepro.results.readers.foreign_runs import numbered
from rlrepro.results.readers.hints import parse_hints
from rlrepro.results.readers.references import reference_scores
from rlrepro.results.revisions import as_path, with_code

NAME = "comparison"


def compare(
    paths: Sequence[str],
    out: Path,
    last: int | None = None,
    reference: Path | None = None,
    **settling: Any,
) -> dict[str, Any]:
    """Write the report into `out`, and return its summary. `settling` is for `parse_hints`."""
    hints = parse_hints(last, **settling)
    for place in (out, *out.parents):
        if place.is_file():
            raise InputError(f"{place} is a file; give --out a folder")
    try:
        reading = read_paths(list(map(as_path, paths)), hints, suite=reference is not None)
        references = reference_scores(reading.experiments, reading.tasks, reference, hints.decimal)
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error
    runs = numbered(reading.runs)
    results = combine(NAME, with_code(reading.parts), runs, references, reading.lost)
    options = hints.arguments() + (["--reference", reference.as_posix()] if reference else [])
    options += [] if out == Path(NAME) else ["--out", out.as_posix()]
    command = shlex.join(["rlrepro", "compare", *paths, *options])

    # It takes seconds to import, which a refusal should not wait for.
    from rlrepro.reports.comparison import write_comparison

    return write_comparison(out, results, runs, reading.notes, command)
