"""What Stable-Baselines3's CNN takes: stacked frames as one image, and none that is small."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlrepro.environments.layers import Env
from rlrepro.environments.spaces import Space, is_image
from rlrepro.experiments.agent_settings import LearnerSettings

MIN_SIDE = 36  # pixels; the CNN's three convolutions leave nothing of a smaller image


def is_small_picture(space: Space) -> bool:
    return is_image(space) and sorted(space.shape or ())[1] < MIN_SIDE


def observations_for(agent: object, space: Space) -> Space:
    """`space` as the agent is told of it: small pictures are numbers, unless it names a network.

    Stable-Baselines3 goes by the type alone, and would give any bytes to its CNN.
    """
    if not isinstance(agent, LearnerSettings) or agent.own_algorithm or agent.own_policy:
        return space
    named = str(agent.policy).startswith(("Mlp", "Cnn"))
    if named or "features_extractor_class" in agent.policy_kwargs:
        return space
    if isinstance(space, spaces.Dict) and any(map(is_small_picture, space.values())):
        return spaces.Dict([(name, observations_for(agent, part)) for name, part in space.items()])
    return spaces.Box(0, 255, space.shape, np.float32) if is_small_picture(space) else space


def is_stack_of_images(space: Space) -> bool:
    """What `FrameStackObservation` makes of images: (frames, height, width, channels)."""
    return (
        isinstance(space, spaces.Box)
        and len(space.shape) == 4
        and space.dtype == np.uint8
        and space.shape[3] < min(space.shape[1:3])
    )


class MergeFrames(gym.ObservationWrapper[Any, Any, Any]):
    """Turns (frames, height, width, channels) into (frames * channels, height, width).

    Put it after `gymnasium.wrappers:FrameStackObservation`, so that the agent gets a CNN.
    """

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        if not is_stack_of_images(space := env.observation_space):
            raise ValueError(f"it takes a stack of uint8 images, and got {space}")
        frames, height, width, channels = space.shape or ()
        self.observation_space = spaces.Box(0, 255, (frames * channels, height, width), np.uint8)

    def observation(self, observation: Any) -> Any:
        return np.moveaxis(observation, 3, 1).reshape(self.observation_space.shape or ())
