"""`rlrepro check`: is each arm in the working folder worse than it was at another revision?

Each step settles what it can, and hands the rest to a dearer one: keys and reads, then the bits of
two seeds, then batches of seeds.
"""

import logging
import math
import os
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice, zip_longest
from pathlib import Path
from statistics import fmean, median

from rlrepro.cli.sides import WORKING, Place, Side, running
from rlrepro.errors import InputError, RevisionError, RunError
from rlrepro.experiments.plan import Arm, Folders, state_folder
from rlrepro.experiments.reading import name_of
from rlrepro.experiments.revisions import checkout, commit_of, files_changed_since
from rlrepro.experiments.secrets import masked
from rlrepro.experiments.sources import code_digest, policy_paths
from rlrepro.files import write_atomically
from rlrepro.formatting import listing, on_task
from rlrepro.planning.dependencies import Tracer
from rlrepro.planning.sides import pinned_arms, plan_here, plan_then
from rlrepro.reports.check import Checked, Finding, as_markdown, as_text, failure_as_markdown
from rlrepro.results.outcomes import Outcome, changed_files
from rlrepro.results.survey import Survey
from rlrepro.store.differences import changes
from rlrepro.store.keys import testing_inputs, training_inputs
from rlrepro.training.reads import lists
from rlrepro.workers.pool import open_pool

log = logging.getLogger(__name__)
TWINS = 2  # seeds whose bits are compared
MAX_SEEDS = 30  # unless the file has more
_REQUIREMENTS = ("requirements", "constraints", "pyproject.toml", "uv.lock", "poetry.lock")


@dataclass(frozen=True)
class Question:
    file: Path
    against: str
    overrides: Sequence[str] = ()
    margin: float | None = None
    seeds: int | None = None  # at most
    out: Path = Path()


@dataclass
class _Pair:
    """An arm on a task that both sides have, and what is known of it so far."""

    old: Arm
    new: Arm
    seeds: list[int]
    libraries: list[str]  # that differ from those of the old side's results
    reads: list[str] = field(default_factory=list)  # that differ
    cautions: list[str] = field(default_factory=list)
    parting: str = ""
    tester: Arm | None = None  # the new arm in the old environment, if it is tested there
    random: float = 0.0  # the return of random actions
    margin: float | None = None

    @property
    def has_one_key(self) -> bool:
        inputs = (training_inputs, testing_inputs)
        return not self.libraries and all(of(self.old) == of(self.new) for of in inputs)

    def finding(self, verdict: str, evidence: str, seeds: int) -> Finding:
        arms = (self.old, self.new)
        old, new = (arm.settings.model_dump(mode="json", exclude={"revision"}) for arm in arms)
        then, now = ({n: s.digest for n, s in (a.sources | a.test_sources).items()} for a in arms)
        files = sorted({name for name, _ in then.items() ^ now.items()})
        differs = [*changes(old, new), *(f"the file {name}" for name in files), *self.reads]
        differs += (f"the library {c}" for c in changes(self.old.libraries, self.new.libraries))
        name = on_task(self.new.name, self.new.task)
        return Finding(
            name, verdict, evidence, differs + self.libraries, self.cautions, seeds=seeds
        )


