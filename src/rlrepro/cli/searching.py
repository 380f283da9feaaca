"""Running searches, for `train`, `tune` and `verify`. Their trials are ordinary runs.

A search keeps no state of its own. After a kill it starts again, finds its earlier trials in the
store, and so makes the same proposals until it reaches new ground.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from rlrepro.cli.filling import RefusedError
from rlrepro.errors import InputError, RunError
from rlrepro.experiments.plan import Arm, Plan
from rlrepro.experiments.schema import Reference
from rlrepro.experiments.tuning import START, Trial, Tuning, Tunings, Values, ranked
from rlrepro.files import read_versioned
from rlrepro.formatting import count, number, on_task, written
from rlrepro.planning.planner import Variants
from rlrepro.planning.search import Searcher, TrialRun, scored
from rlrepro.planning.tuning import tried, with_winners
from rlrepro.store.keys import Job, jobs_of_arm
from rlrepro.tracking.rounds import Round, Standing
from rlrepro.training.reads import lists
from rlrepro.workers.devices import with_devices
from rlrepro.workers.lineage import line_of

log = logging.getLogger(__name__)
LEADERS = 5  # trials of each search that the dashboard lists
# Trains a round's jobs, and gives each one's folder by its key.
Train = Callable[[Plan, list[Job], Round], dict[str, Path]]


@dataclass
class _Search:
    """Of one arm, on all its tasks or on one."""

    arm: str
    part: str
    tuning: Tuning
    searcher: Searcher
    prefix: str  # of its trials' names as arms

    def label(self, trial: str) -> str:
        return on_task(self.prefix + trial, self.part)


@dataclass
class Searches:
    """Runs the searches of a file side by side, as the experiment NAME-search."""

    plan: Plan
    out: Path
    train: Train
    runs: dict[str, list[TrialRun]] = field(default_factory=dict)  # by the trial's label
    last: Round | None = None  # as it stands once the searches are over

    @property
    def of_trials(self) -> Plan:
        claimless = self.plan.experiment.model_copy(update={"hypotheses": (), "targets": ()})
        return replace(self.plan, name=f"{self.plan.name}-search", experiment=claimless, tunings={})

    @property
    def reads(self) -> lists.Reads:
        folders = sorted({run.folder for runs in self.runs.values() for run in runs})
        return lists.united(read_versioned(f / "run.json").get("reads", {}) for f in folders)

    def scales(self, tuning: Tuning) -> dict[str, Reference | None]:
        """By task, and empty if the search takes scores as they are measured."""
        tasks = self.plan.experiment.tasks if tuning.scaled else {}
        return {name: task.reference for name, task in tasks.items()}

    def of_tuned_arms(self) -> dict[str, Tuning]:
        """An arm that starts from a tuned one is searched after it."""
        asked, found = self.plan.tunings, dict[str, Tuning]()
        while waiting := [arm for arm in asked if arm not in found]:
            ready = {arm: asked[arm] for arm in waiting if self._sources(arm).isdisjoint(waiting)}
            if not ready:
                raise InputError(
                    f"{self.plan.file}: tuned arms start from each other; keep one way"
                )
            found |= self.run(ready, with_winners(self.plan, found) if found else self.plan)
        return {arm: found[arm] for arm in asked}

    def _sources(self, name: str) -> set[str]:
        firsts = (jobs_of_arm(arms[name], (0,))[0] for arms in self.plan.tasks.values())
        return {job.id.arm for first in firsts for job in line_of(first)} - {name}

    def run(self, tunings: Tunings, within: Plan, with_start: bool = False) -> dict[str, Tuning]:
        """`within` has the arms that the trials may start from."""
        variants = Variants(within)
        searches = [
            _Search(arm, part, of, Searcher(of.search, with_start), "" if with_start else f"{arm}-")
            for arm, of in tunings.items()
            for part in of.parts
        ]
        while going := [search for search in searches if not search.searcher.is_over]:
            self._take_round(going, variants, _round(searches))
        self.last = _round(searches)
        return {
            arm: replace(of, trials={s.part: s.searcher.trials for s in searches if s.arm == arm})
            for arm, of in tunings.items()
        }

    def _take_round(self, searches: list[_Search], variants: Variants, now: Round) -> None:
        asked = [search.searcher.ask() for search in searches]
        arms: dict[str, list[Arm]] = {}
        seeds, values, refused = {}, {}, {}
        for search, (batch, seed_count) in zip(searches, asked, strict=True):
            for name in batch:
                label, tasks = search.label(name), search.tuning.parts[search.part]
                seeds[label], values[label] = search.tuning.seeds[:seed_count], batch[name]
                try:
                    own = tried(variants, search.arm, tasks, batch[name]).values()
                    arms[label] = [replace(arm, name=search.prefix + name) for arm in own]
                except InputError as error:  # values that are each valid, but not together
                    refused[label] = str(error)
        try:
            refused |= self._train(arms, seeds, now)
        except RunError as error:
            # Scoring it as a failure would let a crash or a full disk steer the search.
            tried_now = "".join(f"\n  {n}: {in_words(values[n])}" for n in arms if values[n])
            advice = f"If a trial's values are the cause, narrow the space. They were:{tried_now}"
            raise RunError(f"{error}\n{advice}") from None
        for search, (batch, _) in zip(searches, asked, strict=True):
            _tell(search, list(self._scored(search, batch, refused)))

    def _train(
        self, arms: dict[str, list[Arm]], seeds: dict[str, tuple[int, ...]], now: Round
    ) -> dict[str, str]:
        """All by the trial's label. It gives the reason for each that workers cannot build."""
        tasks: dict[str, dict[str, Arm]] = {}
        for arm in (arm for own in arms.values() for arm in own):
            tasks.setdefault(arm.task, {})[arm.name] = arm
        plan = with_devices(replace(self.of_trials, tasks=tasks), self.out)
        jobs = {
            label: [j for a in own for j in jobs_of_arm(plan.arm(a.name, a.task), seeds[label])]
            for label, own in arms.items()
        }
        try:
            folders = self.train(plan, [*chain(*jobs.values())], now) if jobs else {}
        except RefusedError as error:
            reasons = {run[:2]: reason for run, reason in error.reasons.items()}
            places = ((label, job.id[:2]) for label, own in jobs.items() for job in own)
            if not (refused := {label: reasons[p] for label, p in places if p in reasons}):
                raise  # the fault is in an arm that they start from
            others = {label: own for label, own in arms.items() if label not in refused}
            return refused | self._train(others, seeds, now)
        for label, own in jobs.items():
            self.runs[label] = [TrialRun(job.id, folders[job.key], job.settings) for job in own]
        return {}

    def _scored(
        self, search: _Search, batch: dict[str, Values], refused: dict[str, str]
    ) -> Iterator[Trial]:
        scales = self.scales(search.tuning)
        for name, values in batch.items():
            if (label := search.label(name)) in refused:
                yield Trial(name, values, note=f"not trained: {refused[label]}")
            else:
                yield scored(name, values, self.runs[label], search.tuning.search.metric, scales)


