"""From finished runs to the rows of the tables in `results/`."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any

from rlrepro.errors import RunError
from rlrepro.experiments.plan import Arm, Plan, RunId
from rlrepro.files import (
    read_json_object,
    read_rows,
    read_versioned,
    value_digest,
    write_atomically,
    write_json,
)
from rlrepro.results import tables
from rlrepro.results.description import description, recorded_arms
from rlrepro.results.table_files import JOINED, OPTIONAL
from rlrepro.results.tables import write_table
from rlrepro.results.testing import FinishedRun
from rlrepro.store import stored_runs
from rlrepro.store.differences import read_otherwise
from rlrepro.store.keys import Job, build, testing_inputs, training_inputs
from rlrepro.training.environments.episode_rows import Row
from rlrepro.training.logs import NAMES, log_file
from rlrepro.training.reads import lists
from rlrepro.training.reads.recording import Known
from rlrepro.workers.pool import Pool, results_of
from rlrepro.workers.supervisor import call_for

# Significant digits: verdicts come from the scores, and only figures from the curves.
DIGITS = {
    "runs": 10,
    "scores": 10,
    "test": 7,
    "training": 5,
    "updates": 4,
    "validation": 7,
    "stages": 7,
    "checkpoints": 7,
    "items": 7,
    "joined": 10,
    "joined_items": 7,
}
Tables = dict[str, list[Row]]


class Scorer:
    """Tests each run once, however many looks ask for it.

    With `home`, test episodes are also kept in the store, so none is played twice, and `evaluate`
    sees the scores on which sequential seeds stopped.
    """

    def __init__(self, plan: Plan, pool: Pool, home: Path | None = None) -> None:
        self._plan, self._pool, self._home = plan, pool, home
        self.tables: dict[RunId, Tables] = {}

    def score(self, jobs: Sequence[Job], folders: Sequence[Path]) -> Tables:
        new = [pair for pair in zip(jobs, folders, strict=True) if pair[0].id not in self.tables]
        files = {job.id: self._kept_tests(job, folder) for job, folder in new}
        stored = {run: read_json_object(file) for run, file in files.items() if file}
        roots = {job.id: job.root for job, _ in new}
        kept = {
            run: (tests["played"], tests["reads"])
            for run, tests in stored.items()
            if "reads" in tests and not lists.differences(tests["reads"], roots[run])
        }
        alone = [[pair] for pair in new if pair[0].id not in kept]
        played = self._call("score_run", alone, self._plan.experiment.scores, itemgetter(0))
        for run, (tests, reads) in played.items():
            if file := files[run]:
                # An item's score may be NaN, which `write_json` refuses.
                content = json.dumps({"format": 1, "played": tests, "reads": reads})
                write_atomically(file, content, durable=False)  # a damaged one is played again
        for job, folder in new:
            tests, reads = kept.get(job.id) or played[job.id]
            self.tables[job.id] = _tables(job, folder, reads, *tests)
        self._join(jobs, folders)

        def rows(run: RunId, name: str) -> list[Row]:
            first = (run._replace(task="") if name in JOINED else run).columns
            return [first | row for row in self.tables[run][name]]

        return {n: [row for job in jobs for row in rows(job.id, n)] for n in (*DIGITS, "reads")}

    def _join(self, jobs: Sequence[Job], folders: Sequence[Path]) -> None:
        """Of each arm and seed that has all tasks. The rows go with its run on the first task."""
        if not (functions := self._plan.experiment.joined):
            return
        held = {job.id: (job, folder) for job, folder in zip(jobs, folders, strict=True)}
        groups = []
        for run in held:
            own = [run._replace(task=task) for task in self._plan.tasks]
            if run == own[0] and held.keys() >= set(own) and not self.tables[run]["joined"]:
                groups.append([held[one] for one in own])
        for run, (scored, reads) in self._call("score_joined", groups, functions, list).items():
            tables = self.tables[run]
            tables["joined"], tables["joined_items"] = [scored[0]], scored[1]
            tables["reads"].append({"reads": reads})

    @cached_property
    def _what_scores_see(self) -> list[Any]:
        """Their functions may open other arms' runs, which are not watched outside the project."""
        trained = value_digest([training_inputs(arm) for arm in self._plan.every_arm()])
        return [self._plan.experiment.scores, trained]

    def _kept_tests(self, job: Job, folder: Path) -> Path | None:
        if self._home is None:
            return None
        stored, record = stored_runs.locate(self._home, job.key, job.root)
        files = read_versioned(folder / "run.json")["files"]
        functions = self._plan.experiment.scores and [job.id, *self._what_scores_see]
        digest = value_digest(
            [testing_inputs(self._plan.arm(*job.id[:2])), functions, files, build()]
        )
        return stored / "tests" / f"{digest[:16]}.json" if record else None

    def _call(
        self,
        work: str,
        groups: Sequence[Sequence[tuple[Job, Path]]],
        functions: Sequence[str],
        given: Callable[[list[FinishedRun]], Any],
    ) -> dict[RunId, Any]:
        """By its first run, what `work` makes of each group of runs, and what that read."""
        firsts = [group[0][0] for group in groups]
        arms = [[self._plan.arm(*job.id[:2]) for job, _ in group] for group in groups]
        planned = {source for own in arms for arm in own for source in arm.test_sources.values()}
        sources = [source.confirmed() for source in planned]
        calls = [
            call_for(
                first.settings,
                f"rlrepro.results.testing:{work}",
                given([FinishedRun(j.id, j.settings, folder.resolve()) for j, folder in group]),
                functions,
                _known(own),
            )
            for first, group, own in zip(firsts, groups, arms, strict=True)
        ]
        played = results_of(self._pool, calls, [str(job.id) for job in firsts], "testing")
        for source in sources:
            source.require_untouched()
        for root in {job.root for job in firsts}:
            reads = (r for job, (_, r) in zip(firsts, played, strict=True) if job.root == root)
            if edits := lists.differences(lists.united(reads), root):
                raise RunError(f"testing failed: {read_otherwise(edits)}")
        return {job.id: tests for job, tests in zip(firsts, played, strict=True)}


