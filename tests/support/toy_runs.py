"""Small experiments, and ways to run them in this process or as a user does."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from rlrepro.experiments.fields import merged
from rlrepro.experiments.schema import Experiment
from rlrepro.files import read_rows
from rlrepro.planning.planner import plan_of

ROOT = Path(__file__).parents[2]
SEARCH_PATH = os.pathsep.join(map(str, (ROOT / "src", ROOT / "tests" / "support")))
BASE = {
    "env": {"id": "toy_envs:Walk-v0", "n_envs": 2},
    "agent": {"policy_kwargs": {"net_arch": [8]}},
    "steps": 320,
    "checkpoint_every": 64,
    "evaluation": {"episodes": 4, "every": 96, "validation_episodes": 2},
}
_PPO = {"n_steps": 16, "batch_size": 16, "n_epochs": 2}
_REPLAY = {"batch_size": 8, "learning_starts": 20, "train_freq": 4}
_BOX = {"kwargs": {"actions": "box"}}
_AGENTS = {
    "ppo": _PPO,
    "a2c": {"algorithm": "a2c"},
    "dqn": {"algorithm": "dqn", "target_update_interval": 20, **_REPLAY},
    "sac": {"algorithm": "sac", **_REPLAY},
    "td3": {"algorithm": "td3", "action_noise": {"kind": "ornstein-uhlenbeck"}, **_REPLAY},
}
# An algorithm's own name is its stock form. The fused forms are "fused" (PPO), "fused-a2c", ...
ALGORITHMS = {
    f"{prefix}{name}".removesuffix("-ppo"): {"agent": {"engine": engine, **agent}}
    | ({"env": _BOX} if name in ("sac", "td3") else {})
    for engine, prefix in (("fused", "fused-"), ("sb3", ""))
    for name, agent in _AGENTS.items()
}
# Every kind of state that a checkpoint has to carry.
STATEFUL = {
    "agent": {"learning_rate": {"schedule": "cosine", "start": 3e-3, "warmup": 50}},
    "normalize": {"observations": True, "rewards": "window", "window": 50},
    "reward": {"terms": {"calm": {"weight": 0.2, "ramp": {"start": 50, "end": 250}}}},
    "curriculum": [
        {"name": "still", "max_steps": 120},
        {"name": "drifting", "kwargs": {"drift": 0.05}, "weights": {"calm": 0.1}},
    ],
}


def layered(*layers):
    result = {}
    for layer in layers:
        result = merged(result, layer)
    return result


def settings_of(*layers, arm=None):
    experiment = Experiment(base=layered(BASE, *layers), arms={"only": arm})
    return plan_of(experiment, Path("toy.yaml")).arm("only").settings


def write_experiment(folder, arms, name="toy", base=None, **keys):
    file = folder / f"{name}.yaml"
    document = {"seeds": 2, "base": layered(BASE, base or {}), "arms": arms, **keys}
    file.write_text(
        json.dumps({"tracking": {"wandb": "disabled", "tensorboard": False}} | document)
    )
    return file


def log_of(folder, name):
    return read_rows(folder / f"{name}.jsonl")


def contents(folder, skip=("checkpoints", "progress.json")):
    files = (file for file in sorted(folder.rglob("*")) if file.is_file())
    named = {file.relative_to(folder): file for file in files}
    return {
        str(name): file.read_bytes() for name, file in named.items() if name.parts[0] not in skip
    }


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def has_ended(process):
    """Takes a psutil process, or its number."""
    with suppress(psutil.NoSuchProcess):
        found = psutil.Process(process) if isinstance(process, int) else process
        return found.status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    return True


def heed_ctrl_c():
    """Tests that a shell started in the background inherit an order to ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start(folder, *arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "rlrepro", *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": SEARCH_PATH},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


def kill_all(command):
    """Parents first, so that none sees a child die."""
    for process in (parent := psutil.Process(command.pid), *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def kill_at_snapshot(folder, step, *arguments):
    """Train with one worker, and kill it all once a run has saved its self-play snapshot."""
    with start(folder, "train", *arguments, "--workers", 1) as first:
        while not list(folder.glob(f".rlrepro/store/*/snapshots/{step}")):
            assert first.poll() is None, first.stdout.read()
            time.sleep(0.02)
        kill_all(first)


def command(folder, *arguments, status=0):
    process = start(folder, *arguments)
    output = process.communicate()[0]
    assert process.returncode == status, output
    assert "Traceback" not in output, output
    return output
