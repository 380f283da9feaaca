"""Claims judged as their registration allows: at their attempt's alpha, or as exploratory."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from rlrepro.analysis import sequential
from rlrepro.analysis.claims import is_open, judge_hypothesis
from rlrepro.analysis.entries import claims_of
from rlrepro.analysis.registration import Registration, Standing
from rlrepro.analysis.targets import measure_target
from rlrepro.experiments.claims import Claim, Hypothesis
from rlrepro.experiments.schema import Experiment
from rlrepro.files import Json
from rlrepro.results.loading import Results

EXPLORATORY = "exploratory"


def judged(
    results: Results, claim: Claim, experiment: Experiment, registration: Registration | None
) -> Json:
    """A hypothesis's `statement` is computed from its terms, whatever its `claim` says."""
    among = len(experiment.hypotheses) if isinstance(claim, Hypothesis) else 1
    standing = registration.standing(claim) if registration else Standing(experiment.alpha, among)
    posed = standing.posed(claim, experiment)
    history = {
        "attempt": standing.attempt,
        "attempt_alpha": standing.alpha,
        "shared_among": standing.among,
        "other_attempts": list(map(asdict, standing.others)),
        "changes": list(standing.changes),
    }
    if not isinstance(claim, Hypothesis):
        return measure_target(results, claim, posed) | history
    entry = judge_hypothesis(results, claim.model_copy(update={"claim": ""}), posed)
    return entry | {"claim": claim.claim or entry["claim"], "statement": entry["claim"]} | history


def withheld(entry: Json) -> Json:
    """A claim that was changed keeps its numbers, and loses its verdict."""
    if not entry["changes"]:
        return entry
    if "verdict" not in entry:
        return entry | {"result": "open", "met": False, "clear": False}
    looks = [look | {"verdict": EXPLORATORY} for look in entry["looks"]]
    return entry | {"verdict": EXPLORATORY, "looks": looks}


def outcomes(
    results: Results, experiment: Experiment, registration: Registration
) -> dict[tuple[int, int], str]:
    """By each claim's place in the registration. Only a report judges its sections' scores."""
    found = {}
    for claim in claims_of(experiment):
        if (standing := registration.standing(claim)).place:
            entry = judged(results, claim, experiment, registration)
            if entry["interval"]:
                found[standing.place] = entry.get("verdict") or entry["result"]
    return found


def seeds_wanted(
    results: Results, experiment: Experiment, registration: Registration
) -> dict[tuple[str, str], int]:
    """By arm and task, when each hypothesis is judged at the alpha of its own attempt."""
    posed = [registration.standing(h).posed(h, experiment) for h in experiment.hypotheses]
    each = [sequential.seeds_wanted(results, one) for one in posed or [experiment]]
    return {cell: max(wanted[cell] for wanted in each) for cell in each[0]}


def cut_short(hypotheses: Sequence[Json], experiment: Experiment) -> Iterator[str]:
    """The looks may have stopped under an earlier rule. Stopping sooner adds no false verdicts."""
    for place, entry in enumerate(hypotheses, 1):
        if is_open(entry) and entry["seeds_used"] < experiment.looks[-1]:
            yield (
                f"Hypothesis {place} has looks left, since its runs stopped at "
                f"{entry['seeds_used']} seeds under an earlier rule. `rlrepro run` adds seeds, as "
                "part of the same attempt."
            )