def _known(arms: Sequence[Arm]) -> Known:
    sources = (s for arm in arms for s in (*arm.sources.values(), *arm.test_sources.values()))
    libraries = (name for arm in arms for name in arm.libraries | arm.test_libraries)
    return Known(tuple(dict.fromkeys(sources)), frozenset(libraries))


def _tables(
    job: Job, folder: Path, reads: lists.Reads, test: list[Row], further: Row, items: list[Row]
) -> Tables:
    record, settings = read_versioned(folder / "run.json"), job.settings
    logs = {name: read_rows(log_file(folder, name)) for name in NAMES}
    summary = {k: record[k] for k in ("status", "note", "exact", "steps", "episodes", "updates")}
    summary["tested_step"] = record["best_step" if settings.evaluation.model == "best" else "steps"]
    summary["weights"] = record["weights"]
    summary |= {"steps_before": record["steps_before"]} if settings.init_from else {}
    summary |= {"scored_by": record["scored_by"]} if settings.has_own_score else {}
    return {
        "runs": [summary],
        "scores": [tables.scores(test, logs["episodes"], record, settings) | further],
        "reads": [{"reads": lists.united([record.get("reads", {}), reads])}],
        "test": test,
        "items": items,
        **{name: [] for name in JOINED},
        "training": tables.training_table(logs["episodes"]),
        "updates": tables.updates_table(logs["updates"]),
        **{name: logs[name] for name in ("validation", "stages", "checkpoints")},
    }


def write_tables(folder: Path, plan: Plan, rows: Tables) -> None:
    """The tables, and the `experiment.json` that describes them."""
    first = ("arm", "task", "seed") if plan.experiment.tasks else ("arm", "seed")
    counts = {name: len(rows[name]) for name in DIGITS if rows[name] or name not in OPTIONAL}
    for name in counts:
        keys = ("arm", "seed") if name in JOINED else first
        write_table(folder / f"{name}.csv", rows[name], DIGITS[name], keys)
    about = description(plan, sorted({row["seed"] for row in rows["runs"]}))
    by_arm: dict[tuple[str, str], list[lists.Reads]] = {}
    for row in rows.get("reads", ()):
        by_arm.setdefault(RunId.of_row(row)[:2], []).append(row["reads"])
    for place, entry in recorded_arms(about).items():
        if reads := lists.united(by_arm.get(place, ())):
            ran = lists.libraries_that_ran(reads)
            entry |= {"reads": reads, "libraries": dict(sorted((entry["libraries"] | ran).items()))}
            if code := entry["traits"].get("tested_by"):
                entry["traits"] = entry["traits"] | {"tested_by": value_digest([code, reads])[:16]}
    write_json(folder / "experiment.json", about | {"rows": counts})
