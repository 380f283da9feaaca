"""Whether an agent gets the network that its pictures need. No torch."""

from gymnasium import spaces

from rlrepro.environments.frames import MIN_SIDE, is_small_picture, is_stack_of_images
from rlrepro.environments.spaces import Space, Translation, is_image, parts_of
from rlrepro.errors import InputError
from rlrepro.experiments.agent_settings import ALGORITHMS, LearnerSettings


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
    own_network = agent.own_policy or agent.algorithm not in ALGORITHMS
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
