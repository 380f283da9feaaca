"""A checked experiment with its arms resolved, and where its files go."""

import os
from dataclasses import dataclass
from pathlib import Path

from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.settings import Settings


@dataclass(frozen=True)
class Arm:
    name: str
    settings: Settings  # with the engine chosen and the threshold filled in
    engine_reason: str  # why the stock engine was taken, if `auto` took it
    sources: dict[str, str]  # digests of the modules that training imports by path, and of inputs
    test_sources: dict[str, str]  # the same for what only the test episodes import
    libraries: dict[str, str]  # versions by distribution


@dataclass(frozen=True)
class Plan:
    name: str
    file: Path
    overrides: tuple[str, ...]
    experiment: Experiment
    arms: dict[str, Arm]
    watched: tuple[Path, ...]  # the project's own files that the plan was made from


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

    def run(self, arm: str, seed: int) -> Path:
        return self.runs / arm / str(seed)

    @property
    def results(self) -> Path:
        return self.out / "results" / self.name

    @property
    def report(self) -> Path:
        return self.out / "reports" / self.name

    @property
    def receipt(self) -> Path:
        return self.out / "receipts" / f"{self.name}.json"


def state_folder(out: Path) -> Path:
    """Home of the store and the trackers' files.

    Under `dvc exp run --temp` and `--queue`, `DVC_ROOT` names the original checkout, so all
    experiments share one store.
    """
    chosen = os.environ.get("RLREPRO_HOME")
    return Path(chosen or Path(os.environ.get("DVC_ROOT", out)) / ".rlrepro").resolve()
