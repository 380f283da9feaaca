"""A trained policy with its normalisation: in use, and in its two files."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from rlrepro.agents.archive import model_zip
from rlrepro.agents.engine import Actor, Engine
from rlrepro.agents.models import algorithm_class
from rlrepro.agents.stock import StockActor
from rlrepro.environments.building import Env
from rlrepro.environments.normalization import ObservationScaler
from rlrepro.environments.randomness import globals_preserved
from rlrepro.errors import InputError
from rlrepro.experiments.agent_settings import LearnerSettings
from rlrepro.experiments.imports import search_working_folder
from rlrepro.files import read_versioned


class Policy:
    """Call it with one of the environment's own observations, and it gives an action."""

    def __init__(self, actor: Actor, scaler: ObservationScaler, deterministic: bool) -> None:
        self._actor, self._scaler, self._deterministic = actor, scaler, deterministic

    def reset(self, env: Env | None = None, seed: int = 0) -> None:
        """Begin an episode. It matters for recurrent policies, action masks and sampling."""
        self._actor.start(seed)
        if env is not None and isinstance(self._actor, StockActor) and self._actor.wants_masks:
            self._actor.masks = env.get_wrapper_attr("action_masks")

    def __call__(self, observation: Any) -> Any:
        action = self._actor.act(self._scaler(observation), self._deterministic)
        if isinstance(action, np.ndarray) and action.dtype.kind == "f":
            action[np.isnan(action)] = 0  # the last finite weights of a diverged run can overflow
        return action


def policy_files(
    engine: Engine, agent: LearnerSettings, scaler: ObservationScaler, step: int
) -> dict[str, bytes]:
    description = {
        "format": 1,
        "algorithm": agent.algorithm,
        "engine": agent.engine,
        "step": step,
        "normalization": scaler.as_json(),
    }
    return {"model.zip": model_zip(engine.model), "policy.json": json.dumps(description).encode()}


def load(folder: str | Path, deterministic: bool = True, device: str = "cpu") -> Policy:
    """The policy in `runs/NAME/ARM/SEED`, or in its `best` or `snapshots/STEP` folder.

    Like any Stable-Baselines3 model it is unpickled, so load only runs that you trust.
    """
    folder = Path(folder)
    if not (folder / "policy.json").is_file():
        raise InputError(
            f"{folder} holds no trained policy; name a folder such as runs/NAME/ARM/SEED "
            "of an arm that learns"
        )
    description = read_versioned(folder / "policy.json")
    search_working_folder()
    with globals_preserved():  # loading seeds them
        model = algorithm_class(description["algorithm"]).load(folder / "model.zip", device=device)
    actor: Actor
    if description["engine"] == "fused":
        from rlrepro.agents.fused.engine import fused_actor

        actor = fused_actor(model)
    else:
        actor = StockActor(model)
    return Policy(actor, ObservationScaler.from_json(description["normalization"]), deterministic)
