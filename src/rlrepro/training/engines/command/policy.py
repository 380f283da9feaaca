"""The test of a run that another program trained: its policy if it can be loaded, or its word."""

from pathlib import Path
from typing import Any

from rlrepro.errors import InputError
from rlrepro.experiments.imports import imported
from rlrepro.experiments.settings import Settings
from rlrepro.files import read_rows, read_versioned
from rlrepro.training.environments.building import Env
from rlrepro.training.environments.episode_rows import Row
from rlrepro.training.environments.randomness import globals_preserved

# In a run's folder: the program's `{folder}`, what it printed, and the log of its own score.
TRAINER, OUTPUT, OWN_SCORE = "trainer", "output.txt", "own_score"
BY_EPISODES = "its last training episodes"


class LoadedPolicy:
    """What `agent.load` returns, loaded once for each environment that it plays in."""

    def __init__(self, load: str | None, run: Path) -> None:
        if load is None:
            raise InputError(f"the policy in {run} is another program's; set agent.load to play it")
        self._path, self._load, self._folder = load, imported(load), run / TRAINER
        self._env: Env | None = None

    def reset(self, env: Env, seed: int) -> None:
        if env is not self._env:
            with globals_preserved():  # or building a network would change only the first episode
                self._env, self._policy = env, self._load(self._folder, env)
            if not callable(self._policy):
                raise InputError(
                    f"agent.load: {self._path} must return a function from an observation to an "
                    f"action, not {self._policy!r:.80}"
                )
        if reset := getattr(self._policy, "reset", None):
            reset()

    def __call__(self, observation: Any) -> Any:
        return self._policy(observation)


def own_episodes(settings: Settings, run: Path) -> list[Row]:
    """What stands in for the test episodes: the returns on which the program's own score rests."""
    evaluation, rows = settings.evaluation, []
    logged = read_rows(run / f"{OWN_SCORE}.jsonl")
    if read_versioned(run / "run.json")["scored_by"] == BY_EPISODES:
        logged = read_rows(run / "episodes.jsonl")[-evaluation.episodes :]
    for number, row in enumerate(logged):
        rows.append({"episode": number} | {k: v for k, v in row.items() if k != "step"})
        if "episode" in row and evaluation.threshold is not None:  # a mean is no episode
            rows[-1]["success"] = int(row["return"] >= evaluation.threshold)
    return rows
