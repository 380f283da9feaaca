"""What can be known to be wrong with an experiment before any training."""

import inspect
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.agent_settings import ImportedSettings, LearnerSettings, ScriptedSettings
from rlrepro.experiments.ambiguity import SWITCH_WORDS
from rlrepro.experiments.claims import Hypothesis, Target, is_joined
from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.imports import imported
from rlrepro.experiments.metrics import FROM_TRAINING, METRICS
from rlrepro.experiments.plan import Arm
from rlrepro.experiments.reading import depth_in
from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.settings import EnvSettings, Settings
from rlrepro.experiments.tuning import Tunings
from rlrepro.files import value_digest
from rlrepro.training.environments.probing import Facts, facts_of, reported_measures

Tasks = dict[str, dict[str, Arm]]
_USUAL_POLICY = "stable_baselines3.common.policies:ActorCriticPolicy"


@contextmanager
def at(prefix: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{prefix}{error}") from error.__cause__


def place_of(arm: str, task: str) -> str:
    """As a message points to an arm in its file."""
    return f"arms.{arm} on task {task}" if task else f"arms.{arm}"


class Probe:
    """Builds each distinct environment once, however many arms share it."""

    def __init__(self) -> None:
        self._facts: dict[str, Facts] = {}
        self._measures: dict[str, set[str] | None] = {}

    def facts(self, env: EnvSettings) -> Facts:
        if (key := env.model_dump_json()) not in self._facts:
            self._facts[key] = facts_of(env)
        return self._facts[key]

    def check_metric(self, metric: str, settings: Settings, env: EnvSettings) -> None:
        if metric in FROM_TRAINING and not settings.learns:
            raise InputError(f"an arm that does not learn has no {metric}; use return")
        has_threshold = settings.evaluation.threshold is not None
        if metric in METRICS and METRICS[metric].needs_threshold and not has_threshold:
            raise InputError("the environment has no threshold; set evaluation.threshold")
        if settings.has_own_score:
            if metric not in METRICS or (metric == "success_rate" and not has_threshold):
                raise InputError(
                    f"the logs of a command do not tell its {metric}; set agent.load, so that it "
                    "plays the test episodes"
                )
            return
        if metric.startswith("info.") or (
            metric in METRICS and (metric != "success_rate" or has_threshold)
        ):
            return
        if (key := env.model_dump_json()) not in self._measures:
            self._measures[key] = reported_measures(env)
        reported = self._measures[key]
        if reported is None or {metric, f"info.{metric}"} & reported:
            return
        if metric == "success_rate":
            raise InputError(
                "success is not defined; set evaluation.threshold, or put is_success in `info`"
            )
        known = {*METRICS, *(name.removeprefix("info.") for name in reported)}
        raise InputError(
            f"unknown metric {metric!r}; {suggestion(metric, known)} "
            f"(write info.{metric} if only some episodes report it)"
        )


@contextmanager
def under(experiment: Experiment, arm: str, task: str, part: str) -> Iterator[None]:
    """Points a message that starts at a key under `part` to where that key was written."""
    try:
        yield
    except InputError as error:
        own = experiment.arms.get(arm, {"use": "a grid"}) or {}
        layers = {
            f"arms.{arm}.tasks.{task}": (own.get("tasks") or {}).get(task),
            f"arms.{arm}": own,
            f"tasks.{task}": experiment.tasks[task].model_extra if task else None,
        }
        keys = [part, re.split("[.:]", str(error))[0]]
        written = (w for w, it in layers.items() if it and (depth_in(it, keys) == 2 or "use" in it))
        where = next(written, "base")
        on_task = f" (on task {task})" if task and "tasks." not in where else ""
        raise InputError(f"{where}.{part}.{error}{on_task}") from error.__cause__


def _other_envs(settings: Settings) -> dict[str, EnvSettings]:
    """Besides `env`, by the key under which each is written."""
    others = {"evaluation.env": settings.test_env}
    others["evaluation.validation_env"] = settings.validation_env
    for place, stage in enumerate(settings.curriculum):
        others[f"curriculum.{place}"] = settings.env.changed({"kwargs": stage.kwargs})
    return others


def check_other_envs(settings: Settings, facts: Facts, probe: Probe, where: str) -> None:
    for key, env in _other_envs(settings).items():
        with at(f"{where}: {key}."):
            other = probe.facts(env).spaces
        seen, trained = other.observations, facts.spaces.observations
        alike = type(seen) is type(trained) and seen.shape == trained.shape
        if settings.learns and not (alike and other.actions == facts.spaces.actions):
            raise InputError(f"{where}: {key}: it changes the spaces; keep those of training")


def check_training_metrics(settings: Settings, probe: Probe, where: str) -> None:
    watched = [("stop", settings.stop.metric, settings.validation_env)] if settings.stop else []
    for place, stage in enumerate(settings.curriculum):
        env = settings.env.changed({"kwargs": stage.kwargs, "options": stage.options})
        shaped = {"shaped_return", *(f"term.{name}" for name in settings.reward.terms)}
        watched += [(f"curriculum.{place}.until", m, env) for m in stage.until if m not in shaped]
    for key, metric, env in watched:
        with at(f"{where}: {key}: "):
            if metric in METRICS and METRICS[metric].compute:
                raise InputError(f"{metric} is known only after training; use return")
            probe.check_metric(metric, settings, env)


def check_claimed_metrics(
    experiment: Experiment, tasks: Tasks, probe: Probe, commit: str | None = None
) -> None:
    """Of the arms of one revision, whose code the `probe` runs."""
    named: list[tuple[str, str, Hypothesis | Target]] = [
        (f"hypotheses.{place}", role, hypothesis)
        for place, hypothesis in enumerate(experiment.hypotheses)
        for role in ("treatment", "control")
    ]
    named += [(f"targets.{i}", "arm", target) for i, target in enumerate(experiment.targets)]
    named += [(f"targets.{i}", "unless", t) for i, t in enumerate(experiment.targets) if t.unless]
    for where, role, claim in named:
        name = getattr(claim, role)
        metrics = {key: getattr(claim, key, None) for key in ("metric", "per")}
        for task, arms in tasks.items():
            if name not in arms and not commit:
                raise InputError(f"{where}.{role}: unknown arm {name!r}; {suggestion(name, arms)}")
            is_here = name in arms and arms[name].settings.revision == commit
            if not is_here or claim.task not in (None, task):
                continue
            settings = arms[name].settings
            for key, metric in metrics.items():
                # Only running the functions under `scores` and `joined` shows what they name.
                if (
                    metric
                    and not is_joined(metric)
                    and (metric in METRICS or not experiment.scores)
                ):
                    with at(f"{where}.{key}: " + (f"on task {task}, " if task else "")):
                        probe.check_metric(metric, settings, settings.test_env)


def check_distinct(tasks: Tasks, tunings: Tunings) -> None:
    """A copy of an arm tests nothing, and a copy of a task would count twice.

    Arms that are searched differently are different methods, whatever their winners.
    """
    searches = {n: of.search.model_dump(mode="json", exclude={"arm"}) for n, of in tunings.items()}
    digests = {
        task: {
            name: value_digest([a.settings.model_dump(mode="json"), searches.get(name)])
            for name, a in arms.items()
        }
        for task, arms in tasks.items()
    }
    names = next(iter(digests.values()))
    groups = {
        "arm": {name: tuple(by_arm[name] for by_arm in digests.values()) for name in names},
        "task": {task: tuple(by_arm.values()) for task, by_arm in digests.items()},
    }
    for kind, members in groups.items():
        seen: dict[tuple[str, ...], str] = {}
        for name, content in members.items():
            if (twin := seen.setdefault(content, name)) != name:
                raise InputError(
                    f"{kind}s.{name}: it resolves to the same configuration as {kind} {twin!r}; "
                    "change a setting in one of them, or remove one"
                )


def _arguments(settings: Settings, probe: Probe) -> Iterator[tuple[str, str | None, Any]]:
    """Each mapping that is passed on unchecked: its key, who receives it, and its content."""
    for key, env in {"env": settings.env, **_other_envs(settings)}.items():
        yield f"{key}.kwargs", probe.facts(env).entry_point, env.kwargs
        for place, wrapper in enumerate(env.wrappers):
            yield f"{key}.wrappers.{place}.kwargs", wrapper.wrapper, wrapper.kwargs
    agent = settings.agent
    if isinstance(agent, ScriptedSettings):
        yield "agent.policy_kwargs", agent.policy, agent.policy_kwargs
    if isinstance(agent, LearnerSettings):
        policy = agent.policy if agent.own_policy else _USUAL_POLICY
        yield "agent.policy_kwargs", policy, agent.policy_kwargs
        for place, entry in enumerate(agent.callbacks):
            yield f"agent.callbacks.{place}.kwargs", entry.callback, entry.kwargs
    if isinstance(agent, ImportedSettings):
        yield "agent", agent.algorithm, agent.model_extra


def _is_switch(receiver: Any, name: str) -> bool:
    for owner in getattr(receiver, "__mro__", [receiver]):  # a subclass may pass it up
        with suppress(KeyError, TypeError, ValueError):
            parameter = inspect.signature(owner).parameters[name]
            kind = str(parameter.annotation)
            return (isinstance(parameter.default, bool) or "bool" in kind) and "str" not in kind
    return False


def refuse_words_for_switches(settings: Settings, probe: Probe) -> None:
    for key, receiver, arguments in _arguments(settings, probe):
        for name, value in arguments.items():
            meant = SWITCH_WORDS.get(value.strip().lower()) if isinstance(value, str) else None
            if meant and receiver and _is_switch(imported(receiver), name):
                raise InputError(
                    f"{key}.{name}: {value!r} is text, and any text turns a switch on; "
                    f"write {meant}, without quotes"
                )


def require_held_out(arms: Iterable[tuple[str, Settings]], file: Path) -> None:
    for name, settings in arms:
        if not settings.evaluation.on_seen_items and (use := _use_of_test_items(settings)):
            raise InputError(
                f"{file}: arms.{name}: its numbered test episodes are the items that it {use}, so "
                "remembering them would score well. Name other items under evaluation.env, as in "
                "{kwargs: {split: test}}, or write evaluation.on_seen_items: true if that is meant"
            )


def _use_of_test_items(settings: Settings) -> str:
    if not (settings.learns and settings.test_env.numbered) or settings.has_own_score:
        return ""
    env, tested = settings.env, _data(settings.test_env)
    stages = [env.changed(s.model_dump(include={"kwargs", "options"})) for s in settings.curriculum]
    if tested in map(_data, stages or [env]):
        return "trains on"
    chooses = settings.stop or settings.evaluation.model == "best"
    return "picks its model by" if chooses and tested == _data(settings.validation_env) else ""


def validates_on_test_items(settings: Settings) -> bool:
    if settings.evaluation.on_seen_items or isinstance(settings.agent, CommandSettings):
        return False
    return settings.test_env.numbered and _data(settings.test_env) == _data(settings.validation_env)


def _data(env: EnvSettings) -> dict[str, Any]:
    """All that can tell an environment which items to use."""
    return env.model_dump(include={"id", "kwargs", "options", "wrappers"})
