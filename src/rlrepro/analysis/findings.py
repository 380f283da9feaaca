"""The kinds of finding, what to try for each, and the health score that they add up to."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Kind(NamedTuple):
    title: str
    penalty: int  # of a warning
    advice: str


KINDS = {
    "diverged": Kind(
        "Divergence",
        100,
        "Lower the learning rate, and look for rewards or observations that are not finite.",
    ),
    "no_learning": Kind(
        "No learning",
        60,
        "Check that the reward depends on the actions, then try another learning rate or a "
        "larger budget.",
    ),
    "frozen_policy": Kind(
        "Frozen policy", 40, "Raise the learning rate, and check its schedule and the clip range."
    ),
    "collapse": Kind(
        "Collapse",
        50,
        "Lower the learning rate or let it decay, and check what changed at this step.",
    ),
    "reward_flip": Kind(
        "Reward changed sign",
        50,
        "Look for a wrapper, ramp or change in the environment that takes effect at this step.",
    ),
    "opposed_reward": Kind(
        "Shaping opposes the score",
        30,
        "Find the term that pays for low returns, and lower its weight or change its sign.",
    ),
    "failed_test": Kind(
        "Test contradicts training",
        50,
        "Check that training pays the rewards that the test does, and try "
        "`evaluation.deterministic: false`.",
    ),
    "stagnation": Kind(
        "Stagnation",
        30,
        "Explore more (a higher ent_coef or more action noise), or shape the reward.",
    ),
    "oversized_updates": Kind(
        "Oversized updates", 30, "Lower the learning rate or n_epochs, or set target_kl."
    ),
    "entropy_collapse": Kind("Entropy collapse", 30, "Raise ent_coef, or lower the learning rate."),
    "loss_spike": Kind(
        "Loss spike",
        30,
        "Scale or normalise the rewards, and look for a rare, very large reward.",
    ),
    "blind_critic": Kind(
        "Critic explains nothing",
        30,
        "Scale or normalise the rewards, and check that the observation predicts them.",
    ),
    "outlier": Kind(
        "Outlying returns", 0, "If they recur, look at the episodes that ended near this step."
    ),
    "outlier_seed": Kind(
        "Outlying seed", 0, "Compare its curve with the others'. It stays in every statistic."
    ),
}
NOTE_PENALTY = 4


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Literal["warning", "note"]  # a note is something that healthy runs show too
    step: int
    evidence: str

    @property
    def advice(self) -> str:
        return KINDS[self.kind].advice


def finding(kind: str, warning: bool, step: float, evidence: str) -> Finding:
    return Finding(kind, "warning" if warning else "note", int(step), evidence)


def health(findings: Iterable[Finding]) -> int:
    """100, less the largest penalty of each kind found. It is 70 or less only with a warning."""
    penalties: dict[str, int] = {}
    for found in findings:
        full = KINDS[found.kind].penalty
        penalty = full if found.severity == "warning" else min(full, NOTE_PENALTY)
        penalties[found.kind] = max(penalty, penalties.get(found.kind, 0))
    return max(0, 100 - sum(penalties.values()))
