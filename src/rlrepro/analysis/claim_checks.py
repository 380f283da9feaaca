"""Refusals, before any training, of claims that cannot be judged as they are declared."""

from collections.abc import Mapping

from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.claims import CHANCE, Claim, Hypothesis, Target, is_joined
from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.settings import Settings
from rlrepro.formatting import listing
from rlrepro.results.scales import (
    IN_RETURNS,
    OF_TRAINING,
    TaskFacts,
    fewest_for,
    why_items_are_not_covered,
    why_not_averaged,
)


def check_claims(experiment: Experiment, settings: Mapping[str, Mapping[str, Settings]]) -> None:
    """`settings` are by task and arm. Without a suite the one task is ""."""
    if experiment.is_sequential and not experiment.hypotheses:
        raise InputError(
            "seeds: batches are added until the hypotheses are decided, and there is none; "
            "add one, or give a number of seeds"
        )
    episodes = [own.evaluation.episodes for arms in settings.values() for own in arms.values()]
    if experiment.items and not (experiment.scores or experiment.joined) and max(episodes) < 2:
        raise InputError(
            "items: a run has one test episode, and so one item; raise evaluation.episodes, or "
            "add a function to `scores` that returns a value for each item"
        )
    tasks = _facts(experiment, settings)
    for place, hypothesis in enumerate(experiment.hypotheses):
        where = f"hypotheses.{place}"
        _check_joined(where, hypothesis, experiment)
        _check_scope(where, hypothesis, tasks)
        reason = why_items_are_not_covered(hypothesis.statistic, hypothesis.bounds)
        if reason and experiment.items and hypothesis.metric not in OF_TRAINING:
            raise InputError(f"{where}: {reason}; use another statistic, without bounds")
    for place, target in enumerate(experiment.targets):
        _check_joined(f"targets.{place}", target, experiment)
        _check_scope(f"targets.{place}", target, tasks)
        if target.seed is not None:
            _check_policy(f"targets.{place}", target, experiment)


def seeds_advice(
    experiment: Experiment, settings: Mapping[str, Mapping[str, Settings]]
) -> list[tuple[str, bool]]:
    """The seeds that the hypotheses need and the targets need, and whether the file has them."""
    tasks, most, lines = _facts(experiment, settings), experiment.looks[-1], []
    shared = experiment.alpha / max(len(experiment.hypotheses), 1)
    for subject, claims, alpha in (
        ("A verdict", experiment.hypotheses, shared),
        ("Meeting or missing a target", experiment.targets, experiment.alpha),
    ):
        if (fewest := max((fewest_for(claim, alpha, tasks) for claim in claims), default=1)) > 1:
            fix = f", and the file has {most}; raise `seeds`, unless this is a pilot"
            line = f"{subject} needs at least {fewest} seeds per arm{fix * (most < fewest)}."
            lines.append((line, most >= fewest))
    return lines


def _facts(
    experiment: Experiment, settings: Mapping[str, Mapping[str, Settings]]
) -> dict[str, TaskFacts]:
    return {
        name: TaskFacts(
            {arm: own.model_dump(mode="json") for arm, own in settings[name].items()},
            (task.reference.low, task.reference.high) if task.reference else None,
        )
        for name, task in experiment.tasks.items()
    }


def _check_policy(where: str, target: Target, experiment: Experiment) -> None:
    if target.seed not in (sure := experiment.seed_list[: experiment.looks[0]]):
        raise InputError(
            f"{where}.seed: {target.seed} is not among the seeds that are sure to be trained, "
            f"which are {listing(sure)}; name one of them"
        )
    if experiment.tasks and not target.task and not is_joined(target.metric):
        raise InputError(f"{where}: a seed has a policy for each task; name one `task`")
    if target.metric in OF_TRAINING:
        raise InputError(
            f"{where}: {target.metric} is not measured on test episodes; remove `seed`"
        )


def _check_joined(where: str, claim: Claim, experiment: Experiment) -> None:
    per = claim.per if isinstance(claim, Target) else None
    if per and is_joined(per) != is_joined(claim.metric):
        raise InputError(f"{where}: only one of {claim.metric} and {per} is joined; name two alike")
    if is_joined(claim.metric) and not experiment.joined:
        raise InputError(f"{where}: nothing gives {claim.metric}; list a function under `joined`")
    if is_joined(claim.metric) and claim.task:
        raise InputError(f"{where}: {claim.metric} is a score of all tasks; remove `task`")


def _check_scope(where: str, claim: Claim, tasks: dict[str, TaskFacts]) -> None:
    if claim.task is not None:
        if not tasks:
            raise InputError(f"{where}.task: the experiment has no `tasks`; remove this key")
        if claim.task not in tasks:
            raise InputError(
                f"{where}.task: unknown task {claim.task!r}; {suggestion(claim.task, tasks)}"
            )
        return
    bounded = isinstance(claim, Hypothesis) and claim.bounds is not None
    if claim.statistic == CHANCE and not bounded:
        return
    if reason := why_not_averaged(tasks, claim.metric, bounded):
        ways = ["give each task `reference: {low: ..., high: ...}`"] * (claim.metric in IN_RETURNS)
        if isinstance(claim, Hypothesis):
            ways.append(f"use `statistic: {CHANCE}`" + " without bounds" * bounded)
        raise InputError(f"{where}: {reason}; {', or '.join([*ways, 'name one `task`'])}")
