"""Reference scores: for each task, the returns that count as 0 and as 1."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rlrepro.errors import InputError, suggestion
from rlrepro.formatting import listing
from rlrepro.results.loading import Results
from rlrepro.results.readers.binary_files import read_tables
from rlrepro.results.readers.headings import key, role
from rlrepro.results.readers.hints import parse_hints
from rlrepro.results.readers.text_files import read_sheet


def reference_scores(
    experiments: list[Results], tasks: list[str], file: Path | None, decimal: str | None
) -> dict[str, tuple[float, float]]:
    """From the `file`, or else as the experiments declare them."""
    if file and not all(tasks):
        raise InputError(
            "--reference is for scores on named tasks; call a table's column `task`, or give "
            "--column NAME=task or --across tasks"
        )
    if file:
        return _read_references(file, tasks, decimal)
    declared: dict[str, set[tuple[float, float]]] = defaultdict(set)
    for results in experiments:
        for task, facts in results.tasks.items():
            if facts.reference and task in tasks:
                declared[task].add(facts.reference)
    if differing := [task for task, found in declared.items() if len(found) > 1]:
        raise InputError(
            f"the experiments have different reference scores for {listing(differing)}; "
            "give --reference a file of those to use"
        )
    return {task: found.pop() for task, found in declared.items()}


def _read_references(
    path: Path, tasks: Sequence[str], decimal: str | None
) -> dict[str, tuple[float, float]]:
    """Those of `tasks`, whose names may differ from the file's in case and punctuation."""
    if not path.is_file():
        raise InputError(f"--reference {path}: there is no such file")
    hints = parse_hints(column=["sheet=ignore"], decimal=decimal)  # options name no sheet of this
    tables = read_tables(path, hints)
    if len(tables) > 1:
        raise InputError(
            f"--reference {path} has the sheets {listing(list(tables))}; save the one with the "
            "reference scores as a file of its own"
        )
    sheet = read_sheet(next(iter(tables.values())), hints)
    task = next((c for c, name in enumerate(sheet.header) if role(name) == "task"), None)
    low, high = sheet.find(["low", "random", "min"]), sheet.find(["high", "human", "max"])
    if task is None or low is None or high is None:
        raise InputError(
            f"{path} needs the columns task, low and high, not {listing(sheet.header)}"
        )
    known: dict[str, tuple[float, float]] = {}
    wanted = set(map(key, tasks))
    for name, line, pair in zip(
        sheet.texts(task), sheet.lines, sheet.numbers([low, high]), strict=True
    ):
        if key(name) not in wanted:
            continue
        if np.isnan(pair).any() or pair[0] >= pair[1]:
            raise InputError(f"{path}, line {line}: {name} needs a low, and a high above it")
        if known.setdefault(key(name), (float(pair[0]), float(pair[1]))) != tuple(pair):
            raise InputError(f"{path}, line {line}: {name} has other reference scores above")
    if lacking := [name for name in tasks if key(name) not in known]:
        raise InputError(
            f"{path} has no reference scores for {listing(lacking)} "
            f"({suggestion(lacking[0], sheet.texts(task)[:100])}); add them, or keep the other "
            "tasks with --where"
        )
    return {name: known[key(name)] for name in tasks}
