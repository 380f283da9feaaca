"""Whether the source that makes runs, results and videos is the one that last gave the goldens.

A stage depends on behaviour versions in place of its source. While that source differs from the
certified one, it depends on a digest of it too.
"""

from functools import cache
from pathlib import Path

from rlrepro.experiments.sources import code_digest
from rlrepro.files import file_digest, read_json, value_digest, write_json

PACKAGE = Path(__file__).parents[1]
CERTIFICATE = Path(__file__).with_name("certificate.json")
UNCERTIFIED = "uncertified source"
# The packages and modules that do each job. A test holds them to the real imports.
_JOBS = {
    "training": """
        descendants errors experiments files forking migrations/checkpoints processes
        store/stored_runs training workers/calls workers/supervisor
        results/readers/binary_files results/readers/foreign_runs results/readers/headings
        results/readers/hints results/readers/logs results/readers/sheets results/readers/text_files
    """,
    "testing": """
        cli/evaluate experiments/metrics results/description results/scoring results/table_files
        results/tables results/testing
    """,
    "stopping": """
        analysis/attempts analysis/betting analysis/claims analysis/entries analysis/estimates
        analysis/items analysis/missing analysis/registration analysis/rules analysis/scopes
        analysis/sequential analysis/targets analysis/training_scores analysis/typical
        analysis/verdicts
        experiments/claims experiments/metrics experiments/schema planning/looks
        planning/registering results/differences results/loading results/scales results/table_files
    """,
    "filming": "cli/render results/table_files results/testing results/videos",
    "searching": """
        cli/searching cli/tune experiments/metrics experiments/tuning planning/presets
        planning/search planning/tuning results/differences results/loading results/scales
        results/tables
    """,
}
JOBS = tuple(_JOBS)
# These lie in training's packages. They word messages, or all that they do shows in the plan.
_NOT_TRAINING = """
    experiments/ambiguity experiments/arms experiments/claims experiments/composition
    experiments/documents experiments/interpolation experiments/mappings experiments/messages
    experiments/metrics experiments/pipelines experiments/reading experiments/schema experiments/zoo
    experiments/tuning training/behaviour
    training/environments/conformance training/environments/determinism
"""


def _is_among(name: str, parts: str) -> bool:
    return any(name == f"{part}.py" or name.startswith(f"{part}/") for part in parts.split())


@cache
def jobs_of_file(name: str) -> frozenset[str]:
    """
    >>> sorted(jobs_of_file("results/testing.py")), sorted(jobs_of_file("experiments/messages.py"))
    (['filming', 'testing'], [])
    """
    jobs = frozenset(job for job, parts in _JOBS.items() if _is_among(name, parts))
    return jobs - {"training"} if _is_among(name, _NOT_TRAINING) else jobs


def source_digests(job: str | None = None, whole: bool = False) -> dict[str, str]:
    """Of the code of one job, of every job, or of the `whole` package. Comments do not count."""
    parsed = read_json(CERTIFICATE).get("parsed", {})
    jobs = [job] if job else JOBS
    # Only the jobs' own folders are listed. A worker would take the package's for a run's read.
    parts = ["."] if whole else " ".join(_JOBS[job] for job in jobs).split()
    found = ([PACKAGE / f"{part}.py", *(PACKAGE / part).rglob("*.py")] for part in parts)
    names = sorted({f.relative_to(PACKAGE).as_posix() for fs in found for f in fs if f.is_file()})
    return {
        name: parsed.get(file_digest(PACKAGE / name)[:16]) or code_digest(PACKAGE / name)[:16]
        for name in names
        if whole or jobs_of_file(name).intersection(jobs)
    }


def snapshot() -> dict[str, dict[str, str]]:
    """`parsed` gives the digest of a text's code, which spares each process a second of parsing."""
    files = source_digests()
    return {"files": files, "parsed": {file_digest(PACKAGE / n)[:16]: files[n] for n in files}}


def certify(source: dict[str, dict[str, str]]) -> None:
    """`source` is the snapshot from before the goldens were replayed."""
    write_json(CERTIFICATE, {"format": 2, **source})


def uncertified_files() -> list[str]:
    return sorted(
        {n for n, _ in read_json(CERTIFICATE)["files"].items() ^ source_digests().items()}
    )


@cache  # as this process imported it
def uncertified_digest(job: str = "training") -> str | None:
    certified = {n: d for n, d in read_json(CERTIFICATE)["files"].items() if job in jobs_of_file(n)}
    now = source_digests(job)
    return None if now == certified else value_digest(now)[:16]


def mark(job: str) -> dict[str, str]:
    """What an edit adds to the inputs of a job, so that nothing which other code made is reused."""
    return {UNCERTIFIED: digest} if (digest := uncertified_digest(job)) else {}
