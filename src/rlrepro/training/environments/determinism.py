"""Whether an environment repeats an episode from its seed and actions, and if not, why."""

import copy
import time
from typing import Any

from gymnasium.utils.env_checker import data_equivalence

from rlrepro.experiments.settings import EnvSettings
from rlrepro.training.environments.building import Env, open_env, reset_options
from rlrepro.training.environments.episode_rows import require_finite
from rlrepro.training.environments.randomness import seed_globals
from rlrepro.training.environments.supervision import environment_call

EPISODES = 3
MAX_STEPS = 300  # of each episode
# What survives a reset may show only by chance, as a sticky action does, and then at the start.
OPENINGS, OPENING_STEPS = 100, 4
_KEEPS_STATE = "it keeps state from earlier episodes; clear that in reset"

Episode = list[tuple[Any, ...]]


def _play(
    env: Env, settings: EnvSettings, number: int, global_seed: int, most: int = MAX_STEPS
) -> Episode:
    seed_globals(global_seed)
    actions = copy.deepcopy(env.action_space)
    actions.seed(number)
    options = reset_options(settings, number % EPISODES)
    with environment_call:
        observation, _ = env.reset(seed=number, options=options or None)
    steps: Episode = [(copy.deepcopy(observation),)]
    for _ in range(most):
        with environment_call:
            observation, reward, terminated, truncated, _ = env.step(actions.sample())
        require_finite(observation, "observation")
        require_finite(reward, "reward")
        steps.append((copy.deepcopy(observation), reward, bool(terminated), bool(truncated)))
        if terminated or truncated:
            break
    return steps


def _episodes(settings: EnvSettings, numbers: range, global_seed: int) -> dict[int, Episode]:
    seed_globals(global_seed)
    with open_env(settings) as env:
        return {number: _play(env, settings, number, global_seed) for number in numbers}


def _first_difference(first: dict[int, Episode], second: dict[int, Episode]) -> int | None:
    for number, episode in first.items():
        # An episode that ends sooner differs in its last step.
        for step, (one, other) in enumerate(zip(episode, second[number], strict=False)):
            if not data_equivalence(one, other, exact=True):
                return step
    return None


def _openings_that_differ(settings: EnvSettings, seconds: float) -> tuple[int, int]:
    """Plays each seed's first steps after another seed's, and again. Also counts the seeds."""
    differing, deadline = 0, time.monotonic() + seconds
    with open_env(settings) as env:
        for number in range(OPENINGS):
            first, second = ({0: _play(env, settings, number, 0, OPENING_STEPS)} for _ in range(2))
            differing += _first_difference(first, second) is not None
            if time.monotonic() > deadline:
                break
    return differing, number + 1


def why_it_does_not_repeat(settings: EnvSettings, seconds: float = 5.0) -> str | None:
    """Plays the same episodes again, changing one circumstance at a time.

    A slow environment has only as many openings tried as fit into `seconds`.
    """
    forwards = range(EPISODES)
    reference = _episodes(settings, forwards, 0)
    trials = (
        (forwards, 0, "it has chance of its own; draw it all from self.np_random"),
        (forwards, 1, "it draws on a global generator; use self.np_random"),
        (forwards[::-1], 0, _KEEPS_STATE),
    )
    for numbers, global_seed, cause in trials:
        step = _first_difference(reference, _episodes(settings, numbers, global_seed))
        if step is not None:
            return f"a replay differs {f'at step {step}' if step else 'at reset'}: {cause}"
    differing, tried = _openings_that_differ(settings, seconds)
    return (
        f"a replay differs on {differing} of {tried} seeds: {_KEEPS_STATE}" if differing else None
    )
