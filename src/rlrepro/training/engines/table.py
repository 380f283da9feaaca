"""The table of engines: what each covers, how it is built, and what its runs depend on."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from gymnasium import spaces

from rlrepro.experiments.agent_settings import LEARNERS, LearnerSettings
from rlrepro.experiments.settings import Settings
from rlrepro.training.environments.spaces import Space, is_image, parts_of

_FUSED = "rlrepro.training.engines.fused"
START_NUMBA = "rlrepro.training.kernels.compilation:start_numba"
_REPLAY_KEYS = ("replay_buffer_class", "replay_buffer_kwargs", "optimize_memory_usage")


@dataclass(frozen=True)
class EngineKind:
    lacks: Callable[[LearnerSettings, Space, Space], str]  # what it does not cover, or nothing
    # Import paths, so that planning needs no torch and a stock run no numba.
    engine: str  # (settings, environments, seed) -> Engine
    actor: str  # (a loaded model) -> Actor
    preload: Callable[[LearnerSettings], tuple[str, ...]]  # what workers can share: see `forking`
    libraries: tuple[str, ...]  # the distributions whose versions its bits depend on
    behaviour: int  # raise it when the same settings give other bits; see tests/golden
    any_cpu: bool  # whether its bits are the same on every x86-64 CPU with AVX2


def _beyond_fused(agent: LearnerSettings, observations: Space, actions: Space) -> str:
    """What the fused engine lacks for this agent, or nothing."""
    if agent.algorithm not in LEARNERS or not LEARNERS[agent.algorithm].fused_engine:
        return f"the algorithm {agent.algorithm}"
    activation = str(agent.policy_kwargs.get("activation_fn", "tanh"))
    covered = {"net_arch", "activation_fn", *LEARNERS[agent.algorithm].fused_policy_keys}
    other_keys = sorted(agent.policy_kwargs.keys() - covered)
    policy = "MultiInputPolicy" if isinstance(observations, spaces.Dict) else "MlpPolicy"
    lacks = {
        "image observations": any(map(is_image, parts_of(observations).values())),
        "MultiBinary actions": isinstance(actions, spaces.MultiBinary),
        f"the policy {agent.policy}": agent.policy not in (None, policy),
        f"the activation {activation}": activation not in ("tanh", "relu"),
        f"policy_kwargs {', '.join(other_keys)}": bool(other_keys),
        "use_sde": getattr(agent, "use_sde", False),
        "train_freq in episodes": isinstance(getattr(agent, "train_freq", 1), tuple),
        **{key: bool(getattr(agent, key, None)) for key in _REPLAY_KEYS},
        "callbacks": bool(agent.callbacks),
        "the device cuda": agent.device == "cuda",
        "mixed_precision": agent.mixed_precision,
        "native kernels": agent.kernels == "native",
    }
    return " or ".join(name for name, lacking in lacks.items() if lacking)


def _fused_modules(agent: LearnerSettings) -> tuple[str, ...]:
    return f"{_FUSED}.{LEARNERS[agent.algorithm].fused_engine.partition(':')[0]}", START_NUMBA


def fused_engine(settings: Settings, envs: Any, seed: int) -> Any:
    kind = resolve_name(f"{_FUSED}.{LEARNERS[settings.agent.algorithm].fused_engine}")
    return kind(settings, envs, seed)


def fused_actor(model: Any) -> Any:
    return resolve_name(f"{_FUSED}.{LEARNERS[type(model).__name__.lower()].fused_actor}")(model)


# `auto` takes the first that covers an agent.
ENGINES = {
    "fused": EngineKind(
        lacks=_beyond_fused,
        engine=f"{__name__}:fused_engine",
        actor=f"{__name__}:fused_actor",
        preload=_fused_modules,
        libraries=("llvmlite", "numba", "stable-baselines3", "torch"),
        behaviour=1,
        any_cpu=True,
    ),
    "sb3": EngineKind(
        lacks=lambda agent, observations, actions: "",
        engine="rlrepro.training.engines.stock.engine:StockEngine",
        actor="rlrepro.training.engines.stock.engine:StockActor",
        preload=lambda agent: ("rlrepro.training.engines.models:import_dynamo",),
        libraries=("stable-baselines3", "torch"),
        behaviour=1,
        any_cpu=False,
    ),
}
