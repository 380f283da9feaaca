"""A claim's standing: what follows for it from what was asked before which runs were seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rlrepro.analysis.entries import (
    Entry,
    Stated,
    Variant,
    differing,
    merged_entry,
    metrics_of,
    place_of,
    twin_of,
)
from rlrepro.experiments.claims import Claim, Hypothesis, Target
from rlrepro.experiments.fields import Record
from rlrepro.experiments.schema import Experiment
from rlrepro.formatting import exact, listing
from rlrepro.results.scales import BY_THRESHOLD, OF_TRAINING

_NAMES = {"claim", "treatment", "control", "arm", "task"}
_MIRRORED = {"higher": "lower", "lower": "higher", "equivalent": "equivalent"}


@dataclass(frozen=True)
class Attempt:
    """One time that the arms of a claim were run."""

    number: int | None  # None if it could give no verdict, and so spent no alpha
    seeds: tuple[int, ...]  # those that were run
    alpha: float | None
    outcome: str


@dataclass(frozen=True)
class Standing:
    """How a claim is to be judged. If anything was changed, it gets no verdict."""

    alpha: float  # of the whole attempt
    among: int  # the hypotheses that share it; each target has all of it
    attempt: int = 1
    changes: tuple[str, ...] = ()
    others: tuple[Attempt, ...] = ()  # on the same arms
    unseen: int = 0  # the lowest seed above all that its arms have run with
    place: tuple[int, int] | None = None  # of its entry, and of the claim in that entry

    def posed(self, claim: Claim, experiment: Experiment) -> Experiment:
        """`experiment`, as if this claim were its only one and had all its alpha."""
        if isinstance(claim, Target):
            return experiment.model_copy(update={"alpha": self.alpha})
        return experiment.model_copy(update={"alpha": self.share, "hypotheses": (claim,)})

    @property
    def share(self) -> float:
        return self.alpha / self.among


@dataclass(frozen=True)
class Registration:
    now: Entry  # the file's question, with the runs at hand
    entries: Sequence[Entry]

    def standing(self, claim: Claim) -> Standing:
        return standing_of(claim, self.now, self.entries)

    def named(self) -> Iterator[tuple[str, Claim, Standing]]:
        """Each claim, as "Hypothesis 1" or "Target 2"."""
        for kind in (Hypothesis, Target):
            claims = [stated.claim for stated in self.now.claims if isinstance(stated.claim, kind)]
            for place, claim in enumerate(claims, 1):
                yield f"{kind.__name__} {place}", claim, self.standing(claim)

    def warnings(self) -> list[str]:
        """For the claims that are exploratory: what was changed, and how to get a verdict again."""
        alike: dict[tuple[str, ...], list[str]] = {}
        unseen = 0
        for name, _, standing in self.named():
            if standing.changes:
                alike.setdefault(standing.changes, []).append(name.lower())
                unseen = max(unseen, standing.unseen)
        return [
            f"{listing(names, len(names)).capitalize()} {'are' if len(names) > 1 else 'is'} "
            f"exploratory: {'; '.join(changes)}. For a verdict, undo that, or ask again on seeds "
            f"that have not been run, from {unseen} up."
            for changes, names in alike.items()
        ]

    def account(self) -> list[str]:
        """When each claim was recorded, for those who check the results."""
        lines = [
            f"{name} was recorded before its results, as attempt {standing.attempt}, with an alpha "
            f"of {standing.share:.3g}."
            for name, _, standing in self.named()
            if standing.place and not self.entries[standing.place[0]].afterwards
        ]
        if any(s.place and self.entries[s.place[0]].afterwards for _, _, s in self.named()):
            lines.append(
                "These results are older than their registration, which took their claims as "
                "they stood. It cannot show what was asked before."
            )
        return lines + self.warnings()

    @property
    def has_these_runs(self) -> bool:
        """Whether just these seeds were run under these looks, whatever was asked of them."""
        if (place := place_of(self.now, self.entries)) is None:
            return False
        then = self.entries[place]
        return all(
            (twin := twin_of(own, then)) and twin.weights.keys() == own.weights.keys()
            for own in self.now.variants
        )


@dataclass(frozen=True)
class _Earlier:
    """An entry on the arms of a claim, as it bears on that claim."""

    entry: Entry
    seen: frozenset[int]
    changes: tuple[str, ...]  # from its nearest claim
    nearest: Stated | None
    spent: bool
    place: tuple[int, int]


def with_runs(entries: Sequence[Entry], now: Entry) -> list[Entry]:
    """`entries`, with the runs of `now`. Its question counts only if its arms or seeds are new."""
    if (merged := merged_entry(entries, now)) is None:
        return list(entries)
    place, entry = merged
    claims = []
    for stated in entry.claims:
        standing = standing_of(stated.claim, entry, entries[:place])
        enough = len(entry.seeds) >= entry.seeds_needed(stated.claim, standing.share)
        spent = enough and not standing.changes
        claims.append(stated.model_copy(update={"spent": spent}))
    entry = entry.model_copy(update={"claims": tuple(claims)})
    return [*entries[:place], entry, *entries[place + 1 :]]


def standing_of(claim: Claim, now: Entry, entries: Sequence[Entry]) -> Standing:
    """Attempt n has alpha / 2^(n - 1), so all attempts together stay within twice alpha."""
    history = [e for n, then in enumerate(entries) if (e := _bearing(claim, now, then, n))]
    own = next((then for then in history if then.entry.design == now.design), None)
    before = history[: history.index(own)] if own else history
    changes = [*_new_question(now, history), *_dropped(now, history), *_new_looks(now, before)]
    if not before and _chosen_among_seen(claim, now, entries[: own.place[0] if own else None]):
        changes.append("it was added after each of its arms had been run")
    spent = {then.entry.design: then.entry.alpha for then in before if then.spent}
    # Without a verdict there is no new attempt, so the interval is at the level of the last.
    attempt = max(1, len(spent) + bool(own.spent if own and changes else not changes))
    reused = [then.entry for then in before if then.seen.intersection(now.seeds)]
    together = (len(entry.hypotheses) for entry in (*reused, own.entry if own else now))
    return Standing(
        min([now.alpha, *spent.values()]) / 2 ** (attempt - 1),
        max(1, *together) if isinstance(claim, Hypothesis) else 1,
        attempt,
        tuple(dict.fromkeys(changes)),
        tuple(_other_attempts(now, history)),
        1 + max(seed for seen in (now.seeds, *(then.seen for then in history)) for seed in seen),
        own.place if own and not own.changes and not changes else None,
    )


def _bearing(claim: Claim, now: Entry, then: Entry, place: int) -> _Earlier | None:
    """None if `then` has other arms."""
    arms = claim.arms
    found = [(own, twin) for own in now.variants_of(claim) if (twin := twin_of(own, then))]
    known = {(own.arm, own.task) for own, _ in found}
    kept = [task for task in now.tasks_of(claim) if all((arm, task) in known for arm in arms)]
    if not kept or any(task in then.references for task in set(now.tasks_of(claim)) - set(kept)):
        return None
    pairs = [(own, twin) for own, twin in found if own.task in kept]
    arm_then = {own.arm: twin.arm for own, twin in pairs}
    task_then = {own.task: twin.task for own, twin in pairs}
    named = tuple(arm_then[arm] for arm in arms)
    around = [*_changed("alpha", then.alpha, now.alpha), *_new_tests(claim, now, then, pairs)]
    for task in kept if not claim.task else ():
        around += _changed(
            f"the reference of {task}", then.references[task_then[task]], now.references[task]
        )
    tasks = sorted(task_then.get(task, task) for task in now.tasks_of(claim))
    candidates = {}
    for index, stated in enumerate(then.claims):
        if sorted(stated.claim.arms) == sorted(named):
            lines = list(_new_terms(stated, claim, stated.claim.arms != named))
            if (tasks_then := sorted(then.tasks_of(stated.claim))) != tasks:
                lines.append(f"it was about {_tasks(tasks_then)}, and is about {_tasks(tasks)}")
            candidates[index] = (*lines, *around)
    seen = frozenset(seed for _, twin in pairs for seed in twin.weights)
    if not candidates:
        added = ("it was added after these runs were seen",)
        return _Earlier(then, seen, added, None, False, (place, 0))
    index = min(candidates, key=lambda index: len(candidates[index]))
    spent = any(then.claims[index].spent for index in candidates)
    return _Earlier(then, seen, candidates[index], then.claims[index], spent, (place, index))


def _new_terms(stated: Stated, claim: Claim, swapped: bool) -> Iterator[str]:
    then, now = (terms.model_dump(exclude=_NAMES) for terms in (stated.claim, claim))
    if swapped:
        then["expect"] = _MIRRORED[then["expect"]]
    if now["statistic"] == stated.or_statistic:
        then["statistic"] = stated.or_statistic
    for key in now:
        yield from _changed(key, then[key], now[key])


def _new_tests(
    claim: Claim, now: Entry, then: Entry, pairs: Sequence[tuple[Variant, Variant]]
) -> Iterator[str]:
    """Only the changes that can move the claim's metric."""
    played = claim.metric not in OF_TRAINING
    if played:
        yield from _changed("items", then.items, now.items)
    for own, twin in pairs:
        for key, value in own.test.items():
            if claim.metric in BY_THRESHOLD if key == "threshold" else played:
                yield from _changed(f"evaluation.{key}", twin.test.get(key, value), value)
        for metric in metrics_of(claim):
            if differing(own.measured.get(metric, {}), twin.measured.get(metric, {})):
                yield from _changed("scores", then.scores, now.scores)
                for name in differing(own.test_sources, twin.test_sources):
                    yield f"an edit to {name} changed the runs' {metric}"


