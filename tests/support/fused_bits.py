"""Prints, as JSON, digests of a few short fused runs and of code that does depend on the CPU.

It calls the loop directly, since a worker's pins would undo the variables that a test sets.
"""

import hashlib
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from numba.core.registry import cpu_target

from fused_envs import echo
from rlrepro.experiments.seeds import Stream
from rlrepro.experiments.settings import Settings
from rlrepro.files import file_digest
from rlrepro.training.episodes import play
from rlrepro.training.loop import train
from rlrepro.training.policy import load

LANDER = {"id": "LunarLander-v3", "n_envs": 4, "max_episode_steps": 100}
COMPILED = {"simulator": "compiled", "n_envs": 4}
ROLLOUTS = {"n_steps": 64, "batch_size": 192, "n_epochs": 4}
REPLAY = {"batch_size": 50, "policy_kwargs": {"net_arch": [70, 33]}}
RUNS = {
    "lander": {
        "env": LANDER,
        "agent": {
            "learning_rate": {"schedule": "cosine", "start": 3e-3, "warmup": 500},
            "ent_coef": {"schedule": "exponential", "start": 0.02, "decay": 0.9},
            "gae_lambda": {"schedule": "adaptive"},
        },
        "normalize": {"observations": True, "rewards": "returns"},
    },
    "continuous lander": {
        "env": LANDER | {"kwargs": {"continuous": True}},
        "agent": {"clip_range_vf": 0.2, "policy_kwargs": {"activation_fn": "relu"}},
        "normalize": {"rewards": "window", "window": 300},
    },
    "CartPole": {"env": {"id": "CartPole-v1", "n_envs": 4}, "agent": {}},
    "compiled lander": {
        "env": COMPILED | {"id": "LunarLanderContinuous-v3", "kwargs": {"enable_wind": True}},
        "agent": {},
        "normalize": {"observations": True, "rewards": "returns"},
    },
    "compiled Acrobot": {
        "env": COMPILED | {"id": "Acrobot-v1", "max_episode_steps": 200},
        "agent": {},
        "normalize": {"rewards": "window", "window": 300},
    },
    "multi": {
        "env": echo("multi"),
        "agent": {"policy_kwargs": {"net_arch": [150, 9, 33], "ortho_init": False}},
    },
    "a2c": {"env": LANDER, "agent": {"algorithm": "a2c"}},
    "dqn": {"env": LANDER, "agent": REPLAY | {"algorithm": "dqn", "n_steps": 3}},
    "sac": {
        "env": LANDER | {"kwargs": {"continuous": True}},
        "agent": REPLAY | {"algorithm": "sac"},
        "normalize": {"observations": True, "rewards": "returns"},
    },
    "td3": {
        "env": COMPILED | {"id": "LunarLanderContinuous-v3"},
        "agent": REPLAY | {"algorithm": "td3", "action_noise": {"kind": "ornstein-uhlenbeck"}},
    },
}
# torch's default Adam takes its square roots from MKL, whose last bit escapes the pins.
EXACT_ADAM = {"policy_kwargs": {"optimizer_kwargs": {"fused": True, "eps": 1e-5}}}
STOCK = {"stock": {"env": LANDER, "agent": {"engine": "sb3", "device": "cpu", **EXACT_ADAM}}}


def bits_of(name):
    run = (RUNS | STOCK)[name]
    agent = {"engine": "fused"} | ({} if "algorithm" in run["agent"] else ROLLOUTS)
    run = run | {"agent": agent | run["agent"]}
    evaluation = {"validation_episodes": 1, "every": 1000}
    settings = Settings(**run, steps=2000, checkpoint_every=1000, evaluation=evaluation)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        bits = train(settings, 0, folder)
        for file in ("model.zip", "policy.json", "updates.jsonl", "validation.jsonl"):
            bits[file] = file_digest(folder / file)
        # Gymnasium's Acrobot takes its sines from the C library.
        stream = Stream.VALIDATION if name == "compiled Acrobot" else Stream.TEST
        bits["test"] = [
            play(load(folder, deterministic), settings, 0, stream, range(2))
            for deterministic in (True, False)
        ]
    return bits


def witnesses():
    """These must change with the CPU, or the test has not changed the CPU."""
    x = np.random.default_rng(0).random((200, 200), np.float32)
    tensor = torch.from_numpy(x)
    results = np.exp(x), np.tanh(x), tensor.softmax(1).numpy(), (tensor @ tensor).numpy()
    return {
        "libraries": hashlib.sha256(b"".join(r.tobytes() for r in results)).hexdigest(),
        "target": list(cpu_target.target_context.codegen().magic_tuple()),
    }


if __name__ == "__main__":
    print(json.dumps({"runs": {name: bits_of(name) for name in sys.argv[1:]}, **witnesses()}))
