"""`--layout`: what a pattern says of a file's path, and the likeliest pattern for some files."""

import re
import shlex
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import product, takewhile
from pathlib import Path

from rlrepro.errors import InputError
from rlrepro.results.readers.headings import is_return, key
from rlrepro.results.readers.logs import EVALUATING, kind_of
from rlrepro.results.readers.run_names import (
    ALGORITHM,
    ENVIRONMENT,
    abbreviates,
    are_settings,
    is_plain,
)

# Folders and files that tools make inside a run's own folder.
INSIDE_A_RUN = re.compile(
    r"(tb|tensorboard|(train|eval|test|val)(ing|uations?|idation)?|monitors?)(_?(logs?|env))?", re.I
)
_STANDARD = r"[._-]?(monitor\.csv|evaluations\.npz|progress\.(csv|txt))$|events\.out\.tfevents.*"
_TIME = r"(?<!\d)(?:\d{4}-\d\d-\d\d|[A-Z][a-z]{2}\d\d_\d\d|\d{8,})(?:[-_T:. ]\d\d+)*"
_SEED_WORD = r"(?i:seed|(?<![a-z])s)[-_= ]?"
_ARM_AND_SEED = re.compile(r"(?P<arm>.+)[-_]seed[-_=]?(?P<seed>\d+)", re.I)
_NUMBERS = (rf"{_SEED_WORD}(\d+)", r"(?:^|.*[^\d.])(?<!-v)(\d+)(?![A-Za-z\d.])")
_Run = tuple[tuple[str, ...], frozenset[str | None]]  # the parts of its path, and its kinds of log


@dataclass(frozen=True)
class Source:
    file: Path
    root: Path  # the PATH that it was found in, or its folder if it is the PATH
    arm: str | None  # from ARM=PATH
    listed: bool = False  # whether the user named this very file

    @cached_property
    def kind(self) -> str | None:
        return kind_of(self.file)

    @cached_property
    def parts(self) -> tuple[str, ...]:
        """From `root` down, without what a tool puts into the name of each of its files."""
        *folders, name = self.file.relative_to(self.root).parts
        own = re.sub(_STANDARD, "", name, flags=re.I)
        if own == name:
            return *folders, self.file.stem
        # `0.monitor.csv` and `1.monitor.csv` are environments of one run.
        return tuple(folders) if re.fullmatch(r"(env|rank)?[-_]?\d*", own) else (*folders, own)

    @cached_property
    def home(self) -> tuple[str, ...]:
        """The parts that lead to its run, in a known tool's layout."""
        parts = self.parts
        while self.kind and parts and INSIDE_A_RUN.fullmatch(parts[-1]):
            parts = parts[:-1]
        return parts


def match(layout: str, source: Source) -> dict[str, str] | None:
    """The `arm`, `task` and `seed` that it gives, and the `place` that the pattern reaches."""
    pieces = re.split(r"(\{\w*\}|\*)", layout.replace("\\", "/").removeprefix("./").strip("/"))
    roles = [piece[1:-1] for piece in pieces[1::2] if piece != "*"]
    for unknown in set(roles) - {"arm", "task", "seed"}:
        raise InputError(f"--layout knows {{arm}}, {{task}}, {{seed}} and *, not {{{unknown}}}")
    if layout == ".":
        return {"place": ""}
    whole = source.file.relative_to(source.root).as_posix()
    stem = re.sub(rf"{_STANDARD}|\.\w+$", "", whole, count=1, flags=re.I)
    # Where a name can be cut in several ways, a seed is a number and a task an environment's id.
    for seed, task, path in product((r"\d+", "[^/]+?"), (ENVIRONMENT, "[^/]+?"), (stem, whole)):
        forms = {"{arm}": "([^/]+?)", "{task}": f"({task})", "{seed}": f"({seed})", "*": "[^/]*"}
        pattern = "".join(forms.get(piece) or re.escape(piece) for piece in pieces)
        # A name such as `monitor.csv` is every run's, and so names none.
        nameless = (
            path == whole and len(source.parts) == layout.count("/") and "." not in pieces[-1]
        )
        if not nameless and (found := re.match(rf"{pattern}(?=/|$)", path)):
            values: dict[str, dict[str, None]] = defaultdict(dict)
            for role, value in zip(roles, found.groups(), strict=True):
                values[role][value] = None
            said = {role: "/".join(own) for role, own in values.items()}
            # A first run often lacks the seed that those after it have in their names.
            if "seed" not in said and (tail := _ARM_AND_SEED.fullmatch(said.get("arm", ""))):
                said |= tail.groupdict()
            return said | {"place": found[0]}
    return None


