"""Sequential seeds: which runs an experiment needs follows from the scores of its earlier ones."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from rlrepro.experiments.plan import Folders, Plan
from rlrepro.planning.registering import registration_of
from rlrepro.results.scoring import Tables, write_tables
from rlrepro.store.keys import Job


def is_sequential(plan: Plan) -> bool:
    return len(plan.experiment.looks) > 1


def follow_looks(
    plan: Plan, out: Path, jobs: Sequence[Job], scored: Callable[[list[Job]], Tables]
) -> tuple[list[Job], Tables]:
    """The jobs that the verdicts need, and their tables. `scored` is called once for each look."""
    rank = {seed: place for place, seed in enumerate(plan.experiment.seed_list)}
    counts = {job.id[:2]: plan.experiment.looks[0] for job in jobs}
    while True:
        wanted = [job for job in jobs if rank[job.id.seed] < counts[job.id[:2]]]
        rows = scored(wanted)
        if not is_sequential(plan) or (more := _seeds_wanted(plan, out, rows)) == counts:
            return wanted, rows
        counts = more


def _seeds_wanted(plan: Plan, out: Path, rows: Tables) -> dict[tuple[str, str], int]:
    from rlrepro.analysis.attempts import seeds_wanted  # a fixed design trains without pandas
    from rlrepro.results.loading import load_results

    # Through the files, so that each look sees the very digits that the report will.
    with tempfile.TemporaryDirectory() as scratch:
        write_tables(Path(scratch), plan, rows)
        registration = registration_of(plan.experiment, Folders(out, plan.name), Path(scratch))
        return seeds_wanted(load_results(scratch), plan.experiment, registration)
