"""Policies that do not learn."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

from rlrepro.experiments.agent_settings import ScriptedSettings
from rlrepro.experiments.imports import imported
from rlrepro.training.environments.building import Env


class RandomPolicy:
    def reset(self, env: Env, seed: int) -> None:
        self._actions = copy.deepcopy(env.action_space)
        self._actions.seed(seed)

    def __call__(self, observation: Any) -> Any:
        return self._actions.sample()


class ScriptedPolicy:
    _act: Callable[[Any], Any]

    def __init__(self, settings: ScriptedSettings) -> None:
        self._script, self._kwargs = imported(settings.policy), settings.policy_kwargs

    def reset(self, env: Env, seed: int) -> None:
        if isinstance(self._script, type):
            self._act = partial(self._script(**copy.deepcopy(self._kwargs)), env)
        else:
            self._act = lambda seen: self._script(env, seen, **copy.deepcopy(self._kwargs))

    def __call__(self, observation: Any) -> Any:
        return self._act(observation)
