"""What the training loop asks of an engine, and what an engine may ask of its environments."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm


class CallbackStoppedError(Exception):
    """A user's callback returned False."""


class Actor(Protocol):
    """A policy's network. Observations reach it already normalised."""

    def start(self, seed: int) -> None:
        """Begin an episode: forget any recurrent state, and seed the sampling of actions."""

    def act(self, observation: Any, deterministic: bool) -> Any:
        """One action for one observation, within the action space."""


class Engine(Protocol):
    """Collects steps and updates weights. The loop does everything else."""

    @property
    def model(self) -> "BaseAlgorithm":
        """The Stable-Baselines3 model, holding the current weights."""

    def collect(self, values: Mapping[str, float], progress: float) -> None:
        """Step the environments for one rollout.

        `values` holds each scheduled hyperparameter for this rollout and its update, by its
        Stable-Baselines3 name. `progress` is the share of the budget spent before it.
        """

    def update(self) -> dict[str, float]:
        """Learn from what was collected.

        Returns what Stable-Baselines3 logs under `train/`, without that prefix, or nothing if
        learning has not started. Non-finite numbers are returned, not raised.
        """

    def finish(self) -> None:
        """Called once, when the run has ended and before its last validation."""

    def weights(self) -> NDArray[np.float32]:
        """A copy of all the policy's weights, in a fixed order."""

    def set_weights(self, weights: NDArray[np.float32]) -> None: ...

    def actor(self) -> Actor:
        """The current policy. Using it must not change how training continues."""

    def save(self) -> Any:
        """All that an exact continuation needs, taken between an update and the next rollout.

        It is pickled before training goes on, so large arrays need not be copied into it.
        The environments and the global random generators are saved by the loop.
        """

    def restore(self, saved: Any) -> None: ...


@runtime_checkable
class MultiRoundEngine(Protocol):
    """An engine that can take several rounds of `collect` and `update` in one call."""

    def pace(self) -> tuple[int, int]:
        """The steps in a round, and the most rounds to take now. Of several, each must update."""

    def take_rounds(
        self, values: Sequence[Mapping[str, float]], progress: float
    ) -> dict[str, float]:
        """A round for each of `values`, with the bits that they would have one by one.

        `progress` is that before the last round. Returns what the last update measured, or else an
        earlier one whose loss was not finite.
        """