def are_one_run(sources: list[Source], seeded: bool) -> bool:
    """Each kind of log lies in one place. A seed may have several of events, from its restarts."""
    homes = {(s.kind, s.home if s.kind else s.file) for s in sources}
    kinds = Counter(kind for kind, _ in homes)
    return all(places == 1 or (seeded and kind == "events") for kind, places in kinds.items())


def whole_pattern(sources: list[Source]) -> str:
    """One that reaches these files, and none beside them in their runs."""
    depth = min(len(source.parts) for source in sources)
    paths = [source.parts[:depth] for source in sources]
    return _pattern_of(paths, [frozenset()] * len(paths), _are_named(sources))


def way_around(source: Source, sources: list[Source]) -> str:
    """Advice on a file that cannot be read, if it is unlike the runs beside it."""
    if source.listed or match(layout := likeliest(sources), source):
        return ""
    return f". If the file is no run, --layout {shlex.quote(layout)} leaves it out"


def _are_named(sources: list[Source]) -> bool:
    return all(s.arm for s in sources) or len({s.root for s in sources}) > 1


def refusal(doubt: str, sources: list[Source], arms_known: bool = False) -> InputError:
    layout = likeliest(sources, arms_known)
    reading = ""
    for source in sources:
        if said := match(layout, source):
            named = ", ".join(f"{role} {value}" for role, value in said.items() if role != "place")
            reading = f", which reads {said['place']} as {named}" * bool(named)
            break
    return InputError(
        f"{doubt}. Say what the parts of the paths are, with {{arm}}, {{task}}, {{seed}} and *. "
        f"The likeliest is --layout {shlex.quote(layout)}{reading}"
    )


def likeliest(sources: list[Source], arms_known: bool = False) -> str:
    """Of the patterns under which each run is one, the shortest that reads most files."""
    arms_known |= _are_named(sources)
    worth: dict[str, int] = {}
    for depth in range(max(len(s.parts) for s in sources) + 1):
        places = defaultdict(list)
        for source in sources:
            if len(source.parts) >= depth:
                places[source.root, source.parts[:depth]].append(source)
        runs = [
            (parts, frozenset(s.kind for s in own))
            for (_, parts), own in places.items()
            if are_one_run(own, bool(re.search(_NUMBERS[0], "/".join(parts))))
        ]
        runs = _usual(runs, rf"{ENVIRONMENT}|{_NUMBERS[0]}")
        for chosen in filter(None, (runs, _usual(runs, None))):
            layout = _pattern_of([parts for parts, _ in chosen], [k for _, k in chosen], arms_known)
            if files := _files_read(layout, sources):
                worth.setdefault(layout, min(2 * files, len(sources) + 1))
                break
    return max(worth, key=worth.__getitem__, default="/".join(["{arm}"] * depth))


def _usual(runs: list[_Run], form: str | None) -> list[_Run]:
    """Those of a clear majority, by which parts have this `form`, or else by their first word."""
    groups = defaultdict(list)
    for parts, kinds in runs:
        word = re.findall(r"^[^-_. /]*", "/".join(parts))[0]
        mark = tuple(bool(re.search(form, part)) for part in parts) if form else word
        groups[mark].append((parts, kinds))
    return next((own for own in groups.values() if 3 * len(own) >= 2 * len(runs)), runs)


def _files_read(layout: str, sources: list[Source]) -> int:
    """0 if the layout would take several runs for one."""
    runs, seeded = defaultdict(list), "{seed}" in layout
    for source in sources:
        if said := match(layout, source):
            runs[source.root, *(said | {"place": ""} if seeded else said).values()].append(source)
    sound = all(are_one_run(own, seeded) for own in runs.values())
    return sum(map(len, runs.values())) if sound else 0


