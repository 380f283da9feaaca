"""From files to runs of arms on tasks. Every part of a path is accounted for, or it is refused."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from rlrepro.errors import InputError
from rlrepro.results.readers import layouts
from rlrepro.results.readers.foreign_runs import ForeignRun, episode_table
from rlrepro.results.readers.hints import Hints
from rlrepro.results.readers.layouts import Source
from rlrepro.results.readers.logs import shows_learning
from rlrepro.results.readers.run_names import (
    ALGORITHM,
    ENVIRONMENT,
    NUMBER,
    abbreviates,
    are_settings,
    distinct_names,
    distinct_parts,
    is_plain,
    split_name,
)


@dataclass(eq=False)
class Place:
    """The logs of one run, or one table."""

    path: Path  # a table's has no suffix
    sources: list[Source]
    said: dict[str, str]  # its arm, task and seed, as far as `--layout` or the path gives them
    runs: list[ForeignRun] = field(default_factory=list)
    names: tuple[str, ...] = ()  # the parts of its path, without what numbers a run
    numbers: tuple[str, ...] = ()  # the parts that number it

    @property
    def given(self) -> str | None:
        """Its arm, from ARM=PATH."""
        return self.sources[0].arm

    @property
    def kinds(self) -> set[str | None]:
        return {source.kind for source in self.sources}

    @property
    def is_log(self) -> bool:
        return None not in self.kinds

    @property
    def environment(self) -> str:
        found = re.findall(ENVIRONMENT, "/".join(self.path.parts[-4:]))
        return self.runs[0].environment or (found[-1] if found else "")


def places_of(sources: list[Source], layout: str | None) -> list[Place]:
    """The files of each run, together. A table stands alone."""
    places: dict[object, Place] = {}
    homes = {(s.root.joinpath(*s.home), s.kind == "events") for s in sources}
    events = Counter(above for home, is_events in homes if is_events for above in home.parents[:2])
    filled = {source.file.parent for source in sources}
    for source in sources:
        said = (layouts.match(layout, source) or {}) if layout else {}
        path = source.root.joinpath(*([said.pop("place")] if said else source.home))
        if not layout and source.parts[-1:] == ("test",) and path not in filled:
            path /= "test" * any(home.parent == path for home, _ in homes)  # an arm among others
        if not layout and source.kind == "events" and (path, False) not in homes:
            # Stable-Baselines3 puts a run's events into tb/PPO_1, below its other files.
            owners = (up for up in path.parents[:2] if (up, False) in homes and events[up] == 1)
            path = next(owners, path)
        run = (source.root, *said.values()) if "seed" in said else path.resolve()
        known = (source.arm, run) if source.kind else source.file
        places.setdefault(known, Place(path.resolve(), [], said)).sources.append(source)
    levels = zip(*(place.path.parts for place in places.values()), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    for place in places.values():
        if layout and not layouts.are_one_run(place.sources, "seed" in place.said):
            raise layouts.refusal(f"{place.path} holds the logs of several runs", sources)
        if layout:
            place.names = place.sources[0].root.resolve().parts
            place.numbers = (place.said["seed"],) if "seed" in place.said else ()
        else:
            _split_path(place, shared)
    if not layout and {place.names[-1].lower() for place in places.values()} == {"run"}:
        for place in places.values():  # as in a/run_s1
            place.names = place.names[:-1] or place.names
    return list(places.values())


def _split_path(place: Place, shared: int) -> None:
    """What numbers a run counts at the path's end, or below the `shared` first parts."""
    parts = place.path.parts
    if not place.is_log and is_plain(parts[-1]):
        parts = parts[:-1]
    for level, part in reversed(list(enumerate(parts))):
        name, seed = split_name(part) if level >= shared or not place.names else (part, None)
        if name != part:
            place.numbers += (part,)
            place.said |= {} if seed is None else {"seed": str(seed)}
        if name and (name,) != place.names[:1]:
            place.names = (name, *place.names)


def labelled_runs(places: list[Place], hints: Hints, suite: bool) -> list[ForeignRun]:
    """Environments are tasks where an arm has several. Otherwise they only describe the arms."""
    pairs = {
        (p.given or run.arm or p.said.get("arm") or _bare(p), p.environment)
        for p in places
        for run in p.runs
        if p.environment and not run.task
    }
    if suite or len(pairs) > len(dict(pairs)):
        for place in places:
            place.names = _bare(place)
            place.said.setdefault("task", place.environment)
    courses = _courses(places, hints)
    unnamed = [p for p in places if not (p.given or p.runs[0].arm or "arm" in p.said)]
    if not hints.layout and (doubt := _doubt(places, unnamed, courses)):
        sources = [source for place in places for source in place.sources]
        raise layouts.refusal(doubt, sources, arms_known=not unnamed)
    names = distinct_names(list(dict.fromkeys(Path(*place.names) for place in unnamed)))
    for place in unnamed:
        place.said["arm"] = names[Path(*place.names)]
    inner: dict[str | None, set[tuple[str, str]]] = defaultdict(set)
    for place in places:
        inner[place.given] |= {(place.said.get("arm", ""), r.arm) for r in place.runs}
    runs = []
    for place in places:
        said, given = place.said, place.given
        several = len({run.arm for run in place.runs if not run.lost}) > 1
        several |= len({arm for arm, _ in inner[given]}) > 1
        own = _as_one_run(place, hints) if place in courses else place.runs
        alone = max(Counter((run.arm, run.task) for run in own).values()) == 1
        seed = int(said["seed"]) if said.get("seed", "").isdecimal() and alone else None
        for run in own:
            arm = joined(given, said.get("arm"), run.arm) if several or not given else given
            runs.append(
                replace(
                    run,
                    arm=arm,
                    task=joined(said.get("task") if hints.layout or not run.task else "", run.task),
                    seed=seed if run.seed is None else run.seed,
                    environment=place.environment or None,
                )
            )
    return runs


