"""Finds the source of each `agent.init_from`, and checks that the arm can go on from it."""

import json
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.agent_settings import ALGORITHMS, InitFrom, LearnerSettings
from rlrepro.experiments.plan import Arm, Plan, Start
from rlrepro.experiments.settings import Settings
from rlrepro.experiments.sources import Source, files_of_model, statistics_file
from rlrepro.files import read_json_object
from rlrepro.planning.checks import Probe, at, place_of

_SAME_POLICY = {"ppo", "a2c"}


def with_starts(plan: Plan, planned: Callable[[Path], Plan], within: Plan | None = None) -> Plan:
    """`planned` plans another file. A search passes as `within` the plan that has the arms."""
    probe, done, others = Probe(), dict[tuple[str, str], Arm](), cache(planned)

    def linked(arm: Arm, waiting: tuple[Arm, ...] = ()) -> Arm:
        place, asked = (arm.name, arm.task), arm.settings.init_from
        if asked is None or place in done:
            return done.get(place, arm)
        if arm in waiting:
            ring = " -> ".join(one.name for one in (*waiting[waiting.index(arm) :], arm))
            raise InputError(
                f"arms.{arm.name}.agent.init_from: the arms start from each other ({ring}); "
                "give the first `init_from: null`"
            )
        with at(f"{place_of(arm.name, arm.task)}: agent.init_from: "):
            if arm.settings.revision:
                raise InputError("an arm with a `revision` cannot start from a model; remove one")
            if asked.model:
                done[place] = _from_model(arm, asked)
                return done[place]
            file = _experiment_file(asked, plan.file)
            other = others(file) if file else within
            source = _source(asked, other or plan, arm.task)
            if source.settings.revision:
                raise InputError(f"no arm can start from {source.name}, which has a `revision`")
            if file and other and source.name in other.tunings:
                raise InputError(
                    f"{source.name} is tuned in another file; bring it into this one, or write its "
                    "winner's values in the place of its `tune`"
                )
            _check_fit(arm.settings, source.settings, asked, probe)
        source = source if other else linked(source, (*waiting, arm))
        traits = {"steps_before": (source.settings.steps or 0) + _steps_before(source)}
        done[place] = replace(arm, start=Start(source, other), traits=arm.traits | traits)
        return done[place]

    tasks = {task: {n: linked(arm) for n, arm in arms.items()} for task, arms in plan.tasks.items()}
    return replace(plan, tasks=tasks)


def _steps_before(arm: Arm) -> int:
    return int(arm.traits.get("steps_before", 0))


def _experiment_file(asked: InitFrom, own: Path) -> Path | None:
    if asked.experiment is None:
        return None
    beside = (own.parent / f"{asked.experiment}{suffix}" for suffix in ("", ".yaml", ".yml"))
    for file in (Path(asked.experiment), *beside):
        if file.is_file():
            return None if file.resolve() == own.resolve() else file
    names = (file.stem for file in own.parent.glob("[!.]*.y*ml"))
    raise InputError(
        f"there is no experiment {asked.experiment!r}; {suggestion(asked.experiment, names)}"
    )


def _source(asked: InitFrom, plan: Plan, own_task: str) -> Arm:
    task = asked.task or (own_task if plan.experiment.tasks else "")
    if task not in plan.tasks:
        problem = f"has no task {task!r}" if task else "has tasks, so name one under `task`"
        raise InputError(f"{plan.file} {problem}; {suggestion(task, plan.experiment.tasks)}")
    arms = plan.tasks[task]
    learners = [n for n, arm in arms.items() if isinstance(arm.settings.agent, LearnerSettings)]
    name = asked.arm or (learners[0] if len(learners) == 1 else "")
    if name not in arms:
        problem = f"has no arm {name!r}" if name else "has no single arm that learns, so name one"
        raise InputError(f"{plan.file} {problem}; {suggestion(name, learners)}")
    if name not in learners:
        kind = arms[name].settings.agent.algorithm
        raise InputError(f"arm {name} has `algorithm: {kind}`, and so no model to go on from")
    return arms[name]


def _check_algorithm(own: str, source: str, optimizer: bool) -> None:
    """Other classes are compared when their models are built."""
    pair = {own, source}
    if len(pair) == 2 and pair <= ALGORITHMS.keys() and (optimizer or pair != _SAME_POLICY):
        fix = "leave out `optimizer`" if pair == _SAME_POLICY else f"write algorithm: {source}"
        raise InputError(f"the source was trained with {source}, and this arm uses {own}; {fix}")


def _check_normalization(settings: Settings, normalised: bool) -> None:
    if settings.normalize.observations != normalised:
        seen, fix = ("normalised", "true") if normalised else ("raw", "false")
        raise InputError(
            f"the source was trained on {seen} observations, and its weights suit no others; "
            f"write normalize.observations: {fix}"
        )


def _check_fit(settings: Settings, source: Settings, asked: InitFrom, probe: Probe) -> None:
    agent, theirs = settings.agent, source.agent
    assert isinstance(agent, LearnerSettings) and isinstance(theirs, LearnerSettings)
    _check_algorithm(agent.algorithm, theirs.algorithm, asked.optimizer)
    _check_normalization(settings, source.normalize.observations)
    if asked.checkpoint == "best" and not source.evaluation.validation_episodes:
        raise InputError("the source is never validated, so it has no best model; write final")
    own, given = probe.facts(settings.env).spaces, probe.facts(source.env).spaces
    seen, trained = own.agent_observations, given.agent_observations
    if type(seen) is not type(trained) or seen.shape != trained.shape:
        raise InputError(f"the source observes {trained}, and this arm {seen}; keep the spaces")
    if own.agent_actions != given.agent_actions:
        raise InputError(
            f"the source acts in {given.actions}, and this arm in {own.actions}; keep the spaces"
        )
    # A key that only one of them writes may hold the default. Building the models tells.
    for key in ("net_arch", "activation_fn"):
        values = [one.policy_kwargs.get(key) for one in (theirs, agent)]
        if None not in values and type(values[0]) is type(values[1]) and values[0] != values[1]:
            raise InputError(
                f"the source has policy_kwargs.{key} {values[0]}, and this arm {values[1]}; "
                "keep the source's networks"
            )


def _from_model(arm: Arm, asked: InitFrom) -> Arm:
    settings, model = arm.settings, Path(asked.model or "")
    for file in (model, *map(Path, filter(None, [asked.normalization]))):
        if not file.is_file():
            fix = "name the model.zip in it" if file.is_dir() else "name it from the working folder"
            raise InputError(f"{file} is not a file; {fix}")
    try:
        with zipfile.ZipFile(model) as archive:
            steps = int(json.loads(archive.read("data"))["num_timesteps"])
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError):
        raise InputError(f"{model} is not a model that Stable-Baselines3 saved") from None
    if described := read_json_object(model.with_name("policy.json")):
        _check_algorithm(settings.agent.algorithm, described["algorithm"], asked.optimizer)
    if statistics_file(asked) is None:
        if not described and settings.normalize.observations:
            raise InputError(
                f"this arm normalises observations, and {model} comes without statistics; name its "
                "saved VecNormalize under `normalization`, or write normalize.observations: false"
            )
        _check_normalization(settings, bool(described and described["normalization"]["parts"]))
    steps += read_json_object(model.with_name("run.json")).get("steps_before", 0)
    sources = {file.as_posix(): Source.read(file) for file in files_of_model(asked)}
    traits = arm.traits | {"steps_before": steps}
    return replace(arm, sources=dict(sorted((arm.sources | sources).items())), traits=traits)
