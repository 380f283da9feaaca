"""What `verify` needs in order to repeat results as an earlier release made them."""

import re
from dataclasses import replace
from pathlib import Path

from rlrepro.analysis.entries import Entry
from rlrepro.analysis.estimates import Estimate
from rlrepro.analysis.items import luck_of
from rlrepro.analysis.rules import Rule
from rlrepro.analysis.scopes import scope_of
from rlrepro.errors import InputError
from rlrepro.experiments.claims import Hypothesis
from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.settings import Settings
from rlrepro.files import Json, read_rows
from rlrepro.migrations.results import release_of
from rlrepro.results.description import recorded_arms
from rlrepro.results.loading import Results
from rlrepro.results.scales import OF_TRAINING
from rlrepro.results.scoring import Tables
from rlrepro.results.tables import curve_scores
from rlrepro.training.logs import log_file

_REMOVED = re.compile(r"rlrepro\.studies\.[\w.]+:((Logos|Rocket|Setups|BuyAndHold)-v0)")


def require_environments(about: Json, results: Path) -> None:
    """The studies' first environments ended with 0.2.0, which also verifies results of 0.1.0."""
    for entry in recorded_arms(about).values():
        if removed := _REMOVED.fullmatch(entry["settings"]["env"]["id"]):
            raise InputError(
                f"{results} was made with {removed[1]}, which rlrepro no longer has; to verify "
                "it, install rlrepro 0.2.0. The results and their policies still load here"
            )


def advice(about: Json) -> list[str]:
    """For runs that differ, as those do whose behaviour has had a new version since."""
    release = release_of(about)
    return [f"rlrepro {release} made the results; install it to verify these."] if release else []


def own_experiment(experiment: Experiment, about: Json) -> Experiment | None:
    """Results of 0.1.0 are replayed from their own settings, since presets have changed since."""
    if release_of(about) != "0.1.0":
        return None
    arms = {arm: entry["settings"] for arm, entry in about["arms"].items()}
    own = {"arms": arms, "seeds": tuple(about["seeds"]), "base": {}, "tasks": {}}
    bare = {"hypotheses": (), "targets": (), "scores": (), "joined": (), "items": None}
    return experiment.model_copy(update=own | bare)


def as_scored(about: Json, now: Tables, settings: Settings, run: Path) -> Tables:
    """Release 0.1.0 scored the training curve over the steps that a run took."""
    if release_of(about) != "0.1.0":
        return now
    episodes, steps = read_rows(log_file(run, "episodes")), now["runs"][0]["steps"]
    curve = curve_scores(episodes, steps, False, settings.evaluation.threshold)
    return now | {"scores": [now["scores"][0] | curve]}


def seeds_wanted(about: Json, results: Results, entry: Entry) -> dict[tuple[str, str], int] | None:
    """By arm and task, the seeds at which the looks of 0.2.0 stop, if it made the results."""
    if not release_of(about):
        return None
    wanted = {(variant.arm, variant.task): entry.looks[0] for variant in entry.variants}
    for hypothesis in entry.hypotheses:
        seeds = _stop(results, hypothesis, entry)
        for variant in entry.variants_of(hypothesis):
            wanted[variant.arm, variant.task] = max(wanted[variant.arm, variant.task], seeds)
    return wanted


def _stop(results: Results, hypothesis: Hypothesis, entry: Entry) -> int:
    """Its interval alone decided, with any number of seeds, and only declared bounds counted."""
    arms, statistic = hypothesis.arms, hypothesis.statistic
    alpha = entry.alpha / len(entry.hypotheses)
    rule = Rule(
        hypothesis.expect, hypothesis.margin, alpha, statistic, hypothesis.bounds, entry.looks
    )
    whole = scope_of(results, hypothesis.metric, hypothesis.task)
    for look in entry.looks:
        scope = replace(whole, seeds=entry.seeds[:look])
        if any(map(scope.why_unmeasured, arms)):
            break
        first, second = map(scope.sample, arms)
        if min(first.counts + second.counts) < look:
            break
        found = rule.compare(first, second)[0]
        if entry.items and hypothesis.metric not in OF_TRAINING:
            if (luck := luck_of(scope, arms, entry.items)) is None:
                break
            moves = luck[0].of(first, statistic), luck[1].of(second, statistic)
            found = rule.with_items(found, moves, entry.items.order)
            found = replace(found, floors=()) if isinstance(found, Estimate) else found
        if rule.decide(found):
            break
    return look
