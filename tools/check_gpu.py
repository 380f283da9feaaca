"""Check that training on this machine's GPU repeats to the bit, and print its speed.

python tools/check_gpu.py                 on the first GPU that works, or with no GPU on the CPU
python tools/check_gpu.py --fetch DIR     first, where there is a network: put the wheels into DIR
python tools/check_gpu.py --wheels DIR    with only torch, NumPy, numba, SciPy and pandas installed

An MLP and a CNN train on the stock engine, with and without mixed precision. Each trains twice,
and once more through a kill. All the runs are then tested on the CPU.
"""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
# What training and testing import, beyond those five libraries and what they bring.
FURTHER = """
    annotated-doc annotated-types antlr4-python3-runtime cloudpickle farama-notifications gymnasium
    hydra-core markdown-it-py mdurl omegaconf packaging psutil pydantic pydantic-core pygments
    pyyaml rich ruamel-yaml shellingham stable-baselines3 typer typing-extensions typing-inspection
"""
MAX_BYTES = 25_000_000
MAX_SECONDS = 480
ARMS = ("mlp", "mlp-bf16", "cnn", "cnn-bf16")
ENVIRONMENT = '''
import os, signal, sys, time
import gymnasium, numpy as np

class Brightest(gymnasium.Env):
    """Pays for naming the brightest of four planes of noise."""

    def __init__(self, shape, rollout, name, dies):
        self.observation_space = gymnasium.spaces.Box(0, 255, tuple(shape), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(4)
        self.rollout, self.name, self.dies, self.steps = rollout, name, dies, 0

    def see(self):
        seen = self.np_random.integers(0, 128, self.observation_space.shape, np.uint8)
        self.answer = self.np_random.integers(4)
        seen[self.answer] += 127
        return seen

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.see(), {}

    def step(self, action):
        self.steps += 1
        if self.steps == self.rollout + 1:  # the first update has started CUDA's libraries
            self.began = time.perf_counter()
        if self.steps == 3 * self.rollout + 1:  # a run that resumes halfway never comes so far
            if self.dies:
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            each = (time.perf_counter() - self.began) / (2 * self.rollout)
            print(f"seconds a step: {self.name} {each}", file=sys.stderr, flush=True)
        reward = float(action == self.answer)
        return self.see(), reward, False, False, {}

gymnasium.register("Brightest-v0", Brightest, max_episode_steps=7)
'''


def fetch(folder: Path, python: str) -> None:
    """For Linux x86-64, in the locked versions."""
    pip = [sys.executable, "-m", "pip", "--quiet"]
    options = ["--no-deps", "--constraint", str(ROOT / "requirements" / "constraints.txt")]
    from_source = "antlr4-python3-runtime"  # pure Python, but it has no wheel
    subprocess.run([*pip, "wheel", *options, "--wheel-dir", folder, from_source], check=True)
    options += ["--only-binary=:all:", f"--python-version={python}", f"--dest={folder}"]
    options += [f"--platform=manylinux{tag}_x86_64" for tag in ("_2_28", "_2_17", "2014", "2010")]
    names = [name for name in FURTHER.split() if name != from_source]
    subprocess.run([*pip, "download", *options, *names], check=True)
    size = sum(wheel.stat().st_size for wheel in folder.glob("*.whl"))
    print(f"The wheels in {folder} take {size / 1e6:.1f} MB.")
    if size > MAX_BYTES:
        sys.exit(f"That is over {MAX_BYTES / 1e6:.0f} MB.")


