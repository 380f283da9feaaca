"""What `plan` suggests about an agent whose engine is settled. No torch."""

from rlrepro.agents.suitability import widths
from rlrepro.environments.frames import observations_for
from rlrepro.environments.spaces import Translation, is_image, parts_of
from rlrepro.experiments.agent_settings import LearnerSettings

WIDE = 128  # from this width on, the pinned matrix product takes most of an update
_DEFAULT_WIDTH = {"sac": 256, "td3": 400}  # Stable-Baselines3's


def advice(agent: object, own: Translation) -> tuple[str, ...]:
    if not isinstance(agent, LearnerSettings) or agent.engine != "sb3":
        return ()
    if agent.kernels == "native" or agent.device == "cuda":
        return ()
    net_arch = agent.policy_kwargs.get("net_arch", [_DEFAULT_WIDTH.get(agent.algorithm, 64)])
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
