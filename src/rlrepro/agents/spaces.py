"""A vectorised environment that only carries spaces, for Stable-Baselines3's constructors."""

import copy
from typing import Any, NoReturn

from stable_baselines3.common.vec_env import VecEnv

from rlrepro.environments.spaces import Space


class SpacesOnly(VecEnv):
    def __init__(self, observation_space: Space, action_space: Space, n_envs: int) -> None:
        # Copies, since a model seeds and samples its action space.
        super().__init__(n_envs, copy.deepcopy(observation_space), copy.deepcopy(action_space))

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("rlrepro owns the environments, which this call would change")

    def reset(self) -> Any:
        self._refuse()

    def step_async(self, actions: Any) -> None:
        self._refuse()

    def step_wait(self) -> Any:
        self._refuse()

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._refuse()

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        self._refuse()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        if attr_name != "render_mode":
            raise AttributeError(attr_name)
        return [None] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        """There is nothing to release."""
