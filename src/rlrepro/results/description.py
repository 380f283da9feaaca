"""`experiment.json`: what a folder of results was made from, and how a file differs from that."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rlrepro.experiments.agent_settings import activation_name
from rlrepro.experiments.arms import resolve_tasks, tunings_of
from rlrepro.experiments.plan import Arm, Plan
from rlrepro.experiments.reading import assigned
from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.settings import Settings
from rlrepro.experiments.tuning import Tuning, Tunings, from_json, to_json
from rlrepro.files import Json, read_versioned
from rlrepro.migrations.results import in_present_form
from rlrepro.results.table_files import RESULTS_FORMAT
from rlrepro.store.differences import changes
from rlrepro.store.keys import dependencies, platform_name, testing_inputs

# What planning fills in, by the value that asks it to.
OPEN = {"agent.engine": "auto", "agent.device": "auto", "evaluation.threshold": None}
_NO_EFFECT: Any = {"stall_timeout": True, "env": {"processes"}, "evaluation": {"on_seen_items"}}


def _arm_entry(arm: Arm) -> Json:
    trained, tested = dependencies(arm), testing_inputs(arm)
    parts = {key: trained[key] | tested[key] for key in ("sources", "libraries", "behaviour")}
    parts["only_tested"] = sorted(tested["sources"].keys() - trained["sources"].keys())
    chosen = {"settled": list(arm.settled), "traits": arm.traits}
    return {"settings": arm.settings.model_dump(mode="json"), **trained, **parts, **chosen}


def description(plan: Plan, seeds: list[int]) -> Json:
    experiment = plan.experiment
    about: Json = {"format": RESULTS_FORMAT, "name": plan.name, "seeds": seeds}
    tasks = {
        task: {"arms": {name: _arm_entry(arm) for name, arm in arms.items()}}
        for task, arms in plan.tasks.items()
    }
    if experiment.tasks:
        about["tasks"] = {t: {"reference": references(experiment)[t], **tasks[t]} for t in tasks}
    else:
        about |= tasks[""]
    if plan.tunings:
        about["tuned"] = to_json(plan.tunings)
    return about | experiment.scoring | {"platform": platform_name()}


def read_description(results: Path) -> Json:
    """That of a folder of results. Empty if it is absent or damaged, as `load_results` tells."""
    with suppress(OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError, AttributeError):
        return in_present_form(read_versioned(results / "experiment.json", RESULTS_FORMAT))
    return {}


def references(experiment: Experiment) -> dict[str, Json | None]:
    return {name: task.model_dump()["reference"] for name, task in experiment.tasks.items()}


def recorded_arms(about: Json) -> dict[tuple[str, str], Json]:
    """The entry of each arm and task."""
    tasks = about.get("tasks") or {"": about}
    return {(arm, task): e for task, t in tasks.items() for arm, e in t.get("arms", {}).items()}


def recorded_commits(about: Json) -> dict[str, str]:
    """What each arm's `revision` stood for."""
    entries = (e for e in recorded_arms(about).values() if "revision" in e.get("traits", ()))
    return {entry["traits"]["revision"]: entry["settings"]["revision"] for entry in entries}


def recorded_tunings(about: Json) -> dict[str, Tuning]:
    return from_json(about.get("tuned", {}))


def changed_searches(then: Tunings, now: Tunings) -> list[str]:
    lines: list[str] = []
    for arm in {**then, **now}:
        if arm in then and arm in now:
            lines += changes(then[arm].question, now[arm].question, f"arms.{arm}.tune")
        else:
            lines.append(f"arms.{arm}.tune was {'added' if arm in now else 'removed'}")
    return lines


def place_of(arm: str, task: str) -> str:
    return f"arms.{arm}.tasks.{task}" if task else f"arms.{arm}"


def _comparable(settings: Settings) -> Json:
    dumped = settings.model_dump(mode="json", exclude=_NO_EFFECT)
    kwargs = dumped["agent"].get("policy_kwargs", {})
    if "activation_fn" in kwargs:  # planning gives the usual ones one spelling
        kwargs["activation_fn"] = activation_name(kwargs["activation_fn"])
    return dumped


def _arm_changes(entry: Json, written: Settings, place: str) -> Iterator[str]:
    recorded = Settings.model_validate(entry["settings"])
    then, now = _comparable(recorded), _comparable(written)
    for key in entry["settled"]:
        part, name = key.split(".")
        if name in now[part] and name in then[part] and now[part][name] == OPEN[key]:
            now = assigned(now, key, then[part][name])
    return changes(then, now, place)


def changed_since(about: Json, experiment: Experiment, file: Path) -> list[str]:
    """How the file's settings differ from those that made the results. It runs no environment."""
    then, tuned = recorded_arms(about), recorded_tunings(about)
    if lines := changed_searches(tuned, tunings_of(experiment, file)):
        return lines
    tasks = resolve_tasks(experiment, file, commits=recorded_commits(about), tuned=tuned)
    now = {(arm, task): written for task, arms in tasks.items() for arm, written in arms.items()}
    for place in then | now:
        if place not in then or place not in now:
            lines.append(f"{place_of(*place)} was {'added' if place in now else 'removed'}")
        else:
            lines += _arm_changes(then[place], now[place], place_of(*place))
    recorded: Mapping[str, Json] = about.get("tasks", {})
    for task, reference in references(experiment).items():
        if task in recorded:
            lines += changes(recorded[task]["reference"], reference, f"tasks.{task}.reference")
    if "scores" in about:
        lines += changes(about["scores"], list(experiment.scores), "scores")
        lines += changes(about.get("joined", []), list(experiment.joined), "joined")
    return lines
