"""The plans of the two sides of `rlrepro check`: the working folder's, and a commit's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rlrepro.errors import InputError
from rlrepro.experiments import secrets
from rlrepro.experiments.arms import tunings_of
from rlrepro.experiments.plan import Plan
from rlrepro.experiments.reading import read_experiment
from rlrepro.formatting import listing
from rlrepro.planning.checks import require_held_out
from rlrepro.planning.planner import plan_of
from rlrepro.planning.revisions import plan_at, planned_at, require_same_harness
from rlrepro.results.description import changed_searches, read_description, recorded_tunings


def plan_here(file: Path, overrides: Sequence[str], results: Sequence[Path] = ()) -> Plan:
    """Of the arms that follow this folder's code. Claims and further scores play no part.

    Tuned arms keep their winners, from the first of the `results` that has just their searches.
    """
    whole = read_experiment(file, overrides)
    arms = {name: arm for name, arm in whole.arms.items() if not _has_revision(arm or {})}
    if not arms:
        raise InputError(f"{file}: every arm has a `revision`, so no change can reach one")
    unused = {"hypotheses": (), "targets": (), "scores": (), "report": type(whole.report)()}
    asked, known = tunings_of(whole, file), (recorded_tunings(read_description(r)) for r in results)
    tuned = next((then for then in known if not changed_searches(then, asked)), None)
    if asked and not tuned:
        raise InputError(
            f"{file}: no results hold the winners of {listing(list(asked))} for the present `tune` "
            "and `search`; run the experiment first"
        )
    plan = plan_of(whole.model_copy(update={"arms": arms, **unused}), file, overrides, tuned=tuned)
    require_held_out(((arm.name, arm.settings) for arm in plan.every_arm()), file)
    return replace(plan, experiment=plan.experiment.model_copy(update={"arms": whole.arms}))


def _has_revision(arm: dict[str, object]) -> bool:
    grid = arm.get("grid")
    return arm.get("revision") is not None or (isinstance(grid, dict) and "revision" in grid)


def pinned_arms(plan: Plan) -> list[str]:
    return [name for name, arm in plan.experiment.arms.items() if _has_revision(arm or {})]


def plan_then(commit: str, file: Path, overrides: Sequence[str], results: Path) -> Plan:
    """`results` is the working folder's, which serves if the commit has none of its own there."""
    require_same_harness(commit)
    plan: Plan = planned_at(
        commit, f"{__name__}:plan_here", file, overrides, (results, results.resolve())
    )
    secrets.declare(plan.experiment.secret_variables)
    return plan_at(commit, plan)
