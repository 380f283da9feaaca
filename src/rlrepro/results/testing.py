"""The test episodes of a finished run, and that run as users' functions receive it."""

import copy
import math
import tempfile
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlrepro.errors import InputError
from rlrepro.experiments.agent_settings import LearnerSettings, ScriptedSettings
from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.imports import imported
from rlrepro.experiments.metrics import METRICS
from rlrepro.experiments.plan import RunId
from rlrepro.experiments.seeds import Stream, derive
from rlrepro.experiments.settings import Settings
from rlrepro.training.engines.command.policy import LoadedPolicy, own_episodes
from rlrepro.training.environments.building import Env
from rlrepro.training.environments.episode_rows import Row
from rlrepro.training.environments.randomness import seed_globals
from rlrepro.training.episodes import Player, RandomPolicy, ScriptedPolicy, play
from rlrepro.training.reads import lists
from rlrepro.training.reads.recording import Known, Recording, recorder


def tested_player(settings: Settings, run: Path) -> Player:
    agent, evaluation = settings.agent, settings.evaluation
    if isinstance(agent, LearnerSettings):
        import torch  # baselines need none

        from rlrepro.training.policy import load

        folder = run / "best" if evaluation.model == "best" else run
        # A run that a GPU trained can be tested on a machine without one.
        on_gpu = agent.device != "cpu" and torch.cuda.is_available()
        return load(folder, evaluation.deterministic, "cuda" if on_gpu else "cpu")
    if isinstance(agent, CommandSettings):
        return LoadedPolicy(agent.load, run)
    return ScriptedPolicy(agent) if isinstance(agent, ScriptedSettings) else RandomPolicy()


def play_test(settings: Settings, seed: int, run: Path) -> list[Row]:
    if settings.has_own_score:
        return own_episodes(settings, run)
    episodes = range(settings.evaluation.episodes)
    return play(tested_player(settings, run), settings, seed, Stream.TEST, episodes)


@dataclass(frozen=True)
class FinishedRun:
    id: RunId  # its `arm`, `task` and `seed`
    settings: Settings
    folder: Path  # it holds the model and the logs

    @cached_property
    def test(self) -> list[Row]:
        """A row for each test episode: `episode`, `return`, `length` and `info.NAME`."""
        return play_test(self.settings, self.id.seed, self.folder)

    def policy(self) -> Player:
        """The policy that is tested. Call `reset(env, seed)` on it before each episode."""
        return tested_player(self.settings, self.folder)

    def replay(self, episode: int) -> tuple[Row, Env]:
        """Play a test episode again. Gives its row, and the closed environment as it ended."""
        player = _Remembering(self.policy())
        [row] = play(player, self.settings, self.id.seed, Stream.TEST, [episode])
        return row, player.env


class _Remembering:
    """A player that keeps the environment that it was given."""

    def __init__(self, player: Player) -> None:
        self._player = player

    def reset(self, env: Env, seed: int) -> None:
        self.env = env
        self._player.reset(env, seed)

    def __call__(self, observation: Any) -> Any:
        return self._player(observation)


def score_run(run: FinishedRun, functions: Sequence[str], known: Known) -> tuple[Any, lists.Reads]:
    """What `play_and_score` gives, and what that read."""
    return _watched(partial(play_and_score, run, functions), [run], known)


def score_joined(
    runs: list[FinishedRun], functions: Sequence[str], known: Known
) -> tuple[Any, lists.Reads]:
    """The scores and items that the functions under `joined` give, and what they read."""
    return _watched(partial(_scored, "joined", functions, runs, runs[0].id.seed), runs, known)


def _watched(
    work: Callable[[], Any], runs: Sequence[FinishedRun], known: Known
) -> tuple[Any, lists.Reads]:
    with tempfile.TemporaryDirectory() as scratch:
        first, own = runs[0], (*(run.folder for run in runs), Path(scratch))
        recording = Recording(own[-1], first.settings, first.id.seed, known, own, testing=True)
        with recorder().watching(recording):
            done = work()
        return done, recording.finish()


def play_and_score(run: FinishedRun, functions: Sequence[str]) -> tuple[list[Row], Row, list[Row]]:
    """A run's test episodes, and the scores and items that the functions under `scores` give."""
    test = [dict(row) for row in run.test]
    measured = {column for row in test for column in row}
    return test, *_scored("scores", functions, run, run.id.seed, measured)


def _scored(
    key: str, functions: Sequence[str], given: Any, seed: int, measured: Collection[str] = ()
) -> tuple[Row, list[Row]]:
    scores: Row = {}
    items: dict[int, Row] = {}
    for path in functions:
        seed_globals(derive(seed, Stream.TEST, env=2))
        where = f"{key}: {path}"
        numbers = _numbers_by_name(where, imported(path)(copy.deepcopy(given)))
        labels = _item_labels(where, numbers)
        for name, values in numbers.items():
            column = f"info.{name}" if key == "scores" else f"joined.{name}"
            standard = key == "scores" and name in METRICS
            if standard or column in scores or (column in measured and values.ndim == 0):
                raise InputError(f"{where} gives {name!r}, which is a metric already")
            for item, value in zip(labels, values.tolist() if values.ndim else (), strict=False):
                items.setdefault(item, {"item": item})[column] = value
            if column not in measured and values.size and np.isfinite(values).all():
                scores[column] = math.fsum(values.flat) / values.size
    return scores, list(items.values())


def _item_labels(where: str, numbers: dict[str, NDArray[np.float64]]) -> Sequence[int]:
    """Takes `item` out of `numbers`. Without it the items are numbered from 0."""
    sizes = {values.size for values in numbers.values() if values.ndim}
    if (named := numbers.pop("item", None)) is None:
        return range(max(sizes, default=0))
    whole = named.ndim == 1 and all(label.is_integer() for label in named.tolist())
    if not whole or len(np.unique(named)) < named.size or len(sizes) > 1:
        raise InputError(
            f"{where} must give `item` as different whole numbers, one for each value of "
            "its other lists"
        )
    return [int(label) for label in named]


def _numbers_by_name(where: str, given: Any) -> dict[str, NDArray[np.float64]]:
    with suppress(AttributeError, TypeError, ValueError):
        arrays = {str(name): np.asarray(value) for name, value in given.items()}
        if all(array.ndim < 2 and array.dtype.kind in "biuf" for array in arrays.values()):
            return {name: array.astype(np.float64) for name, array in arrays.items()}
    raise InputError(f"{where} must return numbers by name, not {given!r:.80}")
