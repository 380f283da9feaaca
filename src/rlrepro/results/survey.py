"""What random actions show of a test environment: its spaces, its returns and what it shows."""

import hashlib
import pickle
from dataclasses import dataclass
from typing import Any

from gymnasium import Space, spaces

from rlrepro.experiments.seeds import Stream
from rlrepro.experiments.settings import Settings
from rlrepro.training.environments.building import Env
from rlrepro.training.episodes import RandomPolicy, play

EPISODES = 20


@dataclass(frozen=True)
class Survey:
    observation_space: Space[Any]
    action_space: Space[Any]
    returns: tuple[float, ...]
    observations: str  # a digest of them all

    def fits(self, other: "Survey") -> bool:
        """Whether an agent of the one can act in the other. Observations' bounds do not matter."""
        one, two = self.observation_space, other.observation_space
        boxes = isinstance(one, spaces.Box) and isinstance(two, spaces.Box)
        sees = (one.shape, one.dtype) == (two.shape, two.dtype) if boxes else one == two
        return bool(sees and self.action_space == other.action_space)

    def only_looks_different(self, other: "Survey") -> bool:
        """Whether it is the same task under other observations. Constant returns show nothing."""
        same_task = self.returns == other.returns and len(set(self.returns)) > 1
        return same_task and self.observations != other.observations


class _Onlooker(RandomPolicy):
    def __init__(self) -> None:
        self.seen = hashlib.sha256()

    def reset(self, env: Env, seed: int) -> None:
        super().reset(env, seed)
        self.spaces = env.observation_space, env.action_space

    def __call__(self, observation: Any) -> Any:
        self.seen.update(pickle.dumps(observation))
        return super().__call__(observation)


def survey(settings: Settings) -> Survey:
    player, episodes = _Onlooker(), range(min(EPISODES, settings.evaluation.episodes))
    returns = tuple(row["return"] for row in play(player, settings, 0, Stream.TEST, episodes))
    return Survey(*player.spaces, returns, player.seen.hexdigest())
