"""Whether a change made an arm worse, from each side's scores, as seeds are added."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rlrepro.analysis.estimates import Sample
from rlrepro.analysis.rules import Rule
from rlrepro.experiments.claims import fewest_seeds

SHARE = 0.05  # the default margin, of the way from random actions to the old score


@dataclass(frozen=True)
class Change:
    verdict: str  # better, no worse, worse or undecided
    difference: float  # of a typical run, new minus old
    interval: tuple[float, float] | None  # none with too few seeds


def looks_up_to(limit: int, alpha: float) -> tuple[int, ...]:
    """The first look leaves half of `alpha` to the later ones.

    >>> looks_up_to(30, 0.05), looks_up_to(5, 0.05)
    ((6, 12, 18, 24, 30), (5,))
    """
    batch = fewest_seeds(alpha / 2)
    return (*range(batch, limit, batch), limit)


def default_margin(old: Sequence[float], random: float) -> float:
    return SHARE * abs(float(np.median(old)) - random)


def judge_change(
    new: Sequence[float], old: Sequence[float], margin: float, alpha: float, looks: tuple[int, ...]
) -> Change:
    """At one of the `looks`. Each verdict is false with a chance of at most `alpha` over them all.

    `worse` needs a loss that is certain, and whose estimate exceeds the margin.
    """
    higher, lower = (Rule(side, 0, alpha, looks=looks) for side in ("higher", "lower"))
    first, second, raised = (Sample([np.array(s, float)]) for s in (new, old, np.add(new, margin)))
    found = higher.compare(first, second)[0]
    difference = float(found.value)
    if not higher.has_enough(found, first, second):
        return Change("undecided", difference, None)
    low, high = map(float, higher.interval(found))
    holds = {
        "better": higher.decide(found) == 1,
        "no worse": higher.decide(higher.compare(raised, second)[0]) == 1 or low == high == 0,
        "worse": lower.decide(found) == 1 and difference < -margin,
    }
    return Change(next((v for v in holds if holds[v]), "undecided"), difference, (low, high))
