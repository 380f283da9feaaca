"""How long a user waits, beside release 0.2.0: `python benchmarks/waiting.py [ROW ...]`.

Each release runs in a new clone of its commit, on this Python's libraries, so commit first.
Leave the cores idle. The releases take turns, and a row with several turns gives the median.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from _measuring import show

ROOT = Path(__file__).resolve().parents[1]
COMMITS = ("51dd4e4", "HEAD")
ONE_ROLLOUT = """\
seeds: 1
base:
  use: {agent: ppo-lander}
  env: {id: LunarLander-v3, simulator: compiled}
  steps: 2048
arms: {ppo: {}}
"""


class Cost(NamedTuple):
    clock: float  # seconds
    processor: float
    succeeded: bool


class Clone:
    """It has compiled nothing, and trained nothing."""

    def __init__(self, commit: str, parent: Path, installed: bool) -> None:
        self.folder, self.has_run = Path(tempfile.mkdtemp(dir=parent)), set[str]()
        whole = subprocess.check_output(["git", "rev-parse", commit], cwd=ROOT, text=True).strip()
        subprocess.run(["git", "clone", "-q", "--no-checkout", ROOT, self.folder], check=True)
        subprocess.run(["git", "checkout", "-q", whole], cwd=self.folder, check=True)
        ours = ("PYTHON", "RLREPRO_HOME", "RLREPRO_WORKERS", "NUMBA_", "OMP_", "OPENBLAS_")
        self._environ = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
        if installed:
            (self.folder / ".venv").symlink_to(sys.prefix)
            (self.folder / ".git" / "info" / "exclude").write_text(".venv\n")
            self._environ["PYTHONPATH"] = str(self.folder / "src")
        else:
            self._environ |= {f"{tool}_CACHE_DIR": f"{self.folder}.cache" for tool in ("PIP", "UV")}

    def timed(self, *command: str) -> Cost:
        with tempfile.TemporaryFile("w+") as said:
            start = time.perf_counter()
            options = {"cwd": self.folder, "env": self._environ, "stdout": said, "stderr": said}
            with subprocess.Popen(command, **options) as process:
                _, status, used = os.wait4(process.pid, 0)
            cost = Cost(time.perf_counter() - start, used.ru_utime + used.ru_stime, not status)
            if status:
                said.seek(0)
                print(f"{' '.join(command)} failed:\n{said.read()[-3000:]}", file=sys.stderr)
        return cost

    def rlrepro(self, stage: str, file: str, stored: bool = False) -> Cost:
        if not stored:
            shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.has_run.add(file)
        return self.timed(sys.executable, "-m", "rlrepro", stage, file, "--out", "out")

    def make(self, target: str) -> Cost:
        return self.timed("make", "--assume-old", ".venv/installed", target)


def first(clone: Clone) -> Cost:
    return clone.rlrepro("run", "experiments/cartpole.yaml")


def compiled(clone: Clone) -> Cost:
    if not clone.has_run:
        first(clone)
    return first(clone)


def again(clone: Clone) -> Cost:
    if not (clone.folder / "out" / "reports").exists():
        first(clone)
    return clone.rlrepro("run", "experiments/cartpole.yaml", stored=True)


def rollout(clone: Clone) -> Cost:
    (clone.folder / "rollout.yaml").write_text(ONE_ROLLOUT)
    if "rollout.yaml" not in clone.has_run:
        clone.rlrepro("train", "rollout.yaml")
    return clone.rlrepro("train", "rollout.yaml")


class Row(NamedTuple):
    title: str
    measure: Callable[[Clone], Cost]
    goal: float  # as a share of 0.2.0's time
    turns: int = 1
    in_new_clone: bool = True
    judged_by: str = "clock"


ROWS = {
    "install": Row("`make install`", lambda clone: clone.timed("make", "install"), 60 / 250),
    "first": Row("The example, the first time", first, 30 / 67, in_new_clone=False),
    "run": Row("The example, with kernels compiled", compiled, 12 / 43, 2, False),
    "again": Row("The example, with nothing to do", again, 2 / 31, 2, False),
    "rollout": Row("Training one rollout, in CPU time", rollout, 2.5 / 8.4, 3, False, "processor"),
    "repro": Row("`make repro` from nothing", lambda clone: clone.make("repro"), 150 / 440),
    "test": Row("`make test` in a new clone", lambda clone: clone.make("test"), 300 / 610),
}


def cells(row: Row, clones: list[Clone]) -> list[str]:
    turns = [[row.measure(clone) for clone in clones] for _ in range(row.turns)]

    def medians(kind: str) -> list[float]:
        return [statistics.median(getattr(turn[i], kind) for turn in turns) for i in (0, 1)]

    (then, now), (cpu_then, cpu_now) = medians(row.judged_by), medians("processor")
    marks = ["" if all(turn[i].succeeded for turn in turns) else " (failed)" for i in (0, 1)]
    times = [f"{seconds:.1f} s{mark}" for seconds, mark in zip((then, now), marks, strict=True)]
    return [row.title, *times, *(f"{r:.2f}" for r in (now / then, row.goal, cpu_now / cpu_then))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"of {', '.join(ROWS)}; by default all")
    chosen = parser.parse_args().rows or ROWS
    if unknown := set(chosen) - set(ROWS):
        parser.error(f"there is no row {', '.join(sorted(unknown))}")
    lines = []
    with tempfile.TemporaryDirectory() as scratch:
        shared = [Clone(commit, Path(scratch), installed=True) for commit in COMMITS]
        for name, row in ((name, row) for name, row in ROWS.items() if name in chosen):
            new = (Clone(commit, Path(scratch), installed=name != "install") for commit in COMMITS)
            lines.append(cells(row, list(new) if row.in_new_clone else shared))
            print(*lines[-1], sep=" | ", file=sys.stderr, flush=True)
    show("Waiting", ("", "0.2.0", "Now", "Ratio", "Goal", "Ratio of CPU times"), lines)


if __name__ == "__main__":
    main()
