"""`rlrepro tune`: a search whose trials are ordinary runs in the store.

The search keeps no state of its own. After a kill it starts again, finds its earlier trials in the
store, and so makes the same proposals until it reaches new ground.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from rlrepro import outputs
from rlrepro.cli.filling import Rounds
from rlrepro.errors import InputError, RunError, suggestion
from rlrepro.experiments.arms import resolve_tasks
from rlrepro.experiments.claims import Target
from rlrepro.experiments.composition import OWN
from rlrepro.experiments.metrics import METRICS
from rlrepro.experiments.plan import Plan, state_folder
from rlrepro.experiments.reading import assigned, name_of, read_experiment
from rlrepro.experiments.schema import MAX_RUNS, Experiment, Search, Task
from rlrepro.files import write_atomically
from rlrepro.formatting import number
from rlrepro.migrations import runs as migration
from rlrepro.planning.planner import plan_of
from rlrepro.planning.search import (
    START,
    Proposer,
    Trial,
    TrialRun,
    Values,
    check_replaceable,
    preset_text,
    ranked,
    scored,
    search_seeds,
    value_at,
)
from rlrepro.reports.regenerating import regenerating_command
from rlrepro.reports.search import (
    CAUTION,
    FILES,
    winner_in_words,
    write_search,
    written,
    written_before,
)
from rlrepro.results.loading import shared_settings
from rlrepro.store.keys import Job, jobs_of
from rlrepro.tracking.activity import at_work
from rlrepro.tracking.rounds import Round, announce, of_search
from rlrepro.workers.devices import with_devices
from rlrepro.workers.pool import Pool, open_pool

log = logging.getLogger(__name__)
LEADERS = 5  # trials that the dashboard lists


@dataclass(frozen=True)
class Setup:
    file: Path
    search: Search
    experiment: Experiment  # with the search's seeds, and no base or claims
    starts: dict[str, dict[str, Any]]  # by task, the starting arm's settings with `base` merged in
    out: Path
    whole: Plan  # of the file, which has any arm that the trials start from

    def settings(self, values: Values) -> dict[str, dict[str, Any]]:
        by_task = dict(self.starts)
        for task, (key, value) in product(by_task, values.items()):
            try:
                by_task[task] = assigned(by_task[task], key, value)
            except ValueError as error:
                raise InputError(str(error)) from None
        return by_task

    def plan(self, name: str, values: Values, metric: str | None = None) -> Plan:
        """A plan with this one trial as its arm, checked like any other."""
        by_task = self.settings(values)
        targets = [
            Target(arm=name, metric=metric, at_least=0, task=t or None) for t in by_task if metric
        ]
        arm = {"tasks": by_task} if self.experiment.tasks else by_task[""]
        experiment = self.experiment.model_copy(update={"arms": {name: arm}, "targets": targets})
        try:
            label = f"{name_of(self.file)}-search"
            plan = plan_of(experiment, self.file, (), label, within=self.whole)
        except InputError as error:  # it names a place that the user's file does not have
            reason = str(error).removeprefix(f"{self.file}: ")
            place = rf"^(arms\.{name}(\.tasks\.[^.]+)?(\.|: | )|base\.|targets\.\d+\.metric: )"
            raise InputError(re.sub(place, "", reason)) from None
        return with_devices(plan, self.out)


def _searched_tasks(experiment: Experiment, search: Search, file: Path) -> dict[str, Task]:
    """With their references alone, since each trial brings its whole settings."""
    if search.task is not None and search.task not in experiment.tasks:
        advice = suggestion(search.task, experiment.tasks)
        raise InputError(f"{file}: search.task: unknown task {search.task!r}; {advice}")
    names = [search.task] if search.task else list(experiment.tasks)
    in_returns = search.metric in METRICS and METRICS[search.metric].in_returns
    scaled = in_returns and len(names) > 1
    for name in (name for name in names if scaled and experiment.tasks[name].reference is None):
        raise InputError(
            f"{file}: search: returns of different tasks cannot be averaged; "
            f"give tasks.{name} a `reference`, or name one task under search.task"
        )
    return {n: Task(reference=experiment.tasks[n].reference if scaled else None) for n in names}


def _setup(file: Path, overrides: Sequence[str], out: Path) -> Setup:
    experiment = read_experiment(file, overrides)
    if (search := experiment.search) is None:
        raise InputError(
            f"{file}: there is no `search`; add one, such as "
            "search: {space: {agent.gamma: {low: 0.9, high: 0.999}}}"
        )
    whole = plan_of(experiment, file, overrides)  # names a fault where it is
    names = whole.arm_names
    arm, tasks = search.arm or names[0], _searched_tasks(experiment, search, file)
    if arm not in names:
        raise InputError(f"{file}: search.arm: unknown arm {arm!r}; {suggestion(arm, names)}")
    resolved = resolve_tasks(experiment, file)
    starts = {task: resolved[task][arm] for task in tasks or [""]}
    if any(start.revision for start in starts.values()):
        raise InputError(f"{file}: search.arm: {arm!r} has a `revision`; name an arm without one")
    if not all(start.learns for start in starts.values()):
        raise InputError(f"{file}: search.arm: {arm!r} does not learn; name an arm that does")
    if not all(start.evaluation.validation_episodes for start in starts.values()):
        raise InputError(
            f"{file}: search: it scores validation episodes; "
            "raise evaluation.validation_episodes above 0"
        )
    if search.trials * search.seeds * len(starts) > MAX_RUNS:
        raise InputError(f"{file}: search: the limit is {MAX_RUNS:,} runs; use fewer trials")
    own = {"seeds": search_seeds(search, experiment.seed_list), "tasks": tasks}
    bare = experiment.model_copy(update=own | {"base": {}, "hypotheses": (), "scores": ()})
    written = {task: s.model_dump(mode="json", exclude_unset=True) for task, s in starts.items()}
    return Setup(file, search, bare, written, out, whole)


def _check_space(setup: Setup) -> None:
    """Each end of each range, and each choice, must suit the starting arm."""
    where, search = f"{setup.file}: search", setup.search
    try:
        if search.metric in METRICS and (reason := METRICS[search.metric].why_not_searched):
            raise InputError(reason)
        setup.plan(START, {}, search.metric)
    except InputError as error:
        raise InputError(f"{where}.metric: {error}") from None
    for key, span in search.space.items():
        if key == "env.id" or key.partition(".")[0] in ("evaluation", "use", "grid"):
            raise InputError(f"{where}.space.{key}: it is not a setting of training; remove it")
        for value in span.choices or (span.low, span.high):
            try:
                setup.plan(START, {key: value})
            except InputError as error:
                reason = str(error).removeprefix(f"{key}: ")
                raise InputError(f"{where}.space.{key}: with {written(value)}: {reason}") from None


def _try(
    setup: Setup, batch: dict[str, Values], pool: Pool, jobs: list[Job], during: Round
) -> list[Trial]:
    """Train and score a batch, and add its runs to `jobs`."""
    plans, trials = {}, {}
    for name, values in batch.items():
        try:
            plans[name] = setup.plan(name, values)
        except InputError as error:  # values that are each valid, but not together
            trials[name] = Trial(name, values, note=f"not trained: {error}")
    if plans:
        tasks = {t: {name: plan.arm(name, t) for name, plan in plans.items()} for t in setup.starts}
        plan = replace(next(iter(plans.values())), tasks=tasks)
        migration.take_over(plan, setup.out, own := jobs_of(plan))
        jobs += own
        try:
            folders = Rounds(setup.out, pool, earlier=jobs[: -len(own)]).fill(plan, own, during)
        except RunError as error:
            # Scoring it as a failure would let a crash or a full disk steer the search.
            tried = "".join(
                f"\n  {name}: {_in_words(batch[name])}" for name in plans if batch[name]
            )
            advice = f"If a trial's values are the cause, narrow search.space. They were:{tried}"
            raise RunError(f"{error}\n{advice}") from None
        references = {name: task.reference for name, task in setup.experiment.tasks.items()}
        for name, trial_plan in plans.items():
            runs = [
                TrialRun(job.id.seed, folders[job.key], job.settings, references.get(job.id.task))
                for job in own
                if job.id.arm == name
            ]
            whole = shared_settings(
                [a.settings.model_dump(mode="json") for a in trial_plan.every_arm()]
            )
            values = batch[name] or {key: value_at(whole, key) for key in setup.search.space}
            trials[name] = scored(name, values, runs, setup.search.metric)
    return [trials[name] for name in batch]


def _in_words(values: Values) -> str:
    return ", ".join(f"{key}={written(value)}" for key, value in values.items())


def _round(trials: list[Trial], search: Search) -> Round:
    """The round that follows `trials`, with the best of them and the starting one."""
    scores = {
        trial.name: f"validation {search.metric} {number(trial.score)}; {_in_words(trial.values)}"
        for place, trial in enumerate(ranked(trials, search))
        if place < LEADERS or trial.name == START
    }
    return of_search(search.trials, search.batch, max(0, len(trials) - 1), scores)


def _search(setup: Setup, pool: Pool) -> list[Trial]:
    proposer, search = Proposer(setup.search), setup.search
    trials: list[Trial] = []
    jobs: list[Job] = []
    while proposals := proposer.ask():
        batch: dict[str, Values] = {} if trials else {START: {}}
        batch |= {f"trial-{n}": values for n, values in enumerate(proposals, len(trials) or 1)}
        done = _try(setup, batch, pool, jobs, _round(trials, search))
        proposer.tell([trial.score for trial in done if trial.name != START])
        trials += done
        for trial in done:
            note = f" ({trial.note})" if trial.note else ""
            log.info(
                "  %s: %s%s; %s", trial.name, number(trial.score), note, _in_words(trial.values)
            )
        if not any(trial.scores for trial in trials):
            raise RunError(f"no trial has a validation {search.metric}; choose another metric")
        best = ranked(trials, search)[0]
        log.info("%d of %d trials done; %s leads.", len(trials) - 1, search.trials, best.name)
    return trials


def tune(
    file: Path,
    overrides: Sequence[str] = (),
    out: Path = Path(),
    workers: int | None = None,
    cluster: str | None = None,
    preset: Path | None = None,
) -> None:
    setup = _setup(file, overrides, out)
    _check_space(setup)
    name, search, home = name_of(file), setup.search, state_folder(out)
    folder, preset = out / "searches" / name, preset or out / OWN / "agent" / f"{name}-tuned.yaml"
    check_replaceable(preset)
    for place in (folder, preset.parent):
        if blocker := next((p for p in (place, *place.parents) if p.is_file()), None):
            raise InputError(f"{blocker} is a file; name a folder")
    outputs.recover(folder, "tune")
    outputs.refuse_foreign(folder, FILES, written_before(folder))
    plan = setup.plan(START, {})
    with (
        at_work(home, plan.name, file, out, ["tune"]),
        open_pool(plan, home, workers, cluster) as pool,
    ):
        trials = _search(setup, pool)
        announce(plan, out, _round(trials, search))
    winner = ranked(trials, search)[0]
    changes = {} if winner.name == START else winner.values
    recipe = shared_settings(list(setup.settings(changes).values()))
    write_atomically(preset, preset_text(recipe, changes))
    command = regenerating_command("tune", file, overrides, out)
    write_search(folder, trials, search, setup.experiment.seed_list, command)
    log.info("%s\n%s", winner_in_words(trials, search), CAUTION)
    log.info("The preset is %s, and the plots are in %s.", preset, folder / "README.md")
