"""What an arm's environment and agent call for beyond the usual: a warning, or a trial."""

from collections.abc import Iterable

from rlrepro.agents.engines import ENGINES
from rlrepro.agents.pixels import pixel_warnings
from rlrepro.environments.frames import observations_for
from rlrepro.environments.probing import Facts
from rlrepro.experiments.agent_settings import LearnerSettings, OnPolicySettings, PPOSettings
from rlrepro.experiments.settings import Settings

_CONFORMING = ("gymnasium.", "ale_py")  # their classes need no trial


def warnings_for(settings: Settings, facts: Facts) -> list[str]:
    lines, (own, wrapped) = pixel_warnings(settings.agent, facts.spaces), facts.skips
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
        if lacking or not _is_ordinary(agent, settings.env.n_envs):
            return "model"
    return "" if all(path.startswith(_CONFORMING) for path in import_paths) else "code"
