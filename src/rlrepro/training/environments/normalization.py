"""Running normalisation of observations and rewards.

Only sums, products, quotients and square roots, which give the same bits on every CPU.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from rlrepro.experiments.settings import NormalizeSettings
from rlrepro.training.environments.spaces import Space, is_image, parts_of

EPSILON = 1e-8
PRIOR = 1e-4  # the count that `VecNormalize` starts its moments with
Array = NDArray[Any]


@dataclass
class Moments:
    """Mean and variance so far, merged batch by batch (Chan, Golub and LeVeque, 1979)."""

    mean: Array
    variance: Array
    count: float = PRIOR

    def add(self, batch: Array) -> None:
        size = len(batch)
        mean = np.add.reduce(batch, dtype=np.float64) / size
        centred = batch - mean
        shift, total = mean - self.mean, self.count + size
        squares = self.variance * self.count + np.add.reduce(centred * centred)
        self.variance = (squares + shift * shift * (self.count * size / total)) / total
        self.mean = self.mean + shift * (size / total)
        self.count = total

    @property
    def deviation(self) -> Array:
        return np.sqrt(self.variance + EPSILON)


def _clipped(values: Array, limit: float) -> Array:
    return np.minimum(np.maximum(values, -limit), limit)  # a third of np.clip's overhead


@dataclass
class ObservationScaler:
    """Standardises the parts of an observation that have moments. Without any it does nothing."""

    moments: dict[str, Moments]
    clip: float

    @classmethod
    def fresh(cls, space: Space, settings: NormalizeSettings) -> "ObservationScaler":
        moments = {
            name: Moments(np.zeros(part.shape), np.ones(part.shape))
            for name, part in parts_of(space).items()
            if settings.observations and isinstance(part, spaces.Box) and not is_image(part)
        }
        return cls(moments, settings.clip_observations)

    def add(self, batch: Any) -> None:
        for name, moments in self.moments.items():
            moments.add(batch[name] if name else batch)

    def _each(self, observation: Any, change: Any) -> Any:
        if not self.moments:
            return observation
        if "" in self.moments:
            return change(observation, self.moments[""])
        return {
            name: change(part, self.moments[name]) if name in self.moments else part
            for name, part in observation.items()
        }

    def _standardised(self, part: Array, moments: Moments) -> Array:
        return _clipped((part - moments.mean) / moments.deviation, self.clip).astype(np.float32)

    def __call__(self, observation: Any) -> Any:
        return self._each(observation, self._standardised)

    def undo(self, observation: Any) -> Any:
        return self._each(observation, lambda part, m: part * m.deviation + m.mean)

    def as_json(self) -> dict[str, Any]:
        parts = {
            name: {"mean": m.mean.tolist(), "variance": m.variance.tolist(), "count": m.count}
            for name, m in self.moments.items()
        }
        return {"clip": self.clip, "epsilon": EPSILON, "parts": parts}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ObservationScaler":
        moments = {
            name: Moments(np.array(part["mean"]), np.array(part["variance"]), part["count"])
            for name, part in stored["parts"].items()
        }
        return cls(moments, stored["clip"])


class RewardScaler:
    """clip((reward - centre) / deviation), by either method of `normalize.rewards`."""

    def __init__(self, settings: NormalizeSettings, n_envs: int, gamma: float) -> None:
        self._settings, self.gamma = settings, gamma
        self.centre, self.deviation = 0.0, 1.0
        self._returns = np.zeros(n_envs)
        self._moments = Moments(np.zeros(()), np.ones(()))
        self._window = np.zeros(settings.window if settings.rewards == "window" else 0)
        self._seen = 0
        self._sum = self._squares = 0.0

    def add(self, rewards: Array, dones: Array) -> None:
        if self._settings.rewards == "returns":
            self._returns = self._returns * self.gamma + rewards
            self._moments.add(self._returns)
            self._returns[dones] = 0
            self.deviation = float(self._moments.deviation)
        elif self._settings.rewards == "window":
            self._slide(rewards)

    def save(self) -> dict[str, Any]:
        return {
            "rule": (self.centre, self.deviation),
            "returns": self._returns,
            "moments": vars(self._moments),
            "window": (self._window, self._seen, self._sum, self._squares),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self.centre, self.deviation = saved["rule"]
        self._returns, self._moments = saved["returns"], Moments(**saved["moments"])
        self._window, self._seen, self._sum, self._squares = saved["window"]

    def statistics(self) -> dict[str, Any]:
        """Of the discounted returns, or of the rewards in the window."""
        moments = self._moments
        mean, variance, count = float(moments.mean), float(moments.variance), moments.count
        if self._settings.rewards == "window":
            mean, count = self.centre, min(self._seen, len(self._window))
            variance = self.deviation * self.deviation
        figures = {"mean": mean, "variance": variance, "count": float(count)}
        return {"method": self._settings.rewards, **figures}

    def adopt(self, statistics: dict[str, Any]) -> Array:
        """Go on from another scaler's `statistics`. Gives the rewards that fill the window."""
        mean, variance, count = (statistics[name] for name in ("mean", "variance", "count"))
        if self._settings.rewards == "returns":
            self._moments = Moments(np.array(mean), np.array(variance), count)
            self.deviation = float(self._moments.deviation)
        # Two values in turn have the same moments, and leave the window as the originals would.
        pair = mean + np.sqrt(variance) * np.array([-1.0, 1.0])
        rewards = np.resize(pair, min(int(count), len(self._window)))
        if len(rewards):
            self._slide(rewards)
        return rewards

    def _slide(self, rewards: Array) -> None:
        window, size = self._window, len(self._window)
        for reward in rewards.tolist():
            place = self._seen % size
            leaving = window.item(place)
            window[place] = reward
            self._seen += 1
            self._sum += reward - leaving
            self._squares += reward * reward - leaving * leaving
            if place == size - 1:  # once a lap, shed the rounding that sliding sums gather
                self._sum, self._squares = float(window.sum()), float((window * window).sum())
        count = min(self._seen, size)
        self.centre = self._sum / count
        variance = max(self._squares / count - self.centre * self.centre, 0.0)
        self.deviation = float(np.sqrt(variance + EPSILON))

    def __call__(self, rewards: Array) -> Array:
        if self._settings.rewards != "none":
            rewards = (rewards - self.centre) / self.deviation
            rewards = _clipped(rewards, self._settings.clip_rewards)
        return rewards.astype(np.float32)
