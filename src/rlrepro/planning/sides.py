"""The plans of the two sides of `rlrepro check`: the working folder's, and a commit's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rlrepro.errors import InputError
from rlrepro.experiments import secrets
from rlrepro.experiments.plan import Plan
from rlrepro.experiments.reading import read_experiment
from rlrepro.planning.checks import require_held_out
from rlrepro.planning.planner import plan_of
from rlrepro.planning.revisions import plan_at, planned_at, require_same_harness


def plan_here(file: Path, overrides: Sequence[str]) -> Plan:
    """Of the arms that follow this folder's code. Claims and further scores play no part."""
    whole = read_experiment(file, overrides)
    arms = {name: arm for name, arm in whole.arms.items() if not _has_revision(arm or {})}
    if not arms:
        raise InputError(f"{file}: every arm has a `revision`, so no change can reach one")
    unused = {"hypotheses": (), "targets": (), "scores": (), "report": type(whole.report)()}
    plan = plan_of(whole.model_copy(update={"arms": arms, **unused}), file, overrides)
    require_held_out(((arm.name, arm.settings) for arm in plan.every_arm()), file)
    return replace(plan, experiment=plan.experiment.model_copy(update={"arms": whole.arms}))


def _has_revision(arm: dict[str, object]) -> bool:
    grid = arm.get("grid")
    return arm.get("revision") is not None or (isinstance(grid, dict) and "revision" in grid)


def pinned_arms(plan: Plan) -> list[str]:
    return [name for name, arm in plan.experiment.arms.items() if _has_revision(arm or {})]


def plan_then(commit: str, file: Path, overrides: Sequence[str]) -> Plan:
    require_same_harness(commit)
    plan: Plan = planned_at(commit, f"{__name__}:plan_here", file, overrides)
    secrets.declare(plan.experiment.secret_variables)
    return plan_at(commit, plan)
