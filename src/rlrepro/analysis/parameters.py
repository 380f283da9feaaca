"""The settings that differ between arms, and how scores vary with them."""

from typing import Any

import numpy as np

from rlrepro.results.differences import canonical, differences, learns
from rlrepro.results.loading import Results


def in_effect(results: Results) -> dict[str, dict[str, Any]]:
    """Each arm's settings, where an imported algorithm has its own defaults for others' keys."""
    keys = {key for tree in results.settings.values() for key in tree.get("agent", {})}
    settings = dict(results.settings)
    for arm, tree in results.settings.items():
        on_tasks = (of.traits.get(arm, {}) for of in results.by_task.values())
        known = [traits["class_defaults"] for traits in on_tasks if traits.get("class_defaults")]
        defaults = known[0] if known else {}
        unset = [key for key in defaults if key in keys and tree["agent"].get(key) is None]
        if unset:
            settings[arm] = tree | {"agent": tree["agent"] | {key: defaults[key] for key in unset}}
    return settings


def varied(results: Results) -> dict[str, dict[str, Any]]:
    """The differences between the arms that learn."""
    return differences({arm: tree for arm, tree in in_effect(results).items() if learns(tree)})


def _start(schedule: dict[str, Any]) -> Any:
    return schedule["points"][0][1] if "points" in schedule else schedule.get("start")


def numeric_settings(results: Results) -> dict[str, dict[str, float]]:
    """Those that are numbers. A schedule counts as its starting value."""
    found = {}
    for key, values in varied(results).items():
        starts = {arm: _start(v) if isinstance(v, dict) else v for arm, v in values.items()}
        numbers = {arm: float(v) for arm, v in starts.items() if isinstance(v, int | float)}
        if len(set(numbers.values())) > 1:
            found[key] = numbers
    return found


def variance_explained(results: Results, metric: str) -> list[dict[str, Any]]:
    """Eta squared: the share of the variance between runs that lies between a setting's values.

    Settings that split the arms in the same way cannot be told apart, and share an entry.
    """
    arms = [arm for arm in results.arms if learns(results.settings[arm])]
    splits: dict[tuple[int, ...], list[str]] = {}
    for key, values in varied(results).items():
        texts = [canonical(values.get(arm)) for arm in arms]
        splits.setdefault(tuple(map(texts.index, texts)), []).append(key)
    if not splits:
        return []
    per_arm = [results.per_seed(arm, metric).dropna().to_numpy() for arm in arms]
    scores = np.concatenate(per_arm)
    if min(map(len, per_arm)) < 2 or not np.ptp(scores):
        return []
    shares = []
    for split, keys in splits.items():
        groups = np.repeat(split, list(map(len, per_arm)))
        means = np.bincount(groups, scores)[groups] / np.bincount(groups)[groups]
        shares.append({"settings": keys, "share": round(float(means.var() / scores.var()), 6)})
    return sorted(shares, key=lambda entry: -entry["share"])
