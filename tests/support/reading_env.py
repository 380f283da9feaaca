"""An environment of one step, whose reward arrives by a chosen route. Tests copy it."""

import ctypes
import functools
import importlib
import os
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import gymnasium as gym


@functools.cache
def cached():
    return Path("data/cached.txt").read_text()


def from_c(path):
    """As MuJoCo opens a model."""
    libc, text = ctypes.CDLL(None), ctypes.create_string_buffer(16)
    descriptor = libc.open(path.encode(), os.O_RDONLY)
    libc.read(descriptor, text, 15)
    os.close(descriptor)
    return text.value


def optional_module():
    try:
        return importlib.import_module("local_" + "rewards").REWARD
    except ImportError:
        return 1


def from_database():
    with closing(sqlite3.connect("data/rewards.db")) as database:
        return database.execute("pragma user_version").fetchone()[0]


def writing():
    Path("logs").mkdir(exist_ok=True)
    mine = Path("logs", f"{os.getpid()}.txt")
    mine.write_text(f"{[*mine.parent.iterdir()]} {os.environ.get('HOME')} {os.getenv('MY_TOKEN')}")
    mine.read_text()
    os.environ["SET_HERE"] = "1"
    return os.environ["SET_HERE"]


ROUTES = {
    "file": lambda: Path("data/file.txt").read_text(),
    "cached": cached,
    "at_import": lambda: importlib.import_module("reward_" + "loaded").REWARD,
    "module": lambda: importlib.import_module("reward_" + "plain").REWARD,
    "compiled": lambda: importlib.import_module("reward_" + "compiled").reward(),
    "docstring": lambda: importlib.import_module("reward_" + "documented").reward(),
    "variable": lambda: os.environ["REWARD"],
    "unset_variable": lambda: os.getenv("OTHER_REWARD", "1"),
    "prefix": lambda: next((v for k, v in os.environ.items() if k.startswith("TOY_")), 1),
    "absent": lambda: -50 if Path("data/penalty").exists() else 1,
    "absent_module": optional_module,
    "listing": lambda: max(Path("levels").glob("*"), key=lambda f: len(f.name)).name,
    "database": from_database,
    "program": lambda: subprocess.check_output(["cat", "data/program.txt"]),
    "writing": writing,
}


class Reading(gym.Env):
    observation_space = gym.spaces.Box(0, 1, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, route="", model="", logs=""):
        self.reward = float(from_c(model) if model else ROUTES[route]())
        self.steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observation_space.low, {}

    def step(self, action):
        self.steps += 1
        if self.steps == 20 and os.environ.get("RLREPRO_TEST_EARLY"):
            Path("data/early.txt").read_text()
        if self.steps == 100 and os.environ.get("RLREPRO_TEST_EARLY"):
            os.kill(os.getpid(), signal.SIGKILL)
        return self.observation_space.low, self.reward, True, False, {}


gym.register("Reading-v0", Reading)
