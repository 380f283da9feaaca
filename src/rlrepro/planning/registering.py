"""`registration.json`: the questions that were asked of an experiment's runs, and in what order.

It is no output of any stage, so neither a stage nor DVC removes it.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from rlrepro.analysis.entries import (
    Entry,
    Stated,
    Variant,
    claims_of,
    metrics_of,
    unworded,
    with_outcomes,
)
from rlrepro.analysis.registration import Registration, with_runs
from rlrepro.errors import InputError
from rlrepro.experiments.plan import Folders, Plan, RunId, state_folder
from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.settings import Settings
from rlrepro.files import Json, read_json_object, read_versioned, value_digest, write_json
from rlrepro.migrations.registration import as_it_stands
from rlrepro.results.description import description, read_description, recorded_arms
from rlrepro.results.tables import read_table
from rlrepro.store import stored_runs
from rlrepro.store.defaults import changed_settings
from rlrepro.store.keys import Job, jobs_of

NAME = "registration.json"
FORMAT = 1
_OF_TESTS = {"episodes", "env", "model", "deterministic", "threshold"}
_NOT_OF_TRAINING = ("evaluation", "checkpoint_every", "snapshots")
Weights = Mapping[RunId, str | None]


def registration_of(
    experiment: Experiment, folders: Folders, tables: Path | None = None
) -> Registration:
    """Of the results in `tables`, by default the experiment's own. It writes nothing."""
    now = _entry_of_results(experiment, tables or folders.results)
    return Registration(now, _read(experiment, folders))


def record_as_they_stand(experiment: Experiment, folders: Folders) -> None:
    """For results that have no registration yet."""
    if not (folders.results / NAME).exists():
        _write(folders, _read(experiment, folders))


def record_results(experiment: Experiment, folders: Folders, tables: Path) -> None:
    """With each claim's outcome, which the report of a later attempt lists."""
    from rlrepro.analysis.attempts import outcomes  # `train` needs neither pandas nor SciPy
    from rlrepro.results.loading import load_results

    now = _entry_of_results(experiment, tables)
    entries = with_runs(_read(experiment, folders), now)
    found = outcomes(load_results(tables), experiment, Registration(now, entries))
    _write(folders, with_outcomes(entries, found))


@contextmanager
def recording(plan: Plan, out: Path, jobs: Sequence[Job]) -> Iterator[None]:
    """Around the training of `jobs`, whose curves can be seen long before they end.

    If it fails before any run has finished, the question has not been asked.
    """
    folders, experiment = Folders(out, plan.name), plan.experiment
    about, before = description(plan, []), _read(experiment, folders)

    def record() -> bool:
        """Whether any run has finished."""
        runs = {
            job.id: stored_runs.locate(state_folder(out), job.key, job.root)[1] or {}
            for job in jobs
        }
        arms = recorded_arms(about)
        for run, stored in runs.items():
            for kind, named in stored.get("reads", {}).items():
                arms[run[:2]].setdefault("reads", {}).setdefault(kind, {}).update(named)
        weights = {run: stored.get("weights") for run, stored in runs.items()}
        _write(folders, with_runs(before, _entry(experiment, about, weights)))
        return any(runs.values())

    record()
    try:
        yield
    finally:
        if not record():
            _write(folders, before)


def foresee(plan: Plan, out: Path) -> list[str]:
    """What running the plan would mean for its claims, where that is not a first attempt."""
    unrun = dict.fromkeys(job.id for job in jobs_of(plan))
    about = description(plan, [])
    for (arm, _), entry in recorded_arms(about).items():
        entry["awaits_tuning"] = arm in plan.tunings and not plan.tunings[arm].trials
    now = _entry(plan.experiment, about, unrun)
    registration = Registration(now, _read(plan.experiment, Folders(out, plan.name)))
    lines = registration.warnings()
    for name, claim, standing in registration.named():
        if standing.attempt > 1 and not standing.changes:
            lines.append(
                f"{name} is attempt {standing.attempt} on its arms, so its alpha is "
                f"{standing.share:.3g}, and it needs at least "
                f"{now.seeds_needed(claim, standing.share)} seeds."
            )
    return lines


def digests_of_settings(about: Json) -> Iterator[str]:
    """Those by which a registration knows the arms that `experiment.json` describes."""
    for place, arm in recorded_arms(about).items():
        variant = _variant(*place, arm, {})
        yield from (variant.env, variant.training)


