"""From the paths that a user names to experiments, logs and score tables."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rlrepro.errors import InputError
from rlrepro.files import file_digest
from rlrepro.formatting import listing
from rlrepro.results.loading import Results, load_results
from rlrepro.results.readers.combining import Part
from rlrepro.results.readers.foreign_runs import ForeignRun, check_count
from rlrepro.results.readers.hints import Hints
from rlrepro.results.readers.logged_runs import logged_runs, run_of
from rlrepro.results.readers.logs import LOG_NAME, Log, is_log
from rlrepro.results.readers.run_names import distinct_names
from rlrepro.results.readers.score_tables import read_scores
from rlrepro.results.readers.text_files import is_unsupported, read_opening, unsupported

_TIMED = re.compile(r"t_start|time_elapsed|time_total_s|\tTime\b")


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
    files: dict[Path, tuple[Path, str | None]] = {}
    for argument in arguments:
        arm, path = _split(argument)
        inner, others = _contents(path)
        experiments |= {folder.resolve(): arm for folder in inner}
        files |= {file.resolve(): (file, arm) for file in others}
    _read_experiments(reading, experiments, alone=len(experiments) == 1 and not files)
    _read_files(reading, list(files.values()), hints, suite)
    _settle_tasks(reading, hints, suite)
    hints.refuse_unused()
    reading.lost = [run for run in reading.runs if run.lost]
    reading.runs = [run for run in reading.runs if not run.lost]
    if len(ways := {run.scored_by for run in reading.runs}) > 1:
        reading.notes.append(f"Runs are scored in different ways: by {listing(sorted(ways))}.")
    return reading


def _read_experiments(reading: Reading, folders: dict[Path, str | None], alone: bool) -> None:
    names = distinct_names(list(folders))
    for folder, arm in folders.items():
        prefix = f"{arm or names[folder]}/" if arm or not alone else ""
        if any(part[0] == prefix for part in reading.parts):
            raise InputError(f"two experiments are called {arm}; name each on its own")
        reading.experiments.append(results := load_results(folder))
        parts = [(prefix, task, results.of_task(task)) for task in results.tasks]
        reading.parts += parts or [(prefix, "", results)]


def _read_files(
    reading: Reading, files: list[tuple[Path, str | None]], hints: Hints, suite: bool
) -> None:
    logs: dict[tuple[Path, str | None], Log] = defaultdict(lambda: Log(hints))
    tabled: list[ForeignRun] = []
    first_with: dict[str, Path] = {}
    for file, arm in files:
        binary = file.suffix.lower() == ".npz" or "tfevents" in file.name
        opening = None if binary else read_opening(file, hints)
        if opening is None or is_log(opening) or file.name.lower().endswith("monitor.csv"):
            logs[run_of(file), arm].add(file, opening)
            # These hold the times of day, which two runs cannot share.
            telling = "tfevents" in file.name or bool(opening and _TIMED.search(opening.text))
        else:
            runs, notes = read_scores(opening, hints)
            several = len({run.arm for run in runs if not run.lost}) > 1
            for run in runs:
                name = run.arm if arm is None else f"{arm}/{run.arm}" if several else arm
                tabled.append(replace(run, arm=name))
            check_count(sum(not run.lost for run in tabled))
            runs = [run for run in runs if not run.lost]
            reading.notes += notes
            telling = len({(r.arm, r.task, r.score) for r in runs}) > len(
                {(r.arm, r.task) for r in runs}
            )
        if telling and (twin := first_with.setdefault(file_digest(file), file)) != file:
            raise InputError(f"{file} is a copy of {twin}, and would count twice; leave one out")
    spellings: dict[str, str] = {}  # the first of each, so that `PPO` and `ppo` are one arm
    reading.runs += logged_runs(logs, hints.last, suite)
    for run in tabled:
        reading.runs.append(replace(run, arm=spellings.setdefault(_folded(run.arm), run.arm)))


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


def _contents(path: Path) -> tuple[list[Path], list[Path]]:
    """The results folders at or below `path`, and the files to read."""
    if path.is_file() and path.suffix.lower() not in (".yaml", ".yml"):
        return [], [path]
    if path.is_file() or (path / "summary.json").is_file():  # an experiment file, or its report
        name = path.stem if path.is_file() else path.resolve().name
        for root in (Path(), *path.resolve().parents[:3]):
            if (root / "results" / name / "experiment.json").is_file():
                return [root / "results" / name], []
        if path.is_file():
            raise InputError(f"{path} has no results/{name}; run it, or name its results folder")
    experiments, found = [], []
    for top, folders, names in os.walk(path):
        folders[:] = sorted((f for f in folders if not f.startswith(".")), key=_natural)
        if "experiment.json" in names and "scores.csv" in names:
            experiments.append(Path(top))
        elif "summary.json" not in names:
            found += [Path(top, n) for n in sorted(names, key=_natural) if not n.startswith(".")]
    if (files := [file for file in found if LOG_NAME.search(file.name)]) or experiments:
        return experiments, files
    for suffixes in ((".csv", ".tsv"), (".txt",)):
        if files := [file for file in found if file.suffix.lower() in suffixes]:
            return [], files
    for file in filter(is_unsupported, found):
        raise unsupported(file)
    raise InputError(f"{path} holds no results, logs or tables of scores")


def _natural(name: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