def _pattern_of(
    paths: list[tuple[str, ...]], kinds: list[frozenset[str | None]], arms_known: bool
) -> str:
    environments = ["".join(re.findall(ENVIRONMENT, "/".join(parts))) for parts in paths]
    slots: list[list[str] | str] = []  # a name that varies, or else a piece of the pattern
    for level in zip(*paths, strict=True):
        names = list(level)
        if 1 < len(set(names)) == len(set(kinds)) == len(set(zip(names, kinds, strict=True))):
            slots += ["*", "/"]  # such as one folder for events and one for monitors
        elif all(map(abbreviates, names, environments)) and not re.search(ENVIRONMENT, names[0]):
            slots += ["*", "/"]
        elif all(map(is_plain, names)):  # several tables of one run
            slots += [max(names, key=lambda n: (bool(EVALUATING.search(n)), is_return(n))), "/"]
        else:
            slots += [*_slots(names), "/"]
    return _pattern(slots[:-1], arms_known, set().union(*kinds)) or "."


def _slots(names: list[str], forms: int = 0) -> list[list[str] | str]:
    """Cut the names of one level at the environment, time or seed that each of them has."""
    if len(set(names)) == 1:
        return [names[0]]
    cuts = [(f"({ENVIRONMENT})", "{task}"), (f"({_TIME})", "{time}")]
    cuts += [(_NUMBERS[0], "{seed}"), (_NUMBERS[1], "{number}")]
    for tried, (form, piece) in enumerate(cuts[forms:], forms + 1):
        found = list(filter(None, (re.search(form, name) for name in names)))
        if len(found) < len(names) or (piece == "{number}" and are_settings(names)):
            continue
        before, after = (
            [f.string[: f.start(1)] for f in found],
            [f.string[f.end(1) :] for f in found],
        )
        if len({f[1] for f in found}) > 1 or piece != "{number}":
            rest = len(cuts) if piece in ("{seed}", "{number}") else tried
            return [*_slots(before, rest), piece, *_slots(after, rest)]
    pieces = [re.split(r"([-_. ]+)", name) for name in names]
    end = "".join(_shared([own[:0:-1] for own in pieces])[::-1])
    pieces = [re.split(r"([-_. ]+)", name.removesuffix(end)) for name in names]
    start = "".join(_shared([own[:-1] for own in pieces]))
    middles = [name[len(start) : len(name) - len(end)] for name in names]
    return [start, middles if all(middles) else "*", end]


def _shared(lists: list[list[str]]) -> list[str]:
    return [own[0] for own in takewhile(lambda own: len(set(own)) == 1, zip(*lists, strict=False))]


def _pattern(slots: list[list[str] | str], arms_known: bool, kinds: set[str | None]) -> str:
    """Of the names that vary, one is the arm. The others are settings, tasks or runs."""
    varying = [slot for slot in slots if isinstance(slot, list)]
    algorithms = [s for s in varying if any(re.search(ALGORITHM, name, re.I) for name in s)]
    arm = None if arms_known else next(iter(algorithms + varying), None)
    seeded, tasked = "{seed}" in slots or "{number}" in slots, "{task}" in slots
    pieces = {"{number}": "{arm}" if "{seed}" in slots and arm else "{seed}"}
    pieces["{time}"] = "*" if seeded and kinds == {"events"} else "{seed}"
    may_name_runs = bool(arm) or not (seeded or None in kinds)  # a table may hold many
    pattern = ""
    for slot in slots:
        if isinstance(slot, str):
            pattern += pieces.get(slot, slot)
        elif slot is arm or are_settings(slot):
            pattern += "{arm}"
        elif arm and len(set(zip(arm, slot, strict=True))) == len(set(arm)):
            pattern += "*"  # it only repeats the arm
        elif len(set(map(key, slot))) == len(slot) and may_name_runs and len(slot) > 2:
            pattern += "*" if seeded else "{seed}"  # each run has a name of its own
        else:
            pattern += "{arm}" if tasked else "{task}"
            tasked = True
    return pattern