def _entry_of_results(experiment: Experiment, tables: Path) -> Entry:
    weights = {RunId.of_row(row): row.get("weights") for row in read_table(tables / "runs.csv")}
    about = read_description(tables)
    entry = _entry(experiment, about, weights)
    scores = {RunId.of_row(row): row for row in read_table(tables / "scores.csv")}
    if "joined" in about.get("rows", ()):
        joined = {RunId.of_row(row): row for row in read_table(tables / "joined.csv")}
        scores = {run: row | joined.get(run._replace(task=""), {}) for run, row in scores.items()}
    metrics = sorted({metric for stated in entry.claims for metric in metrics_of(stated.claim)})
    variants = (_with_scores(own, scores, metrics) for own in entry.variants)
    return entry.model_copy(update={"variants": tuple(variants)})


def _with_scores(variant: Variant, scores: Mapping[RunId, Json], metrics: Sequence[str]) -> Variant:
    """They tell whether an edit to the code that tests the runs made any difference."""
    measured: dict[str, dict[int, str]] = {}
    for metric, seed in product(metrics if variant.test_sources else (), variant.weights):
        row = scores.get(RunId(variant.arm, variant.task, seed), {})
        if score := row.get(metric) or row.get(f"info.{metric}"):
            measured.setdefault(metric, {})[seed] = f"{float(score):.6g}"
    return variant.model_copy(update={"measured": measured})


def _entry(experiment: Experiment, about: Json, weights: Weights) -> Entry:
    by_variant: dict[tuple[str, str], dict[int, str]] = {}
    for run in sorted(weights):
        by_variant.setdefault(run[:2], {})[run.seed] = (weights[run] or "")[:12]
    return Entry(
        seeds=experiment.seed_list,
        looks=experiment.looks,
        alpha=experiment.alpha,
        items=experiment.items,
        references={t: of.get("reference") for t, of in about.get("tasks", {"": {}}).items()},
        scores=(*about.get("scores", experiment.scores), *about.get("joined", ())),
        claims=tuple(Stated(claim=unworded(claim)) for claim in claims_of(experiment)),
        variants=tuple(
            _variant(*place, arm, by_variant[place])
            for place, arm in recorded_arms(about).items()
            if place in by_variant
        ),
    )


def _variant(arm: str, task: str, described: Json, weights: dict[int, str]) -> Variant:
    settings = Settings.model_validate(described["settings"])
    training = {k: v for k, v in changed_settings(settings).items() if k not in _NOT_OF_TRAINING}
    training["agent"].pop("device", None)
    training |= settings.model_dump(include={"revision"})  # before any run, nothing else may differ
    training |= {"tune": True} if described.get("awaits_tuning") else {}  # so it is like no other
    sources = dict(described["sources"])
    test_sources = {name: sources.pop(name) for name in described["only_tested"]}
    for kind, named in described.get("reads", {}).items():
        if not kind.startswith("libraries"):  # an upgrade that matters shows in the weights
            read = named.keys() - test_sources.keys()
            sources |= {f"{kind}: {name}": named[name] or "absent" for name in read}
    return Variant(
        arm=arm,
        task=task,
        family=settings.env.id,
        env=value_digest(training.pop("env"))[:12],
        training=value_digest(training)[:12],
        sources=dict(sorted(sources.items())),
        test=settings.evaluation.model_dump(mode="json", include=_OF_TESTS),
        test_sources=test_sources,
        weights=weights,
    )


def _read(experiment: Experiment, folders: Folders) -> list[Entry]:
    path = folders.results / NAME
    if not path.exists():
        return _of_unregistered(experiment, folders)
    try:
        return TypeAdapter(list[Entry]).validate_python(read_versioned(path, FORMAT)["entries"])
    except (json.JSONDecodeError, UnicodeDecodeError, ValidationError, KeyError, TypeError):
        raise InputError(
            f"{path} is damaged, and holds what was asked of these runs before; restore it, "
            "as with `git checkout`"
        ) from None


def _of_unregistered(experiment: Experiment, folders: Folders) -> list[Entry]:
    about = read_description(folders.results)
    if not recorded_arms(about) or not (folders.results / "runs.csv").is_file():
        return []
    entry = _entry_of_results(experiment, folders.results).model_copy(update={"afterwards": True})
    if taken := as_it_stands(entry, about, folders.report):
        return with_runs([], taken)
    # The file is lost, and with it the proof of any question.
    return [entry.model_copy(update={"claims": ()})]


def _write(folders: Folders, entries: Sequence[Entry]) -> None:
    path = folders.results / NAME
    content = {"format": FORMAT, "entries": [entry.model_dump(mode="json") for entry in entries]}
    if not entries:
        path.unlink(missing_ok=True)
        with suppress(OSError):  # as far up as the folders are empty
            folders.results.rmdir()
            folders.results.parent.rmdir()
    elif read_json_object(path) != content:
        write_json(path, content)
