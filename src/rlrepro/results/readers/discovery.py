"""From the paths that a user names to experiments, logs and score tables."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rlrepro.errors import InputError
from rlrepro.files import file_digest
from rlrepro.formatting import listing
from rlrepro.results.loading import Results, load_results
from rlrepro.results.readers import layouts, logs
from rlrepro.results.readers.binary_files import ARRAYS, RECORDS, WORKBOOKS
from rlrepro.results.readers.combining import Part
from rlrepro.results.readers.contents import read_runs
from rlrepro.results.readers.foreign_runs import ForeignRun
from rlrepro.results.readers.headings import key
from rlrepro.results.readers.hints import Hints, option
from rlrepro.results.readers.layouts import Source
from rlrepro.results.readers.run_names import distinct_names
from rlrepro.results.readers.text_files import is_unsupported, unsupported
from rlrepro.results.scales import lower_is_better

_OF_RESULTS = ("experiment.json", "scores.csv")
# Of a folder without logs, the first of these kinds that it holds is read.
_TABLES = ((".csv", ".tsv", *WORKBOOKS, *RECORDS), ARRAYS, (".txt",))


@dataclass
class Reading:
    experiments: list[Results] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)  # the experiments, task by task
    runs: list[ForeignRun] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    lost: list[ForeignRun] = field(default_factory=list)  # runs without a score

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys([*(p[1] for p in self.parts), *(r.task for r in self.runs)]))


def read_paths(
    arguments: Sequence[str], hints: Hints | None = None, suite: bool = False
) -> Reading:
    """Each argument is PATH, or ARM=PATH to say that all its runs are seeds of that arm.

    Everything has a task if there are several, or if a `suite` is asked for, and else nothing has.
    """
    hints, reading = hints or Hints(), Reading()
    experiments: dict[Path, str | None] = {}
    sources: dict[Path, Source] = {}
    unread: list[Path] = []
    links: list[Path] = []
    for argument in arguments:
        arm, path = _split(argument)
        inner, found, own_links = _contents(path)
        links += own_links
        own = _chosen(path, arm, found, hints.layout, required=not inner)
        own = [] if inner and not any(source.kind for source in own) else own
        unread += [f for f in found if _may_hold_scores(f) and set(inner).isdisjoint(f.parents)]
        given = [*inner, *(source.file for source in own)]
        if any(item.resolve() in experiments or item.resolve() in sources for item in given):
            reading.notes.append(f"Runs in {path} are given twice, and shown once.")
        for folder in inner:
            experiments[folder.resolve()] = experiments.get(folder.resolve()) or arm
        for source in own:
            if (file := source.file.resolve()) not in sources or (arm and not sources[file].arm):
                sources[file] = source
    if unread := [file for file in unread if file.resolve() not in sources]:
        names = listing(list(map(str, unread)), limit=3)
        why = "they do not fit the layout, or lie" if hints.layout else "they lie"
        reading.notes.append(f"Files are left out, since {why} beside another kind: {names}.")
    if links := _unreached(links, [*experiments, *sources]):
        names = listing(list(map(str, links)), limit=3)
        reading.notes.append(f"Links to folders are followed only if given as PATHs: {names}.")
    _read_experiments(reading, experiments, alone=not sources)
    if sources:
        runs, notes = read_runs(list(sources.values()), hints, suite)
        spellings = {_folded(run.arm): run.arm for run in reversed(runs)}  # `PPO` is `ppo`
        reading.runs = [replace(run, arm=spellings[_folded(run.arm)]) for run in runs]
        reading.notes += notes
    _settle_tasks(reading, hints, suite)
    hints.refuse_unused()
    _settle_metric(reading, hints, suite)
    reading.lost = [run for run in reading.runs if run.lost]
    reading.runs = [run for run in reading.runs if not run.lost]
    if len(ways := {run.scored_by for run in reading.runs}) > 1:
        reading.notes.append(f"Runs are scored in different ways: by {listing(sorted(ways))}.")
    return reading


def _read_experiments(reading: Reading, folders: dict[Path, str | None], alone: bool) -> None:
    # A copy has the same name and files. Two revisions may too, but the user has named those.
    first_with: dict[object, Path] = {}
    for folder, arm in list(folders.items()):
        mark = (arm, folder.name, *(file_digest(folder / name) for name in _OF_RESULTS))
        if (twin := first_with.setdefault(mark, folder)) != folder:
            reading.notes.append(f"{folder} repeats {twin}, so its runs are shown once.")
            del folders[folder]
    names, alone = distinct_names(list(folders)), alone and len(folders) == 1
    for folder, arm in folders.items():
        prefix = f"{arm or names[folder]}/" if arm or not alone else ""
        if any(part[0] == prefix for part in reading.parts):
            raise InputError(f"two experiments are called {arm}; name each on its own")
        reading.experiments.append(results := load_results(folder))
        parts = [(prefix, task, results.of_task(task)) for task in results.tasks]
        reading.parts += parts or [(prefix, "", results)]


def _settle_metric(reading: Reading, hints: Hints, referenced: bool) -> None:
    """Runs are compared on one metric. Reference scores are returns, and so are an experiment's."""
    named = {key(run.metric): run.metric for run in reading.runs if not run.lost}
    named |= {"return": "return"} if reading.experiments else {}
    others = [name for name in named.values() if name != "return" and not hints.columns.get(name)]
    if len(named) > 1 and others:
        options = " ".join(option("--column", name, "score") for name in others)
        raise InputError(
            f"the runs are scored by {listing(list(named.values()))}; compare them apart, or if "
            f"these are one metric, give {options}"
        )
    metric = "return" if referenced or len(named) != 1 else named.popitem()[1]
    reading.runs = [replace(run, metric=metric) for run in reading.runs]
    if metric != "return":
        first = "lowest" if lower_is_better(metric) else "highest"
        reading.notes.append(f"The metric is {metric}, not the return; the {first} stands first.")


