"""The entries of a registration, and how new runs and outcomes are merged into them.

There is one for each set of arms and seeds, in the order in which they were first run. Arms and
tasks are known by their runs, so that no name matters.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from rlrepro.experiments.claims import Claim, Hypothesis, Items, Target, fewest_seeds, is_joined
from rlrepro.experiments.fields import Record
from rlrepro.experiments.schema import Experiment, Reference

Key = TypeVar("Key")


class Variant(Record):
    """One arm on one task, as it was run."""

    arm: str
    task: str
    family: str  # its environment's id
    env: str  # digests of the environment's settings, and of the others that training follows
    training: str
    sources: dict[str, str]  # digests of what its runs read
    test: dict[str, Any]
    test_sources: dict[str, str]
    measured: dict[str, dict[int, str]] = {}  # by metric and seed, as `test_sources` first scored
    weights: dict[int, str]  # by every seed that was run; empty until the run has them

    def is_made_like(self, other: "Variant") -> bool:
        return (
            (self.env, self.training) == (other.env, other.training)
            and not differing(self.sources, other.sources)
            and not differing(self.weights, other.weights)
        )

    def has_runs_of(self, other: "Variant") -> bool:
        """An edit that leaves every weight as it was makes no new arm."""
        known = any(digest and other.weights.get(seed) for seed, digest in self.weights.items())
        same = known and self.env == other.env and not differing(self.weights, other.weights)
        return same or self.is_made_like(other)


class Stated(Record):
    """A hypothesis or a target, without its wording."""

    claim: Claim
    or_statistic: str = ""  # a second statistic under which it is the same claim
    spent: bool = False  # it could get a verdict, and so used up an attempt
    outcome: str = ""


class Entry(Record):
    seeds: tuple[int, ...]  # all that may be run
    looks: tuple[int, ...]
    alpha: float
    items: Items | None
    references: dict[str, Reference | None]  # by task; without a suite the one task is ""
    scores: tuple[str, ...]
    claims: tuple[Stated, ...]
    variants: tuple[Variant, ...]
    afterwards: bool = False  # it was taken from results that were already there

    @property
    def design(self) -> tuple[tuple[int, ...], ...]:
        return self.seeds, self.looks

    def tasks_of(self, claim: Claim) -> list[str]:
        return [claim.task] if claim.task else list(self.references)

    def variants_of(self, claim: Claim) -> list[Variant]:
        tasks = self.tasks_of(claim)
        return [own for own in self.variants if own.arm in claim.arms and own.task in tasks]

    @property
    def hypotheses(self) -> list[Hypothesis]:
        return [stated.claim for stated in self.claims if isinstance(stated.claim, Hypothesis)]

    def seeds_needed(self, claim: Claim, alpha: float) -> int:
        """With fewer there is no verdict, whatever the scores."""
        if isinstance(claim, Target) and claim.seed is not None:
            return 1
        if is_joined(claim.metric):
            return fewest_seeds(alpha)
        first = (own for own in self.variants_of(claim) if own.arm == claim.arms[0])
        return fewest_seeds(alpha, list(Counter(own.family for own in first).values()) or [1])


def claims_of(experiment: Experiment) -> list[Claim]:
    return [*experiment.hypotheses, *experiment.targets]


def metrics_of(claim: Claim) -> list[str]:
    named = (claim.metric, claim.per if isinstance(claim, Target) else None)
    return [metric.removeprefix("info.") for metric in named if metric]


def unworded(claim: Claim) -> Claim:
    return claim.model_copy(update={"claim": ""}) if isinstance(claim, Hypothesis) else claim


def twin_of(own: Variant, then: Entry) -> Variant | None:
    """Arms or tasks that differ only in their tests share their runs, so there may be several."""
    return max(
        filter(own.has_runs_of, then.variants),
        key=lambda twin: _likeness(own, twin),
        default=None,
    )


def _likeness(own: Variant, twin: Variant) -> tuple[bool, ...]:
    return own.is_made_like(twin), own.test == twin.test, own.arm == twin.arm, own.task == twin.task


def place_of(now: Entry, entries: Sequence[Entry]) -> int | None:
    """Of the entry that has these arms and these seeds."""
    for place, then in reversed(list(enumerate(entries))):
        known = (any(map(own.is_made_like, then.variants)) for own in now.variants)
        if then.design == now.design and all(known):
            return place
    return None


def merged_entry(entries: Sequence[Entry], now: Entry) -> tuple[int, Entry] | None:
    """The entry that takes the runs of `now`, after its place. None if they are all recorded."""
    place = place_of(now, entries)
    if place is None:
        return None if _has_nothing_new(now, entries) else (len(entries), now)
    variants = tuple(_with_runs_of(own, now) for own in entries[place].variants)
    if variants == entries[place].variants:
        return None
    return place, entries[place].model_copy(update={"variants": variants})


def _has_nothing_new(now: Entry, entries: Sequence[Entry]) -> bool:
    """As after dropping a seed."""

    def has(then: Entry, own: Variant) -> bool:
        return any(own.is_made_like(t) and t.weights.keys() >= {*now.seeds} for t in then.variants)

    return any(all(has(then, own) for own in now.variants) for then in entries)


def _with_runs_of(variant: Variant, now: Entry) -> Variant:
    """What was recorded first stays."""
    known = variant.model_dump(include={"sources", "test_sources", "measured", "weights"})
    for own in filter(variant.is_made_like, now.variants):
        alike = own.test == variant.test  # else its scores are not this variant's
        known = _filled(
            known, own.model_dump(include=set(known) if alike else {"sources", "weights"})
        )
    return variant.model_copy(update=known)


def _filled(first: Any, second: Any) -> Any:
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return second if first == "" else first
    return {key: _filled(first.get(key, ""), second.get(key, "")) for key in sorted(first | second)}


def with_outcomes(entries: Sequence[Entry], by_place: Mapping[tuple[int, int], str]) -> list[Entry]:
    def claims(place: int) -> Iterator[Stated]:
        for index, stated in enumerate(entries[place].claims):
            outcome = by_place.get((place, index), stated.outcome)
            yield stated.model_copy(update={"outcome": outcome})

    return [e.model_copy(update={"claims": tuple(claims(n))}) for n, e in enumerate(entries)]


def variants_tried(now: Entry, entries: Sequence[Entry]) -> dict[str, int]:
    """By the name that an arm has now, or else last had. An arm that is gone counts too."""
    tried: list[tuple[str, list[Variant]]] = []
    for entry in (*entries, now):
        for arm in dict.fromkeys(own.arm for own in entry.variants):
            parts = [own for own in entry.variants if own.arm == arm]
            names = {own.arm for own in entry.variants}
            same = [
                (name, old)
                for name, old in tried
                if (name == arm or name not in names) and _one_variant(old, parts)
            ]
            renamed = {name for name, _ in same}
            tried = [(arm if n in renamed else n, old) for n, old in tried if (n, old) not in same]
            tried.append((arm, parts))
    return dict(Counter(name for name, _ in tried))


def _one_variant(first: Sequence[Variant], second: Sequence[Variant]) -> bool:
    """Adding or removing a task makes no new variant."""
    fewer, more = sorted((first, second), key=len)
    return all(any(map(own.is_made_like, more)) for own in fewer)


def differing(first: Mapping[Key, str], second: Mapping[Key, str]) -> list[Key]:
    """Among the digests that both know."""
    return [key for key, one in first.items() if one and second.get(key) not in (None, "", one)]
