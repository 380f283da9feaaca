"""Which class of the fused engine trains each algorithm."""

from typing import Any

from rlrepro.experiments.settings import Settings
from rlrepro.training.engines.fused.a2c import A2CEngine
from rlrepro.training.engines.fused.continuous import SACEngine, TD3Engine
from rlrepro.training.engines.fused.dqn import DQNEngine, GreedyActor
from rlrepro.training.engines.fused.engine import FusedEngine, fused_actor
from rlrepro.training.engines.protocol import Actor, Engine
from rlrepro.training.environments.training import TrainingEnvs

# Each with the function that makes the actor of a saved model. Kernels compile at first use.
_ALGORITHMS: dict[str, tuple[Any, Any]] = {
    "ppo": (FusedEngine, fused_actor),
    "a2c": (A2CEngine, fused_actor),
    "dqn": (DQNEngine, GreedyActor),
    "sac": (SACEngine, SACEngine.actor_of),
    "td3": (TD3Engine, TD3Engine.actor_of),
}


def engine_for(settings: Settings, envs: TrainingEnvs, seed: int) -> Engine:
    return _ALGORITHMS[settings.agent.algorithm][0](settings, envs, seed)


def actor_for(model: Any) -> Actor:
    """The actor of a saved model, with the bits that it had in training."""
    return _ALGORITHMS[type(model).__name__.lower()][1](model)
