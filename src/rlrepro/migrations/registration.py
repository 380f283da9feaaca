"""Results of releases 0.1.0 and 0.2.0, which kept no registration and compared means by default."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlrepro.analysis.registration import Claim, Entry, Stated, arms_of, unworded
from rlrepro.experiments.claims import Hypothesis, Items, Target
from rlrepro.experiments.schema import Experiment
from rlrepro.files import read_json_object
from rlrepro.results.description import recorded_arms
from rlrepro.results.scales import OF_TRAINING

if TYPE_CHECKING:  # `train` reads a registration too, and needs neither pandas nor SciPy
    from rlrepro.results.loading import Results

Json = dict[str, Any]


def is_earlier(about: Json) -> bool:
    """By `experiment.json`."""
    return not any("only_tested" in arm for arm in recorded_arms(about).values())


def with_its_seeds(experiment: Experiment, results: Path) -> Experiment:
    """A file that named no seeds got five, however many hypotheses it had."""
    about, five = read_json_object(results / "experiment.json"), list(range(5))
    if "seeds" in experiment.model_fields_set or about.get("seeds") != five:
        return experiment
    return experiment.model_copy(update={"seeds": tuple(five)}) if is_earlier(about) else experiment


def comparable(arm: Json, about: Json) -> Json:
    """An arm's part of `experiment.json`. Format 1 has digests of another kind."""
    sources = arm.get("sources", {}) if about["format"] > 1 else {}
    return {"only_tested": ()} | arm | {"sources": sources}


def as_it_stands(entry: Entry, report: Path) -> Entry:
    """`entry` has the file's question, which gives way to the one that the report answered."""
    summary = read_json_object(report / "summary.json")
    if "hypotheses" not in summary:
        return _with_design(entry, [])
    kinds: dict[str, type[Claim]] = {"hypotheses": Hypothesis, "targets": Target}
    judged = [(kind, found) for key, kind in kinds.items() for found in summary[key]]
    arms = {variant.arm for variant in entry.variants}
    claims = (_stated(kind, found) for kind, found in judged if not found.get("changes"))
    covered = any(found.get("items") for _, found in judged)
    question = {
        "claims": tuple(stated for stated in claims if arms.issuperset(arms_of(stated.claim))),
        "alpha": summary["alpha"],
        "items": entry.items or (Items() if covered else None),
    }
    return _with_design(entry.model_copy(update=question), summary["hypotheses"])


def _stated(kind: type[Claim], found: Json) -> Stated:
    terms = {key: found[key] for key in kind.model_fields.keys() & found.keys()}
    statistic = terms.pop("statistic", "mean")
    return Stated(
        claim=unworded(kind.model_validate(terms | {"statistic": statistic})),
        or_statistic=kind.model_validate(terms).statistic if statistic == "mean" else "",
        outcome=found.get("verdict") or ("met" if found["met"] else "missed"),
    )


def _with_design(entry: Entry, hypotheses: list[Json]) -> Entry:
    """The file's seeds, unless the results show that they were others."""
    run = [tuple(variant.weights) for variant in entry.variants]
    # Only the words of the rule tell how many looks were planned.
    planned = (re.search(r"over (\d+) looks", found.get("rule", "")) for found in hypotheses)
    as_many = all(int(said[1] if said else 1) == len(entry.looks) for said in planned)
    if as_many and {entry.seeds[:look] for look in entry.looks}.issuperset(run):
        return entry
    seeds = max(run, key=len)
    taken = {look["seeds"] for found in hypotheses for look in found.get("looks", ())}
    return entry.model_copy(update={"seeds": seeds, "looks": tuple(sorted({*taken, len(seeds)}))})


def seeds_wanted(results: "Results", entry: Entry) -> dict[tuple[str, str], int]:
    """By arm and task, the seeds at which the looks of 0.2.0 stop."""
    wanted = {(variant.arm, variant.task): entry.looks[0] for variant in entry.variants}
    for hypothesis in entry.hypotheses:
        seeds = _stop(results, hypothesis, entry)
        for variant in entry.variants_of(hypothesis):
            wanted[variant.arm, variant.task] = max(wanted[variant.arm, variant.task], seeds)
    return wanted


def _stop(results: "Results", hypothesis: Hypothesis, entry: Entry) -> int:
    """Its interval alone decided, with any number of seeds, and only declared bounds counted."""
    from rlrepro.analysis.items import luck_of
    from rlrepro.analysis.rules import Rule
    from rlrepro.analysis.scopes import scope_of

    arms, statistic = arms_of(hypothesis), hypothesis.statistic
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
            moves = luck[0].of(first, statistic) - luck[1].of(second, statistic)
            found = rule.with_items(found, moves, entry.items.order)
        if rule.decide(found):
            break
    return look
