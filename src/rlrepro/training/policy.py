"""A trained policy with its normalisation: in use, and in its two files."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rlrepro.errors import DivergedError, InputError
from rlrepro.experiments.agent_settings import LearnerSettings
from rlrepro.experiments.imports import imported, search_working_folder
from rlrepro.files import read_versioned
from rlrepro.training.engines.models import loaded_model, model_zip
from rlrepro.training.engines.protocol import Actor, Engine
from rlrepro.training.engines.stock.engine import StockActor
from rlrepro.training.engines.table import ENGINES
from rlrepro.training.environments.building import Env
from rlrepro.training.environments.episode_rows import require_finite
from rlrepro.training.environments.normalization import ObservationScaler
from rlrepro.training.environments.spaces import Translation
from rlrepro.training.environments.training import TrainingEnvs


class Policy:
    """Call it with one of the environment's own observations, and it gives an action."""

    def __init__(
        self, actor: Actor, own: Translation, scaler: ObservationScaler, deterministic: bool
    ) -> None:
        self._actor, self._own, self._scaler = actor, own, scaler
        self._deterministic = deterministic

    def reset(self, env: Env | None = None, seed: int = 0) -> None:
        """Begin an episode. It matters for recurrent policies, action masks and sampling."""
        self._actor.start(seed)
        if env is not None and isinstance(self._actor, StockActor) and self._actor.wants_masks:
            self._actor.masks = env.get_wrapper_attr("action_masks")

    def __call__(self, observation: Any) -> Any:
        seen = self._scaler(self._own.observation(observation))
        try:
            chosen = self._actor.act(seen, self._deterministic)
        except DivergedError:
            # The last finite weights of a diverged run can still overflow. It must be scored all
            # the same, so it takes the action nearest to zero.
            require_finite(observation, "observation")
            space: Any = self._own.agent_actions
            chosen = np.zeros(space.shape, space.dtype)[()]
            if isinstance(space, spaces.Box):
                chosen = np.clip(chosen, space.low, space.high)
        return self._own.action(chosen)

    @property
    def batches(self) -> bool:
        """Whether `together` gives each observation the very action that it would get alone."""
        plain = not (self._own.flattens or self._own.shifts)
        return plain and self._deterministic and hasattr(self._actor, "act_together")

    def together(self, observations: Any) -> Any:
        """An action for each row."""
        try:
            return self._actor.act_together(self._scaler(observations))  # type: ignore[attr-defined]
        except DivergedError:
            return [self(observation) for observation in observations]


def policy_files(engine: Engine, agent: LearnerSettings, envs: TrainingEnvs) -> dict[str, bytes]:
    description = {
        "format": 1,
        "algorithm": agent.algorithm,
        "engine": agent.engine,
        "step": envs.state.steps,
        "normalization": envs.state.observation_scaler.as_json(),
    }
    own = envs.translation
    extra = {"env_observation_space": own.kept} if own.flattens else {}
    extra |= {"env_action_space": own.actions} if own.shifts else {}
    model = model_zip(engine.model, extra)
    return {"model.zip": model, "policy.json": json.dumps(description).encode()}


class StoredPolicy(NamedTuple):
    model: Any
    engine: str
    own: Translation
    scaler: ObservationScaler


def read_policy(folder: Path, device: str = "cpu") -> StoredPolicy:
    if not (folder / "policy.json").is_file():
        raise InputError(
            f"{folder} holds no trained policy; name a folder such as runs/NAME/ARM/SEED "
            "of an arm that learns"
        )
    description = read_versioned(folder / "policy.json")
    search_working_folder()
    model = loaded_model(description["algorithm"], folder / "model.zip", device)
    own = Translation(
        getattr(model, "env_observation_space", model.observation_space),
        getattr(model, "env_action_space", model.action_space),
    )
    scaler = ObservationScaler.from_json(description["normalization"])
    return StoredPolicy(model, description["engine"], own, scaler)


def load(folder: str | Path, deterministic: bool = True, device: str = "cpu") -> Policy:
    """The policy in `runs/NAME/ARM/SEED`, or in its `best` or `snapshots/STEP` folder.

    Like any Stable-Baselines3 model it is unpickled, so load only runs that you trust.
    """
    model, engine, own, scaler = read_policy(Path(folder), device)
    return Policy(imported(ENGINES[engine].actor)(model), own, scaler, deterministic)