def _new_question(now: Entry, history: Sequence[_Earlier]) -> Iterator[str]:
    """The claim must have stood as it does whenever one of its seeds was first run."""
    seen: set[int] = set()
    for then in history:
        if (then.seen - seen).intersection(now.seeds):
            yield from then.changes
        seen |= then.seen


def _dropped(now: Entry, history: Sequence[_Earlier]) -> Iterator[str]:
    """Whoever keeps a seed that was seen keeps all that were seen with it, and after it."""
    first = next((n for n, then in enumerate(history) if then.seen.intersection(now.seeds)), None)
    if first is None:
        return
    # Pilots are free, so one could otherwise run many and go on with the best.
    while first and not history[first].spent and not history[first - 1].spent:
        first -= 1
    if lost := sorted({seed for then in history[first:] for seed in then.seen} - set(now.seeds)):
        was = "was" if len(lost) == 1 else "were"
        yield f"seed{'s' * (len(lost) > 1)} {seed_list(lost)} {was} seen and then dropped"


def _new_looks(now: Entry, before: Sequence[_Earlier]) -> Iterator[str]:
    """A look that is placed among seeds that were seen leaves out the later ones."""
    reused = [then for then in before if then.seen.intersection(now.seeds)]
    seen = {seed for then in reused for seed in then.seen}
    taken = {then.entry.seeds[:look] for then in reused for look in then.entry.looks}
    if reused and seen <= set(now.seeds):
        last = reused[-1].entry
        if set(now.seeds) <= set(last.seeds):
            yield from _changed("the numbers of seeds at the looks", last.looks, now.looks, "were")
        for look in now.looks:
            if seen - set(now.seeds[:look]) and now.seeds[:look] not in taken:
                yield f"a look at {look} seeds was added after {len(seen)} were seen"


