"""The behaviour versions that concern only some arms, so that raising one retrains no other."""

import re
from collections.abc import Sequence

from packaging.utils import canonicalize_name

from rlrepro.experiments.agent_settings import LearnerSettings, ScriptedSettings
from rlrepro.experiments.settings import Settings
from rlrepro.planning.checks import Probe
from rlrepro.planning.dependencies import Tracer
from rlrepro.training import behaviour
from rlrepro.training.environments import atari
from rlrepro.training.environments.building import nested
from rlrepro.training.environments.probing import Facts
from rlrepro.training.environments.spaces import parts_of

# What code must spell to reach a value that the loop schedules, or the progress that those follow.
_STEERS = re.compile(
    rb"lr_schedule|learning_rate|clip_range|ent_coef|gae_lambda|progress_remaining"
    rb"|[gs]etattr|__dict__|\bvars\("
)
_NEVER_STEER = {"gymnasium", "numpy", "sb3-contrib", "stable-baselines3", "torch"}


def of_training(settings: Settings, probe: Probe, tracer: Tracer) -> dict[str, int]:
    agent = settings.agent
    main = [probe.facts(env) for env in (settings.env, settings.validation_env)]
    versions = {"atari": atari.BEHAVIOUR} if any(env.whole_games for env in main) else {}
    if not isinstance(agent, LearnerSettings):
        return versions
    stages = [settings.env.changed({"kwargs": stage.kwargs}) for stage in settings.curriculum]
    versions |= _of_environments([*main, *map(probe.facts, stages)])
    if nested(getattr(agent, "objective_kwargs", {})):
        versions["arguments"] = behaviour.ARGUMENTS
    if agent.steerable and _may_steer(agent, tracer):
        versions["steering"] = behaviour.STEERING
    if _spaces_targets_across_updates(agent, settings.env.n_envs):
        versions["targets"] = behaviour.TARGETS
    return versions | (_of_sampling(settings) if settings.evaluation.validation_episodes else {})


def of_testing(settings: Settings, probe: Probe) -> dict[str, int]:
    versions = _of_environments([probe.facts(settings.test_env)]) | _of_sampling(settings)
    if isinstance(settings.agent, ScriptedSettings) and nested(settings.agent.policy_kwargs):
        versions["arguments"] = behaviour.ARGUMENTS
    return versions


def _may_steer(agent: LearnerSettings, tracer: Tracer) -> bool:
    """Most callbacks only watch. Another library's code is not read, and so may do anything."""
    paths = [entry.callback for entry in agent.callbacks] + [agent.algorithm] * agent.own_algorithm
    code = tracer.trace(paths)
    spelled = any(_STEERS.search(file.read_bytes()) for file in code.modules.values())
    return spelled or not _NEVER_STEER.issuperset(map(canonicalize_name, code.libraries))


def _of_environments(environments: Sequence[Facts]) -> dict[str, int]:
    versions = {}
    for env in environments:
        if env.alters_arguments:
            versions["arguments"] = behaviour.ARGUMENTS
        sees_pixels = any(p.dtype == "uint8" for p in parts_of(env.spaces.observations).values())
        if sees_pixels and str(env.entry_point).startswith("highway_env."):
            versions["drawing"] = behaviour.DRAWING
    return versions


def _of_sampling(settings: Settings) -> dict[str, int]:
    is_dqn = settings.agent.algorithm.lower().endswith("dqn")
    return (
        {"epsilon": behaviour.EPSILON} if is_dqn and not settings.evaluation.deterministic else {}
    )


def _spaces_targets_across_updates(agent: LearnerSettings, n_envs: int) -> bool:
    """Whether an update of SAC may begin anywhere but at the start of an interval."""
    interval = getattr(agent, "target_update_interval", 1)
    if not agent.algorithm.lower().endswith(("sac", "tqc")) or not isinstance(interval, int):
        return False
    steps, frequency = getattr(agent, "gradient_steps", 1), getattr(agent, "train_freq", 1)
    if steps == -1:
        steps = frequency * n_envs if isinstance(frequency, int) else 1
    return interval > 1 and not (isinstance(steps, int) and steps % interval == 0)
