"""Whether an agent suits its environment, which engine takes it, and what `plan` says of that."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium import spaces

from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.agent_settings import (
    LEARNERS,
    Algorithm,
    LearnerSettings,
    OffPolicySettings,
    OnPolicySettings,
    PPOSettings,
    activation_name,
)
from rlrepro.experiments.settings import RewardSettings, Settings
from rlrepro.experiments.sources import schedule_functions
from rlrepro.training.engines.table import ENGINES
from rlrepro.training.environments.probing import PROBE_RESETS, Facts
from rlrepro.training.environments.spaces import Space, Translation, is_image, parts_of
from rlrepro.training.environments.wrappers import (
    MIN_SIDE,
    is_small_picture,
    is_stack_of_images,
    observations_for,
)

SMALL_LAYER = 512  # up to this width, moving batches to a GPU costs more than it saves
_POLICY_KEYS = {
    *("net_arch", "activation_fn", "ortho_init", "log_std_init"),
    *("full_std", "use_expln", "squash_output", "clip_mean", "n_critics", "normalize_images"),
    *("features_extractor_class", "features_extractor_kwargs", "share_features_extractor"),
    *("optimizer_class", "optimizer_kwargs"),
}
_GOALS = ("achieved_goal", "desired_goal")
WIDE = 128  # from this width on, the pinned matrix product takes most of an update
_CONFORMING = ("gymnasium.", "ale_py")  # their classes need no trial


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


def _check_actions_and_policy(agent: LearnerSettings, actions: Space) -> None:
    if agent.algorithm not in LEARNERS:
        return
    kinds = {kind.__name__ for kind in type(actions).__mro__}
    able = [name for name, algorithm in LEARNERS.items() if kinds.intersection(algorithm.actions)]
    if agent.algorithm not in able:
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


def settled(
    agent: LearnerSettings, own: Translation, needs_all: bool = False
) -> tuple[LearnerSettings, str]:
    """The agent with its engine chosen, and why `auto` passed over the fused one.

    `needs_all` forbids leaving out a part of the observations that no network can take.
    Raises `InputError`, with a message that starts at the key under `agent`.
    """
    _check_observations(own.observations if needs_all else own.kept)
    observations, actions = observations_for(agent, own.agent_observations), own.agent_actions
    _check_actions_and_policy(agent, actions)
    activation = activation_name(agent.policy_kwargs.get("activation_fn", ""))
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


def _sides(space: Space) -> list[int]:
    """The two largest dimensions, the smaller first."""
    return sorted(space.shape or ())[-2:]


def _to_make_an_image(space: Space) -> str:
    if is_stack_of_images(space):
        return "add the wrapper rlrepro:MergeFrames after the one that stacks the frames"
    return "make it uint8, from 0 to 255, with three dimensions such as (height, width, channels)"


def check_pixels(agent: LearnerSettings, own: Translation) -> None:
    """Raises `InputError`, with a message that starts at the key under `agent`."""
    keys = agent.policy_kwargs.keys()
    own_network = agent.own_policy or agent.algorithm not in LEARNERS
    if own_network or keys & {"features_extractor_class", "normalize_images"}:
        return
    space, policy = own.agent_observations, agent.policy or ""
    if policy.startswith("Cnn") and not is_image(space) and not isinstance(space, spaces.Dict):
        fix = _to_make_an_image(space) if len(space.shape or ()) > 1 else "remove agent.policy"
        raise InputError(f"policy: {policy} takes an image, and {space} is none; {fix}")
    if policy.startswith("Cnn") and is_small_picture(space):
        raise InputError(
            f"policy: an image of shape {space.shape} is too small for the CNN, which needs "
            f"{MIN_SIDE} pixels a side; remove agent.policy, or name a features_extractor_class "
            "in policy_kwargs"
        )


def pixel_warnings(agent: object, own: Translation) -> list[str]:
    """Unless the user has chosen the network."""
    if not isinstance(agent, LearnerSettings) or agent.policy:
        return []
    if "features_extractor_class" in agent.policy_kwargs:
        return []
    return [
        f"Observations of shape {part.shape} look like pictures, yet get an MLP. For a CNN, "
        f"{_to_make_an_image(part)}. If the MLP is meant, name agent.policy."
        for part in parts_of(own.agent_observations).values()
        if len(part.shape or ()) > 1 and _sides(part)[0] >= MIN_SIDE and not is_image(part)
    ]


def check_replay(settings: Settings, facts: Facts) -> None:
    """Raises `InputError`, with a message that starts at the key under `agent`."""
    agent, observations = settings.agent, facts.spaces.agent_observations
    frequency, kind = getattr(agent, "train_freq", 1), getattr(agent, "replay_buffer_class", None)
    if isinstance(frequency, tuple | list) and "episode" in frequency and settings.env.n_envs > 1:
        raise InputError("train_freq: counting episodes takes one copy; write env.n_envs: 1")
    is_dict = isinstance(observations, spaces.Dict)
    if isinstance(agent, OffPolicySettings) and agent.n_steps > 1 and (kind or is_dict):
        other = "a replay_buffer_class" if kind else "Dict observations"
        raise InputError(f"n_steps: there is no multi-step return with {other}; write 1")
    if not str(kind).endswith("HerReplayBuffer"):
        return
    if not (isinstance(observations, spaces.Dict) and set(_GOALS) <= set(observations)):
        raise InputError(
            f"replay_buffer_class: HER needs Dict observations with {' and '.join(_GOALS)}"
        )
    if not facts.computes_rewards:
        raise InputError(
            "replay_buffer_class: HER needs the environment's method "
            "compute_reward(achieved_goal, desired_goal, info), for batches of goals; add it"
        )
    if settings.reward != RewardSettings():
        raise InputError(
            "replay_buffer_class: HER takes most rewards from compute_reward, which `reward` does "
            "not reach; remove `reward`, and shape them in that method"
        )


def advice(agent: object, own: Translation) -> tuple[str, ...]:
    if not isinstance(agent, LearnerSettings) or agent.engine != "sb3":
        return ()
    if agent.kernels == "native" or agent.device == "cuda":
        return ()
    usual = LEARNERS.get(agent.algorithm, Algorithm).width
    net_arch = agent.policy_kwargs.get("net_arch", [usual])
    width = 0 if agent.own_policy else max(widths(net_arch), default=0)
    if any(map(is_image, parts_of(observations_for(agent, own.agent_observations)).values())):
        slowed = "a CNN"
    elif width >= WIDE:
        slowed = f"layers {width} wide"
    else:
        return ()
    return (
        f"On a CPU, the pinned kernels are slow for {slowed}. If the bits need to repeat on this "
        "kind of CPU only, write agent.kernels: native.",
    )


def warnings_for(settings: Settings, facts: Facts) -> list[str]:
    lines, (own, wrapped) = pixel_warnings(settings.agent, facts.spaces), facts.skips
    if isinstance(settings.agent, LearnerSettings):
        lines += (
            f"The agent does not see observation[{name!r}], which no network can take, and with "
            f"which {PROBE_RESETS} episodes began alike."
            for name in facts.spaces.left_out
        )
    if own > 1 and wrapped > 1:
        lines.append(
            f"{settings.env.id} skips frames, and so do its wrappers, so an action lasts "
            f"{own * wrapped} frames or more. Write env.atari: true in place of the wrappers, or "
            "env.kwargs.frameskip: 1."
        )
    return lines


def _is_ordinary(agent: LearnerSettings, n_envs: int) -> bool:
    """Among the settings that the fused engine covers, those that no model refuses."""
    kwargs = dict(agent.policy_kwargs)
    net_arch = kwargs.pop("net_arch", [])
    branches = {"pi", "vf" if isinstance(agent, OnPolicySettings) else "qf"}
    weight = getattr(agent, "ent_coef", None)
    return (
        (
            isinstance(net_arch, list)
            or (agent.algorithm != "dqn" and set(net_arch or ()) == branches)
        )
        and kwargs.get("n_critics", 1) in range(1, 100)
        and isinstance(kwargs.get("log_std_init", 0), int | float)
        and (weight == "auto" or not isinstance(weight, str))
        and not (isinstance(agent, PPOSettings) and (agent.objective or agent.n_steps * n_envs < 2))
    )


def rehearsal_for(settings: Settings, facts: Facts, import_paths: Iterable[str]) -> str:
    """See `Arm.rehearsal`."""
    agent, spaces = settings.agent, facts.spaces
    if isinstance(agent, LearnerSettings):
        usual = agent.model_copy(update={"device": "cpu", "kernels": "pinned"})
        seen = observations_for(agent, spaces.agent_observations)
        lacking = ENGINES["fused"].lacks(usual, seen, spaces.agent_actions)
        if lacking or schedule_functions(agent) or not _is_ordinary(agent, settings.env.n_envs):
            return "model"
    return "" if all(path.startswith(_CONFORMING) for path in import_paths) else "code"
