"""Tuned arms: the check of their spaces, what their searches depend on, and their winners."""

import importlib.metadata
import re
from collections.abc import Iterable
from pathlib import Path

from rlrepro import outputs
from rlrepro.errors import InputError, RunError
from rlrepro.experiments.metrics import METRICS
from rlrepro.experiments.plan import Arm, Folders, Plan
from rlrepro.experiments.tuning import Tuning, Tunings, Values, from_json, to_json
from rlrepro.files import Json, read_json_object, value_digest, write_json
from rlrepro.formatting import written
from rlrepro.planning.checks import at, validates_on_test_items
from rlrepro.planning.planner import Variants, plan_of
from rlrepro.planning.traits import with_traits
from rlrepro.results.description import references
from rlrepro.store import certificate
from rlrepro.store.keys import training_inputs
from rlrepro.training import behaviour
from rlrepro.training.reads import lists

NAME = "tuning.json"  # in runs/NAME/
_NOT_OF_TRAINING = ("evaluation", "use", "grid", "tune", "tasks", "revision")


def tried(variants: Variants, arm: str, tasks: Iterable[str], values: Values) -> dict[str, Arm]:
    """By task. Its refusals name no place, since the user's file does not have these values."""
    try:
        return variants.of(arm, tasks, values)
    except InputError as error:
        reason = str(error).removeprefix(f"{variants.plan.file}: ")
        names = (re.escape(name) for name in (arm, *variants.plan.experiment.arms))
        place = rf"^(arms\.({'|'.join(names)})(\.tasks\.[^.]+)?(\.|: | )|base\.)"
        raise InputError(re.sub(place, "", reason)) from None


def check_space(variants: Variants, arm: str, tuning: Tuning, where: str) -> list[Arm]:
    """The arm with each end of each range, and with each choice, all of which must suit it."""
    plan, search = variants.plan, tuning.search
    for settings in (plan.arm(arm, task).settings for task in tuning.tasks):
        with at(f"{plan.file}: {where}: "):
            if settings.revision:
                raise InputError(f"{arm!r} has a `revision`; search an arm without one")
            if not settings.learns:
                raise InputError(f"{arm!r} does not learn; search an arm that does")
            if not settings.evaluation.validation_episodes:
                raise InputError(
                    "it scores validation episodes; raise evaluation.validation_episodes above 0"
                )
            if validates_on_test_items(settings):
                raise InputError(
                    "it would be scored on the items of the test; name others under "
                    "evaluation.validation_env"
                )
        with at(f"{plan.file}: search.metric: "):
            if search.metric in METRICS and (reason := METRICS[search.metric].why_not_searched):
                raise InputError(reason)
            variants.probe.check_metric(search.metric, settings, settings.test_env)
    ends: list[Arm] = []
    for key, span in search.space.items():
        place = f"{plan.file}: {where}.{key}"
        if key == "env.id" or key.partition(".")[0] in _NOT_OF_TRAINING:
            raise InputError(f"{place}: it is not a setting of training; remove it")
        for value in span.choices or (span.low, span.high):
            try:
                ends += tried(variants, arm, tuning.tasks, {key: value}).values()
            except InputError as error:
                reason = str(error).removeprefix(f"{key}: ")
                raise InputError(f"{place}: with {written(value)}: {reason}") from None
    return ends


def searched_by() -> Json:
    """What stands for the code of a search."""
    sampler = {"optuna": importlib.metadata.version("optuna")}
    return {"libraries": sampler, "behaviour": behaviour.SEARCHING, **certificate.mark("searching")}


def tuning_inputs(plan: Plan) -> Json:
    """All that the winners depend on, but for what the trials read. It checks the spaces."""
    if not plan.tunings:
        return {}
    if any(arm.start for arm in plan.every_arm()):  # their devices may have been settled
        plan = with_winners(plan, {})
    variants, arms = Variants(plan), {}
    for name, tuning in plan.tunings.items():
        ends = check_space(variants, name, tuning, f"arms.{name}.tune")
        inputs = [(training_inputs(arm), arm.settings.evaluation.model) for arm in ends]
        arms[name] = tuning.question | {"trials depend on": value_digest(inputs)[:16]}
    return {"arms": arms, "references": references(plan.experiment), **searched_by()}


def with_winners(plan: Plan, tunings: Tunings) -> Plan:
    named = (arm for arm in plan.every_arm() if "revision" in arm.traits)
    commits = {arm.traits["revision"]: str(arm.settings.revision) for arm in named}
    asked = plan_of(
        plan.experiment, plan.file, plan.overrides, plan.name, commits=commits, tuned=tunings
    )
    return with_traits(asked)


def read_record(folders: Folders) -> Json:
    record = read_json_object(folders.runs / NAME)
    return record if record.keys() >= {"format", "asked", "reads", "tuned"} else {}


def record_of(inputs: Json, tunings: Tunings, reads: lists.Reads) -> Json:
    return {"format": 1, "asked": value_digest(inputs), "reads": reads, "tuned": to_json(tunings)}


def current_record(inputs: Json, folders: Folders) -> Json:
    """That which `train` left with the runs, or nothing if a search would now go otherwise."""
    record = read_record(folders)
    is_current = record.get("asked") == value_digest(inputs)
    return record if is_current and not lists.differences(record["reads"]) else {}


def replace_record(folders: Folders, record: Json) -> None:
    if (owned := [NAME] * bool(read_record(folders))) or record:
        with outputs.replacing(folders.runs, "train", owned) as new:
            if record:
                write_json(new / NAME, record)


def as_trained(plan: Plan, out: Path) -> Plan:
    """With the winners that `train` found."""
    if not plan.tunings:
        return plan
    folders = Folders(out, plan.name)
    if not (record := current_record(tuning_inputs(plan), folders)):
        raise RunError(
            f"{folders.runs / NAME} is missing, or is of another search, other settings or other "
            "code; run `rlrepro train` first"
        )
    return with_winners(plan, from_json(record["tuned"]))
