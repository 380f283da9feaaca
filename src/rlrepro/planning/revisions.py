"""Planning with the code of another commit, in a process that imports it from there."""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError
from rlrepro.experiments.imports import imported
from rlrepro.experiments.plan import Arm, Plan, Start
from rlrepro.experiments.revisions import HARNESS, Checkout, checkout, files_changed_since
from rlrepro.formatting import listing
from rlrepro.store.certificate import jobs_of_file


def planned_at(commit: str, factory: str, *args: Any) -> Any:
    """`factory(*args)`, called in the project as it was."""
    with closing(checkout(commit).child("rlrepro.planning.revisions:Caller")) as child:
        child.receive()
        return child.call("call", factory, args)


class Caller:
    def call(self, function: str, args: Sequence[Any]) -> Any:
        return imported(function)(*args)


def arm_at(commit: str, arm: Arm) -> Arm:
    """An arm that was planned there, marked so that its runs are made there too."""
    _require_own_code(checkout(commit), arm)
    start = arm.start and Start(
        arm_at(commit, arm.start.arm), arm.start.plan and plan_at(commit, arm.start.plan)
    )
    return replace(arm, settings=arm.settings.model_copy(update={"revision": commit}), start=start)


def plan_at(commit: str, plan: Plan) -> Plan:
    tasks = {t: {n: arm_at(commit, a) for n, a in arms.items()} for t, arms in plan.tasks.items()}
    return replace(plan, tasks=tasks)


def _require_own_code(then: Checkout, arm: Arm) -> None:
    for name, source in (arm.sources | arm.test_sources).items():
        twin = Path(then.moved(str(source.path)))
        if twin.exists() and not twin.samefile(source.path) and HARNESS not in source.path.parents:
            raise InputError(
                f"{name} is taken from the working folder, and not from {then.commit[:10]}; name "
                "it by a relative path, or put its folder on PYTHONPATH"
            )


def require_same_harness(commit: str) -> None:
    """In rlrepro's own repository, a commit's runs would need that commit's rlrepro."""
    if not Path(checkout(commit).moved(str(HARNESS))).is_relative_to(checkout(commit).top):
        return
    changed = (Path(os.path.relpath(name, HARNESS)) for name in files_changed_since(commit))
    if edited := [
        path.as_posix()
        for path in changed
        if jobs_of_file(path.as_posix()) & {"training", "testing"} or path.parts[0] == "studies"
    ]:
        raise InputError(
            f"rlrepro's own code differs there ({listing(edited, limit=3)}), and only the "
            "installed rlrepro can run; compare such a change by its goldens, with `nox -s certify`"
        )
