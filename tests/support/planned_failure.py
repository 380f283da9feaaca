"""A wrapper that cuts a run short, under any release."""

from pathlib import Path

import gymnasium as gym


class FailsOnceInTraining(gym.Wrapper):
    """Raises at its step `at`, but not in the trial episodes that come before any run."""

    def __init__(self, env, mark, at):
        super().__init__(env)
        self._mark, self._left = Path(f"{mark}.failed"), at

    def step(self, action):
        self._left -= 1
        if self._left == 0 and not self._mark.exists() and any(Path(".rlrepro").rglob("*.ckpt")):
            self._mark.touch()
            raise RuntimeError("a planned failure")
        return super().step(action)