def _chosen_among_seen(claim: Claim, now: Entry, entries: Sequence[Entry]) -> bool:
    """Whether its arms were all run, though never together, and its terms never stated."""

    def seen(own: Variant) -> bool:
        twins = filter(None, (twin_of(own, then) for then in entries))
        return any(twin.weights.keys() & now.seeds for twin in twins)

    alike = (s for then in entries for s in then.claims if isinstance(s.claim, type(claim)))
    stated = any(not list(_new_terms(earlier, claim, False)) for earlier in alike)
    return not stated and all(map(seen, now.variants_of(claim)))


def _other_attempts(now: Entry, history: Sequence[_Earlier]) -> Iterator[Attempt]:
    alphas: list[float] = []
    for design in dict.fromkeys(then.entry.design for then in history):
        alike = [then for then in history if then.entry.design == design]
        then = next((then for then in alike if then.spent), alike[0])
        alphas += [then.entry.alpha] * then.spent
        outcome = then.nearest.outcome if then.nearest else "not asked"
        if then.spent and then.changes:
            outcome = f"{outcome or 'not judged'}, as another question"
        seeds = tuple(sorted({seed for then in alike for seed in then.seen}))
        if design == now.design:
            continue
        if then.spent:
            alpha = min(alphas) / 2 ** (len(alphas) - 1)
            yield Attempt(len(alphas), seeds, alpha, outcome or "not judged")
        else:
            yield Attempt(None, seeds, None, outcome or "no verdict")


def _changed(name: str, then: Any, now: Any, was: str = "was") -> Iterator[str]:
    if name in ("metric", "per") and then and now:
        then, now = then.removeprefix("info."), now.removeprefix("info.")
    if then != now:
        yield f"{name} {was} {_shown(then)}, and {'is' if was == 'was' else 'are'} {_shown(now)}"


def _shown(value: Any) -> str:
    if isinstance(value, Record):
        value = value.model_dump(exclude_none=True)
    if isinstance(value, tuple):
        return f"[{', '.join(map(_shown, value))}]"
    return "absent" if value is None else exact(value) if type(value) is float else str(value)[:80]


def _tasks(names: Sequence[str]) -> str:
    return listing([name or "the one task" for name in names])


def seed_list(seeds: Sequence[int]) -> str:
    """
    >>> seed_list([0, 1, 2, 3]), seed_list([4, 7])
    ('0 to 3', '4 and 7')
    """
    in_a_row = len(seeds) > 2 and list(seeds) == list(range(seeds[0], seeds[-1] + 1))
    return f"{seeds[0]} to {seeds[-1]}" if in_a_row else listing(seeds, len(seeds))
