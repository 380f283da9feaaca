"""Questions that only running a user's code can answer. They are asked in a child process."""

import copy
import inspect
import math
import sys
from contextlib import closing
from types import FrameType
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from rlrepro.experiments.imports import imported
from rlrepro.experiments.settings import EnvSettings, Wrapper
from rlrepro.training.environments.building import Env, make_env, reset_options
from rlrepro.training.environments.determinism import why_it_does_not_repeat
from rlrepro.training.environments.randomness import seed_globals

EPISODES = 10
MAX_STEPS = 2000  # of all episodes together
_LIBRARIES = ("stable_baselines3", "sb3_contrib", "rlrepro")


class Witness(gym.Wrapper[Any, Any, Any, Any]):
    """Lies under the user's wrappers, and notes each step as the environment itself saw it."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.witnessed: list[tuple[Any, float, bool]] = []

    def step(self, action: Any) -> Any:
        _, reward, terminated, truncated, _ = result = self.env.step(action)
        self.witnessed.append((action, np.asarray(reward).item(), terminated or truncated))
        return result


class Probes:
    def unrepeatable(self, settings: EnvSettings) -> bool:
        return why_it_does_not_repeat(settings, seconds=1) is not None

    def wrappers_change(self, settings: EnvSettings) -> list[str]:
        """Under random actions. Rewards are compared by episode, so a wrapper may delay them."""
        wrappers = (Wrapper(wrapper=f"{__name__}:Witness"), *settings.wrappers)
        seed_globals(0)
        with closing(make_env(settings.model_copy(update={"wrappers": wrappers}))) as env:
            inner, actions = env.get_wrapper_attr("witnessed"), copy.deepcopy(env.action_space)
            if env.has_wrapper_attr("whole_games"):  # which pays the game's own points
                return ["actions", "ends"] if _limits_time(settings) else ["actions"]
            changes, left = {"rewards"} if _has_reward_wrapper(env) else set(), MAX_STEPS
            actions.seed(0)
            for episode in range(EPISODES):
                env.reset(seed=episode, options=reset_options(settings, episode) or None)
                paid, own, over = 0.0, 0.0, False
                while left and not over:
                    inner.clear()
                    _, reward, terminated, truncated, _ = env.step(action := actions.sample())
                    paid += np.asarray(reward).item()
                    own += sum(step[1] for step in inner)
                    over, left = terminated or truncated, left - 1
                    if not (len(inner) == 1 and data_equivalence(inner[0][0], action, exact=True)):
                        changes.add("actions")
                    if over and not any(step[2] for step in inner):
                        changes.add("ends")
                if not np.isclose(paid, own, rtol=1e-5, atol=1e-6):
                    changes.add("rewards")
                if not left:
                    break
        return sorted(changes)

    def algorithm(self, path: str) -> dict[str, Any]:
        """Whose `learn` it has if that is no library's, and the key and default of its rollout."""
        classes = imported(path).__mro__
        owner = next(parent for parent in classes if "learn" in vars(parent))
        own = owner.__module__.partition(".")[0] not in _LIBRARIES
        on_policy = any(parent.__name__ == "OnPolicyAlgorithm" for parent in classes)
        key = "n_steps" if on_policy else "train_freq"
        arguments = (inspect.signature(parent.__init__).parameters.get(key) for parent in classes)
        default = next((argument.default for argument in arguments if argument), None)
        return {
            "own_learn": f"{owner.__module__}:{owner.__qualname__}" if own else None,
            "rollout_key": key,
            "rollout": default if isinstance(default, int) else None,
        }

    def class_defaults(self, path: str) -> dict[str, Any]:
        """Read from an instance, made as `load` makes one, since a subclass may set its own."""
        kind, policy = imported(path), imported("stable_baselines3.common.policies:BasePolicy")
        values: dict[str, Any] = {}

        def note_arguments(frame: FrameType, event: str, _: Any) -> None:
            """Some, such as A2C's `use_rms_prop`, never become attributes."""
            constructing = event == "call" and frame.f_code.co_name == "__init__"
            if constructing and isinstance(frame.f_locals.get("self"), kind):
                values.update(frame.f_locals)

        sys.setprofile(note_arguments)
        try:
            made = kind(policy=policy, env=None, device="cpu", _init_setup_model=False)
        finally:
            sys.setprofile(None)
        values |= vars(made)
        keys = {
            key for owner in kind.__mro__ for key in inspect.signature(owner.__init__).parameters
        }
        return {
            key: values[key]
            for key in sorted(
                keys & values.keys() - {"verbose", "support_multi_env", "_init_setup_model"}
            )
            if isinstance(values[key], int | str)
            or (isinstance(values[key], float) and math.isfinite(values[key]))
        }


def _limits_time(settings: EnvSettings) -> bool:
    return any(wrapper.wrapper.endswith("TimeLimit") for wrapper in settings.wrappers)


def _has_reward_wrapper(env: Env) -> bool:
    """Random play may never earn a reward that such a wrapper changes."""
    while isinstance(env, gym.Wrapper) and not isinstance(env, Witness):
        if isinstance(env, gym.RewardWrapper):
            return True
        env = env.env
    return False
