"""Results of releases 0.1.0 and 0.2.0, which kept no registration and compared means by default."""

import re
from pathlib import Path

from rlrepro.analysis.entries import Entry, Stated, unworded
from rlrepro.experiments.claims import Claim, Hypothesis, Items, Target
from rlrepro.files import Json, read_json_object
from rlrepro.migrations.results import release_of


def as_it_stands(entry: Entry, about: Json, report: Path) -> Entry | None:
    """`entry` has the file's question, which gives way to the one that the report answered.

    None if the results are today's, and so have lost their registration.
    """
    if not release_of(about):
        return None
    summary = read_json_object(report / "summary.json")
    if "hypotheses" not in summary:
        return _with_design(entry, [])
    kinds: dict[str, type[Claim]] = {"hypotheses": Hypothesis, "targets": Target}
    judged = [(kind, found) for key, kind in kinds.items() for found in summary[key]]
    arms = {variant.arm for variant in entry.variants}
    claims = (_stated(kind, found) for kind, found in judged if not found.get("changes"))
    covered = any(found.get("items") for _, found in judged)
    question = {
        "claims": tuple(stated for stated in claims if arms.issuperset(stated.claim.arms)),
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