class Comparison:
    """Of the arms and tasks that both sides have."""

    def __init__(self, old: Side, new: Side, question: Question) -> None:
        self._old, self._new, self._question = old, new, question
        self._findings: dict[Place, Finding] = {}
        self.reads: list[lists.Reads] = []  # the old side's
        self._open = {place: self._pair(place) for place in new.arms if place in old.arms}

    def settle(self, any_file_differs: bool = True) -> list[Finding]:
        places = list(self._open)
        self._by_keys(any_file_differs)
        self._by_bits()
        self._by_seeds()
        return [self._findings[place] for place in places]

    def _pair(self, place: Place) -> _Pair:
        """The old side's seeds come first, since their runs may exist."""
        listed, kept = self._old.plan.experiment.seed_list, self._old.recorded.get(place)
        limit = self._question.seeds or max(MAX_SEEDS, len(self._new.plan.experiment.seed_list))
        seeds = [*listed, *islice(count(max(listed) + 1), limit)][:limit]
        if kept and kept.libraries:  # further runs would not be of the old libraries
            seeds = list(kept.outcomes)[:limit]
        libraries = kept.libraries if kept else []
        return _Pair(self._old.arms[place], self._new.arms[place], seeds, libraries)

    def _first(self, seeds: int) -> dict[Place, Sequence[int]]:
        return {place: pair.seeds[:seeds] for place, pair in self._open.items()}

    def _testers(self) -> dict[Place, Arm]:
        return {place: pair.tester for place, pair in self._open.items() if pair.tester}

    def _identical(self, place: Place, evidence: str, seeds: int = 0) -> None:
        self._findings[place] = self._open.pop(place).finding("identical", evidence, seeds)

    def _compare_reads(self, place: Place, outcomes: Sequence[Outcome], other: Side) -> bool:
        reads, pair = [outcome.reads for outcome in outcomes], self._open[place]
        self.reads += reads
        pair.reads = changed_files(reads, other.root)
        return pair.has_one_key and not pair.reads

    def _by_keys(self, any_file_differs: bool) -> None:
        for place, pair in list(self._open.items()):
            sides = ((self._old, self._new), (self._new, self._old))
            known = [
                (side.recorded[place], other) for side, other in sides if place in side.recorded
            ]
            if known and self._compare_reads(place, [*known[0][0].outcomes.values()], known[0][1]):
                self._identical(place, "Its settings, code and tests, and all it read, are equal.")
            elif pair.has_one_key and not any_file_differs:
                self._identical(place, "Its settings, code and tests are equal, as is every file.")

    def _by_bits(self) -> None:
        old = self._old.outcomes(self._first(TWINS))
        for place, outcomes in old.items():
            if self._compare_reads(place, outcomes, self._new):
                evidence = f"Its settings, code and tests, and what {TWINS} seeds read, are equal."
                self._identical(place, evidence, TWINS)
        own = self._new.outcomes(self._first(TWINS))
        for place, outcomes in own.items():
            if all(map(Outcome.equals, old[place], outcomes)):
                self._identical(place, _same_bits(outcomes), TWINS)
            else:
                self._open[place].parting = _parting(self._open[place].seeds, old[place], outcomes)
                self._choose_test(place)
        for place, outcomes in self._new.outcomes(self._first(TWINS), self._testers()).items():
            reported, true = (fmean(one.score for one in runs) for runs in (own[place], outcomes))
            if not math.isclose(reported, true, rel_tol=1e-6):
                self._open[place].cautions.append(
                    f"the test has changed. Its first {TWINS} seeds score {reported:.4g} in the "
                    f"new test, and {true:.4g} in the old one, which the verdict uses."
                )
            if all(map(Outcome.equals, old[place], outcomes)):
                self._identical(place, _same_bits(outcomes), TWINS)

    def _choose_test(self, place: Place) -> None:
        pair, then, now = self._open[place], self._old.survey(place), self._new.survey(place)
        if then:
            pair.random = fmean(then.returns)
        elif self._question.margin is None:
            pair.cautions.append("random actions cannot be tried, so the margin counts from 0.")
        if not (obstacle := _obstacle(pair, then, now)):
            pair.tester = _in_old_environment(pair.old, pair.new)
        elif then != now or pair.reads or _test_code(pair.old) != _test_code(pair.new):
            pair.cautions.append(
                f"each side is tested in its own environment, since {obstacle}. A change to the "
                "reward would move the scores too."
            )

    def _by_seeds(self) -> None:
        if not self._open:
            return
        from rlrepro.analysis import regression  # a refactor need not wait for SciPy

        alpha = self._new.plan.experiment.alpha / len(self._open)
        looks = {p: regression.looks_up_to(len(one.seeds), alpha) for p, one in self._open.items()}
        for turn in range(max(map(len, looks.values()))):
            wanted: dict[Place, Sequence[int]]
            wanted = {place: pair.seeds[: looks[place][turn]] for place, pair in self._open.items()}
            old, new = self._old.outcomes(wanted), self._new.outcomes(wanted, self._testers())
            for place, seeds in wanted.items():
                pair = self._open[place]
                then, now = ([outcome.score for outcome in side[place]] for side in (old, new))
                if pair.margin is None:
                    asked = self._question.margin
                    usual = regression.default_margin(then, pair.random)
                    pair.margin = usual if asked is None else asked
                change = regression.judge_change(now, then, pair.margin, alpha, looks[place])
                if change.verdict == "undecided" and len(seeds) < len(pair.seeds):
                    continue
                if median(then) <= pair.random and pair.old.settings.learns:
                    pair.cautions.append("the old agent did no better than random actions.")
                evidence = _by_scores(self._open.pop(place), change.verdict, len(seeds))
                self._findings[place] = replace(
                    pair.finding(change.verdict, evidence, len(seeds)),
                    old=median(then),
                    new=median(now),
                    difference=change.difference,
                    interval=change.interval,
                    margin=pair.margin,
                )


