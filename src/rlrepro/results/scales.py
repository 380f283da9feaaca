"""Which metrics have one scale on all the tasks of a suite, and which tasks belong together."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from rlrepro.experiments.claims import CHANCE, Hypothesis, Items, Target, fewest_seeds, is_joined
from rlrepro.experiments.metrics import COLUMNS
from rlrepro.formatting import listing

IN_RETURNS = tuple(name for name, kind in COLUMNS.items() if kind.in_returns)
SHARES = tuple(name for name, kind in COLUMNS.items() if kind.is_share)
BY_THRESHOLD = (*SHARES, *(name for name, kind in COLUMNS.items() if kind.needs_threshold))
OF_TRAINING = tuple(name for name, kind in COLUMNS.items() if kind.from_training)  # no test items
LOWER_IS_BETTER = tuple(name for name, kind in COLUMNS.items() if kind.lower_is_better)


@dataclass(frozen=True)
class TaskFacts:
    settings: dict[str, dict[str, Any]]  # by arm
    reference: tuple[float, float] | None = None  # the returns that count as 0 and 1
    traits: dict[str, dict[str, Any]] = field(default_factory=dict)  # by arm


def family(task: str, settings: Mapping[str, dict[str, Any]]) -> Hashable:
    """Tasks in one environment are one family: a seed gives them related runs, or the same one."""
    ids = [tree["env"]["id"] for tree in settings.values() if "id" in tree.get("env", {})]
    return ids[0] if ids else ("task", task)


def fewest_for(claim: Hypothesis | Target, alpha: float, tasks: Mapping[str, TaskFacts]) -> int:
    """The seeds per arm and task below which the claim cannot be decided. `alpha` is its own."""
    if isinstance(claim, Target) and claim.seed is not None:
        return 1
    sizes = Counter(family(task, facts.settings) for task, facts in tasks.items())
    as_one = claim.task or not tasks or is_joined(claim.metric)
    return fewest_seeds(alpha, [1] if as_one else list(sizes.values()))


def why_not_averaged(tasks: Mapping[str, TaskFacts], metric: str, bounded: bool = False) -> str:
    """Empty if the metric has one scale on all tasks. Bounds declare one, but not for returns."""
    if len(tasks) < 2 or metric in SHARES or is_joined(metric):
        return ""
    if metric in IN_RETURNS:
        if lacking := [task for task, facts in tasks.items() if not facts.reference]:
            verb = "has" if len(lacking) == 1 else "have"
            return (
                f"{listing(lacking, limit=5)} {verb} no reference scores, and raw returns of "
                "different tasks are never averaged"
            )
        return ""
    if bounded or len({family(task, facts.settings) for task, facts in tasks.items()}) == 1:
        return ""
    return f"{metric} has no one scale in different environments, so it is not averaged over them"


def bounds_of(claim: Hypothesis | Target, items: Items | None) -> tuple[float, float] | None:
    """As declared, or for a mean the metric's own range, where a bet can use it."""
    if isinstance(claim, Hypothesis) and (claim.bounds or claim.margin >= 1):
        return claim.bounds
    if claim.statistic != "mean" or claim.metric not in SHARES:
        return None
    return None if items and claim.metric not in OF_TRAINING else (0.0, 1.0)


def lower_is_better(metric: str, wanted_lower: bool = False) -> bool:
    """Of a metric of the user's own, only the claim tells."""
    known = metric in IN_RETURNS or metric in SHARES
    return metric in LOWER_IS_BETTER or (wanted_lower and not known)


def why_items_are_not_covered(statistic: str, bounds: tuple[float, float] | None) -> str:
    """Empty if the rule has a part for the luck of shared items."""
    if bounds:
        return "the test for `bounds` cannot cover shared items"
    return "a probability of improvement cannot cover shared items" if statistic == CHANCE else ""
