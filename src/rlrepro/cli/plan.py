"""The plan stage: write down what training and testing depend on, for DVC and for people."""

import logging
import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from rlrepro import outputs
from rlrepro.analysis.claim_checks import seeds_advice
from rlrepro.errors import InputError
from rlrepro.experiments import pipelines
from rlrepro.experiments.plan import Arm, Folders, Plan
from rlrepro.experiments.reading import pipeline_folder
from rlrepro.experiments.revisions import folder_at
from rlrepro.experiments.settings import Settings
from rlrepro.experiments.tuning import budget_in_words, from_json
from rlrepro.files import read_json_object, value_digest, write_json
from rlrepro.formatting import count, listing
from rlrepro.planning.checks import place_of
from rlrepro.planning.registering import foresee, record_as_they_stand
from rlrepro.planning.search import most_runs
from rlrepro.planning.traits import foreseen_cautions
from rlrepro.planning.tuning import (
    current_record,
    read_record,
    searched_by,
    tuning_inputs,
    with_winners,
)
from rlrepro.results.description import references
from rlrepro.results.table_files import LONG
from rlrepro.store import certificate
from rlrepro.store.differences import MAX_SHOWN
from rlrepro.store.keys import testing_inputs, training_inputs
from rlrepro.store.output_runs import records_under
from rlrepro.training import behaviour
from rlrepro.training.reads.lists import changed, entries, in_words, listed, recorded_reads
from rlrepro.workers.pool import LocalPool
from rlrepro.workers.supervisor import Failure, call_for

log = logging.getLogger(__name__)
STALL_TIMEOUT = 30.0  # seconds; an environment that takes longer is left to the runs


def _by_arm(plan: Plan, inputs: Callable[[Arm], dict[str, Any]]) -> dict[str, Any]:
    """An arm's commit is named too, since the files that its runs read are those of the commit."""
    return {
        Path(arm.name, arm.task).as_posix(): inputs(arm)
        | arm.settings.model_dump(include={"revision"})
        for arm in plan.every_arm()
    }


def _done_by(job: str, version: int) -> dict[str, Any]:
    """What stands for rlrepro's source, which no later stage watches."""
    return {"behaviour": version, **certificate.mark(job)}


def _stopping_rule(plan: Plan) -> dict[str, Any]:
    """With sequential seeds, which runs are needed depends on the claims and the scores too."""
    experiment = plan.experiment
    if not experiment.is_sequential:
        return {}
    claims = [h.model_dump(mode="json", exclude={"claim"}) for h in experiment.hypotheses]
    rule = experiment.model_dump(mode="json", include={"alpha", "items"}) | experiment.scoring
    rule |= {"looks": experiment.looks, "hypotheses": claims, "references": references(experiment)}
    rule |= {"tests": _by_arm(plan, testing_inputs)}
    return {"sequential": rule | _done_by("stopping", behaviour.STOPPING)}


def _search(plan: Plan) -> dict[str, Any]:
    """Its trials start from the arms of `train.json`, and are scored as those of `test.json`."""
    if (search := plan.experiment.search) is None or not search.space:
        return {}
    return {"search.json": {"format": 1, "search": search.model_dump(mode="json"), **searched_by()}}


def _written_before(folder: Path) -> list[str]:
    """Known by their content. DVC may have removed those that a pipeline lists as outputs."""
    film, search = (read_json_object(folder / f"{name}.json") for name in ("render", "search"))
    always = ["train.json", "test.json", "render.json"] * (film.keys() >= {"format", "film"})
    return always + ["search.json"] * (search.keys() >= {"format", "search"})


def write_plan(plan: Plan, out: Path) -> None:
    experiment, folder = plan.experiment, Folders(out, plan.name).plan
    shared = {"format": 2, "seeds": experiment.seed_list, **_stopping_rule(plan)}
    shared |= {"tuning": inputs} if (inputs := tuning_inputs(plan)) else {}
    under_dvc = "plan@" in os.environ.get("DVC_STAGE", "")
    if under_dvc:
        _check_table_endings(plan)
    shared |= _last_change_of_reads(plan, Folders(out, plan.name), under_dvc)
    tested = {"arms": _by_arm(plan, _as_tested), "references": references(experiment)}
    tables = {"tables": behaviour.TABLES, "compress": experiment.compress}
    filmed = {"film": experiment.report.film, **_done_by("filming", behaviour.FILMING)}
    files = {
        "train.json": shared | {"arms": dict(sorted(_by_arm(plan, training_inputs).items()))},
        "test.json": shared | tested | experiment.scoring | tables,
        "render.json": {"format": 1, **filmed},
        **_search(plan),
    }
    with outputs.replacing(folder, "plan", _written_before(folder)) as new:
        for name, content in files.items():
            write_json(new / name, content)
    _describe(plan)
    record_as_they_stand(experiment, Folders(out, plan.name))  # before DVC can remove them
    known = current_record(inputs, Folders(out, plan.name)).get("tuned")
    for line in foresee(with_winners(plan, from_json(known)) if known else plan, out):
        log.warning("%s", line)
    if under_dvc:
        point_out_unlisted(pipeline_folder(plan.file))


def _check_table_endings(plan: Plan) -> None:
    """DVC would miss the tables only after training, and would not say why."""
    pipeline, compress = pipeline_folder(plan.file), plan.experiment.compress
    if not (pipeline / "dvc.yaml").is_file():
        return
    outs = map(Path, pipelines.declared_outputs(pipeline, plan.name))
    names = {out.name for out in outs if out.parent.name == plan.name}
    right, wrong = (".csv.bz2", ".csv") if compress else (".csv", ".csv.bz2")
    if missed := [t + wrong for t in LONG if t + wrong in names and t + right not in names]:
        raise InputError(
            f"{plan.file}: `compress` is {str(compress).lower()}, but {pipeline / 'dvc.yaml'} "
            f"expects {listing(missed)}; end those in {right} there and give all its experiments "
            f"that setting, or write `compress: {str(not compress).lower()}`"
        )