def _same_bits(outcomes: Sequence[Outcome]) -> str:
    saved, played = (sum(len(getattr(o, k)) for o in outcomes) for k in ("checkpoints", "returns"))
    weights = f"the same weights at all {saved} checkpoints, and " * bool(saved)
    return f"{len(outcomes)} seeds gave {weights}the same returns in all {played} test episodes."


def _parting(seeds: Sequence[int], old: Sequence[Outcome], new: Sequence[Outcome]) -> str:
    partings = [
        (min(step for step, _ in filter(None, pair)), place, seed)
        for seed, then, now in zip(seeds, old, new, strict=False)
        for place, pair in enumerate(zip_longest(then.checkpoints, now.checkpoints), 1)
        if pair[0] != pair[1]
    ]
    if not partings:
        return "The runs part only in their test episodes."
    step, place, seed = min(partings)
    return f"The runs first part at checkpoint {place}, at step {step:,} of seed {seed}."


def _by_scores(pair: _Pair, verdict: str, seeds: int) -> str:
    where = ", all tested in the old environment" if pair.tester else ""
    advice = " Raise --seeds or --margin to settle it." * (verdict == "undecided")
    if pair.libraries and advice:
        advice = " The committed results have no more seeds of the old libraries."
    return f"{seeds} seeds a side{where}. {pair.parting}{advice}"


def _test_code(arm: Arm) -> object:
    return arm.settings.test_env, testing_inputs(arm)["sources"]


def _obstacle(pair: _Pair, then: Survey | None, now: Survey | None) -> str:
    """Why the new agent cannot fairly be tested by the old code, or nothing."""
    if not (then and now) or pair.old.settings.has_own_score or pair.new.settings.has_own_score:
        return "a command without `load` scores itself"
    if not then.fits(now):
        return "the spaces differ"
    if then.only_looks_different(now):
        return "the observations differ, while random actions earn the same returns"
    old_code = {name: s.digest for name, s in (pair.old.sources | pair.old.test_sources).items()}
    loader = filter(None, [getattr(pair.new.settings.agent, "load", None)])
    modules = Tracer().trace([*policy_paths(pair.new.settings), *loader]).modules
    if edited := [n for n, file in modules.items() if old_code.get(n) != code_digest(file)[:16]]:
        return f"the policy's own code differs ({listing(edited)})"
    return ""


def _in_old_environment(old: Arm, new: Arm) -> Arm:
    """Which model is tested, and how it acts, belong to the agent."""
    acting = new.settings.evaluation.model_dump(include={"model", "deterministic"})
    evaluation = old.settings.evaluation.model_copy(update=acting)
    test = {"env": old.settings.env, "evaluation": evaluation, "revision": old.settings.revision}
    return replace(old, settings=new.settings.model_copy(update=test))


