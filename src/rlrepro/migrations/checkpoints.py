"""Checkpoints of formats 1 and 2, whose pickles named rlrepro's classes.

Format 1 (release 0.1.0) also had no line that says where large arrays are.
"""

import io
import pickle
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from rlrepro.experiments.settings import Settings
from rlrepro.training import blocks, checkpoints

# As those releases named them. Only their instances' attributes are read.
_MODULES = {
    "rlrepro.agents.schedules",
    "rlrepro.environments.curriculum",
    "rlrepro.environments.normalization",
    "rlrepro.environments.training",
    "rlrepro.experiments.settings",
    "rlrepro.training.checkpoints",
}


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return SimpleNamespace if module in _MODULES else super().find_class(module, name)


def migrate(run: Path, settings: Settings) -> None:
    """Replace each such file in one step. The caller holds the run's lock."""
    stock = getattr(settings.agent, "engine", "") == "sb3"
    for file in checkpoints.newest_first(run):
        with suppress(blocks.DamagedError):  # resuming names it, and goes back to the one before
            version, payload = checkpoints.checked(file)
            if version < 3:
                arrays, pickled = checkpoints.parts(payload) if version == 2 else ([], payload)
                buffers = [blocks.read_blocks(file.parent, array) for array in arrays]
                content = _as_plain_data(_Reader(io.BytesIO(pickled), buffers=buffers).load())
                if stock and version == 1:  # its arrays were inside its own pickle
                    content["engine"] = content["engine"], []
                # Under a new name, since the present file needs its blocks until it is replaced.
                new_blocks = file.with_name(f"{file.stem}-migrated{blocks.SUFFIX}")
                checkpoints.write(file, content, new_blocks, arrays)


def _as_plain_data(old: Any) -> dict[str, Any]:
    state, (envs, of_copies) = old.state, old.envs
    return vars(old) | {
        "state": vars(state)
        | {"clock": vars(state.clock), "best": state.best and vars(state.best)},
        "envs": (_environments(envs), of_copies),
    }


def _environments(old: Any) -> dict[str, Any]:
    stage, rewards = old.curriculum, old.reward_scaler
    unchanged = ("returns", "raw", "steps", "episodes", "opponents", "recent_actions")
    return {name: getattr(old, name) for name in unchanged} | {
        "running": [vars(episode) for episode in old.running],
        "curriculum": {
            "index": stage.index,
            "start": stage._start,
            "episodes": stage._episodes,
            "latest": list(stage._latest),
            "passed": stage._passed,
        },
        "observation_moments": {k: vars(m) for k, m in old.observation_scaler.moments.items()},
        "reward_scaler": {
            "rule": (rewards.centre, rewards.deviation),
            "returns": rewards._returns,
            "moments": vars(rewards._moments),
            "window": (rewards._window, rewards._seen, rewards._sum, rewards._squares),
        },
    }
