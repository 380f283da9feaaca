"""Scores from training episodes, for arms that are compared with a command that has no other.

Training samples its actions and a test takes the likeliest, which alone can decide a comparison.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rlrepro.results.loading import Results

_COLUMNS = {"return": "return", "length": "length", "success_rate": "success"}  # in `training`


def scored_alike(results: Results, arms: Collection[str]) -> Results:
    """If one of `arms` is scored on its last training episodes, so are the others that train."""
    if "scored_by" not in results.runs or results.training.empty:
        return results
    scores, changed = results.scores.copy(), False
    for task, of_task in results.by_task.items():
        runs = of_task.runs[of_task.runs["arm"].isin(arms)]
        commands = [a for a in arms if of_task.settings[a].get("agent", {}).get("command")]
        ways = runs.loc[runs["arm"].isin(commands), "scored_by"] if "scored_by" in runs else ()
        if not any("training" in str(way) for way in ways):
            continue
        own = runs.loc[runs["scored_by"].astype(str).str.contains("training", na=False), "arm"]
        others = of_task.training[of_task.training["arm"].isin(set(arms) - set(own))]
        for (arm, seed), spans in others.groupby(["arm", "seed"]):
            # A row is the mean of a span of episodes, and the earliest that counts does so in part.
            counts = spans["episodes"].to_numpy()[::-1]
            wanted = of_task.settings[arm]["evaluation"]["episodes"]
            weights = np.diff(np.minimum(counts.cumsum(), wanted), prepend=0)[::-1]
            row = (scores["arm"] == arm) & (scores["seed"] == seed)
            row &= scores["task"] == task if task else True
            for metric, column in _COLUMNS.items():
                if metric in scores and column in spans:
                    scores[metric] = scores[metric].astype(float)
                    scores.loc[row, metric] = np.average(spans[column], weights=weights)
                    changed = True
    return replace(results, scores=scores) if changed else results