def _notes(old: Side, new: Side, files: list[str], reads: list[lists.Reads]) -> Iterator[str]:
    for side, other in ((new, old), (old, new)):
        if alone := [on_task(*place) for place in side.arms if place not in other.arms]:
            yield f"Only {side.label} has {listing(alone)}."
    if pinned := pinned_arms(new.plan):
        yield f"Arms with a `revision` of their own are left out: {listing(pinned)}."
    pins = [name for name in files if Path(name).name.startswith(_REQUIREMENTS)]
    if pins and not any(kept.libraries for kept in old.recorded.values()):
        yield f"Caution: {listing(pins)} changed, but both sides ran on the installed libraries."
    if old.unwatched or new.unwatched:
        yield (
            "Caution: some stored runs have no list of what they read, so an edit to a file "
            "outside `inputs:` goes unnoticed. `rlrepro train --fresh` replaces them."
        )
    used = {name for one in reads for _, name, _ in lists.entries(one)}
    used |= {name for arm in old.arms.values() for name in arm.sources}
    links = checkout(str(old.plan.every_arm()[0].settings.revision)).borrowed
    if shared := sorted(n for n in used if any(map((old.root / n).is_relative_to, links))):
        yield f"git ignores {listing(shared, 5)}, so both sides read the present version."


def _checked(question: Question, commit: str, workers: int | None, cluster: str | None) -> Checked:
    file, overrides, out = Path(os.path.relpath(question.file)), question.overrides, question.out
    with running(WORKING):
        results = Folders(out, name_of(file)).results
        now = plan_here(file, overrides, [results])
    with running(question.against):
        then = plan_then(commit, file, overrides, results)
    files = files_changed_since(commit)
    with open_pool(now, state_folder(out), workers, cluster) as pool:
        old, new = Side(question.against, then, out, pool), Side(WORKING, now, out, pool)
        comparison = Comparison(old, new, question)
        findings = comparison.settle(any_file_differs=bool(files))
    notes = list(_notes(old, new, files, comparison.reads))
    if not findings:
        raise RevisionError(" ".join(["the two sides have no arm in common.", *notes]))
    return Checked(now.name, question.against, commit, findings, files, notes)


def check(
    question: Question,
    strict: bool = False,
    markdown: Path | None = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> None:
    """Raises `RunError` if an arm is worse, and `RevisionError` if a side cannot run."""
    commit, file = commit_of(question.against), Path(os.path.relpath(question.file))
    if question.margin is not None and not 0 <= question.margin < math.inf:
        raise InputError(f"--margin is {question.margin}; give a loss of return, 0 or more")
    if markdown and markdown.is_dir():
        raise InputError(f"--markdown: {markdown} is a folder; name a file")
    if not (then := checkout(commit)).folder.joinpath(file).resolve().is_relative_to(then.top):
        raise InputError(f"{question.file} lies outside the repository, so it has no revisions")
    if not (file.is_file() or (then.folder / file).is_file()):
        raise InputError(f"there is no {file}, either here or at {question.against}")
    try:
        checked = _checked(question, commit, workers, cluster)
    except Exception as error:  # the status 1 of a crash would make `git bisect` blame the commit
        known = isinstance(error, RevisionError | InputError | RunError | OSError)
        reason = masked(str(error) if known else traceback.format_exc())
        if markdown:
            write_atomically(markdown, failure_as_markdown(name_of(file), question.against, reason))
        raise RevisionError(reason) from error
    log.info("%s", as_text(checked))
    if markdown:
        write_atomically(markdown, masked(as_markdown(checked)))
    for verdict in ("worse", "undecided") if strict else ("worse",):
        if names := checked.named(verdict):
            raise RunError(f"{verdict} against {question.against}: {listing(names)}")
