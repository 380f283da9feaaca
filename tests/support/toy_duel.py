"""A game for one player or two, in which each sees the sums of its own moves and of the other's."""

import gymnasium as gym
import numpy as np


class Duel(gym.Env):
    observation_space = gym.spaces.Box(-100, 100, (2,))
    action_space = gym.spaces.Discrete(3)

    def __init__(self, stake=1.0, forgetful=False):
        self._stake, self._forgetful = stake, forgetful

    def reset(self, *, seed=None, options=None):
        super().reset(seed=None if self._forgetful else seed)
        self._pair = (options or {}).get("pair", False)
        self._sums = self.np_random.random(2).astype(np.float32)
        self._left = self.np_random.integers(5, 12)
        return self._each(self._sums.copy(), self._sums[::-1].copy()), {}

    def _each(self, first, second):
        return (first, second) if self._pair else first

    def step(self, action):
        first, second = action if self._pair else (action, 1)
        self._sums += np.float32([first, second])
        self._left -= 1
        seen, lead = (self._sums.copy(), self._sums[::-1].copy()), self._stake * (first - second)
        infos = [{"side": side, "paired": self._pair} for side in (0, 1)]
        return self._each(*seen), self._each(lead, -lead), False, not self._left, self._each(*infos)


gym.register("Duel-v0", Duel)
