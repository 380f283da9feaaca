"""Whether an algorithm suits an environment, and which engine and device take it. No torch."""

from typing import Any

import numpy as np
from gymnasium import spaces

from rlrepro.agents.engines import ENGINES, FUSED_POLICY_KEYS
from rlrepro.environments.frames import observations_for
from rlrepro.environments.spaces import Space, Translation, is_image, parts_of
from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.agent_settings import ALGORITHMS, LearnerSettings, PPOSettings

_ANY = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
ACTION_SPACES: dict[str, tuple[type, ...]] = {
    "ppo": _ANY,
    "a2c": _ANY,
    "dqn": (spaces.Discrete,),
    "sac": (spaces.Box,),
    "td3": (spaces.Box,),
}
SMALL_LAYER = 512  # up to this width, moving batches to a GPU costs more than it saves
_POLICY_KEYS = FUSED_POLICY_KEYS["ppo"] | {
    *("full_std", "use_expln", "squash_output", "clip_mean", "n_critics", "normalize_images"),
    *("features_extractor_class", "features_extractor_kwargs", "share_features_extractor"),
    *("optimizer_class", "optimizer_kwargs"),
}


def widths(net_arch: Any) -> list[int]:
    branches = net_arch if isinstance(net_arch, dict) else {"pi": net_arch or []}
    sound = branches.keys() <= {"pi", "vf", "qf"} and all(
        isinstance(layers, list) and all(type(width) is int and width > 0 for width in layers)
        for layers in branches.values()
    )
    if not sound:
        raise InputError(
            "policy_kwargs.net_arch: write layer widths, as in [64, 64] or {pi: [64], vf: [64]}"
        )
    return [width for layers in branches.values() for width in layers]


def _check_observations(space: Space, keys: str = "") -> None:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            _check_observations(part, f"{keys}[{key!r}]")
        return
    what = f"algorithm: observation{keys} has the space {type(space).__name__}"
    try:
        if not space.is_np_flattenable:
            raise InputError(f"{what}, whose values vary in size; pad them in a wrapper")
        spaces.flatten_space(space)
    except NotImplementedError:
        drop = "leave it out with gymnasium.wrappers:FilterObservation, or " if keys else ""
        raise InputError(
            f"{what}, which no network can take; {drop}turn it into numbers in a wrapper"
        ) from None


def _check(agent: LearnerSettings, actions: Space) -> None:
    if agent.algorithm not in ALGORITHMS:
        return
    if not isinstance(actions, ACTION_SPACES[agent.algorithm]):
        able = [name for name, kinds in ACTION_SPACES.items() if isinstance(actions, kinds)]
        fix = f"use {' or '.join(able)}" if able else "map it onto another with a wrapper"
        raise InputError(
            f"algorithm: {agent.algorithm} cannot handle the action space {actions}; {fix}"
        )
    if isinstance(actions, spaces.Box) and not np.isfinite([actions.low, actions.high]).all():
        raise InputError(f"algorithm: the action space {actions} needs finite bounds")
    if not agent.own_policy:
        widths(agent.policy_kwargs.get("net_arch"))
        for key in sorted(agent.policy_kwargs.keys() - _POLICY_KEYS):
            raise InputError(f"policy_kwargs.{key}: unknown key; {suggestion(key, _POLICY_KEYS)}")
    if isinstance(agent, PPOSettings) and agent.normalize_advantage and agent.batch_size == 1:
        raise InputError("batch_size: one step has no deviation to normalise by; use 2 or more")


def settled(agent: LearnerSettings, own: Translation) -> tuple[LearnerSettings, str]:
    """The agent with its engine chosen, and why `auto` passed over the fused one.

    Raises `InputError`, with a message that starts at the key under `agent`.
    """
    _check_observations(own.observations)
    observations, actions = observations_for(agent, own.agent_observations), own.agent_actions
    _check(agent, actions)
    activation = str(agent.policy_kwargs.get("activation_fn", "")).lower()
    activation = activation.replace(":", ".").removeprefix("torch.").removeprefix("nn.")
    if activation in ("tanh", "relu"):
        kwargs = agent.policy_kwargs | {"activation_fn": activation}
        agent = agent.model_copy(update={"policy_kwargs": kwargs})
    lacking = {name: kind.lacks(agent, observations, actions) for name, kind in ENGINES.items()}
    able = [name for name, lack in lacking.items() if not lack]
    engine = able[0] if agent.engine == "auto" else agent.engine
    if engine not in able:
        raise InputError(
            f"engine: the {engine} engine does not cover {lacking[engine]}; write auto or {able[0]}"
        )
    small = engine == "fused" or not (
        agent.own_policy
        or any(map(is_image, parts_of(observations).values()))
        or max(widths(agent.policy_kwargs.get("net_arch")), default=0) > SMALL_LAYER
    )
    device = "cpu" if small and agent.device == "auto" else agent.device
    passed_over = [f"{name} does not cover {lack}" for name, lack in lacking.items() if lack]
    reason = "; ".join(passed_over) if agent.engine == "auto" else ""
    return agent.model_copy(update={"engine": engine, "device": device}), reason


def was_stock(agent: LearnerSettings, own: Translation) -> bool:
    """Whether `auto` takes the fused engine for this agent, where release 0.1.0 took the stock one.

    Settled with `engine: sb3`, the agent has the settings that it had in that release.
    """
    if agent.engine != "auto" or settled(agent, own)[0].engine != "fused":
        return False
    if isinstance(agent, PPOSettings):
        return not (agent.objective or isinstance(own.agent_observations, spaces.Box))
    return True
