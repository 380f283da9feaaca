"""From an experiment file to a plan: each arm's engine, and all that its runs depend on."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from rlrepro.analysis.claim_checks import check_claims
from rlrepro.errors import InputError
from rlrepro.experiments.agent_settings import LearnerSettings
from rlrepro.experiments.arms import (
    resolve_arm,
    resolve_tasks,
    revisions_of,
    tunings_of,
    written_arms,
)
from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.composition import Presets
from rlrepro.experiments.imports import source_of
from rlrepro.experiments.plan import Arm, Plan
from rlrepro.experiments.reading import name_of, read_experiment
from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.settings import EnvSettings, Settings
from rlrepro.experiments.sources import Source, env_paths, training_paths
from rlrepro.experiments.tuning import Tunings, Values
from rlrepro.planning import checks
from rlrepro.planning.checks import at, refuse_words_for_switches, under
from rlrepro.planning.dependencies import Tracer, versions
from rlrepro.planning.engines import (
    advice,
    check_pixels,
    check_replay,
    rehearsal_for,
    settled,
    warnings_for,
)
from rlrepro.planning.presets import origin_of
from rlrepro.planning.programs import check_told_the_task, folder_advice, program_of
from rlrepro.planning.revisions import arm_at, planned_at, require_same_harness
from rlrepro.planning.starts import with_starts
from rlrepro.planning.versions import of_testing, of_training
from rlrepro.results.description import OPEN
from rlrepro.training.engines.table import ENGINES
from rlrepro.training.environments.compiled import check_simulator, simulator_advice
from rlrepro.training.simulators import catalogue
from rlrepro.workers.devices import with_devices

_EVERY_RUNS_LIBRARIES = ("gymnasium", "numpy")


class _Planner:
    """Probes each environment and reads each file once, however many arms share it."""

    def __init__(self, experiment: Experiment) -> None:
        self.probe, self._experiment = checks.Probe(), experiment
        self._tracer, self._read = Tracer(), cache(Source.read)

    def arm_on_each_task(self, name: str, written: dict[str, Settings]) -> dict[str, Arm]:
        """An arm never mixes engines, so one task that needs the stock engine decides for all."""
        check_told_the_task(name, written)
        arms = {}
        for task, settings in written.items():
            planned = self._command if isinstance(settings.agent, CommandSettings) else self._arm
            arms[task] = planned(name, task, settings)
        engines = {task: getattr(arm.settings.agent, "engine", "") for task, arm in arms.items()}
        if stock := next((task for task in arms if engines[task] == "sb3"), None):
            for task in (task for task in arms if engines[task] == "fused"):
                if "agent.engine" not in arms[task].settled:
                    raise InputError(
                        f"arms.{name}: it has the fused engine on task {task} and the stock one "
                        f"on task {stock}; write engine: sb3 or auto for both"
                    )
                why = f"the arm has it on task {stock}, and never mixes engines"
                arms[task] = self._arm(name, task, written[task], stock_because=why)
        return arms

    @property
    def _scoring(self) -> tuple[str, ...]:
        return *self._experiment.scores, *self._experiment.joined

    def _arm(self, name: str, task: str, written: Settings, stock_because: str = "") -> Arm:
        where = checks.place_of(name, task)
        with under(self._experiment, name, task, "env"):
            facts = self.probe.facts(written.env)
        agent: Any = written.agent
        reason, evaluation = "", written.evaluation
        if isinstance(agent, LearnerSettings):
            with under(self._experiment, name, task, "agent"):
                asked = agent.model_copy(update={"engine": "sb3"}) if stock_because else agent
                agent, reason = settled(asked, facts.spaces, bool(facts.varying))
                check_pixels(agent, facts.spaces)
                check_replay(written, facts)
        if evaluation.threshold is None and facts.threshold is not None:
            evaluation = evaluation.model_copy(update={"threshold": float(facts.threshold)})
        settings = written.model_copy(update={"agent": agent, "evaluation": evaluation})
        checks.check_other_envs(settings, facts, self.probe, where)
        checks.check_training_metrics(settings, self.probe, where)

        trained = (*training_paths(settings), *self._classes(settings.env, settings.validation_env))
        tested = (*env_paths(settings.test_env), *self._classes(settings.test_env))
        engine = ENGINES[agent.engine].libraries if isinstance(agent, LearnerSettings) else ()
        engine += catalogue.LIBRARIES if settings.uses_compiled_simulator else ()
        with at(f"{where}: "):
            check_simulator(settings)
            refuse_words_for_switches(settings, self.probe)
            sources, libraries = self._depends_on(trained, self._experiment.inputs, engine)
            test_sources, test_libraries = self._depends_on((*tested, *self._scoring))
        return Arm(
            name,
            task,
            settings,
            engine_reason=stock_because or reason,
            import_paths=trained,
            sources=sources,
            libraries=libraries,
            test_sources=test_sources,
            test_libraries=test_libraries,
            settled=tuple(key for key in OPEN if _is_open(written, key)),
            advice=(
                *warnings_for(settings, facts),
                *advice(agent, facts.spaces),
                *simulator_advice(settings, facts),
            ),
            behaviour=of_training(settings, self.probe, self._tracer),
            test_behaviour=of_testing(settings, self.probe),
            rehearsal=rehearsal_for(settings, facts, (*trained, *tested)),
        )

    def _command(self, name: str, task: str, written: Settings) -> Arm:
        """A program that is taken at its word may train in a world that Gymnasium cannot make."""
        agent = written.agent
        assert isinstance(agent, CommandSettings)
        with under(self._experiment, name, task, "agent"):
            program = program_of(written)
        try:
            arm = self._arm(name, task, written)
        except InputError as error:
            if agent.load:
                raise
            own = self._depends_on((), self._experiment.inputs)
            tested = self._depends_on(self._scoring)
            note = f"Only its program makes the environment, since rlrepro cannot: {error}"
            arm = Arm(name, task, written, "", (), *own, *tested, advice=(note,))
        sources = {n: self._read(f, frozenset([f])) for n, f in program.code.modules.items()}
        sources |= {Path(file).as_posix(): self._read(Path(file)) for file in program.files}
        with at(f"arms.{name}: agent.load: "):
            loader, its_libraries = self._depends_on(filter(None, [agent.load]))
        return replace(
            arm,
            advice=(*arm.advice, *folder_advice(agent)),
            sources=dict(sorted((arm.sources | sources).items())),
            libraries=versions({*arm.libraries, *program.code.libraries}),
            trainer_libraries=program.elsewhere,
            rehearsal="code" if agent.load else "",
            test_sources=arm.test_sources | loader,
            test_libraries=arm.test_libraries | its_libraries,
            traits={"steps": written.steps} if "steps" in agent.placeholders else {},
        )

    def _classes(self, *envs: EnvSettings) -> list[str]:
        facts = map(self.probe.facts, envs)
        return [path for known in facts for path in (known.entry_point, *known.functions) if path]

    def _depends_on(
        self, paths: Iterable[str], inputs: Iterable[str] = (), libraries: Iterable[str] = ()
    ) -> tuple[dict[str, Source], dict[str, str]]:
        traced = self._tracer.trace(paths)
        sources = {name: self._read(f, frozenset([f])) for name, f in traced.modules.items()}
        for path in map(Path, inputs):
            inside = (f for f in traced.modules.values() if f.is_relative_to(path.resolve()))
            sources[path.as_posix()] = self._read(path, frozenset(inside))
        names = {*_EVERY_RUNS_LIBRARIES, *libraries, *traced.libraries, *self._experiment.libraries}
        return dict(sorted(sources.items())), versions(names)


def arm_here(experiment: Experiment, name: str, written: dict[str, Settings]) -> dict[str, Arm]:
    """One arm on each task, checked with the code that this process imports."""
    planner = _Planner(experiment)
    _check_inputs(experiment)
    arms = planner.arm_on_each_task(name, written)
    tasks, commit = {t: {name: a} for t, a in arms.items()}, next(iter(written.values())).revision
    checks.check_claimed_metrics(experiment, tasks, planner.probe, commit)
    return arms


def _arm_at_revision(
    experiment: Experiment, name: str, written: dict[str, Settings], revision: str
) -> dict[str, Arm]:
    commit = str(next(iter(written.values())).revision)
    with at(f"at {revision}: "):
        require_same_harness(commit)
        arms = planned_at(commit, f"{__name__}:arm_here", experiment, name, written)
        return {
            task: replace(arm_at(commit, arm), traits=arm.traits | {"revision": revision})
            for task, arm in arms.items()
        }


def _on_stock_engine(written: Settings) -> Settings:
    return written.model_copy(update={"agent": written.agent.model_copy(update={"engine": "sb3"})})


def _is_open(written: Settings, key: str) -> bool:
    part, name = key.split(".")
    return bool(getattr(getattr(written, part), name, "absent") == OPEN[key])


def _check_inputs(experiment: Experiment) -> None:
    for path in map(Path, experiment.inputs):
        if not path.exists():
            raise InputError(f"inputs: {path} does not exist; name it from the working folder")
        if path.resolve() in (Path.cwd(), *Path.cwd().parents):
            raise InputError(f"inputs: {path} holds the outputs too; name what runs read")


def plan_of(
    experiment: Experiment,
    file: Path,
    overrides: Sequence[str] = (),
    name: str | None = None,
    *,
    stock: Collection[str] = (),
    waiting: tuple[Path, ...] = (),
    commits: Mapping[str, str] | None = None,
    tuned: Tunings | None = None,
) -> Plan:
    """Its name is by default the file's. The `stock` arms take that engine in the place of `auto`.

    `waiting` has the files whose arms start from this one's. `commits` pins the arms' revisions.
    `tuned` has the searches that have run. Any other arm with `tune` is planned as it is written.
    """
    asked, presets = tunings_of(experiment, file), Presets()
    tunings = {name: (tuned or {}).get(name, tuning) for name, tuning in asked.items()}
    resolved = resolve_tasks(experiment, file, presets, commits, tunings)
    planner, entries = _Planner(experiment), written_arms(experiment, file)
    revisions = revisions_of(experiment, file)
    tasks: checks.Tasks = {task: {} for task in resolved}
    with at(f"{file}: "):
        _check_inputs(experiment)
        check_claims(experiment, resolved)
        for arm_name in next(iter(resolved.values())):
            written = {task: arms[arm_name] for task, arms in resolved.items()}
            if arm_name in stock:
                written = {task: _on_stock_engine(settings) for task, settings in written.items()}
            if revision := revisions.get(arm_name):
                on_tasks = _arm_at_revision(experiment, arm_name, written, revision)
            else:
                on_tasks = planner.arm_on_each_task(arm_name, written)
            for task, arm in on_tasks.items():
                origin = origin_of(arm, entries[arm_name], tunings, presets.by_arm[arm_name, task])
                tasks[task][arm_name] = replace(arm, traits=arm.traits | origin)
        checks.check_distinct(tasks, tunings)
        checks.check_claimed_metrics(experiment, tasks, planner.probe)
        with at("report.sections: "):
            for path in experiment.report.sections:
                source_of(path)
        plan = Plan(name or name_of(file), file, tuple(overrides), experiment, tasks, tunings)
        return with_starts(plan, partial(_source_plan, file, waiting))


def _source_plan(file: Path, waiting: tuple[Path, ...], other: Path) -> Plan:
    if other.resolve() in waiting:
        raise InputError(f"{other} and {file} start from each other; keep one direction")
    return plan_of(read_experiment(other), other, waiting=(*waiting, file.resolve()))


class Variants:
    """Plans the arms of `plan` with other values, as a search tries them."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self._planner, self._presets = plan, _Planner(plan.experiment), Presets()
        self.probe, self._written = self._planner.probe, written_arms(plan.experiment, plan.file)
        self._sources = cache(partial(_source_plan, plan.file, ()))

    def settings(self, name: str, task: str, values: Values) -> Settings:
        """Without what planning fills in."""
        experiment, file = self.plan.experiment, self.plan.file
        return resolve_arm(experiment, file, self._written[name], task, self._presets, values)

    def of(self, name: str, tasks: Iterable[str], values: Values) -> dict[str, Arm]:
        written = {task: self.settings(name, task, values) for task in tasks}
        arms = self._planner.arm_on_each_task(name, written)
        alone = replace(self.plan, tasks={task: {name: arm} for task, arm in arms.items()})
        return {a.task: a for a in with_starts(alone, self._sources, self.plan).every_arm()}


def make_plan(
    file: Path,
    overrides: Sequence[str] = (),
    out: Path = Path(),
    commits: Mapping[str, str] | None = None,
) -> Plan:
    """The plan of a file, ready to be trained or tested on this machine."""
    return with_devices(
        plan_of(read_experiment(file, overrides), file, overrides, commits=commits), out
    )
