"""Real scores to resample: this project's results, and the public ones in RLREPRO_PUBLIC_DATA."""

import os
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from rlrepro.analysis.scopes import scope_of
from rlrepro.results.loading import Results, load_results

RESULTS = Path(__file__).parents[1] / "results"
FEWEST_RUNS = 10  # of an arm that stands for a distribution on one task
Pair = tuple[list[np.ndarray], list[np.ndarray]]  # each arm's scores on each task


@cache
def stored() -> dict[str, Results]:
    folders = sorted(path.parent for path in RESULTS.glob("*/experiment.json"))
    return {folder.name: load_results(folder) for folder in folders}


def public(name: str) -> Path | None:
    folder = os.environ.get("RLREPRO_PUBLIC_DATA")
    return Path(folder, name) if folder else None


def walker() -> dict[str, np.ndarray]:
    """Final scores on Walker2d from AdaStop's repository. Empty without the public data."""
    if (folder := public("scores")) is None:
        return {}
    frame = pd.concat(pd.read_csv(file, index_col=0) for file in sorted(folder.glob("walker*.csv")))
    return {arm: frame[arm].dropna().to_numpy() for arm in frame}


@cache
def arms() -> dict[str, dict[str, np.ndarray]]:
    """The scores of every arm that has enough runs, by experiment and metric."""
    found = {"Walker2d": walker()}
    for name, results in stored().items():
        for metric in ("return", "auc") if not results.tasks else ():
            scores = {
                arm: results.per_seed(arm, metric).dropna().to_numpy() for arm in results.arms
            }
            found[f"{name} {metric}"] = {a: s for a, s in scores.items() if len(s) >= FEWEST_RUNS}
    return found


def pairs() -> dict[str, Pair]:
    """Every two arms of one experiment."""
    return {
        f"{name}: {a}, {b}": ([scores[a]], [scores[b]])
        for name, scores in arms().items()
        for a, b in combinations(scores, 2)
    }


def suites() -> dict[str, Pair]:
    """On the scale of their references, with a task for each environment."""
    results = stored()["techniques-suite"]
    scope, first = scope_of(results, "return"), results.arms[0]
    own = [family[0] for family in scope.sample(first).families]
    scores = {arm: [scope.sample(arm).tasks[task] for task in own] for arm in results.arms}
    found = {
        f"techniques-suite: {first}, {b}": (scores[first], scores[b]) for b in results.arms[1:]
    }
    if folder := public("suites"):
        levels = pd.read_csv(folder / "atari100k-reference.csv", index_col=0)
        for name in ("atari100k", "dmc"):
            table = pd.read_csv(folder / f"{name}.csv")
            low, high = (0, 1000) if name == "dmc" else levels.loc[table["task"]].to_numpy().T
            table["score"] = (table["score"] - low) / (high - low)
            runs = table.groupby(["task", "algorithm"])["score"].agg(list).unstack().dropna()
            found[name] = tuple(list(map(np.array, runs[arm])) for arm in runs.columns[:2])
    return found


def items(name: str, metric: str, task: str = "") -> dict[str, np.ndarray]:
    """For each arm, an array of (seed, item): logos, or the months of a backtest."""
    table, column = stored()[name].by_task[task].behind(metric)
    label = "item" if "item" in table else "info.logo"
    return {
        arm: rows.pivot_table(column, "seed", label).to_numpy()
        for arm, rows in table.groupby("arm", sort=False)
    }


def item_sets() -> dict[str, list[dict[str, np.ndarray]]]:
    """By kind. The rule's constants were chosen on other traces of such logos."""
    months = stored()["trading-parts"].tasks
    return {
        "Logos, gap closed": [items("logos-presets", "gap_closed")],
        "Logos, success": [items("logos-presets", "success_rate")],
        "Logos, colour SSIM": [items("logos-presets", "colour_ssim")],
        "Logos, nodes": [items("logos-presets", "nodes")],
        "Months, Sharpe ratio": [
            items("trading-parts", "sharpe", task) for task in list(months)[:2]
        ],
    }


def policies() -> list[list[np.ndarray]]:
    """The test returns of each arm's first run on LunarLander."""
    tables = (results.test for name, results in stored().items() if "lander" in name)
    first = (table[table["seed"] == table["seed"].min()] for table in tables)
    return [[own.to_numpy()] for table in first for _, own in table.groupby("arm")["return"]]
