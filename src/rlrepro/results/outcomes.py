"""What became of a run, in the digits that results keep, and results that stand in for runs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError, RunError
from rlrepro.experiments.plan import Arm, Plan, RunId
from rlrepro.experiments.revisions import folder_at
from rlrepro.experiments.settings import Settings
from rlrepro.files import Json
from rlrepro.migrations.results import release_of
from rlrepro.results.description import description, read_description, recorded_arms
from rlrepro.results.scoring import DIGITS, Tables
from rlrepro.results.table_files import table_file
from rlrepro.results.tables import read_table
from rlrepro.store.defaults import changed_settings
from rlrepro.store.differences import changes
from rlrepro.training.reads import lists

_MUST_MATCH = ("behaviour", "uncertified source", "init_from", "order of reward terms")


@dataclass(frozen=True)
class Outcome:
    checkpoints: tuple[tuple[int, str], ...]  # the step and the digest of the weights
    returns: tuple[str, ...]  # of the test episodes
    score: float
    reads: lists.Reads

    @classmethod
    def of(cls, tables: Tables, reads: lists.Reads) -> "Outcome":
        def kept(row: dict[str, Any], table: str) -> str:
            return f"{float(row['return']):.{DIGITS[table]}g}"

        return cls(
            tuple((int(row["step"]), row["weights"]) for row in tables["checkpoints"]),
            tuple(kept(row, "test") for row in tables["test"]),
            float(kept(tables["scores"][0], "scores")),
            reads,
        )

    def equals(self, other: "Outcome") -> bool:
        return (self.checkpoints, self.returns) == (other.checkpoints, other.returns)


@dataclass(frozen=True)
class Recorded:
    """One arm on one task, in results that its present settings and code made."""

    outcomes: dict[int, Outcome]  # by seed
    libraries: list[str]  # in words, those that are installed in another version now


def recorded(plan: Plan, results: Path) -> dict[tuple[str, str], Recorded]:
    """By arm and task. Results that are absent, damaged or out of date give nothing."""
    about, now = read_description(results), description(plan, [])
    entries, present = recorded_arms(about), recorded_arms(now)
    arms = [
        arm
        for arm in plan.every_arm()
        if not release_of(about)  # those list no reads, so nothing says that the data are the same
        and about.get("platform") == now["platform"]
        and (entry := entries.get((arm.name, arm.task)))
        and _made_by(arm, entry, present[arm.name, arm.task])
    ]
    by_run = _tables(results, about) if arms else {}
    found = {}
    for arm in arms:
        entry, installed = entries[place := (arm.name, arm.task)], present[place]["libraries"]
        reads = entry.get("reads", {})
        used = {name: entry["libraries"].get(name, version) for name, version in installed.items()}
        others = [f"the library {line}" for line in changes(used, installed)]
        others += lists.differences({"libraries": reads.get("libraries", {})})
        if own := {run.seed: Outcome.of(t, reads) for run, t in by_run.items() if run[:2] == place}:
            found[place] = Recorded(own, others)
    return found


def changed_files(reads: Sequence[lists.Reads], root: Path) -> list[str]:
    """What differs of those reads in `root`, libraries aside."""
    united = lists.united(reads)
    return lists.differences({k: named for k, named in united.items() if k != "libraries"}, root)


def _made_by(arm: Arm, entry: Json, present: Json) -> bool:
    then = Settings.model_validate(entry["settings"])
    return (
        changed_settings(then, of_training=False)
        == changed_settings(arm.settings, of_training=False)
        and present["sources"].items() <= entry["sources"].items()
        and all(entry.get(part) == present.get(part) for part in _MUST_MATCH)
        and not changed_files([entry.get("reads", {})], folder_at(arm.settings.revision))
    )


def _tables(results: Path, about: Json) -> dict[RunId, Tables]:
    by_run: dict[RunId, Tables] = defaultdict(lambda: defaultdict(list))
    for name in ("checkpoints", "test", "scores"):
        try:
            rows = read_table(table_file(results, name, about))
        except (InputError, RunError):
            return {}
        if len(rows) != about["rows"][name]:
            return {}
        for row in rows:
            by_run[RunId.of_row(row)][name].append(row)
    return by_run
