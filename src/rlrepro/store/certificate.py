"""Whether the source that trains is the source that last gave the golden runs' bits."""

from functools import cache
from pathlib import Path

from rlrepro.files import file_digest, read_json, value_digest

PACKAGE = Path(__file__).parents[1]
CERTIFICATE = Path(__file__).with_name("certificate.json")
# All that a worker runs while it trains or tests. A test holds this to the real imports.
TRAINING_SOURCE = (
    *("experiments", "training", "descendants.py", "errors.py", "files.py", "processes.py"),
    *(f"results/{name}.py" for name in ("tables", "testing")),
    # These take a command's score.
    *(f"results/readers/{name}.py" for name in ("foreign_runs", "headings", "hints", "logs")),
    *("results/readers/sheets.py", "results/readers/text_files.py"),
    *("store/stored_runs.py", "workers/calls.py", "workers/supervisor.py"),
)


def source_digests(parts: tuple[str, ...] = TRAINING_SOURCE) -> dict[str, str]:
    paths = (PACKAGE / part for part in parts)
    files = (file for path in paths for file in ([path] if path.is_file() else path.rglob("*.py")))
    named = {file.relative_to(PACKAGE).as_posix(): file for file in files}
    return {name: file_digest(named[name])[:16] for name in sorted(named)}


def uncertified_files() -> list[str]:
    certified, now = read_json(CERTIFICATE)["files"], source_digests()
    return sorted({name for name, _ in certified.items() ^ now.items()})


@cache  # as this process imported it
def uncertified_digest() -> str | None:
    """What an edited checkout adds to its keys, so that it never reuses a run."""
    return value_digest(source_digests())[:16] if uncertified_files() else None
