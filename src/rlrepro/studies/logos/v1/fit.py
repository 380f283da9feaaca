"""The stage that fits presets and a rule on the training logos."""

from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlrepro.studies.logos.v1.dataset import FORMAT, in_turn, read_logos
from rlrepro.studies.logos.v1.features import NAMES, Features
from rlrepro.studies.logos.v1.tracer.settings import SETTINGS, Setting
from rlrepro.studies.logos.v1.tries import MAX_TRACES
from rlrepro.toolkit.files import write_json

RULE_DEPTH = 2
MIN_LEAF = 6

Table = NDArray[np.float64]  # logos by settings


def fit(data: Path, out: Path, stage: int = 4) -> None:
    """Each maximises what the agent does: the mean return over the training logos up to `stage`."""
    logos = in_turn(read_logos(data), "train", stage)
    worth = np.array([[logo.gap_closed(setting) for setting in SETTINGS] for logo in logos])
    seen = np.array([[each.score() for each in logo.against_input.values()] for logo in logos])
    features = np.array([[logo.features[name] for name in NAMES] for logo in logos])
    presets = {
        str(count): [SETTINGS[column]._asdict() for column in best_presets(worth, seen, count)]
        for count in range(1, MAX_TRACES + 1)
    }
    rule = _named(best_rule(worth, features, RULE_DEPTH)[1])
    write_json(out, {"format": FORMAT, "presets": presets, "rule": rule})


def best_presets(worth: Table, seen: Table, count: int) -> tuple[int, ...]:
    """Of all sets of `count` columns, the one whose best by `seen` in each row is worth most."""

    def value(columns: tuple[int, ...]) -> float:
        picked = seen[:, columns].argmax(axis=1)
        return round(float(worth[:, columns][np.arange(len(worth)), picked].sum()), 9)

    return max(combinations(range(worth.shape[1]), count), key=value)


def best_rule(worth: Table, features: Table, depth: int) -> tuple[float, Any]:
    """The decision tree that is worth most, by exhaustive search over the features' quintiles.

    A leaf is a column of `worth`; a branch is (feature, threshold, at or below, above).
    """
    totals = worth.sum(axis=0).round(9)
    best: tuple[float, Any] = (float(totals.max()), int(totals.argmax()))
    for feature, values in enumerate(features.T if depth else ()):
        for threshold in np.unique(np.quantile(values, [0.2, 0.4, 0.6, 0.8], method="lower")):
            low = values <= threshold
            if min(low.sum(), (~low).sum()) < MIN_LEAF:
                continue
            below, above = (
                best_rule(worth[side], features[side], depth - 1) for side in (low, ~low)
            )
            if below[0] + above[0] > best[0] + 1e-6:
                best = (below[0] + above[0], (feature, float(threshold), below[1], above[1]))
    return best


def follow_rule(rule: dict[str, Any], features: Features) -> Setting:
    while "feature" in rule:
        rule = rule["below" if features[rule["feature"]] <= rule["threshold"] else "above"]
    return Setting(**rule)


def _named(rule: Any) -> dict[str, Any]:
    if isinstance(rule, int):
        return SETTINGS[rule]._asdict()
    feature, threshold, below, above = rule
    branches = {"below": _named(below), "above": _named(above)}
    return {"feature": NAMES[feature], "threshold": threshold} | branches
