"""Which device each `device: auto` arm trains on."""

import logging
from dataclasses import replace
from functools import cache
from pathlib import Path

from rlrepro.experiments.plan import Arm, Folders, Plan, Start
from rlrepro.migrations.runs import possible_keys
from rlrepro.store.keys import jobs_of_arm
from rlrepro.store.output_runs import records_under
from rlrepro.workers import gpus

log = logging.getLogger(__name__)


def _on(arm: Arm, device: str) -> Arm:
    agent = arm.settings.agent.model_copy(update={"device": device})
    return replace(arm, settings=arm.settings.model_copy(update={"agent": agent}))


def with_devices(plan: Plan, out: Path) -> Plan:
    """Settle each `device: auto` that planning, which has no torch, left open.

    Runs in `runs/NAME/` keep the device that trained them, so that those pulled from a machine
    with a GPU can be tested on one without.
    """
    others: dict[Path, Plan] = {}
    done: dict[tuple[str, str], Arm] = {}

    @cache
    def trained() -> set[str]:
        return {record["key"] for _, record in records_under(Folders(out, plan.name))}

    def was_used(arm: Arm) -> bool:
        jobs = jobs_of_arm(arm, plan.experiment.seed_list)
        alone = replace(plan, tasks={arm.task: {arm.name: arm}})
        return bool(possible_keys(alone, jobs) & trained())

    def settled_start(start: Start) -> Start:
        if start.plan is None:
            return Start(settled(start.arm.name, start.arm.task))
        if start.plan.file not in others:
            others[start.plan.file] = with_devices(start.plan, out)
        other = others[start.plan.file]
        return Start(other.arm(start.arm.name, start.arm.task), other)

    def settled(name: str, task: str) -> Arm:
        if (name, task) not in done:
            arm = plan.arm(name, task)
            if arm.start:  # the source's device is part of this arm's key
                arm = replace(arm, start=settled_start(arm.start))
            if getattr(arm.settings.agent, "device", "") == "auto":
                used = filter(was_used, (_on(arm, "cuda"), _on(arm, "cpu")))
                arm = next(used, None) or _on(arm, _best_device(gpus.survey()))
            done[name, task] = arm
        return done[name, task]

    tasks = {task: {n: settled(n, task) for n in arms} for task, arms in plan.tasks.items()}
    return replace(plan, tasks=tasks)


@cache  # so that it speaks once
def _best_device(found: gpus.Survey) -> str:
    if found.usable:
        return "cuda"
    reason = "; ".join(found.faults) or "no GPU is visible"
    level = logging.WARNING if found.faults else logging.INFO
    log.log(level, "`device: auto` takes the CPU, since %s.", reason.rstrip("."))
    return "cpu"