def experiment(device: str, copies: tuple[str, ...]) -> dict[str, Any]:
    """A CPU gets little work, since the tests run this."""
    envs, rollout, side, width = (8, 128, 84, 1024) if device == "cuda" else (2, 16, 36, 64)
    steps, arms = 4 * envs * rollout, {}
    for copy in copies:
        for arm in ARMS:
            shape = [4, side, side] if "cnn" in arm else [4, 16]
            name, dies = f"{arm}-{copy}", copy == "killed"
            layers = [] if "cnn" in arm else [width, width]
            arms[name] = {
                "env": {"kwargs": {"shape": shape, "rollout": rollout, "name": name, "dies": dies}},
                "agent": {"mixed_precision": "bf16" in arm, "policy_kwargs": {"net_arch": layers}},
                "checkpoint_every": steps // 2 if dies else steps,
            }
    agent = {"engine": "sb3", "device": device, "n_steps": rollout, "n_epochs": 2}
    base = {
        "env": {"id": "brightest:Brightest-v0", "n_envs": envs},
        "agent": agent | {"batch_size": envs * rollout // 2},
        "steps": steps,
        "evaluation": {"episodes": 4, "validation_episodes": 0},
    }
    tracking = {"wandb": "disabled", "tensorboard": False}
    return {"seeds": 1, "tracking": tracking, "base": base, "arms": arms}


def chosen_gpu() -> str | None:
    """Its entry in CUDA_VISIBLE_DEVICES. A GPU that cannot run must not pass as a CPU."""
    from rlrepro.workers.gpus import survey

    found = survey()
    for line in (*found.faults, *(f"GPU {gpu.entry} is {gpu.name}" for gpu in found.usable)):
        print(line, flush=True)
    if found.faults and not found.usable:
        sys.exit("FAILED: no GPU here can be used.")
    return found.usable[0].entry if found.usable else None


def by_arm(table: Path) -> dict[str, list[dict[str, str]]]:
    rows: dict[str, list[dict[str, str]]] = {}
    with table.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            rows.setdefault(row.pop("arm"), []).append(row)
    return rows


def check(folder: Path, path: list[str]) -> None:
    began = time.monotonic()
    sys.path[:0] = path
    gpu = chosen_gpu()
    device = "cpu" if gpu is None else "cuda"
    (folder / "brightest.py").write_text(ENVIRONMENT)
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("RLREPRO_", "DVC_"))}
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, [*path, os.getenv("PYTHONPATH")]))

    def rlrepro(stage: str, copies: tuple[str, ...], visible: str | None, status: int = 0) -> str:
        print(f"{time.monotonic() - began:3.0f} s: {stage} {', '.join(copies)}", flush=True)
        (folder / "check.yaml").write_text(json.dumps(experiment(device, copies)))
        done = subprocess.run(
            [sys.executable, "-m", "rlrepro", stage, "check.yaml", "--workers=1"],
            cwd=folder,
            env=variables | {"CUDA_VISIBLE_DEVICES": visible or ""},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        deaths = done.stdout.partition("runs failed")[2].count("its process died")
        if (done.returncode, deaths) != (status, len(ARMS) * status):
            sys.exit(f"{done.stdout}\nFAILED: `rlrepro {stage}` did not end as it should.")
        return done.stdout

    every = ("first", "killed", "second")
    said = rlrepro("train", every[:2], gpu, status=1) + rlrepro("train", every, gpu)
    rlrepro("evaluate", every, None)

    seconds = dict(re.findall(r"seconds a step: (\S+) (\S+)", said))
    envs = experiment(device, ())["base"]["env"]["n_envs"]
    runs, tests = (by_arm(folder / "results" / "check" / f"{t}.csv") for t in ("runs", "test"))
    weights = {name: run["weights"] for name, [run] in runs.items()}
    faults = [f"{n} is {run['status']}" for n, [run] in runs.items() if run["status"] != "finished"]
    print(f"\n{'':10}{'steps/s':>8}  {'weights':14}{'second':9}{'killed':9}tests on the CPU")
    for arm in ARMS:
        first, killed, second = (f"{arm}-{copy}" for copy in every)
        alike = {
            "second run": weights[second] == weights[first],
            "killed run": weights[killed] == weights[first],
            "test episodes": tests[first] == tests[second] == tests[killed],
        }
        speed = envs / min(float(seconds[first]), float(seconds[second]))
        words = "".join(f"{'same' if same else 'DIFFERS':9}" for same in alike.values())
        print(f"{arm:10}{speed:8,.0f}  {weights[first][:12]:14}{words}".rstrip())
        faults += [f"{arm} differs in its {what}" for what, same in alike.items() if not same]
        if "bf16" in arm and weights[first] == weights[first.replace("-bf16", "")]:
            faults.append(f"mixed precision changes nothing in {arm}")
    taken = time.monotonic() - began
    if gpu is not None and taken > MAX_SECONDS:
        faults.append(f"it took {taken:.0f} s, which is over {MAX_SECONDS}")
    if faults:
        sys.exit(f"FAILED: {'; '.join(faults)}.")
    print(f"\nPassed on {'the CPU, with no GPU' if gpu is None else 'the GPU'}, in {taken:.0f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--fetch", type=Path, metavar="DIR")
    parser.add_argument("--python", default="3.12", help="the version that --fetch is for")
    parser.add_argument("--wheels", type=Path, metavar="DIR")
    options = parser.parse_args()
    if options.fetch:
        return fetch(options.fetch, options.python)
    wheels = sorted(options.wheels.glob("*.whl")) if options.wheels else []
    if options.wheels and not wheels:
        sys.exit(f"{options.wheels} holds no wheels; fill it with --fetch.")
    with tempfile.TemporaryDirectory() as scratch:
        project, site = Path(scratch, "project"), Path(scratch, "site-packages")
        project.mkdir()
        for wheel in wheels:
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(site)
        return check(project, [str(ROOT / "src"), str(site)])


if __name__ == "__main__":
    main()
