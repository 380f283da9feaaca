"""The environments of a run as an engine sees them: seeded by episode, shaped and normalised."""

import copy
import math
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from numpy.typing import NDArray

from rlrepro.errors import DivergedError
from rlrepro.experiments.imports import imported
from rlrepro.experiments.seeds import Stream, derive
from rlrepro.experiments.settings import RewardSettings, Settings, Stage
from rlrepro.training.environments.atari import LESSON
from rlrepro.training.environments.building import reset_options
from rlrepro.training.environments.curriculum import Curriculum
from rlrepro.training.environments.episode_rows import Row, all_finite, episode_row, require_finite
from rlrepro.training.environments.gymnasium_batch import (
    Actor,
    Course,
    GymnasiumBatch,
    Start,
    SubprocessBatch,
)
from rlrepro.training.environments.normalization import Moments, ObservationScaler, RewardScaler
from rlrepro.training.environments.pairs import first_players
from rlrepro.training.environments.shaping import Shaper
from rlrepro.training.environments.spaces import as_reward, put, stack, take
from rlrepro.training.environments.supervision import STEP, environment_call
from rlrepro.training.environments.wrappers import observations_for

_PLAIN = ("returns", "raw", "steps", "episodes", "opponents", "recent_actions")
Saved = tuple[dict[str, Any], list[Any]]  # the state, and what the copies hold themselves


class Ending(NamedTuple):
    env: int
    observation: Any  # the episode's last, normalised
    truncated: bool  # a time limit, and not a terminal state: bootstrap from the observation


class Step(NamedTuple):
    observations: Any  # where an episode ended, the first of the next
    rewards: NDArray[np.float32]
    dones: NDArray[np.bool_]
    endings: list[Ending]


@dataclass
class Episode:
    """An episode in progress: enough to replay it."""

    number: int  # among this copy's episodes, where each life of a game counts as one
    seed: int
    stage: int
    opponent: int | None  # the step of a snapshot
    paid: dict[str, float]  # by shaping term
    actions: list[Any] = field(default_factory=list)


class Starts(NamedTuple):
    """How episodes begin, while the run is in this stage and has these opponents."""

    settings: Settings
    seed: int
    snapshots: Path
    stages: tuple[Stage, ...]
    stage: int
    opponents: list[int]

    def episode(self, index: int, number: int) -> Episode:
        seed, opponents = derive(self.seed, Stream.TRAINING, index, number), self.opponents
        self_play = self.stages[self.stage].self_play and opponents
        opponent = opponents[seed % len(opponents)] if self_play else None
        paid = dict.fromkeys(self.settings.reward.terms, 0.0)
        return Episode(number, seed, self.stage, opponent, paid)

    def of(self, index: int, episode: Episode) -> Start:
        stage, env = self.stages[episode.stage], self.settings.env
        options = reset_options(env, episode.number * env.n_envs + index, self.seed) | stage.options
        if stage.self_play:
            chosen = episode.opponent
            options["opponent"] = None if chosen is None else str(self.snapshots / str(chosen))
        return index, episode.seed, stage.kwargs, options

    def of_number(self, index: int, number: int) -> Start:
        return self.of(index, self.episode(index, number))


