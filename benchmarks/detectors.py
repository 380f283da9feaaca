"""How many broken runs the diagnosis flags, and how many that learned.

python benchmarks/detectors.py [TASK ...] [--seeds N] [--out DIR] [--workers N]
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rlrepro import load_results
from rlrepro.analysis.diagnosis import diagnose_runs
from rlrepro.cli.run import run_stages

N_ENVS = {"ppo": 8, "a2c": 8, "dqn": 8, "sac": 2, "td3": 2}
FLATTEN = "gymnasium.wrappers:FlattenObservation"
SMALL = {"batch_size": 64, "learning_starts": 1000, "policy_kwargs": {"net_arch": [64, 64]}}
AGENTS: dict[str, dict[str, Any]] = {
    "ppo": {"n_steps": 128, "batch_size": 128},
    "a2c": {"n_steps": 8, "gae_lambda": 0.95},
    "dqn": SMALL
    | {"train_freq": 1, "n_steps": 3, "target_update_interval": 800, "exploration_fraction": 0.3},
    "sac": SMALL | {"tau": 0.02},
    "td3": SMALL | {"tau": 0.02, "action_noise": {"kind": "normal", "sigma": 0.2}},
}


class Task(NamedTuple):
    env: str
    steps: dict[str, int]  # by algorithm
    scale: float
    gamma: float
    random: float  # about what random actions score
    solved: float
    varied: bool  # whether the rewards vary, since shuffling equal rewards breaks nothing


DISCRETE = {"ppo": 60_000, "a2c": 100_000, "dqn": 60_000}
CONTINUOUS = {"ppo": 100_000, "a2c": 100_000, "sac": 20_000, "td3": 20_000}
TASKS = {
    "cartpole": Task("CartPole-v1", DISCRETE, 0.1, 0.98, 22, 475, varied=False),
    "lander": Task(
        "LunarLander-v3", dict.fromkeys(DISCRETE, 150_000), 0.05, 0.995, -180, 200, True
    ),
    "pendulum": Task("Pendulum-v1", CONTINUOUS, 0.1, 0.95, -1230, -150, varied=True),
    "acrobot": Task("Acrobot-v1", DISCRETE, 0.1, 0.99, -500, -100, varied=False),
    "frozenlake": Task("FrozenLake-v1", DISCRETE, 1, 0.99, 0, 0.7, varied=True),
    "pole": Task("InvertedPendulum-v5", CONTINUOUS, 0.1, 0.98, 5, 950, varied=False),
    "reacher": Task("Reacher-v5", CONTINUOUS, 1, 0.9, -43, -3.75, varied=True),
}
HELD_OUT = ("acrobot", "frozenlake", "pole", "reacher")  # the rules were tuned on the others


class Run(NamedTuple):
    task: str
    algorithm: str
    arm: str
    sound: bool  # in its settings
    learned: bool  # its test return is at least half of the way from random to solved
    warnings: frozenset[str]


def experiment(task: Task, algorithm: str, seeds: int) -> dict[str, Any]:
    steps, n_envs = task.steps[algorithm], N_ENVS[algorithm]
    arms: dict[str, Any] = {
        "sound-decaying-rate": {"agent": {"learning_rate": {"schedule": "linear", "start": 2e-3}}},
        "sound-constant-rate": {},
        "sound-low-rate": {"agent": {"learning_rate": 5e-4}},
        "huge-rate": {"agent": {"learning_rate": 0.1}},
        "zero-rate": {"agent": {"learning_rate": 0}},
    }
    faults: dict[str, dict[str, int]] = {"Negated": {"after": steps // 2 // n_envs}}
    if task.varied:
        faults["Shuffled"] = {}
    for name, kwargs in faults.items():
        for logged in (True, False):
            wrapper = {"wrapper": f"_sabotage:{name}", "kwargs": kwargs | {"logged": logged}}
            arms[f"{name.lower()}-{'in-logs' if logged else 'unlogged'}"] = {
                "env": {"wrappers": [FLATTEN, wrapper]},
                "reward": {"terms": {} if logged else {"sabotage": {"weight": 1}}},
            }
    base = {
        "env": {"id": task.env, "n_envs": n_envs, "wrappers": [FLATTEN]},
        "agent": AGENTS[algorithm]
        | {"algorithm": algorithm, "gamma": task.gamma, "learning_rate": 1e-3},
        "steps": steps,
        "checkpoint_every": steps,
        "reward": {"scale": task.scale},
        "evaluation": {"episodes": 20, "validation_episodes": 0, "env": {"wrappers": [FLATTEN]}},
    }
    tracking = {"wandb": "disabled", "tensorboard": False}
    return {"seeds": seeds, "base": base, "arms": arms, "tracking": tracking}


def diagnosed(name: str, algorithm: str, seeds: int, out: Path, workers: int) -> Iterator[Run]:
    task, file = TASKS[name], out / f"{name}-{algorithm}.yaml"
    file.write_text(json.dumps(experiment(task, algorithm, seeds)), encoding="utf-8")
    run_stages(("train", "evaluate"), file, out=out, workers=workers)
    results = load_results(out / "results" / file.stem)
    for run, found in diagnose_runs(results).items():
        learned = results.per_seed(run.arm)[run.seed] >= (task.random + task.solved) / 2
        warnings = frozenset(f.kind for f in found.findings if f.severity == "warning")
        yield Run(name, algorithm, run.arm, run.arm.startswith("sound"), learned, warnings)


GROUPS = {  # by (sound, learned)
    (False, False): "Broken",
    (True, True): "Learned",
    (False, True): "Learned despite a fault",
    (True, False): "Sound, but did not learn",
}


def flagged(runs: list[Run], group: tuple[bool, bool]) -> tuple[int, int]:
    members = [run for run in runs if (run.sound, run.learned) == group]
    return sum(bool(run.warnings) for run in members), len(members)


def show(runs: list[Run]) -> None:
    print(f"| Algorithm | {' | '.join(GROUPS.values())} |\n|---|{'--:|' * len(GROUPS)}")
    rows = {name: [run for run in runs if run.algorithm == name] for name in AGENTS}
    for name, members in (rows | {"all": runs}).items():
        cells = ("{} of {}".format(*flagged(members, group)) for group in GROUPS)
        print(f"| {name} | {' | '.join(cells)} |")
    errors = Counter(run for run in runs if run.sound == run.learned == bool(run.warnings))
    for run, amount in errors.items():
        error = f"flagged for {', '.join(sorted(run.warnings))}" if run.sound else "not flagged"
        print(f"{amount} of {run.algorithm} on {run.task}, {run.arm}: {error}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=HELD_OUT, help=", ".join(TASKS))
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--out", type=Path, help="keep the runs and results here")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out = arguments.out or Path(scratch)
        out.mkdir(parents=True, exist_ok=True)
        runs = [
            run
            for name in arguments.tasks
            for algorithm in TASKS[name].steps
            for run in diagnosed(name, algorithm, arguments.seeds, out, arguments.workers)
        ]
    show(runs)
    (caught, broken), (blamed, learned) = flagged(runs, (False, False)), flagged(runs, (True, True))
    if caught < 0.95 * broken or blamed > 0.05 * learned:
        sys.exit("Missed: the targets are 95% of the broken runs, and 5% of those that learned.")


if __name__ == "__main__":
    main()
