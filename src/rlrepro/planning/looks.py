"""Sequential seeds: which runs an experiment needs follows from the scores of its earlier ones."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from rlrepro.experiments.plan import Folders, Plan
from rlrepro.files import Json
from rlrepro.planning.registering import registration_of
from rlrepro.results.scoring import Tables, write_tables
from rlrepro.store.keys import Job


def follow_looks(
    plan: Plan,
    out: Path,
    jobs: Sequence[Job],
    scored: Callable[[list[Job]], Tables],
    looked: Callable[[list[Json]], None] | None = None,
) -> tuple[list[Job], Tables]:
    """The jobs that the verdicts need, and their tables.

    At each look `scored` is called, and then `looked` with the hypotheses as they stand.
    """
    rank = {seed: place for place, seed in enumerate(plan.experiment.seed_list)}
    counts = {job.id[:2]: plan.experiment.looks[0] for job in jobs}
    while True:
        wanted = [job for job in jobs if rank[job.id.seed] < counts[job.id[:2]]]
        rows = scored(wanted)
        more = _look(plan, out, rows, looked) if plan.experiment.is_sequential else counts
        if more == counts:
            return wanted, rows
        counts = more


def _look(
    plan: Plan, out: Path, rows: Tables, looked: Callable[[list[Json]], None] | None
) -> dict[tuple[str, str], int]:
    from rlrepro.analysis import attempts  # a fixed design trains without pandas
    from rlrepro.analysis.claims import is_open
    from rlrepro.results.loading import load_results

    experiment = plan.experiment
    # Through the files, so that each look sees the very digits that the report will.
    with tempfile.TemporaryDirectory() as scratch:
        write_tables(Path(scratch), plan, rows)
        registration = registration_of(experiment, Folders(out, plan.name), Path(scratch))
        results = load_results(scratch)
        if looked:
            judged = (
                attempts.judged(results, h, experiment, registration) for h in experiment.hypotheses
            )
            looked([attempts.withheld(entry) | {"open": is_open(entry)} for entry in judged])
        return attempts.seeds_wanted(results, experiment, registration)
