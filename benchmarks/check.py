"""How often `rlrepro check` catches a planted bug, how often it blames a harmless change, and what
a refactor costs. It trains on the three small tasks of check_project/.

Every change is judged on its own, with the default margin, alpha and seeds. To spare fifty starts
of torch, each is a copy of the task's module and file, and all share their workers and old side.
"""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import chdir, closing
from pathlib import Path

import psutil
from _measuring import watched

import rlrepro
from rlrepro.cli.check import Comparison, Question
from rlrepro.cli.sides import WORKING, Side
from rlrepro.experiments.revisions import commit_of
from rlrepro.planning.sides import plan_here, plan_then
from rlrepro.reports.check import Finding
from rlrepro.workers.pool import LocalPool

Edit = tuple[str, str, str]  # what it is called, a text of the task's files, and its replacement
BUGS: dict[str, list[Edit]] = {
    "docking": [
        ("a flipped reward term", "else -abs(self.position)", "else abs(self.position)"),
        ("a dropped observation", "10 * self.speed if", "0 * self.speed if"),
        ("a wrong time limit", "max_episode_steps=100", "max_episode_steps=5"),
        ("a flipped bonus", "reward = 10.0", "reward = -10.0"),
    ],
    "reaching": [
        ("a flipped reward", "-abs(self.hand", "abs(self.hand"),
        ("a dropped observation", "target.imag]", "0]"),
        ("a detached loss", ").mean()", ").mean().detach() + 0 * batch.ratios.mean()"),
    ],
    "cartpole": [
        ("a wrong time limit", "max_episode_steps: 200", "max_episode_steps: 5"),
        ("a flipped reward", "scale: 0.1", "scale: -0.1"),
        ("a mistyped discount", "gamma: 0.98", "gamma: 0.098"),
    ],
}
_RESET = "super().reset(seed=seed)"
_WIDTHS = [(f"width {n}", "[32, 32]", f"[{n}, 32]") for n in (29, 30, 31, 33, 34, 35)]
_RATES = [(f"rate {rate}e-3", "5e-3", f"{rate}e-3") for rate in (4.9, 4.95, 5.05, 5.1)]
_DRAWS = [(f"{n} draws", _RESET, f"{_RESET}; self.np_random.random({n})") for n in range(1, 6)]
HARMLESS = {
    "docking": [*_WIDTHS, *_RATES, *_DRAWS],
    "reaching": [*_WIDTHS, *_RATES, *_DRAWS],
    "cartpole": [*_WIDTHS, *_RATES],
}
REFACTOR = ("self.position += self.speed", "self.position = self.speed + self.position")
FULL_SIZE = ("seeds=30", "base.steps=100_000")


def _git(*arguments: str) -> None:
    author = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com")
    subprocess.run(["git", *author, *arguments], check=True, capture_output=True)


def _commit() -> None:
    _git("add", "--all")
    _git("commit", "--message", "Save")


def _changed_copy(task: str, number: int, edit: Edit) -> Path:
    name, edited = f"{task}_{number}", False
    for file in filter(Path.is_file, (Path(f"{task}.py"), Path(f"experiments/{task}.yaml"))):
        edited |= edit[1] in (text := file.read_text())
        text = text.replace(*edit[1:]).replace(f'"{task}:', f'"{name}:')
        file.with_stem(name).write_text(text.replace("-v0", f"{number}-v0"))
    assert edited, edit
    return Path(f"experiments/{name}.yaml")


def verdicts() -> None:
    found: dict[str, list[Finding]] = {"bug": [], "harmless": []}
    with closing(LocalPool(1)) as pool:
        for task in BUGS:
            file = Path(f"experiments/{task}.yaml")
            old = Side("HEAD", plan_then(commit_of("HEAD"), file, ()), Path(), pool)
            edits = [("bug", e) for e in BUGS[task]] + [("harmless", e) for e in HARMLESS[task]]
            for number, (kind, edit) in enumerate(edits):
                new = Side(WORKING, plan_here(_changed_copy(task, number, edit), ()), Path(), pool)
                [one] = Comparison(old, new, Question(file, "HEAD")).settle()
                found[kind].append(one)
                margins = (one.difference or 0) / (one.margin or 1)
                told = f"{one.verdict}, {margins:+.1f} margins, {one.seeds} seeds"
                print(f"{task}, {kind}, {edit[0]}: {told}", flush=True)
    for kind, findings in found.items():
        seeds = sum(one.seeds for one in findings) / len(findings)
        print(f"{kind}: {dict(Counter(one.verdict for one in findings))}, {seeds:.1f} seeds a side")


def _cpu_seconds(*arguments: str) -> tuple[float, str]:
    command = [sys.executable, "-m", "rlrepro", *arguments, "--workers", "1"]
    with (
        psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process,
        watched(process) as usage,
    ):
        said = process.communicate()[0]
    assert process.returncode == 0, said
    return usage.cpu, said.splitlines()[-1]


def refactor() -> None:
    """Against training and testing alone, without videos or a report."""
    arguments = ("experiments/docking.yaml", *FULL_SIZE)
    whole = sum(_cpu_seconds(stage, *arguments)[0] for stage in ("train", "evaluate"))
    _commit()
    code = Path("docking.py")
    code.write_text(code.read_text().replace(*REFACTOR))
    spent, answer = _cpu_seconds("check", *arguments, "--against", "HEAD")
    print(f"{answer} {spent:.1f} of the experiment's {whole:.1f} CPU seconds: {spent / whole:.2f}")


def main() -> None:
    logging.getLogger("rlrepro").setLevel(logging.ERROR)
    os.environ.pop("RLREPRO_HOME", None)
    for part in [globals()[name] for name in sys.argv[1:]] or [verdicts, refactor]:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            shutil.copytree(Path(__file__).with_name("check_project"), ".", dirs_exist_ok=True)
            shutil.copy(Path(rlrepro.__file__).with_name("templates") / "docking.py", ".")
            Path(".gitignore").write_text(".rlrepro/\n__pycache__/\nruns/\n")
            _git("init")
            _commit()
            part()


if __name__ == "__main__":
    main()