def joined(*names: str | None) -> str:
    return "/".join(dict.fromkeys(filter(None, names)))


def _bare(place: Place) -> tuple[str, ...]:
    """Its names without its environment, which a folder may also give in short."""
    if not (environment := place.environment):
        return place.names
    pattern = rf"^{re.escape(environment)}[-_. ]*|[-_. ]*{re.escape(environment)}"
    names = (re.sub(pattern, "", name) for name in place.names)
    return tuple(name for name in names if name and not abbreviates(name, environment))


def _doubt(places: list[Place], unnamed: list[Place], courses: list[Place]) -> str:
    """Why the paths do not show their arms, tasks and seeds. It is empty if they do."""
    logged = {place.path for place in places if place.is_log}
    for place in places:
        for outer in logged.intersection(place.path.parents) if place.path in logged else ():
            return f"{outer} holds logs of its own, and also the run {place.path.name}"
    return _doubt_of_arms(unnamed, courses) or _doubt_of_seeds(places, unnamed)


def _doubt_of_arms(unnamed: list[Place], courses: list[Place]) -> str:
    """One level of names may tell arms apart, and below it only the values of settings."""
    sizes: Counter[tuple[str, ...]] = Counter()
    for place in unnamed:
        sizes[place.names] += 1 if place in courses else len(place.runs)
    arms = dict(zip(distinct_parts(list(sizes)), sizes.values(), strict=True))
    below = defaultdict(list)
    alike: dict[str, list[str]] = defaultdict(list)  # arms of one run, by their names less numbers
    for parts, size in arms.items():
        below[parts[0]].append(parts[1:])
        alike[re.sub(NUMBER, "", "/".join(parts))] += ["/".join(parts)] * (size == 1)
    for names in alike.values():
        if len(names) > 1 and not are_settings(names):
            return f"{names[0]} and {names[1]} may be two arms, or two seeds of one"
    distinct = len({parts[-1] for parts in arms}) == len(arms)
    if not distinct or not all(n > 1 or re.match(ALGORITHM, p[-1], re.I) for p, n in arms.items()):
        for first, rests in below.items():
            if len(rests) > 1 and not are_settings(names := list(map("/".join, rests))):
                return f"in {first}, {names[0]} and {names[1]} may be arms, tasks or runs"
    return ""


def _doubt_of_seeds(places: list[Place], unnamed: list[Place]) -> str:
    """The places of one arm and task must differ, and only as runs or batches of them do."""
    pooled: dict[tuple[object, ...], dict[Place, None]] = defaultdict(dict)
    for place in places:
        for run in place.runs:
            arm = (place.given, run.arm, place in unnamed and place.names)
            pooled[*arm, run.task or place.said.get("task"), place.sources[0].root][place] = None
    for first, *others in pooled.values():
        seen = {(first.names, first.said.get("seed") or first.numbers): first}
        for place in others:
            twin = seen.setdefault((place.names, place.said.get("seed") or place.numbers), place)
            if twin is not place or not _may_be_seeds(first, place):
                one, other = (p.sources[0].file for p in (first if twin is place else twin, place))
                return f"{one} and {other} may be tasks, seeds or parts of one run"
    return ""


def _may_be_seeds(*pair: Place) -> bool:
    if len({re.sub(NUMBER, "", "/".join(place.names)) for place in pair}) == 1:
        # A table beside numbered ones is often their mean.
        return pair[0].is_log or len({"seed" in place.said for place in pair}) == 1
    single = not any(place.numbers or len(place.runs) > 1 for place in pair)
    listed = all(place.sources[0].listed for place in pair)
    return listed or (single and bool(pair[0].kinds & pair[1].kinds))


def _courses(places: list[Place], hints: Hints) -> list[Place]:
    """The tables whose unlabelled rows are the course of one run, and not a run each."""
    lists = [p for p in places if len(p.runs) > 1 and all(run.unlabelled for run in p.runs)]
    nameless = [] if hints.across == "seeds" else [p for p in lists if not p.runs[0].arm]
    values = (np.array([run.score for run in place.runs]) for place in nameless)
    if any(shows_learning(own) and len(set(np.diff(own) < 0)) > 1 for own in values):  # unsorted
        return nameless
    return [p for p in lists if "seed" in p.said or (p.numbers and p in nameless)]


def _as_one_run(place: Place, hints: Hints) -> list[ForeignRun]:
    columns = defaultdict(list)
    for run in place.runs:
        columns[run.arm, run.task].append(run)
    if max(map(len, columns.values())) == 1:
        return place.runs
    if hints.last is None:
        raise InputError(
            f"{place.sources[0].file} seems to hold one run, but no column counts its steps or "
            "episodes. Give --last 1 to score it by its last value, or --last 0 by the mean of all"
            + ". If each value is a run, give --across seeds"
            * ("seed" not in place.said)
        )
    runs = []
    for own in columns.values():
        values = np.array([run.score for run in own if not run.lost] or [np.nan])[-hints.last :]
        way = (
            f"the mean of its last {hints.last} values" if hints.last else "the mean of its values"
        )
        tables = {"test": episode_table(values)} if len(values) > 1 else {}
        runs.append(replace(own[0], score=float(values.mean()), scored_by=way, tables=tables))
    return runs