@dataclass
class EnvState:
    """All that a checkpoint holds of the environments."""

    curriculum: Curriculum
    observation_scaler: ObservationScaler
    reward_scaler: RewardScaler
    returns: NDArray[np.float64]  # of the episodes in progress
    running: list[Episode] = field(default_factory=list)
    raw: Any = None  # the observations before normalisation
    steps: int = 0
    episodes: int = 0
    opponents: list[int] = field(default_factory=list)
    recent_actions: list[NDArray[Any]] = field(default_factory=list)  # until the loop logs them

    def save(self) -> dict[str, Any]:
        """As plain data, so that no class's name or place is stored."""
        return {name: getattr(self, name) for name in _PLAIN} | {
            "running": [vars(episode) for episode in self.running],
            "curriculum": self.curriculum.save(),
            "observation_moments": {k: vars(m) for k, m in self.observation_scaler.moments.items()},
            "reward_scaler": self.reward_scaler.save(),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        vars(self).update({name: saved[name] for name in _PLAIN})
        self.running = [Episode(**episode) for episode in saved["running"]]
        self.curriculum.restore(saved["curriculum"])
        moments = {name: Moments(**m) for name, m in saved["observation_moments"].items()}
        self.observation_scaler.moments = moments
        self.reward_scaler.restore(saved["reward_scaler"])


class TrainingEnvs:
    """Copies of a Gymnasium environment or, as a subclass, of a compiled simulator."""

    _whole_games = False
    lost_lives: Collection[int] = ()  # the copies whose last step ended a life, and not their game

    def __new__(cls, settings: Settings, *_: Any, **__: Any) -> "TrainingEnvs":
        if settings.env.simulator == "compiled":  # by name, so that other runs need no numba
            return super().__new__(
                imported("rlrepro.training.environments.compiled_training:CompiledEnvs")
            )
        return super().__new__(cls)

    def __init__(self, settings: Settings, seed: int, snapshots: Path = Path()) -> None:
        self._settings, self._seed, self._snapshots = settings, seed, snapshots
        self.n_envs = count = settings.env.n_envs
        curriculum = Curriculum(settings.curriculum)
        self.batch = self._open(curriculum.stages[0].kwargs)
        self.translation = self.batch.translation()
        seen = self.translation.agent_observations
        self.observation_space = observations_for(settings.agent, seen)
        self.action_space = self.translation.agent_actions
        self._shaper = Shaper(settings.reward.terms)
        self._shaped = settings.reward != RewardSettings()
        self._discrete = isinstance(self.action_space, spaces.Discrete)
        self._scaled = settings.normalize.observations or settings.normalize.rewards != "none"
        gamma = getattr(settings.agent, "gamma", None)  # the loop sets one that has a schedule
        self.state = EnvState(
            curriculum,
            ObservationScaler.fresh(self.observation_space, settings.normalize),
            RewardScaler(
                settings.normalize, count, gamma if isinstance(gamma, int | float) else 0.99
            ),
            returns=np.zeros(count),
        )
        self.episode_rows: list[Row] = []  # the loop empties these two
        self.stage_rows: list[Row] = []
        self.infos: Sequence[dict[str, Any]] = ()
        self.raw_rewards = np.zeros(count)  # shaped, and not normalised
        self._begin()

    def _open(self, kwargs: dict[str, Any]) -> Any:
        kind = SubprocessBatch if self._settings.env.processes else GymnasiumBatch
        return kind(self._settings.env, self.n_envs, kwargs)

    def _begin(self) -> None:
        count = self.n_envs
        self.state.running = [self._episode(index, 0) for index in range(count)]
        self._whole_games = self.batch.has(0, "whole_games")
        raw = self._reset(range(count))
        self.state.observation_scaler.add(raw)
        self._observe(raw)

    def _episode(self, index: int, number: int) -> Episode:
        return self._starts().episode(index, number)

    def _start(self, index: int) -> Start:
        return self._starts().of(index, self.state.running[index])

    def _starts(self) -> Starts:
        curriculum = self.state.curriculum
        now = curriculum.stages, curriculum.index, self.state.opponents
        return Starts(self._settings, self._seed, self._snapshots, *now)

    def playing_ahead(
        self, steps: int, actor_of: Callable[[range], Actor]
    ) -> AbstractContextManager[None]:
        """Around `steps` calls of `step`, whose actions for any copies `actor_of` can foretell.

        Subprocesses then play by themselves, unless a copy's course could depend on another's.
        """
        state = self.state
        if (
            not isinstance(self.batch, SubprocessBatch)
            or self._whole_games
            or state.observation_scaler.moments
            or not state.curriculum.stays_through(state.steps + steps * self.n_envs)
        ):
            return nullcontext()

        def course(share: range) -> Course:
            seen = [take(state.raw, index) for index in share]
            numbers = [state.running[index].number for index in share]
            return Course(steps, actor_of(share), seen, numbers, self._starts().of_number)

        return self.batch.playing_ahead(course)

    def _reset(self, indices: Sequence[int]) -> Any:
        """Start these copies' episodes, and give the batch of their first observations."""
        with environment_call:
            first = self.batch.reset_some([self._start(index) for index in indices])
            for observation in first:
                require_finite(observation, "observation")
        return stack(self.observation_space, first)

    def _next_episodes(self, indices: list[int], raw: Any) -> None:
        if not indices:
            return
        for index in indices:
            self.state.running[index] = self._episode(index, self.state.running[index].number + 1)
            self.state.returns[index] = 0
        first = self._reset(indices)
        for place, index in enumerate(indices):
            put(raw, index, take(first, place))

    def set_discount(self, gamma: float) -> None:
        """That of the returns by which rewards are normalised."""
        self.state.reward_scaler.gamma = gamma

    def reward_statistics(self) -> Row:
        return self.state.reward_scaler.statistics()

    def adopt_statistics(self, observations: dict[str, Moments], rewards: Row | None) -> None:
        """Before the first step, take the normalisation of a trained agent."""
        self.state.observation_scaler.moments = observations
        if rewards:
            self.state.reward_scaler.adopt(rewards)
        self._observe(self.state.raw)

    def _observe(self, raw: Any) -> None:
        self.state.raw = raw
        self.observations = self.state.observation_scaler(raw)

    def step(self, actions: NDArray[Any]) -> Step:
        state = self.state
        actions = np.array(actions)
        if not all_finite(actions):
            raise DivergedError("action")
        state.recent_actions.append(actions)
        kept, given = actions.tolist() if self._discrete else actions, []
        for index, episode in enumerate(state.running):
            episode.actions.append(action := kept[index])
            given.append(action if self._discrete else action.copy())  # which it may write into

        environment_call.counters[STEP] = state.steps + self.n_envs
        with environment_call:
            parts = self.batch.step(given)
        observations, earned, terminated, truncated, self.infos = parts
        raw = stack(self.observation_space, observations)
        rewards = np.array(earned := tuple(map(as_reward, earned)))
        if not math.isfinite(sum(earned)):
            require_finite(rewards, "reward")
        require_finite(raw, "observation")
        state.returns += rewards
        ended = []
        if any(terminated) or any(truncated):
            ended = [i for i in range(self.n_envs) if terminated[i] or truncated[i]]
        next_lives = self._take_lessons(rewards, raw, ended) if self._whole_games else {}
        self.raw_rewards = self._shape(rewards, kept, raw) if self._shaped else rewards
        state.steps += self.n_envs

        for index in ended:
            length = len(state.running[index].actions)
            self._record(index, state.returns.item(index), length, self.infos[index])
        if stage_row := state.curriculum.advance(state.steps):
            self.stage_rows.append(stage_row)
        dones, last = np.zeros(self.n_envs, np.bool_), {}
        if not (ended or next_lives or self._scaled):  # most steps of most runs
            state.raw = self.observations = raw
            return Step(raw, self.raw_rewards.astype(np.float32), dones, [])
        for index in sorted([*ended, *next_lives]):
            dones[index], last[index] = True, take(raw, index)
        for index, first in next_lives.items():
            put(raw, index, first)
            state.running[index].number += 1
        self._next_episodes(ended, raw)

        state.observation_scaler.add(raw)
        state.reward_scaler.add(self.raw_rewards, dones)
        self._observe(raw)
        endings = [
            Ending(i, state.observation_scaler(seen), not (terminated[i] or i in next_lives))
            for i, seen in last.items()
        ]
        return Step(self.observations, state.reward_scaler(self.raw_rewards), dones, endings)

    def _take_lessons(self, rewards: NDArray[Any], raw: Any, ended: list[int]) -> dict[int, Any]:
        """Replace a game's step with the one to learn from. Gives each new life's first sight."""
        next_lives = {}
        for index, info in enumerate(self.infos):
            rewards[index], _, last = info[LESSON]
            if last is not None and index not in ended:
                next_lives[index] = take(raw, index)
                put(raw, index, self.translation.observation(last))
        self.lost_lives = next_lives.keys()
        return next_lives

    @property
    def steps_in_kernel(self) -> bool:
        """Whether a kernel may step the copies, with no Python between the steps."""
        return False

    def _shape(self, rewards: NDArray[Any], actions: Any, raw: Any) -> NDArray[Any]:
        reward, state = self._settings.reward, self.state
        if not reward.terms:
            return rewards * (reward.scale * reward.environment)
        shaper, running = self._shaper, state.running
        weights = {
            stage: shaper.weights(state.curriculum.stages[stage].weights, state.steps)
            for stage in {episode.stage for episode in running}
        }
        paid = []
        for i, (episode, info) in enumerate(zip(running, self.infos, strict=True)):
            seen = (take(state.raw, i), take(raw, i)) if shaper.functions else (None, None)
            transition = (seen[0], actions[i], seen[1], info)
            paid.append(shaper.pay(weights[episode.stage], transition, episode.paid))
            if not math.isfinite(paid[i]):
                require_finite(episode.paid, "reward term")
        return (rewards * reward.environment + paid) * reward.scale

    def _record(self, index: int, total: float, length: int, info: dict[str, Any]) -> None:
        state, settings, episode = self.state, self._settings, self.state.running[index]
        row: Row = {"step": state.steps}
        row |= episode_row(total, length, info, settings.evaluation.threshold)
        if self._shaped:
            taught = info[LESSON].total if self._whole_games else total
            earned = settings.reward.environment * taught + math.fsum(episode.paid.values())
            row["shaped_return"] = settings.reward.scale * earned
            row |= {f"term.{name}": paid for name, paid in episode.paid.items()}
        if state.curriculum.declared:
            row["stage"] = state.curriculum.stages[episode.stage].name
        state.episodes += 1
        state.curriculum.record(episode.stage, row)
        self.episode_rows.append(row)

    def save(self) -> Saved:
        with environment_call:
            return self.state.save(), [self.batch.save(index) for index in range(self.n_envs)]

    def restore(self, saved: Saved) -> bool:
        """Say whether every copy came back exactly. One that did not starts a new episode."""
        state, own_states = saved
        self.state.restore(state)
        environment_call.counters[STEP] = self.state.steps
        firsts, astray = first_players(self._settings.env), list[int]()
        for index, own in enumerate(own_states):
            if index - 1 not in firsts and not self._bring_back(index, own, index in firsts):
                astray += [index, index + 1] if index in firsts else [index]
        self._next_episodes(astray, self.state.raw)
        self._observe(self.state.raw)
        return not astray

    def _bring_back(self, index: int, own_state: Any, paired: bool) -> bool:
        observation = take(self._reset([index, index + 1] if paired else [index]), 0)
        if own_state is not None:
            with environment_call:
                self.batch.restore(index, own_state)
            return True
        total, actions = 0.0, self.state.running[index].actions
        if paired:
            actions = list(zip(actions, self.state.running[index + 1].actions, strict=True))
        for action in actions:
            with environment_call:
                observation, reward, *ended, _ = self.batch.step_one(index, copy.deepcopy(action))
            total += as_reward(reward)
            if any(ended):
                return False
        arrived = take(stack(self.observation_space, [observation]), 0)
        return total == self.state.returns[index] and data_equivalence(
            arrived, take(self.state.raw, index), exact=True
        )

    def close(self) -> None:
        with environment_call:
            self.batch.close()