def in_words(values: Values) -> str:
    return ", ".join(f"{key}={written(value)}" for key, value in values.items())


def _tell(search: _Search, done: list[Trial]) -> None:
    searcher, asked = search.searcher, search.tuning.search
    searcher.tell(done)
    for trial in done:
        score = number(trial.score) + f" ({trial.note})" * bool(trial.note)
        log.info("  %s: %s; %s", search.label(trial.name), score, in_words(trial.values))
    if order := ranked(searcher.trials, asked):
        leader = search.label(order[0].name)
        log.info("%d of %d trials done; %s leads.", searcher.proposed, searcher.size, leader)
    elif searcher.is_over:
        raise RunError(
            f"no trial of {on_task(search.arm, search.part)} has a validation {asked.metric}; "
            f"of the last it is noted: {done[-1].note}"
        )


def _round(searches: list[_Search]) -> Round:
    """The one that comes next, with each search's best trials and its starting one."""
    standings = [
        Standing(
            search.label(trial.name),
            f"validation {search.tuning.search.metric} {number(trial.score)}; "
            + (in_words(trial.values) or "as written"),
        )
        for search in searches
        for place, trial in enumerate(ranked(search.searcher.trials, search.tuning.search))
        if place < max(1, LEADERS // len(searches)) or trial.name == START
    ]
    searchers = [search.searcher for search in searches]
    rounds, done = max(len(s.rounds) for s in searchers), max(s.rounds_done for s in searchers)
    outlook = "No more trials follow."
    if left := sum(searcher.trials_to_follow for searcher in searchers):
        outlook = f"{count(left, 'more trial')} will follow."
    elif done + 1 < rounds:
        outlook = "The best trials go on to further seeds."
    return Round(f"batch {min(done + 1, rounds)} of {rounds}", outlook, standings, done < rounds)
