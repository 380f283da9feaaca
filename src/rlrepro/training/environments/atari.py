"""Atari games that are learned from by lives and clipped rewards, and scored as whole games.

The wrappers stay as Stable-Baselines3 has them. One more under them counts the game's points, and
one more above them plays on after a lost life and hands on, in `info`, what an agent is to learn.
"""

import importlib.util
import math
from typing import Any, NamedTuple

import gymnasium as gym
from gymnasium.wrappers import FrameStackObservation, TimeLimit

from rlrepro.errors import InputError
from rlrepro.experiments.imports import imported
from rlrepro.experiments.settings import EnvSettings
from rlrepro.experiments.sources import ATARI_WRAPPER
from rlrepro.training.environments.wrappers import Env, MergeFrames, is_stack_of_images, layers_of

# Part of the keys of the runs that `WholeGames` wraps.
BEHAVIOUR = 2
LESSON = "lesson"  # the key in `info`
INSTALL = "install the extra `atari`, or `pip install ale-py opencv-python-headless`"
FRAME_RATE = 60
_WRAPPERS = ATARI_WRAPPER.partition(":")[0]


class Lesson(NamedTuple):
    """One step as the wrappers gave it."""

    reward: float
    total: float  # of such rewards in this game
    last: Any  # the last observation of the life that the step has ended, or None


def register_games(env_id: str) -> None:
    """Gymnasium knows the games only once `ale_py` is imported."""
    module, _, name = env_id.rpartition(":")
    might_be_game = module == "ale_py" or not (module or name in gym.registry)
    if might_be_game and importlib.util.find_spec("ale_py"):
        ale = imported("ale_py")
        ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)  # or each copy prints a banner


def lacks_games(settings: EnvSettings) -> bool:
    named = settings.atari is not None or any(
        mark in settings.id for mark in ("ALE/", "NoFrameskip", "ale_py")
    )
    return named and not importlib.util.find_spec("ale_py")


def _of_kind(env: Env, *names: str) -> list[Any]:
    """Its layers of Stable-Baselines3's Atari classes, by name, since they need torch."""
    return [
        layer
        for layer in layers_of(env)
        if any(k.__module__ == _WRAPPERS and k.__name__ in names for k in type(layer).__mro__)
    ]


class Points(gym.Wrapper[Any, Any, Any, Any]):
    """Counts what the emulator pays, also in the steps that other wrappers take by themselves."""

    unpaid = 0.0
    over = False

    def step(self, action: Any) -> Any:
        result = _, reward, terminated, truncated, _ = self.env.step(action)
        if not self.over:
            self.unpaid += float(reward)
            self.over = terminated or truncated
        return result


class WholeGames(gym.Wrapper[Any, Any, Any, Any]):
    """An episode is a game, and its rewards are the game's points."""

    whole_games = True

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._points = next(layer for layer in layers_of(env) if isinstance(layer, Points))
        self._life_counters = _of_kind(env, "EpisodicLifeEnv")
        self._taught = 0.0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        for counter in self._life_counters:
            counter.was_real_done = True  # or it would ignore the seed, and go on with the game
        self._points.unpaid, self._points.over, self._taught = 0.0, False, 0.0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        points, lives = self._points, [counter.lives for counter in self._life_counters]
        observation, reward, terminated, truncated, info = self.env.step(action)
        lost_life = lives != [counter.lives for counter in self._life_counters]
        last = None
        if terminated and lost_life and not (truncated or points.over):
            first, _ = self.env.reset()  # takes a few steps, and presses FIRE
            if not points.over:
                observation, last, terminated = first, observation, False
        paid, points.unpaid = points.unpaid, 0.0
        self._taught += float(reward)
        lesson = Lesson(float(reward), self._taught, last)
        return observation, paid, terminated, truncated, info | {LESSON: lesson}


def inner_wrappers(env: Env, settings: EnvSettings) -> Env:
    """What goes under the wrappers of the settings."""
    is_game = hasattr(env.unwrapped, "ale")
    if settings.atari is None:
        return Points(env) if is_game and settings.wrappers else env
    if not is_game:
        raise InputError(not_a_game(settings))
    if not importlib.util.find_spec("cv2"):
        raise InputError(f"atari: OpenCV is not installed; {INSTALL}")
    if len(env.observation_space.shape or ()) != 3:
        raise InputError("atari: it starts from the colour screen; remove kwargs.obs_type")
    return imported(ATARI_WRAPPER)(
        Points(env), **settings.atari.model_dump(exclude={"frame_stack"})
    )


def outer_wrappers(env: Env, settings: EnvSettings) -> Env:
    """What goes over them."""
    atari = settings.atari
    if atari is not None and len(_of_kind(env, "AtariWrapper")) > 1:
        raise InputError("atari: it brings its own AtariWrapper; remove the one in wrappers")
    if not _of_kind(env, "AtariWrapper", "EpisodicLifeEnv", "ClipRewardEnv"):
        return env
    if not any(isinstance(layer, Points) for layer in layers_of(env)):
        return env  # the id registers those wrappers, or it is no game
    if atari is not None and atari.frame_stack > 1:
        env = FrameStackObservation(env, atari.frame_stack, padding_type="zero")
    env = WholeGames(MergeFrames(env) if is_stack_of_images(env.observation_space) else env)
    env.metadata = env.metadata | {"render_fps": FRAME_RATE / math.prod(frames_per_action(env))}
    limit = settings.max_episode_steps
    return TimeLimit(env, limit) if atari is not None and limit else env


def not_a_game(settings: EnvSettings) -> str:
    return f"atari: {settings.id} is not an Atari game; remove it, or name one such as ALE/Pong-v5"


def frames_per_action(env: Env) -> tuple[int, int]:
    """How many frames the emulator repeats an action for, and how often the wrappers do that."""
    own = env.unwrapped.spec.kwargs.get("frameskip", 1) if env.unwrapped.spec else 1
    skips = [layer._skip for layer in _of_kind(env, "MaxAndSkipEnv")]
    return (own if isinstance(own, int) else own[0]), max(skips, default=1)