def _as_tested(arm: Arm) -> dict[str, Any]:
    """With every setting, for people, and with all else that `experiment.json` records."""
    recorded = {"traits": arm.traits, "settled": arm.settled}
    return testing_inputs(arm) | {"settings": arm.settings.model_dump(mode="json")} | recorded


def _describe(plan: Plan) -> None:
    looks = plan.experiment.looks
    tasks = f" x {count(len(plan.tasks), 'task')}" if plan.experiment.tasks else ""
    seeds = f"{looks[0]} to " * plan.experiment.is_sequential + count(looks[-1], "seed")
    log.info("%s: %s%s x %s.", plan.name, count(len(plan.arm_names), "arm"), tasks, seeds)
    lines, advised = [], dict[str, dict[str, None]]()
    for arm in plan.every_arm():
        engine = getattr(arm.settings.agent, "engine", None)
        how = f", {engine} engine" if engine else ""
        why = f" ({arm.engine_reason})" if arm.engine_reason else ""
        lines.append(f"  {arm.name}: {arm.settings.agent.algorithm}{how}{why}")
        for line in arm.advice:
            advised.setdefault(line, {})[arm.name] = None
    for name, tuning in plan.tunings.items():
        runs = count(most_runs(tuning.search) * len(tuning.tasks), "run")
        how = "in full" if tuning.search.is_in_full else f"with {budget_in_words(tuning.search)}"
        lines.append(f"{name} is first tuned {how}: {runs}, on seeds that no verdict counts.")
    lines += (f"For {listing([*arms], limit=5)}: {line}" for line, arms in advised.items())
    for line in dict.fromkeys(lines):  # an arm's tasks mostly say the same
        log.info("%s", line)
    settings = {task: {n: a.settings for n, a in arms.items()} for task, arms in plan.tasks.items()}
    for line, enough in seeds_advice(plan.experiment, settings):
        log.log(logging.INFO if enough else logging.WARNING, "%s", line)
    for caution in foreseen_cautions(plan):
        log.warning("Caution: %s", caution)


def _last_change_of_reads(plan: Plan, folders: Folders, under_dvc: bool) -> dict[str, str]:
    """A mark that changes when a recorded read does, and not when the runs then catch up.

    git holds it, so that a clone makes the same plan. Only DVC needs a new one.
    """
    file = folders.results / "reads-changed.json"
    commits = {arm.name: arm.settings.revision for arm in plan.every_arm()}
    reads = [(commit, recorded_reads(folders.results, commit)) for commit in {*commits.values()}]
    for folder, record in records_under(folders):
        arm = folder.relative_to(folders.runs).parts[0]
        reads.append((commits.get(arm), record.get("reads", {})))
    reads.append((None, read_record(folders).get("reads", {})))
    recorded = {(commit, entry) for commit, own in reads for entry in entries(own)}
    changes = [c for at, entry in recorded for c in changed(listed([entry]), folder_at(at))]
    for line in sorted({in_words(*change) for change in changes})[:MAX_SHOWN]:
        log.info("%s: since its runs were made, %s.", folders.name, line)
    if changes and under_dvc:
        write_json(file, {"format": 1, "mark": value_digest(sorted(changes, key=str))[:16]})
    return {"reads": read_json_object(file)["mark"]} if file.is_file() else {}


def point_out_unlisted(pipeline: Path) -> list[Path]:
    files = pipelines.unlisted(pipeline)
    for file in files:
        log.warning(
            "%s is not in the pipeline. Run `rlrepro add %s`, or list it under `outside` in %s.",
            *(file, file.as_posix(), pipeline / "params.yaml"),
        )
    return files


def add(plan: Plan) -> None:
    """Put a checked experiment into its pipeline."""
    pipeline = pipeline_folder(plan.file)
    if not (pipeline / "dvc.yaml").is_file():
        raise InputError("there is no dvc.yaml here; go to the project, or run `rlrepro init`")
    expected = pipelines.experiments_folder(pipeline) / f"{plan.name}.yaml"
    if plan.file.resolve() != expected.resolve():
        raise InputError(f"{plan.file}: the pipeline looks for it at {expected}; move it there")
    state = "is now" if pipelines.enlist(pipeline, plan.name) else "was already"
    log.info("%s %s in the pipeline. `dvc repro` runs it.", plan.name, state)


def _on_the_cpu(settings: Settings) -> Settings:
    """The machine that plans need not be the one that trains."""
    agent = settings.agent.model_copy(update={"device": "cpu"})
    return settings.model_copy(update={"agent": agent})


def rehearse(plan: Plan) -> None:
    """Most experiments start no worker, and one that only has its own environment no torch."""
    arms, calls = [], []
    for arm in plan.every_arm():
        if arm.rehearsal == "model":
            call = call_for(
                arm.settings, "rlrepro.workers.checks:check", _on_the_cpu(arm.settings), 0
            )
        elif arm.rehearsal == "code":
            call = call_for(arm.settings, "rlrepro.workers.checks:check_code", arm.settings)
        else:
            continue
        arms.append(arm)
        calls.append(replace(call, stall_timeout=min(call.stall_timeout, STALL_TIMEOUT)))
    with closing(LocalPool(1)) as pool:
        for arm, call in zip(arms, calls, strict=True):
            [(_, result)] = pool.run([call])
            # As in `train`, any other failure is left to the runs.
            if isinstance(result, Failure) and result.bad_input:
                raise InputError(f"{plan.file}: {place_of(arm.name, arm.task)}: {result.message}")
