"""A checked experiment with its arms resolved, its runs, and where its files go."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.settings import Settings
from rlrepro.experiments.sources import Source
from rlrepro.experiments.tuning import Tunings


class RunId(NamedTuple):
    """An experiment without `tasks` has one task, whose name is empty.

    >>> str(RunId("ppo", "", 3)), RunId("ppo", "lander", 3).path.as_posix()
    ('arm ppo, seed 3', 'ppo/lander/3')
    """

    arm: str
    task: str
    seed: int

    def __str__(self) -> str:
        return ", ".join(f"{name} {value}" for name, value in self.columns.items())

    @property
    def columns(self) -> dict[str, Any]:
        """The cells with which its rows start in every table."""
        return {"arm": self.arm, **({"task": self.task} if self.task else {}), "seed": self.seed}

    @property
    def path(self) -> Path:
        return Path(self.arm, self.task, str(self.seed))

    @classmethod
    def of_row(cls, row: Any) -> "RunId":
        return cls(row["arm"], row.get("task", ""), int(row["seed"]))


@dataclass(frozen=True)
class Arm:
    """One arm on one task."""

    name: str
    task: str
    settings: Settings  # with the engine chosen and the threshold filled in
    engine_reason: str  # why the stock engine was taken, if `auto` took it
    import_paths: tuple[str, ...]  # those that training follows
    sources: dict[str, Source]  # the project's modules that they lead to, and the inputs
    libraries: dict[str, str]  # versions by distribution
    test_sources: dict[str, Source]  # the same two for the test episodes and further scores
    test_libraries: dict[str, str]
    settled: tuple[str, ...] = ()  # the keys that the file left open, and planning filled in
    traits: dict[str, Any] = field(default_factory=dict)  # what planning found out, for cautions
    advice: tuple[str, ...] = ()  # how it could run faster, for `plan` to say
    behaviour: dict[str, int] = field(default_factory=dict)  # versions that only some arms have
    test_behaviour: dict[str, int] = field(default_factory=dict)
    rehearsal: str = ""  # what `plan` must try in a worker: its "code", or its "model" too
    start: "Start | None" = None  # the arm that `agent.init_from` names
    trainer_libraries: dict[str, str] = field(default_factory=dict)  # of a command's own Python


@dataclass(frozen=True)
class Start:
    arm: Arm
    plan: "Plan | None" = None  # that has it, unless that is the plan at hand


@dataclass(frozen=True)
class Plan:
    name: str
    file: Path
    overrides: tuple[str, ...]
    experiment: Experiment
    tasks: dict[str, dict[str, Arm]]  # by task and arm; without a suite, the one task is ""
    tunings: Tunings = field(default_factory=dict)  # an arm has its winner's values, once known

    @property
    def arm_names(self) -> list[str]:
        return list(next(iter(self.tasks.values())))

    def arm(self, name: str, task: str = "") -> Arm:
        return self.tasks[task][name]

    def every_arm(self) -> list[Arm]:
        """Each arm on each task, in the order of the result tables."""
        return [arms[name] for name in self.arm_names for arms in self.tasks.values()]


@dataclass(frozen=True)
class Folders:
    """The outputs of experiment `name` under `out`."""

    out: Path
    name: str

    @property
    def plan(self) -> Path:
        return self.out / "plans" / self.name

    @property
    def runs(self) -> Path:
        return self.out / "runs" / self.name

    def run(self, run: RunId) -> Path:
        return self.runs / run.path

    @property
    def results(self) -> Path:
        return self.out / "results" / self.name

    @property
    def report(self) -> Path:
        return self.out / "reports" / self.name

    @property
    def receipt(self) -> Path:
        return self.out / "receipts" / f"{self.name}.json"


def with_variant(name: str) -> str:
    """As the trackers call it. Under `dvc exp run`, the DVC experiment's name follows an `@`."""
    variant = os.environ.get("DVC_EXP_NAME")
    return f"{name}@{variant.replace('/', '-')}" if variant else name


def state_folder(out: Path) -> Path:
    """Home of the store and the trackers' files.

    Under `dvc exp run --temp` and `--queue`, `DVC_ROOT` names the original checkout, so all
    experiments share one store.
    """
    chosen = os.environ.get("RLREPRO_HOME")
    return Path(chosen or Path(os.environ.get("DVC_ROOT", out)) / ".rlrepro").resolve()
