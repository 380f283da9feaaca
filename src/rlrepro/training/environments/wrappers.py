"""Wrappers: looking through them, merging stacked frames, and drawing without a display."""

import ctypes.util
import importlib
import os
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlrepro.errors import InputError
from rlrepro.experiments.agent_settings import LearnerSettings
from rlrepro.training.environments.spaces import Space, is_image

Env = gym.Env[Any, Any]
MIN_SIDE = 36  # pixels; the CNN's three convolutions leave nothing of a smaller image
# OSMesa first: it draws in software, and so gives the same picture whatever the GPU.
_LIBRARIES = {"osmesa": "OSMesa", "egl": "EGL"}
_FIX = "install OSMesa, on Debian or Ubuntu with `apt-get install libosmesa6`"


def layers_of(env: Env) -> Iterator[Env]:
    """The outermost first, and the bare environment last."""
    yield env
    while isinstance(env, gym.Wrapper):
        env = env.env
        yield env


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


@cache
def _fault_of(backend: str) -> str:
    try:
        context = importlib.import_module(f"mujoco.{backend}").GLContext(16, 16)
        context.make_current()
        context.free()
    except Exception as error:  # noqa: BLE001 - PyOpenGL fails in many ways without a driver
        return f"{type(error).__name__}: {error}".splitlines()[0]
    return ""


def prepare_to_draw(env: Env) -> None:
    """Have MuJoCo draw off screen where there is no display. The user's `MUJOCO_GL` stands."""
    if sys.platform != "linux" or not hasattr(env.unwrapped, "mujoco_renderer"):
        return
    chosen = os.environ.get("MUJOCO_GL")
    if chosen not in _LIBRARIES and (
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    ):
        return
    advice = f"{_FIX}, and unset MUJOCO_GL" if chosen else _FIX
    found = (name for name, library in _LIBRARIES.items() if ctypes.util.find_library(library))
    backend = chosen or next(found, None)
    if backend not in _LIBRARIES:
        raise InputError(f"MuJoCo has no display to draw on; {advice}")
    if fault := _fault_of(backend):
        raise InputError(f"MuJoCo cannot draw with {backend} ({fault}); {advice}")
    os.environ["MUJOCO_GL"] = backend  # Gymnasium reads it at the first frame
