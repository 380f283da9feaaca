"""What stopping trials early costs, and how often tuning leads to a false verdict.

Both go through the searcher that `train` uses. The first part replays searches over a table of real
learning curves, which takes about five minutes to train the first time.
"""

import math
from collections.abc import Callable

import _curves
import numpy as np
from _measuring import show

from rlrepro import judge
from rlrepro.experiments.schema import Search
from rlrepro.experiments.tuning import Trial, ranked
from rlrepro.planning.search import ONE_IN, Searcher

TRIALS, SEEDS, REPEATS = 16, 3, 2000
# From curves by (trial, seed, third of the budget) to the winner, and the whole runs spent.
Rule = Callable[[np.ndarray], tuple[int, float]]


def searched(scores: np.ndarray, stop_early: bool = True) -> tuple[int, float]:
    """`scores` are by trial and seed."""
    trials, seeds = scores.shape
    space = {"row": {"choices": range(trials)}}
    search = Search(space=space, trials=trials, seeds=seeds, stop_early=stop_early)
    searcher = Searcher(search)
    while not searcher.is_over:
        batch, count = searcher.ask()
        searcher.tell(
            [Trial(n, v, {"": scores[v["row"], :count].tolist()}) for n, v in batch.items()]
        )
    runs = sum(len(trial.scores) for trial in searcher.trials)
    return ranked(searcher.trials, search)[0].values["row"], runs


def by_steps(curves: np.ndarray) -> tuple[int, float]:
    """Successive halving with every seed, at each third of the budget."""
    going, spent = np.arange(len(curves)), 0.0
    for third in range(curves.shape[2]):
        spent += len(going) * curves.shape[1] / curves.shape[2]
        order = np.argsort(-curves[going, :, third].mean(axis=1), kind="stable")
        going = going[order[: max(2, math.ceil(len(going) / ONE_IN))]]
    return going[0], spent


RULES: dict[str, Rule] = {
    "Every trial on every seed": lambda curves: searched(curves[..., -1], stop_early=False),
    "Further seeds for the best third": lambda curves: searched(curves[..., -1]),
    "Further steps for the best third": by_steps,
    "Half the trials": lambda curves: searched(curves[: TRIALS // 2, :, -1], stop_early=False),
    "One trial": lambda curves: (0, SEEDS),
}


def replays(table: np.ndarray, repeats: int = REPEATS) -> dict[str, tuple[float, float]]:
    """By rule: its winners' mean return on other seeds, and its share of the steps."""
    rng, found = np.random.default_rng(0), {name: [] for name in RULES}
    for _ in range(repeats):
        drawn = table[rng.permutation(len(table))[:TRIALS]][:, rng.permutation(table.shape[1])]
        for name, rule in RULES.items():
            winner, runs = rule(drawn[:, :SEEDS])
            found[name].append((drawn[winner, SEEDS:, -1].mean(), runs / (TRIALS * SEEDS)))
    return {name: tuple(np.mean(own, axis=0)) for name, own in found.items()}


def false_support(seeds: int, wide: int, narrow: int, repeats: int = REPEATS) -> list[float]:
    """Of "the wide arm is better" where no setting matters: with `tune`, and with a grid's best."""
    rng, supported = np.random.default_rng([seeds, wide]), []
    for _ in range(repeats):
        # Each arm's scores by setting and seed. The first seeds are the search's own.
        arms = [rng.normal(size=(size, SEEDS + seeds)) for size in (wide, narrow)]
        tuned = [arm[searched(arm[:, :SEEDS])[0], SEEDS:] for arm in arms]
        picked = [arm[arm[:, SEEDS:].mean(axis=1).argmax(), SEEDS:] for arm in arms]
        supported.append([judge(*pair).verdict == "supported" for pair in (tuned, picked)])
    return np.mean(supported, axis=0).tolist()


def main() -> None:
    found = {problem: replays(_curves.curves(problem)) for problem in _curves.PROBLEMS}
    share = next(iter(found.values()))
    rows = [
        [rule, f"{share[rule][1]:.0%}", *(f"{own[rule][0]:.0f}" for own in found.values())]
        for rule in RULES
    ]
    show("The winner's return", ["Rule", "Steps", *found], rows)
    rows = [
        [seeds, *(f"{rate:.1%}" for rate in false_support(seeds, 64, 2))] for seeds in (5, 10, 20)
    ]
    show("False support", ["Seeds", "With `tune`", "Best of a grid on the same seeds"], rows)


if __name__ == "__main__":
    main()
