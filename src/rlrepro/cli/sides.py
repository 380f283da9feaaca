"""One side of `rlrepro check`: its runs, from results, the store or training."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rlrepro.cli.filling import fill_store
from rlrepro.errors import InputError, RevisionError, RunError
from rlrepro.experiments.plan import Arm, Folders, Plan, RunId, state_folder
from rlrepro.experiments.revisions import folder_at
from rlrepro.experiments.schema import TrackingSettings
from rlrepro.results.outcomes import Outcome, recorded
from rlrepro.results.scoring import Scorer
from rlrepro.results.survey import Survey
from rlrepro.store.keys import jobs_of_arm
from rlrepro.store.output_runs import take_back
from rlrepro.store.stored_runs import record_in
from rlrepro.workers.devices import with_devices
from rlrepro.workers.pool import Pool
from rlrepro.workers.supervisor import Failure, call_for

Place = tuple[str, str]  # an arm and a task
WORKING = "the working folder"
_UNTRACKED = TrackingSettings(wandb="disabled", tensorboard=False)


@contextmanager
def running(label: str) -> Iterator[None]:
    try:
        yield
    except (InputError, RunError) as error:
        raise RevisionError(f"{label} cannot run: {error}") from error


class Side:
    """It writes only to the store."""

    def __init__(self, label: str, plan: Plan, out: Path, pool: Pool) -> None:
        self.label, self._out, self._pool = label, out, pool
        commit = plan.every_arm()[0].settings.revision
        self.root, plan = folder_at(commit), with_devices(plan, out)
        results = Folders(self.root / (Path() if commit and out.anchor else out), plan.name).results
        # An upgrade may be the very change, so only the old side keeps what other libraries made.
        self.recorded = {
            place: kept
            for place, kept in recorded(plan, results).items()
            if commit or not kept.libraries
        }
        take_back(Folders(out, plan.name))
        experiment = plan.experiment.model_copy(update={"tracking": _UNTRACKED})
        name = f"{plan.name}@{commit[:10] if commit else 'working'}"
        self.plan = replace(plan, name=name, experiment=experiment)
        self.arms = {(arm.name, arm.task): arm for arm in plan.every_arm()}
        self.unwatched = False  # whether a run has no list of its reads
        self._outcomes = {
            (RunId(*place, seed), False): outcome
            for place, kept in self.recorded.items()
            for seed, outcome in kept.outcomes.items()
        }

    def outcomes(
        self, wanted: dict[Place, Sequence[int]], testers: dict[Place, Arm] | None = None
    ) -> dict[Place, list[Outcome]]:
        """Of these seeds. An arm that has a tester is tested with its settings and code."""
        testers = testers or {}
        keys = {p: [(RunId(*p, seed), p in testers) for seed in wanted[p]] for p in wanted}
        if lacking := [run for own in keys.values() for run in own if run not in self._outcomes]:
            with running(self.label):
                self._run((run for run, _ in lacking), testers)
        return {place: [self._outcomes[key] for key in own] for place, own in keys.items()}

    def _run(self, runs: Iterable[RunId], testers: dict[Place, Arm]) -> None:
        jobs = [job for run in runs for job in jobs_of_arm(self.arms[run[:2]], (run.seed,))]
        folders = fill_store(self.plan, self._out, jobs, self._pool)
        self.unwatched |= any("reads" not in (record_in(f) or ()) for f in folders.values())
        arms = self.arms | testers
        tasks = {t: {n: arms[n, t] for n in own} for t, own in self.plan.tasks.items()}
        scorer = Scorer(replace(self.plan, tasks=tasks), self._pool, state_folder(self._out))
        tested = [replace(job, settings=arms[job.id[:2]].settings) for job in jobs]
        scorer.score(tested, [folders[job.key] for job in jobs])
        for run, tables in scorer.tables.items():
            self._outcomes[run, run[:2] in testers] = Outcome.of(
                tables, tables["reads"][0]["reads"]
            )

    def survey(self, place: Place) -> Survey | None:
        """None if only a command can make the environment."""
        settings = self.arms[place].settings
        call = call_for(settings, "rlrepro.results.survey:survey", settings)
        [(_, found)] = self._pool.run([call])
        if isinstance(found, Failure) and not settings.has_own_score:
            raise RevisionError(f"{self.label} cannot run: with random actions, {found.message}")
        return found if isinstance(found, Survey) else None