def _folded(name: str) -> str:
    return name.casefold().rstrip(".")


def _settle_tasks(reading: Reading, hints: Hints, suite: bool) -> None:
    names = {_folded(task): task for task in reversed(reading.tasks)}
    wanted = [_folded(task) for task in hints.where.values("task")] if any(names) else []
    kept = [task for task in names if task and (not wanted or task in wanted)]
    if wanted and not kept:
        raise InputError(f"--where task keeps nothing; the tasks are {listing(reading.tasks)}")
    if (suite := len(kept) > 1 or (suite and "" not in names)) and "" in names:
        lacking = [p[2].folder for p in reading.parts if not p[1]]
        lacking += [run.source for run in reading.runs if not run.task]
        raise InputError(
            f"{lacking[0]} has no tasks, and so cannot stand beside a suite; choose one task of "
            f"the suite, as in --where task={names[kept[-1]]}"
        )
    renamed = {"": ""} | {task: names[task] if suite else "" for task in kept}
    reading.parts = [
        (prefix, renamed[_folded(task)], results)
        for prefix, task, results in reading.parts
        if _folded(task) in renamed
    ]
    reading.runs = [
        replace(run, task=renamed[_folded(run.task)])
        for run in reading.runs
        if _folded(run.task) in renamed
    ]


def _split(argument: str) -> tuple[str | None, Path]:
    arm, _, rest = argument.partition("=")
    if os.path.exists(argument):  # noqa: PTH110  (unlike Path's, it copes with any text)
        return None, Path(argument)
    if arm and os.path.exists(rest):  # noqa: PTH110
        return arm, Path(rest)
    raise InputError(f"there is no file or folder {argument}")


def _contents(path: Path) -> tuple[list[Path], list[Path], list[Path]]:
    """The results folders at or below `path`, the other files, and the links to folders."""
    if path.is_file() and path.suffix.lower() not in (".yaml", ".yml"):
        return [], [path], []
    if path.is_file() or (path / "summary.json").is_file():  # an experiment file, or its report
        name = path.stem if path.is_file() else path.resolve().name
        for root in (Path(), *path.resolve().parents[:3]):
            if (root / "results" / name / "experiment.json").is_file():
                return [root / "results" / name], [], []
        if path.is_file():
            raise InputError(f"{path} has no results/{name}; run it, or name its results folder")
    experiments, found, links = [], [], []
    for top, folders, names in os.walk(path):
        folders[:] = sorted((f for f in folders if not f.startswith(".")), key=_natural)
        links += [Path(top, name) for name in folders if Path(top, name).is_symlink()]
        if set(_OF_RESULTS) <= set(names):
            experiments.append(Path(top))
        elif not {"summary.json", "index.html"} <= set(names):  # a report
            found += [Path(top, n) for n in sorted(names, key=_natural) if not n.startswith(".")]
    return experiments, found, links


def _unreached(links: list[Path], read: list[Path]) -> list[Path]:
    """Those behind which nothing was read, by any way."""
    reached = {folder for path in read for folder in (path, *path.parents)} if links else set()
    return [link for link in links if link.resolve() not in reached]


def _chosen(
    path: Path, arm: str | None, found: list[Path], layout: str | None, required: bool
) -> list[Source]:
    """The files that fit the layout, of one kind."""
    listed = path.is_file()
    every = [Source(file, path.parent if listed else path, arm, listed) for file in found]
    fitting = [source for source in every if not layout or layouts.match(layout, source)]
    if listed and (fitting or (arm and required)):
        return every
    if (own := _of_first_kind(fitting)) or not required:
        return own
    if own := _of_first_kind(every):
        raise layouts.refusal(f"nothing in {path} fits that layout, such as {own[0].file}", own)
    for file in filter(is_unsupported, found):
        raise unsupported(file)
    raise InputError(f"{path} holds no results, logs or tables of scores")


def _of_first_kind(sources: list[Source]) -> list[Source]:
    """The logs among them, or else the tables."""
    kinds = [[source for source in sources if source.kind]]
    kinds += [[s for s in sources if s.file.suffix.lower() in own] for own in _TABLES]
    return next(filter(None, kinds), [])


def _may_hold_scores(file: Path) -> bool:
    return bool(logs.kind_of(file)) or any(file.suffix.lower() in own for own in _TABLES)


def _natural(name: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
